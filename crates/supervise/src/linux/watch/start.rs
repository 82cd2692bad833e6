//! Decides how far a command can be watched, and makes it ready for that.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use ros_signal::{Handle, Mask};
use rustix::fs::FileType;

use super::hidden_traces::runs_unread_code;
use super::outline::Outline;
use super::own_signals::{Code, Subject};
use super::prelude::Prelude;
use super::recent_output::RecentOutput;
use super::shell::{Shell, Source, Surroundings};
use super::tracker::Tracker;
use super::{Hub, Watch, additions, syntax};
use crate::{Ending, Launch};

/// With one of these, bash reads no BASH_ENV, or shows what it reads, or already has our option.
const UNWATCHABLE_OPTIONS: [&str; 17] = [
    "i",
    "n",
    "p",
    "r",
    "v",
    "D",
    "T",
    "debugger",
    "extdebug",
    "functrace",
    "help",
    "noexec",
    "posix",
    "privileged",
    "restricted",
    "verbose",
    "version",
];
const UNWATCHABLE_VARIABLES: [&str; 4] =
    ["BASHOPTS", "BASH_XTRACEFD", "POSIXLY_CORRECT", "SHELLOPTS"];

pub(crate) struct WatchOptions<'a> {
    pub(crate) is_strict: bool,
    /// Whether a reason may quote the output.
    pub(crate) quotes_output: bool,
    pub(crate) mask: &'a Mask,
    pub(crate) hub: &'a Hub,
    /// Whether stdout goes into the pipe of stderr too.
    pub(crate) is_mixed: bool,
    /// Gives another end of the pipe of stderr, which the records share.
    pub(crate) open_stderr: &'a dyn Fn() -> io::Result<io::PipeWriter>,
}

impl Watch {
    /// The command of `launch`, or another that does the same, after `prepare`.
    pub(crate) fn start(
        Launch { mut command, known_as }: Launch,
        prepare: &dyn Fn(&mut Command),
        watching: &WatchOptions<'_>,
    ) -> Result<(Command, Self), Ending> {
        let mut around = Surroundings(Command::new(""));
        prepare(&mut around.0);
        let Some(mut shell) = Shell::of(&command, &mut around) else {
            if let Some(cause) = syntax::fault_behind_a_wrapper(&command, prepare) {
                return Err(Ending::NotStarted { cause, missing: false });
            }
            prepare(&mut command);
            let outline = Outline::default();
            let recent_output = watching.recent_output(b"", &outline);
            let tracker = Tracker::new(outline, recent_output, false);
            let subject = Subject { around, code: Code::of_program(&command) };
            return Ok((command, watching.add(subject, tracker, None)));
        };
        let mut script = shell.source.read();
        let mut outline = Outline::of(script.as_deref().unwrap_or_default());
        let fault = script.as_ref().and_then(|it| syntax::fault(&shell, it, &outline, prepare));
        if let Some(cause) = fault {
            return Err(Ending::NotStarted { cause, missing: false });
        }
        let can_be_watched = script.is_some() && is_watchable(&shell, &around);
        let mut known_as = known_as.filter(|_| script.as_deref().is_some_and(asks_for_its_path));
        let handle = around.variable("ROS_HANDLE").and_then(|it| Handle::parse(it.to_str()?).ok());
        let mut stdin = None;
        let added_to = |text: &Vec<u8>| match (can_be_watched, watching.is_strict) {
            (true, true) => additions::bracketed(&shell, text, &outline, prepare),
            (true, false) => additions::with_pauses(text),
            (false, _) if shell.is_bash => None,
            (false, _) => additions::with_stand_ins(text, &outline, handle.as_ref()?),
        };
        if let Some(text) = script.as_ref().and_then(added_to)
            && let Ok(needed) = shell.replace_the_script(&text)
        {
            known_as.get_or_insert(shell.name.clone().into());
            (outline, stdin, command) = (Outline::of(&text), needed, shell.command(&[]));
            script = Some(text);
        }
        if let Some(name) = known_as.filter(|_| stdin.is_none()) {
            shell.call_the_script(&name);
            command = shell.command(&[]);
        }
        let prepare = |command: &mut Command| {
            prepare(command);
            command.envs(shell.variables.iter().cloned());
        };

        let may_hide_failures = script.is_none() || outline.has_pipelines();
        let is_unread = script.is_none();
        let mut code = script.unwrap_or_default();
        code.truncate(outline.length);
        let mut recent_output = watching.recent_output(&code, &outline);
        recent_output.runs_unread_code |= is_unread;
        recent_output.shell.clone_from(&shell.name);
        recent_output.has_own_trace_prefix |=
            around.variable("PS4").is_some_and(|it| !it.as_encoded_bytes().starts_with(b"+"));
        let (_, mark) = watching.hub.next();

        let mut answerer = None;
        let mut watched = to_watch(&shell, &command);
        prepare(&mut watched);
        let mut give_prelude = || {
            let answers;
            (answers, answerer) = watching.is_strict.then(io::pipe).transpose()?.unzip();
            let bash_env = around.variable("BASH_ENV");
            let prelude = Prelude {
                mark: &mark,
                code: &code,
                is_text: matches!(shell.source, Source::Text(..)),
                outline: &outline,
                records: (watching.open_stderr)()?,
                answers,
                has_a_handle: handle.is_some(),
                bash_env: bash_env.as_deref(),
                as_sh: shell.is_called_sh().then_some(&shell.program),
            };
            prelude.give_to(&mut watched)
        };
        if can_be_watched && give_prelude().is_ok() {
            command = watched;
        } else {
            if watching.is_strict {
                command = shell.command(&["-e"]);
            }
            if watching.is_strict && may_hide_failures {
                tracing::warn!(
                    "this script cannot be watched, so --strict sees only the last command of a \
                     pipeline; a script file with #!/bin/bash can be"
                );
            }
            prepare(&mut command);
        }
        if let Some(stdin) = stdin {
            command.stdin(stdin);
        }
        let tracker = Tracker::new(outline, recent_output, watching.is_strict);
        let subject = Subject { around, code: Code::Shell(code) };
        Ok((command, watching.add(subject, tracker, answerer)))
    }

    /// For shell `code` that `command` runs as it is, with no watch on its steps.
    pub(crate) fn of_code(code: &[u8], command: &Command, watching: &WatchOptions<'_>) -> Self {
        let mut around = Surroundings(Command::new(""));
        around.0.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        around.0.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
        let outline = Outline::of(code);
        let recent_output = watching.recent_output(code, &outline);
        let tracker = Tracker::new(outline, recent_output, false);
        let code = Code::Shell(code.into());
        watching.add(Subject { around, code }, tracker, None)
    }
}

impl WatchOptions<'_> {
    fn recent_output(&self, code: &[u8], outline: &Outline) -> RecentOutput {
        let mut recent_output = RecentOutput::new(self.mask.clone(), code);
        (recent_output.is_quotable, recent_output.is_mixed) = (self.quotes_output, self.is_mixed);
        recent_output.runs_unread_code = runs_unread_code(code, outline);
        recent_output
    }

    /// Gives `tracker` all the error output from here on.
    fn add(&self, subject: Subject, tracker: Tracker, answerer: Option<io::PipeWriter>) -> Watch {
        let (number, mark) = self.hub.next();
        self.hub.add(tracker, answerer);
        // An earlier script's output may still be in the pipe. Without this, a FAILURE only says less.
        if number > 0 {
            let record = format!("{mark} next 0\n");
            let _ = (self.open_stderr)().and_then(|mut pipe| pipe.write_all(record.as_bytes()));
        }
        Watch {
            tracked: Some((self.hub.clone(), number)),
            subject: Some(subject),
            ..Watch::default()
        }
    }
}

/// A script with an archive after its code reads that from the copy, which has it too.
fn asks_for_its_path(script: &[u8]) -> bool {
    let holds = |word: &str| memchr::memmem::find(script, word.as_bytes()).is_some();
    ["$0", "${0", "BASH_SOURCE"].into_iter().any(holds) && !holds("\0")
}

fn is_watchable(shell: &Shell, around: &Surroundings) -> bool {
    let has = |wanted: &str| shell.options.iter().any(|option| option == wanted);
    let is_in_the_way = UNWATCHABLE_OPTIONS.into_iter().any(has)
        || UNWATCHABLE_VARIABLES.iter().any(|name| around.variable(name).is_some())
        || has("c") && !has("norc") && seems_started_by_sshd(around);
    shell.is_bash && !is_in_the_way
}

/// The outermost `bash -c` then reads ~/.bashrc in place of BASH_ENV.
fn seems_started_by_sshd(around: &Surroundings) -> bool {
    let level = around.variable("SHLVL").and_then(|level| level.to_str()?.parse::<i32>().ok());
    let input = rustix::fs::fstat(rustix::stdio::stdin());
    let reads_a_socket = input.is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_socket());
    let is_remote =
        ["SSH_CLIENT", "SSH2_CLIENT"].iter().any(|name| around.variable(name).is_some());
    level.unwrap_or(0) < 1 && (is_remote || reads_a_socket)
}

/// The shell itself is started where the prelude is going to rename it, or `env` could undo the
/// prelude's variables. Otherwise it is `original`, so that the process keeps the script's name.
fn to_watch(shell: &Shell, original: &Command) -> Command {
    if !shell.is_called_sh() && shell.variables.is_empty() {
        let mut copy = Command::new(original.get_program());
        copy.args(original.get_args());
        return copy;
    }
    let mut command = shell.command(&[]);
    // This keeps its `$0`.
    command.args(matches!(shell.source, Source::Text(_, None)).then_some(&shell.program));
    command
}

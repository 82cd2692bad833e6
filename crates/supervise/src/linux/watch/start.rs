//! Decides how far a command can be watched, and makes it ready for that.

use std::io;
use std::process::Command;

use ros_signal::Mask;
use rustix::fs::FileType;

use super::outline::Outline;
use super::prelude::Prelude;
use super::said::Said;
use super::shell::{Shell, Source, Surroundings};
use super::tracker::Tracker;
use super::{Hub, Watch, syntax};
use crate::Ending;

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
    /// Gives another end of the pipe of stderr, which the records share.
    pub(crate) open_stderr: &'a dyn Fn() -> io::Result<io::PipeWriter>,
}

impl Watch {
    /// `command`, or another that does the same, after `prepare`.
    pub(crate) fn start(
        mut command: Command,
        prepare: &dyn Fn(&mut Command),
        watching: &WatchOptions<'_>,
    ) -> Result<(Command, Self), Ending> {
        let mut around = Surroundings(Command::new(""));
        prepare(&mut around.0);
        let Some(shell) = Shell::of(&command, &mut around) else {
            prepare(&mut command);
            return Ok((command, Self::default()));
        };
        let prepare = |command: &mut Command| {
            prepare(command);
            command.envs(shell.variables.iter().cloned());
        };
        let script = shell.source.read();
        let outline = Outline::of(script.as_deref().unwrap_or_default());
        let mut watch =
            Self { open_here_document: syntax::open_here_document(&outline), ..Self::default() };
        if let Some(script) = script.as_ref().filter(|_| watching.is_strict) {
            let fault = watch.open_here_document.take();
            if let Some(cause) =
                fault.or_else(|| syntax::error(&shell, &script[..outline.length], &around))
            {
                return Err(Ending::NotStarted { cause, missing: false });
            }
        }

        let may_hide_failures = script.is_none() || outline.has_pipelines();
        if let Some(script) = script.filter(|_| is_watchable(&shell, &around)) {
            let mut said = Said::new(watching.mask.clone());
            said.shell.clone_from(&shell.name);
            said.is_quotable = watching.quotes_output;
            said.has_own_trace_prefix =
                memchr::memmem::find(&script, b"PS4").is_some() || around.variable("PS4").is_some();
            let tracker = Tracker::new(outline, said, watching.is_strict);
            let mut watched = to_watch(&shell, &command);
            prepare(&mut watched);
            if let Ok(number) = track(&mut watched, tracker, &shell, &around, watching) {
                watch.tracked = Some((watching.hub.clone(), number));
                return Ok((watched, watch));
            }
        }
        if watching.is_strict {
            command = shell.command(&["-e"]);
            if may_hide_failures {
                tracing::warn!(
                    "this script cannot be watched, so --strict sees only the last command of a \
                     pipeline; a script file with #!/bin/bash can be"
                );
            }
        }
        prepare(&mut command);
        Ok((command, watch))
    }
}

fn track(
    command: &mut Command,
    tracker: Tracker,
    shell: &Shell,
    around: &Surroundings,
    watching: &WatchOptions<'_>,
) -> io::Result<usize> {
    let (number, mark) = watching.hub.next();
    let (answers, answerer) = watching.is_strict.then(io::pipe).transpose()?.unzip();
    let bash_env = around.variable("BASH_ENV");
    let prelude = Prelude {
        mark,
        outline: &tracker.outline,
        records: (watching.open_stderr)()?,
        answers,
        bash_env: bash_env.as_deref(),
        as_sh: shell.is_called_sh().then_some(&shell.program),
    };
    prelude.give_to(command)?;
    watching.hub.add(tracker, answerer);
    Ok(number)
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

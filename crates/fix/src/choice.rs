//! Gives one script the best guard that it can have.

use ros_check::guard::{SIGNAL, SIGNAL_ONCE};
use ros_check::survey::ScriptFacts;

use crate::draft::{Change, Draft, has_no_place};
use crate::edit::Addition;
use crate::guard_spec::{GuardSpec, Signals};
use crate::options::Means;
use crate::{additions, form, hazards, notify_guard, saved_answer, shell_guard};

pub(crate) struct Choice<'a, 'b> {
    /// Its script has no guard.
    pub draft: &'b Draft<'a>,
    /// Those of the script's versions.
    pub indices: &'b [usize],
    pub spec: GuardSpec,
    /// What it is not guarded against, though it has a guard.
    pub unguarded: Vec<String>,
}

impl<'a> Choice<'a, '_> {
    pub(crate) fn make(&mut self, means: &Means) -> Result<Draft<'a>, String> {
        let spec = self.spec.clone();
        let mut first = self.make_once(means)?;
        // A text that had to be quoted anew may now have room for more, which the next `fix` would find.
        let is_weaker =
            self.spec.signals != spec.signals || self.spec.notes.len() > spec.notes.len();
        if let Some(insertion) = &first.pending {
            let is_quoted_anew = insertion.edits.iter().any(|it| !it.range.is_empty());
            // With nothing pending, the script is taken alone.
            first.pending.take_if(|_| is_weaker && is_quoted_anew);
            return Ok(first);
        }
        let bare = is_weaker.then(|| first.without_guard(self.indices).ok()).flatten();
        let Some(bare) = bare.filter(|it| it.file != self.draft.file) else { return Ok(first) };
        let mut again = Choice { draft: &bare, indices: self.indices, spec, unguarded: Vec::new() };
        let Ok(second) = again.make_once(means) else { return Ok(first) };
        (self.spec, self.unguarded) = (again.spec, again.unguarded);
        Ok(second)
    }

    fn make_once(&mut self, means: &Means) -> Result<Draft<'a>, String> {
        if !matches!(means, Means::Shell) {
            match self.with_notify(means) {
                Ok(draft) => return Ok(draft),
                Err(why) => self.spec.notes.push(format!("it has the shell guard, since {why}")),
            }
        }
        let draft = self.best_shell_guard()?;
        self.note_limits_of_the_shell_guard();
        Ok(draft)
    }

    fn scripts(&self) -> impl Iterator<Item = &ScriptFacts> {
        self.indices.iter().map(|&it| &self.draft.scripts[it])
    }

    fn handle(&self) -> &str {
        self.spec.wait.as_ref().map_or("", |it| &it.handle)
    }

    /// Also puts ros-notify before each signal, so that the `run` above hears of it.
    fn with_notify(&mut self, means: &Means) -> Result<Draft<'a>, String> {
        let (spec, handle) = (&self.spec, self.handle());
        notify_guard::obstacle(spec, means).map_or(Ok(()), Err)?;
        let has_the_only_signal = spec.wait.as_ref().is_some_and(|it| it.has_the_only_signal);
        let prefix = |_| notify_guard::prefix(notify_guard::program(means), has_the_only_signal);
        let change = Change {
            guard: &|has_region| spec.header().frame(&notify_guard::code(spec, means, has_region)),
            handle,
            additions: &|script| additions::before_signals(script, handle, prefix),
            renames: true,
        };
        let new = self.draft.with_guard(self.indices, &change).map_err(|why| {
            if has_no_place(&why) {
                "ros-notify cannot be put before its signal".into()
            } else {
                why
            }
        })?;
        if !new.is_trusting && new.has_more_bad_options_than(self.draft) {
            return Err("ros-notify does not take the options that it gives to curl".into());
        }
        if spec.reads_a_secret {
            self.spec.notes.push("it reads a secret, so a FAILURE has none of its output".into());
        }
        Ok(new)
    }

    fn best_shell_guard(&mut self) -> Result<Draft<'a>, String> {
        if self.spec.reboots && self.spec.signals == Signals::Elsewhere && self.unguarded.is_empty()
        {
            match self.through_reboots() {
                Ok(draft) => return Ok(draft),
                Err(why) => self.unguarded.push(format!(
                    "after its reboot, since {why}. A job of ros-agent is reported through reboots"
                )),
            }
        }
        let has_loops = self.scripts().any(|it| !additions::around_loops(it).is_empty());
        let pausing = GuardSpec { pauses_in_loops: true, ..self.spec.clone() };
        if has_loops
            && !self.spec.is_strict
            && let Ok(draft) = self.with_shell(&pausing, true)
        {
            return Ok(draft);
        }
        let why = match self.with_shell(&self.spec, true) {
            Ok(draft) => return Ok(draft),
            Err(why) => why,
        };
        // Each of these does less, and still names a hang.
        if has_no_place(&why) {
            let signals =
                if self.spec.wait.is_some() { Signals::Elsewhere } else { self.spec.signals };
            self.spec = GuardSpec { signals, ..self.spec.clone() };
            return self.with_shell(&self.spec, false);
        }
        if self.spec.is_strict {
            self.spec.is_strict = false;
            self.unguarded.push(format!("against a failing command, since {why}"));
            return self.best_shell_guard();
        }
        if !shell_guard::can_be_short(&self.spec) {
            return Err(why);
        }
        self.spec.is_short = true;
        self.with_shell(&self.spec, true)
    }

    fn through_reboots(&mut self) -> Result<Draft<'a>, String> {
        if self.spec.is_command {
            return Err("it is a command, and not user data".into());
        }
        self.scripts().try_for_each(|script| self.saved_answers(script).map(drop))?;
        let spec = GuardSpec { signals: Signals::AfterAReboot, ..self.spec.clone() };
        let draft = self.with_shell(&spec, true).map_err(|why| {
            if has_no_place(&why) { "no option can be put after its CurlCli".into() } else { why }
        })?;
        self.spec = spec;
        Ok(draft)
    }

    fn saved_answers(&self, script: &ScriptFacts) -> Result<Vec<Addition>, &'static str> {
        let wait = script.waits.iter().find(|it| it.handle == self.handle());
        wait.map_or(Ok(Vec::new()), |wait| saved_answer::places(script, wait))
    }

    /// `adds` says whether anything is put before the script's own commands.
    fn with_shell(&self, spec: &GuardSpec, adds: bool) -> Result<Draft<'a>, String> {
        let (code, handle) = (shell_guard::code(spec), self.handle());
        self.scripts().find_map(|it| hazards::of_shell_guard(it, &code)).map_or(Ok(()), Err)?;
        let additions = |script: &ScriptFacts| {
            let prefix = |is_special| if is_special { SIGNAL_ONCE } else { SIGNAL }.to_owned();
            let mut all = additions::before_signals(script, handle, prefix);
            if spec.is_strict && !spec.traps_errors {
                all.extend(additions::before_pipelines(script));
            }
            if spec.pauses_in_loops {
                all.extend(additions::around_loops(script));
            }
            if spec.signals == Signals::AfterAReboot {
                all.extend(self.saved_answers(script).unwrap_or_default());
            }
            if adds { all } else { Vec::new() }
        };
        let with = |code: &str| {
            let guard = &|_| shell_guard::header(spec).frame(code);
            self.draft.with_guard(
                self.indices,
                &Change { guard, handle, additions: &additions, renames: false },
            )
        };
        with(&code).or_else(|_| with(&form::tight(&code)))
    }

    fn note_limits_of_the_shell_guard(&mut self) {
        let any = |test: fn(&ScriptFacts) -> bool| self.scripts().any(test);
        let spec = &self.spec;
        let limits = [
            (
                spec.is_short,
                "it is near its limit of size, so it has the short guard, which names the line and does not retry the signal",
            ),
            (
                spec.signals == Signals::Elsewhere && !spec.reboots,
                "its signal may come later or from another process, so the guard neither waits for it nor retries it",
            ),
            (
                spec.signals == Signals::Elsewhere && !spec.shell.is_bash,
                "where sh is dash, as on Debian and Ubuntu, the guard cannot tell that it has signalled, and sends no FAILURE; start it with #!/bin/bash",
            ),
            (
                spec.reads_the_failed_command,
                "its own trap reads BASH_COMMAND, so on bash 4, as on CentOS 7, a reason has no line and --strict does nothing",
            ),
            (
                spec.is_strict && spec.traps_errors,
                "its own ERR trap decides what a failing command does",
            ),
            (
                spec.is_strict && !spec.shell.is_bash,
                "where sh is dash, as on Debian and Ubuntu, --strict does nothing; start it with #!/bin/bash",
            ),
            (
                spec.is_sync && any(|it| hazards::own_trap(it, &["EXIT"]).is_some()),
                "its own EXIT trap replaces the guard's, so no last line names the step",
            ),
            (
                spec.is_sync && any(hazards::hides_its_output),
                "it sends its output to a file, and the line that names the step goes there too",
            ),
        ];
        let notes = Vec::from_iter(limits.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        self.spec.notes.extend(notes);
    }
}

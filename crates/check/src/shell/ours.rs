//! Calls of ros-notify and ros-agent.

use ros_clock::duration;
use ros_signal::Status;

use super::commands::Redirects;
use super::expand::THIS_SCRIPT;
use super::exposure::masks;
use super::flags::{has, value};
use super::state::{Flow, State};
use super::walk::{Context, RunOptions, Sends, Shell};
use super::{Form, Given, Id, ProgramCall, Route, Site, Traced, usage};
use crate::marks;

impl Shell {
    /// The handle that one of our programs is given, with the call noted.
    fn handle(
        &mut self,
        program: &'static str,
        words: &[Traced],
        at: usize,
        state: &State,
    ) -> Option<Traced> {
        let variable = state.get("ROS_HANDLE").filter(|value| !value.text.is_empty());
        let exported = variable.filter(|_| state.process.exported.contains("ROS_HANDLE")).cloned();
        let written =
            words.iter().find(|word| marks::handles(&word.text).next().is_some()).cloned();
        let is_curl =
            words.first().is_some_and(|word| word.text == "curl" || !marks::is_known(&word.text));
        let handle =
            written.or(value(words, "--handle")).or(exported).or(self.wrapper.own_handle.clone());
        let given = match (&handle, variable) {
            _ if is_curl || state.process.sourced || program == "ros-agent" => Given::Yes,
            (Some(_), _) => Given::Yes,
            (None, Some(_)) => Given::Unexported,
            (None, None) => Given::No,
        };
        self.behaviour.calls.push(ProgramCall { at, program, handle: given });
        match handle.as_ref().and_then(|handle| handle.text.strip_prefix('@')) {
            Some(path) => self.file(path),
            None => handle,
        }
    }

    fn note_misuse(&mut self, program: &str, words: &[Traced]) {
        // A script may write a program of that name itself, as a wrapper around its CurlCli.
        if self.file(program).is_none_or(|code| !code.text.contains("curl")) {
            self.behaviour.misuses.extend(usage::misuse(program, words));
        }
    }

    /// The id that one of our programs gives a signal that it composes.
    fn id(&self, options: &[Traced], handle: Option<usize>) -> Id {
        let is_wrapped = self.context.wrapped || self.wrapper.own_handle.is_some();
        let inherits =
            is_wrapped && handle.is_some_and(|handle| self.wrapper.numbered.contains(&handle));
        match value(options, "--id") {
            Some(id) => Id::of(&id.text),
            None if inherits || has(options, "--no-id") => Id::None,
            None => Id::Generated,
        }
    }

    pub(super) fn notify(
        &mut self,
        words: &[Traced],
        at: usize,
        redirects: Redirects,
        mut state: State,
    ) -> Flow {
        let needs_no_handle = ProgramCall { at, program: "ros-notify", handle: Given::Yes };
        if ["--version", "-V", "--help", "-h", "help"]
            .iter()
            .any(|flag| has(&words[..words.len().min(2)], flag))
        {
            self.behaviour.calls.push(needs_no_handle);
            return Flow::either(Some(state));
        }
        self.note_misuse("ros-notify", words);
        let (verb, options, command) = split_command(words);
        if verb == "run" && has(options, "--no-handle") {
            let site = self.site(at, None, Form::Run(time_limit(options)), Id::None, &state);
            self.behaviour.runs_without_handle.push(site);
            self.behaviour.calls.push(needs_no_handle);
            return self.child(state, |shell, state| shell.run(command, at, redirects, state));
        }
        let handle_text = self.handle("ros-notify", options, at, &state);
        let handle = handle_text.as_ref().and_then(|handle| marks::handles(&handle.text).next());
        let id = self.id(options, handle);
        if verb == "run" {
            if has(options, "--no-id") {
                self.wrapper.numbered.extend(handle);
            }
            let may_succeed = sends_success(options);
            let site = self.site(at, handle, Form::Run(time_limit(options)), id, &state);
            self.record(Site { may_succeed, ..site }, &mut state);
            let wraps_itself = command.iter().any(|word| word.text == THIS_SCRIPT);
            if wraps_itself {
                self.behaviour.wraps_itself = true;
                self.wrapper.own_handle.clone_from(&handle_text);
            }
            let outer_run = self.wrapper.run.replace(RunOptions {
                is_strict: has(options, "--strict"),
                has_errexit: false,
                sends: sends(options),
                masks: masks(options, &state),
            });
            let (mut after, exit) = self.wrap(command, at, redirects, handle_text, state);
            if !wraps_itself {
                self.wrapper.run = outer_run;
                self.behaviour.wrapped_lasts.extend(after.last.take());
                match (handle, exit) {
                    (Some(handle), Some(at)) => self.note_failure(handle, at, &mut after),
                    (Some(handle), None) if may_succeed => self.note_success(handle, &after),
                    _ => {}
                }
            }
            return Flow::either(Some(after));
        }
        let site = if verb == "send" {
            let status = sent_status(options);
            let (may_succeed, may_fail) =
                (status != Some(Status::Failure), status.is_none_or(|s| s == Status::Failure));
            Site { may_succeed, may_fail, ..self.site(at, handle, Form::Send, id, &state) }
        } else {
            self.note_stray_body(options, true);
            let site = self.raw_site(options, at, handle, &state);
            if matches!(id, Id::Generated | Id::None) { site } else { Site { id, ..site } }
        };
        if has(options, "--retry-if-unsure") {
            self.note_repeats(&site);
        }
        if site.may_fail {
            self.expose_sent(options, &state);
        }
        self.record(site, &mut state);
        Flow::either(Some(state))
    }

    /// Runs the command of a `ros-notify run`. Gives the state after it and, if it fails on every
    /// path, the place of an `exit` that says so.
    fn wrap(
        &mut self,
        command: &[Traced],
        at: usize,
        redirects: Redirects,
        handle: Option<Traced>,
        state: State,
    ) -> (State, Option<usize>) {
        let mut exit = None;
        let flow = self.within(Context { wrapped: true, ..self.context }, |shell| {
            shell.child(state.clone(), |shell, mut state| {
                state.set("ROS_HANDLE", handle.unwrap_or_else(|| Traced::unknown(at)));
                state.export("ROS_HANDLE");
                let flow = shell.run(command, at, redirects, state);
                if let Some(super::Status::Exits(at)) = flow.failed.as_ref().map(|it| it.status) {
                    exit = Some(at).filter(|_| !shell.behaviour.runs_unseen_code);
                }
                flow
            })
        });
        (flow.passed.unwrap_or(state), exit)
    }

    pub(super) fn agent(
        &mut self,
        words: &[Traced],
        at: usize,
        redirects: Redirects,
        mut state: State,
    ) -> Flow {
        self.note_misuse("ros-agent", words);
        let handle = self.handle("ros-agent", words, at, &state);
        let submits = has(words, "submit");
        if let Some(handle) = handle.filter(|_| submits || has(words, "watch-cloud-init")) {
            let mark = marks::handles(&handle.text).next();
            let site = self.site(at, mark, Form::Submit, self.id(words, mark), &state);
            self.record(Site { may_succeed: !has(words, "--only-failure"), ..site }, &mut state);
            // The job may send signals of its own, unless we can see that it does not.
            let job = redirects.input.clone().or_else(|| self.file(&words.last()?.text));
            let masks = masks(words, &state).filter(|_| submits && sends(words) != Sends::Nothing);
            if let (Some(job), Some(masks)) = (&job, masks) {
                self.expose_with(Route::Job, std::slice::from_ref(job), masks);
            }
            let may_signal =
                |job: Traced| job.text.contains("ros-notify") || job.text.contains("ROS_HANDLE");
            if submits && job.is_none_or(may_signal) {
                self.lose(&handle.text);
            }
        }
        self.hand_on(&redirects.input.unwrap_or_default().text, &mut state);
        Flow::either(Some(state))
    }
}

/// The index of the first word from `from` on that is neither a flag nor a flag's value.
fn next_operand(words: &[Traced], from: usize) -> usize {
    let mut index = from;
    while let Some(flag) = words.get(index).map(|word| word.text.as_str())
        && flag.starts_with('-')
        && flag != "--"
    {
        let is_switch = usage::is_switch(flag) || flag.contains('=');
        index += if is_switch { 1 } else { 2 };
    }
    index.min(words.len())
}

/// The subcommand of ros-notify, its own arguments, and the command that it runs.
pub(super) fn split_command(words: &[Traced]) -> (&str, &[Traced], &[Traced]) {
    let index = next_operand(words, 0);
    let verb = words.get(index).map_or("", |word| word.text.as_str());
    if verb != "run" {
        return (verb, words, &[]);
    }
    match words.iter().position(|word| word.text == "--") {
        Some(end) => (verb, &words[..end], &words[end + 1..]),
        None => {
            let (options, command) = words.split_at(next_operand(words, index + 1));
            (verb, options, command)
        }
    }
}

fn sends(options: &[Traced]) -> Sends {
    match (has(options, "--no-output"), has(options, "--send-output")) {
        (true, _) => Sends::Nothing,
        (false, true) => Sends::All,
        (false, false) => Sends::Errors,
    }
}

/// Whether `run` itself signals that its script has ended well.
pub(super) fn sends_success(options: &[Traced]) -> bool {
    !has(options, "--only-failure") && !has(options, "--signal-within")
}

/// The seconds that `run` gives its script to signal: 0 if only the script knows them.
pub(super) fn time_limit(options: &[Traced]) -> Option<u32> {
    let word = value(options, "--signal-within").or(value(options, "--timeout"))?;
    Some(duration::parse(&word.text).map_or(0, |limit| limit.as_secs() as u32))
}

/// The status that `send` is told to give, if it is known.
fn sent_status(options: &[Traced]) -> Option<Status> {
    match (value(options, "--status"), value(options, "--exit-code")) {
        (Some(status), _) => status.text.parse().ok(),
        (None, Some(code)) => code
            .text
            .parse::<i32>()
            .ok()
            .map(|n| if n == 0 { Status::Success } else { Status::Failure }),
        (None, None) => Some(Status::Success),
    }
}

//! The commands that signal: curl, ros-notify and ros-agent.

use ros_signal::{Signal, Status};

use super::builtins::seconds;
use super::commands::Redirects;
use super::expand::THIS_SCRIPT;
use super::state::{Context, Flow, Shell, State};
use super::{Call, Form, Given, Id, Site, Traced};
use crate::marks::{self, TAME, UNKNOWN};

const BODY_FLAGS: [&str; 6] =
    ["-d", "--data", "--data-binary", "--data-raw", "--data-ascii", "--json"];
/// The flags of `ros-notify run` that take no value, besides those that start with `--no-`.
const SWITCHES: [&str; 3] = ["--only-failure", "--quiet", "-q"];

/// The values that `flags` are given, as `--flag value`, `--flag=value` or `-fvalue`.
fn values(words: &[Traced], flags: &[&str]) -> Vec<Traced> {
    let value = |(index, word): (usize, &Traced)| {
        flags.iter().find_map(|flag| match flag.starts_with("--") {
            _ if word.text == *flag => Some(words.get(index + 1).cloned().unwrap_or_default()),
            true => word.after(&format!("{flag}=")),
            false => word.after(flag),
        })
    };
    words.iter().enumerate().filter_map(value).collect()
}

fn value(words: &[Traced], flag: &str) -> Option<Traced> {
    values(words, &[flag]).pop()
}

fn has(words: &[Traced], flag: &str) -> bool {
    words.iter().any(|word| word.text == flag)
}

fn id_of(text: &str) -> Id {
    if marks::is_known(text) { Id::Fixed(text.into()) } else { Id::Unknown }
}

impl Shell {
    fn record(&mut self, site: Site, state: &mut State) {
        if let Some(handle) = site.handle {
            state.signalled.insert(handle);
            if site.may_succeed && !matches!(site.id, Id::Fixed(_)) {
                let sent = state.sent.entry(handle).or_default();
                *sent += 1;
                let most = self.behaviour.most.entry(handle).or_default();
                *most = (*most).max(*sent);
            }
        }
        self.behaviour.sites.push(site);
    }

    /// A signal that may say anything.
    fn site(&self, at: usize, handle: Option<usize>, form: Form, id: Id, state: &State) -> Site {
        let (slept, wrapped) = (state.slept, self.context.wrapped);
        Site { at, handle, form, id, may_succeed: true, may_fail: true, slept, wrapped }
    }

    /// A signal whose body the script writes out.
    fn raw_site(&self, words: &[Traced], at: usize, handle: Option<usize>, state: &State) -> Site {
        let bodies = values(words, &BODY_FLAGS);
        let body = match &bodies[..] {
            [] if words.iter().all(|word| marks::is_known(&word.text)) => Some(Traced::default()),
            [body] if !body.text.starts_with('@') => Some(body.clone()),
            _ => None,
        };
        let signal = body.as_ref().and_then(|body| {
            let has_status =
                |status: &str| Signal::parse(body.text.replace([UNKNOWN, TAME], status).as_bytes());
            // An unknown part is tried as itself first, since it then shows in the id.
            let exact = Signal::parse(body.text.as_bytes()).map(|signal| (signal, true));
            let as_number = || {
                has_status("0").map(|signal| {
                    (Signal { id: signal.id.map(|_| UNKNOWN.into()), ..signal }, true)
                })
            };
            let as_status = || {
                has_status("SUCCESS").map(|signal| {
                    (Signal { id: signal.id.map(|_| UNKNOWN.into()), ..signal }, false)
                })
            };
            exact.or_else(|_| as_number()).or_else(|_| as_status()).ok()
        });
        let mut site = self.site(at, handle, Form::Raw(body), Id::Unknown, state);
        if let Some((signal, is_status_known)) = signal {
            site.id = signal.id.as_deref().map_or(Id::None, id_of);
            if is_status_known {
                site.may_fail = signal.status == Status::Failure;
                site.may_succeed = !site.may_fail;
            }
        }
        site
    }

    /// Notes the signal, if this curl is one.
    pub(super) fn curl(&mut self, words: &[Traced], at: usize, state: &mut State) -> bool {
        let bodies = values(words, &BODY_FLAGS);
        let urls =
            words.iter().filter(|word| word.text.starts_with("http") && !bodies.contains(word));
        let handles: Vec<_> = urls.flat_map(|word| marks::handles(&word.text)).collect();
        for &handle in &handles {
            let site = self.raw_site(words, at, Some(handle), state);
            self.record(site, state);
        }
        bodies.iter().for_each(|body| self.lose(&body.text));
        !handles.is_empty()
    }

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
        let handle = written.or(value(words, "--handle")).or(exported).or(self.own_wrapper.clone());
        let given = match (&handle, variable) {
            _ if is_curl || state.process.sourced || program == "ros-agent" => Given::Yes,
            (Some(_), _) => Given::Yes,
            (None, Some(_)) => Given::Unexported,
            (None, None) => Given::No,
        };
        self.behaviour.calls.push(Call { at, program, handle: given });
        match handle.as_ref().and_then(|handle| handle.text.strip_prefix('@')) {
            Some(path) => self.file(path),
            None => handle,
        }
    }

    pub(super) fn notify(
        &mut self,
        words: &[Traced],
        at: usize,
        redirects: Redirects,
        mut state: State,
    ) -> Flow {
        if ["--version", "-V", "--help", "-h", "help"]
            .iter()
            .any(|flag| has(&words[..words.len().min(2)], flag))
        {
            self.behaviour.calls.push(Call { at, program: "ros-notify", handle: Given::Yes });
            return Flow::either(Some(state));
        }
        let (options, command) = split_command(words);
        let handle_text = self.handle("ros-notify", options, at, &state);
        let handle = handle_text.as_ref().and_then(|handle| marks::handles(&handle.text).next());
        let id = match value(options, "--id") {
            Some(id) => id_of(&id.text),
            None if has(options, "--no-id") => Id::None,
            None => Id::Generated,
        };
        if has(options, "run") {
            let timeout = value(options, "--timeout").map(|text| seconds(&text.text).unwrap_or(0));
            let site = self.site(at, handle, Form::Run(timeout), id, &state);
            self.record(Site { may_succeed: !has(options, "--only-failure"), ..site }, &mut state);
            if command.iter().any(|word| word.text == THIS_SCRIPT) {
                self.behaviour.wraps_itself = true;
                self.own_wrapper.clone_from(&handle_text);
            }
            return self.wrap(command, at, redirects, handle_text, state);
        }
        let site = if has(options, "send") {
            let status = value(options, "--status").map(|status| status.text.parse().ok());
            let code = value(options, "--exit-code").map(|code| code.text.parse::<i32>().ok());
            let code = code.map(|code| {
                code.map(|code| if code == 0 { Status::Success } else { Status::Failure })
            });
            let status = status.or(code).unwrap_or(Some(Status::Success));
            let (may_succeed, may_fail) =
                (status != Some(Status::Failure), status.is_none_or(|s| s == Status::Failure));
            Site { may_succeed, may_fail, ..self.site(at, handle, Form::Send, id, &state) }
        } else {
            let site = self.raw_site(options, at, handle, &state);
            if matches!(id, Id::Generated | Id::None) { site } else { Site { id, ..site } }
        };
        self.record(site, &mut state);
        Flow::either(Some(state))
    }

    /// Runs the command of a `ros-notify run`.
    fn wrap(
        &mut self,
        command: &[Traced],
        at: usize,
        redirects: Redirects,
        handle: Option<Traced>,
        state: State,
    ) -> Flow {
        let flow = self.within(Context { wrapped: true, ..self.context }, |shell| {
            shell.child(state.clone(), |shell, mut state| {
                state.set("ROS_HANDLE", handle.unwrap_or_else(|| Traced::unknown(at)));
                state.export("ROS_HANDLE");
                shell.run(command, at, redirects, state)
            })
        });
        Flow::either(flow.passed.or(Some(state)))
    }

    pub(super) fn agent(
        &mut self,
        words: &[Traced],
        at: usize,
        redirects: Redirects,
        mut state: State,
    ) -> Flow {
        let handle = self.handle("ros-agent", words, at, &state);
        if let Some(handle) = handle.filter(|_| has(words, "submit")) {
            let site = self.site(
                at,
                marks::handles(&handle.text).next(),
                Form::Submit,
                Id::Generated,
                &state,
            );
            self.record(site, &mut state);
            // The job may send signals of its own, unless we can see that it does not.
            let job = redirects.input.clone().or_else(|| self.file(&words.last()?.text));
            if job.is_none_or(|job| {
                job.text.contains("ros-notify") || job.text.contains("ROS_HANDLE")
            }) {
                self.lose(&handle.text);
            }
        }
        self.hand_on(&redirects.input.unwrap_or_default().text, &mut state);
        Flow::either(Some(state))
    }
}

/// Parts ros-notify's own arguments from the command that it runs.
fn split_command(words: &[Traced]) -> (&[Traced], &[Traced]) {
    if let Some(index) = words.iter().position(|word| word.text == "--") {
        return (&words[..index], &words[index + 1..]);
    }
    let Some(run) = words.iter().position(|word| word.text == "run") else { return (words, &[]) };
    let mut index = run + 1;
    while let Some(flag) =
        words.get(index).map(|word| word.text.as_str()).filter(|w| w.starts_with('-'))
    {
        let is_switch = SWITCHES.contains(&flag) || flag.starts_with("--no-") || flag.contains('=');
        index += if is_switch { 1 } else { 2 };
    }
    words.split_at(index.min(words.len()))
}

/// The key that a jq filter starts by reading, if the filter gives nothing without it.
pub(crate) fn first_key(filter: &str) -> Option<&str> {
    let rest = filter
        .trim()
        .strip_prefix('.')
        .filter(|_| !filter.contains("//") && !filter.contains(','))?;
    let key = match rest.trim_start_matches('[').strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()?,
    };
    Some(key).filter(|key| !key.is_empty())
}

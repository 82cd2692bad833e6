//! WaitConditionHandle and WaitCondition resources, and the signals that reach them.

use std::sync::{Arc, LazyLock};

use ros_signal::Signal;
use ros_template::spec;
use serde_json::{Map, Value};

use super::resource::Handle;
use super::schedule::{Progress, Setback};
use super::{Action, Phase, Stack, State, Step, Wait, What};
use crate::time::Millis;
use crate::wait::{Condition, Gathered, HandleUrl, Keep, Signals, Verdict};

/// How many refused requests a stack's history shows. Anyone who knows its name can add one.
const MAX_REFUSALS_LOGGED: usize = 1000;

/// Why a well-formed signal is not stored.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("The stack {0} has been deleted.")]
    StackGone(String),
    #[error("The stack has no wait condition handle called {0}.")]
    NoHandle(String),
    #[error("{0}")]
    Full(String),
}

impl Stack {
    /// Stores a signal for the handle at `path`. `host` is the simulated host that sent it.
    pub(crate) fn signal(
        &mut self,
        path: &str,
        signal: Signal,
        host: Option<&str>,
        now: Millis,
    ) -> Result<(), Refusal> {
        if self.next_deadline().is_some_and(|deadline| now >= deadline) {
            self.advance(now);
        }
        if self.deleted() {
            return Err(Refusal::StackGone(self.identity.name.clone()));
        }
        let handle = self.handle(path).ok_or_else(|| Refusal::NoHandle(path.to_owned()))?;
        let sender = host.map(|host| Box::new(self.sender(host, &handle.url.signature)));

        let signals = self.signals.entry(path.to_owned()).or_default();
        let signal =
            Arc::new(signals.admit(signal).map_err(|full| Refusal::Full(full.to_string()))?);
        let replaced = signals.store(signal.clone());
        self.log(path, What::Signal { signal, replaced, sender }, now);
        self.show_progress(path, now);
        self.advance(now);
        Ok(())
    }

    /// Records that a request to the handle at `path` was turned away.
    pub(crate) fn refused(&mut self, path: &str, reason: String, now: Millis) {
        if self.refusals < MAX_REFUSALS_LOGGED {
            self.refusals += 1;
            let path = if self.signals.contains_key(path) { path } else { "" };
            self.log(path, What::Refused { reason }, now);
        }
    }

    pub(crate) fn handle_url(&self, path: &str) -> Option<&HandleUrl> {
        self.handle(path).map(|handle| &handle.url)
    }

    pub(crate) fn signals(&self, handle: &str) -> &Signals {
        static NONE: LazyLock<Signals> = LazyLock::new(Signals::default);
        self.signals.get(handle).unwrap_or(&NONE)
    }

    /// The conditions that have started, by path.
    pub(crate) fn waits(&self) -> impl Iterator<Item = (&String, &Wait)> {
        self.resources.iter().filter_map(|(path, resource)| match &resource.state {
            State::Wait(wait) => Some((path, wait)),
            _ => None,
        })
    }

    pub(super) fn handle(&self, path: &str) -> Option<&Handle> {
        match &self.resources.get(path)?.state {
            State::Handle(handle) => Some(handle),
            _ => None,
        }
    }

    /// Creates a handle, or readies one for an update.
    pub(super) fn open_handle(
        &mut self,
        path: &str,
        spec: &spec::Handle,
        now: Millis,
    ) -> Result<State, Setback> {
        let earlier = self.handle(path).map(|handle| handle.url.clone());
        let signals = self.signals.entry(path.to_owned()).or_default();
        let last = if earlier.is_some() { signals.gather() } else { Gathered::default() };
        let keep = match spec.count {
            // A new handle may reuse the name of one that an update removed.
            _ if spec.increment || earlier.is_none() => Some(Keep::None),
            Some(count) => {
                if let Some(id) = signals.non_integer_id() {
                    let text = format!(
                        "the handle has a Count, and the signal id {id:?} is not an integer"
                    );
                    return Err(Setback::certain("InvalidSignalId", path, text));
                }
                Some(Keep::IdsUpTo(count))
            }
            None => None,
        };
        let forgotten = keep.map_or(0, |keep| signals.retain(keep));
        if let (Some(keep), 1..) = (keep, forgotten) {
            self.log(path, What::Forgot { keep, signals: forgotten }, now);
        }
        // A new URL would change, and so rerun, every command that holds it.
        let url = earlier.filter(|url| now < url.expires).unwrap_or_else(|| {
            self.signer.issue(&self.identity.name, &self.identity.id, path, now)
        });
        Ok(State::Handle(Handle { url, last, forgot: forgotten > 0 }))
    }

    /// `before` holds the properties that it had until this update, if any.
    pub(super) fn start_wait(
        &mut self,
        path: &str,
        spec: &spec::WaitCondition,
        before: &Map<String, Value>,
        now: Millis,
    ) -> Result<State, Setback> {
        let resource = &self.resources[path];
        if !resource.borrowed.is_empty() && self.options.closed {
            return Err(Setback::undecided(format!(
                "its properties need {}",
                resource.borrowed.join(" and ")
            )));
        }
        if self.handle(&spec.handle).is_none() {
            let text = format!("{} is not a valid wait condition handle.", spec.handle);
            return Err(Setback::certain("StackValidationFailed", path, text));
        }
        let changed =
            |key: &&str| !before.is_empty() && before.get(*key) != resource.properties.get(*key);
        let fixed = ["Handle", "Timeout", "ShowProgressEvent"].into_iter().find(changed);
        if let Some(key) = fixed.filter(|_| !self.options.replace) {
            let text = format!("{key} cannot be updated without replacing the resource");
            return Err(Setback::certain("NotSupported", path, text));
        }
        let show_progress = match spec.progress {
            spec::Progress::Disabled => false,
            spec::Progress::Enabled => true,
            spec::Progress::OnCreate => self.status.action == Action::Create,
        };
        let condition = Condition::start(spec.count, spec.timeout, now);
        Ok(State::Wait(Wait { handle: spec.handle.clone(), condition, show_progress }))
    }

    pub(super) fn poll_wait(&mut self, path: &str, now: Millis) -> Progress {
        // Not through `edit`: most looks change nothing, and a verdict changes the status too.
        let State::Wait(wait) = &mut self.record.resources[path].state else { return Ok(false) };
        let signals = self.signals.entry(wait.handle.clone()).or_default();
        let Some(verdict) = wait.condition.observe(signals, now).cloned() else { return Ok(false) };
        let Some(reason) = wait.condition.failure(path) else { return Ok(true) };
        let handle = wait.handle.clone();
        let mut doubts = self.doubts_about_senders(&handle);
        if matches!(verdict, Verdict::Timeout { .. }) {
            doubts.extend(self.unsimulated_senders(&handle, &mut Vec::new()));
        }
        Err(Setback { reason, doubts })
    }

    pub(super) fn handle_attributes(&self, handle: &Handle) -> Map<String, Value> {
        let value = |name: &str| {
            Some((name.to_owned(), handle.url.attribute(name, &self.identity.region)?))
        };
        HandleUrl::ATTRIBUTES.into_iter().filter_map(value).collect()
    }

    pub(super) fn wait_attributes(&self, wait: &Wait) -> Map<String, Value> {
        let now = self.signals(&wait.handle).gather();
        let last = self.handle(&wait.handle).map(|handle| handle.last.clone()).unwrap_or_default();
        let attributes = [
            ("Data", now.data),
            ("ErrorData", now.error_data),
            ("JoinedErrorData", now.joined_error_data),
            ("LastData", last.data),
            ("LastErrorData", last.error_data),
            ("JoinedLastErrorData", last.joined_error_data),
        ];
        attributes.into_iter().map(|(name, text)| (name.to_owned(), text.into())).collect()
    }

    fn show_progress(&mut self, handle: &str, now: Millis) {
        let received = self.signals(handle).counted();
        let shown = self.waits().filter(|(_, wait)| wait.show_progress && wait.handle == handle);
        let working = shown.filter(|(path, _)| self.resources[*path].step == Step::Working);
        let rows: Vec<_> =
            working.map(|(path, wait)| (path.clone(), wait.condition.count)).collect();
        for (path, count) in rows {
            let action = self.resources[&path].status.map_or(Action::Create, |it| it.action);
            let text = format!("{received} of {count} received");
            self.log_resource_status(&path, action.at(Phase::InProgress), text, now);
        }
    }
}

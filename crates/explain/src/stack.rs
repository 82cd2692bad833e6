//! Finds what has failed a real stack, or is holding it up.

use std::collections::HashSet;

use ros_cloud::{Event, Invocation, Outcome, Record};
use ros_verdict::Blame;
use ros_verdict::alignment::align;

use crate::account::{Account, Conclusion};
use crate::search::{Evidence, trace};
use crate::template::{Templates, is_named};
use crate::{console, reason, reported};

/// The statuses of a command that has yet to end.
const OPEN: [&str; 4] = ["Pending", "Scheduled", "Running", "Stopping"];

struct Inquiry<'a> {
    record: &'a Record,
    templates: &'a Templates,
    account: Account,
    /// Each invocation, with the resource that made it. That is empty if it is not known.
    commands: Vec<(&'a str, &'a Invocation)>,
}

pub fn of_stack(templates: &Templates, record: &Record) -> Account {
    let events = Vec::from_iter(record.stacks.iter().flat_map(|it| it.latest_events()));
    let root = record.stacks.first();
    let told = root.map(|it| it.status.as_str()).filter(|it| !it.is_empty());
    let status = told
        .or(events.iter().rfind(|it| it.is_of_a_stack()).map(|it| it.status.as_str()))
        .unwrap_or_default();
    let is_complete = ["CREATE_COMPLETE", "UPDATE_COMPLETE"].contains(&status);
    let commands = record
        .invocations
        .iter()
        .filter_map(|it| Some((owner(templates, &events, it)?, it)))
        .collect();
    let mut inquiry = Inquiry { record, templates, account: Account::default(), commands };

    let mut seen = HashSet::new();
    let mut last = Vec::from_iter(
        events.iter().rev().filter(|it| seen.insert(it.logical_resource_id.rsplit('/').next())),
    );
    last.retain(|it| !it.is_of_a_stack() && !is_complete);
    last.reverse();
    let is_aborted = |it: &Event| {
        ["aborted", "cancelled"]
            .iter()
            .any(|word| it.status_reason.trim_end_matches('.').ends_with(word))
    };
    let (failed, held): (Vec<&&Event>, Vec<_>) = last
        .into_iter()
        .filter(|it| it.has_failed() || it.is_under_way())
        .partition(|it| it.has_failed() && !is_aborted(it));
    for event in &failed {
        inquiry.failure(&event.logical_resource_id, &event.status_reason);
    }
    if let Some(root) = root.filter(|it| {
        events.is_empty()
            && !is_complete
            && !it.status.ends_with("_IN_PROGRESS")
            && !it.status_reason.is_empty()
    }) {
        inquiry.failure(reason::split(&root.status_reason).0, &root.status_reason);
    }
    for event in held.iter().filter(|_| failed.is_empty()) {
        inquiry.delay(event);
    }
    // A command that nothing waited for may have left out what the others needed.
    let had_a_cause = inquiry.account.conclusion == Conclusion::Found;
    let named =
        HashSet::<_>::from_iter(inquiry.account.causes.iter().map(|it| it.resource.clone()));
    for (name, invocation) in inquiry
        .commands
        .clone()
        .into_iter()
        .filter(|(name, _)| !named.iter().any(|it| is_named(it, name)))
    {
        inquiry.command("", name, invocation, |it| {
            ["Failed", "Timeout", "Error"].contains(&&*it.invocation_status)
        });
    }
    if record.stacks.iter().all(|it| it.status.is_empty() && it.events.is_empty()) {
        inquiry.consoles("");
    }

    let mut account = inquiry.account;
    match account.causes.first() {
        None if is_complete => account.conclusion = Conclusion::Healthy,
        None => account.note("Nothing that could be read says what went wrong."),
        Some(_) if is_complete && !had_a_cause => {
            account.note("The stack is complete, but nothing waited for this command.")
        }
        Some(_) => {}
    }
    if templates.0.is_empty() && !account.causes.is_empty() {
        account.note("Give the template too, so that the lines can be found.");
    }
    record.refusals.iter().chain(&record.gaps).for_each(|it| account.note(it));
    account
}

/// By its id, or else by its script. `None` for a command that others have run on the stack's hosts.
fn owner<'a>(
    templates: &'a Templates,
    events: &[&'a Event],
    invocation: &Invocation,
) -> Option<&'a str> {
    let by_id = events.iter().find(|it| it.physical_resource_id == invocation.invoke_id);
    let by_script = || {
        let mut scripts = templates.0.iter().flat_map(|it| &it.places.scripts);
        let script = scripts.find(|it| {
            invocation.script.as_ref().is_some_and(|actual| align(&it.text, actual).is_some())
        })?;
        script.starters.first()
    };
    let name = by_id.map(|it| &it.logical_resource_id).or_else(by_script).map(String::as_str);
    name.or((events.is_empty() || invocation.script.is_none()).then_some(""))
}

impl<'a> Inquiry<'a> {
    fn host_name(&self, id: &'a str) -> &'a str {
        let known = self.record.hosts.iter().find(|it| it.instance_id == id && !it.name.is_empty());
        known.map_or(id, |it| &it.name)
    }

    fn commands_of(&self, name: &str) -> Vec<&'a Invocation> {
        self.commands
            .iter()
            .filter(|(own, _)| is_named(own, name) || own.is_empty())
            .map(|(_, it)| *it)
            .collect()
    }

    fn failure(&mut self, name: &str, reason: &str) {
        let (before, said) = (self.account.causes.len(), reason::split(reason).1);
        if reason::is_a_timeout(reason) && self.commands_of(name).is_empty()
            || reason.contains("WaitConditionTimeout")
        {
            return self.silence(name);
        }
        for invocation in
            self.commands_of(name).into_iter().filter(|_| !reason.contains("WaitCondition"))
        {
            self.command(name, name, invocation, |it| {
                it.invocation_status != "Success" && !it.error_info.contains("released")
            });
        }
        let evidence =
            Evidence { failed: name, resource: name, words: said, ..Evidence::default() };
        let is_named_by_a_guard = reported::reports(said).iter().any(|it| it.step.is_some());
        // The script's own output says more than a FAILURE in its own words.
        if reason.contains("WaitConditionFailure") && !is_named_by_a_guard {
            self.senders(name, |it| it.invocation_status == "Failed");
        }
        if self.account.causes.len() == before
            && !trace(self.templates, evidence, &mut self.account)
        {
            reason::untraced(self.templates, name, said, &mut self.account);
        }
    }

    /// For a resource that is still under way, or was when the stack ran out of time.
    fn delay(&mut self, event: &Event) {
        let (name, before) = (event.logical_resource_id.as_str(), self.account.causes.len());
        if event.is_of_a_wait() {
            return self.silence(name);
        }
        for invocation in self.commands_of(name) {
            self.command(name, name, invocation, |it| it.invocation_status != "Success");
        }
        if self.account.causes.len() == before {
            self.account.note(format!(
                "The stack has been waiting for {name} since {} UTC.",
                event.create_time
            ));
        }
    }

    fn silence(&mut self, wait: &str) {
        let before = self.account.causes.len();
        self.senders(wait, |it| it.invocation_status != "Success");
        self.consoles(wait);
        if self.account.causes[before..].iter().all(|it| it.place.is_none()) {
            reason::silence(self.templates, wait, &mut self.account);
        }
    }

    /// Blames the commands that hold the handle of `wait`.
    fn senders(&mut self, wait: &str, is_bad: fn(&Outcome) -> bool) {
        let scripts = self.templates.0.iter().flat_map(|it| it.scripts_of(wait));
        let names = Vec::from_iter(scripts.flat_map(|it| &it.starters));
        for (name, invocation) in self
            .commands
            .clone()
            .into_iter()
            .filter(|(name, _)| names.iter().any(|it| is_named(it, name)))
        {
            self.command(wait, name, invocation, is_bad);
        }
    }

    fn command(
        &mut self,
        failed: &str,
        resource: &str,
        invocation: &'a Invocation,
        is_bad: fn(&Outcome) -> bool,
    ) {
        let mut results = Vec::from_iter(invocation.results.iter().filter(|it| is_bad(it)));
        results.sort_by_key(|it| it.invocation_status != "Failed");
        for result in results {
            let status = result.invocation_status.as_str();
            let ending = match result.exit_code {
                _ if OPEN.contains(&status) => "the command is still running".into(),
                _ if status == "Timeout" => "the command was killed at its Timeout".into(),
                Some(code) if status == "Failed" => format!("the command exited {code}"),
                _ => format!("the command ended as {status}: {}", result.error_info),
            };
            let evidence = Evidence {
                failed,
                resource,
                host: Some(self.host_name(&result.instance_id)),
                script: invocation.script.as_deref(),
                words: &result.output,
                is_output: true,
                ending: Some(&ending),
                is_stuck: status != "Failed",
            };
            self.weigh(evidence, !OPEN.contains(&status));
        }
    }

    /// Blames the hosts whose user data holds the handle of `wait`.
    fn consoles(&mut self, wait: &str) {
        let scripts = Vec::from_iter(
            self.templates
                .0
                .iter()
                .flat_map(|it| it.scripts_of(wait))
                .filter(|it| it.command.is_none()),
        );
        let before = self.account.causes.len();
        for host in self.record.hosts.iter().filter(|it| !it.has_signalled) {
            let owes = host.resource.is_empty()
                || self.templates.0.is_empty()
                || scripts
                    .iter()
                    .flat_map(|it| it.starters.iter().chain([&it.resource]))
                    .any(|it| is_named(it, &host.resource));
            let Some(printed) = host.console.as_ref().filter(|_| owes) else { continue };
            let (words, has_failed) = console::of_user_data(printed);
            let twin = self
                .record
                .hosts
                .iter()
                .find(|it| it.resource == host.resource && it.user_data.is_some());
            let evidence = Evidence {
                failed: wait,
                resource: &host.resource,
                host: Some(self.host_name(&host.instance_id)),
                script: twin.and_then(|it| it.user_data.as_deref()),
                words: &words,
                is_output: true,
                ending: has_failed.then_some("its user data failed"),
                is_stuck: false,
            };
            self.weigh(evidence, has_failed);
        }
        // A wait does not say which hosts it has heard from, so those that show no error may be healthy.
        let mut own = self.account.causes.split_off(before);
        if own.iter().any(|it| it.error.is_some()) {
            own.retain(|it| it.error.is_some());
        }
        own.iter_mut().for_each(|it| {
            _ = it.error.get_or_insert("no signal is known to have come from it".into())
        });
        self.account.causes.extend(own);
    }

    /// `is_certain` says that it has gone wrong, whether or not a step can be found.
    fn weigh(&mut self, evidence: Evidence, is_certain: bool) {
        let (conclusion, before) = (self.account.conclusion, self.account.causes.len());
        if trace(self.templates, evidence, &mut self.account) {
            let shows_an_error =
                self.account.causes[before..].iter().any(|it| it.has_failed && it.error.is_some());
            // While a stack waits, a script that has printed an error may still be on its way.
            let has_ended =
                self.record.stacks.first().is_some_and(|it| !it.status.ends_with("_IN_PROGRESS"));
            if !(is_certain || shows_an_error && (has_ended || !self.account.is_a_guess)) {
                self.account.conclusion = conclusion;
            }
            return;
        }
        let cause = Blame {
            resource: evidence.resource.into(),
            host: evidence.host.map(str::to_owned),
            error: evidence.ending.map(str::to_owned),
            output: evidence.output(),
            ..Blame::default()
        };
        if is_certain {
            self.account.note("The output does not show which line failed. After `ros-mock fix`, a script names it.");
            self.account.blame(cause);
        } else {
            self.account.suspect(cause);
        }
    }
}

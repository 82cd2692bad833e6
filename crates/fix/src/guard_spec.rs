//! What one script's guard must do, or why it can have none.

use std::collections::BTreeMap;

use ros_check::survey::{Awaited, ScriptFacts, Shell};

use crate::deadline::Deadline;

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub strict: bool,
    pub means: Means,
    /// In seconds, for every script.
    pub deadline: Option<u32>,
    /// Whether a guard that is there already gets a new deadline.
    pub renews_deadlines: bool,
}

#[derive(Debug, Clone, Default)]
pub enum Means {
    #[default]
    Shell,
    Preinstalled,
    Fetch(Fetch),
}

#[derive(Debug, Clone)]
pub struct Fetch {
    /// It may hold `{region}` and `{arch}`, and nothing that is special between double quotes.
    pub url: String,
    /// The SHA-256 of ros-notify, by what `uname -m` prints.
    pub checksums: BTreeMap<String, String>,
}

#[derive(Clone)]
pub(crate) struct GuardSpec {
    pub name: String,
    pub shell: Shell,
    pub has_a_first_line: bool,
    /// The wait that is told.
    pub wait: Option<Awaited>,
    /// Whether an ending with no signal is surely wrong.
    pub needs_signal: bool,
    pub is_command: bool,
    pub is_sync: bool,
    pub is_root: bool,
    pub is_strict: bool,
    pub gives_up_by_code: bool,
    pub traps_errors: bool,
    pub has_set_plus_e: bool,
    pub reboots: bool,
    /// Whether the guard goes on watching for the signal after one.
    pub outlasts_reboots: bool,
    pub reads_a_secret: bool,
    pub deadline: Deadline,
    /// The later one that holds for a Sync command once it has signalled.
    pub last_deadline: Option<u32>,
    /// What the guard cannot do for this script.
    pub notes: Vec<String>,
}

impl GuardSpec {
    /// `versions` are one script under several sets of conditions. `None` if nothing waits for it.
    pub(crate) fn of(versions: &[&ScriptFacts], options: &Options) -> Result<Option<Self>, String> {
        let (first, any) =
            (versions[0], |test: fn(&ScriptFacts) -> bool| versions.iter().any(|it| test(it)));
        let is_sync = any(|it| it.command.as_ref().is_some_and(|it| it.is_sync));
        if !is_sync && !any(|it| !it.waits.is_empty()) {
            return Ok(None);
        }
        let shell = first.shell.clone()?;
        if let Some(trap) = versions.iter().find_map(|it| own_trap(it, &["DEBUG", "RETURN"])) {
            return Err(format!("it sets a {trap} trap, which would clash with the guard's"));
        }
        let (wait, mut notes) = (told_wait(versions)?, Vec::new());
        let commands = || versions.iter().filter_map(|it| it.command.as_ref());
        let mut limits = Vec::new();
        if let Some(wait) = wait.as_ref().filter(|it| !it.starts_later) {
            limits.push(wait.timeout.map(|timeout| Deadline::of_wait(wait, timeout)));
        }
        let own_limit = commands().map(|it| it.timeout).collect::<Option<Vec<_>>>();
        let own_limit = own_limit.map(|all| all.into_iter().max().map(Deadline::of_command));
        limits.extend(own_limit.clone().map_or(Some(None), |limit| limit.map(Some)));
        let kept = first.guard.as_ref().filter(|_| !options.renews_deadlines);
        let chosen = options.deadline.or(kept.and_then(|it| it.deadline));
        let deadline = match chosen {
            Some(seconds) => {
                let late = limits.iter().flatten().filter_map(|it| it.before.as_ref());
                notes.extend(late.filter(|it| it.0 <= seconds).map(|(timeout, owner)| {
                    format!("the {timeout} s of {owner} come first, so a hang is not named")
                }));
                Deadline { seconds, before: None }
            }
            None => {
                let all = limits.into_iter().collect::<Option<Vec<_>>>();
                let first = all.and_then(|all| all.into_iter().min_by_key(|it| it.seconds));
                first.ok_or("a parameter sets its Timeout; choose a deadline with --deadline")?
            }
        };
        let is_strict = options.strict || first.guard.as_ref().is_some_and(|it| it.is_strict);
        notes.extend(wait.iter().flat_map(|wait| limits_of(wait, first, &deadline)));
        let last_deadline = own_limit.flatten().map(|it| it.seconds);
        Ok(Some(Self {
            name: first.resource.split('[').next().unwrap_or_default().to_owned(),
            shell,
            has_a_first_line: first.text.as_str().starts_with("#!"),
            needs_signal: wait
                .as_ref()
                .is_some_and(|it| !it.own_signals.is_empty() && !it.is_optional),
            wait,
            is_command: first.command.is_some(),
            is_sync,
            is_root: commands().all(|it| it.is_root),
            is_strict,
            gives_up_by_code: versions.iter().all(|it| it.gives_up_by_code),
            traps_errors: any(|it| own_trap(it, &["ERR"]).is_some()),
            has_set_plus_e: any(|it| own_lines(it).any(|line| line.contains("set +e"))),
            reboots: any(|it| it.reboots),
            outlasts_reboots: false,
            reads_a_secret: any(|it| it.reads_a_secret),
            last_deadline: last_deadline.filter(|&last| is_sync && last > deadline.seconds),
            deadline,
            notes,
        }))
    }
}

/// The wait to tell, with the mildest demands that it makes in any version.
fn told_wait(versions: &[&ScriptFacts]) -> Result<Option<Awaited>, &'static str> {
    // The one that the script signals last covers the most of it.
    let choose = |script: &ScriptFacts| {
        let rank =
            |it: &&Awaited| (it.own_signals.last().copied(), u32::MAX - it.timeout.unwrap_or(0));
        script.waits.iter().max_by_key(rank).cloned()
    };
    let all = Vec::from_iter(versions.iter().map(|it| choose(it)));
    let handle = |wait: &Option<Awaited>| wait.as_ref().map(|it| it.handle.clone());
    if all.iter().any(|it| handle(it) != handle(&all[0])) {
        return Err("a condition, or the resource that uses it, decides which handle it signals");
    }
    Ok(all.into_iter().flatten().reduce(|mut all, one| {
        all.is_optional |= one.is_optional;
        all.has_the_only_signal &= one.has_the_only_signal;
        all.starts_later |= one.starts_later;
        all.signals = all.signals.min(one.signals);
        all.head_start = all.head_start.min(one.head_start);
        all.timeout = all.timeout.zip(one.timeout).map(|(a, b)| a.max(b));
        if one.own_signals.is_empty() {
            all.own_signals.clear();
        }
        all
    }))
}

fn limits_of(wait: &Awaited, script: &ScriptFacts, deadline: &Deadline) -> Vec<String> {
    let (mut notes, name) = (Vec::new(), &wait.name);
    if wait.own_signals.is_empty() {
        if !script.reboots {
            notes.push("its signal may come later or from another process, so the guard does not wait for it"
                .into());
        }
    } else if wait.is_optional {
        notes
            .push(format!("{name} may not need every host, so a host may end well with no signal"));
    }
    let others = script.waits.iter().filter(|it| it.handle != wait.handle);
    notes.extend(others.map(|other| format!("the guard tells {name}, and not {}", other.name)));
    if let Some(timeout) =
        wait.timeout.filter(|_| !wait.slow_steps.is_empty() && !wait.starts_later)
        && let Some(margin) = timeout.checked_sub(deadline.seconds)
    {
        let mut steps = wait.slow_steps.clone();
        let more = if steps.len() > 3 { " and more" } else { "" };
        steps.truncate(3);
        notes.push(format!(
            "{name}'s clock also runs for {}{more}; if that takes over {margin} s, lower --deadline",
            steps.join(", ")
        ));
    }
    notes
}

/// The first of `events` for which the script, outside its guard, sets a trap.
fn own_trap(script: &ScriptFacts, events: &[&'static str]) -> Option<&'static str> {
    let lines = own_lines(script).filter(|line| line.contains("trap "));
    let mut words = lines.flat_map(|line| line.split([' ', '\t', ';']));
    words.find_map(|word| events.iter().copied().find(|event| word == *event))
}

/// Without its guard and its comments.
fn own_lines(script: &ScriptFacts) -> impl Iterator<Item = &str> {
    let body = &script.text.as_str()[script.guard.as_ref().map_or(0, |it| it.span.end)..];
    body.lines().filter(|line| !line.trim().starts_with('#'))
}

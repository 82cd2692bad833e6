//! What one script's guard must do, or why it can have none.

use ros_check::deadline::Deadline;
use ros_check::guard::Header;
use ros_check::survey::{Awaited, ScriptFacts, Shell};

use crate::hazards;
use crate::options::{DeadlineChoice, Means, Options};

#[derive(Clone)]
pub(crate) struct GuardSpec {
    pub name: String,
    pub shell: Shell,
    /// The wait that is told.
    pub wait: Option<Awaited>,
    pub signals: Signals,
    pub is_command: bool,
    pub is_sync: bool,
    pub is_root: bool,
    pub is_a_file: bool,
    pub is_strict: bool,
    /// The whole shell guard does not fit in its limit of size.
    pub is_short: bool,
    /// It stops noting steps in a long loop that calls no program.
    pub pauses_in_loops: bool,
    pub is_preinstalled: bool,
    pub gives_up_by_code: bool,
    pub traps_errors: bool,
    pub reads_the_failed_command: bool,
    pub starts_itself: bool,
    pub has_a_background_job: bool,
    pub reboots: bool,
    pub reads_a_secret: bool,
    pub deadline: Deadline,
    /// Each Timeout that comes before a deadline which the user chose, with its owner.
    pub too_late_for: Vec<(u32, String)>,
    /// The later one that holds for a Sync command once it has signalled.
    pub last_deadline: Option<u32>,
    /// What the guard cannot do for this script.
    pub notes: Vec<String>,
}

/// When and how a script's signal comes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signals {
    BeforeItsEnd,
    FromTheBackground,
    /// From a file that it leaves for the next boot, where the guard can see the answer.
    AfterAReboot,
    /// In a way that the guard cannot see.
    Elsewhere,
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
        versions.iter().find_map(|it| hazards::of_any_guard(it)).map_or(Ok(()), Err)?;
        let mut exposed = versions
            .iter()
            .filter(|it| options.strict || is_sync && it.text.as_str().contains("$0"));
        exposed.find_map(|it| hazards::of_another_process(it)).map_or(Ok(()), Err)?;
        let (wait, mut notes) = (told_wait(versions)?, Vec::new());
        let commands = || versions.iter().filter_map(|it| it.command.as_ref());
        let timeouts = commands().map(|it| it.timeout).collect::<Option<Vec<_>>>();
        let timeout =
            first.command.as_ref().map(|_| timeouts.and_then(|all| all.into_iter().max()));
        let limits = Deadline::limits(wait.as_ref(), timeout);
        let mut too_late_for = Vec::new();
        let deadline = match options.deadline {
            DeadlineChoice::Seconds(seconds) => {
                let timeouts = limits.into_iter().flatten().filter_map(|it| it.before);
                too_late_for.extend(timeouts.filter(|it| it.0 <= seconds));
                Deadline { seconds, before: None }
            }
            DeadlineChoice::Kept | DeadlineChoice::Auto => {
                let all = limits.into_iter().collect::<Option<Vec<_>>>();
                let first = all.and_then(|all| all.into_iter().min_by_key(|it| it.seconds));
                first.ok_or("a parameter sets its Timeout; choose a deadline with --deadline")?
            }
        };
        let misfits = Deadline::misfits(deadline.seconds, first).into_iter();
        notes.extend(misfits.map(|(why, help)| format!("{why}; {help}")));
        notes.extend(wait.iter().flat_map(|wait| limits_of(wait, first, &deadline)));
        let last_deadline = timeout.flatten().map(|it| Deadline::of_command(it).seconds);
        let has_two_limits = is_sync && wait.is_some();
        Ok(Some(Self {
            name: name(versions),
            shell,
            signals: match &wait {
                Some(it) if it.is_signalled_elsewhere => Signals::Elsewhere,
                Some(it) if it.signal_commands.iter().any(|it| it.is_in_the_background) => {
                    Signals::FromTheBackground
                }
                _ => Signals::BeforeItsEnd,
            },
            wait,
            is_command: first.command.is_some(),
            is_sync,
            is_root: commands().all(|it| it.is_root),
            is_a_file: first.runcmd.is_none() && !commands().any(|it| it.is_in_a_container),
            is_strict: options.strict,
            is_short: false,
            pauses_in_loops: false,
            is_preinstalled: matches!(options.means, Means::Preinstalled),
            gives_up_by_code: versions.iter().all(|it| it.gives_up_by_code),
            traps_errors: any(|it| hazards::own_trap(it, &["ERR"]).is_some()),
            reads_the_failed_command: any(hazards::reads_the_failed_command),
            starts_itself: any(hazards::starts_itself),
            has_a_background_job: any(hazards::has_a_background_job),
            reboots: any(|it| it.reboots),
            reads_a_secret: any(|it| it.reads_a_secret),
            last_deadline: last_deadline.filter(|&last| has_two_limits && last > deadline.seconds),
            deadline,
            too_late_for,
            notes,
        }))
    }

    pub(crate) fn header(&self) -> Header {
        Header {
            is_strict: self.is_strict,
            is_preinstalled: self.is_preinstalled,
            is_deadline_chosen: self.deadline.before.is_none(),
            deadline: Some(self.deadline.seconds),
            is_exit_0_fine: false,
        }
    }
}

/// Several resources may share one text, and the guard cannot tell for which of them it runs.
fn name(versions: &[&ScriptFacts]) -> String {
    let mut names = Vec::from_iter(versions.iter().filter_map(|it| it.resource.split('[').next()));
    names.sort_unstable();
    names.dedup();
    let r#type =
        names[0].rsplit_once('.').map(|(r#type, _)| format!("{type}.")).unwrap_or_default();
    names[1..].iter_mut().for_each(|name| *name = name.strip_prefix(&r#type).unwrap_or(name));
    names.join("-or-")
}

/// The wait to tell, with the mildest demands that it makes in any version.
fn told_wait(versions: &[&ScriptFacts]) -> Result<Option<Awaited>, &'static str> {
    let all = Vec::from_iter(versions.iter().map(|it| it.told_wait().cloned()));
    let handle = |wait: &Option<Awaited>| wait.as_ref().map(|it| it.handle.clone());
    if all.iter().any(|it| handle(it) != handle(&all[0])) {
        return Err("a condition, or the resource that uses it, decides which handle it signals");
    }
    Ok(all.into_iter().flatten().reduce(|mut all, one| {
        all.can_spare_a_host |= one.can_spare_a_host;
        all.is_signalled_elsewhere |= one.is_signalled_elsewhere;
        all.has_the_only_signal &= one.has_the_only_signal;
        all.has_ids &= one.has_ids;
        all.starts_later |= one.starts_later;
        all.signals = all.signals.min(one.signals);
        all.head_start = all.head_start.min(one.head_start);
        all.timeout = all.timeout.zip(one.timeout).map(|(a, b)| a.max(b));
        all.signal_commands.extend(one.signal_commands);
        all
    }))
}

fn limits_of(wait: &Awaited, script: &ScriptFacts, deadline: &Deadline) -> Vec<String> {
    let (mut notes, name) = (Vec::new(), &wait.name);
    if wait.can_spare_a_host {
        notes.push(format!("{name} may not need every host, so a FAILURE waits for the deadline"));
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

//! Ends a script whose supervisor was killed.
//!
//! Its processes have gone to init, so they are known by a variable that they inherited. One that
//! has dropped it is found through its session or its parent.

use std::collections::HashSet;
use std::time::Duration;

use rustix::process::Signal;

use crate::RunOptions;
use crate::linux::procfs::Process;
use crate::linux::supervisor::{KILL_PAUSE, KILL_ROUNDS};

/// They are not our children, so nothing tells us when they end.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// Sends TERM, and after the grace period KILL, to all that descends from a command that was given
/// `variable`, a `NAME=value` that no other has.
pub async fn end_abandoned(variable: &str, options: &RunOptions) {
    let mut sessions = HashSet::new();
    let mut survivors = || members(variable, &mut sessions);
    for process in survivors() {
        process.signal(Signal::TERM);
        // A stopped process cannot act on TERM.
        process.signal(Signal::CONT);
    }
    let deadline = ros_clock::now() + options.grace();
    while !survivors().is_empty() && ros_clock::now() < deadline {
        ros_clock::sleep(LOOK_AGAIN).await;
    }
    for _ in 0..KILL_ROUNDS {
        let left = survivors();
        if left.is_empty() {
            return;
        }
        left.iter().for_each(|process| process.signal(Signal::KILL));
        ros_clock::sleep(KILL_PAUSE).await;
    }
}

/// The living processes in the script's sessions. `sessions` remembers those found so far, because
/// the process that gave one away may be the first to die.
fn members(variable: &str, sessions: &mut HashSet<u32>) -> Vec<Process> {
    let ours = Process::of(std::process::id()).map(|process| process.session);
    let mut others = Process::all();
    // A script's session is never ours, init's, or one that began outside this pid namespace.
    others.retain(|it| !it.is_zombie && Some(it.session) != ours && it.session > 1);
    sessions.extend(others.iter().filter(|it| it.has_variable(variable)).map(|it| it.session));

    let mut members = Vec::new();
    loop {
        let known = members.len();
        members.extend(others.extract_if(.., |it| sessions.contains(&it.session)));
        if members.len() == known {
            return members;
        }
        let parents: HashSet<u32> = members[known..].iter().map(|it| it.pid).collect();
        sessions
            .extend(others.iter().filter(|it| parents.contains(&it.parent)).map(|it| it.session));
    }
}

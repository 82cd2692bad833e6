//! The guard that needs nothing on the server. Its code, in `forms`, explains itself.
//!
//! That code is in the script's own shell, so it is what dash can parse, and every name in it starts
//! with `ros_`. Only the watcher and the timer are processes of their own. They are started by a
//! bash in the foreground, so that `wait`, `$!` and `pidof -x` do not find them. Neither holds the
//! script's output, since a parent that reads that to its end would wait for them.

use minijinja::context;
use ros_check::guard::Header;

use crate::form::fill;
use crate::guard_spec::{GuardSpec, Signals};
use crate::saved_answer;

pub(crate) fn code(spec: &GuardSpec) -> String {
    let wait = spec.wait.as_ref();
    let id = match wait {
        Some(wait) if wait.has_the_only_signal => "1",
        Some(wait) if wait.has_ids => "own",
        _ => "none",
    };
    let name =
        spec.name.replace(|it: char| !it.is_ascii_alphanumeric() && !"_.-".contains(it), "_");
    let name = name.trim_start_matches(['.', '-']);
    let outlasts_reboots = spec.signals == Signals::AfterAReboot;
    let values = context! {
        name => &name[..name.len().min(60)],
        folder => if outlasts_reboots { saved_answer::FOLDER } else { "/var/log/ros-guard/$ros_name" },
        handle => wait.is_some(),
        deadline => spec.deadline.seconds,
        signals => wait.map_or(1, |it| it.signals),
        id,
        urgent => urgent_endings(spec),
        once => wait.is_some_and(|it| it.signal_commands.iter().any(|it| it.is_special)),
        elsewhere => wait.is_some() && spec.signals == Signals::Elsewhere,
        boots => outlasts_reboots,
        loops => spec.pauses_in_loops,
        sync => spec.is_sync,
        limit => spec.last_deadline.unwrap_or(spec.deadline.seconds),
        own_command => spec.reads_the_failed_command,
        background => spec.has_a_background_job,
        strict => spec.is_strict && !spec.traps_errors,
        // Cloud Assistant takes 193 and 194 for "power off" and "reboot". A shutdown sends HUP and TERM.
        fine => if spec.reboots { "0 | 129 | 143 | 193 | 194" } else { "0" },
    };
    fill(if spec.is_short { "short" } else { "guard" }, &values)
}

/// The short guard takes a script's first signal for its last, and reports any other ending at once.
pub(crate) fn can_be_short(spec: &GuardSpec) -> bool {
    let is_simple = spec.wait.as_ref().is_some_and(|it| it.signals == 1 && !it.can_spare_a_host);
    is_simple && spec.signals == Signals::BeforeItsEnd && !spec.reads_the_failed_command
}

pub(crate) fn header(spec: &GuardSpec) -> Header {
    Header { is_exit_0_fine: spec.signals == Signals::Elsewhere, ..spec.header() }
}

/// Those after which the wait can no longer complete, as a regular expression.
fn urgent_endings(spec: &GuardSpec) -> &'static str {
    let can_be_spared = spec.wait.as_ref().is_some_and(|it| it.can_spare_a_host);
    // A last line such as `[ -f x ] && y` is no failure, unless the stack goes by the exit code.
    let gives_up_by_code = spec.gives_up_by_code || spec.is_sync || spec.is_strict;
    match spec.signals {
        _ if can_be_spared && !spec.is_sync => "timed out",
        Signals::BeforeItsEnd if !can_be_spared => "timed out|exited|sent no signal",
        _ if gives_up_by_code || spec.signals == Signals::AfterAReboot => "timed out|exited",
        _ => "timed out",
    }
}

//! The guard that needs nothing on the server.
//!
//! The script starts itself again, and the first copy waits for the second. That one leaves its
//! current step, and a mark for each signal, in a folder in memory: a full disk or `rm -rf /tmp/*`
//! must not make a signal look unsent. A failure's step is read back from there, since it may have
//! been a subshell's. No output is captured, so no secret can be sent.
//!
//! A script that signals after a reboot has another first copy, in watch-boots.sh.in. That keeps the
//! folder on disk, and leaves a script that cloud-init starts at each boot, which sleeps until the deadline.
//!
//! crates/guest/src/prelude.bash knows `ROS_GUARD`, `ros_step` and `R_bad` by name, and
//! finds the strict guard's stop by its `exit "$R_bad"`.
//!
//! Under `--strict`, a subshell that fails tells the script with SIGURG, since the status of a `$(...)`
//! is often lost. A process that has taken over the script's id ignores that signal. Only a trap can
//! see how a shell's last command ends, so each shell gets one for EXIT.

use minijinja::context;
use ros_check::guard::EXIT_0_IS_FINE;

use crate::form::{fill, frame};
use crate::guard_spec::GuardSpec;
use crate::saved_answer;

pub(crate) fn text(spec: &GuardSpec) -> String {
    let unsent = match spec.wait.as_ref().map_or(1, |it| it.signals) {
        _ if spec.outlasts_reboots => "! sent".to_owned(),
        1 => "[ ! -e sent ]".to_owned(),
        count => format!(r#"! [ "$(wc -l <sent)" -ge {count} ]"#),
    };
    let still_due = match (&spec.wait, spec.last_deadline) {
        (Some(_), Some(last)) => {
            format!("{{ {unsent} || sleep {}; }} && ", last - spec.deadline.seconds)
        }
        (Some(_), None) if !spec.is_sync => format!("{unsent} && "),
        _ => String::new(),
    };
    let flags = format!("{} ", spec.shell.flags);
    let name = spec.name.replace(|it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it), ".");
    let values = context! {
        sh => !spec.shell.is_bash,
        handle => spec.wait.is_some(),
        counted => spec.wait.is_some() && !spec.outlasts_reboots,
        command => spec.is_command,
        // A password that is pasted with no quotes can make the shell take a part of it for the
        // line's next program.
        secret => spec.reads_a_secret,
        strict => spec.is_strict,
        flags => flags.trim_start(),
        start => if spec.has_a_first_line { r#""$0""# } else { r#"sh "$0""# },
        // With -E, a script's own ERR trap would fire where it did not before.
        inherit => if spec.traps_errors { "T" } else { "ET" },
        deadline => spec.deadline.seconds,
        still_due,
        went_wrong => went_wrong(spec, &unsent),
        folder => saved_answer::FOLDER,
        name => &name[..name.len().min(60)],
    };
    let watch = match spec.outlasts_reboots {
        true => include_str!("watch-boots.sh.in"),
        false => include_str!("watch.sh.in"),
    };
    let values = context! { watch => fill(watch, &values), ..values };
    let remark = if spec.needs_signal || spec.outlasts_reboots { "" } else { EXIT_0_IS_FINE };
    frame(&fill(include_str!("guard.sh.in"), &values), spec.is_strict, remark)
}

/// The test of `$code`, which is 124 at the deadline.
fn went_wrong(spec: &GuardSpec, unsent: &str) -> String {
    // Cloud Assistant takes 193 and 194 for "power off" and "reboot". A shutdown sends HUP and TERM.
    let fine = match spec.reboots {
        true if spec.outlasts_reboots => "@(0|129|143)",
        true if !spec.needs_signal && !spec.is_sync => "@(0|129|143|193|194)",
        true => "@(0|193|194)",
        false => "0",
    };
    // A last line such as `[ -f x ] && y` is no failure, unless the stack goes by the exit code.
    let step = if spec.outlasts_reboots { "$dir/step" } else { "step" };
    let no_test = format!(r" && $(<{step}) != *[?(\;*)");
    let no_test = if spec.is_strict && !spec.is_sync { &no_test } else { "" };
    let failed = format!("[[ $code != {fine}{no_test} ]]");
    match (spec.is_sync || spec.is_strict, spec.needs_signal) {
        (true, true) => format!("{unsent} || {failed}"),
        (true, false) => failed,
        (false, true) => unsent.into(),
        _ if spec.gives_up_by_code => format!("{unsent} && {failed}"),
        // A low code is only that of its last line.
        _ => format!("{unsent} && {failed} && ((code == 124 || code > 128))"),
    }
}

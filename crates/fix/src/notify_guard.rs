//! The guard that starts the script again under `ros-notify run`.

use minijinja::context;

use crate::duty::{Duty, Fetch, Means};
use crate::form::{CLI, REGION, fill, frame};

/// Why `means` will not do for this script, if so.
pub(crate) fn obstacle(duty: &Duty, means: &Means) -> Option<&'static str> {
    match means {
        _ if duty.wait.is_some() && !duty.needs_signal => {
            Some("ros-notify would take a late or missing signal for a failure")
        }
        _ if duty.wait.as_ref().is_some_and(|it| it.signals > 1) => {
            Some("ros-notify does not count a script's signals")
        }
        Means::Fetch(_) if !duty.is_root => Some("only root can install ros-notify"),
        _ => None,
    }
}

/// `has_region` says whether the guard lies in a Fn::Sub, which knows the region.
pub(crate) fn text(duty: &Duty, fetch: Option<&Fetch>, has_region: bool) -> String {
    let run = run(duty);
    let Some(Fetch { url, checksums }) = fetch else {
        return frame(&format!("printenv ROS_NOTIFY_PID >/dev/null || {run}"), duty.is_strict, "");
    };
    let metadata = url.contains("{region}") && !has_region;
    let sums = checksums.iter().map(|(arch, sum)| format!("  {arch}) sum={sum} ;;"));
    let url = url.replace("{arch}", "${arch}");
    let url = url.replace("{region}", if has_region { REGION } else { "${region}" });
    let sums = Vec::from_iter(sums).join("\n");
    let values = context! { handle => duty.wait.is_some(), metadata, sums, url, run };
    frame(&fill(include_str!("fetch.sh.in"), &values), duty.is_strict, "")
}

fn run(duty: &Duty) -> String {
    let seconds = duty.deadline.seconds;
    let mut line = match &duty.wait {
        Some(_) => format!(r#"ROS_HANDLE="{CLI}" exec ros-notify run --signal-within {seconds}"#),
        // The stack may read its output, so a success must add no line.
        None => "exec ros-notify run --no-handle --only-failure".to_owned(),
    };
    if duty.is_sync {
        line += &format!(" --timeout {}", duty.last_deadline.unwrap_or(seconds));
    }
    line.extend(duty.is_strict.then_some(" --strict"));
    // To mask a value, the guard would have to quote it, and no quoting is safe for every value.
    line.extend(duty.reads_a_secret.then_some(" --no-output"));
    // Only bash has lines. So an sh that is bash stays, and dash gives way to a bash with its `echo`.
    let shell = if duty.shell.is_bash { "bash" } else { "${BASH:-bash -O xpg_echo}" };
    let shell = format!("{shell} {}", duty.shell.flags);
    format!(r#"{line} -- {} "$0" "$@""#, shell.trim_end())
}

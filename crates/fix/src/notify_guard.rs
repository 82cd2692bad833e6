//! The guard that starts the script again under `ros-notify run`.

use minijinja::context;

use crate::form::{CLI, REGION, fill, frame};
use crate::guard_spec::{Fetch, GuardSpec, Means};

/// Why `means` will not do for this script, if so.
pub(crate) fn obstacle(spec: &GuardSpec, means: &Means) -> Option<&'static str> {
    match means {
        _ if spec.wait.is_some() && !spec.needs_signal => {
            Some("ros-notify would take a late or missing signal for a failure")
        }
        _ if spec.wait.as_ref().is_some_and(|it| it.signals > 1) => {
            Some("ros-notify does not count a script's signals")
        }
        Means::Fetch(_) if !spec.is_root => Some("only root can install ros-notify"),
        _ => None,
    }
}

/// `has_region` says whether the guard lies in a Fn::Sub, which knows the region.
pub(crate) fn text(spec: &GuardSpec, fetch: Option<&Fetch>, has_region: bool) -> String {
    let run = run(spec);
    let Some(Fetch { url, checksums }) = fetch else {
        return frame(&format!("printenv ROS_NOTIFY_PID >/dev/null || {run}"), spec.is_strict, "");
    };
    let metadata = url.contains("{region}") && !has_region;
    let sums = checksums.iter().map(|(arch, sum)| format!("  {arch}) sum={sum} ;;"));
    let url = url.replace("{arch}", "${arch}");
    let url = url.replace("{region}", if has_region { REGION } else { "${region}" });
    let sums = Vec::from_iter(sums).join("\n");
    let values = context! { handle => spec.wait.is_some(), metadata, sums, url, run };
    frame(&fill(include_str!("fetch.sh.in"), &values), spec.is_strict, "")
}

fn run(spec: &GuardSpec) -> String {
    let seconds = spec.deadline.seconds;
    let mut line = match &spec.wait {
        Some(_) => format!(r#"ROS_HANDLE="{CLI}" exec ros-notify run --signal-within {seconds}"#),
        // The stack may read its output, so a success must add no line.
        None => "exec ros-notify run --no-handle --only-failure".to_owned(),
    };
    if spec.is_sync {
        line += &format!(" --timeout {}", spec.last_deadline.unwrap_or(seconds));
    }
    if spec.is_strict {
        line.push_str(" --strict");
    }
    // To mask a value, the guard would have to quote it, and no quoting is safe for every value.
    if spec.reads_a_secret {
        line.push_str(" --no-output");
    }
    // Only bash has lines. So an sh that is bash stays, and dash gives way to a bash with its `echo`.
    let shell = if spec.shell.is_bash { "bash" } else { "${BASH:-bash -O xpg_echo}" };
    let shell = format!("{shell} {}", spec.shell.flags);
    format!(r#"{line} -- {} "$0" "$@""#, shell.trim_end())
}

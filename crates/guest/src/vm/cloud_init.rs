//! Reads how the user data ended from the files of a real cloud-init.

use std::fs;

use ros_protocol::{InvocationStatus, TaskResult};
use ros_supervise::Capture;
use serde_json::Value;

use crate::cloud_init::task_result;

/// It appears when the last stage ends.
const RESULT: &str = "/run/cloud-init/result.json";
const LOG: &str = "/var/log/cloud-init.log";

/// Whether a line of its output is cloud-init's own, and tells nothing.
pub(super) fn is_chatter(line: &str) -> bool {
    const WARNINGS: [&str; 3] = [
        "Ignoring config 'ssh_pwauth: None'",
        // The result says so, and these would stand where the script's last words should.
        "Failed to run module scripts",
        "Running module scripts",
    ];
    let warning = line.split_once("[WARNING]: ").map_or("", |(_, text)| text);
    line.starts_with("ci-info:")
        || line.starts_with("Cloud-init v. ")
        || WARNINGS.iter().any(|it| warning.starts_with(it))
}

/// `None` while it runs.
pub(super) fn errors() -> Option<Vec<String>> {
    let result: Value = serde_json::from_slice(&fs::read(RESULT).ok()?).ok()?;
    let errors = result["v1"]["errors"].as_array().into_iter().flatten();
    Some(errors.filter_map(|it| Some(it.as_str()?.to_owned())).collect())
}

pub(super) fn result(errors: &[String], said: &Capture) -> TaskResult {
    judge(errors, &String::from_utf8_lossy(&fs::read(LOG).unwrap_or_default()), said)
}

/// Only its log has a script's exit code, and the news that it did not know the user data's form.
fn judge(errors: &[String], log: &str, said: &Capture) -> TaskResult {
    if log.contains("Unhandled non-multipart") {
        let what = "was not run: cloud-init does not know its form";
        return task_result(InvocationStatus::Invalid, None, what, said);
    }
    if log.contains("Failed loading yaml blob") && errors.is_empty() {
        let what = "was not run: cloud-init cannot read its cloud-config as YAML";
        return task_result(InvocationStatus::Invalid, None, what, said);
    }
    let Some(first) = errors.first() else {
        return task_result(InvocationStatus::Success, Some(0), "", said);
    };
    let code = log
        .split_once("Command: ['/var/lib/cloud/instance/scripts/")
        .and_then(|(_, rest)| rest.split_once("\nExit code: ")?.1.lines().next()?.parse().ok());
    // Python prints a module's name and its exception as a pair.
    let module = first.strip_prefix("('").and_then(|it| it.strip_suffix(')')?.split_once("', "));
    let what = match module {
        Some((name, error)) => format!("failed in cloud-init's module {name}: {error}"),
        None => format!("failed in cloud-init: {first}"),
    };
    task_result(InvocationStatus::Failed, code, &what, said)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_is_that_of_a_script_and_of_no_other_command() {
        let failed = |command| format!("Command: ['{command}']\nExit code: 7\nReason: -\n");
        let ending = |errors: &[&str], log: &str| {
            let errors = Vec::from_iter(errors.iter().map(|it| it.to_string()));
            let result = judge(&errors, log, &Capture::default());
            (result.invocation_status, result.exit_code)
        };
        let script = failed("/var/lib/cloud/instance/scripts/part-001");
        assert_eq!(ending(&["scripts-user"], &script), (InvocationStatus::Failed, Some(7)));
        assert_eq!(ending(&["packages"], &failed("apt-get")), (InvocationStatus::Failed, None));
        assert_eq!(ending(&[], &failed("blkid")), (InvocationStatus::Success, Some(0)));
        assert_eq!(ending(&[], "Unhandled non-multipart").0, InvocationStatus::Invalid);
        assert_eq!(ending(&[], "Failed loading yaml blob").0, InvocationStatus::Invalid);
        let info =
            judge(&["('mounts', OSError('full'))".into()], "", &Capture::default()).error_info;
        assert_eq!(info, "the script failed in cloud-init's module mounts: OSError('full')");
    }
}

//! What cloud-init's status and warnings say of its run.
//!
//! It only warns where a boothook fails or a cloud-config does not parse, and then calls the run
//! done. For a stack, user data that was not carried out is a failure.

use ros_signal::text;
use ros_supervise::errors_in_mixed_output;

/// What follows this line of watch-cloud-init.sh is the output of users' scripts.
const OUTPUT_STARTS: &str = "The end of /var/log/cloud-init-output.log:";
/// Words, in lower case, of the warnings that mean that some user data was not carried out.
const NOT_CARRIED_OUT: [&str; 9] = [
    "boothook",
    "failed loading yaml",
    "failed at merging",
    // "Invalid cloud-config" may be about the image's own settings, so the script asks which it is.
    "cloud-config failed schema validation",
    "unhandled non-multipart",
    "failed to run module",
    "running module",
    "failed calling handler",
    "failed to render",
];
/// A warning that holds one of these is about the settings of the cloud or of the image.
const NOT_USER_DATA: [&str; 3] = ["network", "vendor", "/etc/cloud/"];
const LEVELS: [&str; 5] = ["CRITICAL", "ERROR", "errors", "WARNING", "DEPRECATED"];
const SHOWN: usize = 3;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Remarks {
    faults: Vec<String>,
    warnings: Vec<String>,
}

impl Remarks {
    /// Reads lines such as `WARNING: text`, and the lists under `WARNING:` of `status --long`.
    pub(super) fn in_output(output: &str) -> Self {
        let (mut remarks, mut listed) = (Self::default(), None);
        for line in output.lines().take_while(|line| *line != OUTPUT_STARTS).map(str::trim) {
            let labelled = line.split_once(':').filter(|(level, _)| LEVELS.contains(level));
            let (level, message) = match (labelled, line.strip_prefix("- ").zip(listed)) {
                (Some((level, "")), _) => {
                    listed = Some(level);
                    continue;
                }
                (Some(("errors", _)), _) | (None, None) => continue,
                (Some(both), _) => both,
                (None, Some((message, level))) => (level, message),
            };
            let lower = message.to_lowercase();
            let holds = |all: &[&str]| all.iter().any(|words| lower.contains(words));
            let is_fault = match level {
                "DEPRECATED" => false,
                "WARNING" => holds(&NOT_CARRIED_OUT) && !holds(&NOT_USER_DATA),
                _ => true,
            };
            let list = if is_fault { &mut remarks.faults } else { &mut remarks.warnings };
            let message = text::one_line(message, 200);
            if !list.contains(&message) {
                list.push(message);
            }
        }
        remarks
    }

    pub(super) fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// What the reason adds: the faults or, where there are none, the warnings.
    pub(super) fn facts(&self) -> Vec<String> {
        let (lead, all) =
            if self.has_faults() { ("said", &self.faults) } else { ("warned", &self.warnings) };
        all.iter().take(SHOWN).map(|message| format!("cloud-init {lead}: {message}")).collect()
    }
}

/// The errors at the end of cloud-init's log of output, which users' scripts write to.
pub(super) fn errors(output: &str) -> String {
    output.split_once(OUTPUT_STARTS).map(|(_, log)| errors_in_mixed_output(log)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_quoted_line_nor_a_scripts_output_is_a_remark() {
        let output = format!(
            "errors: []\nrecoverable_errors:\nWARNING:\n\t- slow disk\n  password: x\n\
             WARNING: slow disk\n{OUTPUT_STARTS}\nERROR: from a script\n"
        );
        assert_eq!(Remarks::in_output(&output).facts(), ["cloud-init warned: slow disk"]);
    }
}

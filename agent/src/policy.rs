//! All that differs between the agent's own way of running a job and Cloud Assistant's.

use crate::store::{JobSpec, Recipient, Work};

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// A script is mended, has its environment filled in, and is watched for the step that fails.
    /// Otherwise it goes to `sh -c` as it is.
    pub(crate) assists_scripts: bool,
    /// A timeout, or a runner's death, stops all that the script has started.
    pub(crate) stops_the_tree: bool,
    /// Exit code 194 runs the script again after the reboot. Otherwise it ends the job.
    pub(crate) reruns_after_reboot: bool,
    /// The state of the host joins a failure's reason, and a full disk fails a success.
    pub(crate) judges_the_host: bool,
    /// The script's file goes once the job is settled. Otherwise it stays, and can run itself again.
    pub(crate) deletes_scripts: bool,
}

impl Policy {
    /// Only a RunCommand from a control plane that is set to `emulate` gets Cloud Assistant's.
    pub(crate) fn of(spec: &JobSpec) -> Self {
        let is_ours = !matches!(
            (&spec.recipient, &spec.work),
            (Recipient::ControlPlane(control), Work::Command(_)) if control.emulate
        );
        Self {
            assists_scripts: is_ours,
            stops_the_tree: is_ours,
            reruns_after_reboot: is_ours,
            judges_the_host: is_ours,
            deletes_scripts: is_ours,
        }
    }
}

//! Whose way of running a job is followed.

use crate::store::{JobSpec, Recipient, Work};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Policy {
    Agent,
    /// It differs from the agent's own in these ways:
    ///
    /// - A script goes to `sh -c` as it is. It is not repaired or watched, and its environment is not filled in.
    /// - A timeout, or a runner's death, stops only the first process.
    /// - Exit code 194 ends the job, which does not run again after the reboot.
    /// - The state of the host is no part of a reason, and a full disk does not fail a success.
    /// - The script's file stays after the job, and can run itself again.
    CloudAssistant,
}

impl Policy {
    /// Only a RunCommand from a control plane that is set to `emulate` gets Cloud Assistant's.
    pub(crate) fn of(spec: &JobSpec) -> Self {
        match (&spec.recipient, &spec.work) {
            (Recipient::ControlPlane(control), Work::Command(_)) if control.emulate => {
                Self::CloudAssistant
            }
            _ => Self::Agent,
        }
    }
}

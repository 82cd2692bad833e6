//! What a host does for `ros-mock rehearse`.

use ros_link::layout::{FAULT, FAULT_STUB};
use ros_model::{StepFault, StepPlace};
use ros_shell::quoted;

#[derive(Debug, Clone)]
pub enum Rehearsal {
    /// Tells each step that its scripts come to.
    ListSteps,
    /// Makes this step go wrong, each time that it is run.
    Fault(StepPlace, StepFault),
}

impl Rehearsal {
    /// The name that a script is said to have used, once it has met the fault.
    pub const MARK: &str = FAULT_STUB;

    /// prelude.bash reads the one, and the stub the other.
    pub(crate) fn files(&self) -> Vec<(String, String)> {
        let Self::Fault(StepPlace { job, file, line, word }, fault) = self else {
            return Vec::new();
        };
        let (job, file, word) = (quoted(job), quoted(file), quoted(word));
        let shell = format!(
            "if [[ ${{ROS_AGENT_JOB-}} == {job}* ]]; then __ros_mock_fault=({line} {file} {word} \"$(type -P {FAULT_STUB})\"); fi\n"
        );
        let kind = if *fault == StepFault::Hang { "hang" } else { "fail" };
        vec![(format!("{FAULT}.bash"), shell), (FAULT.into(), kind.into())]
    }
}

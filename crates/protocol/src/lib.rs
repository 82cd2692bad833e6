//! What ros-agent and its control plane say to each other. This protocol is our own: on real ROS,
//! Cloud Assistant delivers commands.
//!
//! Each route takes `Authorization: Bearer <the host's token>`.
//!
//! - `GET` [`TASKS_PATH`]`?after=N` answers with the host's [`Tasks`] whose `Seq` is above N and
//!   which have no result yet. With none, it waits for up to [`POLL_HOLD`]. N is the highest `Seq`
//!   that this run of the agent has stored, so the next poll acknowledges the last one. An agent
//!   that restarts asks from 0 and knows a redelivered task by its `Id`.
//! - `POST` [`RESULTS_PATH`] takes a [`TaskResult`], and may be repeated.
//! - `POST` [`OUTPUT_PATH`] takes the [`TaskOutput`] of a task that still runs, if the control plane
//!   has asked for that. Nothing rests on it, so it is not retried.

mod parameters;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use parameters::ParameterError;

/// The route of the long poll.
pub const TASKS_PATH: &str = "/agent/v1/tasks";
/// The route that takes results.
pub const RESULTS_PATH: &str = "/agent/v1/results";
/// The route that takes the output of running tasks.
pub const OUTPUT_PATH: &str = "/agent/v1/output";
/// How often a host sends that output, if it has changed.
pub const OUTPUT_EVERY: Duration = Duration::from_secs(1);
/// The longest that the control plane holds a poll: below the 60 s at which proxies commonly give up.
pub const POLL_HOLD: Duration = Duration::from_secs(50);
/// Cloud Assistant's limit on the output of one command, in bytes.
pub const OUTPUT_LIMIT: usize = 24 * 1024;
/// How much of that is the head, where the middle is left out.
pub const OUTPUT_HEAD: usize = 6 * 1024;

/// The answer to a poll.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Tasks {
    pub tasks: Vec<Task>,
    /// Someone may be watching, so their output is to be sent while they run.
    #[serde(default)]
    pub wants_output: bool,
}

/// One script for one host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Task {
    /// Counts from 1 on each host.
    pub seq: u64,
    /// The name of the job at the agent: letters, digits and `-`. A command's is its InvokeId.
    pub id: String,
    pub work: Work,
}

/// What a task runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// User data, as the template gives it. It has no timeout.
    UserData(String),
    Command(Command),
}

/// A RunCommand or an Invocation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Command {
    /// Only `RunShellScript` can run.
    pub r#type: String,
    /// Plain text: the control plane has undone any ContentEncoding.
    pub command_content: String,
    /// In seconds.
    pub timeout: u64,
    pub working_dir: Option<String>,
    pub username: Option<String>,
    /// The command line that runs it. In it, `{{ACS::ScriptFileName}}` stands for the script's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launcher: Option<String>,
    pub enable_parameter: bool,
    /// The user's own, and the built-in `ACS::` ones.
    pub parameters: BTreeMap<String, String>,
    /// Variables for the script.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub environment: Vec<(String, String)>,
}

/// What a task has printed so far. The fields are those of a [`TaskResult`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct TaskOutput {
    pub invoke_id: String,
    pub output: String,
    pub dropped: u64,
}

/// How a task ended, in the fields of an ECS invocation result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct TaskResult {
    /// The task's `Id`.
    pub invoke_id: String,
    pub invocation_status: InvocationStatus,
    /// Absent where the script never started, or its end was not seen.
    pub exit_code: Option<i32>,
    /// Base64 of stdout and stderr, merged: the head and the tail, within [`OUTPUT_LIMIT`].
    pub output: String,
    /// The bytes left out of `Output`.
    pub dropped: u64,
    /// Such as `ExitCodeNonzero` or `ExecutionTimeout`; empty on success.
    pub error_code: String,
    /// The cause, in a sentence; empty on success.
    pub error_info: String,
    /// In milliseconds since 1970.
    pub start_time: u64,
    /// In milliseconds since 1970.
    pub finished_time: u64,
}

/// The final statuses of an ECS invocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum InvocationStatus {
    /// It exited 0.
    Success,
    /// It exited otherwise, or was killed.
    Failed,
    /// It was killed at its Timeout.
    Timeout,
    /// It could not be started.
    Error,
    /// It was not run: a bad type or parameter, or user data that cloud-init would skip.
    Invalid,
    /// A reboot cut it off.
    Aborted,
    /// An operator cancelled it.
    Cancelled,
}

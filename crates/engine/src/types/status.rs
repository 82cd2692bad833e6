//! Statuses such as `CREATE_IN_PROGRESS`, for stacks and resources.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Create,
    Update,
    Delete,
    /// Undoing a create.
    CreateRollback,
    /// Undoing an update.
    Rollback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    InProgress,
    Complete,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    #[serde(rename = "action")]
    pub operation: Operation,
    pub phase: Phase,
}

impl Operation {
    pub fn at(self, phase: Phase) -> Status {
        Status { operation: self, phase }
    }

    /// The reason of a resource that was still under way when another failed.
    pub(crate) fn aborted(self) -> String {
        format!("{self} aborted")
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::CreateRollback => "CREATE_ROLLBACK",
            Self::Rollback => "ROLLBACK",
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = match self.phase {
            Phase::InProgress => "IN_PROGRESS",
            Phase::Complete => "COMPLETE",
            Phase::Failed => "FAILED",
        };
        formatter.pad(&format!("{}_{phase}", self.operation))
    }
}

//! Statuses such as `CREATE_IN_PROGRESS`, for stacks and resources.

use std::fmt;

use derive_more::Display;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[display(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    /// Undoing a create.
    CreateRollback,
    /// Undoing an update.
    Rollback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[display(rename_all = "SCREAMING_SNAKE_CASE")]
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

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{}_{}", self.operation, self.phase))
    }
}

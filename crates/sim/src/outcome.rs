//! How a run ended.

use std::sync::Arc;

use ros_engine::{Masked, Phase, ScriptId, View};
use ros_hosts::Hosts;
use ros_model::{HostId, ResourcePath, Server};

use crate::live::LiveStack;

pub struct Outcome {
    /// It no longer changes.
    pub stack: Arc<LiveStack>,
    pub verdict: Verdict,
    pub notes: Notes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Complete,
    Failed,
    /// The stack is complete, but the run is strict and something failed in this script.
    FailedStrictly(ScriptId),
    /// The result rests on something that is not simulated, or is yet to come.
    None,
}

impl Verdict {
    pub fn of(stack: &View, is_strict: bool) -> Self {
        match stack.status().phase {
            Phase::InProgress => Self::None,
            Phase::Failed => Self::Failed,
            Phase::Complete => {
                let faulty = stack.scripts().find(|script| is_strict && script.has_a_fault());
                faulty.map_or(Self::Complete, |script| Self::FailedStrictly(script.id))
            }
        }
    }
}

/// What the stack itself does not know about how it was run.
pub struct Notes {
    pub warnings: Vec<String>,
    /// The commands that `--stub` replaced.
    pub replaced: Vec<String>,
}

impl Notes {
    pub fn of(stack: &View, hosts: &dyn Hosts) -> Self {
        let overrides = &hosts.settings().overrides;
        let server = |(id, owner, index): (Masked, Option<&ResourcePath>, _)| Server {
            id: HostId::new(id.to_string()),
            owner: owner.cloned(),
            index,
            ..Server::default()
        };
        let missed = overrides.iter().filter_map(|it| {
            it.missed(stack.hosts().map(server), stack.scripts().map(|it| it.resource))
        });
        Self {
            warnings: hosts.limitation().into_iter().chain(missed).collect(),
            replaced: overrides.iter().map(|it| it.name.clone()).collect(),
        }
    }
}

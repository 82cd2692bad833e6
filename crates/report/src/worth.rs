//! What a green is worth: how much was run, and what was not.

use indexmap::{IndexMap, IndexSet};
use ros_engine::{Phase, ScriptView, View};
use ros_model::text::count;
use serde::Serialize;

#[derive(Serialize, Default)]
#[serde(rename_all = "PascalCase")]
pub struct Worth {
    pub commands: Tally,
    pub not_run: IndexMap<String, String>,
    /// How many of the hosts were.
    pub virtual_machines: usize,
}

/// Of the commands that shells ran, on all hosts.
#[derive(Clone, Copy, Serialize, Default)]
#[serde(rename_all = "PascalCase")]
pub struct Tally {
    pub ran: usize,
    pub stubbed: usize,
    pub failed: usize,
}

impl Worth {
    pub(crate) fn of(stack: &View) -> Self {
        let sum = |count: fn(ScriptView) -> usize| stack.scripts().map(count).sum();
        let on_vms = stack.scripts().filter(|it| it.is_on_a_vm).map(|it| it.host.to_string());
        Self {
            commands: Tally {
                ran: sum(|it| it.ran_count),
                stubbed: sum(|it| it.stubbed_count),
                failed: sum(|it| it.failed_count),
            },
            not_run: stack
                .not_run()
                .into_iter()
                .map(|(path, why)| (path.to_string(), why))
                .collect(),
            virtual_machines: IndexSet::<_>::from_iter(on_vms).len(),
        }
    }

    /// For a stack that has completed.
    pub(crate) fn what_ran(&self) -> Option<String> {
        let Tally { ran, stubbed, failed } = self.commands;
        if ran == 0 && self.virtual_machines > 0 {
            return Some(format!(
                "Ran on {}, with {} stubbed. --strict also finds the commands that failed",
                count(self.virtual_machines, "virtual machine"),
                count(stubbed, "command"),
            ));
        }
        (ran + stubbed > 0)
            .then(|| format!("Shell commands: {ran} ran, {stubbed} stubbed, {failed} failed"))
    }

    pub(crate) fn what_did_not_run(&self, phase: Phase) -> Option<String> {
        let all =
            Vec::from_iter(self.not_run.iter().map(|(path, why)| format!("{path}, which {why}")));
        (phase != Phase::Failed && !all.is_empty()).then(|| format!("Not run: {}", all.join("; ")))
    }
}

//! How a run ended.

use std::sync::Arc;

use ros_engine::{Phase, ScriptId, View};
use ros_model::time::Millis;
use ros_sim::{LiveStack, Scenario, Simulation};

use crate::script::{excuses, of_the_hosts};

pub struct Outcome {
    /// It no longer changes.
    pub stack: Arc<LiveStack>,
    pub verdict: Verdict,
    /// About how it was run.
    pub warnings: Vec<String>,
}

/// `observe` is shown the stack and its time every so often, and at the end.
pub async fn run(
    scenario: Scenario,
    observe: impl FnMut(&View, Millis),
) -> anyhow::Result<Outcome> {
    let mut simulation = Simulation::start(scenario, observe).await?;
    simulation.follow_each_step().await?;
    if Verdict::of(&simulation.stack.lock().view(), simulation.is_strict) != Verdict::Complete {
        simulation.offer_a_shell().await;
    }
    Outcome::of(simulation).await
}

impl Outcome {
    /// Stops the simulation.
    pub async fn of(simulation: Simulation<impl FnMut(&View, Millis)>) -> anyhow::Result<Self> {
        let (stack, is_strict) = (simulation.stack.clone(), simulation.is_strict);
        let warnings = simulation.finish().await?;
        let verdict = Verdict::of(&stack.lock().view(), is_strict);
        Ok(Self { stack, verdict, warnings })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Complete,
    Failed,
    /// The stack is complete, but the run is strict and something failed in this script.
    FailedStrictly(ScriptId),
    /// The stack is complete, but a host did not have the programs of its image. Or the run is
    /// strict, and some work was not run, did not end, or failed for what the sandbox lacks.
    CompleteInDoubt,
    /// The result rests on something that is not simulated, or is yet to come.
    None,
}

impl Verdict {
    pub fn of(stack: &View, is_strict: bool) -> Self {
        match stack.status().phase {
            Phase::InProgress => Self::None,
            Phase::Failed => Self::Failed,
            Phase::Complete if !of_the_hosts(stack).is_empty() => Self::CompleteInDoubt,
            Phase::Complete if !is_strict => Self::Complete,
            Phase::Complete => {
                let faulty = || stack.scripts().filter(|script| script.has_a_fault());
                match faulty().find(|script| excuses(stack, script).is_empty()) {
                    Some(script) => Self::FailedStrictly(script.id),
                    None if faulty().next().is_none()
                        && stack.not_run().is_empty()
                        && stack.unawaited_open_scripts().next().is_none() =>
                    {
                        Self::Complete
                    }
                    None => Self::CompleteInDoubt,
                }
            }
        }
    }
}

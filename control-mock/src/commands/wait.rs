//! `ros-mock wait`.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::flags::{self, Common};
use super::page::Page;
use super::presenter;
use super::system::{set_variable, start, stop};
use crate::single_wait;
use ros_engine::Options;
use ros_report::ScriptSummary;
use ros_sim::{LINGER, Simulation};
use ros_verdict::Outcome;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// How many signals to wait for
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,

    /// How long to wait
    #[arg(long, default_value = "10m", value_name = "D", value_parser = flags::timeout)]
    timeout: u64,

    #[command(flatten)]
    common: Common,

    /// Runs on this machine, unconfined, with ROS_HANDLE and ROS_HANDLE_URL set. Without it, they are printed
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let report = Page::claim(args.common.report.as_deref())?;
    let step = (single_wait::source(args.count, args.timeout, 0), Options::default());
    let (scenario, mut presenter) =
        presenter::prepare(&args.common, report, Default::default(), "wait", step)?;
    let mut simulation = Simulation::start(scenario, presenter::observer()).await?;
    let variables = simulation.stack.lock().view().handle_variables();

    let Some((program, arguments)) = args.command.split_first() else {
        let lines =
            String::from_iter(variables.iter().map(|(name, value)| set_variable(name, value)));
        if args.common.json {
            anstream::eprint!("{lines}")
        } else {
            super::print(&lines)?
        }
        simulation.follow().await;
        return presenter.show(&Outcome::of(simulation).await?);
    };

    let mut child = start(Command::new(program).args(arguments).envs(variables))
        .with_context(|| format!("cannot run {}", program.display()))?;
    simulation.follow().await;
    let timed_out = simulation.stack.lock().view().waits().any(|wait| wait.has_timed_out);
    // It may yet be retrying a signal whose reply was lost, or have more to send.
    let linger = if timed_out { Duration::ZERO } else { LINGER };
    let ended = simulation.watch(tokio::time::timeout(linger, child.wait())).await;
    let status = ended.and_then(|ended| ended.ok()?.ok());
    if status.is_none() {
        stop(&mut child).await;
    }
    presenter.local_scripts.push(ScriptSummary {
        resource: "Command".into(),
        host: "localhost".into(),
        host_name: "localhost".into(),
        exit_code: status.and_then(|status| status.code()),
        outcome: status.map_or("was still running, and was stopped".into(), |status| {
            format!("ended with {status}")
        }),
        ..ScriptSummary::default()
    });
    presenter.show(&Outcome::of(simulation).await?)
}

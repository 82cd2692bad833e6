//! The command line.

use std::process::ExitCode;

use crate::commands::{
    NO_VERDICT, boot, check, explain, fix, rehearse, render, serve, test, up, wait,
};

const EXIT_CODES: &str = "\
Exit codes:
  0  complete
  1  failed
  2  bad usage or template
  3  no verdict: the result rests on something not simulated, or a host cannot start";

/// Run and check Alibaba Cloud ROS templates and their wait conditions on this machine
#[derive(clap::Parser)]
#[command(name = "ros-mock", version, after_help = EXIT_CODES, defer = true)]
pub(crate) enum Cli {
    /// Create a stack from a template, running its scripts in sandboxes or, with --vm, on virtual machines
    #[command(after_help = EXIT_CODES)]
    Up(up::Args),
    /// Run one user-data file on simulated hosts with ROS_HANDLE set, and wait for a signal from each
    #[command(after_help = EXIT_CODES)]
    Boot(boot::Args),
    /// Wait on one condition, for signals from this machine
    #[command(after_help = EXIT_CODES)]
    Wait(wait::Args),
    /// Print the script that each host would get
    Render(render::Args),
    /// Find what would make a stack hang or fail, without running anything
    #[command(after_help = check::EXIT_CODES)]
    Check(check::Args),
    /// Guard each script, so that one that dies, hangs or sends no signal fails the stack and names the step
    #[command(after_help = fix::EXIT_CODES)]
    Fix(fix::Args),
    /// Make each step of each script fail, and then hang, and show what the stack would do
    #[command(after_help = rehearse::EXIT_CODES)]
    Rehearse(rehearse::Args),
    /// Write a first test file for a template or a project: a healthy case with what it lacked, and a rehearsal
    #[command(after_help = test::init::EXIT_CODES)]
    Init(test::init::Args),
    /// Run the cases of test files, and each template that has none: a gate for CI
    #[command(after_help = test::EXIT_CODES)]
    Test(test::Args),
    /// Lead from a stack that has failed or is stuck, or from its reason alone, to the line that failed
    #[command(after_help = explain::EXIT_CODES)]
    Explain(explain::Args),
    /// Serve the ROS API, waits without a template, and a page that shows them
    Serve(serve::Args),
}

impl Cli {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let needs_hosts = matches!(
            self,
            Self::Up(_) | Self::Boot(_) | Self::Rehearse(_) | Self::Init(_) | Self::Test(_)
        );
        if let Some(why) = ros_hosts::UNAVAILABLE.filter(|_| needs_hosts) {
            anstream::eprintln!(
                "No verdict: {why}. Here you can use check, explain, fix, render, wait and serve"
            );
            return Ok(NO_VERDICT.into());
        }
        match self {
            Self::Up(args) => block_on(up::run(args)),
            Self::Boot(args) => block_on(boot::run(args)),
            Self::Wait(args) => block_on(wait::run(args)),
            Self::Rehearse(args) => block_on(rehearse::run(args)),
            Self::Init(args) => block_on(test::init::run(args)),
            Self::Test(args) => block_on(test::run(args)),
            Self::Serve(args) => block_on(serve::run(args)),
            Self::Explain(args) => block_on(explain::run(args)),
            Self::Render(args) => render::run(args),
            Self::Check(args) => check::run(args),
            Self::Fix(args) => fix::run(args),
        }
    }
}

/// On the main thread alone: a sandbox dies with the thread that started it, not with the process.
fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}

#[test]
fn writes_its_manual() {
    let pages = ros_manual::write(<Cli as clap::CommandFactory>::command()).unwrap();
    assert!(pages.contains(&"ros-mock-up.1".to_owned()), "{pages:?}");
}

/// With `defer`, the doc comment of a struct of flags would take the place of a command's own.
#[test]
fn each_command_keeps_its_description() {
    let declared = <Cli as clap::CommandFactory>::command();
    let mut built = declared.clone();
    built.build();
    for (declared, built) in declared.get_subcommands().zip(built.get_subcommands()) {
        assert_eq!(built.get_about(), declared.get_about());
    }
}

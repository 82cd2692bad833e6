//! ros-agent: runs a server's set-up scripts, and loses no result to a crash, a reboot or an outage.
//!
//! Three kinds of process share one state folder. A command such as `submit` writes a job there.
//! The daemon starts a runner for each job, and delivers the result that the runner leaves. Any of
//! them can be killed at any moment, because each fact is on disk before anyone acts on it.

mod commands;
mod config;
mod control;
mod daemon;
mod outbox;
mod policy;
mod runner;
mod service;
mod store;
mod turns;
mod userdata;
mod wakeup;

use anyhow::Result;
use clap::Parser;
use ros_signal::Mask;
use ros_usage::agent::{Cli, Command};

use config::Config;
use store::Store;

fn main() {
    ros_supervise::start_up();
    let arguments: Vec<_> = std::env::args_os().collect();
    // A `submit` stands for a signal, so whoever supervises its caller must hear that it failed.
    let reject = |error: &str| {
        if arguments.iter().any(|word| word == "submit") {
            ros_supervise::announcements::reject(&arguments, None, error);
        }
    };
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() {
            reject(&error.to_string());
        }
        ros_supervise::log::exit_with_usage(&error, &arguments)
    });
    ros_supervise::log::init("ros-agent", cli.quiet);
    let code = perform(cli).unwrap_or_else(|error| {
        tracing::error!("{}", Mask::default().apply_to_log(&format!("{error:#}")));
        if error.is::<BadInput>() || error.is::<ros_signal::InputError>() {
            reject(&format!("{error:#}"));
            2
        } else {
            1
        }
    });
    std::process::exit(code.into());
}

/// An error that is the caller's to correct. It gives exit code 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadInput(String);

fn perform(Cli { command, state_dir, config, .. }: Cli) -> Result<u8> {
    if matches!(command, Command::Install) && config.is_some() {
        let why = format!("the service reads {}, so put the settings there", config::DEFAULT_PATH);
        return Err(BadInput(why).into());
    }
    // A command that is told the folder needs no settings, and may not be allowed to read them.
    let needs_settings = state_dir.is_none() || matches!(command, Command::Daemon { .. });
    let config = if needs_settings { Config::load(config.as_deref())? } else { Config::default() };
    let store = Store::at(state_dir.as_ref().unwrap_or(&config.state_dir))?;
    match command {
        Command::Daemon { check: true } => Ok(0),
        Command::Daemon { .. } => block_on(daemon::run(store, config)).map(|()| 0),
        Command::Install => commands::install().map(|()| 0),
        Command::Submit(submit) => commands::submit(store, config, *submit),
        Command::WatchCloudInit(watch) => commands::watch_cloud_init(&store, &watch),
        Command::Status { job, json } => commands::status(&store, job, json).map(|()| 0),
        Command::Logs { job, follow } => commands::logs(&store.find(&job)?, follow).map(|()| 0),
        Command::Cancel { job } => commands::cancel(&store, &store.find(&job)?).map(|()| 0),
        Command::Runner(args) => block_on(runner::run(&store, args)).map(|()| 0),
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_name("ros-agent")
        .build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, work);
    // A thread may be waiting for a runner's lock, or for DNS.
    runtime.shutdown_background();
    result
}

#[test]
fn writes_its_manual() {
    let pages = ros_manual::write(<Cli as clap::CommandFactory>::command()).unwrap();
    assert!(pages.contains(&"ros-agent-submit.1".to_owned()), "{pages:?}");
}

//! `run`: one signal, however the command ends.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use ros_signal::{Destination, Handle, Mask, Status};
use ros_supervise::announcements::{self, Claims};
use ros_supervise::{
    Capture, Ending, ExitCode, Findings, Launch, Limit, Output, Report, RunOptions, Supervisor,
    Watch, inherit,
};

use crate::Error;
use ros_usage::notify::RunArgs;

/// How long delivery goes on after a signal has asked us to stop it.
const LAST_CHANCE: Duration = Duration::from_secs(5);

/// A command that has ended, or could not start.
struct Finished {
    ending: Ending,
    report: Report,
    claims: Claims,
    /// `None` where the host could not even give us these.
    means: Option<(Supervisor, Output)>,
}

/// Returns the exit code.
pub(crate) async fn run(to: &Destination, run: RunArgs) -> ExitCode {
    let mask = run.options.secrets(Some(to));
    let mut finished = supervise(&run, Some(to), &mask).await;
    let mut bodies = finished.report.clone().signals(&run.options, &finished.claims, to, &mask);
    if run.signal_within.is_some() && finished.claims.signalled() {
        bodies.clone_from(&finished.claims.undelivered);
    }
    let delivery = tokio::select! {
        biased;
        result = to.deliver_all(&bodies, async |body| announcements::deliver(to, body).await) => {
            result.map_err(Error::from)
        }
        () = async {
            match &finished.means {
                Some((supervisor, _)) => supervisor.stop_requested().await,
                None => std::future::pending().await,
            };
            ros_clock::sleep(LAST_CHANCE).await;
        } => Err(Error::Interrupted),
    };
    finished.flush().await;
    let Finished { ending, report, .. } = finished;
    if report.status == Status::Failure {
        tracing::error!("{}", report.masked_reason(&mask));
    } else if bodies.is_empty() && !run.options.only_failure && run.signal_within.is_none() {
        tracing::info!("the script signals the handle itself, so no SUCCESS is added");
    }
    let delivery_code = delivery.map_or_else(|error| error.report(), |()| 0);
    if ending == Ending::SUCCESS { delivery_code } else { ending.exit_code() }
}

/// `run --no-handle`. Returns the exit code.
pub(crate) async fn without_a_handle(run: RunArgs) -> ExitCode {
    // The script may have a handle of its own.
    let inherited = std::env::var("ROS_HANDLE").ok().and_then(|text| Handle::parse(&text).ok());
    let mask = inherit::mask(inherited.as_ref(), &run.options.mask, &run.options.mask_env);
    let mut finished = supervise(&run, None, &mask).await;
    finished.flush().await;
    let Finished { ending, report, means, .. } = finished;
    let gap = if means.is_some_and(|(_, output)| output.is_mid_line()) { "\n" } else { "" };
    let has_failed = report.status == Status::Failure;
    if has_failed || !run.options.only_failure {
        ros_supervise::print_line(&format!("{gap}{}", report.masked_reason(&mask)));
    }
    ending.exit_code().max(has_failed.into())
}

async fn supervise(run: &RunArgs, to: Option<&Destination>, mask: &Mask) -> Finished {
    let RunArgs { options, command, .. } = run;
    inherit::warn_of_unset(&options.mask_env);
    let (program, arguments) = command.split_first().expect("clap requires a command");
    // The other arguments stay out of the reason: they may hold passwords.
    let script = ros_supervise::script_of(program, arguments);
    let path = script.as_deref().unwrap_or(Path::new(program));
    let subject = Report::subject(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy());
    let mut claims = Claims::default();

    let means = Supervisor::new(options).and_then(|it| Ok((it, Output::passed_through(mask)?)));
    let (mut supervisor, mut output) = match means {
        Ok(both) => both,
        Err(error) => {
            let cause = format!("this host gives ros-notify no more files or threads: {error}");
            let ending = Ending::NotStarted { cause, missing: false };
            let report = Report::of_ending(
                &ending,
                Duration::ZERO,
                &Findings::default(),
                &Capture::default(),
            )
            .about(&subject);
            return Finished { ending, report, claims, means: None };
        }
    };
    let launch = ros_supervise::command(program, arguments);
    let (started, has_signalled) = (ros_clock::now(), Arc::default());
    if let Some(length) = run.signal_within {
        supervisor.expect_a_signal(Limit::starting_now(length), Arc::clone(&has_signalled));
    }
    let work = async {
        let (ending, watch) = match launch {
            Ok(launch) => until_ready(launch, options, to, mask, &mut supervisor, &output).await,
            Err(ending) => (ending, Watch::default()),
        };
        (ending, watch, ros_clock::now() - started)
    };
    let (ending, watch, took) = match to {
        Some(to) => claims.gather_and_show(&to.handle, work, &has_signalled).await,
        None => work.await,
    };

    let capture = output.finish().await;
    let mut findings = watch.findings(&ending, &capture, to.map(|to| &to.handle));
    claims.add(&findings.own_signals);
    let facts = &mut findings.facts;
    if ending != Ending::SUCCESS && supervisor.saw_a_kill_for_memory() {
        facts.push("the kernel killed a process: out of memory".into());
    }
    let is_silent = run.signal_within.is_some() && ending == Ending::SUCCESS && !claims.signalled();
    if is_silent {
        facts
            .splice(..0, ["but it sent no signal".to_owned()].into_iter().chain(watch.last_step()));
    }
    let mut report = Report::of_ending(&ending, took, &findings, &capture).about(&subject);
    if is_silent {
        report.status = Status::Failure;
    }
    let report = report.heeding(&claims).with_data(|| options.read_data(), to);
    Finished { ending, report, claims, means: Some((supervisor, output)) }
}

/// Runs the command and then the ready check.
async fn until_ready(
    launch: Launch,
    options: &RunOptions,
    to: Option<&Destination>,
    mask: &Mask,
    supervisor: &mut Supervisor,
    output: &Output,
) -> (Ending, Watch) {
    let prepare = |command: &mut Command| {
        ros_supervise::fill_environment(command);
        inherit::pass_down(options, to, command);
        inherit::name_the_supervisor(command);
    };
    let limit = options.timeout.map(Limit::starting_now);
    match supervisor.run_script(launch, prepare, output, limit).await {
        (Ending::SUCCESS, watch) => {
            (supervisor.until_ready(options, limit, mask, prepare).await, watch)
        }
        failed => failed,
    }
}

impl Finished {
    /// Waits for a slow reader to take all the output, unless we had to stop the command.
    async fn flush(&mut self) {
        if let (Ending::Exited(_) | Ending::Killed(_), Some((supervisor, output))) =
            (&self.ending, &mut self.means)
        {
            tokio::select! {
                () = output.flushed() => {}
                _ = supervisor.stop_requested() => {}
            }
        }
    }
}

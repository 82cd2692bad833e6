//! `run`: one signal, however the command ends.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use ros_signal::{Body, Destination, Status};
use ros_supervise::claim::{self, Claims};
use ros_supervise::{Ending, Limit, Output, Report, Supervisor, inherit};

use crate::Error;
use crate::cli::Run;

/// How long delivery goes on after a signal has asked us to stop it.
const LAST_CHANCE: Duration = Duration::from_secs(5);

/// Returns the exit code.
pub(crate) async fn run(to: &Destination, Run { options, command }: Run) -> Result<u8, Error> {
    inherit::warn_of_unset(&options.mask_env);
    let mask = options.secrets(Some(to));
    let mut supervisor = Supervisor::new(&options)?;
    let mut output = Output::passed_through(&mask)?;
    let prepare = |command: &mut Command| {
        ros_supervise::fill_environment(command);
        inherit::pass_down(&options, Some(to), command);
    };

    let (program, arguments) = command.split_first().ok_or(Error::Usage("no command to run"))?;
    // The other arguments stay out of the reason: they may hold passwords.
    let subject = shell_script(program, arguments).unwrap_or(program);
    let name = Path::new(subject).file_name().unwrap_or(subject).to_string_lossy();
    let command = ros_supervise::command(program, arguments);
    let started = ros_clock::now();
    let limit = options.timeout.map(Limit::starting_now);
    let script = async {
        let mut command = match command {
            Ok(command) => command,
            Err(ending) => return ending,
        };
        prepare(&mut command);
        match supervisor.run(command, &output, limit).await {
            Ending::SUCCESS => supervisor.until_ready(&options, limit, &mask, prepare).await,
            ending => ending,
        }
    };
    let mut claims = Claims::default();
    let ending = claims.gather_during(&to.handle, script).await;
    let took = ros_clock::now() - started;

    let starved = ending != Ending::SUCCESS && supervisor.saw_a_kill_for_memory();
    let facts =
        Vec::from_iter(starved.then(|| "the kernel killed a process: out of memory".into()));
    let report = Report::new(&name, &ending, took, &facts, &output.finish().await).heeding(&claims);
    let bodies = options.signals(&report, &claims, to);

    let delivery = tokio::select! {
        biased;
        result = deliver_all(to, &bodies) => result,
        () = async {
            supervisor.stop_requested().await;
            ros_clock::sleep(LAST_CHANCE).await;
        } => Err(Error::Interrupted),
    };
    if matches!(ending, Ending::Exited(_) | Ending::Killed(_)) {
        tokio::select! {
            () = output.flushed() => {}
            _ = supervisor.stop_requested() => {}
        }
    }
    if report.status == Status::Failure {
        tracing::error!("{}", mask.apply_to_log(&report.reason));
    } else if bodies.is_empty() && !options.only_failure {
        tracing::info!("the script has signalled the handle itself, so no SUCCESS is added");
    }
    let delivery_code = delivery.map_or_else(|error| error.report(), |()| 0);
    Ok(if ending == Ending::SUCCESS { delivery_code } else { ending.exit_code() })
}

/// The FILE of `bash -e FILE`.
fn shell_script<'a>(program: &OsString, arguments: &'a [OsString]) -> Option<&'a OsString> {
    let name = Path::new(program).file_name()?.to_str()?;
    let mut words =
        ["sh", "bash", "dash", "ash", "ksh", "zsh"].contains(&name).then(|| arguments.iter())?;
    loop {
        let word = words.next()?;
        match word.to_str()?.strip_prefix(['-', '+']) {
            None => return Path::new(word).is_file().then_some(word),
            Some(long) if long.starts_with('-') => {}
            Some(letters) if letters.contains(['c', 's']) => return None,
            Some(letters) if letters.ends_with(['o', 'O']) => _ = words.next(),
            Some(_) => {}
        }
    }
}

async fn deliver_all(to: &Destination, bodies: &[Body]) -> Result<(), Error> {
    let mut result = Ok(());
    for body in bodies {
        result = result.and(claim::deliver(to, body).await.map(drop));
    }
    Ok(result?)
}

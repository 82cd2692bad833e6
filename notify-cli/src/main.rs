//! ros-notify: sends a signal to a wait condition, or runs a command and signals how it ended.

mod answer;
mod cli;
mod run;
mod send;

use std::time::Duration;

use ros_signal::{InputError, Mask, Undelivered};
use ros_supervise::{ExitCode, SET_THE_HANDLE, announcements, inherit};

use cli::{Action, Invocation, Task};

const RETRY_FOR: Duration = Duration::from_secs(600);
const BAD_INPUT: ExitCode = 2;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("no handle: set ROS_HANDLE or give --handle, as in: {SET_THE_HANDLE}")]
    NoHandle,
    #[error("{0}")]
    Usage(&'static str),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Undelivered(#[from] Undelivered),
    #[error("not delivered: asked to stop while the handle was out of reach")]
    Interrupted,
    #[error("cannot start: {0}")]
    System(#[from] std::io::Error),
}

impl Error {
    /// Logs the error, and gives the exit code.
    fn report(&self) -> ExitCode {
        tracing::error!("{}", Mask::default().apply_to_log(&self.to_string()));
        match self {
            Self::NoHandle | Self::Usage(_) | Self::Input(_) => BAD_INPUT,
            Self::Undelivered(undelivered) => undelivered.exit_code() as ExitCode,
            Self::Interrupted | Self::System(_) => 4,
        }
    }
}

fn main() {
    ros_supervise::start_up();
    let invocation = cli::parse(std::env::args_os().collect());
    ros_supervise::log::init("ros-notify", invocation.as_ref().is_ok_and(|call| call.quiet));
    let handle = match &invocation {
        Ok(Invocation { task: Task::Signal(_, handle, _), .. }) => Some(handle.clone()),
        _ => None,
    };
    let code = invocation.and_then(perform).unwrap_or_else(|error| {
        let code = error.report();
        if code == BAD_INPUT {
            announcements::reject(
                &Vec::from_iter(std::env::args_os()),
                handle.as_ref(),
                &error.to_string(),
            );
        }
        code
    });
    // Windows takes all 32 bits, whatever their sign.
    std::process::exit(i64::from(code) as i32);
}

fn perform(invocation: Invocation) -> Result<ExitCode, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let (action, to) = match invocation.task {
            Task::Supervise(run) => return Ok(run::without_a_handle(run).await),
            Task::Signal(action, handle, options) => {
                (action, inherit::id_choice(options.resolve(handle, RETRY_FOR)?))
            }
        };
        match action {
            Action::Verbatim(body) => send::verbatim(&to, body).await.map(|()| 0),
            Action::Send(fields) => send::composed(&to, fields).await.map(|()| 0),
            Action::Run(run) => Ok(run::run(&to, run).await),
        }
    });
    // We are about to exit. An orderly shutdown would only cost time, or wait for a DNS look-up
    // that hangs.
    std::mem::forget(runtime);
    result
}

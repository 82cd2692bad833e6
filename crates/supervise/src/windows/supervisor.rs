//! Starts commands, and waits for whichever comes first: their end, a deadline, or a request to stop.

use std::future::pending;
use std::io;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::process::Child;
use tokio::signal::windows::{self, CtrlBreak, CtrlC, CtrlClose, CtrlShutdown};
use tokio::sync::Mutex;

use super::job::Job;
use super::launch::{self, Launch, STRICT};
use super::output::Output;
use super::watch::Watch;
use crate::limit::{self, Limit, UntilSignalled};
use crate::{Ending, RunOptions};

/// The numbers of [`Ending::Interrupted`].
const CLOSE: i32 = 1;
const CTRL_C: i32 = 2;
const CTRL_BREAK: i32 = 3;
const SHUTDOWN: i32 = 15;
/// The exit code of a program that Ctrl-C has ended.
const ENDED_BY_CTRL_C: u32 = 0xC000_013A;
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// Runs commands, one at a time, all in one job.
pub struct Supervisor {
    job: Job,
    stop_requests: Mutex<(CtrlC, CtrlBreak, CtrlClose, CtrlShutdown)>,
    options: RunOptions,
    until_signalled: UntilSignalled,
    /// The programs that were running when we last had to stop them.
    stopped: Vec<String>,
}

impl Supervisor {
    /// From now on Ctrl-C and its like do not end this process at once. It needs a tokio runtime.
    pub fn new(options: &RunOptions) -> io::Result<Self> {
        Ok(Self {
            job: Job::new()?,
            stop_requests: Mutex::new((
                windows::ctrl_c()?,
                windows::ctrl_break()?,
                windows::ctrl_close()?,
                windows::ctrl_shutdown()?,
            )),
            options: options.clone(),
            until_signalled: None,
            stopped: Vec::new(),
        })
    }

    /// Makes a command time out at `limit`, unless `has_signalled` is set by then.
    pub fn expect_a_signal(&mut self, limit: Limit, has_signalled: Arc<AtomicBool>) {
        self.until_signalled = Some((limit, has_signalled));
    }

    /// Runs `command` to its end. What it leaves running stays, unless we had to stop it.
    pub async fn run(
        &mut self,
        mut command: Command,
        output: &Output,
        limit: Option<Limit>,
    ) -> Ending {
        let program = command.get_program().display().to_string();
        let started = output.writers().and_then(|(stdout, stderr)| {
            command.stdout(stdout).stderr(stderr);
            self.job.spawn(command)
        });
        let mut child = match started {
            Ok(child) => child,
            Err(error) => {
                return Ending::NotStarted {
                    missing: error.kind() == io::ErrorKind::NotFound,
                    cause: format!("{program}: {error}"),
                };
            }
        };
        let ending = self.wait(Some(&mut child), limit).await;
        self.enforce(&ending).await;
        // In case it is not in the job.
        let _ = child.start_kill();
        ending
    }

    /// [`Self::run`] for a user's script. `prepare` gives the command its environment.
    pub async fn run_script(
        &mut self,
        Launch(mut command): Launch,
        prepare: impl Fn(&mut Command),
        output: &Output,
        limit: Option<Limit>,
    ) -> (Ending, Watch) {
        prepare(&mut command);
        command.env_remove(STRICT).envs(self.options.strict.then_some((STRICT, "1")));
        let must_print = launch::runs_the_wrapper(&command);
        let code = launch::code_of(&command);
        let mut ending = self.run(command, output, limit).await;
        if ending == Ending::SUCCESS && must_print && output.stays_empty().await {
            let cause = "powershell.exe exited 0 without running it".into();
            ending = Ending::NotStarted { cause, missing: false };
        }
        (
            ending,
            Watch {
                quotes_output: !self.options.no_output,
                code,
                running: std::mem::take(&mut self.stopped),
            },
        )
    }

    /// Windows refuses memory, and kills nothing for it.
    pub fn saw_a_kill_for_memory(&self) -> bool {
        false
    }

    /// Waits for a request that this process stop, and returns its number.
    pub async fn stop_requested(&self) -> i32 {
        let (interrupt, quit, close, shutdown) = &mut *self.stop_requests.lock().await;
        tokio::select! {
            _ = interrupt.recv() => CTRL_C,
            _ = quit.recv() => CTRL_BREAK,
            _ = close.recv() => CLOSE,
            _ = shutdown.recv() => SHUTDOWN,
        }
    }

    pub(crate) async fn wait(&self, child: Option<&mut Child>, limit: Option<Limit>) -> Ending {
        let exit = async {
            let Some(child) = child else { return pending().await };
            let code =
                child.wait().await.ok().and_then(|it| it.code()).map_or(1, i32::cast_unsigned);
            // Every program of a console is told at once, and our own request may be a moment behind.
            tokio::time::sleep(if code == ENDED_BY_CTRL_C {
                4 * LOOK_AGAIN
            } else {
                Duration::ZERO
            })
            .await;
            Ending::Exited(code)
        };
        tokio::select! {
            biased;
            request = self.stop_requested() => Ending::Interrupted(request),
            ending = exit => ending,
            length = limit::expiry(limit, self.until_signalled.clone()) => Ending::TimedOut(length),
        }
    }

    /// Ends the whole job if `ending` is of our making.
    pub(crate) async fn enforce(&mut self, ending: &Ending) {
        let grace = match ending {
            // The script has been told too.
            Ending::Interrupted(CTRL_C | CTRL_BREAK) => self.options.grace(),
            // There is no way to ask a program to end. And at a shutdown we have only seconds for the signal.
            Ending::Interrupted(_) | Ending::TimedOut(_) => Duration::ZERO,
            _ => return,
        };
        self.stopped = self.job.programs();
        let deadline = ros_clock::now() + grace;
        while ros_clock::now() < deadline && !self.job.programs().is_empty() {
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        self.job.terminate();
    }
}

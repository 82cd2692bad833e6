//! Starts commands, and waits for whichever comes first: their end, a deadline, or a signal to us.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::signal::unix::{self, SignalKind};

use super::{Launch, Output, launch, memory};
use crate::limit::{self, Limit, UntilSignalled};
use crate::linux::stop::{self, StopRequests};
use crate::linux::tree::Tree;
use crate::linux::watch::{Watch, WatchOptions};
use crate::{Ending, RunOptions};

/// KILL is repeated for those born meanwhile. One stuck in the kernel must not cost the signal.
pub(crate) const KILL_ROUNDS: u32 = 10;
pub(crate) const KILL_PAUSE: Duration = Duration::from_millis(200);

/// Runs commands, one at a time, each in a session of its own.
pub struct Supervisor {
    tree: Tree,
    child_ended: unix::Signal,
    stop_requests: StopRequests,
    options: RunOptions,
    only_direct_child: bool,
    memory_kills: Option<u64>,
    until_signalled: UntilSignalled,
}

impl Supervisor {
    /// From now on signals such as TERM and USR1 do not end this process. It needs a tokio runtime,
    /// and must come before any other thread.
    pub fn new(options: &RunOptions) -> io::Result<Self> {
        Ok(Self {
            child_ended: unix::signal(SignalKind::child())?,
            tree: Tree::adopt(),
            stop_requests: StopRequests::intercept()?,
            options: options.clone(),
            only_direct_child: false,
            memory_kills: memory::kills(),
            until_signalled: None,
        })
    }

    /// Makes a timeout do what Cloud Assistant's does: KILL for the direct child, and no more.
    pub fn kill_only_the_direct_child(&mut self) {
        self.only_direct_child = true;
    }

    /// Makes a command time out at `limit`, unless `has_signalled` is set by then.
    pub fn expect_a_signal(&mut self, limit: Limit, has_signalled: Arc<AtomicBool>) {
        self.until_signalled = Some((limit, has_signalled));
    }

    /// Runs `command` to its end. What it leaves running stays, unless we had to stop it.
    pub async fn run(&mut self, command: Command, output: &Output, limit: Option<Limit>) -> Ending {
        self.run_and_look(command, output, limit, &mut |_| ()).await
    }

    /// [`Self::run`] for a user's script: strictly if that was asked for, and with a watch on its
    /// steps. Its command has only its words, and `prepare` gives it its user and environment.
    pub async fn run_script(
        &mut self,
        launch: Launch,
        prepare: impl Fn(&mut Command),
        output: &Output,
        limit: Option<Limit>,
    ) -> (Ending, Watch) {
        match self.watching(output, |watching| Watch::start(launch, &prepare, watching)) {
            Ok((command, watch)) => self.run_watched(command, watch, output, limit).await,
            Err(ending) => (ending, Watch::default()),
        }
    }

    /// [`Self::run`], which also notes the errors of `command`, and what it was running if we have to
    /// stop it. `code` is the shell code that it stands for.
    pub async fn run_program(
        &mut self,
        command: Command,
        code: &[u8],
        output: &Output,
        limit: Option<Limit>,
    ) -> (Ending, Watch) {
        let watch = self.watching(output, |watching| Watch::of_code(code, &command, watching));
        self.run_watched(command, watch, output, limit).await
    }

    fn watching<T>(&self, output: &Output, start: impl FnOnce(&WatchOptions<'_>) -> T) -> T {
        start(&WatchOptions {
            is_strict: self.options.strict,
            quotes_output: !self.options.no_output,
            mask: output.mask(),
            hub: output.hub(),
            is_mixed: output.is_mixed(),
            open_stderr: &|| Ok(output.streams()?.1),
        })
    }

    async fn run_watched(
        &mut self,
        command: Command,
        mut watch: Watch,
        output: &Output,
        limit: Option<Limit>,
    ) -> (Ending, Watch) {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default();
        let name = program.to_string_lossy().into_owned();
        let started = ros_clock::now();
        let mut look = |child| watch.look(child, &name, ros_clock::now() - started);
        let ending = self.run_and_look(command, output, limit, &mut look).await;
        (watch.judge(ending), watch)
    }

    /// `look` is given the child's process id just before we stop it.
    async fn run_and_look(
        &mut self,
        command: Command,
        output: &Output,
        limit: Option<Limit>,
        look: &mut (dyn FnMut(u32) + Send),
    ) -> Ending {
        let child = match spawn(command, output) {
            Ok(child) => child,
            Err(ending) => return ending,
        };
        self.tree.group = Some(child);
        let ending = self.wait(Some(child), limit).await;
        if matches!(ending, Ending::TimedOut(_) | Ending::Interrupted(_)) {
            look(child.as_raw_pid().cast_unsigned());
        }
        if self.only_direct_child && matches!(ending, Ending::TimedOut(_)) {
            let _ = process::kill_process(child, Signal::KILL);
            self.wait(Some(child), Some(Limit::starting_now(self.options.grace()))).await;
        } else {
            self.enforce(&ending).await;
        }
        ending
    }

    /// Whether the kernel has killed a process for lack of memory since [`Self::new`].
    pub fn saw_a_kill_for_memory(&self) -> bool {
        self.memory_kills.zip(memory::kills()).is_some_and(|(before, now)| now > before)
    }

    /// Waits for a signal that asks this process to stop, and returns its number.
    pub async fn stop_requested(&self) -> i32 {
        self.stop_requests.next().await
    }

    /// Waits for `child`, if there is one, and reaps any orphan that ends meanwhile.
    pub(crate) async fn wait(&mut self, child: Option<Pid>, limit: Option<Limit>) -> Ending {
        let mut expiry = std::pin::pin!(limit::expiry(limit, self.until_signalled.clone()));
        loop {
            tokio::select! {
                // At shutdown we and the script are signalled together, and ours tells the cause.
                biased;
                signal = self.stop_requests.next() => return Ending::Interrupted(signal),
                length = &mut expiry => return reap(child).unwrap_or(Ending::TimedOut(length)),
                _ = self.child_ended.recv() => {
                    if let Some(ending) = reap(child) {
                        return ending;
                    }
                }
            }
        }
    }

    /// Ends the whole tree if `ending` is of our making.
    pub(crate) async fn enforce(&mut self, ending: &Ending) {
        let first = match *ending {
            Ending::TimedOut(_) => Signal::TERM,
            Ending::Interrupted(signal) => stop::passed_on_as(signal),
            _ => return,
        };
        self.tree.signal(first);
        // A stopped process cannot act on the first.
        self.tree.signal(Signal::CONT);
        let mut patience = self.options.grace();
        for _ in 0..KILL_ROUNDS {
            if self.empties_within(patience).await {
                return;
            }
            self.tree.signal(Signal::KILL);
            patience = KILL_PAUSE;
        }
    }

    async fn empties_within(&mut self, patience: Duration) -> bool {
        let mut expiry = std::pin::pin!(ros_clock::sleep(patience));
        loop {
            reap(None);
            if self.tree.is_empty() {
                return true;
            }
            tokio::select! {
                _ = self.child_ended.recv() => {}
                () = &mut expiry => return false,
            }
        }
    }
}

/// Reaps every child that has ended, and says how `wanted` did if it was among them.
fn reap(wanted: Option<Pid>) -> Option<Ending> {
    let mut ending = None;
    while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
        if Some(pid) == wanted {
            let exited = status.exit_status().map(|code| Ending::Exited(code as u8));
            ending = exited.or(status.terminating_signal().map(Ending::Killed));
        }
    }
    ending
}

#[expect(unsafe_code)]
fn spawn(mut command: Command, output: &Output) -> Result<Pid, Ending> {
    // In its own session, a script's `kill 0` cannot reach us.
    // SAFETY: between fork and exec the closure makes only system calls and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            process::setsid()?;
            stop::allow_all();
            Ok(())
        });
    }
    let child = output.streams().and_then(|(out, err)| command.stdout(out).stderr(err).spawn());
    child.map(|child| Pid::from_child(&child)).map_err(|error| Ending::NotStarted {
        cause: launch::explain(&command, &error),
        missing: error.kind() == io::ErrorKind::NotFound,
    })
}

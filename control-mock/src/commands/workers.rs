//! Runs many stacks side by side.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use ros_hosts::Settings;
use ros_sim::Scenario;
use ros_verdict::Outcome;

use super::interrupts::Interrupts;
use super::trial::Trial;

const TELL_EVERY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub(crate) struct Jobs {
    /// How many stacks run at once [default: the number of processors; with --vm, 1]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    /// Refuses a shell, which stacks that run side by side could not share.
    pub(super) fn on(self, hosts: &Settings) -> Result<Self> {
        ensure!(hosts.vm.shell.is_none(), "--shell is for `up` and `boot`");
        // One stack of virtual machines may take all the memory that was found for it.
        Ok(Self { jobs: self.jobs.or(hosts.uses_vms().then_some(NonZeroUsize::MIN)) })
    }
}

pub(super) struct Workers {
    count: usize,
    pub interrupts: Interrupts,
}

impl Workers {
    /// Does `work` on a thread of its own, while this one listens for a request to stop.
    pub(super) async fn start<T: Send + 'static>(
        Jobs { jobs }: Jobs,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let count = jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let workers = Self { count, interrupts: Interrupts::catch()? };
        tokio::task::spawn_blocking(move || work(&workers)).await?
    }

    /// Runs one stack to its end on this thread, with which its sandboxes would die.
    pub(super) fn run(&self, trial: Trial) -> Result<Outcome> {
        self.run_scenario(trial.scenario(self.interrupts.token.clone())?)
    }

    pub(super) fn run_scenario(&self, scenario: Scenario) -> Result<Outcome> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(ros_verdict::run(scenario, |_, _| {}))
    }

    /// The results, in the order of `items`. After a request to stop, they are fewer. A terminal
    /// gets a bar, which `work` is given so that it can print above it. A log gets a line now and then.
    pub(super) fn each<Item: Sync, T: Send>(
        &self,
        items: &[Item],
        work: impl Fn(&Item, &ProgressBar) -> T + Sync,
    ) -> Vec<T> {
        let style = ProgressStyle::with_template("{bar:40} {pos} of {len}, {eta} left");
        let bar =
            ProgressBar::new(items.len() as u64).with_style(style.expect("it is well formed"));
        let (next, done) = (AtomicUsize::new(0), parking_lot::Mutex::new(Vec::new()));
        let told = parking_lot::Mutex::new(Instant::now());
        let tell_the_log = || {
            let mut told = told.lock();
            if bar.is_hidden() && told.elapsed() >= TELL_EVERY {
                *told = Instant::now();
                anstream::eprintln!("{} of {} runs are done", bar.position(), items.len());
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..self.count.min(items.len()) {
                scope.spawn(|| {
                    while let index = next.fetch_add(1, Ordering::Relaxed)
                        && let Some(item) = items.get(index)
                        && !self.interrupts.token.is_cancelled()
                    {
                        let result = work(item, &bar);
                        done.lock().push((index, result));
                        bar.inc(1);
                        tell_the_log();
                    }
                });
            }
        });
        bar.finish_and_clear();
        let mut done = done.into_inner();
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

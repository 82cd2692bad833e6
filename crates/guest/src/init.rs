//! Process 1 of a simulated host: starts its children, serves the clock, and reports to ros-mock.

use std::collections::VecDeque;
use std::io::Write;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use ros_model::{CommandEvent, HostEvent, JobId, Lack};
use rustix::fs::Mode;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixListener;
use tokio::net::unix::pipe;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use crate::activity::Activity;
use crate::calls::{Call, Calls};
use crate::children::{self, Children};
use crate::clock::Clock;
use crate::idle::{Finding, Watcher};
use crate::limits::Limits;
use crate::link::{Boot, FromGuest, IdleReport, ToGuest};
use crate::stubs::handover;
use crate::trace::Tracer;
use crate::{cloud_init, first_boot, forward};

/// How often the disk and the memory are looked at.
const LIMITS_EVERY: Duration = Duration::from_millis(250);

pub(super) fn run() -> Result<ExitCode> {
    restore_default_signals();
    runtime()?.block_on(serve())?;
    Ok(ExitCode::SUCCESS)
}

/// A server starts with no signal ignored or blocked, however ros-mock was started.
#[expect(unsafe_code)]
fn restore_default_signals() {
    // SAFETY: there is no other thread yet, no handler is installed, and a set of zeros is empty.
    unsafe {
        // Rust ignores SIGPIPE for itself, and gives its children the default.
        for signal in (1..=libc::SIGRTMAX()).filter(|&it| it != libc::SIGPIPE) {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
    }
}

fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// Serves the clock and the way to the control plane, on a thread that the watcher can watch.
/// On the watcher's own thread, a sleeper that was not yet accepted would pass for an idle one.
fn start_services(port: Option<u16>, clock: &Arc<Clock>, activity: &Arc<Activity>) -> Result<()> {
    // Never dropped, which inside another runtime would panic.
    let services: &Runtime = Box::leak(Box::new(runtime()?));
    {
        let _inside = services.enter();
        let sleepers = UnixListener::bind(ros_clock::SOCKET)?;
        services.spawn(clock.clone().serve(sleepers, activity.clone()));
        if let Some(port) = port {
            let clients = forward::listen(port).context("cannot listen on loopback")?;
            services.spawn(forward::serve(clients, activity.clone()));
        }
    }
    std::thread::Builder::new().spawn(move || services.block_on(std::future::pending::<()>()))?;
    Ok(())
}

struct Init {
    boot: Boot,
    children: Children,
    calls: Calls,
    tracer: Tracer,
    limits: Limits,
    watcher: Watcher,
    has_told_of_cron: bool,
    /// When the user data's output was last looked at, and when it had then been written.
    output_seen: (Instant, Option<SystemTime>),
}

async fn serve() -> Result<()> {
    let stdin = pipe::Receiver::from_owned_fd(std::io::stdin().as_fd().try_clone_to_owned()?)?;
    let mut link = BufReader::new(stdin).lines();
    let Some(first) = link.next_line().await? else { return Ok(()) };
    let boot: Boot = serde_json::from_str(&first)?;
    rustix::process::umask(Mode::from_raw_mode(0o022));
    first_boot::prepare(&boot)?;
    let limits = Limits::impose(&boot);

    let activity = Arc::new(Activity::default());
    let clock = Arc::new(Clock::new(boot.skipped));
    start_services(boot.port, &clock, &activity)?;
    let calls = Calls::open()?;
    let mut child_ended = signal(SignalKind::child())?;
    report(HostEvent::Booted {
        boot_script: cloud_init::boot_script(boot.user_data_job.is_none()),
    })?;
    let (children, tracer) = (Children::start(&boot)?, Tracer::new(&boot));
    let mut init = Init {
        boot,
        children,
        calls,
        tracer,
        limits,
        watcher: Watcher::new(),
        has_told_of_cron: false,
        output_seen: (Instant::now(), None),
    };

    let (mut asked, mut limits_due) = (None, tokio::time::Instant::now() + LIMITS_EVERY);
    let mut flushing = VecDeque::new();
    loop {
        // In this order, so that a look comes only when init itself has nothing left to do.
        tokio::select! {
            biased;
            line = link.next_line() => {
                let Some(line) = line? else { return Ok(()) };
                match serde_json::from_str(&line)? {
                    ToGuest::Skipped(skipped) => clock.set_skipped(skipped),
                    ToGuest::ReportIdle(number) => {
                        asked = Some(number);
                        init.watcher.look_soon();
                    }
                    ToGuest::Collect(jobs) => init.collect(jobs)?,
                    ToGuest::Restart => init.halt(true)?,
                    ToGuest::TasksWaiting => init.children.start_assistant(&init.boot)?,
                    ToGuest::DisksAttached => _ = std::fs::remove_file(crate::layout::LATE_DISKS),
                    ToGuest::Flushed => drop(flushing.pop_front()),
                }
            }
            _ = child_ended.recv() => {
                if let Some(job) = init.children.reap(&init.boot)? {
                    init.report_all()?;
                    report(HostEvent::Ended(cloud_init::result(&job)))?;
                }
                // Init adopts every orphan, so the host then has no other process.
                if !ros_supervise::has_children() {
                    init.watcher.look_at_once();
                }
            }
            waiters = activity.requests() => {
                init.report_all()?;
                send(&FromGuest::Flush)?;
                flushing.push_back(waiters);
            }
            () = tokio::time::sleep_until(limits_due) => {
                limits_due = tokio::time::Instant::now() + LIMITS_EVERY;
                init.enforce_limits(false)?;
                init.report_new_output()?;
                init.report_all()?;
            }
            arrival = init.calls.arrival() => {
                arrival?;
                // On the real network a signal does not pass through us, so we cannot hold it back.
                if init.boot.port.is_some() { _ = init.take_calls()? } else { init.report_all()? }
            }
            () = activity.may_be_idle.notified() => init.watcher.look_soon(),
            () = init.watcher.next_turn(), if asked.is_some() => {
                if let Some(idle) = init.look(&clock, &activity)?.zip(asked) {
                    asked = None;
                    send(&FromGuest::Idle(idle.1, idle.0))?;
                }
            }
        }
    }
}

impl Init {
    /// `None` while the host is busy.
    fn look(&mut self, clock: &Clock, activity: &Activity) -> Result<Option<IdleReport>> {
        let idle = clock.idle_report();
        let may_jump_far = idle.is_some_and(|it| it.short_sleep.is_none());
        let finding =
            self.watcher.look(idle.is_none() || activity.awaits_an_answer(), may_jump_far);
        // A shell that waits for our answer looks idle too.
        let Some(idle) = idle.filter(|_| finding != Finding::Busy) else { return Ok(None) };
        if self.take_calls()? && finding != Finding::NeverIdle {
            return Ok(None);
        }
        // Not while it polls, which may take thousands of turns.
        if !self.has_told_of_cron && idle.short_sleep.is_none() {
            for signature in handover::signatures_in_cron() {
                self.has_told_of_cron = true;
                let event = CommandEvent::HandedOver { stub: "crontab".into(), signature };
                report(HostEvent::Command(JobId::default(), event))?;
            }
        }
        let has_timers = finding == Finding::Idle { has_timers: true };
        if has_timers {
            self.tracer.lacks(Lack::Time);
        }
        self.report_all()?;
        Ok(Some(IdleReport { never_idle: finding == Finding::NeverIdle, has_timers, ..idle }))
    }

    /// Tells all that has happened so far. It must come before anything on which a verdict may follow.
    fn report_all(&mut self) -> Result<()> {
        self.take_calls()?;
        self.tracer
            .news()
            .into_iter()
            .try_for_each(|(job, event)| report(HostEvent::Command(job, event)))
    }

    /// Says whether there were any.
    fn take_calls(&mut self) -> Result<bool> {
        let calls = self.calls.take();
        let is_any = !calls.is_empty();
        calls.into_iter().try_for_each(|call| self.take_call(call))?;
        Ok(is_any)
    }

    fn take_call(&mut self, call: Call) -> Result<()> {
        match call.kind.as_str() {
            "step" | "step-and-wait" => self.enforce_limits_after(&call.text)?,
            "stubbed" | "served" | "replaced" | "failed" => self.watcher.count_call(),
            "start-agent" => self.children.start_service(&self.boot)?,
            "reboot" | "poweroff" => self.halt(call.kind == "reboot")?,
            _ => {}
        }
        for event in self.tracer.take_call(&call) {
            report(HostEvent::Command(call.job.clone(), event))?;
        }
        if call.awaits_an_answer() {
            self.calls.answer();
        }
        Ok(())
    }

    fn halt(&self, reboot: bool) -> Result<()> {
        self.tracer.save();
        report(HostEvent::Halted { reboot })
    }

    /// A writer may meet the limit on one file between two looks.
    fn enforce_limits_after(&mut self, record: &str) -> Result<()> {
        let killed = (128 + libc::SIGXFSZ).to_string();
        let is_killed = record.split('\x1f').nth(1).is_some_and(|it| it.contains(&killed));
        if is_killed { self.enforce_limits(true) } else { Ok(()) }
    }

    fn enforce_limits(&mut self, is_disk_in_doubt: bool) -> Result<()> {
        let Some(lack) = self.limits.enforce(is_disk_in_doubt) else { return Ok(()) };
        let limit = if matches!(lack, Lack::Disk(_)) { "disk" } else { "memory" };
        self.tracer.overrule(&lack);
        report(HostEvent::Warning(format!("a host has met the limit of its {limit}")))
    }

    /// That of commands is the agent's to send.
    fn report_new_output(&mut self) -> Result<()> {
        let (looked, written) = &mut self.output_seen;
        let is_due = self.boot.sends_output && looked.elapsed() >= ros_protocol::OUTPUT_EVERY;
        let Some(job) = self.children.running_user_data().filter(|_| is_due) else { return Ok(()) };
        *looked = Instant::now();
        if std::mem::replace(written, cloud_init::last_output()) == *written {
            return Ok(());
        }
        report(cloud_init::printed(job, &cloud_init::output()))
    }

    fn collect(&mut self, jobs: Vec<JobId>) -> Result<()> {
        self.report_all()?;
        for job in jobs {
            report(cloud_init::printed(&job, &children::output(&self.boot, &job)?))?;
        }
        Ok(())
    }
}

fn report(event: HostEvent) -> Result<()> {
    send(&FromGuest::Event(event))
}

fn send(message: &FromGuest) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(message)?)?)
}

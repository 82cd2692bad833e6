//! The process that runs one job. It has a session of its own and outlives the daemon, so a
//! script's true ending is stored whatever becomes of the daemon meanwhile.
//!
//! Its standard input is the job's lock, handed over by the daemon.

mod facts;
mod files;
mod setting;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::InvocationStatus as Status;
use ros_supervise::{Ending, Limit, Output, Report, Supervisor, claim};

use crate::bell::Bell;
use crate::outbox::{self, Verdict};
use crate::store::{self, Job, Order, Phase, Power, Recipient, State, Store, Work};
use crate::userdata::{self, Action, Plan, Step};
use setting::Setting;

/// Cloud Assistant's exit codes.
const POWER_OFF: Ending = Ending::Exited(193);
const REBOOT: Ending = Ending::Exited(194);

/// A newer program may be started by an older daemon, so these only ever gain optional flags.
#[derive(clap::Args)]
pub(crate) struct RunnerArgs {
    job: String,
    #[arg(long)]
    boot_id: String,
    #[arg(long)]
    log_bytes: u64,
    #[arg(long)]
    max_reruns: u32,
}

pub(crate) async fn run(store: &Store, args: RunnerArgs) -> Result<()> {
    // We were started as /proc/self/exe, which is what `ps` would show.
    let _ = rustix::thread::set_name(c"ros-agent");
    let _ = rustix::process::setsid();
    let _span = tracing::info_span!("job", message = %args.job).entered();
    let job = store.find(&args.job)?;
    let order = job.order()?.context("the job is settled")?;
    let mut state = job.state()?;
    let mut run = Run { store, job: &job, order: &order, state: &mut state, args: &args };
    let verdict = match run.perform().await {
        Ok(Some(verdict)) => verdict,
        Ok(None) => return Ok(()),
        Err(error) => Verdict::fault(&job, &format!("could not run: {error:#}")),
    };
    outbox::conclude(&job, &order, state, verdict).await
}

struct Run<'a> {
    store: &'a Store,
    job: &'a Job,
    order: &'a Order,
    state: &'a mut State,
    args: &'a RunnerArgs,
}

impl Run<'_> {
    /// `None` where the verdict must wait for a reboot.
    async fn perform(&mut self) -> Result<Option<Verdict>> {
        let (job, order) = (self.job, self.order);
        let mut supervisor = Supervisor::new(&order.options)?;
        if order.emulated() {
            supervisor.kill_only_the_direct_child();
        }
        // Listening comes before looking, so that no request to cancel is missed.
        stop_when_rung(Bell::listen(&job.bell())?);
        if job.is_cancelled() {
            return Ok(Some(Verdict::cancelled(job)));
        }
        let prepared =
            plan(order).and_then(|plan| Ok((plan, Setting::new(self.store, job, order)?)));
        let (plan, setting) = match prepared {
            Ok(both) => both,
            Err((status, code, why)) => {
                return Ok(Some(Verdict::failure(
                    job,
                    status,
                    code,
                    &format!("was not run: {why}"),
                )));
            }
        };

        self.state.runs += 1;
        self.state.started.get_or_insert_with(store::now);
        self.state.phase = Phase::Running { boot_id: self.args.boot_id.clone() };
        job.save(self.state).context("cannot note that it has started")?;

        let mut output = Output::merged(job.log().writer(self.args.log_bytes), &order.secrets())?;
        for warning in &plan.warnings {
            tracing::warn!("{warning}");
            output.note(&format!("ros-agent: warning: {warning}"));
        }
        let listener = order.destination().map(|to| claim::Listener::new(&to.handle));
        let started = ros_clock::now();
        let limit = order.options.timeout.map(Limit::starting_now);
        let (mut ending, step) =
            self.steps(&plan, &setting, &mut supervisor, &output, limit).await?;
        if ending == Ending::SUCCESS {
            let prepare = |command: &mut _| setting.apply(command, self.state.runs);
            ending = supervisor.until_ready(&order.options, limit, &order.secrets(), prepare).await;
        }
        let took = ros_clock::now() - started;
        let output = output.finish().await;

        let may_rerun = !order.emulated() && self.state.runs <= self.args.max_reruns;
        match ending {
            Ending::Interrupted(_) if job.is_cancelled() => {
                return Ok(Some(Verdict::cancelled(job)));
            }
            // This is how a shutdown looks. The daemon will tell by the boot id whether it was one.
            Ending::Interrupted(_) => return Ok(None),
            REBOOT if may_rerun => {
                self.state.phase = Phase::Rebooting { boot_id: self.args.boot_id.clone() };
                return job.save(self.state).map(|()| None).context("cannot note its reboot");
            }
            _ => {}
        }

        let power = match ending {
            POWER_OFF => Some(Power::Off),
            REBOOT if order.emulated() => Some(Power::Reboot),
            _ => None,
        };
        let power = power.filter(|_| self.obeys_power_codes());
        let judged = if power.is_some() { &Ending::SUCCESS } else { &ending };
        let mut facts = Vec::new();
        if *judged != Ending::SUCCESS {
            facts.extend(step.filter(|label| !label.is_empty()).map(|label| format!("in {label}")));
            if !order.emulated() {
                let reruns = self.args.max_reruns;
                facts.extend(
                    (ending == REBOOT).then(|| format!("it asked for more than {reruns} reboots")),
                );
                facts.extend(facts::of_the_host(supervisor.saw_a_kill_for_memory()));
            }
        }
        facts.extend(plan.warnings.iter().filter(|w| w.starts_with("left to cloud-init")).cloned());
        let claims = listener.map(claim::Listener::claims).unwrap_or_default();
        let report = Report::new(&format!("job {}", job.name), judged, took, &facts, &output)
            .heeding(&claims);
        let (status, error_code, exit_code) = match judged {
            Ending::Exited(0) if report.status == ros_signal::Status::Failure => {
                (Status::Failed, "SignalRejected", Some(ending.exit_code()))
            }
            Ending::Exited(0) => (Status::Success, "", Some(ending.exit_code())),
            Ending::NotStarted { .. } => {
                // As from `ros-notify run`. ECS gives no code for a command that did not start.
                let is_ours = !matches!(order.recipient, Recipient::ControlPlane(_));
                let has_code = is_ours && step != Some("write_files");
                (Status::Error, "ExecutionError", has_code.then(|| ending.exit_code()))
            }
            Ending::TimedOut(_) | Ending::NotReady { .. } => {
                let is_command = matches!(order.work, Work::Command(_));
                (Status::Timeout, "ExecutionTimeout", Some(if is_command { 1 } else { 124 }))
            }
            _ => (Status::Failed, "ExitCodeNonzero", Some(ending.exit_code())),
        };
        Ok(Some(Verdict {
            status,
            error_code,
            exit_code,
            report,
            output,
            claims,
            then: power.map(|power| (power, self.args.boot_id.clone())),
        }))
    }

    /// cloud-init gives 193 and 194 no meaning.
    fn obeys_power_codes(&self) -> bool {
        !self.order.emulated() || matches!(self.order.work, Work::Command(_))
    }

    /// Runs the steps that are left. Returns the first ending that is no success, and its step.
    async fn steps<'p>(
        &mut self,
        plan: &'p Plan,
        setting: &Setting<'_>,
        supervisor: &mut Supervisor,
        output: &Output,
        limit: Option<Limit>,
    ) -> Result<(Ending, Option<&'p str>)> {
        let mut first_failure = None;
        for (index, Step { label, action, .. }) in
            plan.steps.iter().enumerate().skip(self.state.step)
        {
            if index > self.state.step {
                self.state.step = index;
                self.job.save(self.state).context("cannot note its progress")?;
            }
            let unstarted = |cause: String| Ending::NotStarted { cause, missing: false };
            let ending = match action {
                Action::Run(text) => {
                    let command = setting.command(index, text, self.state.runs)?;
                    supervisor.run(command, output, limit).await
                }
                Action::Write(file) => files::write(file)
                    .map_or_else(|error| unstarted(format!("{error:#}")), |()| Ending::SUCCESS),
                Action::Unstartable(cause) => unstarted(cause.clone()),
            };
            // cloud-init goes on after a failure.
            if matches!(ending, Ending::Interrupted(_))
                || ending != Ending::SUCCESS && !self.order.emulated()
            {
                return Ok((ending, Some(label)));
            }
            if ending != Ending::SUCCESS {
                first_failure.get_or_insert((ending, Some(label.as_str())));
            }
        }
        // A reboot during the ready check must not repeat the last step.
        if self.order.options.ready.is_some() {
            self.state.step = plan.steps.len();
            self.job.save(self.state).context("cannot note its progress")?;
        }
        Ok(first_failure.unwrap_or((Ending::SUCCESS, None)))
    }
}

/// Why a job was not run: a status, ECS's name for the cause, and the cause.
type Refusal = (Status, &'static str, String);

fn plan(order: &Order) -> Result<Plan, Refusal> {
    if let Some(why) = &order.unreadable {
        return Err((Status::Invalid, "InvalidUserData", why.clone()));
    }
    match &order.work {
        Work::UserData(encoded) => BASE64_STANDARD
            .decode(encoded)
            .map_err(Into::into)
            .and_then(|data| userdata::plan(&data, order.emulated()))
            .map_err(|error| (Status::Invalid, "InvalidUserData", format!("{error:#}"))),
        Work::Command(command) if command.r#type != "RunShellScript" => {
            let why = format!("a Linux host cannot run the type {:?}", command.r#type);
            Err((Status::Invalid, "InvalidCommandType", why))
        }
        Work::Command(command) => match command.script() {
            Ok(script) => Ok(userdata::plan_command(script.as_bytes(), order.emulated())),
            Err(error) => Err((Status::Invalid, "InvalidParameter", error.to_string())),
        },
    }
}

/// Turns a ring into a TERM to ourselves, which the supervisor passes on to the whole tree.
fn stop_when_rung(mut bell: Bell) {
    tokio::task::spawn_local(async move {
        if bell.rung().await.is_ok() {
            let _ = rustix::process::kill_process(
                rustix::process::getpid(),
                rustix::process::Signal::TERM,
            );
        }
    });
}

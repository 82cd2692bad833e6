//! The process that runs one job. It has a session of its own and outlives the daemon, so a
//! script's true ending is stored whatever becomes of the daemon meanwhile.
//!
//! Its standard input is the job's lock, handed over by the daemon.

mod cloud_init;
mod facts;
mod judge;
mod setting;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::InvocationStatus as Status;
use ros_supervise::{Ending, Launch, Limit, Output, Script, Supervisor, Watch};
use ros_usage::agent::RunnerArgs;
use rustix::process::{self, Signal};

use crate::outbox::{self, Verdict};
use crate::policy::Policy;
use crate::store::{self, Job, JobSpec, Phase, State, Store, Work};
use crate::userdata::{self, Action, Plan, PlanItem};
use crate::wakeup::Wakeups;
use judge::{Ended, POWER_OFF, REBOOT};
use setting::Setting;

/// The variable that tells the processes of one run from all others.
pub(crate) const MARK: &str = "ROS_AGENT_MARK";

/// As `cloud-init status` ends after warnings.
const CLOUD_INIT_WARNED: Ending = Ending::Exited(2);

pub(crate) async fn run(store: &Store, args: RunnerArgs) -> Result<()> {
    // We were started as /proc/self/exe, which is what `ps` would show.
    let _ = rustix::thread::set_name(c"ros-agent");
    let _ = process::setsid();
    let _span = tracing::info_span!("job", message = %args.job).entered();
    let job = store.find(&args.job)?;
    let spec = job.spec()?.context("the job is settled")?;
    let mut state = job.state()?;
    let mut run = Runner { store, job: &job, spec: &spec, state: &mut state, args: &args };
    let fault = |error| Verdict::fault(&job, &format!("could not run: {error:#}"));
    let mut supervisor = match Supervisor::new(&spec.options) {
        Ok(supervisor) => supervisor,
        Err(error) => return outbox::conclude(&job, &spec, state, fault(error.into())).await,
    };
    let verdict = match run.perform(&mut supervisor).await {
        Ok(Some(verdict)) => verdict,
        Ok(None) => return Ok(()),
        Err(error) => fault(error),
    };
    // A result that cannot be stored is sent from here, which may take hours and must not hold up a shutdown.
    let stopped = async {
        supervisor.stop_requested().await;
        ros_clock::sleep(spec.options.grace()).await;
    };
    tokio::select! {
        biased;
        result = outbox::conclude(&job, &spec, state, verdict) => result,
        () = stopped => bail!("asked to stop, with a result that was neither stored nor delivered"),
    }
}

/// Stops what a runner that was killed has left running. The caller holds the job's lock.
pub(crate) async fn end_abandoned(spec: &JobSpec, state: &State) {
    if let Phase::Running { mark: Some(mark), .. } = &state.phase {
        ros_supervise::end_abandoned(&format!("{MARK}={mark}"), &spec.options).await;
    }
}

struct Runner<'a> {
    store: &'a Store,
    job: &'a Job,
    spec: &'a JobSpec,
    state: &'a mut State,
    args: &'a RunnerArgs,
}

impl Runner<'_> {
    /// `None` where the verdict must wait for a reboot.
    async fn perform(&mut self, supervisor: &mut Supervisor) -> Result<Option<Verdict>> {
        let (job, spec, policy) = (self.job, self.spec, Policy::of(self.spec));
        if policy == Policy::CloudAssistant {
            supervisor.kill_only_the_direct_child();
        }
        // Listening comes before looking, so that no request to cancel is missed.
        stop_at_wakeup(Wakeups::listen(&job.wakeup_fifo())?);
        if job.is_cancelled() {
            return Ok(Some(Verdict::cancelled(job)));
        }
        let prepared = plan(spec)
            .and_then(|plan| Ok((plan, Setting::new(self.store, job, spec, self.state.runs + 1)?)));
        let (plan, setting) = match prepared {
            Ok(both) => both,
            Err(Refusal { status, code, why }) => {
                let what = format!("was not run: {why}");
                return Ok(Some(Verdict::failure(job, status, code, &what)));
            }
        };

        let boot_id = self.args.boot_id.clone();
        self.state.runs += 1;
        self.state.interrupted_in.clear();
        self.state.started.get_or_insert_with(store::now);
        self.state.phase = Phase::Running { boot_id: boot_id.clone(), mark: setting.mark.clone() };
        job.save(self.state).context("cannot note that it has started")?;

        let mut claims = self.state.claims.clone();
        let work = self.execute(&plan, &setting, supervisor);
        let ended = match spec.destination() {
            Some(to) => claims.gather_during(&to.handle, work).await?,
            None => work.await?,
        };
        claims.add(&ended.findings.own_signals);
        if matches!(ended.ending, Ending::Interrupted(_)) {
            let secrets = spec.secrets().suspecting(&ended.findings.suspected);
            self.state.interrupted_in =
                ended.findings.facts.iter().map(|it| secrets.apply_to_log(it)).collect();
        }
        match ended.ending {
            Ending::Interrupted(_) if job.is_cancelled() => Ok(Some(Verdict::cancelled(job))),
            // This is how a shutdown looks. The daemon will tell by the boot id whether it was one.
            Ending::Interrupted(_) => {
                // Without it, the reason only says less.
                let _ = job.save(self.state);
                Ok(None)
            }
            REBOOT
                if policy == Policy::Agent
                    && setting.has_our_rights()
                    && self.state.runs <= self.args.max_reruns =>
            {
                self.state.phase = Phase::Rebooting { boot_id };
                self.state.claims = claims;
                job.save(self.state).map(|()| None).context("cannot note its reboot")
            }
            _ => Ok(Some(judge::verdict(spec, self.args, &setting, ended, claims))),
        }
    }

    /// Runs the steps and then the ready check, with their output in the job's log.
    async fn execute<'p>(
        &mut self,
        plan: &'p Plan,
        setting: &Setting<'_>,
        supervisor: &mut Supervisor,
    ) -> Result<Ended<'p>> {
        let (options, secrets) = (&self.spec.options, self.spec.secrets());
        let mut output = Output::merged(self.job.log().writer(self.args.log_bytes), &secrets)?;
        for warning in &plan.warnings {
            tracing::warn!("{warning}");
            output.note(&format!("ros-agent: warning: {warning}"));
        }
        let started = ros_clock::now();
        let limit = options.timeout.map(Limit::starting_now);
        let Steps { mut ending, failed: step, watches, wants_power_off } =
            self.steps(plan, setting, supervisor, &output, limit).await?;
        if ending == Ending::SUCCESS {
            let prepare = |command: &mut _| setting.apply(command);
            ending = supervisor.until_ready(options, limit, &secrets, prepare).await;
        }
        let took = ros_clock::now() - started;
        let output = output.finish().await;
        let handle = self.spec.destination().map(|to| &to.handle);
        let mut findings = judge::findings_of_the_steps(&watches, step, &ending, &output, handle);
        if self.spec.watches_cloud_init {
            let remarks = cloud_init::Remarks::in_output(&output.text());
            findings.facts.splice(..0, remarks.facts());
            if ending == Ending::SUCCESS && remarks.has_faults() {
                ending = CLOUD_INIT_WARNED;
            }
            findings.errors = cloud_init::errors(&output.text());
        }
        let killed_for_memory = ending != Ending::SUCCESS && supervisor.saw_a_kill_for_memory();
        Ok(Ended { ending, step, wants_power_off, findings, took, killed_for_memory, output })
    }

    /// Runs the steps that are left, up to the first that fails.
    async fn steps<'p>(
        &mut self,
        plan: &'p Plan,
        setting: &Setting<'_>,
        supervisor: &mut Supervisor,
        output: &Output,
        limit: Option<Limit>,
    ) -> Result<Steps<'p>> {
        let is_emulated = Policy::of(self.spec) == Policy::CloudAssistant;
        let mut steps = Steps {
            ending: Ending::SUCCESS,
            failed: None,
            watches: Vec::new(),
            wants_power_off: false,
        };
        for (index, step) in plan.steps.iter().enumerate().skip(self.state.step) {
            if index > self.state.step {
                self.state.step = index;
                self.job.save(self.state).context("cannot note its progress")?;
            }
            let prepare = |command: &mut _| setting.apply(command);
            let (script, code) = match &step.action {
                Action::Run(script) => (script, &script[..]),
                Action::RunEntries { script, entries } => (script, entries.as_bytes()),
                Action::Write(file) => match setting.write(file) {
                    Ending::SUCCESS => continue,
                    ending => return Ok(Steps { ending, failed: Some(step), ..steps }),
                },
            };
            let launch = setting.command(index, script)?;
            // The lines of a script that we have put together would mean nothing to a user.
            let are_entries = matches!(step.action, Action::RunEntries { .. });
            let (ending, watch) = if are_entries || self.spec.watches_cloud_init || is_emulated {
                let Launch { mut command, .. } = launch;
                prepare(&mut command);
                supervisor.run_program(command, code, output, limit).await
            } else {
                supervisor.run_script(launch, prepare, output, limit).await
            };
            steps.watches.push((step, watch));
            let stops_at_a_failure = are_entries || self.spec.options.strict;
            if ending == POWER_OFF
                && (setting.has_our_rights() || is_emulated)
                && judge::is_meant(code, stops_at_a_failure)
            {
                steps.wants_power_off = true;
            } else if ending != Ending::SUCCESS {
                return Ok(Steps { ending, failed: Some(step), ..steps });
            }
        }
        // A reboot during the ready check must not repeat the last step.
        if self.spec.options.ready.is_some() {
            self.state.step = plan.steps.len();
            self.job.save(self.state).context("cannot note its progress")?;
        }
        Ok(steps)
    }
}

/// How a job's steps went.
struct Steps<'p> {
    /// That of the step that failed, if one did.
    ending: Ending,
    failed: Option<&'p PlanItem>,
    watches: Vec<(&'p PlanItem, Watch)>,
    wants_power_off: bool,
}

/// Why a job was not run.
struct Refusal {
    status: Status,
    /// ECS's name for the cause.
    code: &'static str,
    why: String,
}

fn plan(spec: &JobSpec) -> Result<Plan, Refusal> {
    let invalid = |code, why| Refusal { status: Status::Invalid, code, why };
    if let Some(why) = &spec.refusal {
        return Err(invalid("InvalidUserData", why.clone()));
    }
    match &spec.work {
        Work::UserData(encoded) => BASE64_STANDARD
            .decode(encoded)
            .map_err(Into::into)
            .and_then(|data| userdata::plan(&data))
            .map_err(|error| invalid("InvalidUserData", format!("{error:#}"))),
        Work::Command(command) if command.r#type != "RunShellScript" => {
            let why = format!("a Linux host cannot run the type {:?}", command.r#type);
            Err(invalid("InvalidCommandType", why))
        }
        Work::Command(command) => {
            match command.script().map(|it| command.launching(&it).unwrap_or(it)) {
                Ok(text) => Ok(Plan::of_script(match Policy::of(spec) {
                    Policy::Agent => Script::repair(text.as_bytes()),
                    Policy::CloudAssistant => Script::as_it_is(text.into()),
                })),
                Err(error) => Err(invalid("InvalidParameter", error.to_string())),
            }
        }
    }
}

/// Turns a request to cancel into a TERM to ourselves, which the supervisor passes on to the whole tree.
fn stop_at_wakeup(mut wakeups: Wakeups) {
    tokio::task::spawn_local(async move {
        if wakeups.next().await.is_ok() {
            let _ = process::kill_process(process::getpid(), Signal::TERM);
        }
    });
}

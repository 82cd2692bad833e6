//! Takes tasks from the control plane, and stores each as a job under the task's id.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use ros_protocol::{Task, Tasks, Work as TaskWork};
use ros_usage::agent::check_name;
use tokio::sync::oneshot;

use super::Daemon;
use super::follow::Slot;
use super::output::LiveOutput;
use crate::config::Control;
use crate::control::ControlPlane;
use crate::outbox::{self, Verdict};
use crate::store::{Job, JobSpec, Recipient, Work};
use crate::userdata;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Cloud Assistant's default, which also stands in for a Timeout of 0.
const DEFAULT_TIMEOUT: u64 = 60;
const LONGEST_TIMEOUT: u64 = 366 * 24 * 3600;

pub(super) async fn serve(daemon: Rc<Daemon>, control: ControlPlane) {
    let control = Rc::new(control);
    let output = Rc::new(LiveOutput::new(control.clone()));
    let (mut after, mut pause, mut failing) = (0, FIRST_PAUSE, false);
    loop {
        let asked = Instant::now();
        let before = after;
        match control.tasks(after).await {
            Ok(Tasks { tasks, wants_output }) => {
                if std::mem::take(&mut failing) {
                    tracing::info!("the control plane answers again");
                }
                for task in tasks {
                    after = after.max(task.seq);
                    let job = accept(&daemon, &control.settings, task).await;
                    if let Some(job) = job.filter(|_| wants_output) {
                        tokio::task::spawn_local(output.clone().follow(job));
                    }
                }
            }
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!(
                        "cannot poll the control plane, and will keep trying: {error:#}"
                    );
                }
                // It may come back having forgotten its numbers. We know tasks by their ids.
                after = 0;
            }
        }
        if after > before || asked.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        } else {
            // On the real clock: a simulated one would race ahead for as long as this goes on.
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Returns once the task has been stored and started, or refused.
async fn accept(daemon: &Rc<Daemon>, settings: &Control, task: Task) -> Option<Job> {
    let spec = spec(settings, task.work);
    let stored = || -> Result<bool> {
        check_name(&task.id).map_err(|why| anyhow!("bad id: {why}"))?;
        let new = daemon.store.add(&task.id, &spec)?;
        ensure!(
            daemon.store.job(&task.id).folder.exists(),
            "it came before, and its result is gone"
        );
        Ok(new)
    };
    match stored() {
        Ok(false) => {}
        Ok(true) => {
            let (slot, started) = oneshot::channel();
            daemon.known.borrow_mut().insert(task.id.clone());
            daemon.follow(daemon.store.job(&task.id), Slot::Awaited(slot));
            let _ = started.await;
        }
        Err(error) => {
            tracing::error!("task {:?} was not run: {error:#}", task.id);
            // A bad id must not become a path.
            let job = Job { name: task.id, ..daemon.store.job(".none") };
            let verdict = Verdict::fault(&job, &format!("was not run: {error:#}"));
            tokio::task::spawn_local(async move {
                outbox::deliver(
                    &job,
                    &spec,
                    &mut verdict.outcome(&job, &spec, None),
                    &Default::default(),
                )
                .await;
            });
            return None;
        }
    }
    Some(daemon.store.job(&task.id))
}

fn spec(settings: &Control, work: TaskWork) -> JobSpec {
    let mut spec = match work {
        TaskWork::UserData(text) => {
            JobSpec::of_user_data(text.as_bytes(), userdata::suspected(text.as_bytes()))
        }
        TaskWork::Command(command) => {
            let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
            let (user, folder) = (given(&command.username), given(&command.working_dir));
            let seconds = if command.timeout == 0 { DEFAULT_TIMEOUT } else { command.timeout };
            let env = command.environment.clone();
            let mut spec = JobSpec::new(Work::Command(command));
            spec.options.timeout = Some(Duration::from_secs(seconds.min(LONGEST_TIMEOUT)));
            JobSpec { user, env, working_dir: folder.map(Into::into), ..spec }
        }
    };
    spec.recipient = Recipient::ControlPlane(settings.clone());
    spec
}

//! Hands a job to the daemon, whether or not it is running.

use std::io::Write;

use anyhow::Result;
use ros_protocol::InvocationStatus;
use ros_signal::{DestinationArgs, Handle, read_input};
use ros_supervise::{claim, inherit};

use crate::config::Config;
use crate::outbox::{self, Verdict};
use crate::store::{Job, JobSpec, Recipient, State, Store, Work};
use crate::{BadInput, block_on, userdata, wakeup};
use ros_usage::agent::{Submit, WatchCloudInit};

const WATCH_CLOUD_INIT: &[u8] = include_bytes!("watch-cloud-init.sh");
/// How long a `submit` that cannot store its job holds up its caller to say so.
const RETRY_FROM_MEMORY: std::time::Duration = std::time::Duration::from_secs(600);

pub(crate) fn submit(store: Store, config: Config, submit: Submit) -> Result<u8> {
    let Submit {
        file,
        name,
        wait,
        user,
        working_dir,
        env,
        rerun_on_reboot,
        mut options,
        destination,
    } = submit;
    let env = env.into_iter().map(with_value).collect::<Result<Vec<_>, _>>()?;
    let recipient = recipient(&destination)?;
    let (data, unreadable) = match read_input(&file, ros_userdata::MAX_SIZE) {
        Ok(data) => (data, None),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };

    // The job runs later and elsewhere, so whatever refers to this process is settled now.
    let working_dir = working_dir.map(std::path::absolute).transpose()?;
    let here = working_dir.clone().unwrap_or_else(|| "/".into());
    options.data_file = options.data_file.map(|path| here.join(path));
    let is_passed = |name: &String| env.iter().any(|(key, _)| key == name);
    inherit::warn_of_unset(options.mask_env.iter().filter(|name| !is_passed(name)));
    options.mask = inherit::secrets(&options.mask, &options.mask_env);
    let passed = env.iter().filter(|(key, _)| options.mask_env.contains(key));
    options.mask.extend(passed.map(|(_, value)| value.clone()));
    let spec = JobSpec {
        named: name.is_some(),
        recipient,
        options,
        user,
        working_dir,
        env,
        rerun_on_reboot,
        unreadable,
        ..JobSpec::new(Work::user_data(&data))
    };

    let fault = match userdata::plan(&data) {
        _ if spec.unreadable.is_some() => spec.unreadable.clone(),
        Ok(plan) => {
            plan.warnings.iter().chain(&plan.omissions).for_each(|it| tracing::warn!("{it}"));
            None
        }
        Err(error) => {
            Some(spec.secrets().apply(&format!("cannot run {}: {error:#}", file.display())))
        }
    };
    // With a handle, even this job is stored: its FAILURE is what keeps the stack from waiting.
    if let (Some(fault), None) = (&fault, spec.destination()) {
        return Err(BadInput(fault.clone()).into());
    }
    let job = store.job(&name.unwrap_or_else(|| format!("job-{}", ros_signal::random_hex())));
    let is_new = hand_in(&store, &job, &spec, wait && fault.is_none())?;
    match fault {
        Some(fault) if !is_new => Err(BadInput(fault).into()),
        Some(fault) => Err(BadInput(format!("{fault}; the handle will get a FAILURE")).into()),
        None if wait => {
            let job = store.find(&job.name)?;
            super::wait::wait(store, config, &job)
        }
        None => Ok(0),
    }
}

pub(crate) fn watch_cloud_init(store: &Store, watch: &WatchCloudInit) -> Result<u8> {
    let mut spec = JobSpec::new(Work::user_data(WATCH_CLOUD_INIT));
    spec.options.timeout = Some(watch.timeout);
    (spec.watches_cloud_init, spec.rerun_on_reboot) = (true, true);
    spec.recipient = recipient(&watch.destination)?;
    let to = spec.destination().ok_or(BadInput("give --handle, or set ROS_HANDLE".into()))?;
    // Named after the handle, so that later boots, at which cloud-init says "done", send nothing.
    let name = format!("cloud-init-{}", &to.handle.fingerprint("job")[..12]);
    hand_in(store, &store.job(&name), &spec, false).map(|_| 0)
}

/// A variable that `--env` gives no value has our own.
fn with_value((name, value): (String, Option<String>)) -> Result<(String, String), BadInput> {
    match value.map_or_else(|| std::env::var(&name), Ok) {
        Ok(value) => Ok((name, value)),
        Err(error) => Err(BadInput(format!("--env {name}: {error}"))),
    }
}

fn recipient(args: &DestinationArgs) -> Result<Recipient> {
    let Some(handle) = &args.handle else { return Ok(Recipient::Nobody) };
    let to = args.resolve(Handle::load(handle)?, outbox::RETRY_FOR)?;
    Ok(Recipient::Handle(inherit::id_choice(to)))
}

/// Returns whether the job is new.
fn hand_in(store: &Store, job: &Job, spec: &JobSpec, will_wait: bool) -> Result<bool> {
    let added = store.prepare().and_then(|()| store.add(&job.name, spec));
    let is_new = !matches!(added, Ok(false));
    if let Some(to) = spec.destination() {
        if is_new || handle_print(job) == spec.handle_print() {
            // The signal is ours to send, so a supervisor above us must add no SUCCESS.
            claim::announce(&to.handle);
        } else {
            tracing::warn!(
                "this handle gets no signal: the name {} was used before, and not for it as far \
                 as is known; choose another --name",
                job.name
            );
        }
    }
    match added {
        Ok(true) => {}
        Ok(false) => say_it_is_a_repeat(job),
        Err(error) => {
            let what = format!("was not run: {error:#}; this is sent from memory");
            let report = Verdict::fault(job, &what).report;
            if let Some(mut to) = spec.destination().cloned() {
                to.retry_for = to.retry_for.min(RETRY_FROM_MEMORY);
                let bodies = spec.options.signals(&report, &Default::default(), &to);
                let sent = block_on(async { Ok(to.deliver_all(&bodies).await?) });
                sent.unwrap_or_else(|error| tracing::error!("{error}"));
            }
            return Err(error);
        }
    }
    if !wakeup::send(&store.wakeup_fifo()) && !will_wait {
        tracing::warn!(
            "no daemon is running on {}; the job will wait for one",
            store.root().display()
        );
    }
    // The job is stored, so a closed stdout is no reason to say otherwise.
    let _ = writeln!(std::io::stdout(), "{}", job.name);
    Ok(is_new)
}

fn say_it_is_a_repeat(job: &Job) {
    let repeat = format!("job {} was submitted before, and does not run again", job.name);
    let state = job.state().ok();
    let fault = match state.as_ref().and_then(State::outcome) {
        Some(outcome) if outcome.status == InvocationStatus::Success => None,
        Some(outcome) => Some(format!("it {}", outcome.reason)),
        None => job.spec().ok().flatten().and_then(|spec| spec.unreadable),
    };
    match fault {
        Some(fault) => {
            tracing::warn!("{repeat}. That time: {fault}. To run this one, give it another --name")
        }
        None => tracing::info!("{repeat}"),
    }
}

/// That of a stored job. The format allows a state without one, and then the spec may tell.
fn handle_print(job: &Job) -> Option<String> {
    job.state().ok()?.handle_print.or_else(|| job.spec().ok()??.handle_print())
}

//! Hands a job to the daemon, whether or not it is running.

use std::io::Write;
use std::path::{self, Path};

use anyhow::Result;
use ros_protocol::InvocationStatus;
use ros_signal::{DestinationArgs, Handle, read_input, suspects};
use ros_supervise::{Script, announcements, inherit};
use ros_usage::agent::{Submit, WatchCloudInit};

use crate::config::Config;
use crate::outbox::{self, Verdict};
use crate::store::{Job, JobSpec, Prints, Recipient, State, Store, Work};
use crate::userdata::{self, Action, Plan};
use crate::{BadInput, block_on, wakeup};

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
    let working_dir = working_dir.map(path::absolute).transpose()?;
    let data_file =
        options.data_file.map(|file| working_dir.clone().unwrap_or_default().join(file));
    options.data_file = data_file.map(path::absolute).transpose()?;
    let is_passed = |name: &String| env.iter().any(|(key, _)| key == name);
    inherit::warn_of_unset(options.mask_env.iter().filter(|name| !is_passed(name)));
    options.mask = inherit::secrets(&options.mask, &options.mask_env);
    let passed = env.iter().filter(|(key, _)| options.mask_env.contains(key));
    options.mask.extend(passed.map(|(_, value)| value.clone()));
    let plan = userdata::plan(&data);
    let mut spec = JobSpec {
        named: name.is_some(),
        recipient,
        options,
        user,
        working_dir,
        env,
        rerun_on_reboot,
        submitted_in: std::env::current_dir().ok(),
        script_path: plan.as_ref().ok().and_then(|plan| script_path(&file, &data, plan)),
        refusal: unreadable,
        ..JobSpec::of_user_data(&data, userdata::suspected(&data))
    };
    // A here-document has our variables pasted in, though the job does not get them.
    let text = String::from_utf8_lossy(&data);
    spec.suspected.extend(suspects::in_environment().into_iter().filter(|it| text.contains(it)));

    let fault = match plan {
        _ if spec.refusal.is_some() => spec.refusal.clone(),
        Ok(plan) => {
            plan.warnings.iter().for_each(|it| tracing::warn!("{it}"));
            None
        }
        Err(error) => {
            Some(spec.secrets().apply_to_log(&format!("cannot run {}: {error:#}", file.display())))
        }
    };
    // With a handle, even this job is stored: its FAILURE is what keeps the stack from waiting.
    if let (Some(fault), None) = (&fault, spec.destination()) {
        return Err(BadInput(fault.clone()).into());
    }
    let job = store.job(&name.unwrap_or_else(|| format!("job-{}", ros_signal::random_hex())));
    let is_new = add(&store, &job, &spec)?;
    if !is_new && let Some(difference) = difference(&store.prints(&job.name), &spec.prints()) {
        return Err(
            refuse(&store, &job, spec, fault.unwrap_or_else(|| taken(&job, difference)))?.into()
        );
    }
    hand_in(&store, &job, &spec, is_new, wait && fault.is_none());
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

/// `file`, if it is a script that may look for other files beside itself.
fn script_path(file: &Path, data: &[u8], plan: &Plan) -> Option<path::PathBuf> {
    let is_the_script =
        matches!(&plan.steps[..], [only] if only.action == Action::Run(Script::repair(data).text));
    // Such a path as /dev/stdin means something else in every process.
    let is_our_own = file.starts_with("/dev") || file.starts_with("/proc");
    (is_the_script && file.is_file() && !is_our_own).then(|| path::absolute(file).ok())?
}

/// What makes `new` another job than the `earlier` one of its name.
fn difference(earlier: &Prints, new: &Prints) -> Option<&'static str> {
    // Format 1 allows a record with no print of its work.
    if earlier.work_print.is_some() && earlier.work_print != new.work_print {
        return Some("with another script or other options");
    }
    let has_another_handle = new.handle_print.is_some() && earlier.handle_print != new.handle_print;
    has_another_handle.then_some("and not for this handle")
}

fn taken(job: &Job, difference: &str) -> String {
    let then = earlier_fault(job).map(|fault| format!(" (that time: {fault})")).unwrap_or_default();
    format!("the name {} was used before, {difference}{then}; choose another --name", job.name)
}

/// Has the handle told, by a job of its own, that `spec` was not run. Gives the submitter's error.
fn refuse(store: &Store, job: &Job, spec: JobSpec, why: String) -> Result<BadInput> {
    if spec.destination().is_none() {
        return Ok(BadInput(why));
    }
    // The name follows from the job, so a script that runs at every boot sends this only once.
    let print = ros_signal::fingerprint(&serde_json::to_string(&spec.prints())?);
    let job = store.job(&format!("{:.100}.refused-{print:.8}", job.name));
    let spec = JobSpec { work: Work::user_data(b""), refusal: Some(why.clone()), ..spec };
    add(store, &job, &spec)?;
    hand_in(store, &job, &spec, true, false);
    Ok(BadInput(format!("{why}; the handle will get a FAILURE")))
}

pub(crate) fn watch_cloud_init(store: &Store, watch: &WatchCloudInit) -> Result<u8> {
    let mut spec = JobSpec::new(Work::user_data(WATCH_CLOUD_INIT));
    spec.options.timeout = Some(watch.timeout);
    (spec.watches_cloud_init, spec.rerun_on_reboot) = (true, true);
    spec.recipient = recipient(&watch.destination)?;
    let to = spec.destination().ok_or(BadInput("give --handle, or set ROS_HANDLE".into()))?;
    // Named after the handle, so that later boots, at which cloud-init says "done", send nothing.
    let name = format!("cloud-init-{}", &to.handle.fingerprint("job")[..12]);
    let job = store.job(&name);
    let is_new = add(store, &job, &spec)?;
    hand_in(store, &job, &spec, is_new, false);
    Ok(0)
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

/// Stores the job, and returns whether it is new. If it cannot be stored, the handle is told from here.
fn add(store: &Store, job: &Job, spec: &JobSpec) -> Result<bool> {
    let added = store.prepare().and_then(|()| store.add(&job.name, spec));
    if let (Err(error), Some(mut to)) = (&added, spec.destination().cloned()) {
        announcements::announce(&to.handle);
        let what = format!("was not run: {error:#}; this is sent from memory");
        let report = Verdict::fault(job, &what).report;
        to.retry_for = to.retry_for.min(RETRY_FROM_MEMORY);
        let bodies = report.signals(&spec.options, &Default::default(), &to, &spec.secrets());
        let sent =
            block_on(async { Ok(to.deliver_all(&bodies, async |it| to.deliver(it).await).await?) });
        sent.unwrap_or_else(|error| tracing::error!("{error}"));
    }
    added
}

/// Tells everyone of a job that is stored.
fn hand_in(store: &Store, job: &Job, spec: &JobSpec, is_new: bool, will_wait: bool) {
    if let Some(to) = spec.destination() {
        // The signal is ours to send, so a supervisor above us must add no SUCCESS.
        announcements::announce(&to.handle);
    }
    if !is_new {
        let repeat = format!("job {} was submitted before, and does not run again", job.name);
        match earlier_fault(job) {
            Some(fault) => {
                tracing::warn!("{repeat}. That time: {fault}. To run it, give it another --name")
            }
            None => tracing::info!("{repeat}"),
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
}

fn earlier_fault(job: &Job) -> Option<String> {
    let state = job.state().ok();
    match state.as_ref().and_then(State::outcome) {
        Some(outcome) if outcome.status == InvocationStatus::Success => None,
        Some(outcome) => Some(format!("it {}", outcome.reason)),
        None => job.spec().ok()??.refusal,
    }
}

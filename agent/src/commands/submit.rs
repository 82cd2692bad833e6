//! Hands a job to the daemon, whether or not it is running.

use std::io::Write;

use anyhow::Result;
use ros_protocol::InvocationStatus;
use ros_signal::{DestinationArgs, Handle, read_input};
use ros_supervise::{claim, inherit};

use crate::cli::{Submit, WatchCloudInit};
use crate::config::Config;
use crate::outbox::{self, Verdict};
use crate::store::{Job, Order, Recipient, State, Store, Work};
use crate::{BadInput, bell, block_on, userdata};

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
    let order = Order {
        named: name.is_some(),
        recipient,
        options,
        user,
        working_dir,
        env,
        rerun_on_reboot,
        unreadable,
        ..Order::new(Work::user_data(&data))
    };

    let fault = match userdata::plan(&data) {
        _ if order.unreadable.is_some() => order.unreadable.clone(),
        Ok(plan) => {
            plan.warnings.iter().chain(&plan.omissions).for_each(|it| tracing::warn!("{it}"));
            None
        }
        Err(error) => {
            Some(order.secrets().apply(&format!("cannot run {}: {error:#}", file.display())))
        }
    };
    // With a handle, even this job is stored: its FAILURE is what keeps the stack from waiting.
    if let (Some(fault), None) = (&fault, order.destination()) {
        return Err(BadInput(fault.clone()).into());
    }
    let job = store.job(&name.unwrap_or_else(|| format!("job-{}", ros_signal::random_hex())));
    let is_new = hand_in(&store, &job, &order, wait && fault.is_none())?;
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
    let mut order = Order::new(Work::user_data(WATCH_CLOUD_INIT));
    order.options.timeout = Some(watch.timeout);
    (order.watches_cloud_init, order.rerun_on_reboot) = (true, true);
    order.recipient = recipient(&watch.destination)?;
    let to = order.destination().ok_or(BadInput("give --handle, or set ROS_HANDLE".into()))?;
    // Named after the handle, so that later boots, at which cloud-init says "done", send nothing.
    let name = format!("cloud-init-{}", &to.handle.fingerprint("job")[..12]);
    hand_in(store, &store.job(&name), &order, false).map(|_| 0)
}

fn recipient(args: &DestinationArgs) -> Result<Recipient> {
    let Some(handle) = &args.handle else { return Ok(Recipient::Nobody) };
    let to = args.resolve(Handle::load(handle)?, outbox::RETRY_FOR)?;
    Ok(Recipient::Handle(inherit::id_choice(to)))
}

/// Returns whether the job is new.
fn hand_in(store: &Store, job: &Job, order: &Order, will_wait: bool) -> Result<bool> {
    let added = store.prepare().and_then(|()| store.add(&job.name, order));
    let is_new = !matches!(added, Ok(false));
    if let Some(to) = order.destination() {
        if is_new || handle_print(job) == order.handle_print() {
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
            if let Some(mut to) = order.destination().cloned() {
                to.retry_for = to.retry_for.min(RETRY_FROM_MEMORY);
                let bodies = order.options.signals(&report, &Default::default(), &to);
                let sent = block_on(async { Ok(to.deliver_all(&bodies).await?) });
                sent.unwrap_or_else(|error| tracing::error!("{error}"));
            }
            return Err(error);
        }
    }
    if !bell::ring(&store.bell()) && !will_wait {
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
        None => job.order().ok().flatten().and_then(|order| order.unreadable),
    };
    match fault {
        Some(fault) => {
            tracing::warn!("{repeat}. That time: {fault}. To run this one, give it another --name")
        }
        None => tracing::info!("{repeat}"),
    }
}

/// That of a stored job. The format allows a state without one, and then the order may tell.
fn handle_print(job: &Job) -> Option<String> {
    job.state().ok()?.handle_print.or_else(|| job.order().ok()??.handle_print())
}

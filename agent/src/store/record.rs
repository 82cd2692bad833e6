//! What is stored about a job. A change that older programs would misread needs a new [`FORMAT`].

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::{Command, InvocationStatus, TaskResult};
use ros_signal::{Body, Destination, Mask, suspects};
use ros_supervise::RunOptions;
use ros_supervise::announcements::Claims;
use serde::{Deserialize, Serialize};

use crate::config::Control;

pub(super) const FORMAT: u32 = 1;

/// What to run and whom to tell. It holds all of a job's secrets, and goes once they have been told.
#[derive(Serialize, Deserialize)]
pub(crate) struct JobSpec {
    pub(crate) submitted: u64,
    /// Someone chose the name, and may submit it again.
    pub(crate) named: bool,
    pub(crate) work: Work,
    pub(crate) recipient: Recipient,
    pub(crate) options: RunOptions,
    pub(crate) user: Option<String>,
    pub(crate) working_dir: Option<PathBuf>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) rerun_on_reboot: bool,
    /// The submitter's folder, which is the job's unless `working_dir` names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) submitted_in: Option<PathBuf>,
    /// The file that `work` was read from, if it was the script itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) script_path: Option<PathBuf>,
    /// The secrets that were found in `work`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) suspected: Vec<String>,
    /// Why the job is only to send a FAILURE: its file could not be read, or its name was taken.
    #[serde(default, rename = "unreadable", skip_serializing_if = "Option::is_none")]
    pub(crate) refusal: Option<String>,
    /// `work` is our own script, whose output tells how cloud-init ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) watches_cloud_init: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    /// In base64.
    UserData(String),
    Command(Command),
}

impl Work {
    pub(crate) fn user_data(bytes: &[u8]) -> Self {
        Self::UserData(BASE64_STANDARD.encode(bytes))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Recipient {
    Nobody,
    Handle(Destination),
    ControlPlane(Control),
}

impl JobSpec {
    pub(crate) fn new(work: Work) -> Self {
        Self {
            submitted: now(),
            named: true,
            work,
            recipient: Recipient::Nobody,
            options: RunOptions::default(),
            user: None,
            working_dir: None,
            env: Vec::new(),
            rerun_on_reboot: false,
            submitted_in: None,
            script_path: None,
            suspected: Vec::new(),
            refusal: None,
            watches_cloud_init: false,
        }
    }

    pub(crate) fn destination(&self) -> Option<&Destination> {
        match &self.recipient {
            Recipient::Handle(destination) => Some(destination),
            _ => None,
        }
    }

    /// The job that runs `data`, which holds the `suspected` secrets.
    pub(crate) fn of_user_data(data: &[u8], suspected: Vec<String>) -> Self {
        Self { suspected, ..Self::new(Work::user_data(data)) }
    }

    pub(crate) fn prints(&self) -> Prints {
        let RunOptions { strict, ready, data_file, .. } = &self.options;
        let paths = [&self.working_dir, data_file].map(|it| Some(it.as_ref()?.to_string_lossy()));
        let work =
            serde_json::json!([self.work, self.user, self.env, paths, strict, ready]).to_string();
        Prints {
            handle_print: self.destination().map(|to| to.handle.fingerprint("recipient")),
            // Our own script changes with each version, and is still the same job.
            work_print: (!self.watches_cloud_init).then(|| ros_signal::fingerprint(&work)),
        }
    }

    pub(crate) fn secrets(&self) -> Mask {
        let passed = self.env.iter().flat_map(|(name, value)| suspects::in_variable(name, value));
        self.options.secrets(self.destination()).suspecting(&self.suspected).suspecting(passed)
    }
}

/// What tells a job from another of its name. These outlast the spec, and give nothing of it away.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Prints {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) handle_print: Option<String>,
    /// Of its script, and of the options that change what it does or when it counts as done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) work_print: Option<String>,
}

/// How far a job has come. Started, finished and delivered are separate facts.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) submitted: u64,
    pub(crate) named: bool,
    pub(crate) started: Option<u64>,
    /// How often it has been started.
    pub(crate) runs: u32,
    /// The step that a rerun starts with. Those before it are done.
    pub(crate) step: usize,
    pub(crate) phase: Phase,
    #[serde(flatten)]
    pub(crate) prints: Prints,
    /// What the script did about the handle in the runs before its reboots.
    #[serde(default)]
    pub(crate) claims: Claims,
    /// What the script was running when it was told to stop, for a reason that is written later.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) interrupted_in: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    Queued,
    /// Stored before the script starts, so a script that may have run is known to have.
    Running {
        boot_id: String,
        /// What the run's processes can be found by, should their runner be killed.
        mark: Option<String>,
    },
    /// The script exited 194.
    Rebooting {
        boot_id: String,
    },
    Finished(Outcome),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) status: InvocationStatus,
    pub(crate) exit_code: Option<u8>,
    pub(crate) reason: String,
    pub(crate) finished: u64,
    pub(crate) delivery: Delivery,
    /// What to do after delivery, unless the host has rebooted from this boot id by then.
    pub(crate) then: Option<(Power, String)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Delivery {
    Signals(Vec<Body>),
    Result(TaskResult),
    NotNeeded,
    Delivered,
    GivenUp { exit_code: u8, cause: String },
}

impl Delivery {
    pub(crate) fn is_pending(&self) -> bool {
        matches!(self, Self::Signals(_) | Self::Result(_))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Power {
    Off,
    Reboot,
}

impl State {
    pub(crate) fn queued(spec: &JobSpec) -> Self {
        let JobSpec { submitted, named, .. } = *spec;
        Self { submitted, named, prints: spec.prints(), ..Self::default() }
    }

    /// The outcome, once nothing more will be sent.
    pub(crate) fn settled(&self) -> Option<&Outcome> {
        self.outcome().filter(|outcome| !outcome.delivery.is_pending())
    }

    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        match &self.phase {
            Phase::Finished(outcome) => Some(outcome),
            _ => None,
        }
    }
}

/// Milliseconds since 1970.
pub(crate) fn now() -> u64 {
    ros_clock::wall().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

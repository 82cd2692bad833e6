//! Hosts, and what they report.

use ros_protocol::TaskResult;
use ros_shell::images::{Image, expects_more_than_a_system};
use serde::{Deserialize, Serialize};

use crate::cause::{Cause, Diagnosis, Lack, Mistake, Need, ShellCommand};
use crate::ids::{HostId, JobId, ResourcePath};

/// What a host is known by.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Server {
    pub id: HostId,
    /// The resource that made it; `None` for an instance that existed before.
    pub owner: Option<ResourcePath>,
    /// Its place in its group, from 0.
    pub index: usize,
    pub host_name: String,
    pub instance_name: String,
    pub image: String,
    /// The template names none, as for a clone, or its id was made up.
    #[serde(default)]
    pub is_image_assumed: bool,
    /// Its author has added files to that image which we cannot list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_image_custom: bool,
    pub instance_type: String,
    pub zone: String,
    pub private_ip: String,
    pub public_ip: String,
    pub windows: bool,
}

impl Server {
    /// Whether its image is one of the public ones, or is taken for one.
    pub fn has_a_stock_image(&self) -> bool {
        self.owner.is_some() && !self.is_image_custom && Image::named(&self.image).is_some()
    }

    /// The public image that the template names for it.
    pub fn known_image(&self) -> Option<Image> {
        Image::named(&self.image).filter(|_| self.owner.is_some() && !self.is_image_assumed)
    }

    /// As the user would name it: `Web[0]`, or the id of an instance that existed before.
    pub fn label(&self) -> String {
        self.owner.as_ref().map_or(self.id.to_string(), |owner| format!("{owner}[{}]", self.index))
    }

    /// Whether `target` is its label, its id, or a resource in which it lies.
    pub fn is_named_by(&self, target: &str) -> bool {
        target == self.label()
            || *target == *self.id
            || self.owner.as_ref().is_some_and(|it| it.lies_in(target))
    }
}

/// All that is needed to boot a host. It holds secrets, as the host itself will.
#[derive(Default)]
pub struct HostSpec {
    pub server: Server,
    /// Its disk is new.
    pub is_first_boot: bool,
    /// This boot is for its image's script, and the next one is the server's first.
    pub builds_its_image: bool,
    /// That script is given the author's repository.
    pub has_the_repository: bool,
    pub region: String,
    pub account_id: String,
    pub vpc_id: String,
    pub vswitch_id: String,
    /// The accounts that it has from the start, apart from root.
    pub users: Vec<String>,
    /// The size of each, in GiB.
    pub data_disks: Vec<u32>,
    /// How many of those, from the last, are attached only once its scripts have reported.
    pub late_disks: usize,
    /// The stack holds something that is not run here, and that may install software on it.
    pub is_prepared_elsewhere: bool,
    /// Variables for all of its scripts.
    pub environment: Vec<(String, String)>,
    pub user_data: Option<String>,
    /// The name under which the user data is to run, if it has yet to.
    pub user_data_job: Option<JobId>,
    /// Whether it has been given any script but its user data.
    pub has_commands: bool,
    /// How the names of each resource's jobs start.
    pub job_prefixes: Vec<(ResourcePath, String)>,
    /// Its scripts so far, and the template, which stands in for those to come.
    pub texts: Vec<String>,
    /// The made-up values that its scripts may hold.
    pub made_up: Vec<(String, Lack)>,
}

impl HostSpec {
    pub fn image(&self) -> Option<Image> {
        self.server.known_image().map(|it| it.prepared_if(self.is_prepared()))
    }

    /// Whether it may have more than its image's id says.
    pub fn is_prepared(&self) -> bool {
        self.is_prepared_elsewhere || self.texts.iter().any(|it| expects_more_than_a_system(it))
    }

    pub fn mac_address(&self) -> String {
        let [.., high, low] =
            self.server.private_ip.parse().map_or([0; 4], |ip: std::net::Ipv4Addr| ip.octets());
        format!("00:16:3e:00:{high:02x}:{low:02x}")
    }
}

/// What has happened on a host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum HostEvent {
    /// It is a virtual machine, and has begun its first boot.
    PoweredOn {
        is_offline: bool,
    },
    /// It is a virtual machine with no way out, and has tried to reach this name or address.
    Refused(String),
    /// Whole lines that this job has just printed, or the latest if the stack has no such job.
    Printed(JobId, String),
    /// `boot_script` runs what a script has left for each later boot, such as /etc/rc.local.
    Booted {
        boot_script: Option<String>,
    },
    /// Its agent has taken its tasks up to this `Seq`.
    TasksTaken(u64),
    /// A command of this job, or of the latest if the stack has no such job.
    Command(JobId, CommandEvent),
    Ended(TaskResult),
    /// All that a job which has given no result has printed so far.
    Output(ros_protocol::TaskOutput),
    /// The clock is about to jump, or a deadline to fall, although its scripts may be at work.
    ClockForced,
    /// The clock is about to jump past a timer of a process in the background.
    TimerPassed,
    Halted {
        reboot: bool,
    },
    /// It did not start, or ended unasked.
    Lost(String),
    Warning(String),
}

/// Something that a script did, as its host saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum CommandEvent {
    /// A stub answered this command line.
    Stubbed(String),
    /// This command line failed where `set -e` would have ended the script, and why.
    Failed(String, Cause),
    /// It made a mistake that no script means to make, whether or not it then went on.
    Mistaken(Mistake),
    /// A command went without something that the user could supply.
    Needed(Box<Need>),
    /// It called this program, which its host should have and this machine has not.
    NotOnThisMachine(String),
    /// It has come to this step for the first time. Only a rehearsal is told.
    Reached(ScriptStep),
    /// Its shells have run this many more commands.
    Ran(usize),
    /// The user's script for this command, or file for this URL, was used.
    Replaced(String),
    /// This part of it cannot be simulated.
    NotRun(String),
    /// It would have written to another host.
    ReachedOut,
    /// It asked how its host's user data has ended.
    AskedCloudInit,
    Diagnosed(Box<Diagnosis>),
    /// It called this program of ours, which no stock image holds.
    Unfetched(String),
    /// The handle with this signature went to a stub, whose real program would have run something.
    HandedOver {
        stub: String,
        signature: String,
    },
}

/// A call of a program that is written in a script. A script that it starts is one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScriptStep {
    pub place: StepPlace,
    pub command: ShellCommand,
}

/// What a shell knows a step by.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepPlace {
    /// How the name of its job starts.
    pub job: String,
    /// Without its folder. Empty for a script that is no file.
    pub file: String,
    pub line: usize,
    /// The word that the shell looks up to run it.
    pub word: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepFault {
    Fail,
    Hang,
}

/// What ECS calls a server that was given no name.
pub fn default_host_name(id: &str) -> String {
    let letters = id.trim_start_matches("i-").chars().filter(char::is_ascii_alphanumeric);
    format!("iZ{}Z", String::from_iter(letters.take(40)))
}

//! One run of a script on a host.

use std::collections::BTreeSet;

use ros_model::{Cause, Diagnosis, Gap, HostId, JobId, Lack, Mistake, Need, ResourcePath};
use ros_protocol::{Command, InvocationStatus, OUTPUT_LIMIT, Work};
use ros_userdata::Form;
use serde::{Deserialize, Serialize};

use ros_model::time::{Millis, SECOND};

use super::Output;
use crate::sentence::Sentence;

/// How many stubbed, and how many failed, commands of a script are listed. The rest are counted.
const MAX_LISTED: usize = 200;

/// How long past a command's Timeout we wait for a host that its script may have wrecked.
const RESULT_GRACE: Millis = 120 * SECOND;

/// A script's place among those of its stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ScriptId(pub usize);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Script {
    pub job: JobId,
    /// The resource that holds its text.
    pub resource: ResourcePath,
    pub host: HostId,
    pub kind: ScriptKind,
    pub work: Work,
    /// Why the simulator does not run it, to follow "which".
    pub not_run: Option<String>,
    pub queued: Millis,
    pub started: Option<Millis>,
    pub ending: Option<Ending>,
    #[serde(flatten)]
    pub output: Output,
    pub stubbed: Commands,
    pub failed: Commands,
    /// Those of our programs that it called without having fetched them.
    pub unfetched: Vec<String>,
    /// How many commands its shells have run.
    #[serde(default)]
    pub ran: usize,
    #[serde(skip)]
    pub seen: Seen,
}

/// What bears on whether a script's failure is the simulation's doing. Only `up` acts on it, so it is never stored.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    pub diagnosis: Diagnosis,
    /// Its first FAILURE to each handle.
    pub failures: Vec<SentFailure>,
    /// The first of its failed commands that is hardest to excuse, and why it failed.
    pub worst_command: Option<(String, Cause)>,
    /// Those that no script means to make, whether or not it then went on.
    pub mistakes: Vec<Mistake>,
    pub needs: Vec<Need>,
    /// The programs that it called, which its host should have and this machine has not.
    pub not_on_this_machine: Vec<String>,
    /// The handles that have taken a signal from it.
    pub signalled: Vec<ResourcePath>,
    /// The clock was moved on while it was at work, or its sleeps were stretched.
    pub clock_forced: bool,
    /// The clock passed a timer of something in its host's background.
    pub timer_passed: bool,
    /// The stubs to which it gave a handle, each with that signature.
    pub handed_over: BTreeSet<(String, String)>,
    /// The user's stubs and downloads that it used.
    pub replaced: BTreeSet<String>,
    /// It would have written to another host.
    pub reached_out: bool,
    pub asked_cloud_init: bool,
    pub parts_not_run: Vec<String>,
    pub steps: Vec<ros_model::ScriptStep>,
    /// When its host came within reach, if it had to wait for that.
    pub host_up: Millis,
}

#[derive(Debug, Clone)]
pub struct SentFailure {
    pub handle: ResourcePath,
    /// As it was at that time.
    pub diagnosis: Diagnosis,
    /// The signal's reason and data.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ScriptKind {
    UserData,
    Command,
    Periodic,
    RcLocal,
    ImageBuild,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ending {
    pub at: Millis,
    pub status: InvocationStatus,
    pub exit_code: Option<i32>,
    pub dropped: u64,
    pub error_code: String,
    pub error_info: String,
    /// We stopped it, since the stack no longer needed its host.
    #[serde(default)]
    pub is_cut_short: bool,
}

/// Command lines, in order. A loop that repeats one adds it to the list once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commands {
    pub listed: Vec<String>,
    pub count: usize,
}

/// Whether an exit code reports a fault. 193 and 194 only ask for a power-off or a reboot.
pub(crate) fn is_fault(exit_code: i32) -> bool {
    !matches!(exit_code, 0 | 193 | 194)
}

impl Ending {
    /// The ending of a script for which no result will come.
    pub(crate) fn without_a_result(
        status: InvocationStatus,
        code: &str,
        info: &str,
        at: Millis,
    ) -> Self {
        Self {
            at,
            status,
            exit_code: None,
            dropped: 0,
            error_code: code.into(),
            error_info: info.into(),
            is_cut_short: false,
        }
    }
}

impl Commands {
    pub(crate) fn add(&mut self, line: String) {
        self.count += 1;
        if self.listed.len() < MAX_LISTED && self.listed.last() != Some(&line) {
            self.listed.push(line);
        }
    }
}

impl Script {
    pub(crate) fn note_failed(&mut self, line: String, cause: Cause) {
        let blame = |cause: &Cause| match cause {
            Cause::Gap(Gap { lack: Lack::Absent(_), .. }) => 1,
            Cause::Gap(_) => 0,
            _ => 2,
        };
        if self.seen.worst_command.as_ref().is_none_or(|(_, worst)| blame(&cause) > blame(worst)) {
            self.seen.worst_command = Some((line.clone(), cause));
        }
        self.failed.add(line);
    }

    /// A command's result has all that it printed already.
    pub(crate) fn add_output(&mut self, lines: &str) {
        if self.is_open() || self.kind == ScriptKind::UserData {
            self.output.add_lines(lines);
        }
    }

    /// Whether its output is final, as that of a result is.
    pub(crate) fn has_a_result(&self) -> bool {
        self.ending.as_ref().is_some_and(|it| it.exit_code.is_some())
    }

    /// About how much memory it will take, with all the output that is kept.
    pub(crate) fn bytes(&self) -> usize {
        let (Work::UserData(text) | Work::Command(Command { command_content: text, .. })) =
            &self.work;
        size_of::<Self>() + text.len() + OUTPUT_LIMIT
    }

    /// `is_windows` is what the host's image says.
    pub(crate) fn why_not_run(kind: ScriptKind, work: &Work, is_windows: bool) -> Option<String> {
        const WINDOWS: &str = "needs Windows (PowerShell or cmd), and that is not simulated";
        let why = match work {
            _ if kind == ScriptKind::Periodic => "runs on a schedule, and that is not simulated",
            Work::Command(command) if command.r#type == "RunShellScript" => return None,
            Work::Command(command)
                if !["RunBatScript", "RunPowerShellScript"].contains(&&*command.r#type) =>
            {
                "is no shell script, and that is not simulated"
            }
            Work::Command(_) => WINDOWS,
            Work::UserData(text) => match Form::of(text.as_bytes()) {
                Form::Windows => WINDOWS,
                // The image's name may be a made-up parameter, so a mark of cloud-init's outweighs it.
                Form::Unknown if is_windows => WINDOWS,
                _ => return None,
            },
        };
        Some(why.into())
    }

    /// The script as its host runs it.
    pub fn text(&self) -> String {
        match &self.work {
            Work::UserData(text) => text.clone(),
            Work::Command(command) => {
                command.script().unwrap_or_else(|_| command.command_content.clone())
            }
        }
    }

    pub(crate) fn label(&self) -> &'static str {
        match self.kind {
            ScriptKind::UserData => "user data",
            ScriptKind::Command | ScriptKind::Periodic => "command",
            ScriptKind::RcLocal => "rc.local",
            ScriptKind::ImageBuild => "image script",
        }
    }

    /// How it ended, to follow its label.
    pub(crate) fn outcome(&self) -> Sentence {
        let Some(ending) = &self.ending else {
            return Sentence::own(match (&self.not_run, self.started) {
                (Some(why), _) => format!("was not run: it {why}"),
                (None, Some(_)) => "was still running".into(),
                (None, None) => "had not started".into(),
            });
        };
        let because = |words| {
            Sentence::own(words).then(Sentence::quoting(format!("({})", ending.error_info)))
        };
        match (ending.status, ending.exit_code, &self.work) {
            _ if ending.is_cut_short => Sentence::own("was cut short"),
            (InvocationStatus::Success | InvocationStatus::Failed, Some(code), _) => {
                Sentence::own(format!("exited {code}"))
            }
            (InvocationStatus::Timeout, _, Work::Command(command)) => {
                Sentence::own(format!("was killed at its Timeout of {} s", command.timeout))
            }
            (InvocationStatus::Invalid | InvocationStatus::Error, ..) => because("did not run "),
            _ => because("did not finish "),
        }
    }

    pub fn succeeded(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.status == InvocationStatus::Success)
    }

    /// Whether its host still owes a result for it.
    pub fn is_open(&self) -> bool {
        self.ending.is_none() && self.not_run.is_none()
    }

    /// When a command that is open reaches its Timeout.
    pub(crate) fn timeout_at(&self) -> Option<Millis> {
        let Work::Command(command) = &self.work else { return None };
        let start = self.started.unwrap_or(self.queued.max(self.seen.host_up));
        self.is_open().then(|| start + command.timeout * SECOND)
    }

    /// When its result is due.
    pub(crate) fn deadline(&self) -> Option<Millis> {
        Some(self.timeout_at()?.max(self.seen.host_up) + RESULT_GRACE)
    }
}

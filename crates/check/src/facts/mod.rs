//! All that decides whether and how one script can be guarded.

mod awaited;

use ros_model::{Role, SizeLimit, Text};
use ros_signal::suspects::is_secret_name;
use ros_template::inspect::Node;
use ros_userdata::CloudConfig;

pub use self::awaited::{Awaited, SignalCommand};
use crate::guard::Guard;
use crate::script::{Encoding, Script};
use crate::shell::{Cause, Form, Last, Start};
use crate::stack::Stack;

/// One script, as one set of conditions makes it.
#[derive(Debug, Clone)]
pub struct ScriptFacts {
    /// The resource that holds its text. In a nested stack it is `Stack/Resource`.
    pub resource: String,
    /// The resources that have it run.
    pub starters: Vec<String>,
    /// The hosts that surely run it.
    pub hosts: Vec<String>,
    /// Its UserData or CommandContent, if it is written in ROS's own language.
    pub property: Option<Node>,
    pub limit: SizeLimit,
    pub text: Text,
    /// Its shell, or else what it is.
    pub shell: Result<Shell, &'static str>,
    pub guard: Option<Guard>,
    /// Whether it starts `ros-notify run` or a job of the agent.
    pub is_supervised: bool,
    pub waits: Vec<Awaited>,
    /// `None` for user data.
    pub command: Option<CommandFacts>,
    /// Whether an exit code other than 0 means that it gave up, and is no mere status of its last line.
    pub gives_up_by_code: bool,
    /// Whether it may take its host down.
    pub reboots: bool,
    pub reads_a_secret: bool,
    /// For a #cloud-config: the offset of the dash of the first entry of `runcmd`.
    pub runcmd: Option<usize>,
    /// The seconds that it surely sleeps before it signals or, with no signal, before it ends.
    pub slept: u32,
    /// The most seconds that the whole stack has left when it starts, if that is known.
    pub stack_time_left: Option<u32>,
    /// The offsets of the commands whose failure a pipeline or a `$(...)` hides.
    pub hidden_commands: Vec<usize>,
    /// The commands that often fail with no harm done, and that nothing tests, each with its offset.
    pub harmless_commands: Vec<(usize, String)>,
    /// The offset of its syntax error.
    pub syntax_error: Option<usize>,
    /// Whether conditions were forced to reach it, so that no parameters may give this very text.
    pub is_forced: bool,
}

impl ScriptFacts {
    /// The wait that its guard tells. The one that it signals last covers the most of it.
    pub fn told_wait(&self) -> Option<&Awaited> {
        let last_signal = |it: &Awaited| it.signal_commands.last().map(|it| it.at);
        self.waits.iter().max_by_key(|it| (last_signal(it), u32::MAX - it.timeout.unwrap_or(0)))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shell {
    /// If not, it asks for `sh`, or for none.
    pub is_bash: bool,
    /// Those of its first line, such as `-ex`.
    pub flags: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandFacts {
    /// The longest that a run may take and is waited for, in seconds. `None` where a parameter decides.
    pub timeout: Option<u32>,
    /// Whether the stack waits for its exit code.
    pub is_sync: bool,
    pub is_root: bool,
    /// Whether it runs in a container, where its script is no file.
    pub is_in_a_container: bool,
}

pub(crate) fn of(stack: &Stack, script: &Script, is_forced: bool) -> ScriptFacts {
    let (behaviour, text) = (&script.behaviour, script.text.as_str());
    let first_line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let runcmd = (script.start == Start::CloudConfig).then(|| runcmd(text)).flatten();
    let shell = match &script.start {
        _ if script.encoding == Encoding::LeftEncoded => Err("it is left in Base64"),
        Start::Shell { .. } if first_line.contains("zsh") || first_line.contains("ksh") => {
            Err("it is for a shell other than bash or sh")
        }
        Start::Shell { .. } if behaviour.broken.is_some() => Err("bash cannot parse it"),
        Start::Shell { flags, .. } => {
            Ok(Shell { is_bash: first_line.contains("bash"), flags: flags.clone() })
        }
        Start::CloudConfig if runcmd.is_some() && behaviour.unread.is_none() => {
            Ok(Shell { is_bash: false, flags: String::new() })
        }
        Start::CloudConfig => Err(
            "it is a #cloud-config with no list under `runcmd`, and `ros-agent watch-cloud-init` can report on it",
        ),
        Start::Windows => Err("it is for Windows"),
        Start::Foreign => Err("it is no shell script; `ros-notify run` can start it"),
        Start::Broken(_) => {
            Err("its first line is broken, so it never runs; `ros-mock check` says how to mend it")
        }
    };
    let endings = || behaviour.endings.iter();
    let secrets =
        stack.plan.parameters().iter().filter(|it| it.no_echo || is_secret_name(&it.name));
    let made_secrets = stack.plan.secrets();
    let mut made_secrets = made_secrets.iter().filter_map(|it| it.as_str());
    let signals = behaviour.sites.iter().filter(|site| site.may_succeed).map(|site| site.slept);
    let healthy = endings().filter(|it| !it.status.is_failure()).map(|it| it.slept);
    let earlier =
        (0..stack.specs.len()).filter(|&it| script.starters().all(|own| stack.follows(own, it)));
    let head_start = awaited::head_start(stack, None, &Vec::from_iter(earlier));
    let mut read = stack.parameters_in(script.owner, script.property);
    read.extend(
        script.starters().flat_map(|it| stack.parameters_in(it, stack.key(it, Role::Parameters))),
    );
    ScriptFacts {
        resource: script.name.clone(),
        starters: script.starters().map(|it| stack.name(it).to_owned()).collect(),
        hosts: script.hosts().cloned().collect(),
        property: stack.property(script.owner, script.property).cloned(),
        limit: stack.plan.script_limit(&script.name),
        text: script.text.clone(),
        shell,
        guard: Guard::find(text),
        is_supervised: !behaviour.runs_without_handle.is_empty()
            || behaviour.sites.iter().any(|it| matches!(it.form, Form::Run(_) | Form::Submit)),
        waits: awaited::all(stack, script),
        command: (!script.is_user_data).then(|| command(stack, script)),
        gives_up_by_code: endings()
            .any(|it| matches!(it.cause, Cause::ErrExit(_)) || it.status.is_failure())
            && !endings().any(|it| matches!(it.last, Some(Last::Test(_)))),
        reboots: endings().any(|it| matches!(it.cause, Cause::Shutdown(_)))
            || ["reboot", "shutdown", "exit 193", "exit 194"].iter().any(|it| text.contains(it)),
        reads_a_secret: secrets.into_iter().any(|it| read.contains(&it.name))
            || made_secrets.any(|it| !it.is_empty() && text.contains(it)),
        runcmd,
        slept: signals.min().or(healthy.min()).unwrap_or(0),
        stack_time_left: stack
            .nesting
            .time_limit
            .filter(|_| stack.plan.has_a_default_timeout())
            .map(|it| it.saturating_sub(head_start)),
        hidden_commands: behaviour.hidden_commands.iter().copied().collect(),
        harmless_commands: behaviour.harmless_commands.clone().into_iter().collect(),
        syntax_error: behaviour.broken.as_ref().map(|it| it.code.origin(it.fault.at)),
        is_forced,
    }
}

/// `None` unless `runcmd` is a list with a dash before each entry.
fn runcmd(text: &str) -> Option<usize> {
    let at = CloudConfig::parse(text.as_bytes()).ok()?.section("runcmd")?.at();
    let line = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let dash = text.len() - text[line..].trim_start_matches(' ').len();
    text[dash..].starts_with("- ").then_some(dash)
}

fn command(stack: &Stack, script: &Script) -> CommandFacts {
    let invocations = script.starters().filter_map(|it| stack.invocation(it));
    let mut timers = script.starters().chain([script.owner]);
    let is_fixed =
        timers.all(|index| stack.parameters_in(index, stack.key(index, Role::Timeout)).is_empty());
    let patience =
        invocations.clone().map(|it| it.patience.map_or(u32::MAX, |it| it.seconds)).max();
    let longest = script.runs.iter().filter_map(|run| run.timeout).max();
    CommandFacts {
        timeout: longest.filter(|_| is_fixed).map(|it| it.min(patience.unwrap_or(it))),
        is_sync: invocations.clone().any(|it| it.is_awaited()),
        is_root: invocations.clone().all(|it| it.username.as_ref().is_none_or(|it| it == "root")),
        is_in_a_container: script.runs.iter().any(|run| {
            ["ContainerId", "ContainerName"]
                .iter()
                .any(|key| stack.property(run.starter, key).is_some())
        }),
    }
}

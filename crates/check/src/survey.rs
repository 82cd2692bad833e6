//! Each script of a template, with all that decides whether and how it can be guarded.

mod awaited;

use std::collections::BTreeSet;

use ros_model::spec::Repeat;
use ros_model::{Blueprint, Document, Error, Inputs, Role, SizeLimit, Spec, Text};
use ros_template::inspect::{Functions, Node};
use ros_template::{Plan, Template};

pub use self::awaited::Awaited;
use crate::guard::Guard;
use crate::script::{Encoding, Script};
use crate::shell::{Cache, Cause, Form, Last, Start};
use crate::stack::{Nesting, Stack};
use crate::{Options, on_a_large_stack, variants};

/// How many arms of Fn::If are each given a plan of their own.
const MAX_FORCED_PLANS: usize = 64;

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
    /// Whether conditions were forced to reach it, so that no parameters may give this very text.
    pub is_forced: bool,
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
}

/// Every script under every arm of Fn::If, in an order that an edit of their texts does not change.
///
/// # Errors
/// If the parameters are refused, so that there is no stack to look at.
pub fn survey(template: &dyn Document, options: &Options) -> Result<Vec<ScriptFacts>, Error> {
    let inputs = Inputs { invent: true, ..options.inputs.clone() };
    on_a_large_stack(|| survey_level(template, &Options { inputs: inputs.clone(), ..*options }, 0))
}

fn survey_level(
    template: &dyn Document,
    options: &Options,
    level: usize,
) -> Result<Vec<ScriptFacts>, Error> {
    let variants = variants::plans(template, options, &BTreeSet::new())?;
    let mut plans = Vec::from_iter(variants.into_iter().map(|it| (it.plan, false)));
    for (template, forced) in Template::of(template)
        .filter(|_| options.vary)
        .iter()
        .flat_map(|&it| arms(it).into_iter().map(move |arm| (it, arm)))
    {
        let takes_it = |(plan, _): &(Box<dyn Blueprint>, bool)| {
            let holding = Plan::of(&**plan).map(Plan::true_conditions).unwrap_or_default();
            forced.iter().all(|(name, value)| holding.contains(name) == *value)
        };
        if plans.len() < MAX_FORCED_PLANS
            && !plans.iter().any(takes_it)
            && let Ok(plan) = template.forced_plan(&options.inputs, &forced)
        {
            plans.push((Box::new(plan), true));
        }
    }
    let (nesting, mut cache) = (Nesting { level, ..Nesting::default() }, Cache::default());
    let (mut all, mut nested_seen) = (Vec::new(), BTreeSet::new());
    for (plan, is_forced) in &plans {
        let stack = Stack::new(&**plan, options.preinstalled, &nesting, &mut cache);
        all.extend(stack.scripts.iter().map(|it| facts(&stack, it, *is_forced)));
        for (index, spec) in stack.all_specs() {
            if let Spec::Stack(nested) = spec
                && std::ptr::eq(nested.template.source(), template.source())
                && let Some(body) = Template::of(&*nested.template)
                && nested_seen.insert(stack.name(index).to_owned())
            {
                let inputs =
                    Inputs { parameters: nested.parameters.clone(), ..options.inputs.clone() };
                let inner = ros_dialects::unpack(body)?;
                let look =
                    |inputs| survey_level(&*inner, &Options { inputs, ..*options }, level + 1);
                // What the parent passes may be a placeholder, which the child is free to refuse.
                let bare = Inputs { parameters: Default::default(), ..inputs.clone() };
                for mut script in look(inputs).or_else(|_| look(bare))? {
                    let names = script
                        .starters
                        .iter_mut()
                        .chain(&mut script.hosts)
                        .chain([&mut script.resource]);
                    names.for_each(|name| name.insert_str(0, &format!("{}/", stack.name(index))));
                    all.push(script);
                }
            }
        }
    }
    Ok(all)
}

/// The conditions under which each script, and each arm of an Fn::If in it, is used.
fn arms(template: &Template) -> Vec<Vec<(&str, bool)>> {
    fn collect<'a>(node: &'a Node, path: &[(&'a str, bool)], all: &mut Vec<Vec<(&'a str, bool)>>) {
        if let Some(("Fn::If", arguments)) = node.call()
            && let [condition, yes, no] = arguments.items()
            && let Some(name) = condition.as_str()
        {
            for (arm, value) in [(yes, true), (no, false)] {
                let path = [path, &[(name, value)]].concat();
                collect(arm, &path, all);
                all.push(path);
            }
        } else {
            let items = node.as_list().into_iter().flatten();
            items
                .chain(node.entries().map(|(_, it)| &it.value))
                .for_each(|it| collect(it, path, all));
        }
    }
    let mut all = Vec::new();
    for (_, entry) in template.section("Resources") {
        let properties = entry.value.get("Properties");
        let keys = ["UserData", "CommandContent", "CommandId", "TemplateBody"];
        let Some(text) = keys.iter().find_map(|key| properties?.get(key)) else { continue };
        let own = entry.value.get("Condition").and_then(Node::as_str).map(|name| (name, true));
        let path = Vec::from_iter(own);
        if text.get("Resources").is_none() {
            collect(text, &path, &mut all);
        }
        all.push(path);
    }
    all
}

fn facts(stack: &Stack, script: &Script, is_forced: bool) -> ScriptFacts {
    let (behaviour, text) = (&script.behaviour, script.text.as_str());
    let first_line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let shell = match &script.start {
        _ if script.encoding == Encoding::LeftEncoded => Err("it is left in Base64"),
        Start::Shell { .. } if first_line.contains("zsh") || first_line.contains("ksh") => {
            Err("it is for a shell other than bash or sh")
        }
        Start::Shell { .. } if behaviour.broken.is_some() => Err("bash cannot parse it"),
        Start::Shell { flags, .. } => {
            Ok(Shell { is_bash: first_line.contains("bash"), flags: flags.clone() })
        }
        Start::CloudConfig => {
            Err("it is a #cloud-config, which `ros-agent watch-cloud-init` can report on")
        }
        Start::Windows => Err("it is for Windows"),
        Start::Foreign => Err("it is no shell script; `ros-notify run` can start it"),
        Start::Broken(_) => Err("its first line is broken, so it never runs"),
    };
    let endings = || behaviour.endings.iter();
    let secrets = stack.plan.parameters().iter().filter(|it| it.no_echo);
    let mut readers =
        script.runs.iter().map(|run| (run.starter, stack.key(run.starter, Role::Parameters)));
    let mut read = stack.parameters_in(script.owner, script.property);
    read.extend(readers.by_ref().flat_map(|(index, key)| stack.parameters_in(index, key)));
    ScriptFacts {
        resource: script.name.clone(),
        starters: script.runs.iter().map(|run| stack.name(run.starter).to_owned()).collect(),
        hosts: script.runs.iter().flat_map(|run| run.hosts.clone()).collect(),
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
        reads_a_secret: secrets.into_iter().any(|it| read.contains(&it.name)),
        is_forced,
    }
}

fn command(stack: &Stack, script: &Script) -> CommandFacts {
    let invocations = script.runs.iter().filter_map(|run| match stack.spec(run.starter) {
        Some(Spec::RunCommand(_, it) | Spec::Invocation(it)) => Some(it),
        _ => None,
    });
    let mut timers = script.runs.iter().map(|run| run.starter).chain([script.owner]);
    let is_fixed =
        timers.all(|index| stack.parameters_in(index, stack.key(index, Role::Timeout)).is_empty());
    let patience =
        invocations.clone().map(|it| it.patience.map_or(u32::MAX, |it| it.seconds)).max();
    let longest = script.runs.iter().filter_map(|run| run.timeout).max();
    CommandFacts {
        timeout: longest.filter(|_| is_fixed).map(|it| it.min(patience.unwrap_or(it))),
        is_sync: invocations.clone().any(|it| it.sync && it.repeat == Repeat::Once),
        is_root: invocations.clone().all(|it| it.username.as_ref().is_none_or(|it| it == "root")),
    }
}

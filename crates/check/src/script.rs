//! The scripts of a stack: their text, whether they can start, and the hosts that run them.

use std::collections::BTreeSet;
use std::rc::Rc;

use ros_model::scaling::Launch;
use ros_model::spec::{Command, Invocation, Repeat, ScalingConfiguration};
use ros_model::{ImageScript, Kind, Role, Spec, Text};
use ros_shell::images::{Image, expects_more_than_a_system};
use ros_template::inspect::Node;

use crate::guard::Guard;
use crate::hosts;
use crate::resources::{MANY, Resources, launch};
use crate::shell::{Behaviour, Cache, Start, Surroundings};

/// Stands as the property of a script that builds an image.
const IMAGE_SCRIPT: &str = "the script";

pub(crate) struct Script {
    /// The resource that holds the text.
    pub owner: usize,
    pub name: String,
    pub property: &'static str,
    pub is_user_data: bool,
    pub text: Text,
    pub start: Start,
    pub encoding: Encoding,
    /// That of all its hosts, if it is a public one.
    pub image: Option<Image>,
    pub behaviour: Rc<Behaviour>,
    pub runs: Vec<ScriptRun>,
}

/// Whether the whole text went through Fn::Base64Encode.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Plain,
    /// And Cloud Assistant decodes it.
    Decoded,
    /// With nothing sure to decode it.
    LeftEncoded,
}

/// One resource's running of a script.
pub(crate) struct ScriptRun {
    /// The script starts once this resource does.
    pub starter: usize,
    /// The hosts that surely run it.
    pub hosts: Vec<String>,
    /// How often it can run, over all hosts.
    pub most_hosts: u32,
    /// After which Cloud Assistant kills it.
    pub timeout: Option<u32>,
    /// The resources and properties that decide the number of hosts.
    pub sized_by: Vec<(usize, &'static str)>,
}

impl Script {
    pub(crate) fn builds_an_image(&self) -> bool {
        self.property == IMAGE_SCRIPT
    }

    /// The guard that `fix` has given it, if that is made of shell. The walk does not see one.
    pub(crate) fn shell_guard(&self) -> Option<Guard> {
        Guard::find(self.text.as_str()).filter(|guard| guard.is_shell)
    }

    /// Whether it asks cloud-init if it has ended. A loop that sleeps is taken to poll for that too.
    pub(crate) fn waits_by_itself(&self) -> bool {
        let asks = ["cloud-init status", "boot-finished", "cloud-final"];
        asks.iter().any(|it| self.text.as_str().contains(it)) || self.behaviour.polls
    }

    fn placed(&self, resources: &Resources) -> hosts::Placed<'_> {
        let makers: Option<_> = self.hosts().map(|id| resources.stand_in.maker(id)).collect();
        hosts::Placed {
            text: &self.text,
            is_user_data: self.is_user_data,
            is_guessed: resources.is_guessed(self.owner, self.property),
            makers: makers.filter(|_| self.runs.iter().all(|run| !run.hosts.is_empty())),
        }
    }

    /// The hosts that surely run it.
    pub(crate) fn hosts(&self) -> impl Iterator<Item = &String> {
        self.runs.iter().flat_map(|run| &run.hosts)
    }

    /// The resources that have it run.
    pub(crate) fn starters(&self) -> impl Iterator<Item = usize> + Clone {
        self.runs.iter().map(|run| run.starter)
    }
}

pub(crate) fn all(resources: &Resources, cache: &mut Cache) -> Vec<Script> {
    let (mut scripts, mut has_parameters) = (Vec::new(), Vec::new());
    for (index, spec) in resources.all_specs() {
        let (content, command, runs) = match spec {
            Spec::Instances(instances) => {
                (instances.user_data.as_ref(), None, vec![boot(resources, index)])
            }
            Spec::ScalingConfiguration(configuration) => {
                (configuration.user_data.as_ref(), None, scale_out(resources, index, configuration))
            }
            Spec::RunCommand(command, invocation) => (
                Some(&command.content),
                Some(command),
                vec![invoke(resources, index, command, invocation)],
            ),
            Spec::Command(command) => {
                (Some(&command.content), Some(command), invocations(resources, index, command))
            }
            _ => continue,
        };
        let Some(content) = content.filter(|content| !content.trim().is_empty()) else { continue };
        let property = resources.key(index, Role::Script);
        let written =
            resources.plan.script(resources.name(index), &resources.stand_in).unwrap_or_default();
        let (text, encoding) = match (written.plain(), written.as_str() == content) {
            (Some(plain), true) => (plain.clone(), Encoding::LeftEncoded),
            (Some(plain), false) => (plain.clone(), Encoding::Decoded),
            (None, true) => (written, Encoding::Plain),
            // Base64 that is written out in the template.
            (None, false) => {
                let at = resources.property(index, property).map_or(0, |node| node.at);
                (Text::computed(content, at), Encoding::Plain)
            }
        };
        let start = match command {
            Some(command) if command.r#type != "RunShellScript" => Start::Windows,
            Some(command) if has_a_launcher(resources, command, &runs) => Start::Foreign,
            Some(_) => Start::of_command(text.as_str()),
            None => Start::of_user_data(text.as_str()),
        };
        has_parameters.push(command.is_some_and(|it| it.enable_parameter));
        let name = resources.name(index).into();
        scripts.push(Script {
            owner: index,
            name,
            property,
            is_user_data: command.is_none(),
            text,
            start,
            encoding,
            image: None,
            behaviour: Rc::default(),
            runs,
        });
    }
    // How a script behaves depends on its host, and so on the other scripts there.
    let surroundings = hosts::surroundings(
        resources,
        &Vec::from_iter(scripts.iter().map(|it| it.placed(resources))),
    );
    for ((script, surroundings), has_parameters) in
        scripts.iter_mut().zip(surroundings).zip(has_parameters)
    {
        script.image = surroundings.image;
        script.behaviour =
            cache.behaviour(script.text.as_str(), &script.start, has_parameters, surroundings);
    }
    scripts
}

/// Those that build the stack's images. No resource holds them, so they are given the first.
pub(crate) fn of_images(resources: &Resources, cache: &mut Cache) -> Vec<Script> {
    let mut scripts: Vec<Script> = Vec::new();
    for own in resources.plan.images().iter().filter(|_| !resources.specs.is_empty()) {
        let is_new = |it: &&ImageScript| scripts.iter().all(|other| other.name != it.name);
        let Some(build) = own.script.as_ref().filter(is_new) else { continue };
        let text = build.text.as_str();
        let start =
            if build.r#type == "RunShellScript" { Start::of_command(text) } else { Start::Windows };
        let is_prepared = build.has_the_repository || expects_more_than_a_system(text);
        let image =
            own.base.as_deref().and_then(Image::named).map(|it| it.prepared_if(is_prepared));
        let surroundings = Surroundings { image, ..Surroundings::default() };
        scripts.push(Script {
            owner: 0,
            name: build.name.clone(),
            property: IMAGE_SCRIPT,
            is_user_data: false,
            text: build.text.clone(),
            behaviour: cache.behaviour(text, &start, false, surroundings),
            start,
            encoding: Encoding::Plain,
            image,
            runs: Vec::new(),
        });
    }
    scripts
}

fn has_a_launcher(resources: &Resources, command: &Command, runs: &[ScriptRun]) -> bool {
    let mut invocations = runs.iter().filter_map(|run| resources.invocation(run.starter));
    command.launcher.is_some() || invocations.any(|it| it.launcher.is_some())
}

/// A run on hosts that cannot be counted.
fn uncounted(starter: usize) -> ScriptRun {
    ScriptRun { starter, hosts: Vec::new(), most_hosts: MANY, timeout: None, sized_by: Vec::new() }
}

fn boot(resources: &Resources, index: usize) -> ScriptRun {
    let hosts = resources.stand_in.instance_ids(index);
    // Whether a clone inherits user data is not known.
    let cloned = (0..resources.specs.len())
        .any(|i| resources.type_name(i).ends_with("Clone") && resources.follows(i, index));
    let most_hosts =
        if cloned || !is_size_known(resources, index) { MANY } else { hosts.len() as u32 };
    ScriptRun { hosts, most_hosts, sized_by: vec![(index, "MaxAmount")], ..uncounted(index) }
}

/// Whether the number of hosts that a resource makes is the one that a real stack would have.
fn is_size_known(resources: &Resources, maker: usize) -> bool {
    // A scaling group's size can change by itself.
    resources.kind(maker) != Kind::ScalingGroupEnable
        && !resources.is_guessed(maker, "MaxAmount")
        && !resources.is_refused(maker, "MaxAmount")
        && !resources.has_guessed_copies(resources.name(maker))
}

fn scale_out(
    resources: &Resources,
    index: usize,
    configuration: &ScalingConfiguration,
) -> Vec<ScriptRun> {
    let enabled = resources.all_specs().find_map(|(enabler, spec)| match spec {
        Spec::ScalingGroupEnable(enable) if enable.group_id == configuration.group_id => {
            Some((enabler, launch(resources.plan, &resources.specs, enable)))
        }
        _ => None,
    });
    let Some((enabler, Launch { group: Some((group, spec)), configuration, .. })) = enabled else {
        return vec![uncounted(index)];
    };
    let is_chosen = configuration.is_some_and(|(chosen, _)| chosen == index);
    vec![ScriptRun {
        starter: if is_chosen { enabler } else { index },
        hosts: if is_chosen { resources.stand_in.instance_ids(enabler) } else { Vec::new() },
        most_hosts: if resources.is_guessed(group, "MaxSize")
            || resources.is_refused(group, "MaxSize")
        {
            MANY
        } else {
            spec.max_size
        },
        timeout: None,
        sized_by: vec![(group, "MinSize"), (group, "DesiredCapacity")],
    }]
}

fn invoke(
    resources: &Resources,
    index: usize,
    command: &Command,
    invocation: &Invocation,
) -> ScriptRun {
    let hosts = invocation.instance_ids.clone();
    let makers: BTreeSet<_> = hosts.iter().map(|id| resources.stand_in.maker(id)).collect();
    let listed =
        resources.property(index, "InstanceIds").is_some_and(|node| node.as_list().is_some());
    let is_counted = |maker: &Option<usize>| match *maker {
        Some(maker) => is_size_known(resources, maker),
        None => listed,
    };
    let once = matches!(invocation.repeat, Repeat::Once | Repeat::NextRebootOnly);
    let counted = match hosts.is_empty() {
        true => is_surely_empty(resources, index),
        false => makers.iter().all(is_counted),
    };
    let is_bounded = once && !resources.has_guessed_copies(resources.name(index));
    // A group's size matters only where the command runs on all of it.
    let whole = |&maker: &usize| {
        !listed && resources.stand_in.instance_ids(maker).iter().all(|id| hosts.contains(id))
    };
    let sized_by = makers.iter().flatten().copied().filter(whole);
    ScriptRun {
        starter: index,
        most_hosts: match counted {
            _ if !is_bounded && !hosts.is_empty() => MANY,
            true => hosts.len() as u32,
            false => longest_list(resources, index).filter(|_| is_bounded).unwrap_or(MANY),
        },
        timeout: Some(invocation.timeout.unwrap_or(command.timeout)),
        sized_by: sized_by.map(|maker| (maker, "MaxAmount")).collect(),
        hosts,
    }
}

/// Whether InstanceIds, which came to nothing, is written so or is a parameter with that value.
/// Under a condition, an empty default is only a field that whoever makes that choice fills in.
fn is_surely_empty(resources: &Resources, index: usize) -> bool {
    let Some(ids) = resources.property(index, "InstanceIds") else { return false };
    let declaration = resources.declaration(resources.name(index));
    let is_conditional = declaration.is_some_and(|node| node.get("Condition").is_some());
    let parameters = resources.parameters_in(index, "InstanceIds");
    let is_parameter = |item: &Node| {
        item.get("Ref")
            .and_then(Node::as_str)
            .is_some_and(|name| parameters.iter().any(|it| it == name))
    };
    !resources.is_guessed(index, "InstanceIds")
        && ids.items().iter().all(|item| !is_conditional && is_parameter(item))
}

/// The MaxLength of the list parameter that InstanceIds is, if it is one.
fn longest_list(resources: &Resources, index: usize) -> Option<u32> {
    let name = resources.property(index, "InstanceIds")?.get("Ref")?.as_str()?;
    let parameter = resources.ros()?.template().declared("Parameters", name)?;
    parameter.get("Type")?.as_str().filter(|kind| *kind == "CommaDelimitedList")?;
    parameter.get("MaxLength")?.to_json().as_u64()?.try_into().ok()
}

/// The runs of a Command: by an Invocation, or by whatever else is given its id.
fn invocations(resources: &Resources, index: usize, command: &Command) -> Vec<ScriptRun> {
    let run = |other| match resources.spec(other) {
        Some(Spec::Invocation(invocation)) => invoke(resources, other, command, invocation),
        _ => uncounted(other),
    };
    let id = resources.plan.placeholder(resources.name(index), None);
    let is_given_it = |&other: &usize| {
        resources.reads(other, index)
            || matches!(resources.spec(other), Some(Spec::Invocation(it)) if it.command_id.as_deref() == id.as_str())
    };
    (0..resources.specs.len()).filter(is_given_it).map(run).collect()
}

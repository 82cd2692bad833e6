use ros_model::Blueprint;
use ros_template::Plan;
use ros_template::inspect::{Functions, Node, split_attribute};

use super::{Rule, Test};
use crate::finding::{Findings, Location, Severity};
use crate::shell::{Id, first_key};
use crate::stack::{Stack, Wait};

pub(super) const RULE: Rule = Rule {
    name: "missing-data-key",
    severity: Severity::Error,
    summary: "Data is read by an id that no signal has",
    test: Test::Ros(check),
};

fn check(stack: &Stack, plan: &Plan, findings: &mut Findings) {
    let template = plan.template();
    let resources = plan.resources().iter().map(|r| (&r.name, plan.declaration(&r.name)));
    let outputs = plan.outputs().iter().map(|o| (&o.name, template.declared("Outputs", &o.name)));
    for (owner, declaration) in resources.chain(outputs) {
        let Some(declaration) = declaration
            .filter(|node| node.get("Properties").is_none_or(|p| p.get("TemplateBody").is_none()))
        else {
            continue;
        };
        plan.walk(declaration, &mut |node| {
            if let Some((condition, key, at)) = read_of_data(node)
                && let Some(wait) = stack.waits.iter().find(|wait| wait.name == condition)
            {
                judge(stack, wait, &key, (owner, stack.position(at)), findings);
            }
        });
    }
    for script in &stack.scripts {
        for read in &script.behaviour.data_reads {
            if let Some(wait) =
                stack.waits.iter().find(|wait| stack.stand_in.mark(wait.index) == read.condition)
            {
                judge(stack, wait, &read.key, stack.locate(script, read.at), findings);
            }
        }
    }
}

/// The condition, the key and the key's place, if `node` reads one key of a condition's Data.
fn read_of_data(node: &Node) -> Option<(&str, String, usize)> {
    let (function, arguments) = node.call()?;
    let (key, data, at) = match (function, arguments.items()) {
        ("Fn::Jq", [_, filter, data]) => (first_key(filter.as_str()?)?.to_owned(), data, filter.at),
        ("Fn::GetJsonValue" | "Fn::Select", [key, data]) if key.call().is_none() => {
            (key.as_str().map_or_else(|| key.to_json().to_string(), str::to_owned), data, key.at)
        }
        _ => return None,
    };
    let (function, arguments) = data.call()?;
    let (condition, attribute) = match (function, arguments.items()) {
        ("Fn::GetAtt", [condition, attribute]) => (condition.as_str()?, attribute.as_str()?),
        ("Fn::GetAtt", [both]) => split_attribute(both.as_str()?)?,
        ("Fn::Sub", [text]) => {
            split_attribute(text.as_str()?.strip_prefix("${")?.strip_suffix('}')?)?
        }
        _ => return None,
    };
    (attribute == "Data").then_some((condition, key, at))
}

fn judge(stack: &Stack, wait: &Wait, key: &str, location: Location, findings: &mut Findings) {
    let most = stack.most_signals(wait, |_| true);
    let is_lost =
        stack.scripts.iter().any(|script| script.behaviour.unbounded.contains(&wait.mark));
    let ids: Vec<_> =
        stack.sites(wait).filter(|(_, site)| site.may_succeed).map(|(_, site)| &site.id).collect();
    let is_sent = |id: &&Id| match id {
        Id::Fixed(id) => id == key,
        Id::None => key.parse().is_ok_and(|number: u32| number >= 1 && number <= most),
        Id::Generated => false,
        Id::Unknown => true,
    };
    if most == 0 || is_lost || wait.has_outsiders() || ids.iter().any(is_sent) {
        return;
    }
    let message = format!("no signal to {} has the id {key:?}", wait.name);
    let help = match (ids.first(), key.parse::<u32>()) {
        (Some(Id::Generated), Ok(_)) if most > 1 => {
            "ros-notify makes up an id: add --no-id, and ROS numbers the signals".into()
        }
        (Some(Id::Generated), _) => format!("ros-notify makes up an id: add --id {key}"),
        (Some(Id::None), _) => format!(
            "signals without an id are numbered from \"1\": send \"id\": {key:?}, or read by number"
        ),
        _ => "Data is keyed by each signal's id: make the two agree".into(),
    };
    findings.add(location, [&message, "the value comes out empty, and nothing reports it", &help]);
}

//! Finds the ROS stack that will hang, from its template alone. Nothing is run.
//!
//! A template is evaluated with marks in place of the handles' URLs, once for each way that its
//! conditions can fall. Each script is then parsed and followed, to learn where those marks go. The
//! rules read the result. One that reports an error must have proof: a handle that goes anywhere
//! that cannot be followed is taken to be signalled as often as is needed.

pub mod deadline;
mod facts;
mod finding;
pub mod guard;
mod hosts;
mod marks;
mod outsiders;
mod properties;
mod resources;
mod rules;
mod script;
mod secrets;
mod shell;
mod spelling;
mod stack;
mod stand_in;
pub mod survey;
mod validator;
mod variants;

use std::collections::HashSet;
use std::sync::Arc;
use std::thread;

use ros_model::spec::NestedStack;
use ros_model::{Blueprint, Document, Error, Inputs, Spec};
use ros_template::Template;

pub use ros_model::Correction;

pub use crate::finding::{Finding, Severity};
use crate::rules::Test;
pub use crate::rules::{RULES, Rule};
use crate::stack::{Nesting, Stack};

/// The shell's parser recurses once for each level of nesting.
const STACK_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Parameters that are not given are made up, whatever `invent` says.
    pub inputs: Inputs,
    /// Whether the image already holds ros-notify and ros-agent.
    pub preinstalled: bool,
    /// Whether to try other values of the parameters that conditions test and that are not given.
    pub vary: bool,
}

/// What is wrong with a template, in the order of its lines.
///
/// # Errors
/// If the parameters are refused, so that there is no stack to look at.
pub fn check(template: &dyn Document, options: &Options) -> Result<Vec<Finding>, Error> {
    check_with_failing(template, options, &[])
}

/// Whether a bash script ends with an error on every path.
pub fn always_fails(script: &str) -> bool {
    on_a_large_stack(|| {
        let start = shell::Start::of_command(script);
        shell::Cache::default()
            .behaviour(script, &start, false, Default::default())
            .always_exits_badly()
    })
}

/// Like [`check`], for hosts on which the programs `failing` never succeed.
///
/// # Errors
/// As for [`check`].
pub fn check_with_failing(
    template: &dyn Document,
    options: &Options,
    failing: &[String],
) -> Result<Vec<Finding>, Error> {
    let inputs = Inputs { invent: true, ..options.inputs.clone() };
    let options = &Options { inputs, ..*options };
    let nesting = Nesting { failing: failing.to_vec(), ..Nesting::default() };
    let mut findings = on_a_large_stack(|| check_level(template, options, &nesting))?;
    findings.sort_by_key(|finding| (finding.position, finding.severity));
    Ok(findings)
}

fn on_a_large_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    thread::scope(|scope| {
        match thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &work) {
            Ok(running) => running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(),
        }
    })
}

fn check_level(
    template: &dyn Document,
    options: &Options,
    nesting: &Nesting,
) -> Result<Vec<Finding>, Error> {
    let mut all = Template::of(template).map(check_text).unwrap_or_default();
    let mut seen = HashSet::new();
    let mut nested_seen = HashSet::new();
    let mut scripts = shell::Cache::with_failing(&nesting.failing);
    for variant in variants::plans(template, options, &nesting.made_up)? {
        let plan: &dyn Blueprint = &*variant.plan;
        let stack = Stack::new(plan, options.preinstalled, nesting, &mut scripts);
        let (mut found, remarks) = (Vec::new(), plan.remarks(&stack.stand_in));
        for rule in RULES {
            let findings = &mut rule.findings(Template::around(template), &mut found);
            rule.test.apply(&stack, findings);
            for remark in remarks.iter().filter(|it| it.rule == rule.name) {
                findings.add_remark(plan.source(), remark);
            }
        }
        for (index, resource) in plan.resources().iter().enumerate() {
            if let (Some(Spec::Stack(nested)), Some(parent)) =
                (stack.spec(index), Template::of(template))
                && std::ptr::eq(nested.template.source(), template.source())
                && nested_seen.insert(resource.position)
            {
                let mut inner = check_nested(&stack, index, nested, options, nesting.level + 1);
                inner.retain(|found| !finding::is_allowed(parent, &resource.name, found.rule));
                found.extend(inner);
            }
        }
        let (images, known) = (stack.into_images(&mut scripts), found.len());
        for rule in rules::FOR_IMAGES {
            rule.test.apply(&images, &mut rule.findings(Template::around(template), &mut found));
        }
        // No host of this stack need have that image.
        found[known..].iter_mut().for_each(|it| it.is_proof = false);
        found.retain(|finding| seen.insert((finding.rule, finding.position, finding.severity)));
        for mut finding in found {
            if let Some(setting) = &variant.setting {
                finding.message += &format!(" (with {setting})");
            }
            all.push(finding);
        }
    }
    Ok(all)
}

/// Checks the stack that the resource at `index` makes.
fn check_nested(
    parent: &Stack,
    index: usize,
    nested: &NestedStack<Arc<dyn Document>>,
    options: &Options,
    level: usize,
) -> Vec<Finding> {
    let is_guessed = |name: &&String| {
        let all = parent.property(index, "Parameters");
        all.is_some_and(|all| parent.is_guess(parent.name(index), all.get(name).unwrap_or(all)))
    };
    let made_up = nested.parameters.keys().filter(is_guessed).cloned().collect();
    let inputs = Inputs { parameters: nested.parameters.clone(), ..options.inputs.clone() };
    let (time_limit, failing) = (parent.time_limit_of(index), parent.nesting.failing.clone());
    let nesting = Nesting { level, made_up, time_limit, failing };
    // What the parent passes may be a placeholder, which the child is free to refuse.
    let check =
        |it: Arc<dyn Document>| check_level(&*it, &Options { inputs, ..*options }, &nesting);
    let Some(template) = Template::of(&*nested.template) else { return Vec::new() };
    ros_dialects::unpack(template).and_then(check).unwrap_or_else(|_| check_text(template))
}

/// The rules that hold whatever the parameters.
fn check_text(template: &Template) -> Vec<Finding> {
    let mut found = Vec::new();
    for rule in RULES {
        if let Test::Text(test) = rule.test {
            test(template, &mut rule.findings(Some(template), &mut found));
        }
    }
    found
}

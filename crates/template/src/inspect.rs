//! What the checker needs beyond a plan: the document itself, every error rather than the first,
//! and text traced to the source. None of this is a stable interface.

use std::collections::BTreeSet;

use ros_model::{Blueprint, Source};
use serde_json::Value;

pub use crate::bind::as_typed;
use crate::error::{Error, Result};
pub use crate::eval::split_attribute;
use crate::eval::{Evaluator, sub_parts};
use crate::invent::Inventor;
pub use crate::node::{Entry, Functions, Kind, Misspelt, Node, Style, Written, parse, type_of};
use crate::prepare::Mode;
pub use crate::resource_types::inline_body;
use crate::scan::Scan;
pub use crate::scan::{AttributeRead, Use};
pub use crate::schema::{Names, Schema};
use crate::{Binding, Inputs, Parameter, Plan, Template, bind};

/// The names that an expression reads.
#[derive(Debug)]
pub struct Reads<'a> {
    pub parameters: Vec<&'a Binding>,
    /// As the plan names them.
    pub resources: Vec<String>,
}

/// A value for the last of `parameters`, each of which is a name and a declaration as ROS has them.
pub fn invent(parameters: &[(&str, Value)], inputs: &Inputs) -> Option<Value> {
    let all = Value::from_iter(parameters.iter().cloned());
    let source = Source::decode(all.to_string().as_bytes()).ok()?;
    let root = parse(&source).ok()?;
    let read = root.entries().map(|(name, entry)| Parameter::read(&source, name, entry).ok());
    let all = read.collect::<Option<Vec<_>>>()?;
    Inventor::new(&all, all.len().checked_sub(1)?, inputs.seed, inputs.region()).invent()
}

/// The names between `${` and `}` in the text of an Fn::Sub.
pub fn sub_variables(text: &str) -> impl Iterator<Item = &str> {
    sub_parts(text).into_iter().filter_map(|(_, variable)| variable)
}

impl Parameter {
    /// Whether its type and its constraints take `text`.
    pub fn allows(&self, text: &str) -> bool {
        self.accept(&text.into()).is_ok()
    }
}

impl Template {
    /// The values of its Parameters.
    pub fn bindings(&self, inputs: &Inputs) -> Result<Vec<Binding>> {
        bind::bind(self, inputs)
    }

    /// Every misuse of a name, under any condition, with the declaration that holds it.
    pub fn name_errors(&self) -> Vec<(&str, Error)> {
        let scans = self.scans(false);
        scans.flat_map(|(name, scan)| scan.errors.into_iter().map(move |it| (name, it))).collect()
    }

    /// Likewise each attribute that is read, but for those that are among the errors.
    pub fn attribute_reads(&self) -> Vec<(&str, AttributeRead)> {
        let reads = self.scans(true).flat_map(|(name, scan)| {
            scan.attributes.into_iter().flatten().map(move |read| (name, read))
        });
        // A local is scanned with each declaration that uses it.
        let mut seen = BTreeSet::new();
        reads.filter(|(_, read)| seen.insert((read.at, read.attribute.clone()))).collect()
    }

    /// The resources that `resource` depends on, under any condition.
    pub fn resources_used_by(&self, resource: &str) -> BTreeSet<String> {
        let scans = self.scans(false).filter(|(name, _)| *name == resource);
        scans.flat_map(|(_, scan)| scan.uses).map(|it| it.resource).collect()
    }

    fn scans(&self, with_attributes: bool) -> impl Iterator<Item = (&str, Scan<'_>)> {
        let sections = ["Conditions", "Rules", "Resources", "Outputs"].into_iter();
        let declarations =
            sections.flat_map(|section| self.section(section).map(move |it| (section, it)));
        declarations.map(move |(section, (name, Entry { value, .. }))| {
            let mut scan = Scan::new(self, None, value.get("Count").map(|_| 0));
            scan.attributes = with_attributes.then(Vec::new);
            match section {
                "Resources" => {
                    value.get("Count").into_iter().for_each(|count| scan.node(count, 0));
                    scan.resource(value);
                }
                "Outputs" => scan.output(value),
                _ => scan.node(value, 0),
            }
            (name, scan)
        })
    }

    /// A plan in spite of undefined names, which read as placeholders, and of cycles. The values
    /// given for the parameters in `made_up` count as invented.
    pub fn lenient_plan(&self, inputs: &Inputs, made_up: &BTreeSet<String>) -> Result<Plan> {
        Plan::new(self, inputs, Mode::Lenient { made_up, forced: &[] })
    }

    /// The same, with some conditions set to values that no one parameter may give them.
    pub fn forced_plan(&self, inputs: &Inputs, forced: &[(&str, bool)]) -> Result<Plan> {
        Plan::new(self, inputs, Mode::Lenient { made_up: &BTreeSet::new(), forced })
    }
}

impl Plan {
    /// The names of the conditions that hold, in the template's order.
    pub fn true_conditions(&self) -> Vec<&str> {
        let holds = |name: &&str| self.0.scope.conditions[*name].get() == Some(&true);
        self.template().section("Conditions").map(|(name, _)| name).filter(holds).collect()
    }

    /// The other resources that a resource names.
    pub fn uses(&self, resource: &str) -> &[Use] {
        self.0.uses.get(resource).map(Vec::as_slice).unwrap_or_default()
    }

    /// The names in the plan that a use comes to.
    pub fn used(&self, used: &Use) -> Vec<String> {
        self.0.scope.expand(&used.resource, used.index)
    }

    /// Calls `visit` on `node` and on all below it, but only along the `Fn::If` arms taken.
    pub fn walk<'a>(&self, node: &'a Node, visit: &mut impl FnMut(&'a Node)) {
        if let Some(("Fn::If", arguments)) = node.call()
            && let [condition, yes, no] = arguments.items()
            && let Ok(holds) = Evaluator::new(&self.0.scope, None).truth(condition)
        {
            return self.walk(if holds { yes } else { no }, visit);
        }
        visit(node);
        node.children().for_each(|child| self.walk(child, visit));
    }

    /// What `node` reads, through locals and Fn::Sub too. `owner` is the resource or the output
    /// that holds it.
    pub fn reads(&self, owner: &str, node: &Node) -> Reads<'_> {
        let mut scan = Scan::new(self.template(), Some(&self.0.scope), self.copy_index(owner));
        scan.node(node, 0);
        Reads {
            parameters: scan.parameters.iter().map(|&index| &self.parameters()[index]).collect(),
            resources: scan.uses.iter().flat_map(|used| self.used(used)).collect(),
        }
    }
}

//! Finds the names that a declaration uses, without evaluating it.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use ros_model::spelling::suggestion;

use crate::error::{Error, ErrorKind};
use crate::eval::{Evaluator, split_attribute, sub_parts};
use crate::node::{Functions, Kind, Node, type_of};
use crate::scope::{self, Meaning, PSEUDO_PARAMETERS, Scope};
use crate::{Template, resource_types};

const MAX_FUNCTION_DEPTH: usize = 20;
const MAX_LOCAL_DEPTH: usize = 5;
/// Enough to fix a template by, and few enough to find quickly in one made to be slow.
const MAX_ERRORS: usize = 100;
const MAX_ATTRIBUTES: usize = 500;

/// One use of a resource's name.
#[derive(Debug, Clone)]
pub struct Use {
    /// As declared: `A` for `A[0]`.
    pub resource: String,
    pub index: Option<usize>,
    pub depends_on: bool,
    pub at: usize,
}

/// One reading of an attribute whose name is written out.
#[derive(Debug, Clone)]
pub struct AttributeRead {
    /// A resource as declared, or a local.
    pub resource: String,
    pub attribute: String,
    pub at: usize,
}

pub(crate) struct Scan<'a> {
    template: &'a Template,
    /// Chooses the arm of each `Fn::If`. Without it both are read.
    scope: Option<&'a Scope>,
    /// The index of the copy being read, where `ALIYUN::Index` is valid.
    index: Option<usize>,
    locals_open: Vec<String>,
    locals_seen: HashSet<String>,
    pub uses: Vec<Use>,
    /// The parameters read, by their place in the template.
    pub parameters: BTreeSet<usize>,
    pub errors: Vec<Error>,
    /// Noted only if this is `Some`, since finding each place takes time.
    pub attributes: Option<Vec<AttributeRead>>,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(
        template: &'a Template,
        scope: Option<&'a Scope>,
        index: Option<usize>,
    ) -> Self {
        let (locals_open, locals_seen, uses, parameters, errors) = Default::default();
        let attributes = None;
        Self {
            template,
            scope,
            index,
            locals_open,
            locals_seen,
            uses,
            parameters,
            errors,
            attributes,
        }
    }

    pub(crate) fn resource(&mut self, declaration: &Node) {
        self.condition(declaration.get("Condition"));
        for item in declaration.get("DependsOn").map(Node::items).unwrap_or_default() {
            match item.as_str() {
                Some(name) => self.depends_on(name, item.at),
                None => {
                    let names = self.computed(item).unwrap_or_default();
                    let names =
                        names.as_array().map_or(std::slice::from_ref(&names), Vec::as_slice);
                    for name in names.iter().filter_map(|name| name.as_str()) {
                        self.depends_on(name, item.at);
                    }
                }
            }
        }
        let Some(properties) = declaration.get("Properties") else { return };
        match resource_types::inline_body(declaration) {
            None => self.node(properties, 0),
            Some(_) => {
                let others = properties.entries().filter(|(key, _)| *key != "TemplateBody");
                others.for_each(|(_, entry)| self.node(&entry.value, 0));
            }
        }
    }

    pub(crate) fn output(&mut self, declaration: &Node) {
        self.condition(declaration.get("Condition"));
        declaration.get("Value").into_iter().for_each(|value| self.node(value, 0));
    }

    pub(crate) fn node(&mut self, node: &Node, depth: usize) {
        let Some((function, argument)) = node.call() else {
            return node.children().for_each(|child| self.node(child, depth));
        };
        if depth >= MAX_FUNCTION_DEPTH {
            let why = format!("functions nest deeper than the limit of {MAX_FUNCTION_DEPTH}");
            return self.refuse(ErrorKind::InvalidSchema, node.at, why);
        }
        match (function, argument.items()) {
            ("Ref", [name]) => {
                if let Some(text) = self.name(name) {
                    self.reference("Ref", &text, &|| name.at);
                }
            }
            ("Fn::GetAtt", [both]) => {
                if let Some((name, attribute)) = both.as_str().and_then(split_attribute) {
                    self.attribute("Fn::GetAtt", name, Some(attribute), &|| both.at);
                }
            }
            ("Fn::GetAtt", [name, attribute, ..]) => {
                if let Some(text) = self.name(name) {
                    let is_declared = scope::resource(self.template, &text).is_some()
                        || self.template.declared("Locals", &text).is_some();
                    // The place is that of the name that may be wrong.
                    let at = if is_declared { attribute.at } else { name.at };
                    self.attribute("Fn::GetAtt", &text, attribute.as_str(), &|| at);
                }
            }
            ("Fn::Sub", [text, rest @ ..]) => self.sub(text, rest.first()),
            ("Fn::And" | "Fn::Or" | "Fn::Not", operands) => {
                operands.iter().for_each(|operand| self.condition(Some(operand)));
            }
            ("Fn::FindInMap", [mapping, ..]) => {
                if let Some(name) = mapping.as_str()
                    && self.template.declared("Mappings", name).is_none()
                {
                    let message = format!("Fn::FindInMap names {name}, which is not in Mappings");
                    self.undefined(&|| mapping.at, message, name, &["Mappings"]);
                }
            }
            ("Fn::If", [condition, yes, no]) => {
                self.condition(Some(condition));
                if let Some(Ok(holds)) = self.evaluator().map(|e| e.truth(condition)) {
                    return self.node(if holds { yes } else { no }, depth + 1);
                }
            }
            _ => {}
        }
        self.node(argument, depth + 1);
    }

    fn evaluator(&self) -> Option<Evaluator<'a>> {
        self.scope.map(|scope| Evaluator::new(scope, None).for_copy(self.index))
    }

    fn computed(&self, node: &Node) -> Option<serde_json::Value> {
        let evaluator = self.evaluator()?;
        let value = evaluator.eval(node).ok()?;
        // An error would quote it.
        (!evaluator.has_read_a_secret()).then(|| value.to_json())
    }

    fn name(&self, node: &Node) -> Option<String> {
        node.as_str().map(str::to_owned).or_else(|| Some(self.computed(node)?.as_str()?.to_owned()))
    }

    fn refuse(&mut self, kind: ErrorKind, at: usize, message: String) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(self.template.error(kind, at, message));
        }
    }

    fn undefined(&mut self, at: &dyn Fn() -> usize, message: String, name: &str, among: &[&str]) {
        if self.errors.len() < MAX_ERRORS {
            let template = self.template;
            let known = among.iter().flat_map(|section| template.section(section)).map(|(n, _)| n);
            let hint = suggestion(name, known.chain(PSEUDO_PARAMETERS));
            self.refuse(ErrorKind::InvalidTemplateReference, at(), message + &hint);
        }
    }

    fn condition(&mut self, node: Option<&Node>) {
        if let Some(node) = node
            && let Some(name) = node.get("Condition").unwrap_or(node).as_str()
            && self.template.declared("Conditions", name).is_none()
        {
            let message = format!("the condition {name} is not defined");
            self.undefined(&|| node.at, message, name, &["Conditions"]);
        }
    }

    fn depends_on(&mut self, name: &str, at: usize) {
        match scope::resource(self.template, name) {
            Some((resource, index)) => {
                let resource = resource.into();
                self.uses.push(Use { resource, index, depends_on: true, at });
            }
            None if name.is_empty() => {}
            None => {
                let message = format!("DependsOn names {name}, which is not a resource");
                self.undefined(&|| at, message, name, &["Resources"]);
            }
        }
    }

    fn reference(&mut self, by: &str, name: &str, at: &dyn Fn() -> usize) {
        match scope::meaning(self.template, name) {
            Some(Meaning::Pseudo) if name == "ALIYUN::Index" && self.index.is_none() => {
                let why =
                    "ALIYUN::Index is defined only in the Properties of a resource with Count";
                self.refuse(ErrorKind::InvalidTemplateReference, at(), why.into());
            }
            Some(Meaning::Pseudo) => {}
            Some(Meaning::Parameter(index)) => _ = self.parameters.insert(index),
            Some(Meaning::Local(local)) => self.local(name, local),
            Some(Meaning::Resource(resource, index)) => self.record(resource, index, at),
            None => {
                let message = format!("{by} names {name}, which is not a parameter or a resource");
                self.undefined(at, message, name, &["Parameters", "Resources", "Locals"]);
            }
        }
    }

    fn attribute(&mut self, by: &str, name: &str, attribute: Option<&str>, at: &dyn Fn() -> usize) {
        if let Some(local) = self.template.declared("Locals", name) {
            self.note_attribute(name, attribute, at);
            return self.local(name, local);
        }
        let Some((resource, index)) = scope::resource(self.template, name) else {
            let message = format!("{by} names {name}, which is not a resource");
            return self.undefined(at, message, name, &["Resources"]);
        };
        let kind = self.template.declared("Resources", resource).map_or("", type_of);
        match (resource_types::attributes(kind), attribute) {
            (Some(known), Some(attribute)) if !known.has(attribute) => {
                if self.errors.len() < MAX_ERRORS {
                    let hint = match suggestion(attribute, known.all()) {
                        hint if hint.is_empty() => {
                            format!("; it has {}", known.all().join(", "))
                        }
                        hint => hint,
                    };
                    let why = format!("{name} has no attribute {attribute}{hint}");
                    self.refuse(ErrorKind::InvalidTemplateAttribute, at(), why);
                }
            }
            _ => self.note_attribute(resource, attribute, at),
        }
        self.record(resource, index, at);
    }

    fn note_attribute(&mut self, resource: &str, attribute: Option<&str>, at: &dyn Fn() -> usize) {
        if let (Some(all), Some(attribute)) = (&mut self.attributes, attribute)
            && all.len() < MAX_ATTRIBUTES
        {
            all.push(AttributeRead {
                resource: resource.into(),
                attribute: attribute.into(),
                at: at(),
            });
        }
    }

    fn record(&mut self, name: &str, index: Option<usize>, at: &dyn Fn() -> usize) {
        let is_same = |used: &Use| used.resource == name && used.index == index && !used.depends_on;
        if !self.uses.iter().any(is_same) {
            self.uses.push(Use { resource: name.into(), index, depends_on: false, at: at() });
        }
    }

    fn local(&mut self, name: &str, local: &Node) {
        if self.locals_open.iter().any(|open| open == name) {
            let why = format!("the local {name} is defined by itself");
            self.refuse(ErrorKind::CircularDependency, local.at, why);
        } else if self.locals_open.len() >= MAX_LOCAL_DEPTH {
            let why = format!("locals nest deeper than the limit of {MAX_LOCAL_DEPTH}");
            self.refuse(ErrorKind::InvalidSchema, local.at, why);
        } else if self.locals_seen.insert(name.into()) {
            self.locals_open.push(name.into());
            self.node(local, 0);
            self.locals_open.pop();
        }
    }

    fn sub(&mut self, text: &Node, variables: Option<&Node>) {
        let template = self.template;
        let Kind::Text(scalar) = &text.kind else { return };
        if variables.is_some_and(|node| node.call().is_some()) {
            return;
        }
        let mut seen = HashSet::new();
        for (range, variable) in sub_parts(&scalar.text) {
            let Some(name) = variable else { continue };
            if variables.is_some_and(|map| map.entry(name).is_some()) || !seen.insert(name) {
                continue;
            }
            let at = || scalar.locate(template.source().text(), range.start);
            let dotted = split_attribute(name).filter(|(owner, _)| {
                owner.chars().all(|c| c.is_alphanumeric() || "_-[]".contains(c))
            });
            match (scope::meaning(template, name), dotted) {
                (Some(_), _) => self.reference("Fn::Sub", name, &at),
                (None, Some((owner, attribute))) => {
                    self.attribute("Fn::Sub", owner, Some(attribute), &at);
                }
                (None, None) => {
                    let message = format!(
                        "Fn::Sub has no value for ${{{name}}}; for the shell's variable write ${{!{name}}}"
                    );
                    self.undefined(&at, message, name, &["Parameters", "Resources"]);
                }
            }
        }
    }
}

//! All that is settled before any resource exists, and what each name then means.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use fastrand::Rng;
use serde_json::Value;

use crate::Template;
use crate::bind;
use crate::error::{ErrorKind, Result};
use crate::eval::Evaluator;
use crate::node::Node;
use crate::plausible::Plausible;
use crate::value::{self, Val};
use ros_model::{Binding, Inputs, Origin};

const MAX_EXPANDED_RESOURCES: usize = 300;
const MAX_ASSERTIONS: usize = 100;
/// How many sets of made-up values are tried against the Rules.
const MAX_DRAWS: usize = 200;

pub(crate) const PSEUDO_PARAMETERS: [&str; 8] = [
    "ALIYUN::StackName",
    "ALIYUN::StackId",
    "ALIYUN::Region",
    "ALIYUN::AccountId",
    "ALIYUN::TenantId",
    "ALIYUN::ResourceGroupId",
    "ALIYUN::Index",
    "ALIYUN::NoValue",
];

#[derive(Debug)]
pub(crate) struct Scope {
    pub template: Template,
    pub inputs: Inputs,
    pub bindings: Vec<Binding>,
    /// Filled on first use, since conditions may name each other in any order.
    pub conditions: HashMap<String, OnceLock<bool>>,
    pub copies: HashMap<String, Copies>,
    /// For the checker, which reports undefined names itself and must see past them.
    pub lenient: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Refuses what CreateStack would.
    Strict,
    /// For the checker. The parameters named were given values that are themselves made up.
    Lenient { made_up: &'a BTreeSet<String> },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Copies {
    Disabled,
    One,
    Counted(usize),
}

/// What a name stands for.
pub(crate) enum Meaning<'a> {
    Pseudo,
    Parameter(usize),
    Local(&'a Node),
    /// The declared name, and the index where one copy of a counted resource is meant.
    Resource(&'a str, Option<usize>),
}

pub(crate) fn meaning<'a>(template: &'a Template, name: &'a str) -> Option<Meaning<'a>> {
    let parameters = template.root().get("Parameters").and_then(Node::as_map);
    if PSEUDO_PARAMETERS.contains(&name) {
        Some(Meaning::Pseudo)
    } else if let Some(index) = parameters.and_then(|map| map.get_index_of(name)) {
        Some(Meaning::Parameter(index))
    } else if let Some(local) = template.declared("Locals", name) {
        Some(Meaning::Local(local))
    } else {
        resource(template, name).map(|(name, index)| Meaning::Resource(name, index))
    }
}

/// Splits `A` or `A[0]`, if the template declares such a resource.
pub(crate) fn resource<'a>(template: &Template, name: &'a str) -> Option<(&'a str, Option<usize>)> {
    if template.declared("Resources", name).is_some() {
        return Some((name, None));
    }
    let (declared, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    template.declared("Resources", declared)?.get("Count")?;
    Some((declared, Some(index.parse().ok()?)))
}

impl Scope {
    pub(crate) fn new(template: &Template, inputs: &Inputs, mode: Mode) -> Result<Self> {
        if let Some(transform) = template.root().get("Transform") {
            let message = "a template with a Transform is not simulated";
            return Err(template.error(ErrorKind::NotSimulated, transform.at, message));
        }
        let mut bindings = bind::bind(template, inputs)?;
        if let Mode::Lenient { made_up } = mode {
            for binding in bindings.iter_mut().filter(|binding| made_up.contains(&binding.name)) {
                binding.origin = Origin::Invented;
            }
        }
        let unset = template.section("Conditions").map(|(name, _)| (name.into(), OnceLock::new()));
        let mut scope = Self {
            template: template.clone(),
            inputs: inputs.clone(),
            bindings,
            conditions: unset.collect(),
            copies: HashMap::new(),
            lenient: matches!(mode, Mode::Lenient { .. }),
        };
        scope.satisfy_rules()?;
        let evaluator = Evaluator::new(&scope, None);
        for (name, entry) in template.section("Conditions") {
            evaluator.condition(name, entry.at)?;
        }
        scope.copies = scope.count_copies()?;
        Ok(scope)
    }

    fn satisfy_rules(&mut self) -> Result<()> {
        let Err(error) = self.check_rules() else { return Ok(()) };
        let mut rng = Rng::with_seed(self.inputs.seed);
        for _ in 0..if self.inputs.invent { MAX_DRAWS } else { 0 } {
            if !bind::redraw(&self.template, &self.inputs, &mut self.bindings, &mut rng) {
                break;
            }
            self.conditions.values_mut().for_each(|value| *value = OnceLock::new());
            if self.check_rules().is_ok() {
                return Ok(());
            }
        }
        Err(error)
    }

    fn check_rules(&self) -> Result<()> {
        let evaluator = Evaluator::new(self, None);
        let refuse = |at, why| Err(self.template.error(ErrorKind::StackValidationFailed, at, why));
        for (name, entry) in self.template.section("Rules") {
            if let Some(condition) = entry.value.get("RuleCondition")
                && !evaluator.truth(condition)?
            {
                continue;
            }
            let assertions = entry.value.get("Assertions").map(Node::items).unwrap_or_default();
            if assertions.len() > MAX_ASSERTIONS {
                return refuse(entry.at, format!("{name} has over {MAX_ASSERTIONS} assertions"));
            }
            for assertion in assertions {
                let Some(assert) = assertion.get("Assert") else {
                    return refuse(assertion.at, format!("an assertion of {name} has no Assert"));
                };
                if matches!(evaluator.eval(assert)?, Val::Bool(false)) {
                    let why = assertion.prose("AssertDescription");
                    let message = format!("the parameters break the rule {name}: {why}");
                    return refuse(assert.at, message.trim_end_matches([':', ' ']).into());
                }
            }
        }
        Ok(())
    }

    /// Whether a resource's or an output's Condition holds.
    pub(crate) fn is_enabled(&self, declaration: &Node) -> Result<bool> {
        declaration.get("Condition").map_or(Ok(true), |node| Evaluator::new(self, None).truth(node))
    }

    fn count_copies(&self) -> Result<HashMap<String, Copies>> {
        let refuse = |at, why| self.template.error(ErrorKind::StackValidationFailed, at, why);
        let mut all = HashMap::new();
        let mut total = 0_usize;
        for (name, entry) in self.template.section("Resources") {
            let (copies, number) = match entry.value.get("Count") {
                _ if !self.is_enabled(&entry.value)? => (Copies::Disabled, 0),
                None => (Copies::One, 1),
                Some(node) => {
                    let count = Evaluator::new(self, None).eval(node)?.to_json();
                    let count = value::integer(&count).and_then(|n| usize::try_from(n).ok());
                    let why = format!("the Count of {name} must be a whole number, 0 or more");
                    count.map(|n| (Copies::Counted(n), n)).ok_or_else(|| refuse(node.at, why))?
                }
            };
            total = total.saturating_add(number);
            if total > MAX_EXPANDED_RESOURCES {
                let why = format!(
                    "Count makes more resources than the limit of {MAX_EXPANDED_RESOURCES}"
                );
                return Err(refuse(entry.at, why));
            }
            all.insert(name.to_owned(), copies);
        }
        Ok(all)
    }

    /// The names in the plan that a declared resource, or one copy of it, comes to.
    pub(crate) fn expand(&self, declared: &str, index: Option<usize>) -> Vec<String> {
        match self.copies.get(declared) {
            Some(Copies::One) => vec![declared.into()],
            Some(&Copies::Counted(count)) => {
                let meant = (0..count).filter(|&copy| index.is_none_or(|index| index == copy));
                meant.map(|copy| format!("{declared}[{copy}]")).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn plausible<'a>(&'a self, owner: &'a str, kind: &'a str) -> Plausible<'a> {
        Plausible { seed: self.inputs.seed, region: self.inputs.region(), owner, kind }
    }

    /// A made-up Ref or attribute of a resource or a data source. An attribute that repeats a
    /// property, such as an account's name, has that property's value.
    pub(crate) fn placeholder(
        &self,
        name: &str,
        declaration: &Node,
        attribute: Option<&str>,
    ) -> Value {
        let kind = crate::template::type_of(declaration);
        let plausible = self.plausible(name, kind);
        let Some(attribute) = attribute else { return plausible.reference() };
        let made_up = plausible.attribute(attribute);
        let long = format!("{}{attribute}", kind.rsplit("::").next().unwrap_or_default());
        let property =
            declaration.get("Properties").and_then(|p| p.get(attribute).or(p.get(&long)));
        let evaluator = Evaluator::new(self, None).without_data_sources();
        match property.and_then(|node| evaluator.eval(node).ok()).map(|value| value.to_json()) {
            Some(value) if !value.is_null() && value.is_array() == made_up.is_array() => value,
            _ => made_up,
        }
    }
}

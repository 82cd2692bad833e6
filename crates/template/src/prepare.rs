//! Makes a [`Scope`]: binds the parameters, holds them to the Rules, and decides conditions and counts.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use fastrand::Rng;
use ros_model::{Inputs, Origin};

use crate::error::{ErrorKind, Result};
use crate::eval::Evaluator;
use crate::node::{self, Node};
use crate::scope::{Copies, Scope};
use crate::value::Val;
use crate::{Template, bind, convert};

const MAX_EXPANDED_RESOURCES: usize = 300;
const MAX_ASSERTIONS: usize = 100;
/// How many sets of made-up values are tried against the Rules.
const MAX_DRAWS: usize = 200;

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Refuses what CreateStack would.
    Strict,
    /// For the checker. The parameters named were given values that are themselves made up.
    /// The conditions in `forced` have those values, whatever the parameters.
    Lenient { made_up: &'a BTreeSet<String>, forced: &'a [(&'a str, bool)] },
}

impl Scope {
    pub(crate) fn new(template: &Template, inputs: &Inputs, mode: Mode) -> Result<Self> {
        if let Some(transform) = template.root().get("Transform") {
            let message = "a template with a Transform is not simulated";
            return Err(template.error(ErrorKind::NotSimulated, transform.at, message));
        }
        let mut bindings = bind::bind(template, inputs)?;
        if let Mode::Lenient { made_up, .. } = mode {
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
        if let Mode::Lenient { forced: forced @ [_, ..], .. } = mode {
            for (name, value) in &mut scope.conditions {
                let given = forced.iter().find(|(its, _)| its == name);
                *value = given.map_or_else(OnceLock::new, |&(_, value)| value.into());
            }
        }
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
                    let why = node::prose(assertion, "AssertDescription");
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
                    let count = convert::integer(&count).and_then(|n| usize::try_from(n).ok());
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
}

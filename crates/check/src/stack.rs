//! The waits and the scripts of one plan, and who can signal what.

use std::collections::HashSet;
use std::ops::Deref;

use ros_model::Kind;
use ros_template::{Plan, Position, Spec, spec};

use crate::outsiders::{Outsider, Outsiders};
use crate::resources::{MANY, Resources};
use crate::script::{self, Script};
use crate::shell::{Cache, Id, Site};

pub(crate) struct Stack<'a> {
    resources: Resources<'a>,
    pub preinstalled: bool,
    pub waits: Vec<Wait>,
    pub scripts: Vec<Script>,
}

impl<'a> Deref for Stack<'a> {
    type Target = Resources<'a>;

    fn deref(&self) -> &Resources<'a> {
        &self.resources
    }
}

/// A wait condition whose Handle is a handle.
pub(crate) struct Wait {
    pub index: usize,
    pub name: String,
    pub handle: usize,
    /// The number in its handle's marks.
    pub mark: usize,
    pub spec: spec::WaitCondition,
    pub outsiders: Vec<Outsider>,
}

impl Wait {
    /// The resources among its outsiders.
    pub(crate) fn outside_resources(&self) -> impl Iterator<Item = usize> {
        self.outsiders.iter().filter_map(|outsider| outsider.resource())
    }

    /// What happens when its signals do not come.
    pub(crate) fn hangs(&self) -> String {
        format!("{} waits {}, then the stack rolls back", self.name, seconds(self.spec.timeout))
    }
}

/// `1,800 s`.
pub(crate) fn seconds(count: u32) -> String {
    match count {
        ..1000 => format!("{count} s"),
        1000..1_000_000 => format!("{},{:03} s", count / 1000, count % 1000),
        _ => format!("{},{:03},{:03} s", count / 1_000_000, count / 1000 % 1000, count % 1000),
    }
}

impl<'a> Stack<'a> {
    pub(crate) fn new(plan: &'a Plan, preinstalled: bool, level: usize, cache: &mut Cache) -> Self {
        let resources = Resources::new(plan, level);
        let scripts = script::all(&resources, cache);
        let mut stack = Self { resources, preinstalled, waits: vec![], scripts };
        let outsiders = Outsiders::new(&stack);
        stack.waits = stack
            .all_specs()
            .filter_map(|(index, spec)| stack.wait(index, spec, &outsiders))
            .collect();
        stack
    }

    fn wait(&self, index: usize, spec: &Spec, outsiders: &Outsiders) -> Option<Wait> {
        let Spec::WaitCondition(spec) = spec else { return None };
        let handle =
            self.index(&spec.handle).filter(|&handle| self.kind(handle) == Kind::Handle)?;
        Some(Wait {
            index,
            name: self.name(index).into(),
            handle,
            mark: self.stand_in.mark(handle),
            spec: spec.clone(),
            outsiders: outsiders.of(self, &self.scripts, handle),
        })
    }

    /// Where a byte of a script is written.
    pub(crate) fn locate(&self, script: &Script, offset: usize) -> Position {
        self.position(script.text.locate(self.plan.template().source(), offset))
    }

    /// The waits that a script's text has the handle of.
    pub(crate) fn waits_of<'s>(&'s self, script: &'s Script) -> impl Iterator<Item = &'s Wait> {
        self.waits.iter().filter(|wait| script.mentions(wait.mark))
    }

    pub(crate) fn wait_of(&self, site: &Site) -> Option<&Wait> {
        self.waits.iter().find(|wait| site.handle == Some(wait.mark))
    }

    /// Each place where a wait's handle is signalled.
    pub(crate) fn sites<'s>(
        &'s self,
        wait: &'s Wait,
    ) -> impl Iterator<Item = (&'s Script, &'s Site)> {
        let all = self
            .scripts
            .iter()
            .flat_map(|script| script.behaviour.sites.iter().map(move |site| (script, site)));
        all.filter(|(script, site)| site.handle == Some(wait.mark) && !script.runs.is_empty())
    }

    /// The most signals that can count toward a wait, from the resources that have `started`.
    pub(crate) fn most_signals(&self, wait: &Wait, started: impl Fn(usize) -> bool) -> u32 {
        if wait.outsiders.iter().any(|outsider| outsider.resource().is_none_or(&started)) {
            return MANY;
        }
        let mut total = 0_u32;
        let mut ids = HashSet::new();
        for script in &self.scripts {
            for run in script.runs.iter().filter(|run| started(run.starter) && run.most_hosts > 0) {
                if script.behaviour.unbounded.contains(&wait.mark) {
                    return MANY;
                }
                let each = script.behaviour.most.get(&wait.mark).copied().unwrap_or(0);
                total = total.saturating_add(each.saturating_mul(run.most_hosts));
                let sites =
                    script.behaviour.sites.iter().filter(|site| site.handle == Some(wait.mark));
                ids.extend(
                    sites
                        .filter(|site| site.may_succeed)
                        .map(|site| &site.id)
                        .filter(|id| matches!(id, Id::Fixed(_))),
                );
            }
        }
        total.saturating_add(ids.len() as u32)
    }
}

//! The resources of one plan, evaluated. Each is known by its index in the plan.

use std::collections::BTreeSet;

use ros_model::scaling::{self, Launch};
use ros_model::{Blueprint, Error, Invalid, Kind, Position, Role, Spec, spec};
use ros_template::Plan;
use ros_template::inspect::Node;

use crate::finding::Location;
use crate::stand_in::StandIn;

/// Stands for a number of hosts or signals that has no known bound.
pub(crate) const MANY: u32 = u32::MAX;

/// A resource's typed properties, and those that are invalid.
pub(crate) type Read = Result<(Spec, Vec<Invalid>), Error>;

pub(crate) struct Resources<'a> {
    pub plan: &'a dyn Blueprint,
    pub stand_in: StandIn<'a>,
    pub specs: Vec<Read>,
    /// For each resource, all that must complete before it starts.
    before: Vec<BTreeSet<usize>>,
}

impl<'a> Resources<'a> {
    pub(crate) fn new(plan: &'a dyn Blueprint, level: usize) -> Self {
        let stand_in = StandIn::new(plan, level);
        let before: Vec<_> =
            (0..plan.resources().len()).map(|index| ancestors(plan, &stand_in, index)).collect();
        // A resource has more ancestors than any of them has, so groups are sized before use.
        let mut order: Vec<_> = (0..before.len()).collect();
        order.sort_by_key(|&index| before[index].len());
        let mut specs = Vec::from_iter(before.iter().map(|_| Ok((Spec::Other, vec![]))));
        for index in order {
            specs[index] = plan.read(&plan.resources()[index].name, &stand_in);
            match &specs[index] {
                Ok((Spec::Instances(it), _)) => _ = stand_in.make_servers(index, it.amount),
                Ok((Spec::ScalingGroupEnable(it), _)) => {
                    stand_in.make_servers(index, launch(plan, &specs, it).hosts);
                }
                _ => {}
            }
        }
        Self { plan, stand_in, specs, before }
    }

    pub(crate) fn index(&self, name: &str) -> Option<usize> {
        self.stand_in.indices.get(name).copied()
    }

    pub(crate) fn name(&self, index: usize) -> &'a str {
        &self.plan.resources()[index].name
    }

    pub(crate) fn kind(&self, index: usize) -> Kind {
        self.plan.types().kind(self.type_name(index))
    }

    pub(crate) fn type_name(&self, index: usize) -> &'a str {
        &self.plan.resources()[index].r#type
    }

    pub(crate) fn spec(&self, index: usize) -> Option<&Spec> {
        self.specs[index].as_ref().ok().map(|(spec, _)| spec)
    }

    /// How the resource at `index` runs a command, if it does.
    pub(crate) fn invocation(&self, index: usize) -> Option<&spec::Invocation> {
        self.spec(index)?.invocation()
    }

    pub(crate) fn all_specs(&self) -> impl Iterator<Item = (usize, &Spec)> {
        (0..self.specs.len()).filter_map(|index| Some((index, self.spec(index)?)))
    }

    /// Whether `later` cannot start until `earlier` is complete.
    pub(crate) fn follows(&self, later: usize, earlier: usize) -> bool {
        self.before[later].contains(&earlier)
    }

    pub(crate) fn position(&self, at: usize) -> Position {
        self.plan.source().position(at)
    }

    /// Its plan, if it is written in ROS's own language. What needs that finds nothing in another.
    pub(crate) fn ros(&self) -> Option<&'a Plan> {
        Plan::of(self.plan)
    }

    pub(crate) fn declaration(&self, resource: &str) -> Option<&'a Node> {
        self.ros()?.declaration(resource)
    }

    pub(crate) fn properties(&self, index: usize) -> Option<&'a Node> {
        self.declaration(self.name(index))?.get("Properties")
    }

    pub(crate) fn property(&self, index: usize, key: &str) -> Option<&'a Node> {
        self.properties(index)?.get(key)
    }

    pub(crate) fn key(&self, index: usize, role: Role) -> &'static str {
        self.plan.key(self.name(index), role)
    }

    /// Where a property is written, or else where its resource is.
    pub(crate) fn locate_property(&self, index: usize, key: &str) -> Location<'a> {
        let at = self.plan.place(self.name(index), key);
        (self.name(index), at.map_or(self.plan.resources()[index].position, |at| self.position(at)))
    }

    pub(crate) fn is_guessed(&self, index: usize, key: &str) -> bool {
        self.plan.is_guessed(self.name(index), key, &self.stand_in)
    }

    /// Whether a property is invalid, so that the spec has a default in its place.
    pub(crate) fn is_refused(&self, index: usize, key: &str) -> bool {
        let read = self.specs[index].as_ref();
        read.is_ok_and(|(_, invalid)| invalid.iter().any(|it| it.property == key))
    }

    /// Whether the number of a resource's copies is such a value.
    pub(crate) fn has_guessed_copies(&self, resource: &str) -> bool {
        let count = self.declaration(resource).and_then(|node| node.get("Count"));
        count.is_some_and(|count| self.is_guess(resource, count))
    }

    /// As [`Self::is_guessed`], for any expression in `resource`.
    pub(crate) fn is_guess(&self, resource: &str, node: &Node) -> bool {
        self.ros().is_some_and(|plan| plan.is_a_guess(resource, node, &self.stand_in))
    }

    pub(crate) fn parameters_in(&self, index: usize, key: &str) -> Vec<String> {
        self.plan.parameters_in(self.name(index), key, &self.stand_in)
    }

    /// Whether the properties of `reader` read the resource `read`. DependsOn does not count.
    pub(crate) fn reads(&self, reader: usize, read: usize) -> bool {
        let Some(plan) = self.ros() else { return false };
        let uses = plan.uses(self.name(reader)).iter().filter(|used| !used.depends_on);
        uses.flat_map(|used| plan.used(used)).any(|name| name == self.name(read))
    }
}

/// What enabling a scaling group launches. Resources are known by their indices.
pub(crate) fn launch<'s>(
    plan: &dyn Blueprint,
    specs: &'s [Read],
    enable: &spec::ScalingGroupEnable,
) -> Launch<'s, usize> {
    let ids = Vec::from_iter(plan.resources().iter().map(|it| plan.placeholder(&it.name, None)));
    let known = |index: usize| Some((index, ids[index].as_str()?, &specs[index].as_ref().ok()?.0));
    scaling::launch(enable, &Vec::from_iter((0..specs.len()).filter_map(known)))
}

fn ancestors(plan: &dyn Blueprint, stand_in: &StandIn, index: usize) -> BTreeSet<usize> {
    let (mut found, mut queue) = (BTreeSet::new(), vec![index]);
    while let Some(next) = queue.pop() {
        let direct =
            plan.resources()[next].depends_on.iter().map(|name| stand_in.indices[name.as_str()]);
        queue.extend(direct.filter(|&earlier| found.insert(earlier)));
    }
    found
}

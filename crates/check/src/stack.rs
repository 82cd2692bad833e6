//! The waits and the scripts of one plan, and who can signal what.

use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;

use ros_model::{Blueprint, Kind, Spec, spec};

use crate::finding::Location;
use crate::marks;
use crate::outsiders::Outsiders;
use crate::resources::{MANY, Resources};
use crate::script::{self, Script};
use crate::shell::{Cache, Id, Last, Site};

/// What CreateStack's TimeoutInMinutes and a nested stack's TimeoutMins are, unless given.
const DEFAULT_STACK_SECONDS: u32 = 3600;

/// Where a template stands among nested stacks.
pub(crate) struct Nesting {
    pub level: usize,
    /// The parameters to which its parent gives values that prove nothing.
    pub made_up: BTreeSet<String>,
    /// The seconds that its creation may take, if that is known.
    pub time_limit: Option<u32>,
    /// The programs that the user has made to fail.
    pub failing: Vec<String>,
}

impl Default for Nesting {
    fn default() -> Self {
        let time_limit = Some(DEFAULT_STACK_SECONDS);
        Self { level: 0, made_up: BTreeSet::new(), time_limit, failing: Vec::new() }
    }
}

pub(crate) struct Stack<'a> {
    resources: Resources<'a>,
    pub preinstalled: bool,
    pub nesting: &'a Nesting,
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
    /// The resources that may signal it other than through a script that we have read.
    pub outside_resources: Vec<usize>,
    /// A reader of the outputs, or a copy that the plan does not hold, may signal it at any time.
    pub is_exposed: bool,
}

impl Wait {
    pub(crate) fn has_outsiders(&self) -> bool {
        self.is_exposed || !self.outside_resources.is_empty()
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
    pub(crate) fn new(
        plan: &'a dyn Blueprint,
        preinstalled: bool,
        nesting: &'a Nesting,
        cache: &mut Cache,
    ) -> Self {
        let resources = Resources::new(plan, nesting.level);
        let scripts = script::all(&resources, cache);
        let mut stack = Self { resources, preinstalled, nesting, waits: vec![], scripts };
        let outsiders = Outsiders::new(&stack);
        stack.waits = stack
            .all_specs()
            .filter_map(|(index, spec)| stack.wait(index, spec, &outsiders))
            .collect();
        stack
    }

    /// The same, with the scripts that build its images in place of its own.
    pub(crate) fn into_images(self, cache: &mut Cache) -> Self {
        let scripts =
            if self.nesting.level == 0 { script::of_images(&self, cache) } else { Vec::new() };
        Self { scripts, waits: Vec::new(), ..self }
    }

    /// What fails if the script does, as the subject of a sentence.
    pub(crate) fn awaiter(&self, script: &Script) -> Option<&'a str> {
        if script.builds_an_image() { Some("the image's build") } else { self.sync_runner(script) }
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
            outside_resources: outsiders.of(self, &self.scripts, handle),
            is_exposed: outsiders.exposed.contains(self.name(handle)),
        })
    }

    /// Where a byte of a script is written.
    pub(crate) fn locate<'s>(&self, script: &'s Script, offset: usize) -> Location<'s> {
        (&script.name, self.position(script.text.locate(self.plan.source(), offset)))
    }

    /// The scripts whose text has a wait's handle.
    pub(crate) fn holders<'s>(&'s self, wait: &'s Wait) -> impl Iterator<Item = &'s Script> {
        let holds =
            |script: &&Script| marks::handles(script.text.as_str()).any(|it| it == wait.mark);
        self.scripts.iter().filter(holds)
    }

    /// The waits that a script's text has the handle of.
    pub(crate) fn waits_of<'s>(&'s self, script: &'s Script) -> impl Iterator<Item = &'s Wait> {
        let marks = BTreeSet::from_iter(marks::handles(script.text.as_str()));
        self.waits.iter().filter(move |wait| marks.contains(&wait.mark))
    }

    pub(crate) fn wait_of(&self, site: &Site) -> Option<&Wait> {
        self.waits.iter().find(|wait| site.handle == Some(wait.mark))
    }

    /// Each place where a wait's handle is signalled.
    pub(crate) fn sites<'s>(
        &'s self,
        wait: &'s Wait,
    ) -> impl Iterator<Item = (&'s Script, &'s Site)> {
        let scripts = self.scripts.iter().filter(|script| !script.runs.is_empty());
        scripts.flat_map(|script| script.behaviour.sites_of(wait.mark).map(move |it| (script, it)))
    }

    /// The seconds that the nested stack at `index` may take, if that is known.
    pub(crate) fn time_limit_of(&self, index: usize) -> Option<u32> {
        if self.is_guessed(index, "TimeoutMins") {
            return None;
        }
        let properties = self.ros()?.properties(self.name(index), &self.stand_in).ok()?;
        let Some(minutes) = properties.get("TimeoutMins") else {
            return Some(DEFAULT_STACK_SECONDS);
        };
        let minutes = minutes.as_f64().or_else(|| minutes.as_str()?.parse().ok())?;
        Some((minutes * 60.0) as u32)
    }

    /// The resource that fails if the script does: a Sync command that runs it now, on some host.
    pub(crate) fn sync_runner(&self, script: &Script) -> Option<&'a str> {
        let mut runs = script.runs.iter().filter(|run| !run.hosts.is_empty());
        let run = runs.find(|run| {
            self.invocation(run.starter).is_some_and(spec::Invocation::is_awaited)
                && !self.is_guessed(run.starter, "Sync")
        })?;
        Some(self.name(run.starter))
    }

    /// The doubtful commands whose exit code becomes that of a Sync command or of `ros-notify run`.
    pub(crate) fn deciding_commands(&self, script: &Script) -> impl Iterator<Item = Last> {
        let behaviour = &script.behaviour;
        let counts = behaviour.wraps_itself || self.awaiter(script).is_some();
        let own = behaviour.endings.iter().filter(move |_| counts).filter_map(|it| it.last);
        own.chain(behaviour.wrapped_lasts.iter().copied())
    }

    /// A wait of `script` that cannot be met, since the script and perhaps others are lost to it.
    /// `is_lost` says so of a script and the mark of a handle.
    pub(crate) fn starved_wait<'s>(
        &'s self,
        script: &'s Script,
        is_lost: impl Fn(&Script, usize) -> bool,
    ) -> Option<&'s Wait> {
        self.waits_of(script).filter(|wait| is_lost(script, wait.mark)).find(|wait| {
            let others = self.scripts.iter().filter(|other| !is_lost(other, wait.mark));
            self.most_signals_from(others, wait, |_| true) < self.least_count(wait)
        })
    }

    /// Its Count, or 1 where the user has yet to choose that.
    pub(crate) fn least_count(&self, wait: &Wait) -> u32 {
        if self.is_guessed(wait.index, "Count") { 1 } else { wait.spec.count }
    }

    /// The most signals that can count toward a wait, from the resources that have `started`.
    pub(crate) fn most_signals(&self, wait: &Wait, started: impl Fn(usize) -> bool) -> u32 {
        self.most_signals_from(self.scripts.iter(), wait, started)
    }

    fn most_signals_from<'s>(
        &self,
        scripts: impl Iterator<Item = &'s Script>,
        wait: &Wait,
        started: impl Fn(usize) -> bool,
    ) -> u32 {
        if wait.is_exposed || wait.outside_resources.iter().any(|&it| started(it)) {
            return MANY;
        }
        let mut total = 0_u32;
        let mut ids = HashSet::new();
        for script in scripts {
            for run in script.runs.iter().filter(|run| started(run.starter) && run.most_hosts > 0) {
                if script.behaviour.unbounded.contains(&wait.mark) {
                    return MANY;
                }
                let each = script.behaviour.most.get(&wait.mark).copied().unwrap_or(0);
                total = total.saturating_add(each.saturating_mul(run.most_hosts));
                let sent = script.behaviour.successes(wait.mark).map(|site| &site.id);
                ids.extend(sent.filter(|id| matches!(id, Id::Fixed(_))));
            }
        }
        total.saturating_add(ids.len() as u32)
    }
}

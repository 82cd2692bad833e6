//! How what the sandbox lacks spreads through one job: by variables, files and decisions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use ros_model::{Cause, Mistake};

use super::host::Host;
use super::omissions::{Omission, Reach};
use super::outline::{Branch, Outline};
use super::record::Place;
use super::remedies::Needs;
use super::step::{Step, Taint};

/// Twice what any host accepts as a script.
const MAX_SCRIPT: u64 = 64 << 10;

/// A decision that a real server might have made otherwise.
struct Guard {
    file: String,
    block: usize,
    branch: Branch,
    taint: Taint,
}

#[derive(Default)]
pub(super) struct Flow {
    variables: HashMap<String, Taint>,
    files: HashMap<PathBuf, Taint>,
    /// A path that it did not take might have ended the script well.
    pub might_have_ended: Taint,
    /// A path that it did not take, or a program that did not run, might have signalled.
    pub might_have_signalled: Taint,
    /// Those that no script means to make, since they were last taken.
    pub mistakes: Vec<Mistake>,
    pub needs: Needs,
    /// Whether a handle is in the environment, for any program to use.
    exports_a_handle: bool,
    has_sourced: bool,
    /// The names on which a script of the user's has failed, as `nginx` in `yum install nginx`.
    denied: HashMap<String, Taint>,
}

/// The scripts that one bash has read, and the decisions in them that are in doubt.
#[derive(Default)]
pub(super) struct Decisions {
    outlines: HashMap<String, Rc<Outline>>,
    guards: Vec<Guard>,
}

impl Decisions {
    /// Gives the script that is no file, as that of `bash -c`.
    pub(super) fn set_text(&mut self, text: &str) {
        self.outlines.insert(String::new(), Rc::new(Outline::of(text)));
    }

    pub(super) fn outline(&mut self, file: &str, folder: &str) -> Rc<Outline> {
        let read = || {
            let path = std::path::Path::new(folder).join(file);
            let is_fit = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SCRIPT);
            let text = is_fit.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
            Rc::new(Outline::of(&String::from_utf8_lossy(&text)))
        };
        self.outlines.entry(file.to_owned()).or_insert_with(read).clone()
    }

    pub(super) fn holds_a_handle(&self) -> bool {
        self.outlines.values().any(|outline| outline.holds_a_handle)
    }

    pub(super) fn has_function(&self, name: &str) -> bool {
        self.functions().any(|it| it == name)
    }

    pub(super) fn has_wrapper(&self, name: &str) -> bool {
        self.outlines.values().any(|outline| outline.wrappers.contains(name))
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &str> {
        self.outlines.values().flat_map(|outline| outline.function_names())
    }

    /// What the decisions that govern `places` rest on. Those that have been left behind are dropped.
    pub(super) fn guard_at(&mut self, places: &[Place]) -> Taint {
        let governs = |it: &Guard| {
            places.iter().any(|at| at.file == it.file && it.branch.lines.contains(&at.line))
        };
        self.guards.retain(governs);
        // The latest decision is the nearest cause, so of two alike it is the one that is named.
        self.guards.iter().rev().fold(Taint::default(), |taint, guard| taint.with(&guard.taint))
    }
}

impl Flow {
    /// What the variables and files that a step reads rest on.
    pub(super) fn read_by(&self, step: &Step) -> Taint {
        let variables = step.command.reads.iter().filter_map(|name| self.variables.get(name));
        let needed = if self.files.is_empty() { Vec::new() } else { step.command.needed() };
        let files = needed.iter().filter_map(|path| self.files.get(path));
        variables.chain(files).fold(Taint::default(), |all, one| all.with(one))
    }

    /// Whether a variable that is not set might be on a server.
    pub(super) fn may_lack(&self, name: &str) -> bool {
        self.has_sourced && name.len() > 1 && !name.contains(|it: char| it.is_lowercase())
            || name.ends_with("_HOME")
    }

    /// A script may put up with an injected failure, and fail later for what that left undone.
    pub(super) fn follow_injections(&mut self, step: &mut Step) {
        let names = step.command.operands().map(str::to_owned);
        match (step.is_replaced, step.status) {
            (true, Some(0)) => names.for_each(|name| _ = self.denied.remove(&name)),
            (true, _) => self.denied.extend(names.skip(1).map(|name| (name, step.taint.clone()))),
            (false, Some(1..)) => {
                let mut names = names.chain([step.command.program().to_owned()]);
                let denied = names.find_map(|name| self.denied.get(&name)).cloned();
                step.taint.add(&denied.unwrap_or_default());
            }
            _ => {}
        }
    }

    /// Takes in a step that has ended.
    pub(super) fn absorb(&mut self, step: &Step, decisions: &mut Decisions, host: &mut Host) {
        let (all, program) = (step.taint.with(&step.guard), step.command.program());
        self.has_sourced |= matches!(program, "source" | ".");
        self.exports_a_handle |= program == "export" && step.holds_a_handle();
        self.variables.extend(step.command.assigns.iter().map(|name| (name.clone(), all.clone())));
        self.mistakes.extend(step.firm_mistake());
        self.needs.note(step);
        let written = step.command.written();
        host.note_made(&written);
        let cause = match &step.taint.0 {
            Some(cause @ (Cause::Gap(_) | Cause::Injected(_))) => cause,
            Some(_) => return self.guard_branches(step, decisions, host),
            None => return,
        };

        let kept = written.into_iter().filter(|path| !path.starts_with("/dev") && !path.is_dir());
        self.files.extend(kept.map(|path| (path, step.taint.clone())));
        let runs_a_gap = step.status == Some(127)
            || matches!(program, "bash" | "sh")
            || step.command.words.first().is_some_and(|it| it.contains('/'));
        let is_only_text = matches!(program, "" | "echo" | "printf" | "cat" | "export" | "local");
        if step.holds_a_handle() && !is_only_text || self.exports_a_handle && runs_a_gap {
            self.might_have_signalled.add(&step.taint);
        }
        if let Cause::Gap(gap) = cause
            && step.status != Some(0)
            && !step.is_tested
        {
            // What it would have made is missing too.
            let is_a_copy = matches!(program, "cp" | "mv" | "ln" | "mkdir");
            let reach = if is_a_copy
                || step.command.is_plain()
                    && !matches!(program, "cd" | "tar" | "unzip")
                    && !runs_a_gap
            {
                Reach::Named
            } else {
                Reach::Anywhere
            };
            if !matches!(gap.lack, ros_model::Lack::Absent(_)) {
                host.add(Omission::new(
                    gap.lack.clone(),
                    reach,
                    step.command.operands().last().filter(|_| is_a_copy),
                ));
            }
        }
        self.guard_branches(step, decisions, host);
    }

    fn guard_branches(&mut self, step: &Step, decisions: &mut Decisions, host: &mut Host) {
        for Place { file, line } in &step.places {
            let Some(outline) = decisions.outlines.get(file).cloned() else { continue };
            if outline.is_unknown() {
                // With no text to go by, any test may have decided all that follows.
                if (step.status != Some(0) || step.command.is_a_test())
                    && matches!(step.taint.0, Some(Cause::Gap(_)))
                {
                    self.might_have_ended.add(&step.taint);
                }
                continue;
            }
            for block in outline.decided_at(*line) {
                if let Some(known) =
                    decisions.guards.iter_mut().find(|it| it.file == *file && it.block == block)
                {
                    known.taint.add(&step.taint);
                    continue;
                }
                let (branch, taint) = (outline.branch(block), step.taint.clone());
                for name in &branch.assigns {
                    self.variables.entry(name.clone()).or_default().add(&taint);
                }
                let is_in_doubt = !matches!(taint.0, Some(Cause::Template(_)));
                if branch.may_end_well && is_in_doubt {
                    self.might_have_ended.add(&taint);
                }
                if branch.may_signal && is_in_doubt {
                    self.might_have_signalled.add(&taint);
                }
                if let Some(Cause::Gap(gap)) = &taint.0 {
                    host.add(Omission::new(
                        gap.lack.clone(),
                        Reach::Named,
                        branch.paths.iter().map(String::as_str),
                    ));
                }
                decisions.guards.push(Guard { file: file.clone(), block, branch, taint });
            }
        }
    }
}

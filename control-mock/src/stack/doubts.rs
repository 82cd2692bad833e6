//! Who could signal a handle, and whether the simulation left any of them out.

use super::{Resource, Script, Stack, State, Step};

impl Stack {
    /// The indexes of the scripts that were given the handle at `handle`.
    pub(crate) fn senders(&self, handle: &str) -> Vec<usize> {
        let Some(url) = self.handle_url(handle) else { return Vec::new() };
        let given = |script: &Script| {
            self.options.user_data.is_some() || script.text().contains(&url.signature)
        };
        (0..self.scripts.len()).filter(|&index| given(&self.scripts[index])).collect()
    }

    /// The resources that read the handle at `path` and never started, so could not signal it.
    pub(crate) fn unstarted_senders(
        &self,
        handle: &str,
    ) -> impl Iterator<Item = (&String, &Resource)> {
        self.resources.iter().filter(move |(_, resource)| {
            matches!(resource.step, Step::Pending | Step::Undecided)
                && resource.r#type != super::CONDITION_TYPE
                && resource.depends_on.iter().any(|other| other == handle)
        })
    }

    /// The unfinished resources that `resource` waits for, directly or through pending ones.
    pub(crate) fn blockers<'a>(&'a self, resource: &'a Resource) -> Vec<&'a String> {
        let (mut seen, mut queue) = (Vec::new(), vec![resource]);
        while let Some(next) = queue.pop() {
            for path in &next.depends_on {
                if !seen.contains(&path) {
                    seen.push(path);
                    queue.extend(self.resources.get(path).filter(|it| it.step == Step::Pending));
                }
            }
        }
        let blocks = |it: &Resource| match it.step {
            Step::Pending | Step::Dropped => false,
            Step::Working | Step::Undecided => true,
            Step::Done => it.has_failed(),
        };
        seen.retain(|path| self.resources.get(*path).is_some_and(blocks));
        seen
    }

    /// Values that the handle's scripts were given, for which ours are only stand-ins.
    pub(super) fn doubts_about_senders(&self, handle: &str) -> Vec<String> {
        let mut doubts: Vec<_> = self
            .senders(handle)
            .into_iter()
            .flat_map(|index| self.doubts_about(&self.scripts[index].resource))
            .collect();
        doubts.dedup();
        doubts
    }

    /// What the script of the resource at `path` went without.
    pub(super) fn doubts_about(&self, path: &str) -> Vec<String> {
        let Some(resource) = self.resources.get(path) else { return Vec::new() };
        // These may have been meant to install something on its host.
        let installers = resource.depends_on.iter().filter_map(|other| {
            let r#type = &self.resources.get(other)?.r#type;
            (r#type.starts_with("MODULE::") || r#type == "ALIYUN::OOS::Execution")
                .then(|| format!("{other} ({type})"))
        });
        let needs = resource
            .borrowed
            .iter()
            .cloned()
            .chain(installers.filter(|_| resource.borrowed.is_empty()));
        let hurried =
            self.scripts.iter().any(|it| it.resource == path && it.hurried && !it.succeeded());
        let doubts = needs.map(|source| format!("{path} needs {source}, which is not simulated"));
        let hurried = hurried.then(|| format!("{path} was computing or pausing on the real clock, which only --real-time waits out"));
        doubts.chain(hurried).collect()
    }

    /// What might have signalled the handle on real ROS but did not run here.
    pub(super) fn unsimulated_senders(&self, handle: &str, seen: &mut Vec<String>) -> Vec<String> {
        let Some(url) = self.handle_url(handle) else { return Vec::new() };
        if seen.iter().any(|earlier| earlier == handle) {
            return Vec::new();
        }
        seen.push(handle.to_owned());

        let mut doubts = Vec::new();
        for (path, resource) in &self.resources {
            let given = resource.depends_on.iter().any(|other| other == handle);
            let why = match &resource.state {
                // A module or a stack by URL may be given the handle's Ref and no more.
                State::Placeholder
                    if resource.mentions(&url.signature) || given && resource.mentions(handle) =>
                {
                    format!("is a {}, which is not simulated", resource.r#type)
                }
                _ => continue,
            };
            doubts.push(format!("its signal would come from {path}, which {why}"));
        }
        for script in self.senders(handle).into_iter().map(|index| &self.scripts[index]) {
            if let Some((stub, _)) = script.handed_over.iter().find(|it| it.1 == url.signature) {
                doubts.push(format!(
                    "{} left its signal to {stub}, which is a stub",
                    script.resource
                ));
            }
            if let Some(why) = &script.not_run {
                doubts.push(format!("its signal would come from {}, which {why}", script.resource));
            }
        }
        for (path, sender) in self.unstarted_senders(handle) {
            for blocker in self.blockers(sender).into_iter().chain([path]) {
                let undecided = match &self.resources[blocker] {
                    Resource { step: Step::Undecided, .. } => true,
                    Resource { state: State::Wait(wait), .. } => {
                        !self.unsimulated_senders(&wait.handle, seen).is_empty()
                    }
                    _ => false,
                };
                if undecided {
                    doubts.push(format!(
                        "its signal would come from {path}, and {blocker} has no verdict"
                    ));
                }
            }
        }
        doubts.dedup();
        doubts
    }
}

//! A run of one template, checked and ready to be made any number of times.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use ros_check::survey::survey;
use ros_engine::{Identity, Options, Source, Update, View};
use ros_model::{ErrorKind, Inputs, ResourcePath};
use ros_sim::{Fault, Faults, Scenario};
use ros_verdict::Origin;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::check::{self, Foreseen};
use super::flags::HostFlags;
use super::inputs;
use super::template_file::{self, TemplateFile};

/// What the flags of `up`, or a case of `test`, ask for.
#[derive(Debug, Clone, Default)]
pub(super) struct Request {
    pub template: PathBuf,
    /// It chooses among the templates of a project.
    pub template_name: Option<String>,
    pub parameters: BTreeMap<String, Value>,
    pub region: Option<String>,
    pub updates: Vec<Change>,
    pub timeout_minutes: Option<u32>,
    pub compute_nest: Vec<(String, String)>,
    pub faults: Vec<Fault>,
    pub seed: u64,
    pub simulation: HostFlags,
    /// How each step starts that may go wrong in a rehearsal, and why it may.
    pub accepted_steps: Vec<(String, String)>,
}

/// One update. What it does not name stays as it was.
#[derive(Debug, Clone, Default)]
pub(super) struct Change {
    pub template: Option<PathBuf>,
    pub parameters: BTreeMap<String, Value>,
}

#[derive(Clone, Default)]
pub(super) struct Trial {
    pub identity: Identity,
    /// The creation, and then each update.
    pub steps: Vec<(Source, Options)>,
    pub files: Files,
    pub faults: Vec<Fault>,
    pub seed: u64,
    pub simulation: HostFlags,
    pub accepted_steps: Vec<(String, String)>,
}

/// The text of each step's template, and where it came from.
#[derive(Clone, Default)]
pub(super) struct Files(Vec<(String, PathBuf)>);

impl Files {
    pub(super) fn origin(&self, stack: &View) -> Option<Origin> {
        let (_, path) = self.0.iter().rfind(|(template, _)| template == stack.template())?;
        Some(template_file::origin(path))
    }
}

pub(super) enum Prepared {
    Ready(Box<Trial>),
    /// No part of it can be run, for this reason.
    NotSimulated(String),
    /// ROS would refuse it, for an error among the findings.
    Refused,
}

impl Request {
    /// Checks every step before the first one runs. `show` is given the checker's errors.
    pub(super) fn prepare(self, mut show: impl FnMut(&Foreseen)) -> Result<Prepared> {
        let Self { faults, seed, mut simulation, accepted_steps, mut compute_nest, .. } = self;
        let file = TemplateFile::choose(&self.template, self.template_name.as_deref())?;
        if let Some((project, _)) = &file.project {
            let problems = Foreseen::of_project(project);
            show(&problems);
            if problems.errors().next().is_some() {
                return Ok(Prepared::Refused);
            }
            simulation.hosts.repository = project.repository()?;
            for (name, download) in project.downloads() {
                compute_nest.insert(0, (name, download.url.clone()));
                simulation.hosts.shipped_downloads.push(download);
            }
        }
        let (file, identity, source) = inputs::load(file, self.parameters, self.region, seed)?;
        let mut sources = vec![(file, source)];
        for change in self.updates {
            sources.push(change.applied_to(&sources[sources.len() - 1])?);
        }
        let stand_ins = stand_ins(compute_nest, &sources)?;
        let files = Files(
            sources.iter().map(|(file, it)| (it.template.clone(), file.path.clone())).collect(),
        );
        let (mut resources, mut steps) = (Vec::new(), Vec::new());
        for (file, source) in sources {
            let given = source.inputs(&identity);
            let foreseen = check::foresee(&file, &given, &simulation.hosts);
            show(&foreseen);
            match ros_engine::validate(&source, &identity, &inputs::dry_environment()) {
                Err(error) if error.kind == ErrorKind::NotSimulated => {
                    return Ok(Prepared::NotSimulated(file.located(&error).to_string()));
                }
                Err(error) if error.position.is_some_and(|at| foreseen.positions.contains(&at)) => {
                    return Ok(Prepared::Refused);
                }
                Ok(_) if foreseen.has_an_invalid_call => return Ok(Prepared::Refused),
                Ok(blueprint) => resources
                    .extend(blueprint.resources().iter().map(|it| ResourcePath::new(&it.name))),
                Err(error) => return Err(file.located(&error)),
            }
            if simulation.hosts.uses_vms() {
                ros_hosts::check_room(&simulation.hosts, count_hosts(&source, given))?;
            }
            let options = Options {
                closed: true,
                timeout_minutes: self.timeout_minutes,
                stand_ins: stand_ins.clone(),
                proof_of_failure: foreseen.proof,
                ..Options::default()
            };
            steps.push((source, options));
        }
        // A misspelt target would otherwise try out no failure, and pass.
        for (flag, target) in simulation.hosts.named_resources() {
            ensure!(
                resources.iter().any(|resource| resource.lies_in(target)),
                "{flag} names {target:?}, which is neither a resource of the template nor an instance id"
            );
        }
        let trial = Trial { identity, steps, files, faults, seed, simulation, accepted_steps };
        Ok(Prepared::Ready(Box::new(trial)))
    }
}

/// Those that have a script, since no other is started.
fn count_hosts(source: &Source, inputs: Inputs) -> usize {
    let options = ros_check::Options { inputs, ..Default::default() };
    let scripts =
        ros_dialects::open(source.template.as_bytes()).and_then(|it| survey(&*it, &options));
    BTreeSet::from_iter(scripts.into_iter().flatten().flat_map(|it| it.hosts)).len()
}

fn stand_ins(
    given: Vec<(String, String)>,
    sources: &[(TemplateFile, Source)],
) -> Result<Vec<(String, String)>> {
    let named = |(name, value): (String, String)| {
        (name.trim_start_matches("computenest::").to_owned(), value)
    };
    let stand_ins = Vec::from_iter(given.into_iter().map(named));
    let marks =
        Vec::from_iter(sources.iter().flat_map(|(_, it)| ros_dialects::stand_ins(&it.template)));
    let is_unknown = |name: &&String| marks.iter().all(|it| it.name != **name);
    if let Some(name) = stand_ins.iter().map(|(name, _)| name).find(is_unknown) {
        bail!(
            "--compute-nest names {name:?}, and the template has no {{{{ computenest::{name} }}}}"
        );
    }
    Ok(stand_ins)
}

impl Change {
    fn applied_to(
        self,
        (earlier, source): &(TemplateFile, Source),
    ) -> Result<(TemplateFile, Source)> {
        let (mut file, mut source) =
            (TemplateFile::new(&earlier.path, earlier.bytes.clone()), source.clone());
        if let Some(path) = self.template {
            let name = earlier.name().filter(|_| super::project::config_at(&path).is_some());
            file = TemplateFile::choose(&path, name.as_deref())?;
            let template = file.open()?;
            source.template = file.text()?;
            source.parameters.retain(|name, _| template.has_parameter(name));
        }
        source.parameters.extend(self.parameters);
        Ok((file, source))
    }
}

impl Trial {
    pub(super) fn scenario(self, interrupt: CancellationToken) -> Result<Scenario> {
        let Self { identity, mut steps, faults, seed, simulation, .. } = self;
        let HostFlags { strict, real_time, mut hosts } = simulation;
        hosts.vm.watches_shells = strict;
        let faults = Faults::new(faults, seed)?;
        hosts.check_folders()?;
        let (source, options) = steps.remove(0);
        let update = |(Source { template, parameters, .. }, options)| Update {
            template: Some(template),
            parameters,
            keeps_parameters: false,
            needs_a_new_value: false,
            options,
        };
        Ok(Scenario {
            dialect: ros_dialects::ALL,
            judge: ros_verdict::judge,
            identity,
            source,
            options,
            updates: steps.into_iter().map(update).collect(),
            hosts: ros_hosts::of(hosts),
            faults,
            real_time,
            strict,
            interrupt,
        })
    }
}

//! `ros-mock up`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ros_model::Dialect;
use ros_template::{ErrorKind, Ros, Template};

use super::flags::{Common, HostFlags};
use super::inputs::{self, StackInput, located};
use super::presenter::{self, NO_VERDICT, print_summary};
use ros_engine::{Options, Source, Stack, Update};
use ros_report::Summary;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: StackInput,

    /// Then update the stack. CHANGES are words: NAME=VALUE for a parameter, or the path of a new
    /// template. Repeat the flag for more updates
    #[arg(long = "update", value_name = "CHANGES")]
    updates: Vec<String>,

    /// Fail the stack after this long, as CreateStack's TimeoutInMinutes does
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    timeout_in_minutes: Option<u32>,

    /// Give {{ computenest::NAME }} a value. One with none gets a made-up one
    #[arg(long, value_name = "NAME=VALUE", value_parser = inputs::assignment)]
    compute_nest: Vec<(String, String)>,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    simulation: HostFlags,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let Args { input, updates, timeout_in_minutes, compute_nest, common, simulation } = args;
    let (identity, source) = input.load(common.faults.seed)?;
    let mut steps = vec![(input.template, source)];
    for changes in &updates {
        steps.push(changed(&steps[steps.len() - 1], changes)?);
    }
    // Every step is checked before the first one runs.
    let (mut resources, mut proofs) = (Vec::new(), Vec::new());
    for (path, source) in &steps {
        let preinstalled = simulation.hosts.preinstalled;
        let shown = super::check::print_errors(
            path,
            source.template.as_bytes(),
            &source.inputs(&identity),
            preinstalled,
        );
        match Stack::validate(source, &identity, &inputs::dry_environment()) {
            Err(error) if error.kind == ErrorKind::NotSimulated => {
                let summary = Summary::unstarted(located(path, &error).to_string());
                print_summary(&summary, common.json)?;
                return Ok(NO_VERDICT.into());
            }
            Err(error) if error.position.is_some_and(|place| shown.positions.contains(&place)) => {
                return Ok(ExitCode::from(2));
            }
            checked => resources.extend(checked.map_err(|error| located(path, &error))?),
        }
        proofs.push(shown.proof);
    }
    // A misspelt target would otherwise try out no failure, and pass.
    for target in simulation.hosts.overrides.iter().filter_map(|it| it.resource()) {
        ensure!(
            resources.iter().any(|resource| resource.lies_in(target)),
            "--stub names {target:?}, which is neither a resource of the template nor an instance id"
        );
    }

    let named = |(name, value): (String, String)| {
        (name.trim_start_matches("computenest::").to_owned(), value)
    };
    let stand_ins = Vec::from_iter(compute_nest.into_iter().map(named));
    let marks =
        Vec::from_iter(steps.iter().flat_map(|(_, source)| Ros.stand_ins(&source.template)));
    if let Some((name, _)) =
        stand_ins.iter().find(|(name, _)| marks.iter().all(|it| it.name != *name))
    {
        bail!(
            "--compute-nest names {name:?}, and the template has no {{{{ computenest::{name} }}}}"
        );
    }

    let options = |proof_of_failure| Options {
        closed: true,
        timeout_minutes: timeout_in_minutes,
        stand_ins: stand_ins.clone(),
        proof_of_failure,
        ..Options::default()
    };
    let ((_, first), proof) = (steps.remove(0), proofs.remove(0));
    let update = |((_, Source { template, parameters, .. }), proof)| Update {
        template: Some(template),
        parameters,
        keeps_parameters: false,
        options: options(proof),
    };
    let (mut scenario, presenter) =
        presenter::prepare(&common, simulation, (identity, first), options(proof))?;
    scenario.updates = steps.into_iter().zip(proofs).map(update).collect();
    presenter.show(&ros_sim::run(scenario, presenter::observer()).await?)
}

/// The template and parameters of `--update CHANGES`. What it does not name stays as it was.
fn changed((path, source): &(PathBuf, Source), changes: &str) -> Result<(PathBuf, Source)> {
    let (mut path, mut source) = (path.clone(), source.clone());
    let words = shlex::split(changes).context("--update has an unclosed quote")?;
    if let Some(file) = words.iter().rfind(|word| !word.contains('=')) {
        // Not echoed: it may be the second half of a password.
        ensure!(
            Path::new(file).exists(),
            "--update has a word that is neither NAME=VALUE nor a file; quote a value that holds blanks"
        );
        path = file.into();
        source.template = inputs::read_template(&path)?;
        let template = Template::parse(source.template.as_bytes())?;
        source.parameters.retain(|name, _| template.parameters().iter().any(|it| it.name == *name));
    }
    let assignments = words.iter().filter_map(|word| inputs::assignment(word).ok());
    source.parameters.extend(assignments.map(|(name, value)| (name, value.into())));
    Ok((path, source))
}

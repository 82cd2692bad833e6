//! `ros-mock up`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ros_template::{ErrorKind, Template};

use super::flags::{Common, Rehearsal};
use super::inputs::{self, StackInput, located};
use super::session::{Session, print_summary};
use crate::report::Summary;
use crate::stack::{Identity, Options, Phase, Source, lies_in};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: StackInput,

    /// Then update the stack. CHANGES are words: NAME=VALUE for a parameter, or the path of a new
    /// template. Repeat the flag for more updates
    #[arg(long = "update", value_name = "CHANGES")]
    updates: Vec<String>,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    rehearsal: Rehearsal,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let Args { input, updates, common, rehearsal } = args;
    let (identity, source) = input.load(common.chance.seed)?;
    let mut steps = vec![(input.template, source)];
    for changes in &updates {
        steps.push(changed(&steps[steps.len() - 1], changes)?);
    }
    // Every step is checked before the first one runs.
    for (path, source) in &steps {
        let preinstalled = rehearsal.hosts.preinstalled;
        let shown = super::check::print_errors(
            path,
            source.template.as_bytes(),
            &source.inputs(&identity),
            preinstalled,
        );
        match source.validate(&identity) {
            Err(error) if error.kind == ErrorKind::NotSimulated => {
                let summary = Summary::unstarted(located(path, &error).to_string());
                print_summary(&summary, common.json)?;
                return Ok(summary.exit_code().into());
            }
            Err(error) if error.position.is_some_and(|place| shown.contains(&place)) => {
                return Ok(ExitCode::from(2));
            }
            checked => checked.map_err(|error| located(path, &error))?,
        };
    }
    check_targets(&rehearsal, &identity, &steps)?;

    let options = Options { closed: true, ..Options::default() };
    let mut session = Session::open(&common, Some(rehearsal)).await?;
    let live = session.create(identity, steps.remove(0).1, options.clone())?;
    session.terminal.show_invented(&live.read().stack);
    session.follow(&live).await;
    for (_, source) in steps {
        if session.interrupted() || live.read().stack.status.phase != Phase::Complete {
            break;
        }
        live.change(|run, now| run.stack.update(source, options.clone(), now))?;
        session.follow(&live).await;
    }
    session.close(&live).await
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

/// A misspelt target would otherwise rehearse no failure, and pass.
fn check_targets(
    rehearsal: &Rehearsal,
    identity: &Identity,
    steps: &[(PathBuf, Source)],
) -> Result<()> {
    for target in rehearsal.hosts.overrides.iter().filter_map(|it| it.resource()) {
        let holds =
            |plan: ros_template::Plan| plan.resources().iter().any(|it| lies_in(&it.name, target));
        if !steps.iter().any(|(_, source)| source.validate(identity).is_ok_and(holds)) {
            bail!(
                "--stub names {target:?}, which is neither a resource of the template nor an instance id"
            );
        }
    }
    Ok(())
}

//! `ros-mock init`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ros_hosts::Rehearsal;
use ros_model::text::{file_name, one_line, printable};
use ros_report::CaseVerdict;
use ros_verdict::Verdict;
use serde_json::{Value, json};

use super::needs::{Supplied, supply_all};
use super::test_file;
use crate::commands::NO_VERDICT;
use crate::commands::disk::name_of;
use crate::commands::inputs::StackInput;
use crate::commands::template_file::TemplateFile;
use crate::commands::trial::{Prepared, Request};
use crate::commands::workers::{Jobs, Workers};

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  the file is written, and its first case passes
  1  it is written, and that case fails
  2  bad usage or template, or the file exists
  3  that case has no verdict";

#[derive(Debug, clap::Args)]
#[group(id = "init")]
pub(crate) struct Args {
    #[command(flatten)]
    input: StackInput,

    /// The real image holds ros-notify and ros-agent, so scripts need not fetch them
    #[arg(long)]
    preinstalled: bool,
}

pub(crate) async fn run(Args { input, preinstalled }: Args) -> Result<ExitCode> {
    let template = TemplateFile::choose(&input.template, input.choice.template_name.as_deref())?;
    template.note_the_choice(input.choice.template_name.as_deref());
    let (path, seen_from_there) = place_for(&template)?;
    ensure!(!path.exists(), "{} exists already", path.display());
    let mut request = Request {
        template: input.template,
        template_name: template.name(),
        parameters: input.parameters.load()?,
        region: input.region,
        ..Request::default()
    };
    request.simulation.hosts.preinstalled = preinstalled;
    let settings = [
        ("template", json!(seen_from_there)),
        ("template_name", json!(request.template_name)),
        ("region", json!(request.region)),
        ("parameters", json!(Some(&request.parameters).filter(|it| !it.is_empty()))),
        ("preinstalled", json!(preinstalled.then_some(true))),
    ];
    let settings = settings.into_iter().filter(|(_, value)| !value.is_null());
    let settings = String::from_iter(settings.map(|(key, value)| format!("{key}: {value}\n")));
    let mut trial = match request.prepare(|found| found.print())? {
        Prepared::Ready(trial) => *trial,
        Prepared::Refused => return Ok(ExitCode::from(2)),
        Prepared::NotSimulated(why) => bail!("no test can run it: {why}"),
    };
    trial.simulation.hosts.rehearsal = Some(Rehearsal::ListSteps);
    let code = Workers::start(Jobs::default(), move |workers| {
        let supplied = supply_all(trial.clone(), workers.run(trial)?, workers)?;
        if let Some(code) = workers.interrupts.exit_code() {
            return Ok(code);
        }
        let text = settings + &body(&supplied);
        let written =
            std::fs::File::create_new(&path).and_then(|mut it| it.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;

        let cases = test_file::cases(&path, &Request::default())?;
        let result = cases[0].run(workers);
        let next = match cases.len() {
            1 => "`ros-mock test` runs it",
            _ => {
                "`ros-mock test` runs its rehearsal too, which most templates pass only after `ros-mock fix`"
            }
        };
        let said = printable(&format!("Wrote {}. {next}.\n", path.display()));
        crate::commands::print(&(result.text(console::colors_enabled()) + &said))?;
        Ok(match result.verdict {
            CaseVerdict::Passed => 0,
            CaseVerdict::Failed => 1,
            CaseVerdict::NoVerdict => NO_VERDICT,
        })
    });
    Ok(code.await?.into())
}

/// The test file's path, where `test` looks for it, and the template's as that file must spell it.
fn place_for(template: &TemplateFile) -> Result<(PathBuf, String)> {
    let stem = |path: &Path| file_name(&path.file_stem().unwrap_or_default().to_string_lossy());
    let (folder, name, seen_from_there) = match &template.project {
        Some((project, number)) => {
            let own = Path::new(&project.config.templates[*number].path.text);
            let name = if template.name().is_some() { own } else { &project.root };
            (project.folder().to_owned(), stem(name), ".".into())
        }
        None if template.path.is_dir() => {
            (template.path.clone(), stem(&template.path.canonicalize()?), ".".into())
        }
        None => return Ok((template.path.with_extension("test.yml"), name_of(&template.path))),
    };
    Ok((folder.join(format!("{name}.test.yml")), seen_from_there))
}

/// It accepts work that cannot be simulated, and never a failure: that is for the user to decide.
fn body(Supplied { lines, outcome, .. }: &Supplied) -> String {
    let (stack, mut text) = (outcome.stack.lock(), String::new());
    let stack = stack.view();
    if !lines.is_empty() {
        text += "# These stand in for what the sandbox lacked. Each is a part of a script that is not tested.\n";
        text += lines;
    }
    let mut expect = String::new();
    for (path, why) in stack.not_run() {
        let why = one_line(&why, 200);
        expect += &format!("        - {}  # It {why}.\n", Value::from(&**path));
    }
    if !expect.is_empty() {
        expect.insert_str(0, "    expect:\n      not_run:\n");
    }
    text += &format!("cases:\n  - name: it completes\n{expect}");
    let is_rehearsed = |it: &ros_engine::ScriptView| it.kind != ros_engine::ScriptKind::ImageBuild;
    let has_steps = stack.scripts().filter(is_rehearsed).any(|it| it.steps().next().is_some());
    if has_steps || outcome.verdict != Verdict::Complete {
        text += &format!(
            "  - name: no step can leave it waiting in silence\n    rehearse: true\n{expect}"
        );
    }
    text
}

//! `ros-mock check`.

mod machine;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::PossibleValuesParser;
use ros_check::{Finding, Options, RULES, Severity};
use ros_dialects::project::Problem;
use ros_hosts::Settings;
use ros_template::{Error, ErrorKind, Inputs, Position};

use super::NO_VERDICT;
use super::files::{self, Found};
use super::inputs::{self, Parameters};
use super::project::Project;
use super::template_file::TemplateFile;
use ros_model::text::{count, printable};

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  no error was found
  1  errors were found, or with --deny-warnings, warnings
  2  bad usage, or a template cannot be read
  3  there was no template";

/// Stands as the rule of a file that cannot be checked.
const INVALID_TEMPLATE: &str = "invalid-template";
/// Stands as the rule of what leads nowhere in a project's config.yaml.
const INVALID_PROJECT: &str = "invalid-project";
const UNKNOWN_ATTRIBUTE: &str = "unknown-attribute";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Templates, projects, or folders to search. Other files are skipped
    #[arg(required = true, value_name = "TEMPLATE")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    parameters: Parameters,

    /// How to write the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Silence a rule. For one resource, write `Metadata: {ros-mock: {allow: [RULE]}}` in it
    #[arg(long, value_name = "RULE", value_delimiter = ',', hide_possible_values = true,
          value_parser = PossibleValuesParser::new(RULES.iter().map(|rule| rule.name)))]
    allow: Vec<String>,

    /// Leave out the files and folders that match, by name or by the end of their path: `drafts`,
    /// `*.draft.yml`, `web/old.yml`
    #[arg(long, value_name = "GLOB", value_parser = files::pattern)]
    exclude: Vec<glob::Pattern>,

    /// Exit 0, and not 3, if there is no template to check
    #[arg(long)]
    allow_none: bool,

    /// Exit 1 for warnings too
    #[arg(long)]
    deny_warnings: bool,

    /// Show each note, not only their number. JSON always has them
    #[arg(long)]
    notes: bool,

    /// The image holds ros-notify and ros-agent, so scripts need not fetch them
    #[arg(long)]
    preinstalled: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// A finding in a file.
struct Entry {
    file: String,
    finding: Finding,
    excerpt: text::Excerpt,
}

impl Entry {
    fn new(path: &Path, line: &str, finding: Finding) -> Self {
        let file = path.strip_prefix(".").unwrap_or(path).display().to_string();
        Self { file, excerpt: text::Excerpt::new(line, finding.position.column), finding }
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let given = args.parameters.load()?;
    let (mut entries, mut declared, mut checked) = (Vec::new(), BTreeSet::new(), 0);
    let mut unreadable = false;
    let mut of_projects = Vec::new();
    let templates = |found: Result<Found>| {
        if let Ok(Found::Project(project)) = &found {
            of_projects.extend(Foreseen::of_project(project).entries);
        }
        found.map_or_else(|error| vec![Err(error)], Found::templates)
    };
    for file in files::find(&args.paths, &args.exclude).flat_map(templates) {
        let file = match file {
            Ok(file) => file,
            Err(error) => {
                anstream::eprintln!("error: {}", printable(&format!("{error:#}")));
                unreadable = true;
                continue;
            }
        };
        let found = ros_dialects::open(&file.bytes).and_then(|template| {
            declared.extend(template.parameter_names());
            let inputs = inputs::for_reading(&*template, &given);
            ros_check::check(
                &*template,
                &Options { inputs, preinstalled: args.preinstalled, vary: true },
            )
        });
        match found {
            Err(error) if error.kind == ErrorKind::NotSimulated => {
                files::skip(&file.path, &error.message)
            }
            found => {
                checked += 1;
                entries.extend(place(&file, found.unwrap_or_else(|error| vec![invalid(error)])));
            }
        }
    }
    entries.splice(..0, of_projects);
    // Each template of a project has the same images.
    let mut seen = HashSet::new();
    entries.retain(|Entry { file, finding: it, .. }| {
        seen.insert((file.clone(), it.position, it.rule, it.message.clone()))
    });
    let is_invalid = entries.iter().any(|entry| entry.finding.rule == INVALID_TEMPLATE);
    if let Some(name) = given.keys().find(|name| !declared.contains(*name)).filter(|_| !is_invalid)
    {
        bail!("no template has a parameter {name}");
    }

    entries.retain(|entry| !args.allow.iter().any(|rule| rule == entry.finding.rule));
    let shows_notes = args.notes || args.format == Format::Json;
    let shown =
        entries.iter().filter(|entry| shows_notes || entry.finding.severity != Severity::Note);
    super::print(&match args.format {
        Format::Text => text::render(shown, console::colors_enabled()),
        Format::Json => machine::json(shown),
        Format::Sarif => machine::sarif(shown),
        Format::Github => machine::github(shown),
    })?;
    anstream::eprintln!("{}", summary(checked, &entries, shows_notes));

    let failing = if args.deny_warnings { Severity::Warning } else { Severity::Error };
    let fails = entries.iter().any(|entry| entry.finding.severity <= failing);
    Ok(ExitCode::from(match checked {
        _ if unreadable || is_invalid => 2,
        0 if !args.allow_none && !fails => {
            anstream::eprintln!(
                "no verdict: there was no template to check; --allow-none accepts that"
            );
            NO_VERDICT
        }
        _ => u8::from(fails),
    }))
}

/// What is known of a stack before it is run.
pub(crate) struct Foreseen {
    entries: Vec<Entry>,
    /// Where its errors are.
    pub positions: Vec<Position>,
    /// The first of them that proves that the stack fails, in words.
    pub proof: Option<String>,
    /// Whether one of them is a call that ROS never takes, though a run would go on without its value.
    pub has_an_invalid_call: bool,
}

impl Foreseen {
    pub(crate) fn of_project(project: &Project) -> Self {
        let entry = |Problem { at, message }| {
            let ((position, line), path) = (project.place(at), project.config_file());
            let error =
                Error { position: Some(position), ..Error::new(ErrorKind::InvalidSchema, message) };
            let finding = Finding {
                rule: INVALID_PROJECT,
                effect: "the service cannot be imported as it is meant".into(),
                help: "correct the name, or remove the entry".into(),
                ..invalid(error)
            };
            Entry::new(&path, line, finding)
        };
        let entries = project.problems().into_iter().map(entry).collect();
        Self { entries, positions: Vec::new(), proof: None, has_an_invalid_call: false }
    }

    pub(crate) fn print(&self) {
        anstream::eprint!(
            "{}",
            text::render(self.entries.iter(), console::colors_enabled_stderr())
        );
    }

    /// A line for each error.
    pub(crate) fn errors(&self) -> impl Iterator<Item = String> {
        let errors = self.entries.iter().filter(|it| it.finding.severity == Severity::Error);
        errors.map(|Entry { file, finding: it, .. }| {
            format!("{file}:{}: {} ({})", it.position.line, it.message, it.rule)
        })
    }
}

/// Finds the errors in the stack that `inputs` make of a template, before it is run, and
/// the attributes for which a value will be made up though ROS may have none.
pub(crate) fn foresee(file: &TemplateFile, inputs: &Inputs, hosts: &Settings) -> Foreseen {
    let options = Options { inputs: inputs.clone(), preinstalled: hosts.preinstalled, vary: false };
    // The caller goes on to refuse a template that cannot be planned, and says why.
    let template = ros_dialects::open(&file.bytes);
    let check = |failing: &[String]| {
        let found =
            template.iter().flat_map(|it| ros_check::check_with_failing(&**it, &options, failing));
        Vec::from_iter(found.flatten())
    };
    let proof_in = |found: &[Finding]| {
        let proof = found.iter().find(|it| it.is_proof);
        proof.map(|it| {
            format!("line {}: {} ({})", file.locate(it.position).1.line, it.message, it.rule)
        })
    };
    let mut found = check(&[]);
    let failing = hosts.sure_failures(ros_check::always_fails);
    let injected = || proof_in(&check(&failing));
    let proof = proof_in(&found).or_else(|| (!failing.is_empty()).then(injected).flatten());
    found.retain(|it| it.severity == Severity::Error || it.rule == UNKNOWN_ATTRIBUTE);
    let errors = found.iter().filter(|it| it.severity == Severity::Error);
    let positions = errors.map(|it| it.position).collect();
    let has_an_invalid_call = found.iter().any(|it| it.rule == "invalid-function");
    Foreseen { positions, proof, has_an_invalid_call, entries: place(file, found) }
}

fn invalid(error: Error) -> Finding {
    Finding {
        is_proof: false,
        correction: None,
        rule: INVALID_TEMPLATE,
        severity: Severity::Error,
        resource: String::new(),
        position: error.position.unwrap_or(Position { line: 1, column: 1 }),
        message: error.message,
        effect: "nothing else in the file was checked".into(),
        help: "fix the template or the parameters".into(),
    }
}

fn place(file: &TemplateFile, findings: Vec<Finding>) -> Vec<Entry> {
    let source = ros_model::Source::decode_within(&file.bytes, usize::MAX).ok();
    let entry = |finding: Finding| {
        let (path, position) = file.locate(finding.position);
        let line = source.as_ref().map_or("", |source| source.line(finding.position.line));
        Entry::new(&path, line, Finding { position, ..finding })
    };
    findings.into_iter().map(entry).collect()
}

fn summary(checked: usize, entries: &[Entry], shows_notes: bool) -> String {
    let of = |severity| entries.iter().filter(move |entry| entry.finding.severity == severity);
    let tally = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| count(of(severity).count(), &severity.to_string()));
    let mut line = format!("{} checked: {}", count(checked, "template"), tally.join(", "));
    let mut notes = BTreeMap::new();
    of(Severity::Note).for_each(|entry| *notes.entry(entry.finding.rule).or_insert(0) += 1);
    if !shows_notes && !notes.is_empty() {
        let notes: Vec<_> = notes.iter().map(|(rule, number)| format!("{number} {rule}")).collect();
        line += &format!(" ({}; --notes shows them)", notes.join(", "));
    }
    line
}

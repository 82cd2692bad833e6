//! `ros-mock up`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use ros_model::text::count;
use ros_report::Summary;
use ros_verdict::Verdict;

use super::NO_VERDICT;
use super::flags::{Common, HostFlags};
use super::inputs::{self, StackInput};
use super::page::{Page, say_why};
use super::presenter::{self, Presenter, print_summary};
use super::template_file::TemplateFile;
use super::trial::{Change, Prepared, Request};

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

    /// Start from the settings of a case in a test file: the one named, or else its first
    #[arg(long, value_name = "TESTFILE[:NAME]")]
    case: Option<String>,

    #[command(flatten)]
    pub common: Common,

    #[command(flatten)]
    simulation: HostFlags,
}

impl Args {
    pub(super) fn into_request(self, rehearses: bool) -> Result<(Request, Common)> {
        let Self { input, updates, timeout_in_minutes, compute_nest, case, common, simulation } =
            self;
        let request = Request {
            parameters: input.parameters.load()?,
            template: input.template,
            template_name: input.choice.template_name,
            region: input.region,
            updates: updates.iter().map(|words| change(words)).collect::<Result<_>>()?,
            timeout_minutes: timeout_in_minutes,
            compute_nest,
            faults: common.faults.faults.clone(),
            seed: common.faults.seed,
            simulation,
            accepted_steps: Vec::new(),
        };
        match case {
            Some(case) => Ok((super::test::with_a_case(request, &case, rehearses)?, common)),
            None => Ok((request, common)),
        }
    }
}

/// Where the template cannot be run, the page says why. Bad usage leaves it as it was.
/// It also gives the number of errors that the checker has found.
pub(super) fn start(request: Request, page: Option<&Page>) -> Result<(Prepared, usize)> {
    let (template, mut errors) = (request.template.clone(), Vec::new());
    let name = request.template_name.clone();
    if super::project::config_at(&template).is_some() {
        TemplateFile::choose(&template, name.as_deref())
            .iter()
            .for_each(|it| it.note_the_choice(name.as_deref()));
    }
    let prepared = request.prepare(|foreseen| {
        foreseen.print();
        errors.extend(foreseen.errors());
    });
    match &prepared {
        Ok(Prepared::Ready(_)) => {}
        Ok(Prepared::NotSimulated(why)) => say_why(page, &template, "NO VERDICT", why)?,
        Ok(Prepared::Refused) => say_why(page, &template, "REFUSED", &errors.join("\n"))?,
        Err(error) => {
            if TemplateFile::choose(&template, name.as_deref())
                .map_or(template.exists(), |it| it.text().is_err())
            {
                say_why(page, &template, "REFUSED", &format!("{error:#}"))?;
            }
        }
    }
    Ok((prepared?, errors.len()))
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let report = Page::claim(args.common.report.as_deref())?;
    let (request, common) = args.into_request(false)?;
    let (prepared, errors) = start(request, report.as_ref())?;
    let trial = match prepared {
        Prepared::Ready(trial) => *trial,
        Prepared::Refused => return Ok(ExitCode::from(2)),
        Prepared::NotSimulated(why) => {
            print_summary(&Summary::unstarted(why), common.json)?;
            return Ok(NO_VERDICT.into());
        }
    };
    let (scenario, presenter) = Presenter::of(&common, report, trial)?;
    let mut outcome = ros_verdict::run(scenario, presenter::observer()).await?;
    // They have long scrolled away.
    if errors > 0 && outcome.verdict == Verdict::Complete {
        let errors = count(errors, "error");
        outcome
            .warnings
            .push(format!("`ros-mock check` finds {errors}, although this run completed"));
    }
    presenter.show(&outcome)
}

fn change(changes: &str) -> Result<Change> {
    let words = shlex::split(changes).context("--update has an unclosed quote")?;
    let template = words.iter().rfind(|word| !word.contains('='));
    // Not echoed: it may be the second half of a password.
    ensure!(
        template.is_none_or(|file| Path::new(file).exists()),
        "--update has a word that is neither NAME=VALUE nor a file; quote a value that holds blanks"
    );
    let assignments = words.iter().filter_map(|word| inputs::assignment(word).ok());
    let parameters = assignments.map(|(name, value)| (name, value.into())).collect();
    Ok(Change { template: template.map(Into::into), parameters })
}

//! `ros-mock rehearse`.

use std::process::ExitCode;

use anyhow::Result;
use ros_model::text::{count, printable};
use ros_verdict::Verdict;

use super::NO_VERDICT;
use super::page::{Page, say_why};
use super::rehearsal::{Findings, rehearse};
use super::trial::Prepared;
use super::up;
use super::workers::{Jobs, Workers};

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  each fault is named, in the reason or the output, or without --strict unnoticed
  1  one is not; a strict guard stops a command's second run; or the stack fails with no fault
  2  bad usage or template
  3  no verdict for the run with no fault, or it has no step to rehearse";

#[derive(Debug, clap::Args)]
#[command(
    mut_arg("strict", |it| it.help("Exit 1 for a fault that goes unnoticed too")),
    mut_arg("json", |it| it.help("Print the results as a JSON list")),
    mut_arg("report", |it| it.help("Write the results as one HTML page"))
)]
#[group(id = "rehearse")]
pub(crate) struct Args {
    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    stack: up::Args,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let page = Page::claim(args.stack.common.report.as_deref())?;
    let (request, common) = args.stack.into_request(true)?;
    let (template, is_strict) = (request.template.clone(), request.simulation.strict);
    let jobs = args.jobs.on(&request.simulation.hosts)?;
    let no_verdict = move |why: &str| {
        anstream::eprintln!("{}", printable(why.trim_end()));
        super::print(if common.json { "[]\n" } else { "" }).map(|()| NO_VERDICT)
    };
    let trial = match up::start(request, page.as_ref())?.0 {
        Prepared::Ready(trial) => *trial,
        Prepared::Refused => return Ok(ExitCode::from(2)),
        Prepared::NotSimulated(why) => return Ok(no_verdict(&format!("No verdict: {why}"))?.into()),
    };
    page.iter().for_each(Page::clear);
    let code = Workers::start(jobs, move |workers| {
        let findings = rehearse(trial, workers)?;
        if let Some(code) = workers.interrupts.exit_code() {
            return Ok(code);
        }
        let (rows, missed, errors) = match findings {
            Findings::Rehearsed { rows, missed, errors } => (rows, missed, errors),
            Findings::Unhealthy(verdict, summary) => {
                let lead = "A rehearsal starts from a stack that completes, and this one does not.";
                let why = format!("{}{}{lead}", summary.remarks(), summary.verdict());
                say_why(page.as_ref(), &template, "NOT REHEARSED", &why)?;
                let code = no_verdict(&why)?;
                return Ok(if verdict == Verdict::Failed { 1 } else { code });
            }
        };
        if missed > 0 {
            let faults = count(missed, "fault");
            anstream::eprintln!(
                "warning: {faults} could not be tried, since the run did not come to the step again"
            );
        }
        if rows.is_empty() {
            let why = "No verdict: no shell script of the stack ran a program";
            say_why(page.as_ref(), &template, "NOT REHEARSED", why)?;
            return Ok(no_verdict(why)?);
        }
        let title = template.display().to_string();
        page.map(|page| page.write(&ros_report::rehearsal_page(&title, &rows))).transpose()?;
        if common.json {
            anstream::eprintln!("{}", ros_report::rehearsal_summary(&rows));
            super::print(&super::json(&rows)?)?;
        } else {
            super::print(&ros_report::rehearsal_text(&rows, console::colors_enabled()))?;
        }
        errors.iter().for_each(|it| anstream::eprintln!("error: {}", printable(it)));
        Ok(u8::from(!errors.is_empty() || rows.iter().any(|it| it.is_a_fault(is_strict))))
    });
    Ok(code.await?.into())
}

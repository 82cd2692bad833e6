//! `ros-mock test`.

mod case;
mod chosen;
mod expect;
mod find;
mod iact3;
pub(crate) mod init;
mod needs;
mod project_cases;
mod reader;
mod test_file;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use ros_hosts::Settings;
use ros_model::text::printable;
use ros_report::{CaseResult, CaseVerdict};

use self::case::Case;
pub(super) use self::chosen::with_a_case;
use super::NO_VERDICT;
use super::annotations::{Format, annotation};
use super::files;
use super::flags::HostFlags;
use super::trial::Request;
use super::workers::{Jobs, Workers};

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  every case passed
  1  a case failed
  2  bad usage, or a mistake in a test file
  3  none failed, but one has no verdict, or the paths hold no case";

#[derive(Debug, clap::Args)]
#[command(mut_arg("keep", |it| it.hide(true).value_parser(|_: &str| Err::<PathBuf, _>("use `up --keep` for one case"))))]
#[group(id = "test")]
pub(crate) struct Args {
    /// Test files named NAME.test.yml, templates, projects, or folders to search for those
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Write the results as JUnit's XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// With `github`, each case that does not pass is annotated too
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    jobs: Jobs,

    /// Run only the I-th of N equal shares of the cases, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "1/1")]
    shard: (usize, usize),

    /// Leave out the files and folders that match, as for `check`
    #[arg(long, value_name = "GLOB", value_parser = files::pattern)]
    exclude: Vec<glob::Pattern>,

    #[command(flatten)]
    hosts: Settings,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
    numbers
        .filter(|(i, n)| (1..=*n).contains(i))
        .ok_or("expected I/N, with I from 1 to N, as in 2/4")
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let Args { paths, junit, format, jobs, shard: (share, shares), exclude, hosts } = args;
    hosts.check_folders()?;
    let jobs = jobs.on(&hosts)?;
    // Emptied first, so that CI cannot take an earlier run's for this one's.
    let write = move |text: &str| {
        let Some(path) = &junit else { return Ok(()) };
        super::disk::check_overwrite("--junit", path, "XML", |it| it.starts_with('<'))?;
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    write(&ros_report::junit(&[]))?;
    let base =
        Request { simulation: HostFlags { hosts, ..HostFlags::default() }, ..Request::default() };
    let (all, mistakes) = find::cases(&paths, &exclude, &base);
    if !mistakes.is_empty() {
        for mistake in mistakes {
            anstream::eprintln!("error: {}", printable(&format!("{mistake:#}")));
        }
        return Ok(ExitCode::from(2));
    }
    let is_empty = all.is_empty();
    let cases = Vec::from_iter(all.into_iter().skip(share - 1).step_by(shares));
    let code = Workers::start(jobs, move |workers| {
        let results = run_all(&cases, workers);
        if let Some(code) = workers.interrupts.exit_code() {
            return Ok(code);
        }
        write(&ros_report::junit(&results))?;
        let unpassed = results.iter().filter(|it| it.verdict != CaseVerdict::Passed);
        for it in unpassed.filter(|_| format == Format::Github) {
            super::print(&annotation(
                "error",
                &[("file", &it.file), ("title", &it.name)],
                &it.why,
            ))?;
        }
        super::print(&(ros_report::cases_summary(&results) + "\n"))?;
        let any = |verdict| results.iter().any(|it| it.verdict == verdict);
        Ok(match any(CaseVerdict::Failed) {
            true => 1,
            false if is_empty || any(CaseVerdict::NoVerdict) => NO_VERDICT,
            false => 0,
        })
    });
    Ok(code.await?.into())
}

/// In the order of `cases`. Each is printed as it ends.
fn run_all(cases: &[Case], workers: &Workers) -> Vec<CaseResult> {
    let show = |result: &CaseResult| {
        // The summary's own print reports a broken stdout.
        let _ = super::print(&result.text(console::colors_enabled()));
    };
    let is_stopped = || workers.interrupts.token.is_cancelled();
    // A rehearsal has many runs of its own to share out.
    let (rehearsals, plain): (Vec<_>, Vec<_>) =
        cases.iter().enumerate().partition(|(_, case)| case.rehearses);
    let mut results = workers.each(&plain, |&(index, case), bar| {
        let result = case.run(workers);
        if !is_stopped() {
            bar.suspend(|| show(&result));
        }
        (index, result)
    });
    for (index, case) in rehearsals {
        let result = case.run(workers);
        if is_stopped() {
            break;
        }
        show(&result);
        results.push((index, result));
    }
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

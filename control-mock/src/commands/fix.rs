//! `ros-mock fix`.

mod programs;
mod tally;
mod write;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use ros_fix::{DeadlineChoice, Fetch, Means, Options};
use ros_model::ErrorKind;
use ros_model::text::printable;

use self::tally::Tally;
use super::NO_VERDICT;
use super::annotations::Format;
use super::files::{self, Found};
use super::inputs::{self, Parameters};
use super::template_file::TemplateFile;

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  every script that the stack waits for is guarded
  1  some could not be; or, with --check, a guard is missing, edited or out of date
  2  bad usage or template
  3  there was no template";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Templates, projects, or folders to search
    #[arg(required = true, value_name = "TEMPLATE")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    choice: inputs::Choice,

    /// Change the files, in place of printing a diff
    #[arg(long)]
    write: bool,

    /// Change nothing, and exit 1 if a guard is missing, edited or out of date
    #[arg(long, conflicts_with = "write")]
    check: bool,

    /// With `github`, --check also annotates each such script
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Exit 0, and not 3, if there is no template
    #[arg(long)]
    allow_none: bool,

    /// Take the guards out
    #[arg(long, conflicts_with_all = ["check", "strict", "deadline", "preinstalled", "fetch", "add_wait"])]
    remove: bool,

    /// Also fail the stack at a script's first failing command
    #[arg(long)]
    strict: bool,

    /// Give each Sync command that has no handle a wait, so that the stack's reason names the step
    #[arg(long)]
    add_wait: bool,

    /// How long each script may take to signal, such as 20m. `auto` puts it a little before the
    /// Timeouts, as is done unless the guard that is there was given another
    #[arg(long, value_name = "DURATION", value_parser = deadline)]
    deadline: Option<DeadlineChoice>,

    /// Guard with ros-notify, which the image holds
    #[arg(long, conflicts_with = "fetch")]
    preinstalled: bool,

    /// Guard with ros-notify, fetched from this URL. It may hold {region} and {arch}, or be a
    /// {{ computenest::file::NAME }}
    #[arg(long, value_name = "URL", requires = "programs", value_parser = programs::url)]
    fetch: Option<String>,

    /// The folder with the copies of ros-notify that the URL serves, whose checksums are pinned
    #[arg(long, value_name = "DIR", requires = "fetch")]
    programs: Option<PathBuf>,

    #[command(flatten)]
    parameters: Parameters,
}

fn deadline(text: &str) -> Result<DeadlineChoice, String> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(DeadlineChoice::Auto);
    }
    let seconds = u32::try_from(ros_clock::duration::parse(text)?.as_secs()).ok();
    Ok(DeadlineChoice::Seconds(seconds.filter(|&it| it > 0).ok_or("expected at least one second")?))
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let means = match (args.fetch, &args.programs) {
        (Some(url), Some(folder)) => {
            Means::Fetch(Fetch { checksums: programs::checksums(folder, &url)?, url })
        }
        _ if args.preinstalled => Means::Preinstalled,
        _ => Means::Shell,
    };
    let deadline = args.deadline.unwrap_or_default();
    let options = Options {
        strict: args.strict,
        means,
        deadline,
        adds_waits: args.add_wait,
        removes: args.remove,
    };
    let (given, mut tally) = (args.parameters.load()?, Tally::default());
    tally.only_checks = args.check;
    let name = args.choice.template_name.as_deref();
    let choose = |found: Result<Found>| match found? {
        // A gate must see every guard.
        found if args.check && name.is_none() => Ok(found.templates()),
        Found::Template(file) => Ok(vec![Ok(file)]),
        Found::Project(project) => {
            let file = TemplateFile::of_project(&project, project.choose(name)?)?;
            file.note_the_choice(name);
            Ok(vec![Ok(file)])
        }
    };
    for file in files::find(&args.paths, &[])
        .flat_map(|it| choose(it).unwrap_or_else(|error| vec![Err(error)]))
    {
        let done = file.and_then(|file| {
            if let (Some((project, _)), Means::Fetch(Fetch { url, .. })) =
                (&file.project, &options.means)
                && url.starts_with("{{")
                && !project.mentions(url)
            {
                bail!(
                    "{} has no {url} in its FileArtifactRelation",
                    project.config_file().display()
                );
            }
            let fixed = ros_dialects::open(&file.bytes).and_then(|it| {
                ros_fix::fix(
                    &file.bytes,
                    ros_dialects::open,
                    inputs::for_reading(&*it, &given),
                    &options,
                )
            });
            let fixed = match fixed {
                Err(error) if error.kind == ErrorKind::NotSimulated => {
                    files::skip(&file.path, &error.message);
                    return Ok(());
                }
                fixed => fixed.map_err(|error| file.located(&error))?,
            };
            if file.is_a_zip() && !args.write && fixed.file != file.bytes {
                anstream::eprintln!(
                    "note: --write does not change a zip; unzip it, and fix the folder"
                );
            }
            let pairs = file.files(&file.bytes).into_iter().zip(file.files(&fixed.file));
            for ((path, old), (_, new)) in pairs.filter(|(old, new)| old != new) {
                match args.write {
                    true if file.is_a_zip() => {
                        bail!("{} is a zip; unzip it, and fix the folder", file.path.display())
                    }
                    true => write::replace(&path, new, &args.paths)?,
                    false if args.check => {}
                    false => super::print(&diff(&path, old, new))?,
                }
                tally.changed_files += 1;
            }
            anstream::eprint!("{}", printable(&tally.add(&file, &fixed)));
            Ok(())
        });
        if let Err(error) = done {
            anstream::eprintln!("error: {}", printable(&format!("{error:#}")));
            tally.unreadable += 1;
        }
    }
    if args.check && args.format == Format::Github {
        super::print(&tally.annotations)?;
    }
    anstream::eprintln!("{}", tally.summary(args.write, args.remove));
    Ok(ExitCode::from(match tally {
        Tally { unreadable: 1.., .. } => 2,
        Tally { templates: 0, .. } if !args.allow_none => NO_VERDICT,
        Tally { left_alone, .. } => u8::from(left_alone > 0),
    }))
}

fn diff(path: &Path, old: &[u8], new: &[u8]) -> String {
    let (old, new, name) =
        (String::from_utf8_lossy(old), String::from_utf8_lossy(new), path.display().to_string());
    let diff = similar::TextDiff::from_lines(&old, &new);
    let text = diff.unified_diff().header(&name, &name).to_string();
    // A pipe gets the bytes that `patch` needs.
    if console::user_attended() { printable(&text) } else { text }
}

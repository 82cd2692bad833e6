//! `ros-mock fix`.

mod programs;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use ros_fix::{Fetch, Fixed, Means, Options, Outcome};
use ros_model::text::{count, printable};
use ros_model::{ErrorKind, Position};

use super::NO_VERDICT;
use super::files;
use super::inputs::{self, Parameters};
use super::template_file::TemplateFile;

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  every script that the stack waits for is guarded
  1  some could not be
  2  bad usage or template
  3  there was no template";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Templates, or folders to search
    #[arg(required = true, value_name = "TEMPLATE")]
    paths: Vec<PathBuf>,

    /// Change the files, in place of printing a diff
    #[arg(long)]
    write: bool,

    /// Also fail the stack at a script's first failing command
    #[arg(long)]
    strict: bool,

    /// How long each script may take to signal, such as 20m. `auto` puts it a little before the
    /// Timeouts, as is done by default, and does so again for a script that has its guard
    #[arg(long, value_name = "DURATION", value_parser = deadline)]
    deadline: Option<Choice>,

    /// Guard with ros-notify, which the image holds
    #[arg(long, conflicts_with = "fetch")]
    preinstalled: bool,

    /// Guard with ros-notify, fetched from this URL. It may hold {region} and {arch}
    #[arg(long, value_name = "URL", requires = "programs", value_parser = programs::url)]
    fetch: Option<String>,

    /// The folder with the copies of ros-notify that the URL serves, whose checksums are pinned
    #[arg(long, value_name = "DIR", requires = "fetch")]
    programs: Option<PathBuf>,

    #[command(flatten)]
    parameters: Parameters,
}

/// Seconds, or `None` for `auto`.
#[derive(Debug, Clone, Copy)]
struct Choice(Option<u32>);

fn deadline(text: &str) -> Result<Choice, String> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(Choice(None));
    }
    let seconds = u32::try_from(ros_clock::duration::parse(text)?.as_secs()).ok();
    Ok(Choice(Some(seconds.filter(|&it| it > 0).ok_or("expected at least one second")?)))
}

#[derive(Default)]
struct Tally {
    templates: usize,
    changed: usize,
    guarded: usize,
    left_alone: usize,
    unreadable: usize,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let means = match (args.fetch, &args.programs) {
        (Some(url), Some(folder)) => {
            Means::Fetch(Fetch { checksums: programs::checksums(folder, &url)?, url })
        }
        _ if args.preinstalled => Means::Preinstalled,
        _ => Means::Shell,
    };
    let (deadline, renews_deadlines) = (args.deadline.and_then(|it| it.0), args.deadline.is_some());
    let options = Options { strict: args.strict, means, deadline, renews_deadlines };
    let (given, mut tally) = (args.parameters.load()?, Tally::default());
    for file in files::templates(&args.paths, &[]) {
        let done = file.and_then(|file| {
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
                    true => replace(&path, new)?,
                    false => super::print(&diff(&path, old, new))?,
                }
                tally.changed += 1;
            }
            anstream::eprint!("{}", printable(&tally.add(&file, &fixed)));
            Ok(())
        });
        if let Err(error) = done {
            anstream::eprintln!("error: {}", printable(&format!("{error:#}")));
            tally.unreadable += 1;
        }
    }
    anstream::eprintln!("{}", tally.summary(args.write));
    Ok(ExitCode::from(match tally {
        Tally { unreadable: 1.., .. } => 2,
        Tally { templates: 0, .. } => NO_VERDICT,
        Tally { left_alone, .. } => u8::from(left_alone > 0),
    }))
}

impl Tally {
    /// Gives a line for each script and each fix.
    fn add(&mut self, file: &TemplateFile, fixed: &Fixed) -> String {
        self.templates += 1;
        let place = |line| {
            let (path, position) = file.locate(Position { line, column: 1 });
            format!("{}:{}", path.display(), position.line)
        };
        let mut text = String::from_iter(
            fixed.corrections.iter().map(|it| format!("{}: {it}\n", place(it.line))),
        );
        for script in &fixed.scripts {
            let mut said = match &script.outcome {
                Outcome::Guarded { deadline, notes } => {
                    let notes = notes.iter().map(|note| format!("\n  note: {note}"));
                    format!("guarded, {deadline}{}", String::from_iter(notes))
                }
                Outcome::AlreadyGuarded { keeps_shell_guard: false } => "already guarded".into(),
                Outcome::AlreadyGuarded { keeps_shell_guard: true } => {
                    "already guarded, by the shell guard; for ros-notify, start from the file as it was before".into()
                }
                Outcome::NotAwaited => {
                    "needs no guard, since the stack does not wait for it".into()
                }
                Outcome::LeftAlone(why) => format!("NOT guarded: {why}"),
            };
            match script.outcome {
                Outcome::LeftAlone(_) => self.left_alone += 1,
                Outcome::NotAwaited => {}
                _ if !script.unguarded.is_empty() => {
                    self.left_alone += 1;
                    said.extend(script.unguarded.iter().map(|it| format!("\n  NOT guarded {it}")));
                }
                _ => self.guarded += 1,
            }
            text += &format!("{}: {}: {said}\n", place(script.line), script.resource);
        }
        text
    }

    fn summary(&self, is_written: bool) -> String {
        let changes = match self.changed {
            0 => "nothing to change".into(),
            _ if is_written => format!("{} changed", count(self.changed, "file")),
            _ => "--write makes the changes".into(),
        };
        let (templates, scripts) =
            (count(self.templates, "template"), count(self.guarded, "script"));
        format!("{templates}: {scripts} guarded, {} not; {changes}", self.left_alone)
    }
}

fn diff(path: &Path, old: &[u8], new: &[u8]) -> String {
    let (old, new, name) =
        (String::from_utf8_lossy(old), String::from_utf8_lossy(new), path.display().to_string());
    let diff = similar::TextDiff::from_lines(&old, &new);
    let text = diff.unified_diff().header(&name, &name).to_string();
    // A pipe gets the bytes that `patch` needs.
    if console::user_attended() { printable(&text) } else { text }
}

/// All at once, so that a full disk or a kill costs no template. A link stays a link.
fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let path = path.canonicalize()?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(content)?;
        file.as_file().set_permissions(path.metadata()?.permissions())?;
        file.as_file().sync_all()?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

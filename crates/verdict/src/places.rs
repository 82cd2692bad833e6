//! Finds a command of a script in the user's own file.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use ros_check::survey::{ScriptFacts, survey};
use ros_engine::View;
use ros_model::text::one_line;
use ros_model::{Document, Error, Position, ShellCommand, bundle};

use crate::alignment::{line_starts, of_runcmd};

/// How many lines an excerpt has on each side, and how many characters of each.
const NEIGHBOURS: usize = 2;
const WIDTH: usize = 160;

/// The scripts of a template, as they are written.
pub struct Places {
    pub template: Arc<dyn Document>,
    pub scripts: Vec<ScriptFacts>,
    files: bundle::Places,
    origin: Option<Origin>,
}

/// Where the user keeps a template.
#[derive(Clone)]
pub struct Origin {
    pub path: PathBuf,
    /// It is a folder or a zip.
    pub holds_files: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    /// With no [`Origin`], only a template of several files has names.
    pub file: Option<String>,
    pub line: usize,
    /// All of that line, without its indentation. `None` if it holds many lines of the script, as in JSON.
    pub text: Option<String>,
    pub excerpt: Excerpt,
}

/// A line with its neighbours. The line is in two parts, and the command starts the second.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Excerpt {
    pub above: Vec<String>,
    pub before: String,
    pub from_column: String,
    pub below: Vec<String>,
}

/// A command that has run.
pub struct Step {
    pub place: Place,
    /// The lines of its script that bash may give for it.
    pub script_lines: RangeInclusive<usize>,
    pub is_in_a_guard: bool,
}

impl Origin {
    /// `name` is that of one of the template's files, if it is made of several.
    pub fn path_of(&self, name: Option<&str>) -> PathBuf {
        match name {
            Some(name) if self.holds_files => self.path.join(name),
            Some(name) => self.path.with_file_name(name),
            None => self.path.clone(),
        }
    }
}

impl Place {
    #[must_use]
    pub fn masked(mut self, hide: impl Fn(&str) -> String) -> Self {
        let Excerpt { above, before, from_column, below } = &mut self.excerpt;
        for text in above.iter_mut().chain(below).chain([before, from_column]).chain(&mut self.text)
        {
            *text = hide(text);
        }
        self
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.file {
            Some(file) => write!(formatter, "{}:{}", one_line(file, 500), self.line),
            None => write!(formatter, "line {} of the template", self.line),
        }
    }
}

impl Places {
    pub fn new(
        bytes: &[u8],
        options: &ros_check::Options,
        origin: Option<Origin>,
    ) -> Result<Self, Error> {
        let template = ros_dialects::open(bytes)?;
        let scripts = survey(&*template, options)?;
        Ok(Self { template, scripts, files: bundle::Places::of(bytes), origin })
    }

    pub fn of(stack: &View, origin: Option<Origin>) -> Result<Self, Error> {
        let inputs = stack.facts().source.inputs(stack.identity());
        let options = ros_check::Options { inputs, ..Default::default() };
        Self::new(stack.template().as_bytes(), &options, origin)
    }

    fn script(&self, resource: &str) -> Option<&ScriptFacts> {
        let is_it = |it: &&ScriptFacts| {
            it.resource == resource || it.starters.iter().any(|starter| starter == resource)
        };
        self.scripts.iter().find(is_it)
    }

    /// For a command that the script of `resource` has run. Where the script does not spell it out,
    /// or there is no command, this is the start of the script.
    pub fn find(&self, resource: &str, command: Option<&ShellCommand>) -> Option<Step> {
        let script = self.script(resource)?;
        let (offset, script_lines) = command.map_or((0, 1..=1), |it| find(script, it));
        let is_in_a_guard = script.guard.as_ref().is_some_and(|it| it.span.contains(&offset));
        Some(Step { place: self.in_script(script, offset), script_lines, is_in_a_guard })
    }

    /// The syntax error in the script of `resource`, with its line of that script.
    pub(crate) fn syntax_error(&self, resource: &str) -> Option<(Place, &str)> {
        let script = self.script(resource)?;
        let (text, offset) = (script.text.as_str(), script.syntax_error?);
        let start = text[..offset].rfind('\n').map_or(0, |it| it + 1);
        Some((self.in_script(script, offset), text[start..].lines().next()?.trim()))
    }

    /// For each line of `actual`, which `resource` has run, its line in the user's file.
    pub fn lines(&self, resource: &str, actual: &str) -> Vec<usize> {
        let Some(script) = self.script(resource) else { return Vec::new() };
        let line = |offset| self.files.locate(self.position(script, offset)).1.line;
        line_starts(&script.text, Some(actual)).into_iter().map(line).collect()
    }

    fn position(&self, script: &ScriptFacts, offset: usize) -> Position {
        let source = self.template.source();
        source.position(script.text.locate(source, offset))
    }

    pub fn in_script(&self, script: &ScriptFacts, offset: usize) -> Place {
        self.at(self.position(script, offset))
    }

    pub fn at(&self, position: Position) -> Place {
        let (source, (name, Position { line, .. })) =
            (self.template.source(), self.files.locate(position));
        let path = self.origin.as_ref().map(|it| it.path_of(name).display().to_string());
        let part = |line, skipped, length| {
            String::from_iter(source.line(line).chars().skip(skipped).take(length))
        };
        // In minified JSON the line is the whole file.
        let (column, own) = (position.column - 1, position.line);
        let cut = column.saturating_sub(WIDTH / 2);
        let last = source.position(source.text().trim_end().len()).line;
        // Each file of a bundle comes after a line that names it.
        let is_its = |line: &usize| *line <= last && !source.line(*line).starts_with('\u{1c}');
        let above = own - NEIGHBOURS.min(line - 1)..own;
        let text = source.line(own).trim();
        Place {
            file: path.or(name.map(str::to_owned)),
            line,
            text: (!text.contains("\\n")).then(|| text.to_owned()),
            excerpt: Excerpt {
                above: above.map(|it| part(it, 0, WIDTH)).collect(),
                before: part(own, cut, column - cut),
                from_column: part(own, column, WIDTH),
                below: (own + 1..=own + NEIGHBOURS)
                    .take_while(is_its)
                    .map(|it| part(it, 0, WIDTH))
                    .collect(),
            },
        }
    }
}

/// The offset of a step in its script's text, and the lines that bash may give for it.
fn find(script: &ScriptFacts, step: &ShellCommand) -> (usize, RangeInclusive<usize>) {
    let (text, line) = (script.text.as_str(), step.line);
    let in_runcmd = script.runcmd.and_then(|first| {
        let start = *of_runcmd(text, first).0.get(line.checked_sub(1)?)?;
        Some(start + text[start..].lines().next()?.find(&step.program)?)
    });
    if let Some(offset) = in_runcmd {
        return (offset, line..=line);
    }
    if !step.is_in_the_first_file || script.shell.is_err() || script.runcmd.is_some() {
        // It lies in a here-document or a cloud-config, whose lines are counted apart.
        let body = script.guard.as_ref().map_or(0, |it| it.span.end);
        let first_line = step.text.lines().next().unwrap_or_default();
        let found = [first_line, &step.program].into_iter().find_map(|it| text[body..].find(it));
        return (body + found.unwrap_or(0), line..=line);
    }
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let goes_on =
        |index: &usize| lines.get(*index).is_some_and(|it| it.trim_end().ends_with(['\\', '|']));
    let own = line.clamp(1, lines.len().max(1)) - 1;
    // Bash gives the first or the last line of a command that spans several.
    let top = own - (0..own).rev().take_while(goes_on).count();
    let reach = step.text.lines().count();
    // The program's name may also stand in a neighbour, as `tar` does in `wget a.tar.gz &&`.
    let shown = &step.text[step.text.find(&step.program).unwrap_or(0)..];
    let agreement =
        |rest: &str| rest.bytes().zip(shown.bytes()).take_while(|(a, b)| a == b).count();
    let near =
        (top..=own).chain((own.saturating_sub(reach)..top).rev()).filter(|&it| it < lines.len());
    let places = near
        .flat_map(|it| lines[it].match_indices(&step.program).map(move |(column, _)| (it, column)));
    let best = places.min_by_key(|&(it, column)| Reverse(agreement(&lines[it][column..])));
    let (first, column) = best.unwrap_or((top, 0));
    let last = own + (own..).take_while(goes_on).count();
    let start: usize = lines[..first.min(lines.len())].iter().map(|it| it.len()).sum();
    (start + column, first.min(top) + 1..=last + 1)
}

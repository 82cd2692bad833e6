//! Finds a command of a script in the user's own file.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ros_check::survey::{ScriptFacts, survey};
use ros_engine::View;
use ros_model::{Document, Error, Position, ShellCommand};

/// The scripts of a stack's template, as they are written.
pub struct Places {
    template: Arc<dyn Document>,
    files: ros_dialects::files::Places,
    scripts: Vec<ScriptFacts>,
}

pub struct Place {
    /// The file's name, if the template is made of several.
    pub file: Option<String>,
    pub line: usize,
    /// All of that line, without its indentation. `None` if it holds many lines of the script, as in JSON.
    pub text: Option<String>,
    /// The lines of its script that bash may give for the command.
    pub script_lines: RangeInclusive<usize>,
    pub is_in_a_guard: bool,
}

impl Places {
    pub fn of(stack: &View) -> Result<Self, Error> {
        let (record, bytes) = (stack.facts(), stack.template().as_bytes());
        let template = ros_dialects::open(bytes)?;
        let inputs = record.source.inputs(&record.identity);
        let scripts = survey(&*template, &ros_check::Options { inputs, ..Default::default() })?;
        Ok(Self { template, files: ros_dialects::files::Places::of(bytes), scripts })
    }

    /// For a command that the script of `resource` has run. Where the script does not spell it out,
    /// or there is no command, this is the start of the script.
    pub fn find(&self, resource: &str, command: Option<&ShellCommand>) -> Option<Place> {
        let is_it = |it: &&ScriptFacts| {
            it.resource == resource || it.starters.iter().any(|starter| starter == resource)
        };
        let script = self.scripts.iter().find(is_it)?;
        let (offset, script_lines) = command.map_or((0, 1..=1), |it| find(script, it));
        let source = self.template.source();
        let position = source.position(script.text.locate(source, offset));
        let (file, Position { line, .. }) = self.files.locate(position);
        let text = source.line(position.line).trim();
        Some(Place {
            file: file.map(str::to_owned),
            line,
            text: (!text.contains("\\n")).then(|| text.to_owned()),
            script_lines,
            is_in_a_guard: script.guard.as_ref().is_some_and(|it| it.span.contains(&offset)),
        })
    }
}

/// The offset of a step in its script's text, and the lines that bash may give for it.
fn find(script: &ScriptFacts, step: &ShellCommand) -> (usize, RangeInclusive<usize>) {
    let (text, line) = (script.text.as_str(), step.line);
    if !step.is_in_the_first_file || script.shell.is_err() {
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
    let holds_it = |index: &usize| lines[*index].contains(&step.program);
    let near = (top..=own).chain((own.saturating_sub(reach)..top).rev());
    let first = near.filter(|&it| it < lines.len()).find(holds_it).unwrap_or(top);
    let last = own + (own..).take_while(goes_on).count();
    let start: usize = lines[..first.min(lines.len())].iter().map(|it| it.len()).sum();
    let column = lines.get(first).map_or(0, |it| it.find(&step.program).unwrap_or(0));
    (start + column, first.min(top) + 1..=last + 1)
}

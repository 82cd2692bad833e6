//! Findings as a compiler prints them.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use ros_check::Severity;

use super::Entry;
use crate::text::one_line;

const MAX_CHARACTERS: usize = 500;

pub(super) fn render<'a>(entries: impl Iterator<Item = &'a Entry>, colours: bool) -> String {
    let renderer = if colours { Renderer::styled() } else { Renderer::plain() };
    entries.map(|entry| render_one(&renderer, entry) + "\n\n").collect()
}

fn render_one(renderer: &Renderer, Entry { file, finding, line }: &Entry) -> String {
    // One character for one, so that the column stays right.
    let line: String = line.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    let start =
        line.char_indices().nth(finding.position.column - 1).map_or(line.len(), |(at, _)| at);
    let end = line[start..].find([' ', '"', '\\', ',']).map_or(line.len(), |length| start + length);
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let clean = |text: &str| one_line(text, MAX_CHARACTERS);
    let snippet = Snippet::source(line.as_str())
        .path(clean(file))
        .line_start(finding.position.line)
        .annotation(AnnotationKind::Primary.span(start..end));
    let group = (level.primary_title(clean(&finding.message)).id(finding.rule))
        .element(snippet)
        .element(Level::NOTE.message(clean(&finding.effect)))
        .element(Level::HELP.message(clean(&finding.help)));
    renderer.render(&[group])
}

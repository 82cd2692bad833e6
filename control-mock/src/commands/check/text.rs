//! Findings as a compiler prints them.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use ros_check::Severity;

use super::Entry;
use ros_model::text::one_line;

const MAX_CHARACTERS: usize = 500;

/// The part of a line around a column. In minified JSON the line is the whole file.
pub(super) struct Excerpt {
    before: String,
    from_column: String,
}

impl Excerpt {
    pub(super) fn new(line: &str, column: usize) -> Self {
        let cut = (column - 1).saturating_sub(MAX_CHARACTERS);
        // One character for one, so that the column stays right.
        let mut shown = line.chars().skip(cut).map(|c| if c.is_control() { ' ' } else { c });
        Self {
            before: shown.by_ref().take(column - 1 - cut).collect(),
            from_column: shown.take(MAX_CHARACTERS).collect(),
        }
    }
}

pub(super) fn render<'a>(entries: impl Iterator<Item = &'a Entry>, colours: bool) -> String {
    let renderer = if colours { Renderer::styled() } else { Renderer::plain() };
    entries.map(|entry| render_one(&renderer, entry) + "\n\n").collect()
}

fn render_one(renderer: &Renderer, Entry { file, finding, excerpt }: &Entry) -> String {
    let Excerpt { before, from_column } = excerpt;
    let word = from_column.find([' ', '"', '\\', ',']).unwrap_or(from_column.len());
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let clean = |text: &str| one_line(text, MAX_CHARACTERS);
    let snippet = Snippet::source(format!("{before}{from_column}"))
        .path(clean(file))
        .line_start(finding.position.line)
        .annotation(AnnotationKind::Primary.span(before.len()..before.len() + word));
    let group = (level.primary_title(clean(&finding.message)).id(finding.rule))
        .element(snippet)
        .element(Level::NOTE.message(clean(&finding.effect)))
        .element(Level::HELP.message(clean(&finding.help)));
    // The renderer counts the column from the start of the excerpt.
    let place = |column| format!(":{}:{column}\n", finding.position.line);
    let counted = place(before.chars().count() + 1);
    renderer.render(&[group]).replacen(&counted, &place(finding.position.column), 1)
}

//! Writes lines of shell as YAML or JSON has them in each style of scalar.

use ros_model::Document;
use ros_template::Template;
use ros_template::inspect::{Node, Style, Written};

use crate::spot::{line_start, path_to};

/// Where new text goes: inside a scalar of some style.
pub(crate) struct Quoting {
    style: Style,
    /// What a new line of the file starts with. `None` where the scalar must stay on its line.
    margin: Option<String>,
}

impl Quoting {
    /// For text that is put at `at` of `source`, inside `scalar`.
    pub(crate) fn inside(source: &str, scalar: &Written, at: usize) -> Self {
        let is_block = matches!(scalar.style, Style::Literal | Style::Folded);
        let line = line_start(source, if is_block { at } else { scalar.span.start });
        let skipped: &[char] = if is_block { &[' '] } else { &[' ', '-'] };
        let column = source[line..].len() - source[line..].trim_start_matches(skipped).len();
        let margin = " ".repeat(if is_block { column } else { column + 2 });
        Self { style: scalar.style, margin: (!is_json(source)).then_some(margin) }
    }

    /// For a file of another dialect that is written as a scalar, if one holds the offset `at`.
    pub(crate) fn of_file_at(template: &dyn Document, at: usize) -> Option<Self> {
        let holds_it = |node: &Node| node.written.as_ref().is_some_and(|it| it.span.contains(&at));
        let scalar =
            path_to(Template::around(template)?.root(), &holds_it)?.pop()?.written.as_ref()?;
        let source = template.source().text();
        let text = &source[scalar.span.clone()];
        // The file's own indenting is a part of what is written, so the margin is that of its first line.
        Some(Self::inside(source, scalar, scalar.span.end - text.trim_start().len()))
    }

    pub(crate) fn write(&self, text: &str) -> String {
        let Some(margin) = &self.margin else { return escaped(text) };
        let lines = text.split('\n');
        // Where a single line break is folded into a blank, it takes two, and indenting is lost.
        let (lines, between): (Vec<_>, _) = match self.style {
            Style::Literal => (lines.map(str::to_owned).collect(), "\n"),
            Style::Folded => (lines.map(|it| it.trim_start().to_owned()).collect(), "\n\n"),
            Style::SingleQuoted => {
                (lines.map(|it| it.trim_start().replace('\'', "''")).collect(), "\n\n")
            }
            Style::DoubleQuoted | Style::Plain => {
                let keep_blanks = |it: &str| if it.starts_with(' ') { "\\" } else { "" };
                let line = |it| format!("{}{}", keep_blanks(it), escaped(it));
                (lines.map(line).collect(), "\\n\\\n")
            }
        };
        lines.join(&format!("{between}{margin}"))
    }
}

/// `text` as it stands between double quotes.
pub(crate) fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn is_json(source: &str) -> bool {
    source.trim_start().starts_with('{')
}

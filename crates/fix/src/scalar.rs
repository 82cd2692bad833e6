//! The ways to put a guard after the first line of a script of ROS, the most readable first.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_check::guard::CLI;
use ros_check::survey::ScriptFacts;
use ros_template::Template;
use ros_template::inspect::{Functions, Node, Style, Written};

use crate::edit::Edit;
use crate::form::REGION;
use crate::quoting::{Quoting, escaped};
use crate::spot::{
    Candidate, Writer, first_line, insertion_point, line_start, path_to, with_its_break,
};

/// The key that a Fn::Replace gains, where none of its own gives the bare CurlCli.
pub(crate) const NEW_KEY: &str = "@CURL_CLI@";
/// Many templates have Fn::Replace turn `ros-notify` into a CurlCli, which would spoil the program's
/// name. That key becomes this one.
pub(crate) const RENAMED: &str = "ROS_CURL_CLI";

/// The scalar that holds the start of a script, and what is around it.
pub(crate) struct InScalar<'a> {
    source: &'a str,
    script: &'a ScriptFacts,
    scalar: &'a Node,
    written: &'a Written,
    /// Where the guard goes.
    at: usize,
    /// From the root down, without the scalar.
    above: Vec<&'a Node>,
}

impl<'a> InScalar<'a> {
    pub(crate) fn of(template: &'a Template, script: &'a ScriptFacts) -> Option<Self> {
        let (source, text) = (template.source(), script.text.as_str());
        let locate = |offset| script.text.locate(source, offset);
        let at = insertion_point(source, script)?;
        let holds_it = |node: &Node| {
            let span = node.written.as_ref().map(|it| &it.span);
            span.is_some_and(|it| it.contains(&locate(0)) || it.contains(&at))
        };
        let is_its_base64 =
            |node: &Node| decoded(node).is_some_and(|it| it.lines().next() == text.lines().next());
        let mut above = path_to(script.property.as_ref()?, &is_its_base64)
            .or_else(|| path_to(template.root(), &holds_it))?;
        let scalar = above.pop()?;
        let written = scalar.written.as_ref()?;
        Some(Self { source: source.text(), script, scalar, written, at, above })
    }

    /// `handle` is the name of the handle that the guard signals. `renamed` gives the name that a key
    /// of Fn::Replace is to have.
    pub(crate) fn candidates(
        &self,
        guard: Writer,
        handle: &str,
        renamed: impl Fn(&str) -> String,
    ) -> Vec<Candidate> {
        let spelt_in_sub = || {
            let text = guard(true).replace("${", "${!").replace(REGION, "${ALIYUN::Region}");
            text.replace(CLI, &format!("${{{handle}.CurlCli}}"))
        };
        let spellings = match self.is_in("Fn::Sub") {
            true => vec![(spelt_in_sub(), guard(true))],
            false if !guard(false).contains(CLI) => vec![(guard(false), guard(false))],
            false => Vec::from_iter(
                self.replace_keys()
                    .map(|key| (guard(false).replace(CLI, &renamed(key)), guard(false))),
            ),
        };
        let put = |text: &str| self.in_base64(text).or_else(|| self.in_scalar(text));
        let inside = spellings
            .into_iter()
            .filter_map(|(text, guard)| Some(Candidate { edits: vec![put(&text)?], guard }));
        let mut all = Vec::from_iter(inside);
        let items = self.as_an_item(&spelt_in_sub());
        let mut items =
            items.into_iter().map(|edit| Candidate { edits: vec![edit], guard: guard(true) });
        if self.written.style != Style::Literal {
            all.splice(..0, items.next());
        }
        all.extend(items);
        let with_a_key = self.new_key(handle).zip(put(&guard(false).replace(CLI, NEW_KEY)));
        all.extend(
            with_a_key.map(|(key, text)| Candidate { edits: vec![key, text], guard: guard(false) }),
        );
        all
    }

    /// Gives the outermost Fn::Replace around it a key for the CurlCli of `handle`.
    fn new_key(&self, handle: &str) -> Option<Edit> {
        let map = self.replacements().next()?.items().first()?;
        let at = map.entries().next()?.1.at;
        let before = &self.source[line_start(self.source, at)..at];
        let is_in_braces = self.source[..at].trim_end().ends_with('{');
        let end = match (is_in_braces, before.trim().is_empty()) {
            (true, true) => format!(",\n{before}"),
            (true, false) => ", ".into(),
            (false, _) => format!("\n{}", " ".repeat(before.chars().count())),
        };
        let value = format!(r#"{{"Fn::GetAtt": ["{}", "CurlCli"]}}"#, escaped(handle));
        Some(Edit::insert(at, format!(r#""{NEW_KEY}": {value}{end}"#)))
    }

    fn calls(&self, function: &str) -> impl Iterator<Item = &'a Node> {
        let calls = self.above.iter().filter_map(|node| node.call());
        calls.filter(move |(name, _)| *name == function).map(|(_, arguments)| arguments)
    }

    fn is_in(&self, function: &str) -> bool {
        self.calls(function).next().is_some()
    }

    /// The arguments of each Fn::Replace around it.
    pub(crate) fn replacements(&self) -> impl Iterator<Item = &'a Node> {
        self.calls("Fn::Replace")
    }

    /// Changes the key `old` of each Fn::Replace around it, and each use of that key.
    pub(crate) fn renamed_key(&self, old: &str, new: &str) -> Vec<Edit> {
        let mut spans = Vec::new();
        for arguments in self.replacements() {
            let Some(key) = arguments.items().first().and_then(|it| it.entry(old)) else {
                continue;
            };
            // It may start with a quote.
            spans.push(key.at..key.at + old.len() + 1);
            let mut note =
                |node: &Node| spans.extend(node.written.as_ref().map(|it| it.span.clone()));
            arguments.items().iter().skip(1).for_each(|text| text.walk(&mut note));
        }
        let uses = spans.into_iter().flat_map(|span| {
            let found = self.source.get(span.clone()).unwrap_or_default().match_indices(old);
            found.map(move |(at, _)| span.start + at)
        });
        uses.map(|at| Edit { range: at..at + old.len(), text: new.into() }).collect()
    }

    fn replace_keys(&self) -> impl Iterator<Item = &'a str> {
        let maps = self.replacements().filter_map(|arguments| arguments.items().first());
        let gives_a_handle = |node: &Node| node.to_json().to_string().contains("CurlCli");
        let entries = maps.flat_map(Node::entries);
        entries.filter(move |(_, it)| gives_a_handle(&it.value)).map(|(key, _)| key)
    }

    fn in_scalar(&self, guard: &str) -> Option<Edit> {
        // An entry of `runcmd` is indented further than the text itself.
        let start =
            self.written.span.end - self.source[self.written.span.clone()].trim_start().len();
        let at = if self.script.runcmd.is_some() { start } else { self.at };
        let quoting = Quoting::inside(self.source, self.written, at);
        let text = self.scalar.as_str()?;
        if self.written.style == Style::Plain {
            // No guard can stand without quotes.
            let text = format!("\"{}\"", quoting.write(&spliced(text, guard)));
            return Some(Edit { range: self.written.span.clone(), text });
        }
        Some(Edit::insert(self.at, quoting.write(&with_its_break(self.script, guard))))
    }

    fn in_base64(&self, guard: &str) -> Option<Edit> {
        self.with_decoded(|script| BASE64_STANDARD.encode(spliced(script, guard)))
    }

    /// If the scalar is Base64, this replaces it by what `change` makes of the text that it encodes.
    pub(crate) fn with_decoded(&self, change: impl Fn(&str) -> String) -> Option<Edit> {
        let text = change(&decoded(self.scalar)?);
        let Written { span, style } = self.written;
        let written = &self.source[span.clone()];
        let is_edge = |it: char| it.is_whitespace() || *style != Style::Plain && "'\"".contains(it);
        let start = span.end - written.trim_start_matches(is_edge).len();
        Some(Edit { range: start..span.start + written.trim_end_matches(is_edge).len(), text })
    }

    /// As a Fn::Sub of its own in the list of a Fn::Join: after the scalar, or else before it.
    fn as_an_item(&self, guard: &str) -> Vec<Edit> {
        let [.., call, arguments, list] = self.above[..] else { return Vec::new() };
        let (Some(("Fn::Join", _)), Some(separator)) = (call.call(), arguments.items()[0].as_str())
        else {
            return Vec::new();
        };
        let end = if separator == "\n" { "" } else { "\n" };
        let line = first_line(self.script.text.as_str());
        let ends_the_line = self.scalar.as_str().is_some_and(|it| {
            !line.is_empty() && it.trim_end() == line && (it.ends_with('\n') || end.is_empty())
        });
        let after = ends_the_line.then(|| self.item(list, &format!("{guard}{end}"), true));
        // The script's own first line then becomes a comment.
        let whole = format!("{line}\n{guard}{end}");
        let before = self.item(list, whole.trim_start(), false);
        after.into_iter().chain([before]).flatten().collect()
    }

    fn item(&self, list: &Node, text: &str, is_after: bool) -> Option<Edit> {
        let Range { start, end } = self.written.span;
        let source = self.source;
        let line = &source[line_start(source, start)..start];
        if source[list.at..].starts_with('[') {
            let gap = if line.trim().is_empty() { format!("\n{line}") } else { " ".into() };
            let item = format!(r#"{{"Fn::Sub": "{}"}}"#, escaped(text));
            return Some(match is_after {
                true => Edit::insert(end, format!(",{gap}{item}")),
                false => Edit::insert(start, format!("{item},{gap}")),
            });
        }
        let dash = source[..start].rfind("- ")?;
        let margin = " ".repeat(source[line_start(source, dash)..dash].chars().count());
        let lines = text.lines().map(|line| format!("\n{margin}    {line}"));
        let header = if text.ends_with('\n') { "|" } else { "|-" };
        let item = format!("- Fn::Sub: {header}{}", String::from_iter(lines));
        let last = start + source[start..end].trim_end().len();
        Some(match is_after {
            true => Edit::insert(last + source[last..].find('\n')?, format!("\n{margin}{item}")),
            false => Edit::insert(dash, format!("{item}\n{margin}")),
        })
    }
}

/// `script` with `guard` after its first line.
fn spliced(script: &str, guard: &str) -> String {
    if first_line(script).is_empty() {
        return format!("{guard}\n{script}");
    }
    let (line, rest) = script.split_once('\n').unwrap_or((script, ""));
    format!("{line}\n{guard}\n{rest}")
}

fn decoded(node: &Node) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(node.as_str()?.replace(char::is_whitespace, "")).ok()?;
    String::from_utf8(bytes).ok().filter(|text| !text.is_empty())
}

//! Python's regular expressions: matching a whole string, and making up one that matches.

use std::fmt::Write;
use std::iter::Peekable;
use std::str::Chars;

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_STEPS: usize = 100_000;
const MAX_EXAMPLE_BYTES: usize = 4096;
/// Harmless in a shell, quoted or not, and in JSON.
const SAFE_MARKS: &str = "_-.@%+=";

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    regex: fancy_regex::Regex,
    python: String,
}

impl Pattern {
    pub(crate) fn new(python: &str) -> Option<Self> {
        let whole = format!(r"\A(?:{})\z", translate(python, true));
        let regex =
            fancy_regex::RegexBuilder::new(&whole).backtrack_limit(MAX_STEPS).build().ok()?;
        Some(Self { regex, python: python.into() })
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text).unwrap_or(false)
    }

    /// Texts that match the pattern but perhaps not its look-arounds, at about `length` if it lets.
    pub(crate) fn examples(&self, length: usize, rng: &mut Rng) -> impl Iterator<Item = String> {
        let outline = regex_syntax::parse(&translate(&self.python, false)).ok();
        (0..600).map_while(move |attempt| {
            let stretch = if attempt % 2 == 0 { length } else { rng.usize(1..=length.max(1)) };
            let mut writer = Writer { rng, stretch, marks: attempt / 100, text: String::new() };
            writer.write(outline.as_ref()?);
            Some(writer.text)
        })
    }
}

struct Writer<'a> {
    rng: &'a mut Rng,
    /// How often to repeat what may be repeated.
    stretch: usize,
    /// Punctuation to use though letters would do: 0 none, 1 to 3 the safe kind, more for any.
    marks: usize,
    text: String,
}

impl Writer<'_> {
    fn write(&mut self, hir: &Hir) {
        match hir.kind() {
            HirKind::Literal(literal) => self.text.push_str(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(Class::Unicode(class)) => {
                let all = class.iter().flat_map(|range| range.start()..=range.end()).take(128);
                let (liked, rest): (Vec<_>, Vec<_>) = all.partition(|&c| match self.marks {
                    0 => c.is_ascii_alphanumeric(),
                    1..=3 => c.is_ascii_alphanumeric() || SAFE_MARKS.contains(c),
                    _ => c.is_ascii_graphic(),
                });
                let safe = rest.iter().find(|&&c| SAFE_MARKS.contains(c)).or(rest.first());
                self.text.extend(self.rng.choice(liked).or(safe.copied()));
            }
            HirKind::Repetition(repetition) => {
                let max = repetition.max.map_or(usize::MAX, |max| max as usize);
                for _ in 0..self.stretch.clamp(repetition.min as usize, max) {
                    let before = self.text.len();
                    self.write(&repetition.sub);
                    if self.text.len() == before || self.text.len() > MAX_EXAMPLE_BYTES {
                        break;
                    }
                }
            }
            HirKind::Capture(capture) => self.write(&capture.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.write(part)),
            HirKind::Alternation(arms) => {
                let arm = self.rng.usize(..arms.len());
                self.write(&arms[arm]);
            }
            _ => {}
        }
    }
}

/// Rewrites a pattern for Rust, which reads `\<`, and `[`, `&&` or `--` in a class, differently.
fn translate(python: &str, look_arounds: bool) -> String {
    let mut out = String::new();
    // For each open group, where in `out` it starts if it is to be dropped.
    let mut groups = Vec::new();
    let mut chars = python.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match escape(&mut chars) {
                set if set.contains('-') => out += &format!("[{set}]"),
                single => out += &single,
            },
            '[' => class(&mut chars, &mut out),
            '{' if chars.peek() == Some(&',') => out += "{0",
            '(' => {
                let ahead: String = chars.clone().take(3).collect();
                let looks = ["?=", "?!", "?<=", "?<!"].iter().any(|mark| ahead.starts_with(mark));
                groups.push((looks && !look_arounds).then_some(out.len()));
                out.push(c);
            }
            ')' => match groups.pop().flatten() {
                Some(start) => out.truncate(start),
                None => out.push(c),
            },
            _ => out.push(c),
        }
    }
    out
}

fn class(chars: &mut Peekable<Chars>, out: &mut String) {
    out.push('[');
    out.extend(chars.next_if_eq(&'^'));
    let member = |c, chars: &mut Peekable<Chars>| if c == '\\' { escape(chars) } else { code(c) };
    let mut first = true;
    while let Some(c) = chars.next() {
        if c == ']' && !first {
            return out.push(']');
        }
        first = false;
        let low = member(c, chars);
        *out += &low;
        let mut ahead = chars.clone();
        if let (Some('-'), Some(high)) = (ahead.next(), ahead.next())
            && high != ']'
            && low.starts_with(r"\x")
        {
            *chars = ahead;
            let _ = write!(out, "-{}", member(high, chars));
        }
    }
}

/// What follows a backslash. `\w` and `\d` are narrowed, since all of Unicode is slow to compile.
fn escape(chars: &mut Peekable<Chars>) -> String {
    match chars.next() {
        Some('d') => "0-9".into(),
        Some('w') => r"0-9A-Za-z_\x{4e00}-\x{9fff}".into(),
        Some('Z') => r"\z".into(),
        Some('x') => format!(r"\x{{{}}}", chars.take(2).collect::<String>()),
        Some('u') => format!(r"\x{{{}}}", chars.take(4).collect::<String>()),
        Some(c) if c.is_ascii_alphanumeric() => format!(r"\{c}"),
        Some(c) => code(c),
        None => r"\".into(),
    }
}

fn code(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
}

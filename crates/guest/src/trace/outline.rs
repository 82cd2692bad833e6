//! Which commands of a script decide what else runs, and what the paths not taken might have done.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use brush_parser::Token;

use super::blocks::{Block, Kind, blocks};
use super::tokens::{assigned, base_name, holds_a_handle, is_in_a_name, tokens};

/// How far bash's idea of a command's line may lie from where the command starts.
const LINE_SLACK: usize = 12;

#[derive(Default)]
pub(super) struct Outline {
    pub holds_a_handle: bool,
    lines: Vec<String>,
    tokens: Vec<Token>,
    blocks: Vec<Block>,
    /// The functions, variables and files that hold a signal which may be a success.
    signalling: BTreeSet<String>,
    /// The functions that may exit with 0.
    exiting: BTreeSet<String>,
}

/// All that one decision governs.
pub(super) struct Branch {
    pub lines: RangeInclusive<usize>,
    pub assigns: Vec<String>,
    /// Its words that look like paths.
    pub paths: Vec<String>,
    pub may_end_well: bool,
    pub may_signal: bool,
}

impl Outline {
    pub(super) fn of(text: &str) -> Self {
        let tokens = tokens(text).unwrap_or_default();
        let lines = text.lines().map(str::to_owned).collect();
        let mut outline = Self {
            holds_a_handle: holds_a_handle(text),
            lines,
            blocks: blocks(&tokens),
            tokens,
            ..Self::default()
        };
        // Twice, since a script may use a name before the line that defines it.
        for _ in 0..2 {
            outline.find_names();
        }
        outline
    }

    fn find_names(&mut self) {
        let mut written = None;
        for at in 0..self.tokens.len() {
            let word = self.tokens[at].to_str();
            if self.signals(at) {
                self.signalling.extend(assigned(word).map(str::to_owned).or(written.clone()));
            }
            match word {
                ">" | ">>" | "tee" => {
                    written =
                        Some(base_name(self.word(at + 1).trim_matches(['"', '\''])).to_owned())
                }
                "\n" | ";" => written = None,
                _ => {}
            }
        }
        for Block { kind, whole, .. } in &self.blocks {
            let Kind::Function(name) = kind else { continue };
            if whole.clone().any(|at| self.signals(at)) {
                self.signalling.insert(name.clone());
            }
            if whole.clone().any(|at| self.exits_well(at)) {
                self.exiting.insert(name.clone());
            }
        }
    }

    fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", Token::to_str)
    }

    fn signals(&self, at: usize) -> bool {
        let word = self.word(at);
        let mut names = word.split(|it| !is_in_a_name(it)).chain([base_name(word)]);
        let line = self.lines.get(self.tokens[at].location().start.line - 1);
        (holds_a_handle(word) || names.any(|name| self.signalling.contains(name)))
            && !line.is_some_and(|it| it.contains("FAILURE") && !it.contains("SUCCESS"))
    }

    fn exits_well(&self, at: usize) -> bool {
        let is_bare = matches!(self.tokens.get(at + 1), Some(Token::Operator(..)));
        match self.word(at) {
            "exit" => self.word(at + 1) == "0" || is_bare && self.word(at.wrapping_sub(1)) != "||",
            word => self.exiting.contains(word),
        }
    }

    fn lines_of(&self, range: &Range<usize>) -> RangeInclusive<usize> {
        let words = self.tokens[range.start.min(range.end)..range.end]
            .iter()
            .filter(|it| it.to_str() != "\n");
        let (first, last) =
            (words.clone().next(), words.rev().take(4).map(|it| it.location().end.line).max());
        first.map_or(1, |it| it.location().start.line)..=last.unwrap_or(0)
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.tokens.is_empty()
    }

    pub(super) fn acts_on_a_test(&self, line: usize) -> bool {
        let text = self
            .lines
            .get(line.wrapping_sub(1))
            .map_or("", |it| it.trim_end_matches([' ', ';', '}']));
        text.contains("&&") && !text.ends_with(']')
    }

    /// The blocks in whose conditions `line` lies.
    pub(super) fn decided_at(&self, line: usize) -> impl Iterator<Item = usize> {
        let decides = move |block: &Block| {
            block.conditions.iter().any(|it| self.lines_of(it).contains(&line))
        };
        (0..self.blocks.len()).filter(move |&index| decides(&self.blocks[index]))
    }

    /// What follows `done <`, for the loop whose condition is on `line`.
    pub(super) fn loop_input(&self, line: usize) -> Option<&str> {
        let loops = self.decided_at(line).map(|index| &self.blocks[index]);
        let mut ends = loops.filter(|it| it.kind == Kind::Loop).map(|it| it.whole.end);
        ends.find(|&at| matches!(self.word(at), "<" | "<<<")).map(|at| self.word(at + 1))
    }

    pub(super) fn function_names(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| match &block.kind {
            Kind::Function(name) => Some(name.as_str()),
            _ => None,
        })
    }

    pub(super) fn branch(&self, block: usize) -> Branch {
        // A jump lets the decision govern all that it can jump over.
        let mut whole = self.blocks[block].whole.clone();
        let has = |range: &Range<usize>, words: &[&str]| {
            range.clone().any(|at| words.contains(&self.word(at)))
        };
        let mut leaves_loop =
            self.blocks[block].kind != Kind::Loop && has(&whole, &["break", "continue"]);
        let mut leaves_function = has(&whole, &["return"]);
        for outer in &self.blocks[block + 1..] {
            let is_left = match outer.kind {
                _ if !outer.whole.contains(&whole.start) => false,
                Kind::Loop => std::mem::take(&mut leaves_loop),
                Kind::Function(_) => std::mem::take(&mut leaves_function),
                _ => false,
            };
            if is_left {
                whole = outer.whole.clone();
            }
        }
        let words = || whole.clone().map(|at| self.word(at));
        let counters =
            whole.clone().filter(|&at| self.word(at) == "for").map(|at| self.word(at + 1));
        let paths = words().filter(|word| word.contains('/') && !word.contains([' ', '\n']));
        Branch {
            lines: self.lines_of(&whole),
            assigns: words().filter_map(assigned).chain(counters).map(str::to_owned).collect(),
            paths: paths.map(|it| it.trim_matches(['"', '\'']).to_owned()).collect(),
            may_end_well: whole.clone().any(|at| self.exits_well(at)),
            may_signal: whole.clone().any(|at| self.signals(at)),
        }
    }

    /// Whether the command that bash shows as `text`, near `line`, is followed by a `|`.
    pub(super) fn feeds_a_pipe(&self, line: usize, text: &str) -> bool {
        let near = self.lines.iter().take(line + LINE_SLACK).skip(line.saturating_sub(LINE_SLACK));
        let near = near.filter(|it| it.contains('|') || it.ends_with('\\'));
        feeds_a_pipe(&String::from_iter(near.map(|it| format!("{it}\n"))), text)
    }
}

/// The same, for a command that is written somewhere in `source`.
pub(super) fn feeds_a_pipe(source: &str, text: &str) -> bool {
    if !source.contains('|') {
        return false;
    }
    // Bash shows a command with its own spacing, and `>&2` as `1>&2`.
    let squeeze = |text: &str| -> String {
        let text = text.replace("\\\n", "").replace("1>&", ">&").replace("|&", "2>&|");
        text.chars().filter(|it| *it == '\n' || !it.is_whitespace()).collect()
    };
    let first = if text.contains("<<") { text.lines().next().unwrap_or(text) } else { text };
    let source = squeeze(source).replace("2>&|", "2>&1|");
    source.split(&(squeeze(first) + "|")).skip(1).any(|rest| !rest.starts_with('|'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str = "die() { curl 'signature=1' -d FAILURE; exit 1; }
function ok { curl 'signature=1'; }
for i in 1 2; do
  if probe; then found=1; break; fi
  sleep 1
done
case $x in
  done) ok ;;
esac
check ||
  die
ready && exit 0
echo a >&2 | tee";

    fn branch(line: usize) -> Branch {
        let outline = Outline::of(SCRIPT);
        outline.branch(outline.decided_at(line).next().unwrap())
    }

    #[test]
    fn a_break_makes_a_decision_govern_its_loop() {
        let branch = branch(4);
        assert_eq!((branch.lines, branch.assigns), (3..=6, vec!["found".into(), "i".into()]));
    }

    #[test]
    fn only_a_path_that_could_succeed_is_said_to() {
        let could = |line| (branch(line).lines, branch(line).may_signal, branch(line).may_end_well);
        assert_eq!(
            [7, 10, 12].map(could),
            [(7..=9, true, false), (10..=11, false, false), (12..=12, false, true)]
        );
        assert_eq!(Outline::of(SCRIPT).decided_at(5).count(), 0);
    }

    #[test]
    fn a_pipe_is_told_from_an_or() {
        let outline = Outline::of(SCRIPT);
        assert!(outline.feeds_a_pipe(13, "echo a 1>&2") && !outline.feeds_a_pipe(10, "check"));
    }
}

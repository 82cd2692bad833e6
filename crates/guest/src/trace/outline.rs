//! Which commands of a script decide what else runs, and what the paths not taken might have done.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ros_shell::{base_name, is_in_a_name};

use super::blocks::{Block, Blocks, Kind, Word};
use super::handle::holds_a_handle;

/// How far bash's idea of a command's line may lie from where the command starts.
const LINE_SLACK: usize = 12;

#[derive(Default)]
pub(super) struct Outline {
    pub holds_a_handle: bool,
    lines: Vec<String>,
    blocks: Blocks,
    /// The functions, variables and files that hold a signal which may be a success.
    signalling: BTreeSet<String>,
    /// The functions that may exit with 0.
    exiting: BTreeSet<String>,
    /// The functions that run all their arguments as a command, as a `retry` does.
    pub wrappers: BTreeSet<String>,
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
        let mut outline = Self {
            holds_a_handle: holds_a_handle(text),
            lines: text.lines().map(str::to_owned).collect(),
            blocks: Blocks::of(text),
            ..Self::default()
        };
        // Twice, since a script may use a name before the line that defines it.
        for _ in 0..2 {
            outline.find_names();
        }
        outline
    }

    fn find_names(&mut self) {
        for word in &self.blocks.words {
            if self.signals(word) {
                self.signalling.extend(word.assigns.clone().or(word.written_to.clone()));
            }
        }
        for Block { kind, words, .. } in &self.blocks.all {
            let (Kind::Function(name), words) = (kind, &self.blocks.words[words.clone()]) else {
                continue;
            };
            if words.iter().any(|word| self.signals(word)) {
                self.signalling.insert(name.clone());
            }
            if words.iter().any(|word| self.exits_well(word)) {
                self.exiting.insert(name.clone());
            }
            let has_its_own = |word: &Word| word.text.contains("$1") || word.text.contains("${1");
            if words.iter().any(|word| word.runs_the_arguments) && !words.iter().any(has_its_own) {
                self.wrappers.insert(name.clone());
            }
        }
    }

    fn signals(&self, Word { text, line, .. }: &Word) -> bool {
        let is_between_names = |it: char| !u8::try_from(it).is_ok_and(is_in_a_name);
        let mut names = text.split(is_between_names).chain([base_name(text)]);
        let is_a_failure = |it: &String| it.contains("FAILURE") && !it.contains("SUCCESS");
        (holds_a_handle(text) || names.any(|name| self.signalling.contains(name)))
            && !self.lines.get(line - 1).is_some_and(is_a_failure)
    }

    fn exits_well(&self, word: &Word) -> bool {
        word.exits_well || self.exiting.contains(&word.text)
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.blocks.words.is_empty()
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
        let decides = move |block: &Block| block.conditions.iter().any(|it| it.contains(&line));
        (0..self.blocks.all.len()).filter(move |&index| decides(&self.blocks.all[index]))
    }

    /// What follows `done <`, for the loop whose condition is on `line`.
    pub(super) fn loop_input(&self, line: usize) -> Option<&str> {
        self.decided_at(line).find_map(|index| match &self.blocks.all[index].kind {
            Kind::Loop(input) => input.as_deref(),
            _ => None,
        })
    }

    pub(super) fn function_names(&self) -> impl Iterator<Item = &str> {
        self.blocks.all.iter().filter_map(|block| match &block.kind {
            Kind::Function(name) => Some(name.as_str()),
            _ => None,
        })
    }

    pub(super) fn branch(&self, index: usize) -> Branch {
        // A jump lets the decision govern all that it can jump over.
        let mut block = &self.blocks.all[index];
        let words_of = |block: &Block| self.blocks.words[block.words.clone()].iter();
        let has = |jump: &str| words_of(block).any(|word| word.text == jump);
        let mut leaves_loop =
            !matches!(block.kind, Kind::Loop(_)) && (has("break") || has("continue"));
        let mut leaves_function = has("return");
        for outer in &self.blocks.all[index + 1..] {
            let is_left = match outer.kind {
                _ if !outer.words.contains(&block.words.start) => false,
                Kind::Loop(_) => std::mem::take(&mut leaves_loop),
                Kind::Function(_) => std::mem::take(&mut leaves_function),
                Kind::Choice => false,
            };
            if is_left {
                block = outer;
            }
        }
        let texts = words_of(block).map(|word| &word.text);
        let paths = texts.filter(|text| text.contains('/') && !text.contains([' ', '\n']));
        Branch {
            lines: block.lines.clone(),
            assigns: words_of(block).filter_map(|word| word.assigns.clone()).collect(),
            paths: paths.map(|it| it.trim_matches(['"', '\'']).to_owned()).collect(),
            may_end_well: words_of(block).any(|word| self.exits_well(word)),
            may_signal: words_of(block).any(|word| self.signals(word)),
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
        assert_eq!((branch.lines, branch.assigns), (3..=6, vec!["i".into(), "found".into()]));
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

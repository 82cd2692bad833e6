//! Finds the step that went wrong in a script with no guard, from what it has printed or sent.

use std::sync::LazyLock;

use fancy_regex::Regex;
use ros_model::text::last_lines;
use ros_shell::base_name;

use crate::origin;
use crate::reported::pattern;
use crate::script::{Script, Step};

/// How far from the end of the output a clue is looked for.
pub(crate) const LAST_LINES: usize = 20;
/// A shorter text is in a script by chance.
const SHORTEST_QUOTE: usize = 6;
const MAX_GUESSES: usize = 3;

/// Bash puts the script's path and its line before an error. Dash leaves out the word.
static OF_THE_SHELL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:/\S+|\b(?:ba)?sh(?:: -c)?): (?:line )?(\d+): (([^\s:]*).*)"));

pub(crate) struct Clue<'a> {
    /// The offsets of the steps that it may mean. The most likely comes first.
    pub steps: Vec<usize>,
    pub error: Option<&'a str>,
    /// How it leads to them, if that is a guess.
    pub doubt: Option<&'static str>,
}

/// The latest clue in `output`.
pub(crate) fn in_output<'a>(script: &Script, output: &'a str) -> Option<Clue<'a>> {
    let lines = last_lines(output, LAST_LINES);
    let mut from_the_end = lines.iter().rev().map(|it| it.trim()).enumerate();
    from_the_end.find_map(|(later, line)| {
        let last = lines.last().copied().filter(|it| later > 0 && !it.starts_with('+'));
        let clue = of_the_shell(script, line).or_else(|| signed(script, line));
        let went_on =
            Some("The script printed more after this error, so it may have been harmless.");
        let clue =
            clue.map(|it| Clue { doubt: it.doubt.or(went_on.filter(|_| last.is_some())), ..it });
        clue.or_else(|| {
            Some(Clue { error: last, ..traced(script, line).or_else(|| printed(script, line))? })
        })
    })
}

pub(crate) fn is_of_the_shell(text: &str) -> bool {
    OF_THE_SHELL.is_match(text).unwrap_or(false)
}

fn of_the_shell<'a>(script: &Script, line: &'a str) -> Option<Clue<'a>> {
    let found = OF_THE_SHELL.captures(line).ok()??;
    let (number, error) = (found[1].parse().ok()?, found.get(2)?.as_str());
    let word = if error.to_lowercase().starts_with("syntax error") { "" } else { &found[3] };
    let at = script.find(number, word).or_else(|| script.find_inside(number, word))?;
    Some(Clue { steps: vec![at], error: Some(error), doubt: None })
}

/// Most programs start an error with their own name.
fn signed<'a>(script: &Script, line: &'a str) -> Option<Clue<'a>> {
    let (signer, message) = line.split_once(": ")?;
    let steps = most_alike(script, script.calls(signer), message)?;
    let is_the_only_one =
        script.calls(signer).count() == 1 && script.text.matches(base_name(signer)).count() == 1;
    let doubt = (!is_the_only_one && !names_only(script, steps[0], message))
        .then_some("The error names a program that the script calls in several places.");
    Some(Clue { steps, error: Some(line), doubt })
}

/// Whether `message` holds all the operands of the step at `offset`, and not those of another call of its program.
fn names_only(script: &Script, offset: usize, message: &str) -> bool {
    let fits = |step: &&Step| {
        script
            .arguments(step)
            .filter(|it| !it.starts_with('-'))
            .all(|it| it.contains('$') || message.contains(it))
    };
    let program = script.step_at(offset).map_or("", |it| it.program);
    Vec::from_iter(script.calls(program).filter(fits).map(|it| it.at)) == [offset]
}

/// Under `set -x`.
fn traced<'a>(script: &Script, line: &str) -> Option<Clue<'a>> {
    let command = line.strip_prefix('+')?.trim_start_matches(['+', ' ']);
    let calls = command
        .split(' ')
        .take(3)
        .find(|it| script.calls(it).next().is_some())
        .map(|it| script.calls(it))?;
    let steps = most_alike(script, calls.filter(|it| script.works(it)), command)?;
    let doubt = (steps.len() > 1).then_some("The script has this command in several places.");
    Some(Clue { steps, error: None, doubt })
}

/// A message of the script's own says how far it came, or else why it gave up.
fn printed<'a>(script: &Script, line: &str) -> Option<Clue<'a>> {
    let index = quoting(script, line).next()?;
    let gives_up =
        script.steps.get(index + 1).is_some_and(|it| it.program == "exit" || script.signals(it));
    let next =
        || script.steps[index + 1..].iter().find(|it| script.works(it) && !it.is_in_a_function);
    let at = if gives_up {
        before(script, index)
    } else {
        next().filter(|_| !script.steps[index].is_in_a_function).map(|it| it.at)
    }?;
    Some(Clue {
        steps: vec![at],
        error: None,
        doubt: Some("The line is a guess, from the script's own last message."),
    })
}

/// For a FAILURE that the script has sent itself, with `said` as its reason and its data.
pub(crate) fn in_own_failure<'a>(script: &Script, said: &'a str) -> Option<Clue<'a>> {
    let mut senders =
        Vec::from_iter(said.split([':', ';', '\n']).flat_map(|it| quoting(script, it.trim())));
    let says_just_that = |it: &usize| {
        script.arguments(&script.steps[*it]).any(|it| said.split(':').any(|part| part == it))
    };
    if senders.iter().any(says_just_that) {
        senders.retain(says_just_that);
    }
    if senders.is_empty() {
        senders.extend(quoting(script, "FAILURE").filter(|&it| script.signals(&script.steps[it])));
    }
    let mut steps = Vec::from_iter(senders.into_iter().filter_map(|it| before(script, it)));
    steps.dedup();
    steps.truncate(MAX_GUESSES);
    let doubt = Some(
        "The line is a guess: it is what the script has run or tested before it sent this FAILURE.",
    );
    (!steps.is_empty()).then_some(Clue {
        steps,
        error: Some(said).filter(|it| !it.is_empty()),
        doubt,
    })
}

/// A script that cannot end early has the exit code of its last command.
pub(crate) fn by_its_shape<'a>(script: &Script) -> Option<Clue<'a>> {
    let last = script.last_step()?;
    let may_end_early = script.has_errexit()
        || ["exit", "exec", "source", "."].iter().any(|it| script.calls(it).next().is_some());
    let doubt = Some(
        "The script has no other way to fail than by its last command. The cause may lie before that.",
    );
    (!may_end_early).then(|| Clue { steps: vec![last.at], error: None, doubt })
}

/// The places among the steps of those that have `text` in their arguments.
fn quoting(script: &Script, text: &str) -> impl Iterator<Item = usize> {
    let holds = move |it: &Step| {
        text.len() >= SHORTEST_QUOTE && script.text[it.at..it.span.end].contains(text)
    };
    (0..script.steps.len()).filter(move |&it| holds(&script.steps[it]))
}

/// The offset of what leads to the step at `index`. A function or a trap may follow any step.
fn before(script: &Script, index: usize) -> Option<usize> {
    let own = &script.steps[index];
    let earlier = script.steps[..index].iter().rfind(|it| script.works(it));
    let earlier = earlier.filter(|it| {
        it.is_in_a_function == own.is_in_a_function && base_name(own.program) != "trap"
    });
    origin::of_a_report(script, own).or(earlier.map(|it| it.at))
}

/// Those of `steps` that share the most words with `text`. The last comes first.
fn most_alike<'a>(
    script: &Script,
    steps: impl Iterator<Item = &'a Step<'a>>,
    text: &str,
) -> Option<Vec<usize>> {
    let likeness = |step: &Step| {
        script.arguments(step).filter(|it| text.contains(it)).map(str::len).sum::<usize>()
    };
    let scored = Vec::from_iter(steps.map(|it| (likeness(it), it.at)));
    let (best, _) = *scored.iter().max()?;
    Some(
        scored
            .into_iter()
            .rev()
            .filter(|it| it.0 == best)
            .map(|it| it.1)
            .take(MAX_GUESSES)
            .collect(),
    )
}

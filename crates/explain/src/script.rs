//! One script of the template, by its lines and its commands.

use std::ops::Range;

use ros_check::survey::ScriptFacts;
use ros_shell::programs::{Names, program_among};
use ros_shell::{Form, HereDocument, Span, base_name};
use ros_verdict::alignment::{line_starts, of_runcmd};

use crate::branch::{Branch, branches};

/// They print, test or leave, and do none of a script's work.
const QUIET: Names = Names(": [ echo exit local logger printf return set test true");

pub(crate) struct Script<'a> {
    pub facts: &'a ScriptFacts,
    pub text: &'a str,
    /// The simple commands outside its guard, in order.
    pub steps: Vec<Step<'a>>,
    pub functions: Vec<(Span, &'a str)>,
    pub branches: Vec<Branch>,
    /// Where each line that bash counts starts in `text`.
    starts: Vec<usize>,
    /// Each may be a script with lines of its own.
    documents: Vec<HereDocument>,
}

pub(crate) struct Step<'a> {
    pub span: Span,
    /// The offset of its program.
    pub at: usize,
    /// As it is written, and empty for an assignment.
    pub program: &'a str,
    pub arguments: Vec<Span>,
    pub is_in_a_function: bool,
}

impl<'a> Script<'a> {
    /// `actual` is the script as a host has run it, if that is known.
    pub(crate) fn new(facts: &'a ScriptFacts, actual: Option<&str>) -> Self {
        let text = facts.text.as_str();
        let (mut starts, mut code) = (line_starts(&facts.text, actual), text.to_owned());
        if let Some(first) = facts.runcmd {
            (starts, code) = of_runcmd(text, first);
        }
        let read = ros_shell::Script::read(code.as_bytes());
        let (mut steps, mut functions) = (Vec::new(), Vec::<(Span, &str)>::new());
        let guard = facts.guard.as_ref().map_or(0..0, |it| it.span.clone());
        read.list.walk(&mut |command| match &command.form {
            _ if guard.contains(&command.span.start) || command.is_empty() => {}
            Form::Function { name, .. } => {
                functions.push((command.span.clone(), &text[name.span.clone()]))
            }
            Form::Simple(words) => {
                let words = Vec::from_iter(
                    words
                        .iter()
                        .map(|it| it.span.clone())
                        .skip_while(|it| text[it.clone()].starts_with("ros_")),
                );
                let program = program_among(&Vec::from_iter(
                    words.iter().map(|it| text[it.clone()].as_bytes()),
                ));
                steps.push(Step {
                    span: command.span.clone(),
                    at: program.map_or(command.span.start, |it| words[it].start),
                    program: program.map_or("", |it| &text[words[it].clone()]),
                    arguments: program.map_or(Vec::new(), |it| words[it + 1..].into()),
                    is_in_a_function: functions
                        .iter()
                        .any(|(span, _)| span.contains(&command.span.start)),
                });
            }
            _ => {}
        });
        steps.sort_by_key(|it| it.span.start);
        let documents = read.notes.here_documents.into_iter().filter(|it| !guard.contains(&it.at));
        let branches = branches(&read.list, &code);
        Self { facts, text, steps, functions, branches, starts, documents: documents.collect() }
    }

    /// The offset of the command that bash means by this line. `None` if `program` is not there.
    pub(crate) fn find(&self, line: usize, program: &str) -> Option<usize> {
        let own = self.line_at(*self.starts.get(line.checked_sub(1)?)?);
        if self.facts.guard.as_ref().is_some_and(|it| it.span.contains(&own.start)) {
            return None;
        }
        // Bash gives the first or the last line of a command that spans several.
        let near = Vec::from_iter(
            self.steps.iter().filter(|it| it.span.start < own.end && own.start < it.span.end),
        );
        let calls_it =
            |it: &&&Step| !program.is_empty() && base_name(it.program) == base_name(program);
        // ros-notify names the program that a variable held.
        // A `$(...)` in a here-document has the line of the command that takes the document.
        let may_call_it = |it: &&&Step| {
            let mut own = self
                .documents
                .iter()
                .filter(|document| it.span.contains(&document.at) && !document.is_quoted);
            program.is_empty()
                || it.program.contains('$')
                || own.any(|document| self.text[document.body.clone()].contains(program))
        };
        let spelt_out = || {
            self.text[own.clone()]
                .find(program)
                .filter(|_| !program.is_empty() && self.is_code(&own))
                .map(|at| own.start + at)
        };
        let found = near.iter().find(calls_it).map(|it| it.at).or_else(spelt_out);
        let compound = || (program.is_empty() && self.is_code(&own)).then_some(own.start);
        found.or_else(|| near.iter().find(may_call_it).map(|it| it.at)).or_else(compound)
    }

    /// The same, for a line of a script that this one writes or passes to a shell.
    pub(crate) fn find_inside(&self, line: usize, program: &str) -> Option<usize> {
        let texts = self
            .steps
            .iter()
            .flat_map(|it| &it.arguments)
            .filter(|it| self.text[it.start..].starts_with(['"', '\'']));
        let in_one = |span: &Span| {
            let mut lines = self.text.get(span.clone())?.split_inclusive('\n');
            let before: usize = lines.by_ref().take(line.checked_sub(1)?).map(str::len).sum();
            let words = lines.next()?.match_indices(program);
            let is_whole = |at: &usize| {
                !self.text[..*at].ends_with(char::is_alphanumeric)
                    && !self.text[at + program.len()..].starts_with(char::is_alphanumeric)
            };
            words.map(|(at, _)| span.start + before + at).find(is_whole)
        };
        self.documents
            .iter()
            .map(|it| &it.body)
            .chain(texts)
            .filter(|_| !program.is_empty())
            .find_map(in_one)
    }

    fn line_at(&self, offset: usize) -> Range<usize> {
        let start = self.text[..offset].rfind('\n').map_or(0, |at| at + 1);
        start..self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at)
    }

    fn is_code(&self, line: &Range<usize>) -> bool {
        self.text[line.clone()].trim_start().starts_with(|it| it != '#')
    }

    /// The innermost.
    pub(crate) fn step_at(&self, offset: usize) -> Option<&Step<'a>> {
        self.steps.iter().rfind(|it| it.span.contains(&offset))
    }

    pub(crate) fn steps_in(&self, code: &Span) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(|it| code.contains(&it.span.start))
    }

    /// The innermost.
    pub(crate) fn branch_at(&self, offset: usize) -> Option<&Branch> {
        self.branches.iter().filter(|it| it.body.contains(&offset)).min_by_key(|it| it.body.len())
    }

    /// Without their quotes.
    pub(crate) fn arguments(&self, step: &Step) -> impl Iterator<Item = &'a str> {
        step.arguments.iter().map(|it| self.text[it.clone()].trim_matches(['"', '\'']))
    }

    pub(crate) fn defines(&self, function: &str) -> bool {
        self.functions.iter().any(|(_, name)| *name == function)
    }

    pub(crate) fn is_in_a_pipeline(&self, offset: usize) -> bool {
        self.step_at(offset).map(|it| self.around(it)).is_some_and(|(before, after)| {
            before.ends_with('|') && !before.ends_with("||")
                || after.starts_with('|') && !after.starts_with("||")
        })
    }

    pub(crate) fn command_at(&self, offset: usize) -> &'a str {
        let span = self.step_at(offset).map_or(self.line_at(offset), |it| it.span.clone());
        self.text[span].lines().next().unwrap_or_default().trim()
    }

    pub(crate) fn calls(&self, program: &str) -> impl Iterator<Item = &Step<'a>> {
        self.steps
            .iter()
            .filter(move |it| !program.is_empty() && base_name(it.program) == base_name(program))
    }

    pub(crate) fn signals(&self, step: &Step) -> bool {
        let mut own = self.facts.waits.iter().flat_map(|it| &it.signal_commands);
        own.any(|it| step.span.contains(&it.at)) || base_name(step.program) == "ros-notify"
    }

    /// What stands before a step on its line, and all that follows it.
    fn around(&self, step: &Step) -> (&str, &str) {
        let after = self.text[step.span.end..].trim_start_matches([' ', '\\', '\n']);
        (self.text[self.line_at(step.span.start).start..step.span.start].trim(), after)
    }

    /// Whether the failure of the step at `failed` is what takes the script to the step at `end`.
    pub(crate) fn leads_to(&self, failed: usize, end: usize) -> bool {
        let Some(step) = self.step_at(failed) else { return true };
        let ((before, after), between) =
            (self.around(step), self.text.get(step.span.end..end).unwrap_or_default());
        if self.is_made_good(step) || self.only_precedes(step, end) {
            return false;
        }
        let test = self.branch_at(end).map_or("", |it| &self.text[it.test.clone()]);
        let is_tested = ["||", "&& break"].iter().any(|it| after.starts_with(it))
            || self.arguments(step).any(|it| it.len() > 1 && it.contains('/') && test.contains(it))
            || ["if", "!", "while", "until", "$(", "`", "|"].iter().any(|it| before.ends_with(it));
        let is_in_a_function = self.step_at(end).is_some_and(|it| it.is_in_a_function);
        is_tested
            || is_in_a_function
            || ["$?", "PIPESTATUS"].iter().any(|it| between.contains(it))
            || !between.contains('[')
    }

    /// Whether the script goes on after `||`, as in `id app || useradd app`.
    fn is_made_good(&self, step: &Step) -> bool {
        let Some(instead) = self.branches.iter().find(|it| it.test == step.span) else {
            return false;
        };
        let matters = |it: &Step| {
            matches!(it.program, "" | "break" | "continue" | "exit" | "return")
                || self.defines(it.program)
                || self.signals(it)
        };
        self.around(step).1.starts_with("||") && !self.steps_in(&instead.body).any(matters)
    }

    /// Whether the script was already on its way to the `exit` at `end`, like one that shows a log first.
    fn only_precedes(&self, step: &Step, end: usize) -> bool {
        let has_its_own_code = self.step_at(end).is_some_and(|it| {
            it.program == "exit" && self.arguments(it).any(|code| code.parse::<u8>().is_ok())
        });
        has_its_own_code && self.branch_at(end).is_some_and(|it| it.body.contains(&step.at))
    }

    /// The one whose exit code is the script's, if nothing ends it early.
    pub(crate) fn last_step(&self) -> Option<&Step<'a>> {
        self.steps.iter().filter(|it| !it.is_in_a_function).max_by_key(|it| it.span.end)
    }

    pub(crate) fn has_errexit(&self) -> bool {
        let sets_it = |step: &Step| {
            let mut words = step.arguments.iter().map(|it| &self.text[it.clone()]);
            words.any(|it| it == "errexit" || it.starts_with('-') && it.contains('e'))
        };
        self.facts.shell.as_ref().is_ok_and(|it| it.flags.contains('e'))
            || self.facts.guard.as_ref().is_some_and(|it| it.header.is_strict)
            || self.calls("set").any(sets_it)
    }

    /// Whether the script is seen to end when the step at `offset` fails.
    pub(crate) fn ends_if_it_fails(&self, offset: usize) -> bool {
        let Some(step) = self.step_at(offset) else { return false };
        let (before, after) = self.around(step);
        let is_tested = after.starts_with("||")
            || after.starts_with("&&")
            || ["if", "!", "while", "until"].iter().any(|it| before.ends_with(it));
        let next = self
            .steps
            .iter()
            .find(|it| it.span.start >= step.span.end && (it.program == "exit" || self.works(it)));
        let gives_up = next.is_some_and(|it| it.program == "exit" && self.leads_to(offset, it.at));
        let is_last = self.last_step().is_some_and(|it| it.at == step.at);
        gives_up || is_last || !is_tested && self.has_errexit()
    }

    /// Whether a value above `offset`, with up to `lines` more lines, would make an earlier call of the same program the one that is meant.
    pub(crate) fn may_be_shifted(&self, offset: usize, lines: usize) -> bool {
        let program = self.step_at(offset).map_or("", |it| it.program);
        let earlier = self
            .calls(program)
            .find(|it| it.at < offset && self.text[it.at..offset].matches('\n').count() <= lines);
        let start = self.facts.guard.as_ref().map_or(0, |it| it.span.end);
        earlier.is_some_and(|it| (start..it.at).any(|at| !self.facts.text.is_literal(at)))
    }

    /// Whether it does a part of the script's work, and so can be what went wrong.
    pub(crate) fn works(&self, step: &Step) -> bool {
        let writes = self.text[step.span.clone()].replace(">&", "").contains('>');
        !step.program.is_empty() && (!QUIET.has(step.program) || writes) && !self.signals(step)
    }
}

//! Exit codes: which one a script ends with, and where one is lost or is an accident.

use brush_parser::ast::{self, AndOr, CommandPrefixOrSuffixItem as Item};

use super::state::State;
use super::syntax::Unit;
use super::walk::Shell;
use super::{Last, Status, base_name};

/// Cloud Assistant takes these for an order to power off or to reboot.
const ORDERS: [u8; 2] = [193, 194];
/// These end well whatever they are fed.
const SINKS: [&str; 4] = ["tee", "bash", "sh", "logger"];
/// So do these, but a script that keeps their output is likely to test that.
const FILTERS: [&str; 8] = ["awk", "cat", "cut", "gzip", "head", "sed", "sort", "tail"];
/// Commands whose failure in a pipeline is unlikely, or is an answer.
const HARMLESS: &str = "date df echo egrep env free grep history hostname ifconfig ip netstat \
                        printf ps ss tr uname uniq wc yes";
const TESTS: [&str; 4] = ["[", "[[", "test", "grep"];

impl Status {
    /// That of a command, if it is `exit` with a number that is written out.
    pub(super) fn of_exit(unit: &Unit, command: &ast::SimpleCommand) -> Self {
        let (Some("exit"), Some(word)) = (name_of(command), words(command).nth(1)) else {
            return Self::Unknown;
        };
        match word.value.trim_matches(['"', '\'']).parse::<i64>().map(|code| code as u8) {
            Ok(0) => Self::Zero,
            Ok(code) if !ORDERS.contains(&code) => Self::Exits(unit.raw(word).origin(0)),
            _ => Self::Unknown,
        }
    }

    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Exits(_) | Self::Fails)
    }

    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exits(_), _) if other.is_failure() => self,
            (Self::Fails, _) if other.is_failure() => other,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

impl Shell {
    /// Notes that the script acts on the exit code of the last command.
    pub(super) fn heed(&mut self, state: Option<&State>) {
        if let Some(Last::Pipe(at)) = state.and_then(|state| state.last) {
            self.behaviour.heeded_pipes.push(at);
        }
    }

    /// The command in a pipeline whose failure the last one hides.
    pub(super) fn hidden_stage(
        &self,
        unit: &Unit,
        stages: &[ast::Command],
        state: &State,
    ) -> Option<Last> {
        let (last, earlier) = stages.split_last()?;
        let sink = program(last)?;
        let hides = SINKS.contains(&sink) || (FILTERS.contains(&sink) && !self.context.captured);
        let is_strict = self.wrapper.run.as_ref().is_some_and(|run| run.is_strict);
        if !hides || is_strict || state.process.pipefail || self.known.reads_pipe_status {
            return None;
        }
        let does_work = |stage: &&ast::Command| {
            program(stage).is_some_and(|name| {
                let mut idle = HARMLESS.split_whitespace().chain(FILTERS).chain(SINKS);
                // As the first stage, a shell has a script of its own to run.
                let is_script = name.ends_with("sh") && std::ptr::eq(*stage, &stages[0]);
                is_script || !idle.any(|other| other == name)
            })
        };
        place(unit, earlier.iter().find(does_work)?).map(Last::Pipe)
    }
}

/// `TEST && COMMAND`, which is written for an `if`, but fails where the test is false.
pub(super) fn short_if(unit: &Unit, chain: &ast::AndOrList) -> Option<Last> {
    let is_test = |pipeline: &ast::Pipeline| {
        pipeline.seq.last().and_then(program).is_some_and(|name| TESTS.contains(&name))
    };
    let Some(AndOr::And(last)) = chain.additional.last() else { return None };
    let is_all_and = chain.additional.iter().all(|link| matches!(link, AndOr::And(_)));
    let is_short_if = is_all_and && is_test(&chain.first) && !is_test(last);
    place(unit, chain.first.seq.first().filter(|_| is_short_if)?).map(Last::Test)
}

/// Whether a link of a chain is `|| true`, by which a script says that it does not care.
pub(super) fn forgives(link: &AndOr) -> bool {
    matches!(link, AndOr::Or(next) if matches!(next.seq.first().and_then(program), Some("true" | ":")))
}

/// Whether a command is an `exit` with the code of the command before it.
pub(super) fn passes_code_on(command: &ast::SimpleCommand) -> bool {
    name_of(command) == Some("exit") && words(command).nth(1).is_none_or(|word| word.value == "$?")
}

fn words(command: &ast::SimpleCommand) -> impl Iterator<Item = &ast::Word> {
    let items = command.suffix.iter().flat_map(|suffix| &suffix.0);
    let arguments = items.filter_map(|item| match item {
        Item::Word(word) => Some(word),
        _ => None,
    });
    command.word_or_name.iter().chain(arguments)
}

fn name_of(command: &ast::SimpleCommand) -> Option<&str> {
    command.word_or_name.as_ref().map(|word| word.value.as_str())
}

/// The name of what a command runs, as it is written, and behind any `sudo`.
fn program(command: &ast::Command) -> Option<&str> {
    match command {
        ast::Command::Simple(simple) => words(simple)
            .map(|word| base_name(&word.value))
            .find(|name| *name != "sudo" && !name.starts_with('-')),
        ast::Command::ExtendedTest(..) => Some("[["),
        _ => None,
    }
}

fn place(unit: &Unit, command: &ast::Command) -> Option<usize> {
    match command {
        ast::Command::Simple(simple) => Some(unit.raw(simple.word_or_name.as_ref()?).origin(0)),
        ast::Command::ExtendedTest(test, _) => Some(unit.place(&test.loc)),
        _ => None,
    }
}

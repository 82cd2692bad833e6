//! Exit codes: which one a script ends with, and where one is lost or is an accident.

use ros_shell::programs::{LOOKUPS, SEARCHERS, program_among};
use ros_shell::{Chain, Command, Form, Joint, Pipeline, Word, assigned_name};

use super::state::State;
use super::syntax::Unit;
use super::walk::{Context, Shell};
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
    pub(super) fn of_exit(unit: &Unit, command: &Command) -> Self {
        let Some([word, ..]) = arguments_of_exit(unit, command) else { return Self::Unknown };
        match unit.text(&word.span).trim_matches(['"', '\'']).parse::<i64>().map(|code| code as u8)
        {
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
        stages: &[Command],
        state: &State,
    ) -> Option<Last> {
        let (last, earlier) = stages.split_last()?;
        let sink = program(unit, last)?;
        let hides = SINKS.contains(&sink) || (FILTERS.contains(&sink) && !self.context.captured);
        let is_strict = self.wrapper.run.as_ref().is_some_and(|run| run.is_strict);
        if !hides || is_strict || state.process.pipefail || self.known.reads_pipe_status {
            return None;
        }
        let does_work = |stage: &&Command| {
            program(unit, stage).is_some_and(|name| {
                let mut idle = HARMLESS.split_whitespace().chain(FILTERS).chain(SINKS);
                // As the first stage, a shell has a script of its own to run.
                let is_script = name.ends_with("sh") && std::ptr::eq(*stage, &stages[0]);
                is_script || !idle.any(|other| other == name)
            })
        };
        place(unit, earlier.iter().find(does_work)?).map(Last::Pipe)
    }

    /// Whether a command of the script's own shell could fail here with nothing done about it.
    pub(super) fn is_unheeded(&self, state: &State) -> bool {
        let Context { tested, captured, other_shell, .. } = self.context;
        !tested && !captured && !other_shell && state.process.on_error.is_none()
    }
}

/// `TEST && COMMAND`, which is written for an `if`, but fails where the test is false.
pub(super) fn short_if(unit: &Unit, chain: &Chain) -> Option<Last> {
    let is_test =
        |pipeline: &Pipeline| last_program(unit, pipeline).is_some_and(|it| TESTS.contains(&it));
    let [first, .., last] = &chain.pipelines[..] else { return None };
    let is_all_and = chain.pipelines.iter().all(|it| it.joint != Some(Joint::Or));
    let is_short_if = is_all_and && is_test(first) && !is_test(last);
    place(unit, first.commands.first().filter(|_| is_short_if)?).map(Last::Test)
}

/// Whether it only asks something, so that what follows its `&&` is a branch.
pub(super) fn is_a_test(unit: &Unit, pipeline: &Pipeline) -> bool {
    pipeline.is_negated
        || last_program(unit, pipeline)
            .is_none_or(|it| TESTS.contains(&it) || LOOKUPS.has(it) || SEARCHERS.has(it))
}

fn last_program<'a>(unit: &'a Unit, pipeline: &Pipeline) -> Option<&'a str> {
    program(unit, pipeline.commands.last()?)
}

/// Whether `pipeline` is the `|| true` by which a script says that it does not care.
pub(super) fn forgives(unit: &Unit, pipeline: &Pipeline) -> bool {
    pipeline.joint == Some(Joint::Or)
        && matches!(program(unit, &pipeline.commands[0]), Some("true" | ":"))
}

/// Whether a command is an `exit` with the code of the command before it.
pub(super) fn passes_code_on(unit: &Unit, command: &Command) -> bool {
    arguments_of_exit(unit, command)
        .is_some_and(|all| all.first().is_none_or(|it| unit.text(&it.span) == "$?"))
}

fn arguments_of_exit<'a>(unit: &Unit, command: &'a Command) -> Option<&'a [Word]> {
    let (name, arguments) = command.words().split_first()?;
    (unit.text(&name.span) == "exit").then_some(arguments)
}

/// The name of what a command runs, as it is written, and behind any wrapper.
pub(super) fn program<'a>(unit: &'a Unit, command: &Command) -> Option<&'a str> {
    if let Form::Test(_) = command.form {
        return Some("[[");
    }
    let words = Vec::from_iter(command.words().iter().map(|word| unit.text(&word.span).as_bytes()));
    Some(base_name(unit.text(&command.words()[program_among(&words)?].span)))
}

pub(super) fn place(unit: &Unit, command: &Command) -> Option<usize> {
    if let Form::Test(_) = command.form {
        return Some(unit.place(&command.span));
    }
    let is_the_name = |word: &&Word| assigned_name(unit.text(&word.span).as_bytes()).is_none();
    command.words().iter().find(is_the_name).map(|word| unit.place(&word.span))
}

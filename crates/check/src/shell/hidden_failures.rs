//! The commands whose failure bash hides, and that a strict guard must look at by themselves.

use ros_shell::programs::{BUILTINS, LOOKUPS, Names, SEARCHERS};
use ros_shell::{Command, Form, Piece, PieceKind, Pipeline, Word, document_pieces};

use super::state::State;
use super::status::{place, program};
use super::syntax::Unit;
use super::walk::Shell;

/// In a `$(...)`, these mostly ask whether something is there.
const QUESTIONS: Names =
    Names("cat dpkg find getent id ls lsof pidof ps rpm service stat systemctl");

impl Shell {
    /// The places of the programs in a pipeline whose failure means something, and is hidden.
    pub(super) fn hidden_commands(
        &self,
        unit: &Unit,
        stages: &[Command],
        state: &State,
    ) -> Vec<usize> {
        let is_seen = state.process.pipefail || self.known.reads_pipe_status;
        let mut places = workers(unit, stages, if is_seen { 0 } else { stages.len() - 1 });
        if let [command] = stages {
            let words = kept_words(unit, command).iter();
            places.extend(words.flat_map(|word| substituted_workers(unit, &word.pieces)));
            places.extend(in_a_written_document(unit, command).unwrap_or_default());
        }
        places
    }
}

/// The places of those among the first `count` of `stages` whose failure is no answer.
fn workers(unit: &Unit, stages: &[Command], count: usize) -> Vec<usize> {
    // Where SIGPIPE is ignored, a writer whose reader has gone exits 1, as for any other error.
    let may_stop_reading = |stage: &Command| {
        let text = unit.text(&stage.span);
        program(unit, stage).is_none_or(|name| name == "head" || BUILTINS.has(name))
            || [" -q", " -m", "q'", "q\"", "exit"].iter().any(|it| text.contains(it))
    };
    let works = |&at: &usize| {
        let only_answers = |name| [BUILTINS, LOOKUPS, SEARCHERS].iter().any(|it| it.has(name));
        let is_asked = |name| count == stages.len() && QUESTIONS.has(name);
        program(unit, &stages[at])
            .is_some_and(|it| !only_answers(it) && !is_asked(it) && it != "yes")
            && !stages[at + 1..].iter().any(may_stop_reading)
    };
    (0..count).filter(works).filter_map(|at| place(unit, &stages[at])).collect()
}

/// The words that it exports, writes to a file, loops over or puts in an array. A lost value then
/// does harm later.
fn kept_words<'a>(unit: &Unit, command: &'a Command) -> &'a [Word] {
    let is_an_array = |word: &Word| {
        word.pieces.last().is_some_and(|it| matches!(it.kind, PieceKind::Brackets(_)))
    };
    match (&command.form, program(unit, command)) {
        (Form::For { values, .. }, _) => values,
        (_, Some("echo" | "printf")) if writes_a_file(unit, command) => command.words(),
        (_, Some("export")) => command.words(),
        (Form::Simple(words), _) if words.iter().all(is_an_array) => words,
        _ => &[],
    }
}

fn writes_a_file(unit: &Unit, command: &Command) -> bool {
    let mut writes = command.redirections.iter().filter(|it| it.writes_a_file());
    writes.any(|it| !unit.text(&it.target.span).starts_with("/dev/"))
}

/// The [`workers`] in the here-document that `command` writes to a file.
fn in_a_written_document(unit: &Unit, command: &Command) -> Option<Vec<usize>> {
    let document = command.redirections.iter().find_map(|it| unit.document(it));
    let (code, _) =
        document.filter(|(_, is_expanded)| *is_expanded && writes_a_file(unit, command))?;
    let mut pieces = document_pieces(code.text.as_bytes())?;
    // Backquotes in the file's comments are not meant as commands.
    let line_before = |at: usize| code.text[..at].rsplit('\n').next().unwrap_or_default();
    pieces.retain(|it| !line_before(it.span.start).contains(['#', ';']));
    let body = Unit { code, list: Default::default(), notes: Default::default() };
    Some(substituted_workers(&body, &pieces))
}

/// The [`workers`] in each `$(...)` among `pieces` that is one pipeline, with nothing that tests it.
fn substituted_workers(unit: &Unit, pieces: &[Piece]) -> Vec<usize> {
    let mut places = Vec::new();
    for piece in pieces {
        match &piece.kind {
            PieceKind::DoubleQuoted(inside) | PieceKind::Brackets(inside) => {
                places.extend(substituted_workers(unit, inside))
            }
            // A script that sends the errors away expects them.
            PieceKind::Substitution(list) if !unit.text(&piece.span).contains("2>") => {
                if let [chain] = &list.chains[..]
                    && let [Pipeline { is_negated: false, commands, .. }] = &chain.pipelines[..]
                {
                    places.extend(workers(unit, commands, commands.len()));
                }
            }
            _ => {}
        }
    }
    places
}

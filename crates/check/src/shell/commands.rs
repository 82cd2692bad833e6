//! Simple commands: their words, assignments and redirections.

use std::ops::ControlFlow;
use std::rc::Rc;

use ros_shell::programs::{DECLARATIONS, often_fails_harmlessly};
use ros_shell::{Command, Piece, PieceKind, Word, assigned_name};

use super::state::{Flow, State};
use super::syntax::Unit;
use super::walk::{Context, Shell};
use super::{Route, Status, Traced, base_name};
use crate::marks;

/// The name under which one stage of a pipeline leaves its output for the next.
pub(super) const PIPE: &str = "/";

#[derive(Default)]
pub(super) struct Redirects {
    pub input: Option<Traced>,
    /// The file, and whether it is appended to.
    pub output: Option<(Traced, bool)>,
    pub hides_errors: bool,
}

impl Shell {
    pub(super) fn redirects(
        &mut self,
        unit: &Rc<Unit>,
        command: &Command,
        state: &mut State,
    ) -> Redirects {
        let mut found = Redirects::default();
        for redirection in &command.redirections {
            let (target, operator) = (unit.raw(&redirection.target), redirection.operator);
            found.hides_errors |= target.text == "/dev/null";
            if let Some((body, is_expanded)) = unit.document(redirection) {
                found.input = Some(if is_expanded { self.expand_all(&body, state) } else { body });
                continue;
            }
            if self.process_substitution(unit, &redirection.target, state) {
                found.output.get_or_insert((Traced::unknown(0), true));
                continue;
            }
            match (unit.text(&redirection.descriptor), operator) {
                (_, "<<<") => found.input = Some(self.expand(&target, state)),
                (_, "&>" | "&>>") => {
                    found.output = Some((self.expand(&target, state), operator == "&>>"));
                }
                // Any descriptor but stderr may be a file that the script has opened.
                ("" | "1", ">&") if !["1", "2", "-"].contains(&target.text.as_str()) => {
                    found.output = Some((Traced::unknown(0), true));
                }
                (_, ">&" | "<&") => {}
                ("" | "0", "<") => {
                    let path = self.expand(&target, state);
                    found.input = self.file(&path.text);
                }
                ("" | "1", _) => {
                    found.output = Some((self.expand(&target, state), operator == ">>"))
                }
                _ => _ = self.expand(&target, state),
            }
        }
        found
    }

    /// Walks `word` if it is `<(...)` or `>(...)`, and says whether it is.
    fn process_substitution(&mut self, unit: &Rc<Unit>, word: &Word, state: &mut State) -> bool {
        let [Piece { kind: PieceKind::Process(list), .. }] = &word.pieces[..] else { return false };
        let flow = self.within(Context { captured: true, ..self.context }, |shell| {
            shell.background(state.clone(), |shell, state| shell.list(unit, list, Some(state)))
        });
        self.known.files.remove(PIPE);
        *state = flow.passed.unwrap_or_default();
        true
    }

    pub(super) fn file(&self, path: &str) -> Option<Traced> {
        if path == "/proc/sys/kernel/random/uuid" {
            return Some(Traced::json_safe(0));
        }
        self.known.files.get(base_name(path)).filter(|_| marks::is_known(base_name(path))).cloned()
    }

    pub(super) fn simple(
        &mut self,
        unit: &Rc<Unit>,
        command: &Command,
        mut state: State,
        piped: Option<Traced>,
    ) -> Flow {
        if !self.known.volatile.is_empty() {
            self.budget.work += state.process.variables.len();
            state.forget_where(|name, _| self.known.volatile.contains(name));
        }
        let last = state.last;
        let sets = |word: &Word| assigned_name(unit.text(&word.span).as_bytes());
        let (prefix, rest) = command
            .words()
            .split_at(command.words().iter().take_while(|it| sets(it).is_some()).count());
        let name = rest.first().map_or("", |word| unit.text(&word.span));
        let declares = DECLARATIONS.has(name);
        let mut words =
            rest.first().map(|word| self.fields(&unit.raw(word), &mut state)).unwrap_or_default();
        // A command held in a variable is reported where it is run, not where it was put together.
        let at = rest.first().map_or(0, |word| unit.place(&word.span));
        let mut assigned = Vec::new();
        for (index, word) in prefix.iter().chain(rest.iter().skip(1)).enumerate() {
            if let Some(variable) = sets(word).filter(|_| index < prefix.len() || declares) {
                assigned.push(self.assignment(variable, &unit.raw(word), &mut state));
            } else if self.process_substitution(unit, word, &mut state) {
                words.push(Traced::unknown(at));
            } else {
                words.extend(self.fields(&unit.raw(word), &mut state));
            }
        }
        let mut redirects = self.redirects(unit, command, &mut state);
        redirects.input = redirects.input.or(piped);
        if state.process.xtrace && !self.context.wrapped {
            let mut shown = words.iter().chain(assigned.iter().map(|(_, value)| value));
            let shown = shown.find(|word| marks::handles(&word.text).next().is_some());
            self.behaviour
                .traces
                .extend(shown.map(|word| if words.is_empty() { word.origin(0) } else { at }));
        }

        if state.process.xtrace {
            let values = assigned.iter().map(|(_, value)| value);
            self.expose(
                Route::Traced,
                &Vec::from_iter(words.iter().chain(values).cloned()),
                &state,
            );
        }
        // Those of a `$(...)` among the words are not this command's.
        (state.status, state.last) = (Status::of_exit(unit, command), last);
        // An assignment has the exit code of its `$(...)`, and a redirection can fail by itself.
        let text = unit.text(&command.span);
        let may_fail = name.is_empty() && (text.contains("$(") || text.contains('`'))
            || self.context.tested
                && !(["true", ":"].contains(&name) && command.redirections.is_empty());

        let outer = state.process.clone();
        let exports = match name {
            "export" => true,
            _ if declares => {
                words.iter().any(|word| word.text.starts_with('-') && word.text.contains('x'))
            }
            _ => !words.is_empty(),
        };
        let is_global =
            words.iter().any(|word| word.text.starts_with('-') && word.text.contains('g'));
        let is_local = ["local", "declare", "typeset"].contains(&name) && !is_global;
        let temporary = !declares && !words.is_empty() && !assigned.is_empty();
        for (name, value) in assigned {
            self.note_cut_url(&name, &value);
            state.set(&name, value);
            if exports {
                state.export(&name);
            }
            if is_local {
                self.jumps.locals.push(name);
            }
        }
        if self.is_unheeded(&state) && state.process.errexit.is_none() {
            let texts = Vec::from_iter(words.iter().map(|word| word.text.as_str()));
            self.behaviour
                .harmless_commands
                .extend(often_fails_harmlessly(&texts).map(|it| (at, it)));
        }
        let has_input = self.context.has_input
            || command
                .redirections
                .iter()
                .any(|it| it.operator == "<" && unit.text(&it.target.span) != "/dev/null");
        let mut flow = self.within(Context { has_input, ..self.context }, |shell| {
            shell.run(&words, at, redirects, state)
        });
        if may_fail && flow.failed.is_none() {
            flow.failed.clone_from(&flow.passed);
        }
        for state in
            [&mut flow.passed, &mut flow.failed].into_iter().flatten().filter(|_| temporary)
        {
            (state.process.variables, state.process.exported) =
                (outer.variables.clone(), outer.exported.clone());
        }
        self.checked(flow)
    }

    fn assignment(&mut self, name: &str, raw: &Traced, state: &mut State) -> (String, Traced) {
        let equals = raw.text.find('=').unwrap_or_default();
        let written = raw.part(equals + 1..raw.text.len());
        let mut value = self.expand(&written, state);
        if written.text.starts_with('(') || raw.text[name.len()..].starts_with('[') {
            self.hand_on(&value.text, state);
            value = Traced::unknown(raw.origin(0));
        }
        if raw.text[..equals].ends_with('+') {
            let mut whole =
                state.get(name).cloned().unwrap_or_else(|| Traced::unknown(raw.origin(0)));
            whole.push(&value);
            self.budget.work += whole.text.len();
            value = whole;
        }
        (name.into(), value)
    }

    /// Runs expanded words as a command.
    pub(super) fn run(
        &mut self,
        words: &[Traced],
        at: usize,
        redirects: Redirects,
        state: State,
    ) -> Flow {
        let Some((program, arguments)) = words.split_first() else { return Flow::passes(state) };
        let name = base_name(&program.text);
        if ["echo", "printf", "cat", "tee"].contains(&name)
            && !self.known.functions.contains_key(name)
        {
            return self.write(name, arguments, redirects, state);
        }
        redirects.output.iter().for_each(|target| self.machine.write(target, None, &state));
        let captured = self.context.captured || redirects.output.is_some();
        self.budget.depth += 1;
        let has_input = self.context.has_input || redirects.input.is_some();
        let flow = self.within(Context { captured, has_input, ..self.context }, |shell| {
            if shell.is_exhausted(at) {
                return Flow::default();
            }
            if let Some(function) = shell.known.functions.get(&program.text).cloned() {
                let mut state = state;
                shell.hand_on(&redirects.input.unwrap_or_default().text, &mut state);
                return shell.call(&function, arguments, state);
            }
            match shell.builtin(&program.text, arguments, at, &redirects, state) {
                ControlFlow::Break(flow) => flow,
                ControlFlow::Continue(state) => shell.program(words, at, redirects, state),
            }
        });
        self.budget.depth -= 1;
        self.known.files.remove(PIPE);
        flow
    }
}

//! Simple commands: their words, assignments and redirections.

use std::ops::ControlFlow;
use std::rc::Rc;

use brush_parser::ast::{
    self, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect,
};

use super::state::{Flow, State};
use super::syntax::Unit;
use super::walk::{Context, Shell};
use super::{Route, Status, Traced, base_name};
use crate::marks;

/// The name under which one stage of a pipeline leaves its output for the next.
pub(super) const PIPE: &str = "/";
const DECLARATIONS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

#[derive(Default)]
pub(super) struct Redirects {
    pub input: Option<Traced>,
    /// The file, and whether it is appended to.
    pub output: Option<(Traced, bool)>,
}

impl Shell {
    pub(super) fn redirects<'a>(
        &mut self,
        unit: &Rc<Unit>,
        all: impl Iterator<Item = &'a IoRedirect>,
        state: &mut State,
    ) -> Redirects {
        let mut found = Redirects::default();
        for redirect in all {
            match redirect {
                IoRedirect::HereDocument(_, document) => {
                    let raw = unit.raw(&document.doc);
                    found.input = Some(if document.requires_expansion {
                        self.expand_all(&raw, state)
                    } else {
                        raw
                    });
                }
                IoRedirect::HereString(_, word) => {
                    self.bashism(unit.raw(word).origin(0), "`<<<`");
                    found.input = Some(self.expand(&unit.raw(word), state));
                }
                IoRedirect::OutputAndError(word, append) => {
                    self.bashism(unit.raw(word).origin(0), "`&>`");
                    found.output = Some((self.expand(&unit.raw(word), state), *append));
                }
                IoRedirect::File(descriptor, kind, IoFileRedirectTarget::Filename(word)) => {
                    let path = self.expand(&unit.raw(word), state);
                    match (descriptor, kind) {
                        (None | Some(0), IoFileRedirectKind::Read) => {
                            found.input = self.file(&path.text)
                        }
                        (None | Some(1), kind) => {
                            found.output = Some((path, matches!(kind, IoFileRedirectKind::Append)))
                        }
                        _ => {}
                    }
                }
                IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                    self.process_substitution(unit, subshell, state);
                    found.output.get_or_insert((Traced::unknown(0), true));
                }
                // Any descriptor but stderr may be a file that the script has opened.
                IoRedirect::File(None | Some(1), _, IoFileRedirectTarget::Duplicate(word))
                    if !["1", "2", "-"].contains(&word.value.as_str()) =>
                {
                    found.output = Some((Traced::unknown(0), true));
                }
                IoRedirect::File(..) => {}
            }
        }
        found
    }

    fn process_substitution(
        &mut self,
        unit: &Rc<Unit>,
        subshell: &ast::SubshellCommand,
        state: &mut State,
    ) {
        self.bashism(unit.place(&subshell.loc), "`<( )`");
        let flow = self.within(Context { captured: true, ..self.context }, |shell| {
            shell.background(state.clone(), |shell, state| {
                shell.list(unit, &subshell.list, Some(state))
            })
        });
        self.known.files.remove(PIPE);
        *state = flow.passed.unwrap_or_default();
    }

    pub(super) fn file(&self, path: &str) -> Option<Traced> {
        self.known.files.get(base_name(path)).filter(|_| marks::is_known(base_name(path))).cloned()
    }

    pub(super) fn simple(
        &mut self,
        unit: &Rc<Unit>,
        command: &ast::SimpleCommand,
        mut state: State,
        piped: Option<Traced>,
    ) -> Flow {
        if !self.known.volatile.is_empty() {
            self.budget.work += state.process.variables.len();
            state.forget_where(|name, _| self.known.volatile.contains(name));
        }
        let last = state.last;
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0);
        let raw_name = command.word_or_name.as_ref().map(|word| unit.raw(word));
        let name = raw_name.as_ref().map_or("", |raw| raw.text.as_str());
        let declares = DECLARATIONS.contains(&name);
        let mut words =
            raw_name.as_ref().map(|raw| self.fields(raw, &mut state)).unwrap_or_default();
        // A command held in a variable is reported where it is run, not where it was put together.
        let at = raw_name.as_ref().map_or(0, |raw| raw.origin(0));
        let mut assigned = Vec::new();
        for (item, is_prefix) in
            prefix.clone().map(|i| (i, true)).chain(suffix.clone().map(|i| (i, false)))
        {
            match item {
                Item::AssignmentWord(assignment, word) if is_prefix || declares => {
                    assigned.push(self.assignment(assignment, &unit.raw(word), &mut state));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.fields(&unit.raw(word), &mut state))
                }
                Item::ProcessSubstitution(_, subshell) => {
                    self.process_substitution(unit, subshell, &mut state);
                    words.push(Traced::unknown(at));
                }
                Item::IoRedirect(_) => {}
            }
        }
        let redirects = prefix.chain(suffix).filter_map(|item| match item {
            Item::IoRedirect(redirect) => Some(redirect),
            _ => None,
        });
        let mut redirects = self.redirects(unit, redirects, &mut state);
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
        let items = command.prefix.iter().flat_map(|it| &it.0);
        let mut items = items.chain(command.suffix.iter().flat_map(|it| &it.0));
        let may_fail = items.any(|item| match item {
            Item::AssignmentWord(_, word) => {
                name.is_empty() && (word.value.contains("$(") || word.value.contains('`'))
            }
            Item::IoRedirect(_) => self.context.tested,
            _ => false,
        }) || (self.context.tested && !["true", ":"].contains(&name));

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
        let mut flow = self.run(&words, at, redirects, state);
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

    fn assignment(
        &mut self,
        assignment: &ast::Assignment,
        raw: &Traced,
        state: &mut State,
    ) -> (String, Traced) {
        let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
            &assignment.name;
        let written = raw.part(raw.text.find('=').map_or(0, |at| at + 1)..raw.text.len());
        let mut value = self.expand(&written, state);
        if matches!(assignment.value, AssignmentValue::Array(_))
            || *name != assignment.name.to_string()
        {
            self.bashism(raw.origin(0), "an array");
            self.hand_on(&value.text, state);
            value = Traced::unknown(raw.origin(0));
        }
        if assignment.append {
            let mut whole =
                state.get(name).cloned().unwrap_or_else(|| Traced::unknown(raw.origin(0)));
            whole.push(&value);
            self.budget.work += whole.text.len();
            value = whole;
        }
        (name.clone(), value)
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
        let captured = self.context.captured || redirects.output.is_some();
        self.budget.depth += 1;
        let flow = self.within(Context { captured, ..self.context }, |shell| {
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

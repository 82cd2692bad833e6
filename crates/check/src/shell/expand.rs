//! Turns a word into the arguments that a command gets, with a mark for each part that is unknown.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, Parameter, ParameterExpr, SpecialParameter, WordPiece, WordPieceWithSource,
};

use super::Traced;
use super::state::State;
use super::walk::{Context, Shell};
use crate::marks::JSON_SAFE;

/// What `$0` expands to.
pub(super) const THIS_SCRIPT: &str = "/this-very-script";
/// Commands whose output needs no escaping in JSON.
const JSON_SAFE_COMMANDS: [&str; 11] = [
    "hostname", "date", "base64", "jq", "uuidgen", "nproc", "wc", "whoami", "expr", "uname", "seq",
];

#[derive(Default)]
struct Fields {
    done: Vec<Traced>,
    current: Option<Traced>,
}

impl Fields {
    fn push(&mut self, text: &Traced) {
        self.current.get_or_insert_default().push(text);
    }

    fn push_split(&mut self, text: &Traced) {
        for (offset, c) in text.text.char_indices() {
            match c {
                ' ' | '\t' | '\n' => self.cut(),
                _ => self.current.get_or_insert_default().push_char(c, text.origin(offset)),
            }
        }
    }

    fn cut(&mut self) {
        self.done.extend(self.current.take());
    }

    fn finish(mut self) -> Vec<Traced> {
        self.cut();
        self.done
    }
}

/// How the text around a piece is quoted.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    /// Unquoted, so that values are split at blanks.
    Bare,
    Whole,
}

impl Shell {
    /// The arguments that a word comes to.
    pub(super) fn fields(&mut self, raw: &Traced, state: &mut State) -> Vec<Traced> {
        self.word(raw, Quoting::Bare, false, state)
    }

    /// A word that is not split, as in an assignment.
    pub(super) fn expand(&mut self, raw: &Traced, state: &mut State) -> Traced {
        Traced::join(&self.word(raw, Quoting::Whole, false, state))
    }

    /// Text in which quotes are ordinary characters, as in a here-document.
    pub(super) fn expand_all(&mut self, raw: &Traced, state: &mut State) -> Traced {
        Traced::join(&self.word(raw, Quoting::Whole, true, state))
    }

    fn word(
        &mut self,
        raw: &Traced,
        quoting: Quoting,
        document: bool,
        state: &mut State,
    ) -> Vec<Traced> {
        self.budget.work += raw.text.len();
        let special: &[char] =
            if document { &['$', '`', '\\'] } else { &['$', '`', '\\', '"', '\''] };
        if !raw.text.contains(special) {
            return vec![raw.clone()];
        }
        let parse = if document { word::parse_heredoc } else { word::parse };
        let Ok(pieces) = parse(&raw.text, &ParserOptions::default()) else {
            return vec![self.opaque(raw, state)];
        };
        let mut fields = Fields::default();
        self.pieces(raw, &pieces, quoting, &mut fields, state);
        fields.finish()
    }

    fn pieces(
        &mut self,
        raw: &Traced,
        pieces: &[WordPieceWithSource],
        quoting: Quoting,
        fields: &mut Fields,
        state: &mut State,
    ) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let (start, at) = (*start_index, raw.origin(*start_index));
            if self.is_exhausted(at) {
                return;
            }
            let value = match piece {
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => {
                    fields.push(&raw.align(start, text));
                    continue;
                }
                WordPiece::EscapeSequence(text) => {
                    fields.push(
                        &raw.align(start, text.get(1..).filter(|c| *c != "\n").unwrap_or_default()),
                    );
                    continue;
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if &raw.text[start..*end_index] != "\"$@\"" {
                        fields.push(&Traced::default());
                    }
                    self.pieces(raw, inner, Quoting::Whole, fields, state);
                    continue;
                }
                WordPiece::AnsiCQuotedText(text) if !text.contains('\\') => {
                    fields.push(&raw.align(start, text));
                    continue;
                }
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter:
                        Parameter::Special(SpecialParameter::AllPositionalParameters {
                            concatenate: false,
                        }),
                    ..
                }) if state.arguments().is_some() => {
                    for (index, argument) in
                        state.arguments().unwrap_or_default().iter().enumerate()
                    {
                        if index > 0 {
                            fields.cut();
                        }
                        self.paste(argument, quoting, fields);
                    }
                    continue;
                }
                WordPiece::ParameterExpansion(ParameterExpr::AssignDefaultValues {
                    parameter: Parameter::Named(name),
                    ..
                }) if state.get(name).is_some_and(|value| value.text.is_empty()) => {
                    let value = self.opaque(&raw.part(start..*end_index), state);
                    state.set(name, value.clone());
                    value
                }
                WordPiece::ParameterExpansion(expression) => match parameter(expression, at, state)
                {
                    Some(value) => value,
                    None => self.opaque(&raw.part(start..*end_index), state),
                },
                WordPiece::CommandSubstitution(text)
                | WordPiece::BackquotedCommandSubstitution(text) => {
                    self.substitute(raw.align(start + 1, text), state)
                }
                WordPiece::ArithmeticExpression(sum) => {
                    self.forget_numbers(&sum.value, state);
                    Traced::json_safe(at)
                }
                WordPiece::TildeExpansion(_) => Traced::new("/root", at),
                WordPiece::AnsiCQuotedText(_) => self.opaque(&raw.part(start..*end_index), state),
            };
            self.paste(&value, quoting, fields);
        }
    }

    fn paste(&mut self, value: &Traced, quoting: Quoting, fields: &mut Fields) {
        self.budget.work += value.text.len();
        match quoting {
            Quoting::Bare => fields.push_split(value),
            Quoting::Whole => fields.push(value),
        }
    }

    /// A value that cannot be worked out. Any handle that may be in it is out of sight from here.
    fn opaque(&mut self, raw: &Traced, state: &mut State) -> Traced {
        self.hand_on(&raw.text, state);
        let indirect = raw.text.contains("${!");
        for (name, value) in state.process.variables.clone().iter() {
            let is_argument = super::state::is_argument(name) && raw.text.contains(['@', '*']);
            if indirect || is_argument || names_in(&raw.text).any(|other| other == name) {
                self.hand_on(&value.text, state);
            }
        }
        self.budget.work += state.process.variables.len();
        Traced::unknown(raw.origin(0))
    }

    /// `$(...)`.
    fn substitute(&mut self, code: Traced, state: &mut State) -> Traced {
        let at = code.origin(0);
        let last = code.text.rsplit('|').next().and_then(|stage| stage.split_whitespace().next());
        let json_safe = last.is_some_and(|name| JSON_SAFE_COMMANDS.contains(&name));
        let has_blank = !self.known.sets_ifs && prints_a_blank(&code.text);
        let context = Context { captured: true, tested: true, ..self.context };
        let flow = self.within(context, |shell| {
            shell.child(state.clone(), |shell, state| shell.script(code, state))
        });
        self.known.files.remove(super::commands::PIPE);
        if let Some(after) = flow.passed {
            *state = after;
        }
        if has_blank {
            // The digit shows that the first word ends here, and cannot hold the rest of a body.
            return Traced::new(&format!("{JSON_SAFE}0 {JSON_SAFE}"), at);
        }
        if json_safe { Traced::json_safe(at) } else { Traced::unknown(at) }
    }

    /// Arithmetic may assign to any variable that it names.
    pub(super) fn forget_numbers(&mut self, sum: &str, state: &mut State) {
        if sum.contains('=') || sum.contains("++") || sum.contains("--") {
            for name in names_in(sum).filter(|name| !super::state::is_argument(name)) {
                state.set(name, Traced::json_safe(0));
            }
        }
    }
}

/// Whether a command's output is surely several words, none of which needs escaping.
fn prints_a_blank(code: &str) -> bool {
    let is_format =
        |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "%+-:/'\"".contains(c));
    match code.split_whitespace().collect::<Vec<_>>()[..] {
        ["date"] | ["date", "-u" | "-R"] | ["uname", "-a"] => true,
        ["date", day, time] => {
            day.trim_start_matches(['"', '\'']).starts_with('+')
                && time.starts_with('%')
                && [day, time].iter().all(is_format)
        }
        _ => false,
    }
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

/// The value of a `$name`, unless the expansion is one that we do not work out.
fn parameter(expression: &ParameterExpr, at: usize, state: &State) -> Option<Traced> {
    let json_safe = || Some(Traced::json_safe(at));
    let (parameter, plain) = match expression {
        // `${2:-SUCCESS}`, in a function that is called with one argument.
        ParameterExpr::UseDefaultValues {
            parameter: Parameter::Positional(number @ 1..),
            default_value,
            indirect: false,
            ..
        } if state.arguments().is_some_and(|all| all.len() < *number as usize)
            && default_value.iter().all(|text| !text.contains(['$', '`', '"', '\\'])) =>
        {
            return json_safe();
        }
        ParameterExpr::Parameter { parameter, indirect: false } => (parameter, true),
        ParameterExpr::UseDefaultValues { parameter, indirect: false, .. }
        | ParameterExpr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
            (parameter, false)
        }
        ParameterExpr::ParameterLength { .. } => return json_safe(),
        _ => return None,
    };
    let name = match parameter {
        Parameter::Named(name) => name.clone(),
        Parameter::Positional(0) | Parameter::Special(SpecialParameter::ShellName) => {
            return Some(Traced::new(THIS_SCRIPT, at));
        }
        Parameter::Positional(number) => number.to_string(),
        Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
            return state.arguments().map(|arguments| Traced::join(&arguments));
        }
        Parameter::Special(_) => return json_safe(),
        _ => return None,
    };
    match state.get(&name) {
        Some(value) if plain || !value.text.is_empty() => Some(value.clone()),
        None if ["HOSTNAME", "LINENO", "RANDOM", "SECONDS", "USER"].contains(&name.as_str()) => {
            json_safe()
        }
        None if plain => Some(Traced::unknown(at)),
        _ => None,
    }
}

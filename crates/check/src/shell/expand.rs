//! Turns a word into the arguments that a command gets, with a mark for each part that is unknown.

use ros_shell::{Piece, PieceKind, Quoting, document_pieces, is_in_a_name, word_pieces};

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

impl Shell {
    /// The arguments that a word comes to.
    pub(super) fn fields(&mut self, raw: &Traced, state: &mut State) -> Vec<Traced> {
        self.word(raw, Quoting::Bare, state)
    }

    /// A word that is not split, as in an assignment.
    pub(super) fn expand(&mut self, raw: &Traced, state: &mut State) -> Traced {
        Traced::join(&self.word(raw, Quoting::Double, state))
    }

    /// Text in which quotes are ordinary characters, as in a here-document.
    pub(super) fn expand_all(&mut self, raw: &Traced, state: &mut State) -> Traced {
        Traced::join(&self.word(raw, Quoting::Document, state))
    }

    fn word(&mut self, raw: &Traced, quoting: Quoting, state: &mut State) -> Vec<Traced> {
        self.budget.work += raw.text.len();
        let document = quoting == Quoting::Document;
        let special: &[char] =
            if document { &['$', '`', '\\'] } else { &['$', '`', '\\', '"', '\''] };
        if !raw.text.contains(special) {
            return vec![raw.clone()];
        }
        let read = if document { document_pieces } else { word_pieces };
        let Some(pieces) = read(raw.text.as_bytes()) else { return vec![self.opaque(raw, state)] };
        let mut fields = Fields::default();
        self.pieces(raw, &pieces, quoting, &mut fields, state);
        fields.finish()
    }

    fn pieces(
        &mut self,
        raw: &Traced,
        pieces: &[Piece],
        quoting: Quoting,
        fields: &mut Fields,
        state: &mut State,
    ) {
        for Piece { kind, span } in pieces {
            let (written, at) = (raw.part(span.clone()), raw.origin(span.start));
            if self.is_exhausted(at) {
                return;
            }
            let text = written.text.as_str();
            let inside = |opening: usize| written.part(opening..text.len() - 1);
            match kind {
                PieceKind::Text if span.start == 0 && text.starts_with("~/") => {
                    fields.push(&Traced::new("/root", at));
                    fields.push(&written.end(text.len() - 1));
                }
                PieceKind::Text => fields.push(&written),
                PieceKind::Escape if text == "\\\n" => {}
                PieceKind::Escape => fields.push(&written.end(text.len() - 1)),
                PieceKind::SingleQuoted => fields.push(&inside(1)),
                PieceKind::DollarQuoted if !text.contains('\\') => fields.push(&inside(2)),
                PieceKind::DoubleQuoted(inner) => {
                    if text != "\"$@\"" {
                        fields.push(&Traced::default());
                    }
                    self.pieces(raw, inner, Quoting::Double, fields, state);
                }
                PieceKind::Parameter(_) => self.parameter(&written, quoting, fields, state),
                PieceKind::Substitution(list) => {
                    let mut code = raw.part(list.span.clone());
                    if text.starts_with('`') {
                        code = code.align(0, &code.text.replace("\\`", "`"));
                    }
                    let value = self.substitute(code, state);
                    self.paste(&value, quoting, fields);
                }
                PieceKind::Arithmetic(_) => {
                    self.forget_numbers(text, state);
                    self.paste(&Traced::json_safe(at), quoting, fields);
                }
                PieceKind::DollarQuoted | PieceKind::Brackets(_) | PieceKind::Process(_) => {
                    let value = self.opaque(&written, state);
                    self.paste(&value, quoting, fields);
                }
            }
        }
    }

    /// `$name` or `${...}`.
    fn parameter(
        &mut self,
        written: &Traced,
        quoting: Quoting,
        fields: &mut Fields,
        state: &mut State,
    ) {
        let (name, operation) = name_and_operation(&written.text);
        if let Some(arguments) = state.arguments().filter(|_| name == "@" && operation.is_empty()) {
            for (index, argument) in arguments.iter().enumerate() {
                if index > 0 {
                    fields.cut();
                }
                self.paste(argument, quoting, fields);
            }
            return;
        }
        let value = value_of(name, operation, written.origin(0), state)
            .unwrap_or_else(|| self.opaque(written, state));
        let assigns = operation.trim_start_matches(':').starts_with('=');
        if assigns && state.get(name).is_some_and(|earlier| earlier.text.is_empty()) {
            state.set(name, value.clone());
        }
        self.paste(&value, quoting, fields);
    }

    fn paste(&mut self, value: &Traced, quoting: Quoting, fields: &mut Fields) {
        self.budget.work += value.text.len();
        match quoting {
            Quoting::Bare => fields.push_split(value),
            _ => fields.push(value),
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
        let context = Context { captured: true, tested: true, is_asking: true, ..self.context };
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

/// The `a` and the `:-b` of `${a:-b}`. The `#` of `${#a}` and the `!` of `${!a}` count as names.
fn name_and_operation(written: &str) -> (&str, &str) {
    let inside =
        written.strip_prefix("${").and_then(|it| it.strip_suffix('}')).unwrap_or(&written[1..]);
    let length = inside.bytes().take_while(|&byte| is_in_a_name(byte)).count();
    inside.split_at_checked(length.max(1)).unwrap_or(("", inside))
}

/// The value of a parameter, unless its `operation` is one that we do not work out.
fn value_of(name: &str, operation: &str, at: usize, state: &State) -> Option<Traced> {
    let json_safe = || Some(Traced::json_safe(at));
    let (plain, operation) = (operation.is_empty(), operation.trim_start_matches(':'));
    let is_not_given = name
        .parse::<usize>()
        .is_ok_and(|number| state.arguments().is_some_and(|all| all.len() < number));
    match name {
        "#" => return json_safe(),
        // `${2:-SUCCESS}`, in a function that is called with one argument.
        _ if is_not_given
            && operation.starts_with('-')
            && !operation.contains(['$', '`', '"', '\\']) =>
        {
            return json_safe();
        }
        _ if !plain && !operation.starts_with(['-', '?']) => return None,
        "0" => return Some(Traced::new(THIS_SCRIPT, at)),
        "@" | "*" => return state.arguments().map(|arguments| Traced::join(&arguments)),
        "?" | "-" | "$" | "!" => return json_safe(),
        _ => {}
    }
    match state.get(name) {
        Some(value) if plain || !value.text.is_empty() => Some(value.clone()),
        None if ["HOSTNAME", "LINENO", "RANDOM", "SECONDS", "USER"].contains(&name) => json_safe(),
        None if plain => Some(Traced::unknown(at)),
        _ => None,
    }
}

//! The parts of a script that not every shell has.

use crate::names::assigned_name;
use crate::programs::Names;
use crate::reader::Script;
use crate::tree::{Chain, Command, Form, List, Piece, PieceKind};

/// What a shell without a feature does with it, from the mildest to the gravest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It goes on, with another result.
    Differs,
    /// That command fails.
    Fails,
    /// The shell exits when it comes to that command.
    Exits,
    /// The shell exits when it reads the block that holds it.
    SyntaxError,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    pub at: usize,
    /// Where the outermost command that holds it starts.
    pub block: usize,
    pub what: &'static str,
    pub effect: Effect,
    /// Whether a shell without it ends the script there, on every path that gets so far.
    pub stops_the_script: bool,
    /// The first bash that has it, as in 403 for 4.3.
    since: u16,
}

/// The shell that runs a script.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shell {
    Dash,
    /// With its version. As `sh`, it is in POSIX mode.
    Bash {
        version: u16,
        is_sh: bool,
    },
}

const PROCESS_SUBSTITUTION: &str = "`<( )` or `>( )`";
/// The first bash that takes one in POSIX mode.
const PROCESS_SUBSTITUTION_IN_SH: u16 = 501;

const BUILTINS: [(Names, &str); 6] = [
    (Names("source"), "`source`"),
    (Names("let"), "`let`"),
    (Names("declare typeset"), "`declare`"),
    (Names("pushd popd"), "`pushd`"),
    (Names("shopt"), "`shopt`"),
    (Names("mapfile readarray"), "`mapfile`"),
];
const VARIABLES: [(Names, &str, u16); 4] = [
    (Names("BASH_SOURCE PIPESTATUS"), "a variable of bash's own", 0),
    (Names("EUID HOSTNAME RANDOM SECONDS UID"), "a variable that bash sets", 0),
    (Names("EPOCHREALTIME EPOCHSECONDS"), "`$EPOCHSECONDS`", 500),
    (Names("SRANDOM"), "`$SRANDOM`", 501),
];

/// What `shell` lacks of `text`, in its order. `has_errexit` says that it is started with `-e`.
pub fn lacking(text: &str, shell: Shell, has_errexit: bool) -> Vec<Feature> {
    let is_sh = !matches!(shell, Shell::Bash { is_sh: false, .. });
    let mut scan =
        Scan { text, found: Vec::new(), block: 0, has_errexit, is_sh, has_restarted: false };
    for chain in &Script::read(text.as_bytes()).list.chains {
        scan.block = chain.commands().next().map_or(0, |it| it.span.start);
        scan.chain(chain, Setting { is_sure: true, is_tested: false });
        if scan.has_restarted {
            break;
        }
    }
    let leaves_posix_mode = text.contains("+o posix");
    scan.found.retain(|it| match shell {
        Shell::Dash => true,
        Shell::Bash { version, is_sh } if it.what == PROCESS_SUBSTITUTION => {
            is_sh && !leaves_posix_mode && version < PROCESS_SUBSTITUTION_IN_SH
        }
        Shell::Bash { version, .. } => version < it.since,
    });
    scan.found
}

#[derive(Clone, Copy)]
struct Setting {
    /// No test decides whether it runs.
    is_sure: bool,
    /// `set -e` does not act on it.
    is_tested: bool,
}

struct Scan<'a> {
    text: &'a str,
    found: Vec<Feature>,
    block: usize,
    has_errexit: bool,
    is_sh: bool,
    /// It starts itself again under bash, which then runs the rest.
    has_restarted: bool,
}

impl<'a> Scan<'a> {
    fn add(
        &mut self,
        at: usize,
        (what, effect, since): (&'static str, Effect, u16),
        setting: Setting,
    ) {
        // Bash gives up only the command, unless it is in POSIX mode.
        let effect = if effect == Effect::Exits && !self.is_sh { Effect::Fails } else { effect };
        let stops_the_script = match effect {
            Effect::Differs => false,
            Effect::Fails => setting.is_sure && !setting.is_tested && self.has_errexit,
            Effect::Exits => setting.is_sure,
            Effect::SyntaxError => true,
        };
        self.found.push(Feature { at, block: self.block, what, effect, stops_the_script, since });
    }

    fn text(&self, span: &crate::Span) -> &'a str {
        self.text.get(span.clone()).unwrap_or_default()
    }

    fn list(&mut self, list: &List, setting: Setting) {
        list.chains.iter().for_each(|chain| self.chain(chain, setting));
    }

    fn chain(&mut self, chain: &Chain, outer: Setting) {
        for (index, pipeline) in chain.pipelines.iter().enumerate() {
            let is_in_a_subshell = chain.in_background || pipeline.commands.len() > 1;
            let setting = Setting {
                is_sure: outer.is_sure && index == 0 && !is_in_a_subshell,
                is_tested: outer.is_tested || chain.pipelines.len() > 1 || pipeline.is_negated,
            };
            pipeline.commands.iter().for_each(|command| self.command(command, setting));
        }
    }

    fn command(&mut self, command: &Command, setting: Setting) {
        let (at, unsure) = (command.span.start, Setting { is_sure: false, ..setting });
        let (mut words, lists) = command.parts();
        match &command.form {
            Form::Simple(all) => {
                self.simple(at, &Vec::from_iter(all.iter().map(|it| self.text(&it.span))), setting);
            }
            Form::Test(_) => self.add(at, ("`[[ ]]`", Effect::Fails, 0), setting),
            Form::Arithmetic(_) => {
                self.add(at, ("`(( ))`", Effect::Fails, 0), setting);
                // It is reported as a whole.
                words = &[];
            }
            Form::ArithmeticFor { .. } => {
                self.add(at, ("`for (( ))`", Effect::SyntaxError, 0), setting);
            }
            Form::Function { has_keyword, body, .. } => {
                if *has_keyword {
                    self.add(at, ("`function`", Effect::SyntaxError, 0), setting);
                }
                self.command(body, unsure);
            }
            _ => {}
        }
        let inside = if matches!(command.form, Form::Group(_)) { setting } else { unsure };
        lists.into_iter().for_each(|list| self.list(list, inside));
        for redirection in &command.redirections {
            let found = match redirection.operator {
                "<<<" => ("`<<<`", Effect::SyntaxError, 0),
                "&>" | "&>>" => ("`&>`", Effect::Differs, 0),
                _ => continue,
            };
            self.add(redirection.target.span.start, found, setting);
        }
        let targets = command.redirections.iter().map(|it| &it.target);
        targets.chain(words).for_each(|word| self.pieces(&word.pieces, setting));
    }

    fn simple(&mut self, at: usize, words: &[&str], setting: Setting) {
        let assigns = |word: &&&str| assigned_name(word.as_bytes()).is_some();
        for word in words.iter().filter(assigns) {
            let (left, value) = word.split_once('=').unwrap_or_default();
            if value.starts_with('(') {
                self.add(at, ("an array", Effect::SyntaxError, 0), setting);
            } else if left.ends_with(['+', ']']) && word == &words[0] {
                self.add(at, ("`+=` or an array", Effect::Fails, 0), setting);
            }
        }
        let Some((&name, arguments)) =
            words[words.iter().take_while(assigns).count()..].split_first()
        else {
            return;
        };
        let is_bash = |word: &&str| crate::base_name(word) == "bash";
        self.has_restarted |= words.iter().any(is_bash) && words.iter().any(|it| it.contains("$0"));
        if name == "set" && setting.is_sure {
            let sets = |sign| arguments.iter().any(|it| it.starts_with(sign) && it.contains('e'));
            self.has_errexit = (self.has_errexit || sets('-')) && !sets('+');
        }
        if let Some(found) = of_a_builtin(name, arguments) {
            self.add(at, found, setting);
        }
        if words.iter().any(|word| has_braces_to_expand(word)) {
            self.add(at, ("`{a,b}` or `{1..9}`", Effect::Differs, 0), setting);
        }
    }

    fn pieces(&mut self, pieces: &[Piece], setting: Setting) {
        let unsure = Setting { is_sure: false, ..setting };
        for Piece { kind, span } in pieces {
            match kind {
                PieceKind::DollarQuoted => {
                    self.add(span.start, ("`$' '`", Effect::Differs, 0), setting)
                }
                PieceKind::Parameter(inner) => {
                    if let Some(found) = of_a_parameter(self.text(span)) {
                        self.add(span.start, found, setting);
                    }
                    self.pieces(inner, unsure);
                }
                PieceKind::DoubleQuoted(inner) | PieceKind::Arithmetic(inner) => {
                    self.pieces(inner, setting);
                }
                PieceKind::Substitution(list) => self.list(list, unsure),
                PieceKind::Process(list) => {
                    self.add(span.start, (PROCESS_SUBSTITUTION, Effect::SyntaxError, 0), setting);
                    self.list(list, unsure);
                }
                _ => {}
            }
        }
    }
}

fn of_a_builtin(name: &str, arguments: &[&str]) -> Option<(&'static str, Effect, u16)> {
    let has = |word| arguments.contains(&word);
    let flags = || arguments.iter().take_while(|it| it.starts_with('-'));
    let has_flag = |letters: &[char]| flags().any(|it| it.contains(letters));
    let (what, since) = match name {
        "set" if has("pipefail") => return Some(("`pipefail`", Effect::Exits, 0)),
        "echo" if arguments.first().is_some_and(|it| ["-e", "-ne", "-en"].contains(it)) => {
            return Some(("`echo -e`", Effect::Differs, 0));
        }
        "declare" | "local" | "typeset" if has_flag(&['n']) => ("`declare -n`", 403),
        "wait" if has_flag(&['p']) => ("`wait -p`", 501),
        "wait" if has_flag(&['n']) => ("`wait -n`", 403),
        "mapfile" | "readarray" if has_flag(&['d']) => ("`mapfile -d`", 404),
        "shopt" if has("inherit_errexit") => ("`inherit_errexit`", 404),
        "[" | "test" if has("==") => ("`==` in a test", 0),
        "trap" if has("ERR") => ("`trap ERR`", 0),
        "read" if has_flag(&['a', 'd', 'n', 's', 't']) => ("this option of `read`", 0),
        _ => (BUILTINS.iter().find(|(names, _)| names.has(name))?.1, 0),
    };
    Some((what, Effect::Fails, since))
}

fn of_a_parameter(written: &str) -> Option<(&'static str, Effect, u16)> {
    let inside = written.strip_prefix("${").unwrap_or(&written[1..]);
    let inside = inside.strip_prefix('#').filter(|it| *it != "}").unwrap_or(inside);
    let rest = inside.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_');
    let name = &inside[..inside.len() - rest.len()];
    let (what, since) = match rest.as_bytes() {
        [b'!', b'A'..=b'Z' | b'_' | b'a'..=b'z', ..] if name.is_empty() => ("`${!name}`", 0),
        _ if name.is_empty() => return None,
        [b'@', b'K' | b'L' | b'U' | b'u', ..] => ("`${name@U}`", 501),
        [b'@', ..] => ("`${name@Q}`", 404),
        [b'[', ..] => ("an array", 0),
        [b'/', ..] => ("`${name/a/b}`", 0),
        [b'^' | b',', ..] => ("`${name^^}`", 0),
        [b':', next, ..] if !b"-=?+".contains(next) => ("`${name:1:2}`", 0),
        _ => {
            let (_, what, since) = VARIABLES.iter().find(|(names, ..)| names.has(name))?;
            return Some((what, Effect::Differs, *since));
        }
    };
    Some((what, Effect::Exits, since))
}

fn has_braces_to_expand(word: &str) -> bool {
    let inside = word.split_once('{').and_then(|(before, rest)| {
        Some(rest.split_once('}')?.0).filter(|_| !before.ends_with('$'))
    });
    !word.contains(['"', '\'', '\\', '('])
        && inside.is_some_and(|it| it.contains(',') || it.contains(".."))
}

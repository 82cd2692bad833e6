//! Finds the loops that may turn very often, and that call no program.
//!
//! Any DEBUG trap makes a builtin several times slower. So ros-notify and the shell guard watch only
//! the first commands of such a loop, and put a command after it that starts the watch again.

use crate::names::assigned_name;
use crate::programs::Names;
use crate::reader::Script;
use crate::tree::{Chain, Command, Form, List, Span};

/// None of them leaves the loop for another place than its end, or changes how the shell is watched.
const PLAIN_BUILTINS: Names =
    Names(": [ declare echo false let local printf shift test true unset");
/// A loop that counts to less is over too soon to matter.
const MANY: u64 = 1000;

/// Each is a whole command of its list, with its redirections. None lies inside another.
pub fn quiet_loops(script: &[u8]) -> Vec<Span> {
    let text = String::from_utf8_lossy(script);
    // Such a script may hand a function to a shell that has none of our code, or hold an archive.
    let is_unfit = ["export -f", "declare -f", "typeset -f", "set -a", "alias ", "\0"];
    if !text.contains("done") || is_unfit.iter().any(|it| text.contains(it)) {
        return Vec::new();
    }
    let Script { list: root, notes } = Script::read(script);
    let (mut found, mut hides_a_builtin) = (Vec::new(), false);
    root.walk(&mut |command| {
        if let Form::Function { name, .. } = &command.form {
            hides_a_builtin |=
                PLAIN_BUILTINS.has(&String::from_utf8_lossy(&script[name.span.clone()]));
        }
    });
    if !hides_a_builtin && notes.error.is_none() {
        search_list(script, &root, &mut found);
    }
    found
}

fn search_list(script: &[u8], list: &List, found: &mut Vec<Span>) {
    let only = |chain: &'_ Chain| chain.commands().count() == 1 && !chain.in_background;
    let chains = list.chains.iter().filter(|it| only(it) && !it.pipelines[0].is_negated);
    chains.flat_map(Chain::commands).for_each(|it| search(script, it, found));
}

fn search(script: &[u8], command: &Command, found: &mut Vec<Span>) {
    let (lists, is_a_loop) = match &command.form {
        Form::While { condition, body, .. } => (vec![condition, body], true),
        Form::For { body, .. } | Form::ArithmeticFor { body, .. } => (vec![body], true),
        Form::Group(body) => (vec![body], false),
        Form::If { arms, otherwise } => {
            (arms.iter().map(|it| &it.1).chain(otherwise).collect(), false)
        }
        Form::Case { arms, .. } => (arms.iter().map(|it| &it.body).collect(), false),
        Form::Function { body, .. } => return search(script, body, found),
        _ => return,
    };
    let Some(body) = lists.last() else { return };
    let text = |span: Span| String::from_utf8_lossy(&script[span]);
    let is_quiet = is_a_loop
        && may_count_far(&text(command.span.start..body.span.start), &text(command.span.clone()))
        && lists.iter().all(|it| calls_no_program(script, it));
    match is_quiet {
        true => found.push(command.span.clone()),
        false if is_a_loop => search_list(script, body, found),
        false => lists.iter().for_each(|it| search_list(script, it, found)),
    }
}

/// `head` is the start of `whole`, up to its body.
fn may_count_far(head: &str, whole: &str) -> bool {
    let numbers =
        head.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse::<u64>().ok());
    let has = |parts: &[&str]| parts.iter().any(|it| whole.contains(it));
    // What we put before the loop changes those.
    has(&["((", "let ", "..", "seq "])
        && !has(&["$?", "$_", "PIPESTATUS"])
        && !numbers.max().is_some_and(|most| (2..MANY).contains(&most))
}

fn calls_no_program(script: &[u8], list: &List) -> bool {
    let mut is_plain = true;
    list.walk(&mut |command| {
        let words = command.words().iter().map(|it| &script[it.span.clone()]);
        is_plain &= match Vec::from_iter(words.skip_while(|it| assigned_name(it).is_some()))[..] {
            [] => !matches!(command.form, Form::Function { .. }),
            [b"break" | b"continue"] => true,
            [name, ..] => PLAIN_BUILTINS.has(&String::from_utf8_lossy(name)),
        };
    });
    is_plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_loop_of_builtins_that_counts_far_is_found() {
        let quiet =
            "for ((i = 0; i < 5000; i++)); do [ $i = 9 ] && continue; x=$((x + i)); done >f";
        for (script, count) in [
            (format!("f() {{ if a; then {quiet}\nfi; }}"), 1),
            (format!("while a; do {quiet}; done; {quiet}"), 2),
            (format!("{quiet} | b; {quiet} && b; {quiet} & x=`{quiet}`"), 0),
            (format!("{quiet}; export -f f"), 0),
            (format!("test() {{ a; }}; {quiet}"), 0),
            (quiet.replace("5000", "50"), 0),
            (quiet.replace("continue", "continue 2"), 0),
            (quiet.replace("(x + i)", "wc"), 0),
        ] {
            let found =
                Vec::from_iter(quiet_loops(script.as_bytes()).into_iter().map(|it| &script[it]));
            assert_eq!(found, vec![quiet; count], "{script}");
        }
    }
}

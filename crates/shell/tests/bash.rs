//! Holds the reader to the machine's own bash, which with `-n` only parses.

use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use ros_shell::{Notes, Quoting, Script, SyntaxError};

const SOUND: &str = r#"set -e
log() { echo "$(date) $*" >>/var/log/app 2>&1; }
function stop {
  kill "${pid:-0}" || true # it's gone
}
names=(a "b c" $'d\'e')
if [[ $1 =~ ^(a|b)+$ && -n `id -u` ]]; then
  for name in "${names[@]}"; do log "$name"; done
elif (( $# > 1 )); then
  for ((i = 0; i < 3; i++)); do :; done
else
  cat <<-END | tee 'a file'
	it's $((1 + 2))
	END
fi
kind=$(case $1 in a | b) echo x ;; *) echo y ;; esac)
[[ ! ( -f a || $1 == do ) && b<c ]]
while read -r line; do ! (cd / && ls) & done < <(ls)
case "$kind" in
  (x) time { sleep 1; } ;;
  *) rm -f !(keep) ;;
esac
"#;

fn notes(script: &str) -> Notes {
    Script::read(script.as_bytes()).notes
}

fn certain_error(script: &str) -> Option<SyntaxError> {
    notes(script).error.filter(|error| error.is_certain)
}

fn bash_takes(script: &str) -> bool {
    let mut bash = Command::new("bash");
    bash.args(["-O", "extglob", "-n"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut bash = bash.spawn().unwrap();
    // It stops reading at the first error.
    let _ = bash.stdin.take().unwrap().write_all(script.as_bytes());
    let output = bash.wait_with_output().unwrap();
    // For an error inside `[[ ]]` it exits 0, though it runs no more of the script.
    let said = String::from_utf8_lossy(&output.stderr);
    output.status.success() && said.lines().all(|line| line.contains("warning: "))
}

#[test]
fn no_error_is_named_in_what_bash_takes() {
    assert!(bash_takes(SOUND));
    assert!(notes(SOUND).error.is_none() && notes("coproc reader { :; }").error.is_none());
    let pieces = "' \" ` ( ) { } $( ${ ; ;; & | < << \\ # \n fi done then é".split(' ');
    let pieces = Vec::from_iter(pieces.chain([" ", ""]));
    let rounds = std::env::var("ROS_SEEDS").map_or(1500, |it| it.parse().unwrap());
    let (mut refused, mut named) = (0, 0);
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let at = rng.usize(..SOUND.len() - 4);
        let (piece, rest) = (pieces[rng.usize(..pieces.len())], &SOUND[at + rng.usize(..4)..]);
        let script = format!("{}{piece}{rest}", &SOUND[..at]);
        let (error, is_taken) = (certain_error(&script), bash_takes(&script));
        assert!(!(is_taken && error.is_some()), "{error:?} in:\n{script}");
        refused += usize::from(!is_taken);
        named += usize::from(error.is_some());
    }
    println!("bash refuses {refused} of {rounds}, and an error is named in {named}");
    assert!(named * 100 >= refused * 75);
}

#[test]
fn an_error_has_its_place_and_what_runs_before_it() {
    for (before, rest, place, why) in [
        ("a\n", "b; if c; then d\n", "if", "this `if` has no `fi`"),
        ("cat <<E\nfi\nE\n", "fi\n", "fi", "`fi` cannot stand here"),
        ("", "while a; do\n b\n echo \"c\ndone", "\"c", "this double quote is never closed"),
        ("a\n\n", "if b; then\nfi", "fi", "no command comes before `fi`"),
        (
            "",
            "if [[ $a == x -o $a == y ]]; then :; fi",
            "]]",
            "`[[` cannot read the condition before this; join two with `&&` or `||`",
        ),
        ("", "if [[ $a ]; then :; fi", ";", "`;` cannot stand here: `[[` still needs its `]]`"),
        ("", "echo a(b)", "(b", "`(` cannot stand here"),
    ] {
        let error = certain_error(&format!("{before}{rest}")).unwrap();
        let at = before.len() + rest.find(place).unwrap();
        assert_eq!((error.at, &*error.why, error.runs_until), (at, why, before.len()));
    }
}

#[test]
fn a_line_that_is_joined_inside_a_token_proves_no_error() {
    for script in ["x=\\\n(1 2)", "if true; th\\\nen :; fi", "true &\\\n& echo a"] {
        assert!(bash_takes(script) && certain_error(script).is_none(), "{script}");
    }
}

#[test]
fn each_place_has_its_quoting() {
    let script = "a @ \"'@' $(b @ '@')\" # @\ncat <<E <<'F'\n'@'\nE\n@\nF\n";
    let reading = notes(script);
    let all = Vec::from_iter(script.match_indices('@').map(|(at, _)| reading.quoting(at)));
    use Quoting::{Bare, Document, Double, Literal};
    assert_eq!(all, [Bare, Double, Bare, Literal, Literal, Document, Literal]);
}

#[test]
fn only_a_here_document_that_never_ends_is_open() {
    for (script, is_open) in [
        ("a\ncat <<END\nb\n  END\nc\n", true),
        ("cat <<END\nb\nEND \n", true),
        ("cat <<END\nb\\\nEND\n", true),
        ("cat <<A <<B\nA\nB", false),
        ("x=$(cat <<\\E\n)\nE\n)\ny=$(cat <<E\nE)", false),
        ("echo $((1<<2)) $[1<<2] '<<A' \"<<A\" ${a#<<A} # <<A\na[1<<2]=3", false),
    ] {
        assert_eq!(notes(script).here_documents.iter().any(|it| it.is_open), is_open, "{script}");
    }
}

#[test]
fn nesting_without_end_is_given_up_on() {
    for piece in ["\"$(", "$(", "( ", "{ ", "$(( ", "a=($(", "\"${a:-", "f() { ", "if "] {
        let notes = notes(&piece.repeat(100_000));
        assert!(notes.is_too_deep && !notes.error.is_some_and(|it| it.is_certain), "{piece}");
    }
    // Each of these is read twice, for the error in it.
    assert!(notes(&format!("{}{}", "$( ; ".repeat(40), ")".repeat(40))).is_too_deep);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(5000))]

    #[test]
    fn any_text_gives_commands_in_order(
        script in "([a\n ;&|(){}<>'\"`$\\\\#=!]|<<|\\$\\(|if |then |case |in |do |for |\\[\\[ |é){0,40}",
    ) {
        let list = Script::read(script.as_bytes()).list;
        let spans = Vec::from_iter(list.chains.iter().flat_map(|it| it.commands()).map(|it| &it.span));
        prop_assert!(spans.iter().all(|span| script.get(span.start..span.end).is_some()));
        prop_assert!(spans.is_sorted_by(|a, b| a.end <= b.start));
    }
}

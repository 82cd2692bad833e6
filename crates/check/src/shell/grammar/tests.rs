//! Holds the reading to the machine's own bash, which with `-n` only parses.

use std::io::Write;
use std::process::{Command, Stdio};

use super::{Quoting, Reading};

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
while read -r line; do ! (cd / && ls) & done < <(ls)
case "$kind" in
  (x) time { sleep 1; } ;;
  *) rm -f !(keep) ;;
esac
"#;

fn bash_takes(script: &str) -> bool {
    let mut bash = Command::new("bash");
    bash.args(["-O", "extglob", "-n"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut bash = bash.spawn().unwrap();
    // It stops reading at the first fault.
    let _ = bash.stdin.take().unwrap().write_all(script.as_bytes());
    let output = bash.wait_with_output().unwrap();
    // For a fault inside `[[ ]]` it exits 0, though it runs no more of the script.
    let said = String::from_utf8_lossy(&output.stderr);
    output.status.success() && said.lines().all(|line| line.contains("warning: "))
}

#[test]
fn no_fault_is_named_in_what_bash_takes() {
    assert!(bash_takes(SOUND));
    assert_eq!(Reading::of(SOUND).read, SOUND.len());
    let pieces = "' \" ` ( ) { } $( ${ ; ;; & | < << \\ # \n fi done then é".split(' ');
    let pieces = Vec::from_iter(pieces.chain([" ", ""]));
    let rounds = std::env::var("ROS_SEEDS").map_or(1500, |it| it.parse().unwrap());
    let (mut refused, mut named) = (0, 0);
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let at = rng.usize(..SOUND.len() - 4);
        let (piece, rest) = (pieces[rng.usize(..pieces.len())], &SOUND[at + rng.usize(..4)..]);
        let script = format!("{}{piece}{rest}", &SOUND[..at]);
        let (fault, is_taken) = (Reading::of(&script).fault, bash_takes(&script));
        assert!(!(is_taken && fault.is_some()), "{fault:?} in:\n{script}");
        refused += usize::from(!is_taken);
        named += usize::from(fault.is_some());
    }
    println!("bash refuses {refused} of {rounds}, and a fault is named in {named}");
    assert!(named * 100 >= refused * 75);
}

#[test]
fn a_fault_has_its_place_and_what_runs_before_it() {
    for (before, rest, place, why) in [
        ("a\n", "b; if c; then d\n", "if", "this `if` has no `fi`"),
        ("cat <<E\nfi\nE\n", "fi\n", "fi", "`fi` cannot stand here"),
        ("", "while a; do\n b\n echo \"c\ndone", "\"c", "this double quote is never closed"),
        ("a\n\n", "if b; then\nfi", "fi", "no command comes before `fi`"),
        ("", "echo a(b)", "(b", "`(` cannot stand here"),
    ] {
        let fault = Reading::of(&format!("{before}{rest}")).fault.unwrap();
        let at = before.len() + rest.find(place).unwrap();
        assert_eq!((fault.at, &*fault.why, fault.runs_until), (at, why, before.len()));
    }
}

#[test]
fn each_place_has_its_quoting() {
    let script = "a @ \"'@' $(b @ '@')\" # @\ncat <<E <<'F'\n'@'\nE\n@\nF\n";
    let reading = Reading::of(script);
    let all = Vec::from_iter(script.match_indices('@').map(|(at, _)| reading.quoting(at)));
    use Quoting::{Bare, Document, Double, Literal};
    assert_eq!(all, [Bare, Double, Bare, Literal, Literal, Document, Literal]);
}

#[test]
fn nesting_without_end_is_given_up_on() {
    for piece in ["\"$(", "$(", "((", "a=(", "${", "f() ", "if "] {
        assert!(Reading::of(&piece.repeat(5000)).fault.is_none() || piece == "f() ", "{piece}");
    }
    assert!(Reading::of(&"\"$(".repeat(30)).fault.is_none());
}

//! A watched script does and sees just what it would alone.

use ros_e2e::{Finished, eventually};

use crate::loopback::*;

/// Each shows something that the watching could disturb.
const SCRIPTS: [&str; 29] = [
    r#"echo "$0 $# $1 $LINENO ${BASH_SOURCE[*]} ${FUNCNAME[*]} $BASH_SUBSHELL $?""#,
    "echo $-; echo $SHELLOPTS $BASHOPTS; set -o; set +o; shopt; f() { echo ${-}; }; f; (echo $-)",
    "true | true\ntrap\ntrap -p\necho $-",
    "true | true\necho \"$(trap -p EXIT)\"; trap -p EXIT ERR; false | true",
    "trap 'echo bye $?' EXIT\nfalse | true\n(exit 3)",
    "false | true\ntrap 'echo bye $?' 0\nx=$(true | true)\nexit 4",
    "set -E; trap 'echo \"$? $LINENO $BASH_COMMAND ${FUNCNAME[*]}\"' ERR\nf() {\nfalse\n}\nf\n(false)",
    "say() { echo \"it was $BASH_COMMAND\"; }\ntrap say ERR\nfalse\ntrue",
    "trap 'echo \"at $LINENO\"' ERR\nfalse\nfalse | false\nx=$(false)\n(\nfalse | false\n)",
    "set -E; trap 'echo err' ERR\n(\ntrue | true\nfalse\necho on\n)\nx=$(true | true; false; :); echo $x",
    "trap 'echo err' ERR; f() { false; true; }; f; (false; true)",
    "trap 'echo \"debug $BASH_COMMAND\"' DEBUG; f() { true; }; f",
    "f() { trap 'echo returned' RETURN; g; }; g() { :; }; f; g",
    "trap 'echo got it >&2' USR1; kill -USR1 $$; echo on",
    "false; echo $?; (exit 3) | (exit 4) | true; echo ${PIPESTATUS[@]} $?; f() { return 5; }; f; echo $?",
    "mkdir -p a/b && cd $_; basename $PWD; true x | true; : y; echo $_; f() { : z; }; f w; echo $_",
    "[[ abc =~ (b) ]]; true | true; trap : INT; set -u; echo ${BASH_REMATCH[1]} ${REPLY-none}",
    "set -x; f() { echo a | cat >/dev/null; }; f 2>/dev/null; x=$(echo b); f() { :; }; f; set +x",
    "set -v\necho a\nset +v",
    "exec 7>trace; BASH_XTRACEFD=7; set -x; true; set +x; cat trace",
    "set -a; x=1; true | true; env | grep -Ev '^(ROS_HANDLE|ROS_NOTIFY_PID|HOME|USER|LOGNAME|_)=' | sort",
    "ls /proc/self/fd; bash -c 'echo $- ${BASH_ENV-none}; trap'; export SHELLOPTS; bash -c 'echo $-'",
    "(sleep 9) & sleep 0.2; cat /proc/$!/comm; exec 2>/dev/null; kill $!; wait $!; echo $?",
    "read -r line; echo \"got $line\"; cat",
    "set -eu; IFS=:; printf() { echo mine; }; read() { :; }; x=$(printf); echo $x; false; echo not",
    "exec 3>&1 >log 2>&1 9>lock 200>lock; echo a; exec >&3; cat log lock",
    "ulimit -n 32; echo a | cat; cd /; f() { echo $_; }; f b",
    "f() { for ((i = 0; i < 2000; i++)); do [ $i = 7 ] && echo $0 $LINENO $1; done; }; f a || echo $?",
    "i=0\nwhile ((++i < 2000)); do\n  n=$((${n:-0} + i))\ndone\necho $? $n $LINENO ${BASH_SOURCE-}; absent",
];

#[test]
fn the_watch_goes_on_after_a_long_loop() {
    let text = "for ((i = 0; i < 5000; i++)); do\n  :\ndone\nls /absent || exit 3";
    for text in [text.to_owned(), format!("f() {{ {text}; }}; f")] {
        let said =
            Finished::run(&mut shell(&format!("ros-notify run --no-handle bash -c '{text}'")));
        assert!(said.stdout.contains("line 4: ls exited 2"), "{}", said.stdout);
    }
}

#[test]
fn a_watched_script_behaves_as_it_does_alone() {
    // docs/reasons.md states this one difference.
    let is_excused =
        |text: &&str| text.contains("$LINENO") && text.contains("ERR\nf()") && bash_is_before(4, 3);
    for text in SCRIPTS.into_iter().filter(|text| !is_excused(text)) {
        for start in ["bash s one", "./sh s one", "bash -euc \"$(cat s)\" name one"] {
            let [alone, watched] = ["", "ros-notify run --no-handle"].map(|wrapper| {
                let folder = tempfile::tempdir().unwrap();
                script(folder.path(), "s", text);
                // Tests that are started in the background ignore these two, and the wrapper undoes that on purpose.
                let wrapped = format!("env --default-signal=INT,QUIT {wrapper} {start}");
                let line = format!("ln -s \"$(command -v bash)\" sh; printf 'a\nb\n' | {wrapped}");
                let finished = Finished::run(shell(&line).current_dir(&folder));
                let mut stdout = finished.stdout.replace(folder.path().to_str().unwrap(), "HERE");
                if !wrapper.is_empty() {
                    stdout.truncate(stdout.trim_end().rfind('\n').map_or(0, |at| at + 1));
                }
                (finished.code, stdout, finished.stderr)
            });
            assert_eq!(watched, alone, "{start}: {text}");
        }
    }
}

#[test]
fn the_scripts_own_bash_env_is_read_and_passed_on() {
    let server = Server::accepting();
    let line =
        r#"echo 'echo read' >env; BASH_ENV='$PWD/env' ros-notify run bash -c 'bash -c :; false'"#;
    assert_eq!(crate::sh(&server, line).exits(1).stdout, "read\nread\n");
    server.only("FAILURE", "line 1: false exited 1");
}

#[test]
fn a_subshell_in_the_background_outlives_the_watching() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    let text =
        "(until [ -e go ]; do sleep 0.02; done; echo a | cat; mkdir d && cd $_ && touch done) &";
    script(folder.path(), "s", text);
    let mut command = shell("ros-notify run -q bash s >log 2>&1; touch go");
    Finished::run(command.current_dir(&folder).env("ROS_HANDLE", server.url())).exits(0);
    eventually("it ends", || folder.path().join("d/done").exists());
    let log = || std::fs::read_to_string(folder.path().join("log")).unwrap();
    eventually("its output alone is in the log", || log() == "a\n");
}

#[test]
fn a_script_outlives_a_killed_supervisor() {
    let folder = tempfile::tempdir().unwrap();
    let wait = "sh -c 'kill -9 $0; while [ -e /proc/$0 ]; do sleep 0.02; done' $PPID";
    script(folder.path(), "s", format!("exec >/dev/null 2>&1\n{wait}\ntouch done"));
    Finished::run(shell("ros-notify run --no-handle bash s; true").current_dir(&folder));
    eventually("it ends", || folder.path().join("done").exists());
}

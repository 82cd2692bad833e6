//! The reason names the step that failed or stuck.

use ros_e2e::Finished;

use crate::loopback::*;

const LS: &str = "ls exited 2: ls: cannot access '/absent': No such file or directory";

/// Runs `ros-notify run` with `arguments`, in a folder where `text` is the script `s`. Both streams
/// go to one pipe, as they do under cloud-init.
fn run(server: &Server, arguments: &str, text: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    script(folder.path(), "s", format!("{text}\n"));
    let line = format!("ln -s \"$(command -v bash)\" sh; ros-notify run -q {arguments} 2>&1");
    Finished::run(shell(&line).current_dir(&folder).env("ROS_HANDLE", server.curl_cli()))
}

/// `reason`, with `LS` for that failure. Bash 4.2 exits 1 from a subshell that `set -e` ends.
fn named(reason: &str) -> String {
    let in_a_subshell = LS.replace("exited 2", "exited 1");
    let is_old = reason.contains(&in_a_subshell) && bash_is_before(4, 3);
    reason.replace(if is_old { &in_a_subshell } else { LS }, "LS")
}

/// The status of the one signal, and what its reason adds to the ending.
fn outcome(arguments: &str, text: &str) -> (String, String) {
    let server = Server::accepting();
    run(&server, arguments, text);
    let [signal] = &server.signals()[..] else { panic!("{:?}", server.signals()) };
    let reason = signal["reason"].as_str().unwrap();
    let added = reason.split_once("; ").map_or("", |(_, added)| added);
    (signal["status"].as_str().unwrap().into(), named(added))
}

#[track_caller]
fn assert_outcome(arguments: &str, text: &str, status: &str, added: &str) {
    assert_eq!(outcome(arguments, text), (status.into(), added.into()), "{arguments}: {text}");
}

#[test]
fn a_failure_names_its_line_its_program_and_its_error() {
    for (text, cause) in [
        ("set -e\necho error: old\ngrep -q foo /dev/null\necho no", "line 3: grep exited 1"),
        ("set -e\nf() {\n  A=1 ls /absent\n}\nf", "line 3: LS"),
        ("set -e\nx=$(\n  true\n  ls /absent\n)", "line 4: LS"),
        ("set -e\n(\n  cd /\n  ls \\\n /absent\n)", "line 4: LS"),
        ("set -eo pipefail\nIFS=\ntrue | ls /absent | cat", "line 3: LS"),
        ("set -eo pipefail\nmain() {\n  ls /absent\n}\nmain 2>&1 | cat", "line 3: LS"),
        ("set -e\ntrap 'echo cleaning; rm -f none' EXIT\nls /absent", "line 3: LS"),
        ("set -e\ntrap 'echo error >&2' ERR\nls /absent", "line 3: LS"),
        ("set -e\neval 'true; ls /absent'", "line 2: LS"),
        // Bash itself loses count of the lines here.
        ("x=$(\n\n# a\n# b\ntrue\n)\ntrue\nls /absent", "line 8: LS"),
        (
            "LC_ALL=C; set -e\nfalse 正在安装正在安装正在安装正在安装正在安装正在安装 $'\\t'",
            "line 2: false exited 1",
        ),
        ("exec ls /absent", "line 1: LS"),
        ("echo 'g() { ls /absent; }' >lib\n. ./lib\ng", "line 3 (lib line 1): LS"),
        ("ls /absent\nif [ $? != 0 ]; then\n  exit 1\nfi", "line 1: LS; line 3 then called exit"),
        // What it runs on its way out does not hide why it leaves.
        (
            "if ! false; then\n  echo 'Error: no db' | grep Error >&2\n  exit 1\nfi",
            "line 1: false exited 1: Error: no db; line 3 then called exit",
        ),
        ("ls /absent || {\n  rm -f x\n  exit 1\n}", "line 1: LS; line 3 then called exit"),
        (
            "ls /absent\nif [ $? != 0 ]; then\n  id\n  exit 1\nfi",
            "line 1: LS; line 4 then called exit",
        ),
        ("false || true\nif [ -d / ]; then\n  id\n  exit 1\nfi", "line 4: it called exit"),
        ("die() { echo \"$1\"; exit 1; }\n[ -f x ] || die 'no x'", "line 2: test exited 1: no x"),
        ("if false; then :; fi\necho no way\nexit 1", "line 3: it called exit: no way"),
        ("set -e\nrun() { \"$@\"; }\nrun true\nrun false", "line 4: run exited 1"),
        ("exit() { builtin exit $1; }\nls /absent", "line 2: LS"),
        ("false || true\necho cannot go on\nexit 4", "line 3: it called exit: cannot go on"),
        ("set -e\nf() { return 3; }\nf", "line 3: f exited 3"),
        ("true\nnosuch", "line 2: nosuch exited 127: nosuch: command not found"),
        ("alias a=b\nfi", "line 2: syntax error near unexpected token `fi'"),
        ("ls /absent\nfalse", "line 2: false exited 1; earlier, line 1: LS"),
        ("set -e\nexec >log 2>&1\nls /absent", "line 3: ls exited 2"),
    ] {
        assert_outcome("bash s", text, "FAILURE", cause);
    }
}

#[test]
fn lines_are_named_however_bash_is_started() {
    for (arguments, first_line) in [
        ("./s", "#!/bin/bash"),
        ("./s", "#!/bin/bash -eux"),
        ("./s", "#!/usr/bin/env bash"),
        ("./s", "#!/bin/bash\r"),
        ("./s", "#!./sh"),
        ("./sh s", ""),
        ("bash -eu -o pipefail s", ""),
        ("env A=1 bash s", "[ $A ] || exit"),
        ("bash <s", ""),
        ("bash <<END\n$(cat s)\nEND\n:", ""),
        ("bash -c \"$(cat s)\"", "#"),
    ] {
        assert_outcome(arguments, &format!("{first_line}\nls /absent"), "FAILURE", "line 2: LS");
    }
}

#[test]
fn a_script_that_cannot_be_watched_has_the_ending_alone() {
    for (arguments, text) in [("dash s", ""), ("bash -v s", ""), ("bash s", "trap : DEBUG")] {
        assert_outcome(arguments, &format!("{text}\nls /absent"), "FAILURE", "");
    }
}

#[test]
fn the_error_is_within_255_characters_whatever_came_before() {
    let server = Server::accepting();
    let text = "set -e\nseq -f 'Unpacking libexample%g ...' 500\nnginx() {\n\
                sh -c 'echo \"nginx: [emerg] unknown directive\"; echo \"nginx: test failed\"; exit 1' >&2\n}\nnginx -t";
    let name = "n".repeat(200);
    run(&server, &format!("$(cp s {name}; echo bash {name})"), text).exits(1);
    let reason = server.only("FAILURE", "")["reason"].as_str().unwrap().to_owned();
    let expected =
        "line 4: sh exited 1: nginx: test failed (after: nginx: [emerg] unknown directive)";
    assert!(reason.ends_with(expected) && reason.len() <= 255, "{reason}");
}

#[test]
fn no_reason_has_an_argument() {
    for text in [
        "set -ex\nfalse -pSECRET 'a\nSECRET'",
        "PS4='> '\nset -ex\nx=$(echo SECRET)\nPW=SECRET false -pSECRET",
        "sh -c 'kill -9 $$' SECRET",
        "sh -c 'kill -SEGV $$' SECRET | sh -c 'sleep 0.1; kill -9 $$' SECRET",
        "alias a=b\necho SECRET (",
        "$(echo false -pSECRET)",
        "sudo() { false; }\nsudo -p SECRET true",
    ] {
        let (status, added) = outcome("bash s", text);
        assert!(status == "FAILURE" && added.starts_with("line"), "{text}: {added}");
        assert!(!added.contains("SECRET"), "{text}: {added}");
    }
    assert_outcome("--no-output bash s", "ls /absent", "FAILURE", "line 1: ls exited 2");
}

#[test]
fn a_timeout_names_what_was_running() {
    const STUCK: &str = "sh -c 'sleep 99; :'";
    for (shell, text, parts) in [
        ("bash", format!("true\n{STUCK}"), ["; line 2: sh had run for ", ", and its sleep for "]),
        ("bash", format!("f() {{\n x=$({STUCK})\n}}\nf | cat"), ["; line 2: sh had run", ""]),
        (
            "dash",
            format!("tail -f s >/dev/null &\nsleep 0.1\n{STUCK} | cat"),
            ["; sh | cat had run for ", "its sleep"],
        ),
        ("perl", "system 'sleep', 99".into(), ["; sleep had run for ", ""]),
        (
            "bash",
            "until ls /absent; do\n sleep 99\ndone".into(),
            ["; line 2: sleep had run", "; before it, line 1: ls exited 2"],
        ),
    ] {
        with_enough_time(|seconds| {
            let server = Server::accepting();
            run(&server, &format!("--timeout {seconds} {shell} s"), &text).exits(124);
            let reason = server.only("FAILURE", "timed out")["reason"].as_str().unwrap().to_owned();
            parts.iter().all(|part| reason.contains(part))
        });
    }
}

#[test]
fn a_term_names_what_was_running() {
    let server = Server::accepting();
    run(&server, "bash s", "true\nsh -c 'sleep 0.2; kill $ROS_NOTIFY_PID; exec sleep 99' SECRET")
        .exits(143);
    let signal = server.only("FAILURE", "was interrupted by SIGTERM");
    assert_holds(&signal["reason"], "; line 2: sh had run for ");
}

const HIDDEN: [(&str, u32); 18] = [
    ("x=$(ls /absent; echo a)\necho after", 1),
    ("ls /absent | cat || exit 1\necho after", 1),
    ("ls /absent; false; code=$?\necho after", 1),
    ("false; code=$?\nls /absent\necho after", 2),
    ("{ ls /absent; true; } 2>&1 | { sleep 0.1; cat; }\necho after", 1),
    ("ls /absent\necho after", 1),
    ("ls /absent | tee log", 1),
    ("x=$(ls /absent | sort)\necho after", 1),
    ("(\n  ls /absent | cat\n  echo after\n)", 2),
    ("(\n  trap 'echo cleaning' EXIT\n  ls /absent | cat\n  echo after\n)", 3),
    ("( (true | true; ls /absent | cat); echo after )", 1),
    ("ls /absent | bash\necho after", 1),
    ("f() {\n  ls /absent | cat\n}\nf\necho after", 2),
    ("x=$(ls /absent | cat)\necho after", 1),
    ("( cd /; ls /absent | cat )\necho after", 1),
    ("main() {\n  ls /absent\n}\nmain 2>&1 | cat\necho after", 2),
    ("for i in 1 2; do ls /absent; done | cat\necho after", 1),
    ("trap 'echo cleaning' EXIT\nls /absent | cat", 2),
];

#[test]
fn a_success_says_which_failures_it_hides() {
    for (text, line) in HIDDEN {
        assert_outcome("bash s", text, "SUCCESS", &format!("but line {line}: LS"));
    }
    let expected = "but line 1: LS; and line 2: false exited 1; and 2 more failed";
    assert_outcome("bash s", "ls /absent\nfalse\nfalse\nfalse\ntrue", "SUCCESS", expected);
}

#[test]
fn a_strict_run_ends_at_the_first_failure() {
    for (text, line) in HIDDEN {
        let server = Server::accepting();
        let finished = run(&server, "--strict bash s", text);
        let reason = named(server.only("FAILURE", "")["reason"].as_str().unwrap());
        assert!(reason.contains(&format!("; line {line}: LS")), "{text}: {reason}");
        assert!(
            finished.code == Some(2) || finished.code == Some(1) && bash_is_before(4, 3),
            "{text}"
        );
        assert!(!finished.stdout.contains("after\n"), "{text}");
        assert_eq!(finished.stdout.contains("cleaning"), text.contains("cleaning"), "{text}");
    }
}

#[test]
fn a_strict_run_sees_the_last_pipeline_of_a_block_however_bash_is_started() {
    for text in [
        "{ echo \"$0\" >name\n  ls /absent | cat; } 2>&1 | cat\necho after",
        "for i in 1; do\n  ls /absent | cat\ndone | cat\necho after",
        "true | if true; then\n  ls /absent | cat\nfi # a comment\necho after",
    ] {
        for start in ["bash s", "bash <s", "bash -c \"$(cat s)\""] {
            let server = Server::accepting();
            assert!(!run(&server, &format!("--strict {start}"), text).stdout.contains("after\n"));
            server.only("FAILURE", "; line 2: ls exited");
        }
    }
    assert_outcome("--strict bash s", "{ [ $0 = s ]; yes | head -1; } | cat", "SUCCESS", "");
}

#[test]
fn what_a_script_tests_or_a_closed_pipe_ends_is_no_failure() {
    for text in [
        "yes | head -1\ntr -dc a-z </dev/urandom | head -c 8",
        "x=$(yes | head -1)\nf() { yes; }\nf | true",
        "perl -e '$SIG{PIPE} = q(IGNORE); 1 while print q(y); die $!' | true",
        "if false | true; then :; fi\nfalse | true || :\n! false\nfalse && true\ntrue",
        "f() { false; false | true; }\nif f; then :; fi\nwhile false | false; do :; done",
        "false | true\nall=${PIPESTATUS[0]}",
        "false\nif [ $? != 0 ]; then :; fi\nf() { false; false; }\nf\ncode=$?\ni=0; ((i++)); let 0\n:",
        "false | false || echo both\nfalse | false && exit 1\n:",
        "v() { false; echo 1; }\nexport V=$(v)\n[ $V$(cat <<END\n$(v)\nEND\n) = 11 ]",
        "echo $(false; :)\nwhile read l; do :; done </dev/null\ncat <<END\n$(false; :)\nEND\n:",
        "false &\n(false | true) &\nwait\necho \"$(false | true)\" <(false)",
    ] {
        assert_outcome("bash s", text, "SUCCESS", "");
        assert_outcome("--strict bash s", text, "SUCCESS", "");
    }
    assert_outcome("bash s", "[ a = b ]\n((0))\ntrue", "SUCCESS", "");
    assert_outcome("--strict bash s", "set +e\nls /absent | cat", "SUCCESS", "but line 2: LS");
}

#[test]
fn no_trap_and_no_option_hides_what_a_strict_run_has_found() {
    for (text, status, added) in [
        ("trap 'exit 0' EXIT\nls /absent\necho after", "FAILURE", "line 2: LS"),
        ("set -e\nls /absent\ncode=$?", "FAILURE", "line 2: LS"),
        ("set -v\nfalse | true", "SUCCESS", "--strict could not watch pipelines after line 1"),
    ] {
        assert_outcome("--strict bash s", text, status, added);
    }
    let (_, added) = outcome("--strict bash s", "trap 'ls /absent; :' EXIT\ntrue");
    assert!(added.ends_with("No such file or directory") || added.ends_with("LS"), "{added}");
}

#[test]
fn subshells_that_ask_at_once_each_get_their_own_answer() {
    let crowd =
        "for i in {1..40}; do if false | true; then { :; } | { :; } | { :; } | cat; fi; done";
    let busy = "{ for i in {1..100}; do false | true || :; done; }";
    assert_outcome("--strict bash s", &format!("{crowd}\n{busy} | {busy} | {busy}"), "SUCCESS", "");
}

#[test]
fn a_strict_run_gives_other_shells_their_e_and_says_what_it_cannot_see() {
    let server = Server::accepting();
    let finished =
        run(&server, "--strict ./s", "#!/bin/dash\ntrue | true\nfalse\necho after").exits(1);
    assert!(finished.stdout.contains("only the last command of a pipeline"));
    assert!(!finished.stdout.contains("after\n"));
}

#[test]
fn an_open_here_document_is_found_behind_a_wrapper_and_beside_an_alias() {
    for (command, first) in [("timeout 9 bash s", ""), ("nice ./s", ""), ("bash s", "alias l=ls")] {
        let server = Server::accepting();
        run(&server, command, &format!("#!/bin/bash\n{first}\ncat <<END\n END\nwork")).exits(126);
        server.only("FAILURE", "line 3: its here-document is never closed");
    }
}

#[test]
fn the_data_at_the_end_of_a_script_need_not_parse() {
    let server = Server::accepting();
    let text = "main() { sed '1,/^DATA/d' \"$0\"; exit 0; }\nmain\nDATA\nit's ( data";
    run(&server, "bash s", text).exits(0);
    server.only("SUCCESS", "");
}

#[test]
fn a_script_that_does_not_parse_is_not_started() {
    let open = "line 2: its here-document is never closed, and takes the rest of the script";
    for (shells, text, fault) in [
        ("bash dash", "echo started\ncat >conf <<END\nport=81\n  END\necho installing", open),
        ("bash dash", "echo started\nif true; then", "line 3: "),
        ("bash dash", "echo started; trap 'exit 0' EXIT\nfi", "line 2: "),
        ("bash", "echo started\n[[ a b ]]", ""),
        ("bash dash", "", "it is empty"),
    ] {
        for shell in shells.split(' ') {
            let server = Server::accepting();
            let finished = run(&server, &format!("{shell} s"), text).exits(126);
            server.only("FAILURE", &format!("s could not start: {fault}"));
            assert!(!finished.stdout.contains("started"));
        }
    }
}

#[test]
fn what_only_looks_as_if_it_does_not_parse_is_run() {
    for text in [
        "shopt -s extglob\n: @(a)\nexit\n<<(archive",
        "exec true\n<<(archive",
        "main() { exit 0; }\nmain\n(\0",
        "shopt -s expand_aliases\nalias begin={\nbegin :; }",
        "exec cat <<END\n(\nEND",
    ] {
        assert_outcome("bash s", text, "SUCCESS", "");
    }
}

#[test]
fn without_a_handle_the_reason_is_the_last_line() {
    for (options, text, code, end) in [
        ("", "printf half; ls /absent 2>&1 | tr -d '\n'", 0, "; but line 1: "),
        ("--strict", "printenv ROS_NOTIFY_PID\nls /absent | cat", 2, "; line 2: ls exited 2"),
        ("--data-file none", "true", 1, "; but it left no data"),
        ("--timeout 0.1", "sleep 99", 124, "timed out"),
        ("", "echo $ROS_HANDLE", 0, "s succeeded after"),
    ] {
        let server = Server::accepting();
        let shown = run(&server, &format!("--no-handle {options} bash s"), text).exits(code).stdout;
        let last = shown.lines().last().unwrap();
        assert!(last.contains(end) && !last.starts_with("half"), "{shown}");
        assert!(server.requests().is_empty() && !shown.contains(SIGNATURE));
    }
    Finished::run(&mut shell("ros-notify run --no-handle true")).exits(0);
    Finished::run(&mut shell("ros-notify run --no-handle --handle http://a/ true")).exits(2);
}

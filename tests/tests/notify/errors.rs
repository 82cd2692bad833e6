//! A FAILURE carries the failing step's errors, and no other output.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::loopback::*;
use crate::sh_with;

/// The FAILURE of `text`. With `2>&1` as `plumbing`, both streams share one pipe, as under cloud-init.
fn failure(arguments: &str, text: &str, plumbing: &str) -> serde_json::Value {
    let server = Server::accepting();
    let packed = BASE64_STANDARD.encode("PS4='[$LINENO] '; set -x\nA=PRIVATE-error ls /absent");
    let files = [
        ("s", text),
        ("private", "PRIVATE\n"),
        ("child", "#!/bin/sh -x\ncat private /absent\n"),
        ("own-prefix", "#!/bin/bash\nPS4='> '; set -x\nA=PRIVATE-error ls /absent\n"),
        ("packed", &packed),
        ("echoing", "set -v\n# error: PRIVATE\nA=PRIVATE ls /absent\n"),
        ("installer", "#!/bin/sh\nbase64 -d packed | env bash\n"),
        ("parent", "#!/bin/sh\n\"$(dirname \"$0\")/own-prefix\"\n"),
    ];
    let finished = sh_with(&server, &files, &format!("ros-notify run {arguments} s {plumbing}"));
    assert!(
        (finished.stdout + &finished.stderr).contains("PRIVATE"),
        "the server keeps it all: {text}"
    );
    server.only("FAILURE", "")
}

#[test]
fn no_other_output_and_no_trace_is_sent() {
    for text in [
        "cat private\nls /absent",
        "cat private /absent private",
        "./child",
        "./own-prefix",
        "./parent",
        "./own-prefix\nls /absent",
        "./own-prefix || exit 3",
        "base64 -d packed | bash",
        "base64 -d packed | sh || exit 3",
        "./installer",
        "bash echoing",
        "mkdir d; cp own-prefix d/copy; cd d; bash copy",
        "bash <<'END'\nPS4='> '; set -x\nA=PRIVATE-error ls /absent\nEND",
        "set -x\ntrue PRIVATE failed\nls /absent",
        "set -x\nA='a\nPRIVATE' ls /absent",
        "set -x\nprintf starting >&2\nA=PRIVATE-error ls /absent",
        "PS4='> '\nset -x\nA=PRIVATE-error ls /absent",
        "export PS4='> '\nsh -xc 'A=PRIVATE-error ls /absent'",
        "f() { set -x; A=PRIVATE-error ls /absent; }\nf 2>&1 | sed 's/^/[setup] /' >&2\nexit 1",
        "PS4='+ $LINENO: '\nset -x\nA=PRIVATE-error perl -e 'die qq(No such file\\n)'",
        "set -v\nA=PRIVATE-error ls /absent",
        "set -x\nf() { ls /absent; }\nf PRIVATE || { echo giving up; exit 1; }",
    ] {
        for (shell, plumbing) in [("bash", ""), ("bash", "2>&1"), ("dash", ""), ("dash", "2>&1")] {
            let signal = failure(shell, text, plumbing);
            assert!(!signal.to_string().contains("PRIVATE"), "{shell} {plumbing} {text}: {signal}");
            assert!(
                signal["data"].to_string().contains("No such file"),
                "{shell} {plumbing} {text}: {signal}"
            );
        }
    }
}

#[test]
fn a_quiet_failure_has_no_earlier_steps_output() {
    for (shell, plumbing) in [("bash", ""), ("bash", "2>&1"), ("dash", ""), ("dash", "2>&1")] {
        let signal = failure(shell, "cat private\nfalse", plumbing);
        assert_eq!(signal["data"], signal["reason"], "{shell} {plumbing}");
    }
}

#[test]
fn the_data_is_all_of_that_steps_errors() {
    let text = "cat private >&2\nperl -e 'die qq(first\\n  second\\n)'";
    assert_eq!(failure("bash", text, "")["data"], "first\n  second");
    let text = "cat private\necho Error: no disk\nexit 1";
    for (shell, plumbing) in [("bash", ""), ("bash", "2>&1"), ("dash", ""), ("dash", "2>&1")] {
        assert_eq!(failure(shell, text, plumbing)["data"], "Error: no disk");
    }
}

#[test]
fn a_piped_script_may_give_its_trace_any_prefix() {
    for prefix in
        ["$0: ", "$0: line $LINENO: ", ": ", "install: ", "$(date +%T) ", "  ", ">", "DEBUG: "]
    {
        let code = format!(
            "PS4='{prefix}'; f() {{ :; }}; set -ex; f PRIVATE; ls /absent --hide=PRIVATE-error"
        );
        let text = format!("echo {} | base64 -d | bash", BASE64_STANDARD.encode(code));
        let signal = failure("bash", &text, "");
        assert!(!signal.to_string().contains("PRIVATE"), "{prefix}: {signal}");
        assert_holds(&signal["data"], "No such file");
    }
}

#[test]
fn a_piped_script_keeps_its_messages() {
    for message in [
        "Unsupported distribution: foo",
        "[2024-01-01 10:00:00] ERROR: test of the disk failed",
        "nginx: [emerg] unknown directive",
        "sudo: a password is required",
        "npm ERR! code E404",
        "安装失败：磁盘已满",
    ] {
        let text = format!("cat private; echo 'echo \"{message}\" >&2; exit 1' | bash");
        assert_eq!(failure("bash", &text, "")["data"], message);
    }
}

#[test]
fn a_flag_sends_all_output() {
    let signal = failure("--send-output bash", "cat private\necho no >&2\nfalse", "2>&1");
    assert_eq!(signal["data"], "PRIVATE\nno");
}

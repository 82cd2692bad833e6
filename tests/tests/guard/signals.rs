//! What the shell guard does for the script's own signal.

use serde_json::{Value, json};

use crate::host::{Stack, statuses};
use crate::loopback::*;
use crate::reports::each;

/// It takes the first request, and hangs up with no answer.
fn losing_an_answer() -> Server {
    Server::new(|_, earlier| if earlier == 0 { String::new() } else { ok() })
}

#[test]
fn a_waits_only_signal_gets_the_id_1_and_is_sent_until_it_is_answered() {
    let cases = [
        ("CLI -s", json!({"id": "1"})),
        ("CLI -s -d '{}'", json!({"id": "1"})),
        ("CLI -s -d '{\"data\": {\"id\": 7}}'", json!({"id": "1", "data": {"id": 7}})),
        ("CLI -s -d '{\"id\": \"web\"}'", json!({"id": "web"})),
    ];
    each(&cases, |(line, body)| {
        for shell in ["bash", "dash"] {
            let server = losing_an_answer();
            let finished = Stack::of(&format!("#!/bin/{shell}\n{line}\n")).run(&server, &[])?;
            assert_eq!(server.signals(), [body.clone(), body.clone()], "{line}");
            assert_eq!((finished.code, finished.stdout.matches("HTTP/1.1 200").count()), (0, 1));
        }
        Some(())
    });
}

#[test]
fn one_with_no_id_is_not_sent_again_once_it_may_have_arrived() {
    let (server, stack) = (losing_an_answer(), Stack::of("#!/bin/bash\nCLI -s -d '{}'\n"));
    let Some(_) = Stack { hosts: 2, count: 2, ..stack }.run(&server, &["--deadline", "2"]) else {
        return;
    };
    assert_eq!(statuses(&server), ["SUCCESS", "FAILURE"]);
    assert_eq!(server.signals()[0], json!({}));
    assert_holds(&server.signals()[1]["reason"], "may have lost its signal");
}

#[test]
fn one_that_is_refused_becomes_a_failure_with_the_answer() {
    let server = Server::new(|_, earlier| {
        [reply("400 Bad Request", "no such status"), ok()][earlier].clone()
    });
    let Some(_) = Stack::of("#!/bin/bash\nCLI -s -d '{\"data\": 1}'\n").run(&server, &[]) else {
        return;
    };
    assert_eq!(statuses(&server), ["SUCCESS", "FAILURE"]);
    assert_holds(&server.signals()[1]["reason"], "HTTP 400 no such status");
}

#[test]
fn a_failure_of_the_scripts_own_gets_the_step_unless_it_has_a_reason() {
    let reason = |more: &str| -> Option<Value> {
        let text = format!(
            "#!/bin/bash\nls /absent\nif [ $? = 0 ]; then CLI -s\nelse CLI -s -d '{{\"status\": \"FAILURE\"{more}}}'; fi\n"
        );
        let server = Server::accepting();
        Stack::of(&text).run(&server, &["--strict"])?;
        Some(server.only("FAILURE", "")["reason"].clone())
    };
    reason("").inspect(|it| assert!(it.as_str().unwrap().ends_with(": ls"), "{it}"));
    reason(", \"reason\": \"mine\"").inspect(|it| assert_eq!(*it, "mine"));
}

#[test]
fn a_script_that_owes_two_signals_is_reported_after_one() {
    let text = "#!/bin/bash\nCLI -s\n[ -e /absent ] || exit 1\nCLI -s\n";
    let server = Server::accepting();
    let Some(_) = Stack { count: 2, ..Stack::of(text) }.run(&server, &[]) else { return };
    assert_eq!(statuses(&server), ["SUCCESS", "FAILURE"]);
}

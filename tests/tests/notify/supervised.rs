//! The calls that a script makes under `run`.

use ros_e2e::Finished;

use crate::loopback::*;
use crate::sh;

#[test]
fn a_script_that_signals_for_itself_gets_no_automatic_success() {
    let statuses = |script: &str| {
        let (server, other) = (Server::accepting(), Server::accepting());
        sh(&server, &format!("OTHER={} ros-notify run {script}", other.base()));
        let status = |signal: &serde_json::Value| signal["status"].as_str().unwrap().to_owned();
        server.signals().iter().map(status).collect::<Vec<_>>()
    };
    assert_eq!(statuses("sh -c 'ros-notify send --status FAILURE; exit 0'"), ["FAILURE"]);
    assert_eq!(statuses("sh -c 'ros-notify send; exit 1'"), ["SUCCESS", "FAILURE"]);
    assert_eq!(statuses("sh -c 'ros-notify send --status FAILURE --handle $OTHER'"), ["SUCCESS"]);
    assert_eq!(statuses("ros-notify run true"), ["SUCCESS"]);
    let bare = r#"sh -c '(env -i $(command -v ros-notify) send --handle "$ROS_HANDLE"; :); :'"#;
    assert_eq!(statuses(bare), ["SUCCESS"]);
    assert_eq!(statuses("--only-failure true"), [""; 0]);
    assert_eq!(statuses("--only-failure false"), ["FAILURE"]);
}

#[test]
fn a_signal_that_the_script_could_not_deliver_is_sent_again() {
    let server = Server::new(|_, n| if n == 0 { reply("503 Busy", "") } else { ok() });
    sh(&server, "ros-notify run sh -c 'ros-notify send --status FAILURE --retry-for 0; :'")
        .exits(0);
    let signals = server.signals();
    assert!(signals.len() == 2 && signals[0] == signals[1], "{signals:?}");
}

#[test]
fn a_script_may_make_more_calls_than_the_kernel_would_queue() {
    let server = Server::accepting();
    let script = "for n in $(seq 20); do ros-notify send --bad; done 2> log; ros-notify send";
    sh(&server, &format!("ros-notify run sh -c '{script}'")).exits(0);
    server.only("SUCCESS", "");
}

#[test]
fn a_signal_that_was_refused_is_followed_by_a_failure_unless_another_arrived() {
    let refusing = |n| Server::new(move |_, at| if at == n { reply("400 Bad", "") } else { ok() });
    let server = refusing(0);
    sh(&server, "ros-notify run sh -c 'ros-notify send; :'").exits(0);
    assert_eq!(server.signals()[1]["status"], "FAILURE");
    assert_holds(&server.signals()[1]["reason"], "its own signal was refused");

    let server = refusing(1);
    sh(&server, "ros-notify run sh -c 'ros-notify send; ros-notify send; :'").exits(0);
    assert_eq!(server.signals().len(), 2);
}

#[test]
fn a_rejected_call_is_a_failure_unless_another_signal_follows() {
    for (call, cause) in [
        ("send --status FAILURE --data-file nope.log", "nope.log"),
        ("send --status FAILED", "`ros-notify send` was rejected: invalid value"),
        ("send --mask hunter2 --data-json hunter2", "invalid value '***'"),
        (r#"-d "{\"status\": \"FAILURE\", \"data\": \"a\"b\"}""#, "not valid JSON"),
        ("$ROS_HANDLE --upload-file x", "--upload-file"),
    ] {
        let server = Server::accepting();
        sh(&server, &format!("ros-notify run sh -c 'ros-notify {call}; exit 0'")).exits(0);
        server.only("FAILURE", cause);
    }
    for script in [
        "ros-notify send --bad || ros-notify send",
        "ros-notify send --bad --handle http://127.0.0.1:1/other; :",
        "ros-notify send --help",
    ] {
        let server = Server::accepting();
        sh(&server, &format!("ros-notify run sh -c '{script}'")).exits(0);
        server.only("SUCCESS", "");
    }
}

#[test]
fn the_wrapper_is_found_without_its_variable_across_sessions() {
    // Each `; :` keeps a shell from becoming its command.
    let call = "env -u ROS_NOTIFY_PID ros-notify send --data own";
    for script in [
        format!("sh -c '{call}; :'; :"),
        format!("setsid -w sh -c 'setsid -w {call}; :'; :"),
        // The leader of the inner session has gone by the time of the call.
        format!(
            "setsid -w sh -c '(while kill -0 $$; do sleep 0.05; done; {call}; :) 2>&- &' | cat"
        ),
    ] {
        let server = Server::accepting();
        let mut run = shell(r#"ros-notify run -- sh -c "$SCRIPT""#);
        Finished::run(run.env("SCRIPT", &script).env("ROS_HANDLE", server.url())).exits(0);
        assert_eq!(server.only("SUCCESS", "")["data"], "own", "{script}");
    }
}

#[test]
fn named_secrets_are_masked_in_the_scripts_own_signal() {
    for line in [
        "run --mask hunter2 ros-notify send --data 'pw hunter2'",
        "run --mask-env PW ros-notify run --mask other ros-notify send --data 'pw hunter2'",
        r#"run --mask-env PW ros-notify -d '{"data": "pw hunter2"}'"#,
        "send --mask-env PW --data 'pw hunter2'",
    ] {
        let server = Server::accepting();
        sh(&server, &format!("PW=hunter2 ros-notify {line}")).exits(0);
        assert_eq!(server.signals()[0]["data"], "pw ***", "{line}");
    }
    let server = Server::accepting();
    let line = r#"ros-notify run --mask x --mask-env UNSET ros-notify -d '{ "data":1.10 }'"#;
    sh(&server, line).exits(0).says("--mask-env UNSET");
    assert_eq!(server.requests()[0].body, br#"{ "data":1.10 }"#);
}

#[test]
fn no_id_holds_for_the_scripts_signals_to_the_same_handle() {
    let (server, other) = (Server::accepting(), Server::accepting());
    let script = format!(
        "ros-notify send; ros-notify send --id 7; ros-notify send --handle {}",
        other.base()
    );
    sh(&server, &format!("ros-notify run --no-id sh -c '{script}'")).exits(0);
    let signals = server.signals();
    assert!(signals[0]["id"].is_null() && signals[1]["id"] == "7", "{signals:?}");
    assert!(other.signals()[0]["id"].is_string());
}

#[test]
fn a_signal_in_the_background_of_the_last_line_is_the_only_one() {
    for shell in ["sh", "bash"].repeat(5) {
        let server = Server::accepting();
        sh(&server, &format!("ros-notify run {shell} -c 'ros-notify send --status FAILURE &'"))
            .exits(0);
        server.only("FAILURE", "");
    }
}

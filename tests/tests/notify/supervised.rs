//! The calls that a script makes under `run`.

use crate::loopback::*;
use crate::sh;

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

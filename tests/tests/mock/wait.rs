//! The wait condition and its handle, through `ros-mock wait`.

use ros_e2e::{Finished, command, eventually, program};
use serde_json::{Value, json};

use crate::support::{assert_holds, is_running};

/// Runs a script in which `post BODY [URL]` prints the reply and its status, and `notify` is ros-notify.
fn wait(arguments: &[&str], script: &str) -> Finished {
    let functions = r#"post() { curl -sS -w ' %{http_code}\n' --data-binary "$1" "${2:-$ROS_HANDLE_URL}"; }; notify() { "$0" "$@"; }"#;
    let mut mock = command("ros-mock");
    mock.args(["wait", "--json"]).args(arguments).args([
        "--",
        "bash",
        "-c",
        &format!("{functions}\n{script}"),
    ]);
    Finished::run(mock.arg(program("ros-notify")))
}

fn condition(run: &Finished) -> Value {
    run.json()["WaitConditions"]["WaitCondition"].take()
}

#[test]
fn count_three_completes_on_the_third_signal() {
    let run = wait(
        &["--count", "3"],
        r#"notify; eval "$ROS_HANDLE -s" -d "'{\"Data\": [1]}'"; notify send --id c --data x"#,
    )
    .exits(0);
    assert_eq!(run.json()["Status"], "CREATE_COMPLETE");
    let expected = json!({
        "Status": "CREATE_COMPLETE", "StatusReason": "state changed", "Count": 3, "Received": 3,
        "Data": r#"{"1": null, "2": [1], "c": "x"}"#, "ErrorData": "{}", "JoinedErrorData": "",
    });
    assert_eq!(condition(&run), expected);
}

#[test]
fn a_failure_ends_the_wait_and_shows_in_error_data() {
    let script = r#"post '{"data": "ok"}'; post ' {"Status": " failure ", "reason": "why", "data": "no disk"}'"#;
    let run = wait(&["--count", "2"], script).exits(1);
    assert_eq!(
        run.json()["StatusReason"],
        "Resource CREATE failed: WaitConditionFailure: resources.WaitCondition: why:no disk"
    );
    let condition = condition(&run);
    assert_eq!(
        [&condition["Data"], &condition["ErrorData"]],
        [r#"{"1": "ok"}"#, r#"{"2": "no disk"}"#]
    );
    assert_eq!(
        (&condition["JoinedErrorData"], &condition["Received"]),
        (&json!("no disk"), &json!(1))
    );
}

#[test]
fn a_repeated_id_counts_once_and_is_shown() {
    let script =
        r#"post '{"id": 2, "data": "first"}'; post '{"data": "second"}'; post '{"id": "z"}'"#;
    let run = wait(&["--count", "2"], script).exits(0).says("replaces an earlier signal");
    assert_eq!(condition(&run)["Data"], r#"{"2": "second", "z": null}"#);
}

#[test]
fn bad_requests_are_refused_shown_and_not_counted() {
    let script = r#"
        post '' "${ROS_HANDLE_URL/signature=????????/signature=00000000}"
        post '' "${ROS_HANDLE_URL/expire=/expire=9}"
        post '' "${ROS_HANDLE_URL%%&*}"
        post '{"status":'; post '{"state": 1}'; post '{"status": "OK"}'
        head -c 1048577 /dev/zero | post @-
        curl -sS "$ROS_HANDLE_URL"
        post '{"data": "only this"}'"#;
    let run = wait(&[], script).exits(0);
    assert_eq!(condition(&run)["Data"], r#"{"1": "only this"}"#);
    for (shown, times) in [
        ("403 Forbidden", 3),
        ("400 InvalidSignal", 3),
        ("413 RequestTooLarge", 1),
        ("405 MethodNotAllowed", 1),
    ] {
        assert_eq!(run.stderr.matches(shown).count(), times, "{shown}:\n{}", run.stderr);
    }
    run.says("line 1 column 10").says("unquoted &").says(r#""RequestId""#);
}

#[test]
fn the_verdict_stands_and_later_signals_are_stored() {
    let run = wait(&[], r#"post ''; post '{"status": "FAILURE", "data": "late"}'"#).exits(0);
    assert_eq!(run.stderr.matches(" 200\n").count(), 2, "{}", run.stderr);
    assert_eq!(condition(&run)["ErrorData"], r#"{"2": "late"}"#);
}

#[test]
fn warnings_count_but_do_not_suffice() {
    wait(&["--count", "2"], r#"post '{"status": "WARNING"}'; post ''"#).exits(0);
    let run =
        wait(&["--count", "2"], r#"post '{"status": "WARNING"}'; post '{"status": "WARNING"}'"#)
            .exits(1);
    assert_holds(&run.json()["StatusReason"], "WaitConditionFailure");
}

#[test]
fn a_timeout_stops_the_command_and_all_that_it_started() {
    let marker = format!("wait-marker-{}", std::process::id());
    let run = wait(&["--timeout", "1"], &format!("(exec -a {marker} sleep 600) & wait")).exits(1);
    assert_holds(
        &run.json()["StatusReason"],
        "WaitConditionTimeout: resources.WaitCondition: 0 of 1 received",
    );
    eventually("the command is gone", || !is_running(&marker));
}

#[test]
fn a_lost_reply_is_stored_and_a_dropped_request_is_not() {
    let run = wait(&["--fault", "lose-reply=1"], "post ''").exits(0).says("Empty reply");
    assert_eq!(condition(&run)["Received"], 1);
    for fault in ["drop=1", "error=100%", "down=1h"] {
        let run = wait(&["--fault", fault, "--timeout", "2"], "post ''").exits(1);
        assert_eq!(condition(&run)["Received"], 0, "{fault}");
    }
}

#[test]
fn limits_are_usage_errors() {
    for arguments in
        [["--timeout", "0"], ["--timeout", "43201"], ["--count", "0"], ["--fault", "drop=2"]]
    {
        wait(&arguments, "post ''").exits(2).says(arguments[0]);
    }
}

//! The bare form, the curl form and `send`.

use serde_json::json;

use crate::loopback::{SIGNATURE, Server, assert_holds, ok, reply};
use crate::sh;

#[test]
fn the_curl_like_forms_send_the_body_byte_for_byte() {
    let server = Server::accepting();
    let (cli, body) = (server.curl_cli(), r#"{ "Data" : 1.10 }"#);
    for line in [
        format!("ros-notify -d '{body}'"),
        format!("printf '\\357\\273\\277{body}' > f; ros-notify --data-binary @f"),
        format!("printf '{body}' | ros-notify --data-binary @-"),
        format!("unset ROS_HANDLE; ros-notify {cli} -d '{body}'"),
        format!(
            "ros-notify --retry-for 5 {cli} -sSf --retry 3 -o /dev/null --data-binary '{body}'"
        ),
        format!("ros-notify \"$ROS_HANDLE\" -d '{body}'"),
        format!("echo \"$ROS_HANDLE\" > h; unset ROS_HANDLE; ros-notify --handle @h -d '{body}'"),
    ] {
        sh(&server, &line).exits(0);
        let request = server.requests().pop().unwrap();
        assert_eq!(request.body, body.as_bytes(), "{line}");
        assert_eq!(request.line, format!("POST {}", &server.url()[server.base().len()..]));
        assert_eq!(request.header("x-acs-region-id"), Some("cn-beijing"));
    }
    sh(&server, "ros-notify").exits(0);
    assert_eq!(server.requests()[7].header("Content-Length"), Some("0"));
}

#[test]
fn heats_token_is_sent_and_never_shown() {
    let server = Server::new(|_, _| reply("401 Unauthorized", "bad token gAAAAABsecret"));
    let line = format!(
        "ros-notify curl -i -X POST -H 'X-Auth-Token: gAAAAABsecret' {}/signal",
        server.base()
    );
    sh(&server, &line).exits(3).says("bad token ***");
    assert_eq!(server.requests()[0].header("X-Auth-Token"), Some("gAAAAABsecret"));
}

#[test]
fn bad_input_exits_2_with_its_cause_and_sends_nothing() {
    let server = Server::accepting();
    let base = server.base();
    for (line, cause) in [
        ("send --exit-code '$?'", "must be a number"),
        ("send --exit-code ''", "must be a number"),
        ("send --status OK", "unknown status"),
        ("send --data-json '{'", "column 1"),
        ("send --data-json [0.12345678901234567890123]", "rounded"),
        ("send --data-file missing", "cannot read missing"),
        (r#"-d '{"status":'"#, "line 1 column 10"),
        (r#"-d '{"state": 1}'"#, "unknown key"),
        ("--data-binary @/dev/zero", "over the limit"),
        (&format!("{} -L", server.curl_cli()), "-L is not supported"),
        ("$ROS_HANDLE", "unquoted variable"),
        ("--handle $ROS_HANDLE", "needs quotes"),
        (&format!("'{}'", server.url()), "signature=***"),
        (&format!("run --handle '{base}/w?stackname=s' -- echo ran"), "double quotes"),
        (&format!("run --handle '{base}/w?stackname=s&signature=' -- echo ran"), "double quotes"),
        ("run --handle '' -- echo ran", "double quotes"),
        ("run --handle '${Handle.CurlCli}' -- echo ran", "Fn::Sub"),
        ("run --timeout soon -- echo ran", "90s, 10m or 2h"),
        ("run --cacert /etc/passwd -- echo ran", "no PEM certificate"),
    ] {
        let finished = sh(&server, &format!("ros-notify {line}")).exits(2).says(cause);
        assert!(finished.stdout.is_empty() && !finished.stderr.contains(SIGNATURE), "{line}");
    }
    sh(&server, "unset ROS_HANDLE; ros-notify").exits(2).says("no handle");
    assert!(server.requests().is_empty());
}

#[test]
fn quotes_and_newlines_arrive_exactly() {
    let server = Server::accepting();
    sh(&server, "ros-notify send --exit-code 3 --reason 'a \"b\" \\c\nd' --data '-x\n' --id 7")
        .exits(0);
    let expected =
        json!({"status": "FAILURE", "id": "7", "reason": "a \"b\" \\c\nd", "data": "-x\n"});
    assert_eq!(server.signals(), [expected]);
}

#[test]
fn each_send_has_an_id_of_its_own_unless_told_otherwise() {
    let server = Server::accepting();
    sh(&server, "ros-notify send && ros-notify send && ros-notify send --no-id --data-json [1]")
        .exits(0);
    let signals = server.signals();
    assert!(signals[0]["id"].is_string() && signals[0]["id"] != signals[1]["id"]);
    assert_eq!(signals[2], json!({"status": "SUCCESS", "data": [1]}));
}

#[test]
fn a_long_log_is_cut_and_masked() {
    let server = Server::accepting();
    let line =
        r#"{ echo "$ROS_HANDLE"; seq 9000; } | ros-notify send --status failure --data-file -"#;
    sh(&server, line).exits(0).says("was cut");
    assert!(server.requests()[0].body.len() <= 4096);
    for part in ["signature=***", "[... cut ...]", "\n9000"] {
        assert_holds(&server.signals()[0]["data"], part);
    }
}

#[test]
fn cloudformation_gets_what_its_rules_demand() {
    let server = Server::new(|request, _| {
        let body = request.json();
        let valid = request.line == "PUT /w?Signature=a%2Bb%2Fcdef%3D"
            && request.header("Content-Type").is_none()
            && request.body.len() <= 4096
            && body.as_object().unwrap().len() == 4
            && ["UniqueId", "Data", "Reason"].iter().all(|key| body[key].is_string())
            && ["SUCCESS", "FAILURE"].iter().any(|status| body["Status"] == *status)
            && body["Reason"].as_str().unwrap().bytes().all(|byte| (32..127).contains(&byte));
        if valid { ok() } else { reply("403 Forbidden", "SignatureDoesNotMatch") }
    });
    let url = format!("'{}/w?Signature=a%2Bb%2Fcdef%3D'", server.base());
    let notify =
        |rest: &str| sh(&server, &format!("ros-notify --protocol cfn --handle {url} {rest}"));
    notify("").exits(0);
    notify("send --reason 'é\nb' --data-json '{\"a\": 1}'").exits(0);
    notify("run -- sh -c 'seq 9000 >&2; exit 7'").exits(7).says("FAILURE delivered");
    let aws = r#"{"Status": "SUCCESS", "UniqueId": "u", "Data": "d", "Reason": "r"}"#;
    sh(&server, &format!("ros-notify curl -X PUT -H Content-Type: --data-binary '{aws}' {url}"))
        .exits(0);
    notify("send --status WARNING").exits(2).says("no WARNING");
    let signals = server.signals();
    assert_eq!((&signals[1]["Reason"], &signals[1]["Data"]), (&json!("? b"), &json!(r#"{"a":1}"#)));
    assert_eq!(signals[3], serde_json::from_str::<serde_json::Value>(aws).unwrap());
}

#[test]
fn an_integer_is_never_rounded() {
    let (server, long) = (Server::accepting(), "12345678901234567890123");
    sh(&server, &format!(r#"ros-notify send --data-json '{{"a\\":[-{long}]}}'"#))
        .exits(2)
        .says("rounded");
    sh(&server, &format!(r#"ros-notify send --data-json '["\" {long} ", {}]'"#, u64::MAX)).exits(0);
    assert_eq!(server.only("SUCCESS", "")["data"][1], u64::MAX);
}

#[test]
fn the_bare_form_takes_curls_options() {
    let (server, body) = (Server::accepting(), r#"{ "data": "up" }"#);
    let options = [
        "-s -d",
        "-sSqd",
        "-X POST -m 5 --retry 3 --data-raw",
        "--handle \"$ROS_HANDLE\" -f --json",
        "-i -H 'A: b' --data-binary",
    ];
    for options in options {
        sh(&server, &format!("ros-notify {options} '{body}'")).exits(0);
        assert_eq!(server.requests().pop().unwrap().body, body.as_bytes(), "{options}");
    }
    assert_eq!(server.requests()[4].header("A"), Some("b"));
    sh(&server, "ros-notify -s -L").exits(2).says("-L is not supported");
    sh(&server, "ros-notify -s oops").exits(2).says("oops");
    sh(&server, "ros-notify send -s").exits(2).says("'-s'");
    assert_eq!(server.requests().len(), options.len());
}

#[test]
fn heats_swift_handle_gets_a_put_with_the_keys_that_heat_reads() {
    for call in [
        r#"ros-notify curl -i -X PUT "$URL" --data-binary '{"status":"FAILURE"}'"#,
        r#"ros-notify curl -i -X PUT "$URL" --data-binary '{"Status":"failure"}'"#,
        r#"ROS_HANDLE="curl -i -X PUT '$URL'" ros-notify run false"#,
        r#"ros-notify run --handle "$URL" sh -c 'ros-notify send --status FAILURE'"#,
    ] {
        let server = Server::accepting();
        let url = format!("{}/v1/a/c/o?temp_url_sig=0123abcd&temp_url_expires=9", server.base());
        sh(&server, &format!("URL='{url}'; {call}"));
        server.only("FAILURE", "");
        assert!(server.requests()[0].line.starts_with("PUT "), "{call}");
    }
}

#[test]
fn a_limit_of_zero_is_none_as_in_curl() {
    let server = Server::new(|_, earlier| if earlier == 0 { String::new() } else { ok() });
    sh(&server, "ros-notify -m 0 --retry-max-time 0 -d '{\"id\": 1}'").exits(0);
    assert_eq!(server.requests().len(), 2);
}

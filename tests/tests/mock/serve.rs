//! `ros-mock serve`: waits, guards and limits. tests/clients drives its API with the real SDK.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use ros_e2e::{Finished, command, eventually};
use serde_json::{Map, Value};

use crate::support::{Server, Template, assert_holds, client, is_running, post, reply, text};

#[test]
fn a_wait_is_made_once_and_answers_503_until_its_verdict() {
    let server = Server::start(&[]);
    let handle = server.wait("web", 2, 600);
    assert_eq!(server.wait("web", 2, 600), handle);
    assert_eq!(post(&format!("{}/waits/web", server.url), r#"{"Count": 3}"#).0, 409);
    let spelt = post(&format!("{}/waits/web", server.url), r#"{"Count": "2", "Timeout": 600.0}"#);
    assert_eq!(spelt.1["Handle"]["URL"], handle);
    for bad in
        [r#"{"Timeout": 0}"#, r#"{"Count": 1.5}"#, r#"{"Count": -1}"#, r#"{"Cuont": 1}"#, "{"]
    {
        assert_eq!(post(&format!("{}/waits/other", server.url), bad).0, 400, "{bad}");
    }

    post(&handle, r#"{"data": "ok"}"#);
    assert_eq!(server.get("/waits/web").0, 503);
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| server.get("/waits/web?wait=10m"));
        post(&handle, r#"{"status": "FAILURE", "data": "no disk"}"#);
        let (status, verdict) = waiter.join().unwrap();
        assert_eq!((status, text(&verdict["Status"])), (200, "CREATE_FAILED"));
        assert_eq!(
            [&verdict["Data"], &verdict["ErrorData"]],
            [r#"{"1": "ok"}"#, r#"{"2": "no disk"}"#]
        );
    });

    assert_eq!(server.request("DELETE", "/waits/web", &[]).0, 204);
    assert_eq!((server.get("/waits/web").0, post(&handle, "").0), (404, 404));
}

#[test]
fn ten_thousand_racing_signals_give_ten_thousand_entries() {
    let server = Server::start(&[]);
    let handle = server.wait("many", 10_000, 3600);
    std::thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| {
                let client = client();
                for _ in 0..200 {
                    client.post(&handle).send_empty().unwrap().body_mut().read_to_vec().unwrap();
                }
            });
        }
    });
    let (status, verdict) = server.get("/waits/many");
    let data: Map<String, Value> = serde_json::from_str(text(&verdict["Data"])).unwrap();
    assert_eq!((status, data.len()), (200, 10_000));
}

#[test]
fn a_handles_url_grants_that_handle_alone() {
    let server = Server::start(&[]);
    let (first, second) = (server.wait("first", 1, 600), server.wait("second", 1, 600));
    let (rest, signature) = (second.rsplit_once('=').unwrap().0, first.rsplit_once('=').unwrap().1);
    assert_eq!(post(&format!("{rest}={signature}"), "").0, 403);
    assert_eq!(
        server
            .request("GET", "/agent/v1/tasks", &[("Authorization", &format!("Bearer {signature}"))])
            .0,
        403
    );
    assert_eq!(server.get("/waits/second").0, 503);
}

#[test]
fn a_simulated_host_reaches_neither_the_api_nor_another_hosts_tasks() {
    let script = r#"base=$(sed -n "s/^url = '\(.*\)'/\1/p" /.ros-mock/run/assistant.toml)
token=$(sed -n "s/^token = '\(.*\)'/\1/p" /.ros-mock/run/assistant.toml)
api=$(curl -so /dev/null -w '%{http_code}' "$base/?Action=ListStacks")
tasks=$(curl -sH "Authorization: Bearer $token" $base/agent/v1/tasks | grep -o '"Seq"' | wc -l)
NOTIFY -d "{\"data\": \"$api $tasks\"}""#;
    let template = Template::waiting(2, 600)
        .command("Run", script, serde_json::json!({"InstanceIds": ["i-a", "i-b"]}))
        .set("Outputs.Data.Value", serde_json::json!({"Fn::GetAtt": ["Ready", "Data"]}));
    let server = Server::start(&[]);
    let id = server.create("web", &template);
    eventually("the stack ends", || server.stack(&id)["Status"] != "CREATE_IN_PROGRESS");
    assert_eq!(server.stack(&id)["Outputs"][0]["OutputValue"], r#"{"1": "404 1", "2": "404 1"}"#);
}

#[test]
fn a_dry_run_creates_nothing() {
    let (server, body) = (Server::start(&[]), Template::waiting(1, 600).body.to_string());
    let asked = [("StackName", "web"), ("TemplateBody", &body), ("DryRun", "true")];
    assert_eq!(server.call("CreateStack", &asked).1["Code"], "NotSupported");
    assert_eq!(server.call("ListStacks", &[]).1["TotalCount"], 0);
}

#[test]
fn other_sites_are_refused() {
    let server = Server::start(&[]);
    let list = "/?Action=ListStacks";
    assert_eq!(server.request("GET", list, &[("Origin", &server.url)]).0, 200);
    for header in [
        ("Host", "rebound.invalid"),
        ("Origin", "http://site.invalid"),
        ("Origin", "null"),
        ("Origin", "http://127.0.0.1:1"),
        ("Sec-Fetch-Site", "cross-site"),
    ] {
        assert_eq!(server.request("GET", list, &[header]).0, 403, "{header:?}");
    }
}

#[test]
fn any_other_address_needs_a_key() {
    for arguments in [["--listen", "0.0.0.0:0"], ["--advertise", "https://ros.invalid"]] {
        Finished::run(command("ros-mock").arg("serve").args(arguments))
            .exits(2)
            .says("--access-key");
    }
}

#[test]
fn with_a_key_all_but_handles_need_it() {
    let server =
        Server::start(&["--access-key", "id:secret", "--advertise", "https://ros.invalid/mock/"]);
    let (right, wrong) =
        (("Authorization", "Basic aWQ6c2VjcmV0"), ("Authorization", "Basic aWQ6Z3Vlc3M="));
    for path in ["/", "/page.js", "/stacks/x", "/waits/x", "/hosts", "/hosts/x"] {
        assert_eq!(
            (server.get(path).0, server.request("GET", path, &[wrong]).0),
            (401, 401),
            "{path}"
        );
    }
    assert_eq!(server.call("ListStacks", &[]).1["Code"], "IncompleteSignature");
    assert_eq!(server.request("GET", "/", &[right, ("Host", "ros.invalid")]).0, 200);

    let (_, made) = server.request("POST", "/waits/web", &[right]);
    assert_eq!(made["StatusUrl"], "https://ros.invalid/mock/waits/web");
    let handle = text(&made["Handle"]["URL"]).strip_prefix("https://ros.invalid/mock").unwrap();
    assert_eq!(server.request("POST", handle, &[]).0, 200);
}

#[test]
fn a_slow_client_is_cut_off_and_holds_up_nobody() {
    let server = Server::start(&[]);
    let mut slow = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    slow.write_all(b"POST / HTTP/1.1\r\nHost: local").unwrap();
    assert_eq!(server.get("/").0, 200);
    slow.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    slow.read_to_end(&mut Vec::new()).expect("the server closes the connection");
}

#[test]
fn stacks_and_waits_have_a_limit() {
    let server = Server::start(&[]);
    let (client, url) = (client(), |number| format!("{}/waits/w{number}", server.url));
    for number in 0..1000 {
        client.post(url(number)).send_empty().unwrap().body_mut().read_to_vec().unwrap();
    }
    assert_holds(&post(&url(1000), "").1, "at most 1000");
    server.request("DELETE", "/waits/w0", &[]);
    assert_eq!(post(&url(1000), "").0, 200);
}

#[test]
fn a_query_or_a_form_past_the_limit_is_refused() {
    let server = Server::start(&[]);
    let padding = |length| "x".repeat(length);
    let query = |length| {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        let line = format!("GET /?Action=ListStacks&StackId={} HTTP/1.1", padding(length));
        // The server need not read all that it refuses.
        let _ = write!(stream, "{line}\r\nHost: localhost\r\n\r\n");
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        String::from_utf8_lossy(&status[9..]).into_owned()
    };
    let form = |length| server.call("ListStacks", &[("StackId", &padding(length))]).0;
    assert_eq!((&*query(2_000_000), form(2_000_000)), ("200", 200));
    assert_eq!((&*query(2 << 20), form(2 << 20)), ("431", 413));
}

#[test]
fn only_so_many_refused_signals_are_shown() {
    let server = Server::start(&[]);
    let (client, handle) = (client(), server.wait("web", 1, 600));
    for _ in 0..1010 {
        assert_eq!(reply(client.post(&handle).send("{").unwrap()).unwrap().0, 400);
    }
    let id = handle.split("stackid=").nth(1).and_then(|rest| rest.split('&').next()).unwrap();
    let page = server.get(&format!("/stacks/{id}")).1;
    assert_eq!(text(&page).matches(">signal refused<").count(), 1000);
}

#[test]
fn deleting_a_stack_or_stopping_the_server_ends_its_hosts() {
    let mut server = Server::start(&[]);
    let start = |name: &str| {
        let daemon = format!("ros-test-serve-{name}-{}", std::process::id());
        let id = server.create(
            name,
            &Template::running(&format!("exec -a {daemon} dash -c 'tail -f /dev/null; :'")),
        );
        eventually("the daemon starts", || is_running(&daemon));
        (id, daemon)
    };
    let ((id, first), (_, second)) = (start("first"), start("second"));
    server.call("DeleteStack", &[("StackId", &id)]);
    eventually("the first daemon is gone", || !is_running(&first));
    assert!(is_running(&second));
    assert_eq!(server.process.signal("-TERM"), Some(0));
    assert!(!is_running(&second));
}

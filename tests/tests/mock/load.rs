//! `serve` with a full disk, and with clients that would use it up. scripts/benches/limits has the cases that are too large for here.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use ros_e2e::{eventually, program, skipped};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};
use serde_json::json;

use crate::support::{Server, State, Template, assert_holds, post};

/// With the usual soft limit on descriptors, which the server must lift by itself. `None` if we could not fill it.
fn server_with_many_descriptors() -> Option<Server> {
    let limit = getrlimit(Resource::Nofile);
    if limit.maximum.is_some_and(|most| most < 8192) {
        skipped("this user may not open 8,192 files");
        return None;
    }
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    Some(Server::from_command(
        Command::new("prlimit").arg("--nofile=1024:").arg(program("ros-mock")).arg("serve"),
    ))
}

fn send(server: &Server, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn get(server: &Server, path: &str) -> TcpStream {
    send(server, &format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"))
}

fn answer(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_signal_that_a_full_disk_refuses_never_counts() {
    let state = State::new();
    // A write past the limit on a file's size then fails, as it does on a full disk.
    let mut mock = Command::new("sh");
    mock.args(["-c", "trap '' XFSZ; exec \"$@\"", "sh"])
        .arg(program("ros-mock"))
        .args(state.arguments());
    let server = Server::from_command(&mut mock);
    let pid = Pid::from_child(&server.process.0);
    let leave_room =
        |current| prlimit(Some(pid), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    let (handle, template) = (server.wait("web", 3, 600), Template::waiting(1, 600));
    let id = server.create("old", &template);
    let signal = [
        ("StackId", &*id),
        ("LogicalResourceId", "Ready"),
        ("UniqueId", "1"),
        ("Status", "SUCCESS"),
    ];
    assert_eq!(post(&handle, r#"{"data": "kept"}"#).0, 200);

    leave_room(Some(0));
    for body in ["", "", "", r#"{"status": "FAILURE"}"#] {
        let (status, refusal) = post(&handle, body);
        assert_eq!(status, 500);
        assert_holds(&refusal, "cannot be stored");
    }
    assert_eq!(server.get("/waits/web").1["Received"], 1);
    assert_eq!(server.call("SignalResource", &signal).0, 500);
    assert_eq!(server.call("DeleteStack", &[("StackId", &id)]).0, 500);
    assert_eq!(
        server
            .call(
                "CreateStack",
                &[("StackName", "new"), ("TemplateBody", &template.body.to_string())]
            )
            .0,
        500
    );
    assert_eq!(server.request("POST", "/hosts/i-real", &[]).0, 500);

    leave_room(None);
    assert_eq!(post(&handle, r#"{"data": "again"}"#).0, 200);
    let check = |server: Server| {
        let (status, wait) = server.get("/waits/web");
        assert_eq!((status, &wait["Data"]), (503, &json!(r#"{"1": "kept", "2": "again"}"#)));
        assert_eq!(server.stack(&id)["Status"], "CREATE_IN_PROGRESS");
        assert_eq!(server.call("ListStacks", &[]).1["TotalCount"], 1);
        assert_eq!(server.get("/hosts/i-real").0, 404);
    };
    check(server);
    check(state.serve());
}

#[test]
fn long_polls_have_a_limit_and_the_signal_that_ends_them_gets_through() {
    let Some(server) = server_with_many_descriptors() else { return };
    let handle = server.wait("web", 1, 600);
    let mut polls = Vec::new();
    for number in 0..2100 {
        polls.push(get(&server, "/waits/web?wait=10m"));
        // Which also keeps the listener's backlog from overflowing.
        assert!(number % 100 != 99 || answer(get(&server, "/waits/web")).contains("503"));
    }
    assert_eq!(post(&handle, "").0, 200);
    let answers = Vec::from_iter(polls.into_iter().map(answer));
    let with = |text| answers.iter().filter(|it| it.contains(text)).count();
    assert_eq!((with("CREATE_COMPLETE"), with("too many long polls")), (1536, 2100 - 1536));
}

#[test]
fn connections_that_stall_give_way_to_a_signal() {
    let Some(server) = server_with_many_descriptors() else { return };
    let handle = server.wait("web", 1, 600);
    let stalled = "POST /waits/other HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{";
    let mut held = Vec::new();
    for number in 0..2200 {
        held.push(send(&server, stalled));
        assert!(number % 100 != 99 || answer(get(&server, "/waits/web")).contains("503"));
    }
    assert_eq!(post(&handle, "").0, 200);
    // It was closed to make room, and has not merely timed out.
    let mut first = String::new();
    let _ = held[0].read_to_string(&mut first);
    assert_eq!(first, "");
}

#[test]
fn large_requests_have_a_budget_and_small_signals_need_none() {
    let server = Server::start(&[]);
    let handle = server.wait("web", 100, 600);
    let path = handle.strip_prefix(&server.url).unwrap();
    let nearly_whole = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048576\r\n\r\n{}",
        " ".repeat((1 << 20) - 1)
    );
    let large = json!({"id": "large", "data": "x".repeat(1_000_000)}).to_string();
    let mut held = Vec::new();
    eventually("a large signal is refused", || {
        held.extend((0..8).map(|_| send(&server, &nearly_whole)));
        post(&handle, &large).1["Code"] == "ServerBusy"
    });
    assert!(held.len() >= 32);
    assert_eq!(post(&handle, "{}").0, 200);
    held.clear();
    eventually("it is taken again", || post(&handle, &large).0 == 200);
}

#[test]
fn answers_that_nobody_reads_have_a_budget() {
    let server = Server::start(&[]);
    let (large, small) = (server.wait("large", 100, 600), server.wait("small", 1, 600));
    // More than the kernel buffers for a socket.
    for _ in 0..8 {
        post(&large, &json!({"data": "x".repeat(1_000_000)}).to_string());
    }
    let mut held = Vec::new();
    eventually("a large answer is refused", || {
        let mut stream = get(&server, "/waits/large");
        let mut start = [0; 300];
        stream.read_exact(&mut start).unwrap();
        held.push(stream);
        String::from_utf8_lossy(&start).contains("ServerBusy")
    });
    assert!(held.len() > 4);
    assert_eq!((post(&small, "").0, server.get("/waits/small").0), (200, 200));
    held.clear();
    eventually("it is given again", || server.get("/waits/large").1["Received"] == 8);
}

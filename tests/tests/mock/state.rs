//! `serve --state`: nothing acknowledged is lost.

use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ros_e2e::{Finished, command, eventually, root};
use serde_json::{Map, Value, json};

use crate::support::{State, Template, assert_holds, client, is_running, post, reply, text};

#[test]
fn fifty_kills_under_load_lose_no_acknowledged_signal() {
    let state = State::new();
    let handle = state.serve().wait("load", 1_000_000, 43_200);
    let (next, acknowledged) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    for round in 0..50 {
        let mut server = state.serve();
        let target = acknowledged.lock().unwrap().len() + 10 + round;
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let client = client();
                    // Until the kill.
                    loop {
                        let id = next.fetch_add(1, Relaxed);
                        let Ok((200, _)) = client
                            .post(&handle)
                            .send(json!({"id": id}).to_string())
                            .and_then(reply)
                        else {
                            break;
                        };
                        acknowledged.lock().unwrap().push(id);
                    }
                });
            }
            eventually("signals are acknowledged", || acknowledged.lock().unwrap().len() >= target);
            server.process.0.kill().unwrap();
        });
    }
    let data: Map<String, Value> =
        serde_json::from_str(text(&state.serve().get("/waits/load").1["Data"])).unwrap();
    let lost: Vec<_> = acknowledged
        .into_inner()
        .unwrap()
        .into_iter()
        .filter(|id| !data.contains_key(&id.to_string()))
        .collect();
    assert_eq!(lost, [0; 0]);
}

#[test]
fn verdicts_deadlines_and_urls_survive_a_kill() {
    let state = State::new();
    let server = state.serve();
    let (failed, open) = (server.wait("failed", 1, 600), server.wait("open", 1, 600));
    server.wait("brief", 1, 2);
    post(&failed, r#"{"status": "FAILURE", "id": "a"}"#);
    post(&failed, r#"{"status": "SUCCESS", "id": "a"}"#);
    drop(server);
    std::thread::sleep(std::time::Duration::from_secs(2));

    let server = state.serve();
    assert_holds(&server.get("/waits/failed").1["StatusReason"], "WaitConditionFailure");
    assert_holds(&server.get("/waits/brief").1["StatusReason"], "WaitConditionTimeout");
    assert_eq!((post(&open, "").0, server.get("/waits/open").0), (200, 200));
    assert_eq!(std::fs::metadata(&state.path).unwrap().mode() & 0o777, 0o600);
}

#[test]
fn a_stack_whose_hosts_died_fails_and_says_so() {
    let (state, daemon) = (State::new(), format!("ros-test-state-{}", std::process::id()));
    let server = state.serve();
    let id = server.create(
        "web",
        &Template::running(&format!("exec -a {daemon} dash -c 'tail -f /dev/null; :'")),
    );
    eventually("the script starts", || is_running(&daemon));
    drop(server);
    assert_holds(&state.serve().stack(&id)["StatusReason"], "its simulated hosts died");
}

#[test]
fn a_file_that_is_in_use_or_not_ours_is_refused_and_left_alone() {
    let state = State::new();
    let serve =
        || Finished::run(command("ros-mock").args(["serve", "--state", &state.path])).exits(2);
    let server = state.serve();
    serve().says("another ros-mock");
    drop(server);

    let state = State::new();
    std::fs::write(&state.path, "my notes").unwrap();
    Finished::run(command("ros-mock").args(["serve", "--state", &state.path]))
        .exits(2)
        .says("not a database");
    assert_eq!(std::fs::read_to_string(&state.path).unwrap(), "my notes");
}

/// The dump holds waits, and an updated stack with a resource of each kind.
#[test]
fn format_1_opens_whole() {
    let state = State::new();
    let load =
        |sql: &str| rusqlite::Connection::open(&state.path).unwrap().execute_batch(sql).unwrap();
    load(&std::fs::read_to_string(root().join("tests/fixtures/mock-state-1.sql")).unwrap());
    {
        let server = state.serve();
        let verdict = server.get("/waits/done").1;
        assert_eq!([&verdict["Data"], &verdict["JoinedErrorData"]], [r#"{"1": "ok"}"#, "no disk"]);
        let stacks = server.call("ListStacks", &[]).1;
        let stack = server.stack(text(&stacks["Stacks"][0]["StackId"]));
        assert_eq!(
            (&stack["Status"], &stack["Outputs"][0]["OutputValue"]),
            (&json!("UPDATE_COMPLETE"), &json!(r#"{"1": "hello"}"#))
        );
        assert_holds(
            &server.get(&format!("/stacks/{}", text(&stack["StackId"]))).1,
            "yum install -y nginx",
        );
        assert_eq!(server.request("POST", "/hosts/i-real", &[]).0, 200);
    }
    assert_eq!(state.serve().get("/waits/done").1["JoinedErrorData"], "no disk");
    load("PRAGMA user_version = 3");
    Finished::run(command("ros-mock").args(["serve", "--state", &state.path]))
        .exits(2)
        .says("format 3");
}

/// The dump holds a machine, a stack that was rolled back, and a wait whose last signal is not yet among its events.
#[test]
fn format_2_opens_whole() {
    let state = State::new();
    let dump = std::fs::read_to_string(root().join("tests/fixtures/mock-state-2.sql")).unwrap();
    rusqlite::Connection::open(&state.path).unwrap().execute_batch(&dump).unwrap();
    for _ in 0..2 {
        let server = state.serve();
        let verdict = server.get("/waits/done").1;
        assert_eq!(
            [&verdict["Status"], &verdict["Data"]],
            ["CREATE_COMPLETE", r#"{"1": "one", "2": "two"}"#]
        );
        assert_eq!(server.get("/hosts").1["Hosts"][0]["InstanceId"], "i-real");
        let stack = &server.call("ListStacks", &[]).1["Stacks"][0];
        assert_eq!([&stack["RamRoleName"], &stack["Tags"][0]["Value"]], ["deployer", "web"]);
        let page = server.get(&format!("/stacks/{}", text(&stack["StackId"]))).1;
        assert_holds(&page, "Web on web-1:");
        assert_holds(&page, "Ready: 0 of 2 received");
    }
}

//! Tasks from a control plane.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_e2e::eventually;
use serde_json::{Value, json};

use crate::host::Host;
use crate::loopback::*;

fn command(content: &str, more: Value) -> Value {
    let mut command = json!({"Type": "RunShellScript", "CommandContent": content, "Timeout": 60,
                             "EnableParameter": false, "Parameters": {}});
    command.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({"Command": command})
}

/// A host, and a control plane that hands out `works` as t0, t1 and so on to every first poll.
fn serve(emulate: bool, works: Vec<Value>) -> (Host, Server) {
    let task = |(n, work)| json!({"Seq": n + 1, "Id": format!("t{n}"), "Work": work});
    let tasks = json!({"Tasks": works.into_iter().enumerate().map(task).collect::<Vec<_>>()});
    let plane = Server::new(move |request, _| match request.line.as_str() {
        _ if request.header("Authorization") != Some("Bearer secret") => reply("401 No", ""),
        "GET /agent/v1/tasks?after=0" => reply("200 OK", &tasks.to_string()),
        "POST /agent/v1/results" => ok(),
        _ => {
            std::thread::sleep(Duration::from_secs(30));
            reply("200 OK", r#"{"Tasks": []}"#)
        }
    });
    let settings =
        format!("[control]\nurl = '{}'\ntoken = 'secret'\nemulate = {emulate}", plane.base());
    (Host::with(&settings), plane)
}

/// The result of task `n`, with its Output decoded.
fn result(plane: &Server, n: usize) -> Value {
    let find = || {
        let posts = plane.requests().into_iter().filter(|request| request.line.starts_with("POST"));
        posts.map(|post| post.json()).find(|result| result["InvokeId"] == format!("t{n}"))
    };
    eventually("the result comes", || find().is_some());
    let mut result = find().unwrap();
    let output = BASE64_STANDARD.decode(result["Output"].as_str().unwrap()).unwrap();
    result["Output"] = String::from_utf8(output).unwrap().into();
    result
}

#[test]
fn commands_follow_cloud_assistants_rules() {
    let parameters =
        json!({"EnableParameter": true, "Parameters": {"Who": "you"}, "WorkingDir": "/usr"});
    let cases = [
        (command("#!/bin/sh\necho {{ who }} $PWD", parameters), "Success", "", json!(0)),
        (command("#!/bin/sh\nseq 20000; exit 3", json!({})), "Failed", "ExitCodeNonzero", json!(3)),
        (
            command("#!/bin/sh\nsleep 90", json!({"Timeout": 1})),
            "Timeout",
            "ExecutionTimeout",
            json!(1),
        ),
        (
            command("{{a}}", json!({"EnableParameter": true})),
            "Invalid",
            "InvalidParameter",
            json!(null),
        ),
        (
            command("dir", json!({"Type": "RunBatScript"})),
            "Invalid",
            "InvalidCommandType",
            json!(null),
        ),
        (
            command(":", json!({"WorkingDir": "/nowhere"})),
            "Error",
            "DirectoryNotExists",
            json!(null),
        ),
        (command(":", json!({"Username": "no-such"})), "Error", "AccountNotExists", json!(null)),
    ];
    for emulate in [false, true] {
        let (_host, plane) = serve(emulate, cases.iter().map(|case| case.0.clone()).collect());
        for (n, (_, status, code, exit)) in cases.iter().enumerate() {
            let result = result(&plane, n);
            let got = json!([result["InvocationStatus"], result["ErrorCode"], result["ExitCode"]]);
            assert_eq!(got, json!([status, code, exit]), "{result}");
        }
        assert_eq!(result(&plane, 0)["Output"], "you /usr\n");
        let long = result(&plane, 1);
        let output = long["Output"].as_str().unwrap();
        assert!(output.starts_with("1\n") && output.ends_with("\n20000\n"));
        assert_eq!((output.len(), &long["Dropped"]), (24 * 1024, &json!(108_894 - 24 * 1024)));
    }
}

#[test]
fn a_redelivered_command_does_not_run_twice() {
    let (mut host, plane) = serve(false, vec![command("echo ran >> $HERE/runs", json!({}))]);
    host.settled("t0");
    let acknowledgements =
        || plane.requests().iter().filter(|r| r.line.ends_with("after=1")).count();
    eventually("it is acknowledged", || acknowledgements() > 0);
    host.kill();
    let before = acknowledgements();
    host.start();
    eventually("it is acknowledged again", || acknowledgements() > before);
    assert_eq!((host.read("runs").as_str(), &host.job("t0")["Runs"]), ("ran\n", &json!(1)));
}

#[test]
fn only_an_emulated_timeout_spares_the_scripts_children() {
    for emulate in [true, false] {
        with_enough_time(|seconds| {
            let script = "#!/bin/sh\nsleep 600 & echo $! > $HERE/pid; wait";
            let (host, plane) = serve(emulate, vec![command(script, json!({"Timeout": seconds}))]);
            assert_eq!(result(&plane, 0)["InvocationStatus"], "Timeout");
            let Some(child) = written_pid(&host.path("pid")) else { return false };
            assert_eq!(is_alive(child), emulate);
            if emulate {
                kill("KILL", child);
            }
            true
        });
    }
}

#[test]
fn an_emulated_194_reports_and_then_reboots_and_nothing_is_rerun() {
    let hangs = "#!/bin/sh\necho $PPID > $HERE/runner; echo $$ > $HERE/pid; exec sleep 600";
    let (mut host, plane) =
        serve(true, vec![command("exit 194", json!({})), json!({"UserData": hangs})]);
    eventually("it reboots", || host.read("power") == "reboot\n");
    assert_eq!(host.job("t0")["Delivery"], "Delivered");
    host.reboot(&["runner", "pid"].map(|file| pid_in(&host.path(file))));
    assert_eq!(result(&plane, 0)["ExitCode"], 194);
    assert_eq!(result(&plane, 1)["InvocationStatus"], "Aborted");
    assert!(host.status().iter().all(|job| job["Runs"] == 1));
}

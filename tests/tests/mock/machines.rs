//! Enrolled machines. This one plays them, under the real ros-agent, with scripts that touch only a scratch folder.

use std::path::PathBuf;
use std::process::Stdio;

use ros_e2e::{command, eventually};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Running, Server, State, Template, assert_holds, text};

struct Machine {
    folder: TempDir,
    token: String,
}

impl Machine {
    /// Under the id that [`Template::command`] uses.
    fn enrol(server: &Server) -> Self {
        let (status, reply) = server.request("POST", "/hosts/i-old", &[]);
        assert_eq!(status, 200, "{reply}");
        let machine =
            Self { folder: tempfile::tempdir().unwrap(), token: text(&reply["Token"]).into() };
        std::fs::write(machine.file("config.toml"), text(&reply["Config"])).unwrap();
        machine
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn start_agent(&self) -> Running {
        let mut agent = command("ros-agent");
        agent
            .arg("--state-dir")
            .arg(self.file("state"))
            .args(["daemon", "--config"])
            .arg(self.file("config.toml"));
        Running(agent.stderr(Stdio::null()).spawn().unwrap())
    }

    /// A stack that runs `script` in the scratch folder, and waits for its result and for one signal.
    fn stack(&self, script: &str) -> Template {
        let settings = json!({"Sync": true, "Timeout": 300, "WorkingDir": self.folder.path()});
        Template::waiting(1, 600).command("Run", &format!("#!/bin/bash\n{script}"), settings)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap_or_default()
    }
}

/// It goes on until the file `go` exists, or the scratch folder does not.
const PAUSE: &str = "while [ -e config.toml ] && [ ! -e go ]; do sleep 0.1; done";

fn ending(server: &Server, id: &str) -> Value {
    eventually("the stack ends", || !text(&server.stack(id)["Status"]).ends_with("PROGRESS"));
    server.stack(id)
}

fn page(server: &Server, id: &str) -> Value {
    server.get(&format!("/stacks/{id}")).1
}

#[test]
fn the_commands_of_any_stack_run_there_and_a_failure_names_the_step() {
    let server = Server::start(&[]);
    let machine = Machine::enrol(&server);
    assert_eq!(server.request("POST", "/hosts/i-old", &[]).0, 409);
    assert_eq!(server.request("POST", "/hosts/a%20b", &[]).0, 400);
    assert_eq!(server.get("/hosts/i-old").1["LastSeenTime"], json!(null));
    let early = server.create("early", &machine.stack("echo early >>ran; NOTIFY"));
    assert_holds(&page(&server, &early), "has yet to take its command");
    assert_holds(&page(&server, &early), "i-old is not connected, and has never been seen");

    let _agent = machine.start_agent();
    assert_eq!(ending(&server, &early)["Status"], "CREATE_COMPLETE");
    assert_holds(&page(&server, &early), "from i-old");
    let broken = server
        .create("broken", &machine.stack("set -e\necho broken >>ran\ncat missing.conf\nNOTIFY"));
    assert_holds(&ending(&server, &broken)["StatusReason"], "on i-old, the command exited 1");
    assert_holds(&page(&server, &broken), "line 4");
    assert!(
        !["sandbox", "nothing waits", "simulated"]
            .iter()
            .any(|it| text(&page(&server, &broken)).contains(it))
    );
    assert_eq!(machine.read("ran"), "early\nbroken\n");
    eventually("it polls again", || server.get("/hosts").1["Hosts"][0]["Connected"] == true);
    assert_holds(&server.get("/").1, ">connected<");
}

#[test]
fn a_command_runs_once_through_restarts_of_both_sides() {
    let state = State::new();
    let server = state.serve();
    let machine = Machine::enrol(&server);
    let agent = machine.start_agent();
    let id = server.create("web", &machine.stack(&format!("echo once >>ran; echo half'way'\n{PAUSE}\nNOTIFY --retry 60 --retry-delay 1 --retry-connrefused")));
    eventually("its output shows", || text(&page(&server, &id)).contains("halfway"));

    drop(agent);
    let _agent = machine.start_agent();
    drop(server);
    std::fs::write(machine.file("go"), "").unwrap();
    let server = state.serve();
    assert_eq!(ending(&server, &id)["Status"], "CREATE_COMPLETE");
    let next = server.create("next", &machine.stack("echo next >>ran; NOTIFY"));
    assert_eq!(ending(&server, &next)["Status"], "CREATE_COMPLETE");
    assert_eq!(machine.read("ran"), "once\nnext\n");
    drop(server);
    for file in [state.path.clone(), format!("{}-wal", state.path)] {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(&machine.token));
    }
}

#[test]
fn revoking_it_fails_its_commands_and_ends_its_token() {
    let state = State::new();
    let server = state.serve();
    let machine = Machine::enrol(&server);
    let _agent = machine.start_agent();
    let id = server.create("web", &machine.stack(&format!("echo once >ran\n{PAUSE}")));
    eventually("it runs", || !machine.read("ran").is_empty());
    assert_eq!(server.request("DELETE", "/hosts/i-old", &[]).0, 204);
    assert_holds(&ending(&server, &id)["StatusReason"], "the host was revoked");
    drop(server);

    let (server, token) = (state.serve(), format!("Bearer {}", machine.token));
    assert_eq!(server.request("GET", "/agent/v1/tasks", &[("Authorization", &token)]).0, 403);
    assert_eq!(server.request("DELETE", "/hosts/i-old", &[]).0, 404);
    let later = server.create("later", &machine.stack("true"));
    assert_holds(&ending(&server, &later)["StatusReason"], "i-old is no longer enrolled");

    // The command runs on, and its runner would outlive the test if it could not store the result.
    std::fs::write(machine.file("go"), "").unwrap();
    eventually("the command ends", || {
        let mut status = command("ros-agent");
        status.arg("--state-dir").arg(machine.file("state")).args(["status", "--json"]);
        ros_e2e::Finished::run(&mut status).json()[0]["FinishedTime"].is_u64()
    });
}

#[test]
fn it_gets_only_its_own_tasks_with_handles_at_the_advertised_address() {
    let server = Server::start(&["--advertise", "https://localhost:1/mock"]);
    let machine = Machine::enrol(&server);
    server.request("POST", "/hosts/i-other", &[]);
    server.create(
        "other",
        &Template::waiting(1, 600).command("Run", "NOTIFY", json!({"InstanceIds": ["i-other"]})),
    );
    server.create("own", &machine.stack("NOTIFY"));
    // As from an agent that has had tasks of a server which has since restarted.
    let token = format!("Bearer {}", machine.token);
    let tasks =
        server.request("GET", "/agent/v1/tasks?after=7", &[("Authorization", &token)]).1["Tasks"]
            .take();
    assert_eq!((tasks.as_array().unwrap().len(), &tasks[0]["Seq"]), (1, &json!(8)));
    assert_holds(&tasks[0], "https://localhost:1/mock/from/i-old/waitcondition?stackname=own");
}

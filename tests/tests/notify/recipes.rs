//! The signal of each recipe in docs/adopting.md arrives through a bad network, and counts once.
//!
//! `ROS_SIGNALS=1000` runs each that often.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use ros_e2e::{Finished, eventually};

use crate::docs::example;
use crate::loopback::*;

/// For each handle, the signals that ROS would hold: by their ids, or else by their numbers.
type Held = Arc<Mutex<HashMap<String, HashSet<String>>>>;

/// It drops a tenth of the requests, answers a tenth with 503, and loses the answer to a tenth.
fn bad_network(held: Held) -> Server {
    Server::new(move |request, earlier| {
        let fate = fastrand::Rng::with_seed(earlier as u64).u8(..10);
        if fate >= 2 {
            let (mut held, signal) = (held.lock().unwrap(), request.json());
            let signals = held.entry(request.line.clone()).or_default();
            let id = signal["id"].as_str().map_or((signals.len() + 1).to_string(), Into::into);
            signals.insert(format!("{} {id}", signal["status"].as_str().unwrap_or("SUCCESS")));
        }
        match fate {
            0 | 2 => String::new(),
            1 => reply("503 Busy", ""),
            _ => ok(),
        }
    })
}

/// The script of the example `name`, for the handle number `$N`. It fetches nothing and writes only here.
fn local_script(name: &str, server: &Server) -> String {
    let curl_cli = format!("curl -i -X POST {}/$N", server.base());
    let local = |line: &str| match line.trim().split_once('=') {
        Some(("url", _)) => "url=file:///absent\n".to_owned(),
        Some(("file", _)) => "file=./fetched\n".to_owned(),
        _ => line.replace("${Handle.CurlCli}", &curl_cli).replace("/var/log/", "./") + "\n",
    };
    let script = String::from_iter(example(name).lines().map(local));
    script.replace("--name install", "--name install-$N").replace("sleep $pause", "sleep 0.05")
}

#[test]
fn each_recipe_signals_exactly_once_through_30_percent_faults() {
    let runs: usize = std::env::var("ROS_SIGNALS").map_or(40, |count| count.parse().unwrap());
    for (name, expected) in [
        ("preinstalled", "SUCCESS 1"),
        ("logged", "SUCCESS "),
        ("agent", "SUCCESS "),
        ("fetched", "FAILURE "),
        ("installed", "FAILURE "),
    ] {
        let (held, folder) = (Held::default(), tempfile::tempdir().unwrap());
        let server = bad_network(held.clone());
        script(folder.path(), "recipe", local_script(name, &server));
        for program in ["yum", "systemctl"] {
            script(folder.path(), program, "#!/bin/sh\n");
        }
        let in_the_folder = |line: &str| {
            let mut command = shell(&format!("PATH=$PWD:$PATH; {line}"));
            command.current_dir(&folder).env("ROS_AGENT_STATE_DIR", folder.path().join("state"));
            command
        };
        let mut daemon = in_the_folder("exec ros-agent daemon 2>/dev/null").spawn().unwrap();
        Finished::run(&mut in_the_folder(&format!(
            "seq {runs} | xargs -P 20 -I{{}} env N={{}} ./recipe"
        )));
        eventually("no job is left to deliver", || {
            let table = Finished::run(&mut in_the_folder("ros-agent status")).exits(0).stdout;
            table.lines().skip(1).all(|row| row.contains("Delivered"))
        });
        daemon.kill().and_then(|()| daemon.wait()).unwrap();

        let held = held.lock().unwrap();
        assert!(
            held.len() == runs && server.requests().len() > runs * 11 / 10,
            "{name}: {}",
            held.len()
        );
        for signals in held.values() {
            assert!(
                signals.len() == 1 && signals.iter().all(|it| it.starts_with(expected)),
                "{name}: {signals:?}"
            );
        }
    }
}

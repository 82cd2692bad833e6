//! Retries, refusals and proxies.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;
use std::time::{Duration, Instant};

use ros_e2e::Finished;
use serde_json::Value;

use crate::loopback::{SIGNATURE, Server, ok, reply, shell};
use crate::sh;

#[test]
fn passing_faults_are_retried_with_the_same_body() {
    let faults =
        ["408 Timeout", "429 Slow", "500 Oops", "503 Busy"].map(|status| reply(status, ""));
    for fault in faults.into_iter().chain([String::new(), "garbage\r\n\r\n".into()]) {
        let server = Server::new(move |_, earlier| if earlier == 0 { fault.clone() } else { ok() });
        sh(&server, "ros-notify send").exits(0).says("trying again");
        let signals = server.signals();
        assert!(signals.len() == 2 && signals[0] == signals[1]);
    }
}

#[test]
fn other_refusals_are_final_and_name_the_cause() {
    let elsewhere = Server::accepting();
    let redirect = format!("307 Moved\r\nLocation: {}", elsewhere.url());
    for (status, hint) in
        [("400 Bad", "400"), ("403 No", "expired"), ("404 No", "deleted"), (&redirect, "redirects")]
    {
        let status = status.to_owned();
        let server =
            Server::new(move |request, _| reply(&status, &format!("\x1b[2Jno {}", request.line)));
        let finished = sh(&server, "ros-notify send").exits(3).says(hint).says(": no POST");
        assert!(!finished.says(&server.base()[7..]).stderr.contains(SIGNATURE));
        assert_eq!(server.requests().len(), 1);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn retry_after_is_honoured() {
    let server =
        Server::new(|_, n| if n == 0 { reply("429 Slow\r\nRetry-After: 1", "") } else { ok() });
    let started = Instant::now();
    sh(&server, "ros-notify").exits(0);
    assert!(started.elapsed() >= Duration::from_secs(1));

    let server =
        Server::new(|_, _| reply("503 Busy\r\nRetry-After: Fri, 01 Jan 2100 00:00:00 GMT", ""));
    sh(&server, "ros-notify").exits(4).says("after 1 try");
}

#[test]
fn a_silent_server_costs_one_try_and_the_deadline_ends_all() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let line =
        format!("ros-notify send --handle http://{address}/ --try-timeout 300ms --retry-for 1");
    Finished::run(&mut shell(&line)).exits(4).says("timed out").says("not delivered in time");
}

#[test]
fn a_signal_that_may_have_arrived_is_sent_again_only_if_it_cannot_count_twice() {
    const FAILURE: &str = r#"-d '{"status": "FAILURE"}'"#;
    for lost in [String::new(), reply("504 Gateway Timeout", "")] {
        for (call, code, said) in [
            ("", 4, "Give it an id: --id 1"),
            ("send --no-id --status WARNING", 4, "may already have arrived"),
            ("run --no-id true", 4, "may already have arrived"),
            ("run sh -c 'ros-notify; true'", 0, "may already have arrived"),
            (&format!("{FAILURE} --stop-if-unsure"), 4, "may already have arrived"),
            (FAILURE, 0, "trying again"),
            ("--id 1", 0, "trying again"),
            ("--retry-if-unsure", 0, "could count twice"),
        ] {
            let lost = lost.clone();
            let server = Server::new(move |_, n| if n == 0 { lost.clone() } else { ok() });
            let finished = sh(&server, &format!("ros-notify {call}")).exits(code).says(said);
            let is_sent_again = finished.stderr.contains("trying again");
            assert_eq!(server.requests().len(), 1 + usize::from(is_sent_again), "{call}");
            assert!(code == 0 || !is_sent_again, "{call}");
        }
    }
    let server = Server::new(|_, n| if n == 0 { reply("503 Busy", "") } else { ok() });
    sh(&server, "ros-notify").exits(0).says("trying again");
}

#[test]
fn a_server_that_starts_late_gets_the_signal() {
    // The port is held at another address. A socket at this one, even if closed at once, could live
    // on in a child that another test is just starting.
    let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("127.0.0.77:{}", reserved.local_addr().unwrap().port());
    let mut command = shell(&format!("ros-notify send --handle http://{address}/"));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains(&format!("cannot connect to {address}")), "{first}");
    let server = Server::on(TcpListener::bind(address).unwrap(), |stream| stream, |_, _| ok());
    assert!(child.wait().unwrap().success());
    server.only("SUCCESS", "");
}

#[test]
fn proxy_variables_work_as_in_curl() {
    for (variables, proxied) in [
        ("http_proxy=http://$P", true),
        ("http_proxy=$P no_proxy=example.test", true),
        ("ALL_PROXY=$P", true),
        ("HTTP_PROXY=$P https_proxy=$P", false),
        ("http_proxy=$P no_proxy='a.test, 127.0.0.1'", false),
        ("http_proxy=$P NO_PROXY=127.0.0.0/8", false),
        ("http_proxy=$P no_proxy='*'", false),
        ("all_proxy=socks5://$P no_proxy=127.0.0.1", false),
    ] {
        let (server, proxy) = (Server::accepting(), Server::accepting());
        sh(&server, &format!("P=127.0.0.1:{}; {variables} ros-notify", proxy.port)).exits(0);
        let counts = (proxy.requests().len(), server.requests().len());
        assert_eq!(counts, if proxied { (1, 0) } else { (0, 1) }, "{variables}");
    }
}

/// Runs `line` under `ros-mock wait`, and returns the run and the entries of the condition's Data.
fn against_the_mock(options: &str, line: &str) -> (Finished, serde_json::Map<String, Value>) {
    let mut command = shell(&format!("ros-mock wait --json {options} -- sh -c \"$LINE\""));
    let finished = Finished::run(command.env("LINE", line));
    let data = finished.json()["WaitConditions"]["WaitCondition"]["Data"].clone();
    (finished, serde_json::from_str(data.as_str().unwrap()).unwrap())
}

#[test]
fn a_thousand_signals_through_30_percent_faults_each_count_once() {
    let faults = "--fault drop=0.1 --fault lose-reply=0.1 --fault error=0.1 --seed 1";
    // The last signal ends the wait only once all others are done, unless one has counted twice.
    let line =
        "seq 1000 | xargs -P 50 -n 1 ros-notify send -q --data && ros-notify send --data 1001";
    let (finished, data) = against_the_mock(&format!("--count 1001 --timeout 15m {faults}"), line);
    assert!(finished.exits(0).stderr.matches("trying again").count() > 250);
    let mut numbers: Vec<u32> =
        data.values().map(|n| n.as_str().unwrap().parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, (1..=1001).collect::<Vec<_>>());
}

#[test]
fn signals_with_no_id_through_30_percent_faults_never_count_twice() {
    let faults = "--fault drop=0.1 --fault lose-reply=0.1 --fault error=0.1 --seed 1";
    let line = r#"for n in $(seq 40); do ros-notify -d "{\"data\": $n}"; done
                  ros-notify send --status FAILURE"#;
    let (finished, data) = against_the_mock(&format!("--count 99 --timeout 15m {faults}"), line);
    finished.exits(1).says("may already have arrived");
    let different = std::collections::HashSet::<_>::from_iter(data.values());
    assert!(different.len() == data.len() && data.len() > 25, "{data:?}");
}

#[test]
fn fifty_racing_signals_without_ids_make_fifty_entries() {
    let line = "for n in $(seq 50); do ros-notify -q --try-timeout 2m & done; wait";
    let (finished, data) = against_the_mock("--count 50 --timeout 2m", line);
    finished.exits(0);
    assert_eq!(data.len(), 50);
}

#[test]
fn an_automatic_id_can_overwrite_a_given_one_and_the_mock_says_so() {
    let line = "ros-notify send --id 2 --data a; ros-notify send --no-id --data b; ros-notify send";
    let (finished, data) = against_the_mock("--count 2 --timeout 2m", line);
    finished.exits(0).says("replace");
    assert_eq!(data["2"], "b");
}

#[test]
fn a_proxy_with_no_port_is_at_1080() {
    // In a network of its own, where nothing listens.
    let line = "ros-notify --handle http://a.test/ --retry-for 0 --proxy 127.0.0.1 || true
                ros-notify --handle http://a.test/ --retry-for 0 --proxy u:p@127.0.0.2:80 || true";
    let Some(mut command) = crate::loopback::shell_with_mounts(&["--net"], line) else { return };
    ros_e2e::Finished::run(&mut command).says("proxy 127.0.0.1:1080)").says("proxy 127.0.0.2)");
}

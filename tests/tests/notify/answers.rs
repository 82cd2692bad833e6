//! The curl-like forms print what the real curl does.

use crate::loopback::*;
use crate::sh;

#[test]
fn the_answer_is_printed_as_curl_prints_it() {
    const FORMAT: &str = r"-w '\n%{http_code} %{size_download}\t%{content_type} 100%%\n'";
    for status in ["200 OK", "403 Forbidden"] {
        let server =
            Server::new(move |_, _| reply(&format!("{status}\r\nContent-Type: a/b"), "{\"a\": 1}"));
        let (cli, plain) = (server.curl_cli(), format!("curl '{}'", server.url()));
        for call in [
            format!("{cli} -s -d {{}}"),
            format!("{cli} -s -d {{}} -o answer {FORMAT}; cat answer"),
            format!("{plain} -s -d {{}}"),
            format!("{plain} -sd {{}} {FORMAT}"),
            format!("{plain} -sfd {{}} -w %{{http_code}}"),
            format!("{plain} -sid {{}} -o /dev/null -w @format"),
        ] {
            let [real, ours] = ["", "ros-notify"].map(|program| {
                sh(&server, &format!("echo %{{http_code}} >format; {program} {call}")).stdout
            });
            assert!(ours == real && !real.is_empty(), "{call}:\n{ours:?}\n{real:?}");
        }
    }
}

#[test]
fn a_loop_that_reads_the_status_sends_once() {
    let server = Server::accepting();
    // The bare form stands for the CurlCli in ROS_HANDLE, which has -i.
    for call in [format!("ros-notify {}", server.curl_cli()), "ros-notify".into()] {
        let line =
            format!("for n in 1 2 3; do {call} -s -d {{}} | grep -q '^HTTP.* 200' && break; done");
        assert_eq!(sh(&server, &line).exits(0).stderr, "");
    }
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn with_no_answer_the_status_is_000() {
    let server = Server::new(|_, _| String::new());
    assert_eq!(sh(&server, "ros-notify -w '%{http_code} %{exitcode}'").exits(4).stdout, "000 4");
}

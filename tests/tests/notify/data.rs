//! Data for the stack goes whole, or there is no SUCCESS.

use crate::loopback::*;
use crate::sh;

#[test]
fn data_arrives_whole() {
    let long = format!("{}\r\n\x1b[1m\t\"é\" TOKEN=hunter2", "x".repeat(6000));
    for call in ["run --data-file f true", "send --data-file f", "send --data \"$(cat f)\""] {
        let server = Server::accepting();
        sh(&server, &format!("printf '%s\\n' '{long}' >f; TOKEN=hunter2 ros-notify {call}"))
            .exits(0);
        assert_eq!(server.only("SUCCESS", "")["data"], long, "{call}");
    }
}

#[test]
fn data_that_cannot_go_whole_gives_no_success() {
    for (make, options, cause) in [
        ("true", "", "cannot read f"),
        ("mkdir f", "", " f"),
        (r"printf 'a\377' >f", "", "f is not UTF-8 at byte 2"),
        ("head -c 2000000 /dev/zero >f", "", "over the limit"),
        ("head -c 500000 /dev/zero >f", "", "over the limit"),
        ("seq 2000 >f", "--protocol cfn", "over the limit of 4096"),
    ] {
        let server = Server::accepting();
        sh(&server, &format!("{make}; ros-notify send {options} --data-file f"))
            .exits(2)
            .says(cause);
        sh(&server, &format!("{make}; ros-notify run {options} --data-file f true")).says(cause);
        let [signal] = &server.signals()[..] else { panic!("{make}: {:?}", server.signals()) };
        assert!(signal.to_string().contains("FAILURE") && signal.to_string().contains(cause));
    }
    sh(&Server::accepting(), r#"ros-notify send --data "$(printf 'a\377')""#)
        .exits(2)
        .says("UTF-8");
}

#[test]
fn a_success_that_the_server_finds_too_large_is_followed_by_a_failure() {
    let server =
        Server::new(|it, _| if it.body.len() > 4096 { reply("413 Large", "") } else { ok() });
    sh(&server, "seq 2000 >f; ros-notify run --data-file f true").exits(3);
    let signals = server.signals();
    assert_eq!((signals.len(), &signals[1]["status"]), (2, &"FAILURE".into()));
    assert_holds(&signals[1]["reason"], "bytes was refused");
}

//! The daemon as a service.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use ros_e2e::eventually;

use crate::host::Host;
use crate::loopback::*;

#[test]
fn it_speaks_to_systemd() {
    let mut host = Host::stopped(Server::accepting(), "");
    let systemd = UnixDatagram::bind(host.path("notify")).unwrap();
    systemd.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    let expect = |message: &str| {
        eventually(message, || {
            let mut buffer = [0; 200];
            let length = systemd.recv(&mut buffer).unwrap();
            buffer[..length].starts_with(message.as_bytes())
        });
    };
    host.start_with("NOTIFY_SOCKET=$HERE/notify WATCHDOG_USEC=300000 WATCHDOG_PID=$$");
    ["READY=1", "STATUS=0 running", "WATCHDOG=1", "WATCHDOG=1"].into_iter().for_each(expect);
    let mut daemon = host.daemon.take().unwrap();
    kill("TERM", daemon.id());
    expect("STOPPING=1");
    assert!(daemon.wait().unwrap().success());
}

#[test]
fn a_state_folder_has_one_daemon() {
    let host = Host::new();
    host.submit("a", "--wait", "true").exits(0);
    host.sh("timeout 60 ros-agent daemon --config config.toml").exits(1).says("another daemon");
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    let host = Host::stopped(Server::accepting(), "");
    for (settings, cause) in [
        ("\nhistroy = 3", "line 2: unknown field `histroy`"),
        ("reboot_command = []", "reboot_command is empty"),
        ("boot_id_file = '/nowhere'", "boot_id_file"),
        ("[control]\nurl = 'ftp://x'\ntoken = 't'", "control.url"),
        ("[control]\ntoken = sesame", "line 2"),
        ("[metadata]", "missing field `url`"),
    ] {
        host.write("bad.toml", settings);
        let finished = host.sh("ros-agent daemon --check --config bad.toml").exits(2).says(cause);
        assert!(!finished.stderr.contains("sesame"));
    }
    host.write("windows.toml", "\u{feff}history = 3\r\n");
    host.sh("ros-agent daemon --check --config windows.toml").exits(0);
}

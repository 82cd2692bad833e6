//! What the shell guard says of a script that fails or hangs.

use crate::host::{self, Run, Stack, statuses};
use crate::loopback::*;

/// Runs a bash script whose last line signals.
fn run(server: &Server, body: &str, flags: &[&str]) -> Option<Run> {
    Stack::of(&format!("#!/bin/bash\n{body}\nCLI -so /dev/null -d '{{\"status\": \"SUCCESS\"}}'\n"))
        .run(server, flags)
}

/// Runs `check` on each case, side by side, since each takes the watcher a second to notice.
pub(crate) fn each<T: Sync>(cases: &[T], check: impl Fn(&T) -> Option<()> + Sync) {
    std::thread::scope(|scope| cases.iter().for_each(|case| _ = scope.spawn(|| check(case))));
}

#[test]
fn every_ending_gives_one_failure_with_its_step() {
    let cases = [
        ("set -e; ls /absent", "exited 2; line"),
        ("[ ! -e / ] || exit 0", "sent no signal; line"),
        ("sh -c 'kill -9 $PPID'", ": sh"),
        ("[ ! -e / ] || kill 0", "sent no signal; line"),
        ("[ ! -e / ] || kill -9 0", "sent no signal; line"),
        ("[ ! -e / ] || exec false", "sent no signal; line"),
        ("[ ! -e / ] || { sleep 6; exit; }", "timed out; line"),
        ("rm -r /var/log/*; [ ! -e / ] || exit 1", "sent no signal"),
    ];
    each(&cases, |(body, cause)| {
        let server = Server::accepting();
        run(&server, body, if body.contains("sleep") { &["--deadline", "2"] } else { &[] })?;
        assert!(server.only("FAILURE", cause)["id"].is_string());
        Some(())
    });
}

#[test]
fn the_short_guard_names_the_line_of_a_hang_and_of_an_exit() {
    let cases = [("sleep 6; exit", "timed out; line"), ("exit 3", "sent no signal; line")];
    each(&cases, |(body, cause)| {
        let text = format!("#!/bin/bash\nls /\n[ ! -e / ] || {{ {body}; }}\nCLI -d '{{}}'\n");
        let (text, server) = (host::near_the_limit(&text), Server::accepting());
        let script = Stack::of(&text).script(&server, Some(&["--deadline", "2"])).unwrap();
        assert!(!script.contains("ros_urgent"));
        host::run(&script, host::FROM_A_FILE)?;
        let line = script.lines().position(|it| it.contains(body)).unwrap() + 1;
        server.only("FAILURE", &format!("{cause} {line}"));
        Some(())
    });
}

#[test]
fn the_reason_and_the_log_name_the_step_and_none_of_its_arguments() {
    let cases = [
        ("set -e\ngrep -q hunter2 /dev/null", ": grep"),
        ("set -e\nLANG=C.UTF-8 nohup timeout 9 /bin/ls /hunter2", ": /bin/ls"),
        ("set -e\nenv PW=hunter2 ls /absent", ": ls"),
        ("sudo() { \"${@:3}\"; }\nsudo -u hunter2 sleep 4; [ -e /absent ] || exit", ": "),
        ("set -e\nPW='a hunter2' ls /absent", "exited 2; line"),
        ("set -e\nPW=a hunter2", "exited 127; line"),
        ("set -e\ntimeout -s KILL 9 ls /hunter2", ": ls"),
        ("set -e\nIFS=:; echo a&hunter2", "exited 127; line"),
        ("die() { echo \"$1\"; exit 3; }\ngrep -q hunter2 /dev/null || die x", ": grep"),
        ("rm /absent\ngrep -qs hunter2 /dev/null || exit 1", ": grep"),
        ("trap 'rm -f x; echo bye' EXIT\nset -e\nls /hunter2", ": ls"),
        ("set -e\nfor ((i = 0; i < 2000; i++)); do :; done\nls /hunter2", ": ls"),
        ("ls /\n(cd /; grep -q hunter2 /dev/null) || exit 3", ": grep"),
        ("exec > >(tee log) 2>&1\nset -e; ls /hunter2", ": ls"),
        ("set -e\nbash -c \"$(echo ls /hunter2)\"", "exited 2; line 1"),
        ("cd /tmp; set -eC; IFS=:; PATH=/none\nls", ": ls"),
    ];
    each(&cases, |(body, cause)| {
        let server = Server::accepting();
        let log = run(&server, body, &[])?.log;
        let signal = server.only("FAILURE", cause).to_string();
        assert!(!(signal.clone() + &log).contains("hunter"), "{signal} {log}");
        assert!(!signal.contains("line 1:") && !signal.contains("signature"), "{signal}");
        assert!(log.starts_with("Setup 700 ") && log.contains("line "), "{log}");
        Some(())
    });
}

#[test]
fn strict_stops_at_the_first_failure_that_the_script_does_not_handle() {
    let handled = "false || true; if false; then :; fi; ! true; i=0; ((i++))
false; if [ $? -ne 0 ]; then :; fi
ls /none | cat || true
if ls /none | cat; then :; fi
yes | head -n 1; echo a | grep b | wc -l; false && true
x=$(false); if [ $? -ne 0 ]; then :; fi
if [ \"$(false)\" ]; then :; fi; [ \"$(false)\" ] || :; echo \"$(false || true)\" $(false; echo $?)
grep -c x /dev/null | cat
cat >conf <<END
# Run `absent` first.
later=\\$(lsblk /none)
END
export A=$(which none) B=$(lsblk /none 2>/dev/null) C=$(lsblk /none || :) D=$(cat /none)
echo \"disk: $(lsblk /none)\"; h() { export A=$(lsblk /none); }; h || true
f() { [ -e /none ] && echo; }; f
g() { ls /none | cat; false; :; }; g || true
set +e; false; export A=$(lsblk /none); (false; :); set -e; set +o errexit; false; set -e; set +xe; false
(trap 'echo gone >trapped' EXIT; x=$(echo); :); test -e trapped";
    let server = Server::accepting();
    let Some(finished) = run(&server, handled, &["--strict"]) else { return };
    assert_eq!(
        (finished.code, statuses(&server)),
        (0, vec!["SUCCESS".into()]),
        "{:?}",
        server.signals()
    );

    let server = Server::accepting();
    run(&server, "(ls /none; :) & sleep 1", &["--strict"]);
    assert_eq!(statuses(&server), ["SUCCESS"]);

    let failing = [
        "ls /none",
        "ls /none | cat",
        "set -e; ls /none | cat",
        "x=$(ls /none)",
        "cat >conf <<END\ndisk=$(lsblk /none)\nEND",
        "for disk in $(lsblk /none); do :; done",
        "disks=(`lsblk /none | sed s/a/b/`)",
        "echo a | ls /none | cat",
        "export A=\"at $(lsblk /none)\"",
        "echo `echo a | lsblk /none | sed s/a/b/` ext4 >>fstab",
        "f() { ls /none; :; }\nf",
        "(ls /none; :)",
        "(:; ls /none)",
        "ls /none\ncat <<'END'\nexit $?\nEND",
        "main() { ls /none; :; }\nmain 2>&1 | tee log",
        "main() { :; ls /none; }\nmain 2>&1 | tee log",
        "{ ls /none; :; } | tee log",
    ];
    each(&failing, |body| {
        let server = Server::accepting();
        let Run { code, stdout, .. } =
            run(&server, &format!("trap 'echo bye' EXIT\n{body}\necho went on"), &["--strict"])?;
        assert!(
            stdout.ends_with("bye\n") && !stdout.contains("went on") && code != 0,
            "{body}: {stdout}"
        );
        server.only("FAILURE", " ls");
        Some(())
    });
}

#[test]
fn a_sync_command_ends_with_its_reason() {
    let cases = [
        ("#!/bin/bash\nls /none | cat", &["--strict"][..], 1, ": ls\n"),
        ("#!/bin/bash\nset -e\nls /none", &[], 2, ": ls\n"),
        ("#!/bin/bash\nexec > >(cat)\nsleep 60 | sleep 60", &["--deadline", "1"], 124, ": sleep\n"),
        ("#!/bin/dash\nsleep 60\necho went on", &["--deadline", "1"], 124, "timed out; sleep\n"),
    ];
    each(&cases, |&(text, flags, code, end)| {
        let finished =
            Stack { is_sync: true, ..Stack::of(text) }.run(&Server::accepting(), flags)?;
        assert!(finished.code == code && finished.stdout.ends_with(end), "{text}: {finished:?}");
        Some(())
    });
}

#[test]
fn a_command_that_is_killed_stops_and_is_reported() {
    let server = Server::accepting();
    let text = "#!/bin/bash\nsleep 2\ntouch went-on\nCLI -s\n";
    let text = Stack::of(text).script(&server, Some(&[])).unwrap();
    let Some(finished) = host::run(&text, "timeout --foreground -s KILL 1 ./setup") else { return };
    assert!(finished.files.is_empty(), "{finished:?}");
    server.only("FAILURE", ": sleep");
}

#[test]
fn its_failure_is_sent_again_with_the_same_id() {
    let server = Server::new(|_, earlier| [reply("503 Busy", ""), ok()][earlier].clone());
    let Some(_) = run(&server, "[ -e /none ] || exit 1", &[]) else { return };
    let signals = server.signals();
    assert!(signals.len() == 2 && signals[0] == signals[1], "{signals:?}");
}

#[test]
fn each_form_has_short_lines_and_is_clean_under_shellcheck() {
    let server = Server::accepting();
    for body in ["CLI -w x\nreboot", "sh -c \"CLI \"", "ls"] {
        for flags in [&[][..], &["--strict"], &["--preinstalled", "--strict"]] {
            let text = format!("#!/bin/sh -e\n{body}\n");
            let script = Stack { is_sync: true, ..Stack::of(&text) }.script(&server, Some(flags));
            ros_e2e::assert_guard_is_readable(&script.unwrap());
        }
    }
}

//! A job's reason names its step, as that of `ros-notify run` does.

use ros_e2e::eventually;

use crate::host::Host;
use crate::loopback::*;

const LS: &str = "line 2: ls exited 2: ls: cannot access '/absent'";

#[test]
fn a_failure_is_named_whether_it_ends_the_job_or_not() {
    for (options, text, code, status, cause) in [
        ("", "ls /absent", 2, "FAILURE", format!("; {LS}")),
        ("", "ls /absent | cat", 0, "SUCCESS", format!("; but {LS}")),
        ("--strict", "ls /absent | cat", 2, "FAILURE", format!("; {LS}")),
        ("", "cat <<END", 126, "FAILURE", "could not start: line 2: its here-d".into()),
        ("--data-file none", "", 0, "FAILURE", "; but it left no data".into()),
    ] {
        let host = Host::new();
        host.submit("a", &format!("--wait {options}"), format!("#!/bin/bash\n{text}\n"))
            .exits(code);
        host.handle.only(status, &cause);
        assert_holds(&host.job("a")["Reason"], &cause);
    }
}

#[test]
fn each_part_keeps_its_own_lines() {
    let part = |name, text| {
        format!("--B\nContent-Disposition: attachment; filename={name}\n\n#!/bin/bash\n{text}\n")
    };
    let parts = part("one", "ls /absent\ntrue") + &part("two", "true\ntrue\nfalse");
    let host = Host::new();
    host.submit(
        "a",
        "--wait",
        format!("Content-Type: multipart/mixed; boundary=B\n\n{parts}--B--\n"),
    );
    host.handle.only("FAILURE", &format!("; in two; line 4: false exited 1; in one; but {LS}"));
}

#[test]
fn a_job_that_is_stopped_says_what_was_running() {
    for way in ["cancelled", "cut off by a reboot"] {
        let mut host = Host::new();
        host.submit("a", "", "#!/bin/bash\nsh -c 'sleep 0.2; echo $0 >pid; exec sleep 99' $PPID\n");
        let runner = pid_in(&host.path("pid"));
        if way == "cancelled" {
            host.sh("ros-agent cancel a").exits(0);
        } else {
            host.kill();
            kill("TERM", runner);
            eventually("the runner ends", || !is_alive(runner));
            host.reboot(&[]);
        }
        host.settled("a");
        host.handle.only("FAILURE", &format!("was {way}; line 2: sh had run for "));
    }
}

#[test]
fn a_cloud_config_without_its_first_line_is_refused() {
    for text in [
        "packages:\n  - shop\nruncmd:\n  - |\n    touch ran\n",
        "# mine\r\n\r\nruncmd: [touch ran]\r\n",
    ] {
        let host = Host::new();
        host.submit("a", "", text).exits(2);
        host.settled("a");
        host.handle.only("FAILURE", "lacks the first line #cloud-config");
    }
}

//! With no option given, a job gives no false SUCCESS, counts once and sends no secret.

use ros_e2e::{eventually, skipped};

use crate::host::{AWAIT_GO, Host};
use crate::loopback::*;

#[test]
fn a_name_that_is_taken_by_another_job_is_an_error_and_the_handle_is_told() {
    let (host, other) = (Host::new(), Server::accepting());
    host.submit("a", "--wait", "echo >> runs").exits(0);
    host.sh("ros-notify run ros-agent submit --name a --working-dir . input").exits(0);
    host.handle.only("SUCCESS", "job a");

    for _boot in 0..2 {
        let again = host.submit("a", &format!("--handle '{}'", other.url()), "echo >> runs");
        host.settled(again.exits(2).says("not for this handle").stdout.trim());
    }
    other.only("FAILURE", "was not run: the name a was used before");

    for (options, text) in
        [("", "echo changed >> runs"), ("--env V=2", "echo >> runs"), ("--strict", "echo >> runs")]
    {
        let changed = host.submit("a", &format!("--wait {options}"), text).exits(2);
        host.settled(changed.says("another script").stdout.trim());
        assert_eq!(host.handle.signals().last().unwrap()["status"], "FAILURE");
    }
    host.sh("unset ROS_HANDLE; echo false | ros-agent submit --wait --name a -").exits(2);
    assert_eq!((host.read("runs").as_str(), host.handle.signals().len()), ("\n", 4));
}

#[test]
fn a_success_with_no_id_is_not_sent_again_after_a_crash_unless_it_cannot_have_arrived() {
    let never_answers = Server::new(|_, _| {
        std::thread::sleep(std::time::Duration::from_secs(600));
        ok()
    });
    let mut host = Host::stopped(never_answers, "");
    host.start();
    host.submit("a", "--no-id --try-timeout 10m", "true").exits(0);
    eventually("it arrives", || host.handle.requests().len() == 1);
    host.reboot(&[]);
    assert_holds(&host.settled("a")["DeliveryError"], "may already have arrived");
    host.handle.only("SUCCESS", "");

    let asks_for_a_pause =
        |_: &Request, n| if n == 0 { reply("503 Busy\r\nRetry-After: 600", "") } else { ok() };
    let mut host = Host::stopped(Server::new(asks_for_a_pause), "");
    host.start();
    host.submit("a", "--no-id", "true").exits(0);
    eventually("it is turned away", || host.read("daemon.log").contains("trying again"));
    host.reboot(&[]);
    assert_eq!(host.settled("a")["Delivery"], "Delivered");
}

#[test]
fn a_job_with_its_own_curl_line_gets_no_second_success() {
    let (bash, dash, config) =
        ("#!/bin/bash\n", "#!/bin/dash\n", "#cloud-config\nruncmd:\n- |\n  ");
    for (head, turned_away) in [(bash, 0), (bash, 1), (dash, 0), (dash, 1), (config, 0)] {
        let answer =
            move |_: &Request, n| if n < turned_away { reply("503 Busy", "") } else { ok() };
        let mut host = Host::stopped(Server::new(answer), "");
        host.start();
        let script = format!(r#"{head}{} -d '{{"data": "own"}}'"#, host.handle.curl_cli());
        host.submit("a", "--wait", script).exits(0);
        let own = serde_json::json!({"data": "own"});
        assert_eq!(host.handle.signals(), vec![own; turned_away + 1], "{head}");
    }
}

#[test]
fn paths_mean_what_they_did_to_the_submitter() {
    let host = Host::new();
    host.sh("mkdir app; echo beside >app/file").exits(0);
    let text = "#!/bin/bash\r\ncat \"$(dirname \"$0\")/file\" >d.txt\r\nls /absent | cat\r\n";
    host.write("app/i.sh", for_the_bash_under_test(text.as_bytes()));
    host.sh("ros-agent submit --wait --data-file d.txt app/i.sh").exits(0);
    assert_eq!(host.handle.only("SUCCESS", "but line 3: ls")["data"], "beside");
}

#[test]
fn a_job_of_another_user_has_only_that_users_rights() {
    if !rustix::process::geteuid().is_root() {
        return skipped("only root can change user");
    }
    let shell =
        "printf '#!/bin/sh\nid -un >>%s/open/who\nexec /bin/bash \"$@\"\n' $HERE >open/bash";
    for (options, job, cause) in [
        ("--data-file open/link", "true", "Permission denied"),
        ("--data-file /proc/self/environ", "true", "Permission denied"),
        ("", "#cloud-config\nwrite_files: [{path: open/link, content: mine}]", "Permission denied"),
        ("", "exit 194", "only a job of root's"),
        ("", "exit 193", "only a job of root's"),
        ("", "#!open/bash\nfalse", "exit code 1"),
    ] {
        let host = Host::new();
        let set_up = "chmod 755 .; mkdir -m 777 open; (umask 077; echo ROOTS >file); ln -s ../file open/link";
        host.sh(&format!("{set_up}; {shell}; chmod 755 open/bash")).exits(0);
        host.submit("a", &format!("--wait --user nobody {options}"), job);
        assert!(!host.handle.only("FAILURE", cause).to_string().contains("ROOTS"));
        assert_eq!((host.read("file").as_str(), host.read("power").as_str()), ("ROOTS\n", ""));
        assert!(!host.read("open/who").contains("root"));
    }
}

#[test]
fn no_secret_and_no_trace_of_a_job_is_sent() {
    let fails = "ls \"/absent/$DB_PASSWORD\"";
    for (daemon, submit) in [
        ("DB_PASSWORD=Tulip9Harbour", format!("echo '{fails}' | ros-agent submit -")),
        ("", format!("echo '{fails}' | ros-agent submit --env DB_PASSWORD=Tulip9Harbour -")),
        ("", format!("export DB_PASSWORD=Tulip9Harbour; ros-agent submit - <<END\n{fails}\nEND")),
        (
            "",
            format!(
                "printf '#cloud-config\nruncmd: [DB_PASSWORD=Tulip9Harbour, {fails}]' | gzip | ros-agent submit -"
            ),
        ),
        ("", "printf 'set -x; true Tulip9Harbour failed; ls /absent/' | ros-agent submit -".into()),
    ] {
        let mut host = Host::stopped(Server::accepting(), "");
        host.start_with(daemon);
        let name = host.sh(&submit).exits(0).stdout;
        let row = host.settled(name.trim());
        let signal = host.handle.only("FAILURE", "");
        assert_holds(&signal["data"], "cannot access '/absent/");
        assert!(!format!("{signal} {row}").contains("Tulip"), "{submit}: {signal}");
        assert!(host.logs(name.trim()).contains("Tulip9Harbour"), "the server keeps it all");
    }
}

#[test]
fn output_that_comes_after_the_script_has_ended_reaches_the_log() {
    let host = Host::new();
    host.submit("a", "--wait", format!("#!/bin/bash\nexec > >({AWAIT_GO}; cat)\necho late"))
        .exits(0);
    host.write("go", "");
    eventually("it arrives", || host.logs("a") == "late\n");
}

#[test]
fn the_host_powers_off_only_after_the_rest_of_the_job() {
    let host = Host::new();
    host.submit("a", "--wait --ready 'touch checked'", "exit 193").exits(0);
    eventually("it powers off", || host.read("power") == "off\n");
    assert!(host.path("checked").exists());

    let host = Host::new();
    host.submit("a", "--wait --strict", "#!/bin/bash\nperl -e 'exit 192 + 1'\ntouch later")
        .exits(193);
    host.handle.only("FAILURE", "line 2: perl exited 193");
    assert_eq!(host.read("power"), "");
}

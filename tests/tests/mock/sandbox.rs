//! Containment, and what happens where the sandbox falls short.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use ros_e2e::{Finished, eventually, program, skipped};
use serde_json::json;

use crate::support::{Running, Template, assert_holds, first_output, is_running, lacks_overlays};

fn marker(name: &str) -> String {
    format!("ros-test-{name}-{}", std::process::id())
}

/// A script that writes one new, harmless file in each folder that a destructive one would touch.
fn prove_containment(run: impl Fn(&Template) -> Finished) {
    let name = marker("harmless");
    let folders = ["/", "/etc", "/usr/bin", "/usr/local/bin", "/var", "/tmp", "/root", "/dev/shm"];
    let script = format!(
        "set -e; for folder in {}; do [ -w $folder ] || continue; touch $folder/{name}; echo $folder; done; NOTIFY",
        folders.join(" ")
    );
    // All but /usr/bin, which takes overlays.
    let written = first_output(&run(&Template::running(&script)).exits(0));
    assert!(written.lines().count() >= folders.len() - 1, "{written}");
    for folder in folders {
        assert!(!Path::new(folder).join(&name).exists(), "a script wrote to the real {folder}");
    }
}

#[test]
fn a_script_that_wrecks_its_host_changes_nothing_outside() {
    if lacks_overlays() {
        return;
    }
    prove_containment(|template| template.up(&[]));

    let snapshot = || {
        let files = ["/etc/passwd", "/etc/hosts"].map(|path| fs::read(path).unwrap());
        (files, Path::new("/usr/bin/env").exists(), fs::metadata("/dev/null").unwrap().mode())
    };
    let (before, daemon) = (snapshot(), marker("daemon"));
    let script = format!(
        "setsid bash -c 'exec -a {daemon} dash -c \"tail -f /dev/null; :\"' & sleep 1
         for file in /etc/passwd /etc/hosts; do echo wrecked > $file; done
         pgrep -cf ^{daemon}; cat /etc/passwd; rm -rf /usr/bin; [ -e /usr/bin/env ] || echo gone
         /.ros-mock/bin/ros-notify NOTIFY >/dev/null 2>&1"
    );
    assert_eq!(Template::running(&script).output(&[]), "1\nwrecked\ngone\n");
    assert_eq!(snapshot(), before);
    assert!(!is_running(&daemon));
}

#[test]
fn the_systems_files_and_deep_folders_take_writes_where_a_script_names_them() {
    if lacks_overlays() {
        return;
    }
    prove_containment(|template| template.up(&[]));
    // Of base-files, which every Debian and Ubuntu has.
    let (file, folder) = ("/usr/share/common-licenses/BSD", "/usr/share/doc/base-files");
    let (Ok(before), true) = (fs::read(file), Path::new(folder).is_dir()) else {
        return skipped("this machine lacks the files of Debian's base-files");
    };
    let script =
        format!("set -e; echo more >> {file}; tail -1 {file}; cd {folder}; mkdir new; NOTIFY");
    assert_eq!(Template::running(&script).output(&[]), "more\n");
    assert!(fs::read(file).unwrap() == before && !Path::new(folder).join("new").exists());
}

/// Its sandbox starts while the layers are being filled, and must not see them before they are whole.
#[test]
fn the_first_host_has_whole_layers_under_any_umask_and_nothing_is_left() {
    if lacks_overlays() {
        return;
    }
    prove_containment(|template| template.up(&[]));
    let template = Template::running(
        "set -e; find /usr/bin /usr/sbin ! -user root
         for folder in /usr/*/ /usr/share/*/; do [ -L ${folder%/} ] || touch $folder/new; done
         ls /usr/bin/sed /usr/bin/yum | wc -l; NOTIFY",
    );
    let (mock, temporary) = (template.mock("up"), tempfile::tempdir().unwrap());
    fs::set_permissions(temporary.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", r#"umask 077; exec "$@" --json"#, "bash"]).env("TMPDIR", temporary.path());
    shell
        .arg(mock.get_program())
        .args(mock.get_args())
        .current_dir(mock.get_current_dir().unwrap());
    let run = Finished::run(&mut shell).exits(0);
    assert_eq!(first_output(&run), "2\n");
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn a_full_temporary_folder_is_named_and_not_blamed_on_the_sandbox() {
    if lacks_overlays() {
        return;
    }
    let template = Template::running("NOTIFY");
    let (mock, small) = (template.mock("up"), tempfile::tempdir().unwrap());
    for size in ["8192", "200000"] {
        let mut outer = Command::new("bwrap");
        outer.args(["--dev-bind", "/", "/", "--size", size, "--tmpfs"]).arg(small.path());
        outer.arg(mock.get_program()).args(mock.get_args()).arg("--json");
        outer.current_dir(mock.get_current_dir().unwrap()).env("TMPDIR", small.path());
        let why = Finished::run(&mut outer).exits(3).stdout;
        assert!(why.contains(&format!("files in {}", small.path().display())), "{why}");
        assert!(why.contains("No space left") && !why.contains("bubblewrap"), "{why}");
        assert!(!is_running(&small.path().to_string_lossy()));
    }
}

#[test]
fn a_host_has_a_limit_on_processes_and_is_the_first_to_go_when_memory_runs_out() {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    if release.split('.').map_while(|part| part.parse::<u32>().ok()).lt([5, 14]) {
        return skipped("Linux counts processes for each sandbox only since 5.14");
    }
    // Each child ends at once, and counts for as long as it is not collected.
    let script = r#"perl -e 'for (1..2100) { defined($pid = fork) or print("refused\n"), last; $pid or kill 9, $$ } 1 while wait > 0'
        cat /proc/self/oom_score_adj; NOTIFY"#;
    assert_eq!(Template::running(script).output(&["--real-time"]), "refused\n1000\n");
}

#[test]
fn a_script_sees_no_home_variable_socket_or_kernel_setting_of_the_users() {
    let home = tempfile::tempdir().unwrap();
    fs::set_permissions(home.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let _socket = UnixListener::bind(home.path().join("socket")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!(
        "ls {home} 2>/dev/null; cat /proc/*/environ | grep -a SECRET; ls /proc/*/fd/77 2>/dev/null
         (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo connected
         for file in /proc/sys/kernel/core_pattern /proc/sysrq-trigger /.ros-mock/bin/ros-mock; do [ -w $file ] && echo $file; done
         [ -O /dev/null ] && echo owns the real /dev/null
         awk -F: 'NR > 2 {{ print $1 }}' /proc/net/dev | xargs; NOTIFY",
        home = home.path().display(),
        port = listener.local_addr().unwrap().port(),
    );
    let template = Template::running(&script);
    let mock = template.mock("up");
    let mut shell = Command::new("bash");
    shell
        .args(["-c", r#"exec "$@" --json 77</dev/null"#, "bash"])
        .arg(mock.get_program())
        .args(mock.get_args());
    let run = Finished::run(
        shell.current_dir(template.folder.path()).env("HOME", home.path()).env("SECRET", "1"),
    );
    assert_eq!(first_output(&run.exits(0)), "lo\n");
}

#[test]
fn it_works_for_an_ordinary_user() {
    if fs::metadata("/proc/self").unwrap().uid() != 0 {
        return skipped(
            "only root can become another user; every other test runs as an ordinary one",
        );
    }
    let programs = tempfile::tempdir().unwrap();
    for name in ["ros-mock", "ros-agent", "ros-notify"] {
        Finished::run(Command::new("install").arg(program(name)).arg(programs.path())).exits(0);
    }
    prove_containment(|template| {
        let mock = template.mock("up");
        Finished::run(
            Command::new("chmod")
                .args(["-R", "a+rwX"])
                .args([programs.path(), template.folder.path()]),
        )
        .exits(0);
        let mut command = Command::new(programs.path().join("ros-mock"));
        command
            .args(mock.get_args())
            .arg("--json")
            .current_dir(template.folder.path())
            .env("TMPDIR", template.folder.path());
        let run = Finished::run(command.uid(54_321).gid(54_321));
        assert_eq!(
            fs::read_dir(template.folder.path()).unwrap().count(),
            1,
            "files were left behind"
        );
        run
    });
}

#[test]
fn no_process_outlives_an_interrupt_or_a_kill() {
    for (signal, code) in [("-INT", Some(130)), ("-TERM", Some(143)), ("-KILL", None)] {
        let daemon = marker(signal);
        let template = Template::running(&format!(
            "setsid bash -c 'exec -a {daemon} dash -c \"tail -f /dev/null; :\"' & wait"
        ));
        let mut mock = Running(
            template
                .mock("up")
                .arg("--real-time")
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        eventually("the daemon starts", || is_running(&daemon));
        assert_eq!(mock.signal(signal), code);
        eventually("the daemon is gone", || !is_running(&daemon));
    }
}

/// A folder for PATH with a `bwrap` that is this shell script.
fn false_bwrap(script: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    // Through another process: a file that we held open could not be run by a test that forks meanwhile.
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > bwrap && chmod 755 . bwrap"#;
    Finished::run(Command::new("sh").args(["-c", write, "sh", script]).current_dir(folder.path()))
        .exits(0);
    folder
}

#[test]
fn with_no_sandbox_nothing_runs() {
    let witness = std::env::temp_dir().join(marker("unconfined"));
    let template = Template::running(&format!("touch {}; NOTIFY", witness.display()));
    let denied = false_bwrap("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    for (path, cause) in [(template.folder.path(), "not on PATH"), (denied.path(), "uid map")] {
        let result =
            Finished::run(template.mock("up").arg("--json").env("PATH", path)).exits(3).json();
        assert_holds(&result["NotSimulated"], cause);
        assert_holds(&result["NotSimulated"], "apt-get install bubblewrap");
    }
    assert!(!witness.exists());
}

#[test]
fn with_no_overlays_it_falls_back_and_says_what_differs() {
    let old = false_bwrap(
        r#"case "$*" in *--overlay*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1; esac; exec bwrap "$@""#,
    );
    let template = Template::running(
        "set -e; touch /etc/new /usr/local/bin/new; [ ! -d /usr/lib/systemd/system ] || touch /usr/lib/systemd/system/new; touch /usr/bin/new 2>/dev/null || echo read-only; /usr/bin/yum x; sh -c 'sleep 100'; NOTIFY",
    );
    let path = format!("{}:/usr/bin:/bin", old.path().display());
    let run = Finished::run(template.mock("up").arg("--json").env("PATH", path))
        .exits(0)
        .says("/usr is read-only");
    assert_eq!(first_output(&run), "read-only\n");
}

#[test]
fn a_rootfs_replaces_the_machines_system_and_is_not_changed() {
    if lacks_overlays() {
        return;
    }
    // A root of bash, env and cat, with the libraries that they and our programs need.
    let root = tempfile::tempdir().unwrap();
    for folder in ["usr/bin", "usr/sbin", "usr/lib", "usr/lib64", "etc"] {
        fs::create_dir_all(root.path().join(folder)).unwrap();
    }
    for name in ["bin", "sbin", "lib", "lib64"] {
        symlink(format!("usr/{name}"), root.path().join(name)).unwrap();
    }
    let copy = r#"set -- /bin/bash /bin/cat /usr/bin/env "$@"; cp "$1" "$2" "$3" usr/bin
        for library in $(ldd "$@" 2>/dev/null | grep -o '/[^ :]*\.so[^ :]*'); do install -D "$library" ".$library"; done; chmod 755 ."#;
    Finished::run(
        Command::new("sh")
            .args(["-c", copy, "sh"])
            .arg(program("ros-mock"))
            .current_dir(root.path()),
    )
    .exits(0);
    fs::write(root.path().join("etc/os-release"), "ID=tiny\n").unwrap();

    let template = Template::running(
        "echo more >> /etc/os-release; cat /etc/os-release; type -P awk; ros-notify NOTIFY &>/dev/null",
    );
    for mode in [0o755, 0o700] {
        fs::set_permissions(root.path(), fs::Permissions::from_mode(mode)).unwrap();
        assert_eq!(
            template.output(&["--rootfs", root.path().to_str().unwrap()]),
            "ID=tiny\nmore\n"
        );
    }
    assert_eq!(fs::read_to_string(root.path().join("etc/os-release")).unwrap(), "ID=tiny\n");
    template.up(&["--rootfs", "."]).exits(2).says("--rootfs");
}

#[test]
fn network_opens_the_machines_loopback() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.accept().unwrap().0.write_all(b"outside\n"));
    assert_eq!(
        Template::running(&format!("cat </dev/tcp/127.0.0.1/{port}; NOTIFY"))
            .output(&["--network"]),
        "outside\n"
    );
}

#[test]
fn keep_saves_each_hosts_files_and_log_and_overwrites_nothing() {
    let template =
        Template::waiting(1, 600).command("Run", "echo saved | tee /opt/note; NOTIFY", json!({}));
    template.up(&["--keep", "kept"]).exits(0);
    let read = |path| fs::read_to_string(template.folder.path().join("kept").join(path)).unwrap();
    assert_eq!(read("i-old/opt/note"), "saved\n");
    assert!(read("i-old.log").contains("exited 0\nsaved"));
    template.up(&["--keep", "kept"]).exits(2).says("not empty");
}

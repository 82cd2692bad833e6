//! User data as people supply it.

use ros_e2e::eventually;

use crate::host::Host;
use crate::loopback::*;

#[test]
fn a_script_runs_however_it_was_saved_or_wrapped() {
    let host = Host::new();
    host.write("s", "#!/bin/bash\n[[ a ]] && echo ok\n");
    for (n, (make, warning)) in [
        ("gzip < s", ""),
        ("base64 < s", ""),
        ("gzip < s | base64 -w 20 | sed 's/$/\\r/'", ""),
        ("sed 's/$/\\r/' s", "CRLF"),
        ("printf '\\357\\273\\277' | cat - s", "BOM"),
        ("echo | cat - s | sed 's/^/    /'", "blanks before"),
        ("echo echo ok", "no #! line"),
        ("printf -- '---\\n#cloud-config\\nruncmd: [[test, é中 = é中], echo ok]'", ""),
    ]
    .into_iter()
    .enumerate()
    {
        host.sh(&format!("{make} | ros-agent submit --wait --name j{n} -")).exits(0).says(warning);
        assert_eq!(host.logs(&format!("j{n}")).lines().last(), Some("ok"), "{make}");
    }
}

#[test]
fn what_cannot_run_is_refused_and_the_handle_is_told() {
    for (make, cause) in [
        ("printf '#include\\nhttp://127.0.0.1/x'", "#include"),
        ("printf '[powershell]\\ndir'", "Windows"),
        ("printf '#cloud-config\\nruncmd: [a'", "not valid YAML"),
        ("printf '#cloud-config\\nruncmd:\\n- echo a: b'", "runcmd entry 1"),
        ("echo true | iconv -t UTF-16", "UTF-16"),
        ("seq 999 | gzip | head -c 99", "gzip is broken"),
        ("head -c 17000000 /dev/zero | gzip | base64", "over the limit"),
        ("printf '#!/bin/sh\\rtrue\\r'", "CR alone"),
        ("true", "empty"),
        ("printf '#cloud-config\\npackages: [nginx]'", "and not: packages"),
        ("printf '#cloud-config\\nbootcmd: [ls]\\nruncmds: [ls]'", "and not: runcmds"),
        ("printf '#cloud-config\\nruncmd: []'", "nothing to run"),
        ("printf '# mine\\n#cloud-config\\nruncmd: []'", "must be the first line"),
        ("printf '# cloud-config\\nruncmd: []'", "must be the first line"),
    ] {
        let host = Host::new();
        host.sh(&format!("unset ROS_HANDLE; {make} | tee bad | ros-agent submit -"))
            .exits(2)
            .says(cause);
        assert!(host.status().is_empty());
        host.sh("ros-agent submit --name a bad").exits(2);
        host.settled("a");
        host.handle.only("FAILURE", cause);
    }
}

#[test]
fn a_cloud_config_runs_in_cloud_inits_order() {
    let host = Host::new();
    let config = format!(
        "#cloud-config
packages: []
package_update: false
runcmd:
  - cd sub; WORD=shared
  - [printf, '%s\\n', 'a b']
  - true
  - echo $WORD $(cat f) $(stat -c %a f)
write_files:
  - {{path: {0}, encoding: b64, content: aGk=}}
  - {{path: {0}, append: true, content: '!', permissions: 0640}}
bootcmd:
  - test ! -e sub && echo boot
",
        host.path("sub/f").display()
    );
    host.submit("a", "--wait", config.replace('\n', "\r\n")).exits(0);
    assert!(host.logs("a").ends_with("boot\na b\nshared hi! 640\n"), "{}", host.logs("a"));
    host.handle.only("SUCCESS", "");
}

#[test]
fn any_failing_command_fails_the_job() {
    for (entries, code, said) in [
        ("[echo one, false && true, echo never]", 1, "runcmd entry 2 failed with exit code 1"),
        (
            "[if false; then, ':', else, echo other, fi, (exit 3), echo never]",
            3,
            "runcmd entry 6 failed with exit code 3",
        ),
        (
            "[if true; then, ':', fi, test -f /nope && echo x, ':']",
            1,
            "entry 4 failed with exit code 1",
        ),
        ("[if true; then, 'false', ':', fi]", 1, "entries 1 to 4 failed with exit code 1"),
        (r#"["false\necho after"]"#, 1, "entry 1 failed with exit code 1"),
        ("[set +e, false; true, (exit 4), ':']", 4, "entry 3 failed with exit code 4"),
        ("[':', if true; then, ':']", 2, "entries 2 to 3, or something there is never closed"),
        ("[cat <<END, echo installing]", 2, "entries 1 to 2, or something there is never closed"),
        ("['sh -c \"exit $((192 + 1))\"', ':']", 193, "entry 1 failed with exit code 193"),
    ] {
        let host = Host::new();
        host.submit("a", "--wait", format!("#cloud-config\nruncmd: {entries}")).exits(code);
        assert!(host.handle.only("FAILURE", "in runcmd")["data"].as_str().unwrap().ends_with(said));
    }
}

#[test]
fn the_parts_of_a_multipart_run_until_one_fails() {
    let host = Host::new();
    let part = |name: &str, kind: &str, body: &str| {
        format!(
            "--B\nContent-Type: text/{kind}\nContent-Disposition: attachment; filename=\"{name}\"\n\n{body}\n"
        )
    };
    let mime = [
        "Content-Type: multipart/mixed; boundary=\"B\"\nMIME-Version: 1.0\n\n".into(),
        part("a.sh", "x-shellscript", "#!/bin/sh\necho é"),
        part("c.yml", "cloud-config", "bootcmd: [echo boot]"),
        part("b.sh", "x-shellscript", "#!/bin/sh\nexit 5"),
        part("d.sh", "x-shellscript", "#!/bin/sh\necho never"),
        "--B--\n".into(),
    ];
    host.submit("a", "--wait", mime.concat()).exits(5);
    host.handle.only("FAILURE", "in b.sh");
    assert_eq!(host.logs("a"), "boot\né\n");
}

#[test]
fn user_data_from_the_metadata_service_runs_once_for_each_instance() {
    for hardened in [true, false] {
        let id = std::sync::Arc::new(std::sync::Mutex::new("i-1"));
        let current = std::sync::Arc::clone(&id);
        let service = Server::new(move |request, earlier| {
            let allowed = !hardened || request.header("X-aliyun-ecs-metadata-token") == Some("T");
            let asks_well = request.header("X-aliyun-ecs-metadata-token-ttl-seconds").is_some();
            match request.line.as_str() {
                _ if earlier == 0 => reply("503 Not yet", ""),
                "PUT /latest/api/token" if hardened && asks_well => reply("200 OK", "T"),
                _ if !allowed => reply("403 Forbidden", ""),
                "GET /latest/meta-data/instance-id" => reply("200 OK", &current.lock().unwrap()),
                "GET /latest/user-data" => reply("200 OK", "echo $ROS_AGENT_JOB >> $HERE/runs"),
                _ => reply("404 Not Found", ""),
            }
        });
        let mut host = Host::with(&format!("[metadata]\nurl = '{}/latest/'", service.base()));
        host.settled("user-data-i-1");
        let asked = service.requests().len();
        host.reboot(&[]);
        eventually("it asks again", || service.requests().len() >= asked + 2);
        host.submit("pause", "--wait", "true").exits(0);
        *id.lock().unwrap() = "i-2";
        host.reboot(&[]);
        host.settled("user-data-i-2");
        assert_eq!(host.read("runs"), "user-data-i-1\nuser-data-i-2\n");
    }
}

#[test]
fn cloud_inits_result_is_reported_once_under_our_deadline() {
    for (fake, status, cause) in [
        ("exit 2", "SUCCESS", ""),
        ("echo status: error; exit 1", "FAILURE", "exit code 1"),
        ("sleep 600", "FAILURE", "timed out"),
    ] {
        let mut host = Host::stopped(Server::accepting(), "");
        script(&host.path(""), "cloud-init", format!("#!/bin/sh\n{fake}"));
        host.start_with("PATH=$HERE:$PATH");
        let timeout = if cause == "timed out" { "0.3" } else { "1m" };
        let watch = format!("ros-agent watch-cloud-init --timeout {timeout}");
        host.settled(host.sh(&watch).exits(0).stdout.trim());
        host.sh(&watch).exits(0).says("submitted before");
        host.handle.only(status, cause);
    }
}

#[test]
fn a_here_document_or_a_continued_line_may_span_entries() {
    let host = Host::new();
    let entries = r"[cat > f <<EOF, echo RAN, '', EOF, 'echo a \', b, false || echo c]";
    host.submit("a", "--wait", format!("#cloud-config\nruncmd: {entries}")).exits(0);
    assert_eq!((host.read("f"), host.logs("a")), ("echo RAN\n\n".into(), "a b\nc\n".into()));
}

#[test]
fn permissions_are_read_as_cloud_init_reads_them() {
    let host = Host::new();
    let file =
        |(name, mode)| format!("- {{path: {}, permissions: {mode}}}\n", host.path(name).display());
    let files = [("a", "420"), ("b", "'420'"), ("c", "0420")].map(file).concat();
    host.submit("a", "--wait", format!("#cloud-config\nwrite_files:\n{files}"))
        .exits(0)
        .says("mode 0644");
    assert_eq!(host.sh("stat -c %a a b c").stdout, "644\n420\n420\n");
}

#[test]
fn a_file_that_cannot_be_written_fails_the_job_and_holds_nothing_up() {
    let host = Host::new();
    host.sh("mkfifo fifo").exits(0);
    let config = format!("#cloud-config\nwrite_files: [path: {}]", host.path("fifo").display());
    host.submit("a", "--wait", config).exits(1);
    host.handle.only("FAILURE", "cannot write");
}

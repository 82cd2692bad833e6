//! A script that signals with its own curl line gets no second SUCCESS from `run`.

use crate::loopback::*;
use crate::sh_with;

/// The signals after a run of `text`, where `CLI` is the CurlCli: `own` for each of the script's
/// that has this data, and the status of any other.
fn signals(shell: &str, text: &str) -> Vec<String> {
    requests(&Server::accepting(), shell, text)
}

/// The same, where the first request gets `status`.
fn after(status: &'static str, shell: &str, text: &str) -> Vec<String> {
    let answer = move |_: &Request, earlier| if earlier == 0 { reply(status, "") } else { ok() };
    requests(&Server::new(answer), shell, text)
}

fn requests(server: &Server, shell: &str, text: &str) -> Vec<String> {
    let filled = |text: &str| {
        let text = text.replace("OWN", "-d @own").replace("BAD", r#"-d '{"status": "FAILURE"}'"#);
        text.replace("CLI", &server.curl_cli()).replace("URL", &server.url())
    };
    let (text, child) = (filled(text), filled("#!/bin/sh\nCLI OWN\n"));
    let library = filled(r#"tell() { CLI -d "{\"status\": \"$1\"}"; }"#) + &filled("\nurl='URL'\n");
    let files = [
        ("s", &*text),
        ("child", &child),
        ("library", &library),
        ("own", r#"{"data": "own"}"#),
        ("address", &filled("URL\n")),
        ("command", &filled("CLI\n")),
        ("options", &filled("url = \"URL\"\ndata = @own\n")),
        ("values", &filled("version=7\nhandle=URL\n")),
        ("client.pl", "#!/usr/bin/perl\nsystem 'curl', '-d', '@own', $ENV{TARGET};\n"),
    ];
    sh_with(server, &files, &format!("ros-notify run {shell} s"));
    let name =
        |it: &serde_json::Value| it["status"].as_str().or(it["data"].as_str()).unwrap().to_owned();
    server.signals().iter().map(name).collect()
}

#[test]
fn each_way_to_send_it_is_seen() {
    for text in [
        "true\nCLI OWN",
        "timeout 9 /usr/bin/CLI \\\n OWN >/dev/null",
        "url='URL'\nsend() { curl -s \"$url\" OWN; }\nsend",
        "cmd=\"CLI OWN\"\neval $cmd",
        "eval \"$ROS_HANDLE OWN\"",
        "echo \"$ROS_HANDLE OWN\" | sh",
        "answer=$(CLI OWN)\necho \"$answer\"",
        "retry() { \"$@\" || \"$@\"; }\nretry CLI OWN",
        "finish() {\n  CLI OWN\n}\ntrap finish EXIT\ntrue",
        "trap \"CLI OWN\" EXIT",
        "(sleep 0.1; CLI OWN) &\nwait",
        "sh <<'END'\nCLI OWN\nEND",
        "cat >later <<'END'\nCLI OWN\nEND\nf=later; sh $f",
        "./child",
        ". ./child",
        "\"$(dirname \"$0\")/child\"",
        "here=$PWD; mkdir d; cp child d/c; cp own d; cd d; ./c; cd \"$here\"",
        "for url in 'URL'; do curl -s \"$url\" OWN; done",
        "cmd=$(cat <<'END'\nCLI\nEND\n)\neval \"$cmd OWN\"",
        "read -r cmd <<'END'\nCLI\nEND\neval \"$cmd OWN\"",
        "a='URL'; b=$(echo \"$a\" | tr -d '\\n'); curl -s \"$b\" OWN",
        "perl <<'END'\nsystem q(curl OWN 'URL');\nEND",
        "send() {\n  CLI OWN\n}\nsend &\nwait",
        "wget -q -O /dev/null --post-file own 'URL'",
        "curl -s OWN \"$(cat address)\"",
        "read -r url <address\ncurl -s OWN \"$url\"",
        "file=./address\nurl=`cat $file`\ncurl -s OWN \"$url\"",
        "curl -sK options",
        "xargs curl -s OWN <address",
        "eval \"$(cat command) OWN\"",
        "url=$(grep handle values | cut -c8-)\ncurl -s OWN \"$url\"",
        "echo 'URL' >kept\ncurl -s OWN \"$(cat kept)\"\nrm kept",
        "curl() { command curl -m 9 \"$@\"; }\nCLI OWN",
        "set -x\n[ \"$(CLI -so /dev/null -w '%{http_code}' OWN 2>&1 | tail -n 1)\" = 200 ]",
        "export TARGET='URL'\n./client.pl",
    ] {
        for shell in ["bash", "dash"] {
            assert_eq!(signals(shell, text), ["own"], "{shell}: {text}");
        }
    }
    assert_eq!(signals("perl", "system q(curl OWN 'URL');"), ["own"]);
}

#[test]
fn a_script_that_only_holds_the_handle_gets_its_success() {
    for text in [
        "true || CLI BAD",
        "fail() { CLI BAD; exit 1; }\ntrue || fail",
        "cmd=\"CLI\"\n[ -e s ] || eval $cmd BAD",
        "export ROS_HANDLE=\"CLI\"\necho \"$ROS_HANDLE\" >handle\n[ \"$ROS_HANDLE\" ]",
        "ROS_HANDLE=\"CLI\" env >/dev/null\n# CLI OWN",
        "cat >handle <<END\nCLI\nEND",
        "curl -s file:///dev/null",
        "version=$(grep version values | cut -c9-)\nls -d . \"$version\" || true",
        "version=$(grep version values | cut -c9-)\ncurl -s -d \"$version\" file:///dev/null",
        "cp address copy\nchmod 600 address\ntrue || curl BAD \"$(cat address)\"",
        "jq -n --arg url 'URL' '{handle: $url}' >settings",
        "perl -e 'print @ARGV' 'URL' >settings",
        ". ./library\ntrue || tell FAILURE",
        "body='{\"status\": \"FAILURE\"}'\ntrue || CLI -d \"$body\"",
    ] {
        for shell in ["bash", "dash"] {
            assert_eq!(signals(shell, text), ["SUCCESS"], "{shell}: {text}");
        }
    }
}

#[test]
fn a_library_beside_the_script_is_followed() {
    let load = "dir=$(cd \"$(dirname \"$0\")\" && pwd)\n. \"$dir/library\"\n";
    for shell in ["bash", "dash"] {
        assert_eq!(signals(shell, &format!("{load}tell SUCCESS")), ["SUCCESS"]);
    }
    assert_eq!(signals("bash", &format!("{load}curl -s \"$url\" OWN")), ["own"]);
    assert_eq!(signals("bash", &format!("{load}false || tell FAILURE")), ["FAILURE"]);
    assert_eq!(signals("bash", &format!("{load}trap 'tell SUCCESS' EXIT")), ["SUCCESS"]);
    assert_eq!(signals("bash", &format!("{load}true || tell SUCCESS")), ["SUCCESS"]);
    assert_eq!(signals("bash", "head -1 library >functions\n. ./functions"), ["SUCCESS"]);
}

#[test]
fn only_a_line_that_ran_counts() {
    assert_eq!(signals("bash", "if [ -e none ]; then CLI OWN; fi"), ["SUCCESS"]);
    assert_eq!(signals("dash", "if [ -e none ]; then CLI OWN; fi"), ["SUCCESS"]);
    assert_eq!(signals("bash", "false || CLI BAD"), ["FAILURE"]);
    assert_eq!(signals("bash", "CLI OWN\nexit 1"), ["own", "FAILURE"]);
    assert_eq!(signals("bash", "absent-client 'URL'\ntrue"), ["FAILURE"]);
    // Nothing listens at that proxy.
    assert_eq!(signals("bash", "CLI -x 127.0.0.1:1 OWN\ntrue"), ["own"]);
    assert_eq!(signals("bash", "for x in 127.0.0.1:1 ''; do CLI -x \"$x\" OWN; done"), ["own"]);
}

#[test]
fn a_signal_that_the_server_turned_away_is_sent_again_once() {
    for text in [
        "CLI OWN >/dev/null\nrm own",
        "command -v curl\ncommand CLI OWN",
        "url='URL'\nanswer=$(curl -s OWN \"$url\")",
        "CLI -D /dev/null OWN",
        "CLI -D headers OWN",
        "until CLI OWN | grep ' 200 '; do :; done",
        "finish() {\n  CLI OWN\n}\ntrap finish EXIT\ntrue",
        "CLI OWN &",
        "set -v\nCLI OWN",
        "CLI --fail OWN || wget -q -O /dev/null --post-file own 'URL'",
        "CLI --fail OWN || ros-notify CLI OWN",
        "CLI --fail OWN || /usr/bin/CLI OWN",
        "CLI --fail OWN || timeout 9 CLI OWN",
    ] {
        for shell in ["bash", "dash"] {
            assert_eq!(after("503 Busy", shell, text), ["own", "own"], "{shell}: {text}");
        }
    }
    for text in [
        "PATH=/usr/bin:$PATH\ncmd=\"CLI\"\neval $cmd OWN",
        "retry() { \"$@\" || \"$@\"; }\nretry CLI OWN",
        "retry() { \"$@\" || \"$@\"; }\nretry CLI --fail OWN",
        "trap \"CLI OWN\" EXIT\nPATH=$PATH:/opt\ntrue",
        "trap 'echo \"$BASH_COMMAND\"' ERR\nCLI OWN",
        ". ./child",
    ] {
        assert_eq!(after("503 Busy", "bash", text), ["own", "own"], "{text}");
    }
    let two = r#"CLI -d '{"data": "db"}'; CLI -d '{"data": "web"}'"#;
    assert_eq!(after("503 Busy", "bash", two), ["db", "web", "db"]);
}

#[test]
fn what_cannot_be_sent_again_is_neither_doubled_nor_passed_over() {
    for shell in ["bash", "dash"] {
        assert_eq!(after("502 Gateway", shell, "CLI OWN"), ["own"]);
        let with_id = r#"CLI -d '{"id": "1", "data": "own"}'"#;
        assert_eq!(after("502 Gateway", shell, with_id), ["own", "own"]);
        assert_eq!(after("502 Gateway", shell, "CLI BAD"), ["FAILURE", "FAILURE"]);
        assert_eq!(after("503 Busy", shell, "CLI -d @- <own"), ["own", "FAILURE"]);
        // Its body is the text `@own`, so the file of that name must not be sent in its place.
        let busy =
            Server::new(|_, earlier| if earlier == 0 { reply("503 Busy", "") } else { ok() });
        let text = format!("{} --data-raw @own", busy.curl_cli());
        sh_with(&busy, &[("s", &text), ("own", "{}")], &format!("ros-notify run {shell} s"));
        assert_eq!(busy.requests()[1].json()["status"], "FAILURE");
        assert_eq!(after("503 Busy", shell, "CLI OWN\nexit 1"), ["own", "FAILURE"]);
    }
}

#[test]
fn a_script_sees_curl_as_it_would_without_us() {
    let server = Server::new(|_, _| reply("404 Gone", "no"));
    let text = format!(
        "command -v curl\ncurl -s file:///absent; echo $?\n{} -s -w ' %{{http_code}}'; echo \" $?\"\n\
         curl -sf -D - '{}'; echo $?\ntype -P curl",
        server.curl_cli(),
        server.url()
    );
    let printed = |start| sh_with(&server, &[("s", &text)], &format!("{start} bash s")).stdout;
    assert_eq!(printed("ros-notify run"), printed(""));
}

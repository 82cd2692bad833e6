//! A scripted HTTP server on loopback, and the other helpers of tests that use a shell.

#![allow(dead_code, reason = "each test program uses a part")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use ros_e2e::eventually;
use serde_json::Value;

pub(crate) const SIGNATURE: &str = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e70123";

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// Such as `POST /path?query`.
    pub(crate) line: String,
    headers: Vec<String>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.headers.iter().filter_map(|header| header.split_once(':'));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("the body is JSON")
    }
}

/// An answer. `status` may go on with more header lines. An empty answer hangs up.
pub(crate) fn reply(status: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}

pub(crate) fn ok() -> String {
    reply("200 OK", "{}")
}

pub(crate) struct Server {
    pub(crate) port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub(crate) fn accepting() -> Self {
        Self::new(|_, _| ok())
    }

    /// `answer` is given each request and the number of those before it.
    pub(crate) fn new(answer: impl Fn(&Request, usize) -> String + Send + Sync + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), |stream| stream, answer)
    }

    pub(crate) fn on<S: Read + Write + Send + 'static>(
        listener: TcpListener,
        wrap: impl Fn(std::net::TcpStream) -> S + Send + 'static,
        answer: impl Fn(&Request, usize) -> String + Send + Sync + 'static,
    ) -> Self {
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (requests, answer) = (Arc::clone(&server.requests), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, answer) = (Arc::clone(&requests), Arc::clone(&answer));
                let mut stream = BufReader::new(wrap(stream));
                std::thread::spawn(move || {
                    let request = read_request(&mut stream)?;
                    let mut all = requests.lock().unwrap();
                    let earlier = all.len();
                    all.push(request.clone());
                    drop(all);
                    stream.get_mut().write_all(answer(&request, earlier).as_bytes()).ok()?;
                    stream.get_mut().flush().ok()
                });
            }
        });
        server
    }

    pub(crate) fn base(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// A handle URL in the shape of a real one.
    pub(crate) fn url(&self) -> String {
        format!("{}/waitcondition?stackname=s&resource=H&signature={SIGNATURE}", self.base())
    }

    pub(crate) fn curl_cli(&self) -> String {
        let headers = "-H 'Content-Type: application/json' -H 'x-acs-region-id: cn-beijing'";
        format!("curl -i -X POST {headers} {}", self.url().replace('&', "\\&"))
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn signals(&self) -> Vec<Value> {
        self.requests().iter().map(Request::json).collect()
    }

    /// The signal, after asserting that there was one request, that it has this status, and that
    /// its reason holds `cause`.
    #[track_caller]
    pub(crate) fn only(&self, status: &str, cause: &str) -> Value {
        let signals = self.signals();
        assert_eq!(signals.len(), 1, "{signals:#?}");
        assert_eq!(signals[0]["status"], status, "{signals:#?}");
        assert!(signals[0]["reason"].as_str().unwrap_or("").contains(cause), "{signals:#?}");
        signals[0].clone()
    }
}

fn read_request(stream: &mut impl BufRead) -> Option<Request> {
    let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = lines.next()?.rsplit_once(' ')?.0.to_owned();
    let mut request = Request { line, headers: lines.collect(), body: Vec::new() };
    request.body = vec![0; request.header("Content-Length").map_or(0, |n| n.parse().unwrap())];
    stream.read_exact(&mut request.body).ok().map(|()| request)
}

/// `ROS_TEST_BASH` is the path of another `bash` than this machine's, for the scripts of these tests.
fn bash_under_test() -> Option<PathBuf> {
    let bash = std::path::absolute(std::env::var_os("ROS_TEST_BASH")?).unwrap();
    assert!(bash.is_file() && bash.ends_with("bash"), "ROS_TEST_BASH must name a file called bash");
    Some(bash)
}

/// Whether that bash is older than this version.
pub(crate) fn bash_is_before(major: u32, minor: u32) -> bool {
    let older = format!("((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < {}))", major * 100 + minor);
    shell(&format!("bash -c '{older}'")).status().unwrap().success()
}

/// `script`, with that bash in its `#!` line.
pub(crate) fn for_the_bash_under_test(script: &[u8]) -> Vec<u8> {
    match (bash_under_test(), str::from_utf8(script)) {
        (Some(bash), Ok(text)) => {
            text.replace("#!/bin/bash", &format!("#!{}", bash.display())).into()
        }
        _ => script.into(),
    }
}

/// Writes a script that anyone may run.
pub(crate) fn script(folder: &Path, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let (path, draft) = (folder.join(name), folder.join(".draft"));
    std::fs::write(&draft, for_the_bash_under_test(text.as_ref())).unwrap();
    // Another test's fork may hold what we have just written open, and that would forbid exec.
    assert!(Command::new("cp").arg(draft).arg(&path).status().unwrap().success());
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// The process id that a script writes to `path`, once it has.
pub(crate) fn pid_in(path: &Path) -> u32 {
    eventually("the script writes its pid", || written_pid(path).is_some());
    written_pid(path).unwrap()
}

pub(crate) fn written_pid(path: &Path) -> Option<u32> {
    std::fs::read_to_string(path).ok()?.strip_suffix('\n')?.parse().ok()
}

/// For a test of a timeout, which on a loaded machine may strike before the script has got as far as
/// the test needs. `attempt` is given a limit in seconds, and says whether the script got that far.
#[track_caller]
pub(crate) fn with_enough_time(attempt: impl FnMut(u32) -> bool) {
    assert!([1, 4, 16, 64].into_iter().any(attempt), "the script never got far enough");
}

pub(crate) fn is_alive(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub(crate) fn kill(signal: &str, pid: u32) {
    assert!(shell(&format!("kill -{signal} {pid}")).status().unwrap().success());
}

/// A shell that finds our programs, and none of the tester's variables.
pub(crate) fn shell(line: &str) -> Command {
    with_our_programs(Command::new("/bin/sh"), &["-c", line])
}

/// The same, as root in a throw-away mount and process namespace, so that it may mount a tmpfs.
/// Where that is not allowed, says that the test is skipped.
pub(crate) fn shell_with_mounts(more: &[&str], line: &str) -> Option<Command> {
    let unshare = |line| {
        let flags = ["-Urmpf", "--mount-proc", "--kill-child"];
        with_our_programs(Command::new("unshare"), &[&flags, more, &["sh", "-ec", line]].concat())
    };
    if !unshare("true").status().is_ok_and(|status| status.success()) {
        ros_e2e::skipped("this user cannot make namespaces with unshare");
        return None;
    }
    Some(unshare(line))
}

fn with_our_programs(mut command: Command, arguments: &[&str]) -> Command {
    let ours = ros_e2e::program("ros-notify").parent().unwrap().display().to_string();
    let bash = bash_under_test()
        .map(|it| format!("{}:", it.parent().unwrap().display()))
        .unwrap_or_default();
    command.args(arguments).stdin(std::process::Stdio::null());
    command.env_clear().env("PATH", format!("{ours}:{bash}/usr/sbin:/usr/bin:/sbin:/bin"));
    command
}

#[track_caller]
pub(crate) fn assert_holds(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{text} lacks {part:?}");
}

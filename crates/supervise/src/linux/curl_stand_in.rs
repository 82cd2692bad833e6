//! Sees how a script's own curl command fares, since curl exits 0 whatever the server answers.
//!
//! The script's shell starts our program in place of curl. That runs the real curl once, with the
//! script's own words, so the script sees nothing new. It then tells the supervisor the result.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use ros_signal::curl_words::{Token, takes_value, tokens};
use ros_signal::{Body, DestinationArgs, Handle, MAX_BODY, Signal, Status, curl, http, read_input};

use super::launch::memory_file;
use crate::announcements::{is_supervised, tell_all};
use crate::claims::{CurlCall, CurlResult, News};

/// For a shell that cannot start a program under another name.
const AS_CURL: &str = "--as-curl";
/// curl ends with these after bad usage, no connection, a failed handshake or an unreadable file.
pub(crate) const NOTHING_WAS_SENT: [u8; 11] = [2, 3, 5, 6, 7, 26, 35, 51, 58, 60, 77];

/// This program's path, quoted for a shell.
pub(crate) fn program() -> Option<String> {
    let path = std::env::current_exe().ok()?.into_os_string().into_string().ok()?;
    Some(format!("'{}'", path.replace('\'', r"'\''")))
}

/// Commands that have a shell call us for curl, if `script` may signal with it. They fit on one line.
/// A watched bash has a way that scripts cannot notice: see prelude.bash.
pub fn curl_function(script: &str, handle: &Handle) -> Option<String> {
    let holds = |word| script.contains(word);
    let may_signal = holds("curl") && handle.is_in(script) || holds("ROS_HANDLE");
    // A script that looks curl up would find the function.
    let is_wanted = may_signal && !["ros-notify", "-v curl", "type curl"].into_iter().any(holds);
    let us = program().filter(|_| is_wanted)?;
    Some(format!(
        "if {{ command -v curl && [ -x {us} ]; }} >/dev/null 2>&1; \
         then curl() {{ {us} {AS_CURL} \"$@\"; }}; fi; "
    ))
}

/// Does not return if this process was started in place of curl.
pub(super) fn act_if_called() {
    let mut words = std::env::args_os().peekable();
    if words.next().is_none_or(|name| name != "curl") && words.next_if(|it| it == AS_CURL).is_none()
    {
        return;
    }
    let error = stand_in(&Vec::from_iter(words));
    eprintln!("curl: {error}");
    std::process::exit(127);
}

/// Returns only if the real curl cannot be started.
fn stand_in(arguments: &[OsString]) -> io::Error {
    let mut curl = Command::new("curl");
    curl.args(arguments);
    let words = Vec::from_iter(arguments.iter().map(|it| it.to_string_lossy().into_owned()));
    let tokens = tokens(words.iter().map(String::as_str), takes_value);
    let mut handles = values(&tokens, &["", "--url"]).filter_map(|it| Handle::parse(it).ok());
    let Some(handle) = handles.find(is_supervised) else { return curl.exec() };

    // A file of the body may be gone or changed once curl has ended.
    let bytes = body_of(&tokens);
    let has_own_dump = values(&tokens, &["-D", "--dump-header"]).next().is_some();
    let mut dump = memory_file(b"").ok().filter(|_| !has_own_dump);
    if let Some(file) = &dump
        && rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty()).is_ok()
        && let path = format!("/proc/self/fd/{}", file.as_raw_fd())
        && Path::new(&path).exists()
    {
        curl.args([OsStr::new("-D"), path.as_ref()]);
    }
    let code = match curl.status() {
        Ok(status) => status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)),
        Err(error) => return error,
    };
    let mut headers = Vec::new();
    let _ = dump.as_mut().map(|file| file.read_to_end(&mut headers));
    let answer = last_status(&String::from_utf8_lossy(&headers));
    let call = judge(code as u8, answer, &words, bytes.as_deref());
    tell_all(&handle, &News::Curled(call));
    std::process::exit(code)
}

fn values<'a>(tokens: &'a [Token<'a>], flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
    tokens.iter().filter(|it| flags.contains(&&*it.flag)).filter_map(|it| Some(it.value?.text))
}

/// What curl is going to send. A pipe can be read only once, so its bytes stay unknown.
fn body_of(tokens: &[Token<'_>]) -> Option<Vec<u8>> {
    let flags = ["-d", "--data", "--data-ascii", "--data-binary", "--data-raw", "--json"];
    match Vec::from_iter(values(tokens, &flags))[..] {
        [] => Some(Vec::new()),
        [given] => match given.strip_prefix('@').map(Path::new) {
            Some(path) if path.is_file() && !path.starts_with("/dev") => {
                read_input(path, MAX_BODY).ok()
            }
            Some(_) => None,
            None => Some(given.into()),
        },
        _ => None,
    }
}

/// The server's final status. A proxy's answer and a `100 Continue` come before it.
fn last_status(headers: &str) -> Option<u16> {
    let line = headers.lines().rfind(|line| line.starts_with("HTTP/"))?;
    line.split_whitespace().nth(1)?.parse().ok().filter(|status| *status >= 200)
}

fn judge(code: u8, answer: Option<u16>, words: &[String], bytes: Option<&[u8]>) -> CurlCall {
    let signal = bytes.and_then(|it| Signal::parse(it).ok());
    let (status, id) = signal.map_or((Status::Success, None), |it| (it.status, it.id));
    let (how, may_have_arrived) = match answer {
        _ if NOTHING_WAS_SENT.contains(&code) => (format!("exited {code}"), false),
        Some(answer @ 300..) => (format!("got HTTP {answer}"), http::may_have_acted(answer)),
        None if code != 0 => (format!("exited {code}"), true),
        _ => return CurlCall { status, id, result: CurlResult::Arrived },
    };
    let result = if may_have_arrived && id.is_none() && status != Status::Failure {
        CurlResult::Unsure(how)
    } else {
        CurlResult::Lost(how, bytes.and_then(|it| to_send_again(words, it)))
    };
    CurlCall { status, id, result }
}

/// `None` where curl was given an option that may change the request, such as `--form`.
fn to_send_again(words: &[String], bytes: &[u8]) -> Option<Body> {
    let handle = curl::parse(words).ok()?.handle;
    DestinationArgs::default().resolve(handle, Duration::ZERO).ok()?.verbatim(bytes).ok()
}

//! Sees how a script's own curl command fares, since curl exits 0 whatever the server answers.
//!
//! The script's shell starts our program in place of curl. That runs the real curl once, with the
//! script's own words, so the script sees nothing new. It then tells the supervisor the result.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ros_signal::curl_words::{Token, takes_value, tokens};
use ros_signal::{DestinationArgs, Handle, MAX_BODY, Signal, Status, http, read_input};
use rustix::process;

use super::launch::{in_memory, inherited};
use crate::announcements::{is_supervised, tell_all};
use crate::claims::{CurlCall, CurlResult, News};

/// It stands between our program and `curl`, where a shell cannot start us under that name.
pub(crate) const FLAG: &str = "--stand-in-for";
/// curl ends with these after bad usage, no connection, a failed handshake or an unreadable file.
pub(crate) const NOTHING_WAS_SENT: [u8; 11] = [2, 3, 5, 6, 7, 26, 35, 51, 58, 60, 77];

/// This program's path, quoted for a shell.
pub(crate) fn program() -> Option<String> {
    std::env::current_exe().ok()?.to_str().map(ros_shell::quoted)
}

/// What to put before a curl command. The script may delete our file, so it gets a descriptor.
pub(crate) fn prefix() -> Option<String> {
    let file = File::open("/proc/self/exe").ok()?;
    // The script may run as another user.
    file.metadata().ok().filter(|it| it.mode() & 0o001 != 0)?;
    Some(format!("{} {FLAG} ", inherited(&file).ok()?.display()))
}

/// Does not return if this process was started in place of curl.
pub(super) fn act_if_called() {
    let words = Vec::from_iter(std::env::args_os());
    let error = match &words[..] {
        [name, arguments @ ..] if name == "curl" => stand_in(arguments),
        [_, flag, _, arguments @ ..] if flag == FLAG => stand_in(arguments),
        _ => return,
    };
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
    let own_dump = values(&tokens, &["-D", "--dump-header"]).last().filter(|it| *it != "/dev/null");
    let our_dump = in_memory(b"").ok().filter(|it| own_dump.is_none() && it.exists());
    curl.args(our_dump.iter().flat_map(|path| [OsStr::new("-D"), path.as_ref()]));
    end_with_us(&mut curl);
    let code = match curl.status() {
        Ok(status) => status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)),
        Err(error) => return error,
    };
    let dump = our_dump.or(own_dump.map(PathBuf::from)).filter(|it| it.is_file());
    let headers = dump.and_then(|it| std::fs::read(it).ok()).unwrap_or_default();
    let answer = last_status(&String::from_utf8_lossy(&headers));
    let call = judge(code as u8, answer, &handle, bytes.as_deref());
    tell_all(&handle, &News::Curled(call));
    std::process::exit(code)
}

/// A script that kills its curl kills us.
#[expect(unsafe_code)]
fn end_with_us(command: &mut Command) {
    let ask = || Ok(process::set_parent_process_death_signal(Some(process::Signal::TERM))?);
    // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(ask) };
}

fn values<'a>(tokens: &'a [Token<'a>], flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
    tokens.iter().filter(|it| flags.contains(&&*it.flag)).filter_map(|it| Some(it.value?.text))
}

/// What curl is going to send. A pipe can be read only once, so its bytes stay unknown.
fn body_of(tokens: &[Token<'_>]) -> Option<Vec<u8>> {
    let others = ["-F", "--form", "-T", "--upload-file", "-K", "--config", "--data-urlencode"];
    if values(tokens, &others).next().is_some() {
        return None;
    }
    let flags = ["-d", "--data", "--data-ascii", "--data-binary", "--data-raw", "--json"];
    let reads_a_file = values(tokens, &["--data-raw"]).next().is_none();
    match Vec::from_iter(values(tokens, &flags))[..] {
        [] => Some(Vec::new()),
        [given] => match given.strip_prefix('@').filter(|_| reads_a_file).map(Path::new) {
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

fn judge(code: u8, answer: Option<u16>, handle: &Handle, bytes: Option<&[u8]>) -> CurlCall {
    let signal = bytes.and_then(|it| Signal::parse(it).ok());
    let (status, id) = signal.map_or((Status::Success, None), |it| (it.status, it.id));
    // A second try may have another time or count in its body.
    let gist = String::from_utf8_lossy(bytes.unwrap_or_default()).replace(char::is_numeric, "");
    let call = |result| {
        let (gist, has_failed) = (ros_signal::fingerprint(&gist), code != 0);
        CurlCall { status, id: id.clone(), gist, has_failed, result }
    };
    let (how, may_have_arrived) = match answer {
        _ if NOTHING_WAS_SENT.contains(&code) => (format!("exited {code}"), false),
        Some(answer @ 300..) => (format!("got HTTP {answer}"), http::may_have_acted(answer)),
        None if code != 0 => (format!("exited {code}"), true),
        _ => return call(CurlResult::Arrived),
    };
    let to = DestinationArgs::default().resolve(handle.clone(), Duration::ZERO).ok();
    let body = to.as_ref().zip(bytes).and_then(|(to, bytes)| to.verbatim(bytes).ok());
    let is_sent_once = to.zip(body.as_ref()).is_none_or(|(to, body)| to.is_sent_once(body));
    call(match may_have_arrived && is_sent_once {
        true => CurlResult::Unsure(how),
        false => CurlResult::Lost(how, body),
    })
}

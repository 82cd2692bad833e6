//! Turns a command line into a command. Windows starts only programs and batch files by itself.

use std::ffi::{OsStr, OsString};
use std::os::windows::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use crate::Ending;

/// Set if a failing command is to end a PowerShell script.
pub(super) const STRICT: &str = "ROS_NOTIFY_STRICT";
/// The path of the PowerShell script.
const SCRIPT: &str = "ROS_NOTIFY_SCRIPT";
/// The first line that wrapper.ps1 prints.
pub(super) const STARTED: &str = "ros-notify: started";
/// How it starts the line that it prints for an error.
pub(super) const ERROR_MARK: &str = "ros-notify: error at ";

/// How to start a user's script.
pub struct Launch(pub(super) Command);

/// How to start `program`. An empty script, which a failed download leaves, does not start.
pub fn command(program: &OsStr, arguments: &[OsString]) -> Result<Launch, Ending> {
    let refuse = |cause: &str, missing| Err(Ending::NotStarted { cause: cause.into(), missing });
    let extension = Path::new(program).extension().unwrap_or_default().to_ascii_lowercase();
    // As in cmd, a file in the current folder needs no `.\` before it.
    let file = path::absolute(program).ok().filter(|it| it.is_file());
    match &file {
        Some(file) if is_empty(file) => return refuse("it is empty", false),
        None if is_a_script(program) => return refuse("there is no such file", true),
        Some(file) if extension == "ps1" => return Ok(Launch(powershell(file, arguments))),
        _ => {}
    }
    let mut command = Command::new(file.map_or(program.into(), PathBuf::into_os_string));
    command.args(arguments);
    Ok(Launch(command))
}

/// `Set-Content` writes empty text as a byte order mark and a line end.
fn is_empty(file: &Path) -> bool {
    const MARKS_AND_BLANKS: &[u8] = b"\xEF\xBB\xBF\xFF\xFE\0 \t\r\n";
    let is_blank = |bytes: Vec<u8>| bytes.iter().all(|it| MARKS_AND_BLANKS.contains(it));
    file.metadata().is_ok_and(|it| it.len() <= 64) && std::fs::read(file).is_ok_and(is_blank)
}

/// The script's path and its arguments go through variables, so that PowerShell takes none of them for code.
fn powershell(script: &Path, arguments: &[OsString]) -> Command {
    let (mut command, mut words) = (Command::new("powershell.exe"), Vec::new());
    for (number, argument) in arguments.iter().enumerate() {
        let text = argument.to_string_lossy();
        let is_a_name = |name: &str| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let switch = text.strip_suffix(":$true").or(text.strip_suffix(":$false"));
        if switch.unwrap_or(&text).strip_prefix('-').is_some_and(is_a_name) {
            words.push(text.into_owned());
        } else {
            command.env(format!("ROS_NOTIFY_ARGUMENT_{number}"), argument);
            words.push(format!("([string]$env:ROS_NOTIFY_ARGUMENT_{number})"));
        }
    }
    let lines = include_str!("wrapper.ps1").lines().map(str::trim);
    let wrapper = Vec::from_iter(lines.filter(|line| !line.starts_with('#')))
        .join(" ")
        .replace("@STARTED@", STARTED)
        .replace("@ERROR_MARK@", ERROR_MARK)
        .replace("@ARGUMENTS@", &words.join(" "));
    command.args([
        "-NoLogo",
        "-NoProfile",
        "-NonInteractive",
        "-ExecutionPolicy",
        "Bypass",
        "-Command",
        &wrapper,
    ]);
    command.env(SCRIPT, script);
    command
}

/// The text of the script that `command` starts. For a program, its arguments.
pub(super) fn code_of(command: &Command) -> String {
    let wrapped = command.get_envs().find(|(name, _)| *name == SCRIPT).and_then(|(_, path)| path);
    let arguments = Vec::from_iter(command.get_args().map(OsString::from));
    let program = Some(command.get_program()).filter(|it| is_a_script(it));
    let script = wrapped
        .or(program)
        .map(PathBuf::from)
        .or_else(|| script_of(command.get_program(), &arguments));
    match script.and_then(|path| ros_signal::read_input(&path, ros_signal::MAX_BODY).ok()) {
        Some(text) => String::from_utf8_lossy(&text).into_owned(),
        None => arguments.join(OsStr::new(" ")).to_string_lossy().into_owned(),
    }
}

fn is_a_script(program: &OsStr) -> bool {
    let extension = Path::new(program).extension().unwrap_or_default();
    ["ps1", "bat", "cmd"].iter().any(|it| extension.eq_ignore_ascii_case(it))
}

pub(super) fn runs_the_wrapper(command: &Command) -> bool {
    command.get_envs().any(|(name, _)| name == SCRIPT)
}

/// The command that has cmd run `line`, as it is written.
pub(crate) fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    command
}

/// The script that an interpreter is given, which is a better subject for a reason than the interpreter.
pub fn script_of(_program: &OsStr, arguments: &[OsString]) -> Option<PathBuf> {
    let is_a_flag =
        |word: &OsString| ["-file", "/c"].iter().any(|it| word.eq_ignore_ascii_case(it));
    let after_a_flag = arguments.windows(2).find(|pair| is_a_flag(&pair[0]));
    after_a_flag.map(|pair| PathBuf::from(&pair[1])).filter(|it| it.is_file())
}

/// Windows gives even a service all the usual variables.
pub fn fill_environment(_: &mut Command) {}

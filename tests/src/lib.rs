//! What the end-to-end tests share: where the real programs and the real templates are.

pub mod corpus;

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ has a parent")
}

/// The path of one of our programs: in `ROS_BIN` if that is set, else as `cargo build` left it.
pub fn program(name: &str) -> PathBuf {
    let folder = env::var_os("ROS_BIN").map(PathBuf::from).unwrap_or_else(|| {
        let test = env::current_exe().expect("the test has a path");
        test.ancestors().nth(2).expect("the test is in target/<profile>/deps").to_owned()
    });
    let path = folder.join(name);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace` first", path.display());
    path
}

/// One of our programs, cut off from any handle or proxy in the tester's environment.
pub fn command(name: &str) -> Command {
    let mut command = Command::new(program(name));
    for variable in ["ROS_HANDLE", "http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(variable).env_remove(variable.to_uppercase());
    }
    command.stdin(Stdio::null());
    command
}

/// Says that the calling test did not run, and why. scripts/test fails for a reason that
/// is not in tests/allowed-skips.txt.
pub fn skipped(why: &str) {
    let line = format!("SKIPPED {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    // Written directly, because the harness hides what a passing test prints with `eprintln!`.
    let _ = std::io::stderr().write_all(line.as_bytes());
    if let Some(path) = env::var_os("ROS_SKIPS") {
        let file = std::fs::File::options().append(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).expect("ROS_SKIPS is a file");
    }
}

/// Waits for `condition`, for so long that only a fault can make it fail.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}

/// A program that has ended.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Finished {
    /// Runs `command` to its end.
    pub fn run(command: &mut Command) -> Self {
        command.output().expect("the program starts").into()
    }

    /// Asserts the exit code, showing all output if it differs.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}", self.stderr);
        self
    }

    /// Stdout, as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

/// `script` is as a host gets it. The template spells the handle's line shorter.
#[track_caller]
pub fn assert_guard_is_readable(script: &str) {
    let guard = script.split_inclusive("# End of the guard.").next().unwrap();
    let is_too_long = |line: &&str| line.len() > 100 && !line.contains("signature=");
    assert_eq!(guard.lines().find(is_too_long), None);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, guard).unwrap();
    Finished::run(Command::new("shellcheck").arg("--shell=bash").arg(file.path())).exits(0);
}

//! Hands prelude.bash to a bash that is about to start, with the descriptors that it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use ros_shell::programs::{LOOKUPS, SOURCERS};
use ros_shell::{read_variables, set_variables};
use ros_signal::suspects::is_secret_name;
use rustix::process::{Resource, getrlimit};

use super::outline::{Outline, Site};
use crate::linux::{curl_stand_in, launch};

// Scripts take descriptors up to 9, and round numbers such as 200. Bash takes them from 10 up and
// from 255 down. The prelude moves the last two to 241 and 243, and uses 244 for a moment.
const PRELUDE: RawFd = 240;
pub(crate) const KEPT_RECORDS: RawFd = 241;
const RECORDS: RawFd = 245;
const ANSWERS: RawFd = 246;

/// How many variables with secrets are followed.
const MOST_SECRETS: usize = 100;

pub(super) struct Prelude<'a> {
    /// What starts each record.
    pub(super) mark: &'a str,
    pub(super) code: &'a [u8],
    /// The script is the text after `-c`.
    pub(super) is_text: bool,
    pub(super) outline: &'a Outline,
    pub(super) records: PipeWriter,
    /// Given only where the run is strict.
    pub(super) answers: Option<PipeReader>,
    pub(super) has_a_handle: bool,
    /// The `BASH_ENV` that the script would have had.
    pub(super) bash_env: Option<&'a OsStr>,
    /// The name that bash was called by, if that makes it act as sh.
    pub(super) as_sh: Option<&'a OsStr>,
}

impl Prelude<'_> {
    /// After an error, `command` is as it was.
    #[expect(unsafe_code)]
    pub(super) fn give_to(self, command: &mut Command) -> io::Result<()> {
        let is_open = |fd| std::fs::symlink_metadata(format!("/proc/self/fd/{fd}")).is_ok();
        let has_room = getrlimit(Resource::Nofile).current.is_none_or(|limit| limit > 255);
        if !has_room || !crate::linux::procfs::is_ours() || (PRELUDE..=ANSWERS).any(is_open) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let file = launch::memory_file(self.text().as_bytes())?;

        command.env("BASH_ENV", format!("/proc/self/fd/{PRELUDE}"));
        command.envs(self.bash_env.map(|value| ("ROS_WATCH_BASH_ENV", value)));
        command.envs(self.answers.is_some().then_some(("ROS_WATCH_STRICT", "1")));
        if let Some(name) = self.as_sh {
            // Called as sh, bash would read no BASH_ENV.
            command.arg0("bash").env("ROS_WATCH_AS_SH", name);
        }
        let mut files = vec![(OwnedFd::from(file), PRELUDE), (self.records.into(), RECORDS)];
        files.extend(self.answers.map(|answers| (answers.into(), ANSWERS)));
        // SAFETY: between fork and exec the closure makes only system calls and allocates nothing.
        // The descriptors that it replaces were found to be unused.
        unsafe {
            command.pre_exec(move || {
                let copied = files.iter().all(|(file, to)| libc::dup2(file.as_raw_fd(), *to) >= 0);
                if copied { Ok(()) } else { Err(io::Error::last_os_error()) }
            });
        }
        Ok(())
    }

    fn text(&self) -> String {
        let mut marks = BTreeMap::<u32, String>::new();
        let mut mark = |letter, wanted: &dyn Fn(&Site) -> bool| {
            self.outline
                .lines_of(wanted)
                .for_each(|line| marks.entry(line).or_default().push(letter));
        };
        mark('p', &Site::is_in_a_pipeline);
        mark('e', &|site| self.answers.is_some() && site.may_fail());
        mark('s', &|site| secret_variables(&self.code[site.span.clone()]).next().is_some());
        marks.remove(&0);
        let lines: String = marks
            .iter()
            .map(|(line, all)| format!("[{line}-__ros_watch_bash[1]]=\\|{all} "))
            .collect();
        let secrets =
            BTreeSet::from_iter(secret_variables(self.code)).into_iter().take(MOST_SECRETS);
        let secrets: String = secrets.map(|name| format!("\"${{{name}-}}\" ")).collect();
        let reads_command = read_variables(self.code).any(|name| name == "BASH_COMMAND");
        let looks_up = self.outline.sites.iter().any(|it| {
            LOOKUPS.has(&it.program) && it.program != "which" || SOURCERS.has(&it.program)
        });
        let stand_in = curl_stand_in::program().filter(|_| self.has_a_handle);
        include_str!("prelude.bash")
            .replace("WATCH_READS_COMMAND", if reads_command { "1" } else { "0" })
            .replace("WATCH_LOOKS_UP", if looks_up { "1" } else { "0" })
            .replace("WATCH_MARK", self.mark)
            .replace("WATCH_SUPERVISOR", &std::process::id().to_string())
            .replace("WATCH_IS_TEXT", if self.is_text { "1" } else { "0" })
            .replace("WATCH_LINES", &lines)
            .replace("WATCH_SECRETS", &secrets)
            .replace("WATCH_STAND_IN", stand_in.as_deref().unwrap_or("''"))
    }
}

/// The variables that `code` sets or reads, and whose names mark them as secrets.
fn secret_variables(code: &[u8]) -> impl Iterator<Item = &str> {
    read_variables(code).chain(set_variables(code)).filter(|name| is_secret_name(name))
}

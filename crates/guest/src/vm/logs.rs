//! Follows the files in which cloud-init and ros-agent keep what scripts print.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use ros_model::JobId;

use crate::layout::ASSISTANT_STATE;

const AGENT_STATES: [&str; 2] = [ASSISTANT_STATE, "/var/lib/ros-agent"];
/// Of what a file has gained between two looks, only this much of the end is read.
const MAX_READ: u64 = 64 << 10;
const LEFT_OUT: &str = "[… lines left out, since they came too fast]";

/// How far each file has been read.
#[derive(Default)]
pub(super) struct Logs(HashMap<PathBuf, u64>);

impl Logs {
    /// Passes over what `file` holds now.
    pub(super) fn skip(&mut self, file: &Path) {
        self.0.insert(file.into(), file.metadata().map_or(0, |it| it.len()));
    }

    /// The whole lines that `file` has gained. With `is_closed`, an unfinished one too.
    pub(super) fn new_lines(&mut self, file: &Path, is_closed: bool) -> String {
        let length = file.metadata().map_or(0, |it| it.len());
        let read = self.0.entry(file.into()).or_default();
        if length == *read {
            return String::new();
        }
        // A script may have emptied it.
        let from = if length < *read { 0 } else { *read };
        let (start, mut bytes) = (from.max(length.saturating_sub(MAX_READ)), Vec::new());
        let _ = File::open(file).and_then(|mut it| {
            it.seek(SeekFrom::Start(start))?;
            it.take(length - start).read_to_end(&mut bytes)
        });
        let whole = bytes.iter().rposition(|&it| it == b'\n').map_or(0, |at| at + 1);
        bytes.truncate(if is_closed { bytes.len() } else { whole });
        *read = if bytes.is_empty() { from } else { start + bytes.len() as u64 };
        let text = String::from_utf8_lossy(&bytes);
        // A piece of a line may hold a piece of a secret, which no mask would know.
        let lines = text.lines().skip(usize::from(start > from));
        let gap = (start > from && !bytes.is_empty()).then_some(LEFT_OUT);
        let lines = gap.into_iter().chain(lines);
        // A progress bar draws over itself.
        lines.flat_map(|line| [line.trim_end().rsplit('\r').next().unwrap_or(line), "\n"]).collect()
    }
}

/// The segments of each job's log, in order.
pub(super) fn of_jobs() -> Vec<(JobId, PathBuf)> {
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut all = Vec::new();
    for job in AGENT_STATES.iter().flat_map(|state| list(Path::new(state).join("jobs"))) {
        all.extend(list(job.path()).filter_map(|file| {
            let start: u64 = file.file_name().to_str()?.strip_prefix("log.")?.parse().ok()?;
            Some((start, JobId::new(job.file_name().to_str()?), file.path()))
        }));
    }
    all.sort_by_key(|(start, ..)| *start);
    all.into_iter().map(|(_, job, file)| (job, file)).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_line_is_given_once_and_whole() {
        let (mut file, mut logs) = (tempfile::NamedTempFile::new().unwrap(), Logs::default());
        let mut add = |text: &str, is_closed| {
            file.write_all(text.as_bytes()).unwrap();
            logs.new_lines(file.path(), is_closed)
        };
        assert_eq!(add("one\ntw", false), "one\n");
        assert_eq!(add("o", false), "");
        assert_eq!(add("\n10%\r100%\r\nla", false), "two\n100%\n");
        assert_eq!(add(&("x".repeat(100_000) + "\nlast"), true), format!("{LEFT_OUT}\nlast\n"));
        assert_eq!(add("", true), "");
    }
}

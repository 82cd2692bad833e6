//! Finds a handle in what a stub would have run, so that ros-mock knows where that signal was lost.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// How much of a file is read, and how many of the files that one text names.
const MAX_FILE: u64 = 256 << 10;
const MAX_NAMED: usize = 50;

const UNIT_FOLDERS: [&str; 3] = ["/etc/systemd/system", "/usr/lib/systemd/system", "/etc/init.d"];
const CRON_FOLDERS: [&str; 5] = [
    "/etc/cron.d",
    "/etc/cron.hourly",
    "/etc/cron.daily",
    "/var/spool/cron",
    "/var/spool/cron/crontabs",
];

/// The signatures of the handles in `text`, and in the files that it names.
pub(super) fn signatures(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'=;:<>()".contains(letter));
    let files = words.filter(|word| word.contains('/')).take(MAX_NAMED).filter_map(read);
    let all = files.fold(text.to_owned(), |all, file| all + "\n" + &file);
    let digits = |rest: &str| rest.chars().take_while(char::is_ascii_hexdigit).take(64).collect();
    all.split("signature=").skip(1).map(digits).filter(|it: &String| !it.is_empty()).collect()
}

/// The text of the units that `systemctl` or `service` was told to start, now or at boot.
pub(super) fn units_started_by(arguments: &[String]) -> String {
    let starts = arguments.iter().any(|word| word.ends_with("start") || word == "enable");
    let names =
        arguments.iter().map(|word| word.trim_end_matches(".service").trim_end_matches(".timer"));
    let files = names.flat_map(|name| [name.to_owned(), format!("{name}.service")]);
    let paths = files.flat_map(|file| UNIT_FOLDERS.map(|folder| Path::new(folder).join(&file)));
    paths.filter(|_| starts).filter_map(read).map(|text| format!("\n{text}")).collect()
}

/// The handles that a script has left to cron by writing a file.
pub(crate) fn signatures_in_cron() -> BTreeSet<String> {
    let entries = CRON_FOLDERS.iter().flat_map(fs::read_dir).flatten().flatten();
    let files = entries.map(|entry| entry.path()).chain([PathBuf::from("/etc/crontab")]);
    files.filter_map(read).flat_map(|text| signatures(&text)).collect()
}

/// Only a plain file, since a FIFO or a device may never end.
fn read(path: impl AsRef<Path>) -> Option<String> {
    let path = Some(path.as_ref()).filter(|path| path.is_file())?;
    Some(String::from_utf8_lossy(&ros_supervise::start_of(path, MAX_FILE)?).into_owned())
}

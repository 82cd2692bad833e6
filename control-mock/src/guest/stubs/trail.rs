//! Finds a handle in what a stub would have run, so that ros-mock knows where that signal was lost.

use std::fs::{self, File};
use std::io::Read;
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

/// The handle in `text`, or in a file that it names, as a last word for the stub's line in the log.
pub(super) fn in_text(text: &str) -> Option<String> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'=;:<>()".contains(letter));
    let mut files = words.filter(|word| word.contains('/')).take(MAX_NAMED).filter_map(read);
    signature(text).or_else(|| files.find_map(|text| signature(&text)))
}

/// The same for the units that `systemctl` or `service` was told to start, now or at boot.
pub(super) fn in_units(arguments: &[String]) -> Option<String> {
    arguments.iter().find(|word| word.ends_with("start") || *word == "enable")?;
    let names =
        arguments.iter().map(|word| word.trim_end_matches(".service").trim_end_matches(".timer"));
    let files = names.flat_map(|name| [name.to_owned(), format!("{name}.service")]);
    let mut paths = files.flat_map(|file| UNIT_FOLDERS.map(|folder| Path::new(folder).join(&file)));
    paths.find_map(|path| in_text(&read(path)?))
}

/// The line to log for a job that a script has left to cron by writing a file.
pub(in crate::guest) fn in_cron() -> Option<String> {
    let entries = CRON_FOLDERS.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut files = entries.map(|entry| entry.path()).chain([PathBuf::from("/etc/crontab")]);
    files.find_map(|path| Some(format!("crontab {} {}", path.display(), in_text(&read(&path)?)?)))
}

fn signature(text: &str) -> Option<String> {
    let rest = text.split_once("signature=")?.1;
    let digits: String = rest.chars().take_while(char::is_ascii_hexdigit).take(64).collect();
    (!digits.is_empty()).then(|| format!("< …signature={digits}"))
}

/// Only a plain file, since a FIFO or a device may never end.
fn read(path: impl AsRef<Path>) -> Option<String> {
    let mut bytes = Vec::new();
    let path = Some(path.as_ref()).filter(|path| path.is_file())?;
    File::open(path).ok()?.take(MAX_FILE).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

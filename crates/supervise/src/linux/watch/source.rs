//! Reads a shell's script, without taking anything from the shell.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, tee};

use super::shell::Source;

/// A script's outline takes many times its size.
const LARGEST: u64 = 1024 * 1024;
/// How long the writer of a piped script may take to finish it.
const PIPE_PATIENCE: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

impl Source {
    pub(super) fn read(&self) -> Option<Vec<u8>> {
        match self {
            Self::Text(text, _) => Some(text.as_bytes().into()),
            Self::File(path) if path.starts_with("/dev/stdin") => input(),
            Self::File(path) => small_file(path),
            Self::Input => input(),
        }
    }
}

/// The bytes of a regular file that is small enough to have an outline.
pub(super) fn small_file(path: &Path) -> Option<Vec<u8>> {
    rest_of(&path.is_file().then(|| File::open(path))?.ok()?)
}

fn input() -> Option<Vec<u8>> {
    let stdin = rustix::stdio::stdin();
    match FileType::from_raw_mode(rustix::fs::fstat(stdin).ok()?.st_mode) {
        FileType::RegularFile => rest_of(&stdin.try_clone_to_owned().ok()?.into()),
        FileType::Fifo => {
            let (mut reader, writer) = io::pipe().ok()?;
            let _ = fcntl_setpipe_size(stdin, LARGEST as usize);
            let _ = fcntl_setpipe_size(&writer, LARGEST as usize);
            // With no event asked for, only the writer's end wakes us.
            let mut state = [PollFd::new(&stdin, PollFlags::empty())];
            poll(&mut state, Some(&PIPE_PATIENCE)).ok().filter(|&ready| ready > 0)?;
            let copied = tee(stdin, &writer, LARGEST as usize, SpliceFlags::NONBLOCK).ok()?;
            let mut text = vec![0; copied];
            reader.read_exact(&mut text).ok()?;
            (rustix::io::ioctl_fionread(stdin) == Ok(copied as u64)).then_some(text)
        }
        _ => None,
    }
}

/// What follows the file's position, which stays where it is.
fn rest_of(file: &fs::File) -> Option<Vec<u8>> {
    let position = rustix::fs::tell(file).ok()?;
    let length = file.metadata().ok()?.len().checked_sub(position).filter(|&it| it <= LARGEST)?;
    let mut text = vec![0; length as usize];
    file.read_exact_at(&mut text, position).ok().map(|()| text)
}

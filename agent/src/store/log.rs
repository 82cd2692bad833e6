//! A job's output on disk, bounded: the first segment and the last two are kept. Each is named
//! after the offset at which it starts, so a reader can tell how much is missing.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

use ros_supervise::{Capture, Sink};

use super::private_file;

#[derive(Clone)]
pub(crate) struct Log {
    pub(super) folder: PathBuf,
}

/// What a reader meets.
pub(crate) enum Piece<'a> {
    Bytes(&'a [u8]),
    /// This many bytes are gone.
    Gap(u64),
}

impl Log {
    /// A sink that goes on from the end, and keeps the whole log within `limit` bytes.
    pub(crate) fn writer(&self, limit: u64) -> impl Sink + use<> {
        let (start, offset) = (self.segments().last().copied().unwrap_or(0), self.end());
        Writer { log: self.clone(), size: limit / 3, start, offset, file: self.append_to(start) }
    }

    /// How many bytes it has been given.
    pub(crate) fn end(&self) -> u64 {
        let start = self.segments().last().copied().unwrap_or(0);
        start + fs::metadata(self.path(start)).map_or(0, |metadata| metadata.len())
    }

    /// Hands `take` all that lies after `offset`, and moves `offset` past it.
    pub(crate) fn read(
        &self,
        offset: &mut u64,
        mut take: impl FnMut(Piece<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffer = vec![0; 32 * 1024];
        for start in self.segments() {
            // The writer may have dropped it since we listed it.
            let Ok(mut file) = File::open(self.path(start)) else { continue };
            if start > *offset {
                take(Piece::Gap(start - *offset))?;
                *offset = start;
            }
            file.seek(SeekFrom::Start(*offset - start))?;
            while let length @ 1.. = file.read(&mut buffer)? {
                take(Piece::Bytes(&buffer[..length]))?;
                *offset += length as u64;
            }
        }
        Ok(())
    }

    /// The head and the tail, as far as they can be read.
    pub(crate) fn capture(&self) -> Capture {
        let mut capture = Capture::default();
        let _ = self.read(&mut 0, |piece| {
            match piece {
                Piece::Bytes(bytes) => capture.push(bytes),
                Piece::Gap(count) => capture.skip(count),
            }
            Ok(())
        });
        capture
    }

    fn segments(&self) -> Vec<u64> {
        let start =
            |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("log.")?.parse().ok();
        let mut starts: Vec<u64> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(start).collect();
        starts.sort_unstable();
        starts
    }

    fn path(&self, start: u64) -> PathBuf {
        self.folder.join(format!("log.{start}"))
    }

    fn append_to(&self, start: u64) -> Option<File> {
        private_file().append(true).open(self.path(start)).ok()
    }
}

struct Writer {
    log: Log,
    /// The most bytes in a segment.
    size: u64,
    start: u64,
    offset: u64,
    /// `None` after a failed write: what follows belongs in a new segment, after a gap.
    file: Option<File>,
}

impl Sink for Writer {
    fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.file.is_none() || self.offset - self.start >= self.size {
                for &old in self.log.segments().iter().rev().skip(1).filter(|&&start| start > 0) {
                    let _ = fs::remove_file(self.log.path(old));
                }
                self.start = self.offset;
                self.file = self.log.append_to(self.start);
            }
            let room = self.size - (self.offset - self.start);
            let (part, rest) = bytes.split_at((bytes.len() as u64).min(room) as usize);
            self.file.take_if(|file| file.write_all(part).is_err());
            self.offset += part.len() as u64;
            bytes = rest;
        }
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.file.as_ref().map(File::as_fd)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn both_ends_are_kept_within_the_limit(length in 1..2000usize, piece in 1..500usize) {
            let folder = tempfile::tempdir().unwrap();
            let log = Log { folder: folder.path().into() };
            let all: Vec<u8> = (0..length).map(|n| (n % 251) as u8).collect();
            all.chunks(piece).for_each(|piece| log.writer(300).write(piece));
            let capture = log.capture();
            let (kept, gap) = (capture.bytes(), capture.dropped() as usize);
            let head = length.min(100);
            prop_assert!(kept.len() <= 300 && kept.len() >= length.min(200));
            prop_assert_eq!(kept, [&all[..head], &all[head + gap..]].concat());
        }
    }
}

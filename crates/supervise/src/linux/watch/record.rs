//! What prelude.bash writes before each command, and how it is told from the script's own output.
//!
//! Records travel in the pipe of stderr, because only their order there says which command wrote
//! which error line. Each is one short write, so no other writer's bytes get inside it.

use memchr::memmem::Finder;

/// No record is longer: a pipe could split such a write.
const LONGEST: usize = 4096;

/// A command that bash is about to run, and how the one before it ended.
#[derive(Debug, Default)]
pub(super) struct Record {
    /// The process that wrote the record before, which in a new subshell is its parent.
    pub(super) previous_pid: u32,
    pub(super) pid: u32,
    pub(super) line: u32,
    /// It grows with each function call and each `source`.
    pub(super) depth: u32,
    /// `$-`
    pub(super) options: String,
    /// `$?`
    pub(super) status: u8,
    /// The file that holds the command.
    pub(super) source: String,
    /// The start of the command, as bash prints it.
    pub(super) text: Vec<u8>,
    /// `PIPESTATUS`
    pub(super) statuses: Vec<u8>,
}

#[derive(Debug)]
pub(super) enum Message {
    /// The output that follows is this script's. The supervisor itself writes this one.
    Next,
    /// The watching begins, in a shell whose count of the script's lines is `lag` behind.
    Start {
        pid: u32,
        lag: u32,
    },
    Command(Record),
    /// The value of a variable whose name marks it as a secret.
    Secret(String),
    /// This process waits to hear whether the pipeline before its command ends the script.
    Question {
        pid: u32,
        tag: u8,
    },
    /// This process is no longer watched.
    Stop(u32),
}

impl Message {
    /// The number of the script that `line` is about, and what it says.
    pub(super) fn parse(line: &[u8]) -> Option<(usize, Self)> {
        let mut fields = line.split(|&byte| byte == b'\t');
        let mut words = str::from_utf8(fields.next()?).ok()?.split(' ');
        let (script, kind, pid) = (words.next()?.parse().ok()?, words.next()?, words.next()?);
        let pid = pid.parse().ok()?;
        let mut text = || fields.next().map(unquote);
        let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let message = match kind {
            "next" => Self::Next,
            "secret" => Self::Secret(lossy(text()?)),
            "start" => Self::Start { pid, lag: words.next()?.parse().ok()? },
            "ask" => Self::Question { pid, tag: words.next()?.parse().ok()? },
            "stop" => Self::Stop(pid),
            _ => Self::Command(Record {
                previous_pid: pid,
                pid: words.next()?.parse().ok()?,
                line: words.next()?.parse().ok()?,
                depth: words.next()?.parse().ok()?,
                options: words.next()?.into(),
                status: words.next()?.parse().ok()?,
                source: lossy(text()?),
                text: text()?,
                statuses: lossy(text()?).split(' ').flat_map(str::parse).collect(),
            }),
        };
        Some((script, message))
    }
}

/// Undoes `printf %q`, which writes `a\ b`, or `$'a\nb'`. Its end may have been cut off.
fn unquote(quoted: &[u8]) -> Vec<u8> {
    let inside = quoted.strip_prefix(b"$'");
    let mut bytes = inside.unwrap_or(quoted).iter().copied().peekable();
    let mut plain = Vec::new();
    while let Some(byte) = bytes.next() {
        plain.extend(match (byte, inside) {
            (b'\'', _) => None,
            (b'\\', None) => bytes.next(),
            (b'\\', Some(_)) => bytes.next().map(|escaped| match escaped {
                b'n' => b'\n',
                b't' => b'\t',
                b'r' => b'\r',
                b'0'..=b'3' => (0..2)
                    .flat_map(|_| bytes.next_if(|digit| matches!(digit, b'0'..=b'7')))
                    .fold(escaped - b'0', |code, digit| code * 8 + (digit - b'0')),
                _ => escaped,
            }),
            _ => Some(byte),
        });
    }
    plain
}

pub(crate) enum Piece<'a> {
    Output(&'a [u8]),
    /// Without its mark and its line end.
    Record(&'a [u8]),
}

/// Takes the records out of a stream that comes in pieces.
pub(crate) struct Splitter {
    mark: Finder<'static>,
    held: Vec<u8>,
}

impl Splitter {
    /// `mark` starts each record.
    pub(super) fn new(mark: &str) -> Self {
        Self { mark: Finder::new(mark).into_owned(), held: Vec::new() }
    }

    /// `may_be_cut` says that more was waiting to be read, so that a record may go on there.
    pub(crate) fn push(&mut self, bytes: &[u8], may_be_cut: bool, mut take: impl FnMut(Piece<'_>)) {
        let mut joined = std::mem::take(&mut self.held);
        let mut rest = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        let mark = self.mark.needle();
        let safe = loop {
            let Some(start) = self.mark.find(rest) else {
                let is_start = |&length: &usize| may_be_cut && rest.ends_with(&mark[..length]);
                break rest.len() - (1..mark.len()).rfind(is_start).unwrap_or(0);
            };
            let record = &rest[start + mark.len()..];
            let Some(end) = memchr::memchr(b'\n', record) else {
                break if record.len() < LONGEST { start } else { rest.len() };
            };
            take(Piece::Output(&rest[..start]));
            take(Piece::Record(&record[..end]));
            rest = &record[end + 1..];
        };
        take(Piece::Output(&rest[..safe]));
        self.held = rest[safe..].to_vec();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn both_kinds_of_quoting_are_undone() {
        assert_eq!(unquote(br"echo\ \'a\'\\"), br"echo 'a'\");
        assert_eq!(unquote(br"$'a\n\'\303\251\''"), "a\n'é'".as_bytes());
        assert_eq!(unquote(b"''"), b"");
    }

    proptest! {
        #[test]
        fn output_and_records_come_apart_however_they_are_read(
            parts in prop::collection::vec(("[<mx\n]{0,5}", "[a-z]{0,5}"), 0..6),
            size in 1..20usize,
        ) {
            let stream: String = parts.iter().map(|(out, record)| format!("{out}<mk{record}\n")).collect();
            let (mut splitter, mut output, mut records) = (Splitter::new("<mk"), vec![], vec![]);
            for bytes in stream.as_bytes().chunks(size) {
                splitter.push(bytes, true, |piece| match piece {
                    Piece::Output(bytes) => output.extend_from_slice(bytes),
                    Piece::Record(bytes) => records.push(String::from_utf8(bytes.into()).unwrap()),
                });
            }
            let expected: (String, Vec<_>) = parts.into_iter().unzip();
            prop_assert_eq!((String::from_utf8(output).unwrap(), records), expected);
        }
    }
}

//! Splits what Windows programs print into lines.
//!
//! One script can call a program that prints UTF-16, as `wmic` and `sfc` do, between two that print bytes.
//! So each line is judged by itself, and by its end: in UTF-16 that is `0A 00`, at an even place.

const BOM: [u8; 2] = [0xFF, 0xFE];
/// A longer line is handed on in pieces.
const LONGEST: usize = 64 * 1024;

#[derive(Default)]
pub struct Lines {
    held: Vec<u8>,
    /// The last line was in UTF-16.
    is_wide: bool,
}

impl Lines {
    /// Hands `take` each line that `bytes` ends, with its line end, and whether it is in UTF-16.
    pub fn push(&mut self, bytes: &[u8], mut take: impl FnMut(&[u8], bool)) {
        self.held.extend_from_slice(bytes);
        let mut done = 0;
        while let Some((length, is_wide)) = first_line(&self.held[done..], self.is_wide) {
            take(&self.held[done..done + length], is_wide);
            (done, self.is_wide) = (done + length, is_wide);
        }
        self.held.drain(..done);
        if self.held.len() >= LONGEST && self.held.len().is_multiple_of(2) {
            self.finish(take);
        }
    }

    /// Hands on a last line that has no end.
    pub fn finish(&mut self, mut take: impl FnMut(&[u8], bool)) {
        let rest = std::mem::take(&mut self.held);
        if !rest.is_empty() {
            self.is_wide = rest.len().is_multiple_of(2) && looks_wide(&rest, self.is_wide);
            take(&rest, self.is_wide);
        }
    }
}

/// Its length, and whether it is in UTF-16. `None` until that is known.
fn first_line(bytes: &[u8], was_wide: bool) -> Option<(usize, bool)> {
    let at = memchr::memchr(b'\n', bytes)?;
    let narrow = Some((at + 1, false));
    // Otherwise it may be the first half of a character, such as that of U+4E0A.
    let is_plain = at > 0 && bytes[..at].iter().all(|it| (1..0x80).contains(it));
    match bytes.get(at + 1) {
        _ if at % 2 == 1 || bytes[..at].ends_with(b"\r") => narrow,
        Some(0) => Some((at + 2, true)),
        _ if is_plain && !was_wide => narrow,
        _ => {
            let near = &bytes[..bytes.len().min(at + 1024)];
            let end = near.chunks_exact(2).position(|pair| pair == b"\n\0").map(|it| 2 * it + 2);
            let is_whole = |&end: &usize| !near[..end].windows(2).any(|pair| pair == b"\r\n");
            match end {
                Some(end) => Some(end).filter(is_whole).map(|end| (end, true)).or(narrow),
                None if near.len() == bytes.len()
                    && is_whole(&near.len())
                    && (was_wide || looks_wide(bytes, false)) =>
                {
                    None
                }
                None => narrow,
            }
        }
    }
}

/// For a text with no line end to go by.
fn looks_wide(bytes: &[u8], was_wide: bool) -> bool {
    let has_wide_ascii = bytes.chunks_exact(2).any(|pair| pair[0] != 0 && pair[1] == 0);
    bytes.starts_with(&BOM) || has_wide_ascii || was_wide && !bytes.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide(text: &str) -> (Vec<u8>, bool) {
        (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), true)
    }

    #[test]
    fn each_line_has_its_own_encoding_wherever_a_read_ends() {
        let narrow = |bytes: &[u8]| (bytes.to_vec(), false);
        let all = [
            narrow(b"plain\n"),
            narrow(b"\n"),
            narrow(b"\xca\xa7\xb0\xdc\r\n"),
            wide("\u{feff}Name 上传\r\n"),
            wide("上传失败\r\n"),
            wide("\r\n"),
            narrow(b"\xca\xa7\xb0\xdc\r\n"),
            wide("ok\n"),
            narrow(b"no end"),
        ];
        let stream = Vec::from_iter(all.iter().flat_map(|it| it.0.clone()));
        for size in 1..=stream.len() {
            let (mut lines, mut seen) = (Lines::default(), Vec::new());
            let mut take = |line: &[u8], is_wide| seen.push((line.to_vec(), is_wide));
            stream.chunks(size).for_each(|piece| lines.push(piece, &mut take));
            lines.finish(take);
            assert_eq!(seen, all, "in pieces of {size}");
        }
    }
}

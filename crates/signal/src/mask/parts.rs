//! Finds the parts of secrets that are long enough to recognise.

use super::Span;

/// A part of at most this many bytes is held in one number.
const LONGEST: usize = 8;
/// Anything shorter would mask half of any log.
const SHORTEST: usize = 4;

/// Every part of every secret.
#[derive(Clone, Default)]
pub(super) struct Parts {
    tables: Vec<Table>,
    /// The first part of each secret, but for its last byte.
    openings: Vec<Vec<u8>>,
}

/// The parts that have one length.
#[derive(Clone)]
struct Table {
    length: usize,
    /// Sorted, so that those with the same start lie together.
    parts: Vec<u64>,
    /// A bit for each pair of neighbouring bytes in a part. Most output is passed over by it alone.
    pairs: [u64; 64],
}

impl Parts {
    /// [`Self::sort`] must follow the last one.
    pub(super) fn add(&mut self, secret: &[u8]) {
        let length = match secret.len() {
            ..SHORTEST => return,
            // Keys and signatures are long and draw on few letters, so short parts turn up by chance.
            32.. => LONGEST,
            // Of a password's two halves, neither may show.
            size => (size / 2).clamp(SHORTEST, 6),
        };
        let at = self.tables.iter().position(|table| table.length == length).unwrap_or_else(|| {
            self.tables.push(Table { length, parts: Vec::new(), pairs: [0; 64] });
            self.tables.len() - 1
        });
        let table = &mut self.tables[at];
        table.parts.extend(secret.windows(length).map(packed));
        for (word, bit) in secret.windows(2).map(|pair| pair_bit(pair[0], pair[1])) {
            table.pairs[word] |= bit;
        }
        self.openings.push(secret[..length - 1].to_vec());
    }

    pub(super) fn sort(&mut self) {
        self.tables.iter_mut().for_each(|table| table.parts.sort_unstable());
    }

    /// Where parts stand in `text`. The spans may overlap.
    pub(super) fn find(&self, text: &[u8]) -> Vec<Span> {
        let mut spans = Vec::new();
        self.tables.iter().for_each(|table| table.find(text, &mut spans));
        spans
    }

    /// How many bytes at the end of `text` could be the start of a part.
    pub(super) fn unfinished(&self, text: &[u8]) -> usize {
        let longest = |table: &Table| {
            (1..table.length.min(text.len() + 1)).rfind(|n| table.starts(&text[text.len() - n..]))
        };
        self.tables.iter().filter_map(longest).max().unwrap_or(0)
    }

    /// How many bytes at the end of `text`, which nothing follows, look like a secret cut short.
    pub(super) fn cut_short(&self, text: &[u8]) -> usize {
        let longest = |opening: &Vec<u8>| {
            let least = opening.len().div_ceil(2).max(SHORTEST - 1);
            (least..=opening.len()).rfind(|&n| text.ends_with(&opening[..n]))
        };
        self.openings.iter().filter_map(longest).max().unwrap_or(0)
    }
}

impl Table {
    fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        // Each part holds exactly one of the pairs that are looked at.
        let step = self.length - 1;
        let mut at = 0;
        while at + 1 < text.len() {
            let (word, bit) = pair_bit(text[at], text[at + 1]);
            if self.pairs[word] & bit != 0 {
                for start in (at + 1).saturating_sub(step)..=at {
                    let span = start..start + self.length;
                    if text.get(span.clone()).is_some_and(|part| self.starts(part)) {
                        match spans.last_mut() {
                            Some(last) if last.contains(&start) => {
                                last.end = last.end.max(span.end)
                            }
                            _ => spans.push(span),
                        }
                    }
                }
            }
            at += step;
        }
    }

    /// Whether some part starts with `bytes`.
    fn starts(&self, bytes: &[u8]) -> bool {
        let wanted = packed(bytes);
        let unused = 8 * (LONGEST - bytes.len());
        let first = self.parts.get(self.parts.partition_point(|&part| part < wanted));
        first.is_some_and(|part| part >> unused == wanted >> unused)
    }
}

fn packed(bytes: &[u8]) -> u64 {
    let mut all = [0; LONGEST];
    all[..bytes.len()].copy_from_slice(bytes);
    u64::from_be_bytes(all)
}

/// It runs for every few bytes of all output, and the shipped programs are built for size.
#[inline(always)]
fn pair_bit(first: u8, second: u8) -> (usize, u64) {
    (usize::from((first ^ (second >> 6 << 4)) & 63), 1 << ((second ^ (first >> 6 << 4)) & 63))
}

//! What a script has printed, less its middle if that was long.

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::{OUTPUT_HEAD, OUTPUT_LIMIT};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Output {
    /// The head and the tail with nothing between them, as Cloud Assistant gives them.
    #[serde(rename = "output")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cut: Option<Cut>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Cut {
    at: usize,
    bytes: u64,
}

/// Under `set -v` bash prints each trap that it runs, and a simulated host has traps that no server has.
fn without_our_code(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.contains("__ros_mock_")).collect()
}

impl Output {
    /// From the fields of a result.
    pub(crate) fn decode(encoded: &str, dropped: u64) -> Self {
        let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        // Any program may play the agent.
        let excess = bytes.len().saturating_sub(OUTPUT_LIMIT);
        let dropped = dropped.saturating_add(excess as u64);
        let (head, tail) =
            bytes.split_at(if dropped > 0 { bytes.len().min(OUTPUT_HEAD) } else { 0 });
        let [head, tail] =
            [head, &tail[excess..]].map(|it| without_our_code(&String::from_utf8_lossy(it)));
        let cut = (dropped > 0).then_some(Cut { at: head.len(), bytes: dropped });
        Self { text: [head, tail].concat(), cut }
    }

    /// Format 1 has only the size of the cut, in the script's ending.
    pub(crate) fn recall_cut(&mut self, bytes: u64) {
        self.cut = self.cut.or((bytes > 0).then_some(Cut { at: OUTPUT_HEAD, bytes }));
    }

    /// Output comes in floods, so the latest was not stored.
    pub(crate) fn mark_a_restart(&mut self) {
        const MARK: &str = "[… ros-mock was restarted here, and later lines may be lost …]\n";
        if !self.text.ends_with(MARK) {
            let is_in_a_line = !self.text.is_empty() && !self.text.ends_with('\n');
            self.text.extend([if is_in_a_line { "\n" } else { "" }, MARK]);
        }
    }

    /// Keeps the last lines.
    pub(crate) fn add_lines(&mut self, lines: &str) {
        self.text += lines;
        let at = self.cut.map_or(0, |cut| self.text.floor_char_boundary(cut.at));
        let excess = self.text.len().saturating_sub(OUTPUT_LIMIT);
        let rest = self.text.as_bytes().iter().skip(at + excess).position(|&it| it == b'\n');
        if let Some(rest) = rest.filter(|_| excess > 0) {
            let gone = self.text.drain(at..=at + excess + rest).as_str().len() as u64;
            self.cut = Some(Cut { at, bytes: gone + self.cut.map_or(0, |cut| cut.bytes) });
        }
    }

    /// The head, how many bytes are missing, and the tail. `None` if it is whole.
    pub(crate) fn around_cut(&self) -> Option<(&str, u64, &str)> {
        let Cut { at, bytes } = self.cut?;
        let (head, tail) = self.text.split_at(self.text.floor_char_boundary(at));
        Some((head, bytes, tail))
    }
}

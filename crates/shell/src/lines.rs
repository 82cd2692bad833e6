//! Turns places in a text into line numbers.

pub struct Lines {
    /// The place of each line end.
    ends: Vec<usize>,
}

impl Lines {
    pub fn of(text: &[u8]) -> Self {
        Self { ends: (0..text.len()).filter(|&at| text[at] == b'\n').collect() }
    }

    /// The line that holds the byte `at`, counted from 1.
    pub fn line(&self, at: usize) -> u32 {
        1 + self.ends.partition_point(|&end| end < at) as u32
    }
}

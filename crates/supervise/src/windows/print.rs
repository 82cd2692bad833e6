//! Our own words, in the encoding that their reader expects.

use std::io::{self, IsTerminal, Write};

use ros_signal::encode_output;

/// Takes whole lines of UTF-8. A file or a pipe gets them in the code page, as it does a script's output.
struct Recoded<W>(W);

impl<W: Write + IsTerminal> Write for Recoded<W> {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        match self.0.is_terminal() {
            true => self.0.write_all(lines)?,
            false => self.0.write_all(&encode_output(&String::from_utf8_lossy(lines)))?,
        }
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Writes to stdout, for whoever reads a script's output.
pub fn print_line(text: &str) {
    let _ = Recoded(io::stdout()).write_all(format!("{text}\r\n").as_bytes());
}

pub(crate) fn log_writer() -> impl Write {
    Recoded(io::stderr())
}

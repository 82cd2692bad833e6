//! Prints the server's answer as curl would, since scripts read that.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use ros_signal::{Answer, Handle, Undelivered, text};
use ros_usage::notify::Verbatim;

/// How the last try went.
pub(crate) struct Exchange<'a> {
    pub(crate) result: &'a Result<Answer, Undelivered>,
    /// The time of all tries.
    pub(crate) took: Duration,
}

impl Exchange<'_> {
    /// Prints what `options` ask for. `format` is that of `-w`.
    pub(crate) fn print(
        &self,
        handle: &Handle,
        options: &Verbatim,
        format: &str,
    ) -> io::Result<()> {
        let mask = handle.mask();
        let mut printed = Vec::new();
        if let Some(answer) = self.answer().filter(|_| self.result.is_ok() || !options.fail) {
            let head = if handle.shows_headers { head(answer) } else { String::new() };
            let shown = [head.as_bytes(), &answer.body].concat();
            match options.output.as_deref().filter(|path| *path != Path::new("-")) {
                Some(path) => std::fs::write(path, mask.apply_to_bytes(&shown))?,
                None => printed = shown,
            }
        }
        printed.extend(self.filled_in(format).bytes());
        let (printed, mut stdout) = (mask.apply_to_bytes(&printed), io::stdout());
        if stdout.is_terminal() && !printed.is_empty() {
            return writeln!(stdout, "{}", text::clean(&printed).trim_end());
        }
        stdout.write_all(&printed).and_then(|()| stdout.flush())
    }

    fn answer(&self) -> Option<&Answer> {
        self.result.as_ref().map_or_else(|error| error.last().answer.as_deref(), Some)
    }

    fn filled_in(&self, format: &str) -> String {
        const ESCAPES: [(&str, char); 4] =
            [("%%", '%'), (r"\n", '\n'), (r"\r", '\r'), (r"\t", '\t')];
        let (mut filled, mut rest) = (String::new(), format);
        while let Some(first) = rest.chars().next() {
            let named = |opening| rest.strip_prefix(opening)?.split_once('}');
            if let Some((name, after)) = named("%{") {
                filled += &self.variable(name);
                rest = after;
            } else if let Some((name, after)) = named("%header{") {
                filled += self.header(name);
                rest = after;
            } else {
                let escape = ESCAPES.into_iter().find(|(written, _)| rest.starts_with(written));
                filled.push(escape.map_or(first, |(_, meant)| meant));
                rest = &rest[escape.map_or(first.len_utf8(), |(written, _)| written.len())..];
            }
        }
        filled
    }

    fn header(&self, name: &str) -> &str {
        self.answer().and_then(|answer| answer.header(name)).unwrap_or_default()
    }

    fn variable(&self, name: &str) -> String {
        let (answer, error) = (self.answer(), self.result.as_ref().err());
        match name {
            "http_code" | "response_code" => format!("{:03}", answer.map_or(0, |it| it.status)),
            "content_type" => self.header("Content-Type").into(),
            "size_download" => answer.map_or(0, |it| it.body.len()).to_string(),
            "time_total" => format!("{}.{:06}", self.took.as_secs(), self.took.subsec_micros()),
            "exitcode" => error.map_or(0, Undelivered::exit_code).to_string(),
            "errormsg" => error.map(ToString::to_string).unwrap_or_default(),
            _ => {
                // As curl does. The signal has gone by now, so this must not read as a failure.
                tracing::warn!("-w has no variable {:?}", text::one_line(name, 40));
                String::new()
            }
        }
    }
}

fn head(answer: &Answer) -> String {
    let headers = answer.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
    format!("{}\r\n{}\r\n", answer.status_line, headers.collect::<String>())
}

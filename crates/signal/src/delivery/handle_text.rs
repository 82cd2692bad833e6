//! The forms in which a handle is given.

use std::path::Path;

use super::handle::{QUOTING, bad};
use super::{Handle, InputError, curl, read_input};

const MAX_TEXT: usize = 64 * 1024;

impl Handle {
    /// [`Self::parse`], of the contents of FILE where `argument` is `@FILE`.
    pub fn load(argument: &str) -> Result<Self, InputError> {
        match argument.strip_prefix('@') {
            Some(path) => {
                Self::parse(&String::from_utf8_lossy(&read_input(Path::new(path), MAX_TEXT)?))
            }
            None => Self::parse(argument),
        }
    }

    /// Reads a URL, or a whole CurlCli, WindowsCurlCli or PowerShellCurlCli.
    pub fn parse(text: &str) -> Result<Self, InputError> {
        if text.contains('\0') {
            return Err(bad("it holds NUL bytes; if it is UTF-16, save it as UTF-8"));
        }
        let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
        if text.is_empty() {
            return Err(bad(format!("it is empty; if it came from a template, {QUOTING}")));
        }
        if text.starts_with("${") {
            return Err(bad("it is a placeholder that nothing replaced; is it inside Fn::Sub?"));
        }
        // After a quote it may be part of a header's value.
        if text.split_once(" -Uri ").is_some_and(|(before, _)| !before.contains(['\'', '"'])) {
            return Self::from_powershell(&text);
        }
        let words = curl::split(&text)?;
        match words.as_slice() {
            [program, rest @ ..] if curl::is_curl(program) => curl::parse(rest)?.into_handle(),
            [url] => Self::from_url(url),
            _ => Err(bad("it is neither a URL nor a curl command")),
        }
    }

    /// Reads `curl -Uri "U" -Method Post -Headers @{"Name"="value"; ...}`.
    fn from_powershell(text: &str) -> Result<Self, InputError> {
        let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
        let url = text.split_whitespace().skip_while(|word| *word != "-Uri").nth(1);
        let mut handle = Self::from_url(&unquoted(url.unwrap_or_default()))?;
        if let Some((_, table)) = text.split_once("@{") {
            let (table, _) = table.split_once('}').ok_or_else(|| bad("its -Headers never end"))?;
            for entry in table.split(';').filter(|entry| !entry.trim().is_empty()) {
                let (name, value) = entry.split_once('=').ok_or_else(|| bad("bad -Headers"))?;
                handle.set_header(&format!("{}: {}", unquoted(name), unquoted(value)))?;
            }
        }
        Ok(handle)
    }
}

//! A wait-condition handle: a secret URL, and the headers that go with it.

use std::fmt;

use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::url::{host_and_port, parse_url};
use super::{InputError, Mask, text};

/// A query parameter or a header whose name holds one of these words has a secret value.
const SECRET_WORDS: [&str; 8] =
    ["sig", "token", "key", "secret", "credential", "password", "auth", "cookie"];
/// Shorter values, such as that of `SignatureVersion=2`, would mask half of any log.
const SHORTEST_SECRET: usize = 6;

pub(super) const QUOTING: &str =
    r#"put it in double quotes, as in: export ROS_HANDLE="${Handle.CurlCli}""#;

/// Where signals go. Its `Debug` form shows the host alone.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Handle {
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
    /// Heat puts `--insecure` in its command where the cloud's operator has asked for that.
    pub(super) insecure: bool,
    /// Its command has curl's `-i`, so a script that calls it expects the answer's headers.
    #[serde(skip)]
    pub shows_headers: bool,
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Handle({})", self.server())
    }
}

impl Handle {
    pub(super) fn from_url(text: &str) -> Result<Self, InputError> {
        // CurlCli writes `\&` for the shell, and quotes keep the backslash, or double it.
        let mut pieces: Vec<_> = text.split('&').collect();
        for piece in pieces.iter_mut().rev().skip(1) {
            *piece = piece.trim_end_matches(['\\', '\t', '\r', '\n']);
        }
        let url = parse_url(&pieces.join("&"));
        let url = url.ok_or_else(|| {
            bad("it is not a valid http:// or https:// URL with an ASCII host name")
        })?;
        let has = |key: &str| url.query_pairs().any(|(k, v)| k == key && !v.is_empty());
        if has("stackname") && !has("signature") {
            return Err(bad(format!(
                "the URL has a stackname but no signature, as if a shell had cut it at an \
                 unquoted '&'; {QUOTING}"
            )));
        }
        Ok(Self { url: url.into(), headers: Vec::new(), insecure: false, shows_headers: false })
    }

    /// Sets `Name: value`, in place of any header of that name. As in curl, `Name:` sends none.
    pub(super) fn set_header(&mut self, header: &str) -> Result<(), InputError> {
        let name = header.split([':', ' ', '=']).next().unwrap_or_default();
        let value = header[name.len()..].strip_prefix(':').map(str::trim);
        let value = value
            .filter(|v| HeaderName::try_from(name).is_ok() && HeaderValue::try_from(*v).is_ok())
            .ok_or_else(|| InputError::Header(text::one_line(name, 40)))?;
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        Ok(())
    }

    /// The handle as a curl command, which [`Self::parse`] reads back. It holds the secrets.
    pub fn to_command(&self) -> String {
        let mut words = vec!["curl".to_owned()];
        if self.shows_headers {
            words.push("-i".to_owned());
        }
        if self.insecure {
            words.push("--insecure".to_owned());
        }
        words.extend(["-X".to_owned(), if self.is_swift() { "PUT" } else { "POST" }.to_owned()]);
        for (name, value) in &self.headers {
            words.extend(["-H".to_owned(), format!("{name}: {value}")]);
        }
        words.push(self.url.clone());
        // Only NUL cannot be quoted, and neither a URL nor a header holds one.
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }

    /// Whether it is Heat's SwiftSignalHandle: an object to PUT, whose keys are those of ROS.
    pub(super) fn is_swift(&self) -> bool {
        self.url.contains("temp_url_sig=") || self.url.contains("/v1/AUTH_")
    }

    /// Its host, and any port. They are no secret.
    pub fn server(&self) -> String {
        parse_url(&self.url).map(|url| host_and_port(&url)).unwrap_or_default()
    }

    /// Masks [`Self::secrets`].
    pub fn mask(&self) -> Mask {
        Mask::default().with(self.secrets())
    }

    /// The parts of the handle that must not be shown.
    fn secrets(&self) -> Vec<String> {
        let is_secret = |name: &str, value: &str| {
            let name = name.to_ascii_lowercase();
            value.len() >= SHORTEST_SECRET && SECRET_WORDS.iter().any(|word| name.contains(word))
        };
        let mut secrets = Vec::new();
        if let Some(url) = parse_url(&self.url) {
            let written = url.query().unwrap_or_default().split('&');
            let written = written.filter_map(|pair| pair.split_once('='));
            let pairs = url.query_pairs().chain(written.map(|(k, v)| (k.into(), v.into())));
            secrets.extend(pairs.filter(|(k, v)| is_secret(k, v)).map(|(_, v)| v.into_owned()));
            secrets.extend(url.password().map(str::to_owned));
        }
        for (_, value) in self.headers.iter().filter(|(name, value)| is_secret(name, value)) {
            secrets.push(value.strip_prefix("Bearer ").unwrap_or(value).to_owned());
        }
        secrets.sort_unstable();
        secrets.dedup();
        secrets
    }

    /// Whether `text` holds this handle, in any form and under any quotes.
    pub fn is_in(&self, text: &str) -> bool {
        let query = self.url.split_once('?').map_or("", |(_, query)| query);
        let address = self.url.split('?').next().unwrap_or_default().trim_end_matches('/');
        // Shells and templates each write the `&` between these in their own way.
        text.contains(address) && query.split('&').all(|pair| text.contains(pair))
    }

    /// 32 hexadecimal digits that identify the handle for one `purpose` and do not give it away.
    pub fn fingerprint(&self, purpose: &str) -> String {
        fingerprint(&format!("{purpose} {}", self.url))
    }
}

/// 32 hexadecimal digits that tell `text` from any other.
pub fn fingerprint(text: &str) -> String {
    hex(&ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref()[..16])
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn bad(why: impl Into<String>) -> InputError {
    InputError::Handle(why.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const URL: &str = "http://localhost/waitcondition?stackname=s&signature=0123abcd";

    #[test]
    fn a_host_that_is_not_ascii_is_refused() {
        for url in ["http://aÉB/", "http:É.EE?", "http://%C3%89B/"] {
            assert!(Handle::parse(url).unwrap_err().to_string().contains("ASCII"), "{url}");
        }
        assert!(parse_url("file://AÉB@a").is_none());
        // As a damaged record may hold it.
        let stored = Handle { url: "http://aÉB/".into(), ..Handle::parse(URL).unwrap() };
        assert_eq!(stored.mask().apply(&format!("{stored:?}")), "Handle()");
        assert!(Handle::parse("http://user:p%40ss@localhost/é").is_ok());
    }

    #[test]
    fn a_header_cannot_make_a_command_look_like_powershell() {
        assert_eq!(Handle::parse(&format!("curl -H 'A: b -Uri c' '{URL}'")).unwrap().url, URL);
    }

    #[test]
    fn every_form_gives_the_same_handle() {
        let escaped = URL.replace('&', "\\&");
        let expected = Handle {
            url: URL.into(),
            headers: vec![("Accept".into(), "a/b".into()), ("x-region".into(), "r".into())],
            insecure: false,
            shows_headers: false,
        };
        for form in [
            format!("curl -i -X POST -H 'Accept: a/b' -H 'x-region: r' {escaped}"),
            format!("curl -H 'Accept: a/b' -H 'x-region: r' '{}'", escaped.replace('&', "\\&")),
            format!("\u{feff}\r\ncurl -H 'Accept: a/b' \\\r\n -H 'x-region: r' '{escaped}'\r\n"),
            format!(r#"curl.exe -i -X POST -H "Accept: a/b" -H "x-region: r" "{URL}""#),
            format!(
                r#"curl -Uri "{URL}" -Method Post -Headers @{{"Accept"="a/b"; "x-region"="r"}}"#
            ),
            format!("curl -Uri {URL} -Method Post -Headers @{{Accept=a/b; x-region=r}}"),
        ] {
            let shows_headers = form.contains(" -i ");
            assert_eq!(Handle::parse(&form).unwrap(), Handle { shows_headers, ..expected.clone() });
        }
        for form in [URL, &escaped, &format!("\"{URL}\"\n")] {
            assert_eq!(Handle::parse(form).unwrap().url, URL);
        }
    }

    #[test]
    fn secrets_are_masked_as_written_and_as_decoded() {
        let text = "curl -H 'X-Auth-Token: gAAAAAB' 'http://h/?Signature=ab%2Fcd%3D&SigVersion=2'";
        let mask = Handle::parse(text).unwrap().mask();
        assert_eq!(mask.apply("gAAAAAB ab%2Fcd%3D ab/cd= 2"), "*** *** *** 2");
    }

    proptest! {
        #[test]
        fn a_handle_survives_its_own_command(value in "[!-~][ -~]{0,20}", query in "[ -~]{0,20}") {
            let mut handle = Handle::from_url(&format!("{URL}&q={query}")).unwrap();
            handle.set_header(&format!("X-A: {value}")).unwrap();
            prop_assert_eq!(Handle::parse(&handle.to_command()).unwrap(), handle);
        }

        #[test]
        fn no_error_shows_the_signature(
            before in "(curl |-H |-Uri |--|-X |@\\{|['\" a-z}=;:é]){0,8}",
            after in "( -d| -H|['\" a-z}=;:é]){0,8}",
        ) {
            if let Err(error) = Handle::parse(&format!("{before}{URL}{after}")) {
                prop_assert!(!error.to_string().contains("0123abcd"), "{}", error);
            }
        }
    }
}

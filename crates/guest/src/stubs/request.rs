//! Reads just enough of a curl or wget command line to know what it fetches, and where that goes.

use std::path::{Path, PathBuf};

use ros_signal::curl_words::{self, Token};

fn wget_takes_value(flag: &str) -> bool {
    const LONG: &str = "append-output body-data connect-timeout directory-prefix header limit-rate \
        method output-document output-file password post-data post-file read-timeout referer \
        timeout tries user user-agent wait waitretry";
    curl_words::is_listed(flag, "aABDeiIlnoOPQRtTUwX", LONG)
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Request {
    pub urls: Vec<Url>,
    /// A file's name, or `-` for stdout.
    output: Option<String>,
    /// Save under the URL's own file name.
    remote_name: bool,
    folder: PathBuf,
    /// curl's `--create-dirs`.
    makes_parents: bool,
    /// curl's `--write-out`.
    pub write_out: Option<String>,
    /// Exit with this code when the answer is an error.
    pub code_on_error: u8,
}

#[derive(Debug, PartialEq)]
pub(super) struct Url {
    pub text: String,
    pub host: String,
    pub path: String,
}

impl Url {
    fn parse(text: &str) -> Self {
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let host = authority.rsplit('@').next().unwrap_or_default();
        let port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
        let host = host.rsplit_once(':').filter(port).map_or(host, |(host, _)| host);
        Self { text: text.to_owned(), host: host.to_ascii_lowercase(), path: path.to_owned() }
    }

    /// Whether the real program can answer it without a network. `file://` has no host.
    pub(super) fn is_local(&self) -> bool {
        matches!(&*self.host, "" | "localhost" | "0.0.0.0" | "[::1]")
            || self.host.starts_with("127.")
    }

    pub(super) fn file_name(&self) -> &str {
        self.path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("index.html")
    }
}

impl Request {
    pub(super) fn parse(program: &str, arguments: &[String]) -> Self {
        let is_wget = program == "wget";
        let mut request = Self {
            remote_name: is_wget,
            code_on_error: if is_wget { 8 } else { 0 },
            ..Self::default()
        };
        let takes_value = if is_wget { wget_takes_value } else { curl_words::takes_value };
        for Token { flag, value, .. } in
            curl_words::tokens(arguments.iter().map(String::as_str), takes_value)
        {
            let value = value.map_or("", |it| it.text).to_owned();
            match (is_wget, flag.as_str()) {
                (_, "") | (false, "--url") => request.urls.push(Url::parse(&value)),
                (false, "-o" | "--output") | (true, "-O" | "--output-document") => {
                    request.output = Some(value)
                }
                (false, "-O" | "--remote-name") => request.remote_name = true,
                (false, "--output-dir") | (true, "-P" | "--directory-prefix") => {
                    request.folder = value.into()
                }
                (false, "--create-dirs") => request.makes_parents = true,
                (false, "-w" | "--write-out") => request.write_out = Some(value),
                (false, "-f" | "--fail") => request.code_on_error = 22,
                (true, "--spider") => request.output = Some("/dev/null".into()),
                _ => {}
            }
        }
        request
    }

    /// The file that `url` is saved in; `None` for stdout.
    pub(super) fn destination(&self, url: &Url) -> Option<PathBuf> {
        match self.output.as_deref() {
            Some("-") => None,
            Some(file) => Some(file.into()),
            None => self.remote_name.then(|| self.folder.join(url.file_name())),
        }
    }

    /// The folder that is made before `file` is saved. It may be empty.
    pub(super) fn folder_for<'a>(&'a self, file: &'a Path) -> &'a Path {
        file.parent().filter(|_| self.makes_parents).unwrap_or(&self.folder)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fetches(line: &str) -> Vec<(String, Option<PathBuf>)> {
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let request = Request::parse(&words[0], &words[1..]);
        request.urls.iter().map(|url| (url.host.clone(), request.destination(url))).collect()
    }

    #[test]
    fn finds_the_url_and_its_file() {
        for (line, host, file) in [
            ("curl -fsSL -H a:b --retry 3 https://u:p@Get.test:8/x.sh?a=/b", "get.test", None),
            ("curl -sLo/tmp/x get.test", "get.test", Some("/tmp/x")),
            ("curl -LO http://get.test/a/x.tgz?v=1", "get.test", Some("x.tgz")),
            ("wget -qO- [::1]:80/x", "[::1]", None),
            ("wget -nv http://get.test/x.rpm -P /opt", "get.test", Some("/opt/x.rpm")),
            ("wget --output-document=y --tries 2 get.test/x", "get.test", Some("y")),
        ] {
            assert_eq!(fetches(line), [(host.to_owned(), file.map(PathBuf::from))], "{line}");
        }
    }

    proptest! {
        #[test]
        fn any_arguments_give_no_more_urls_than_words(words in prop::collection::vec("-{0,2}[oOé=:/@a]{0,5}", 0..6)) {
            for program in ["curl", "wget"] {
                prop_assert!(Request::parse(program, &words).urls.len() <= words.len());
            }
        }
    }
}

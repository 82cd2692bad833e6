//! Reads just enough of a curl or wget command line to know what it fetches, and where that goes.

use std::path::PathBuf;

/// The options that take a value, which must not be mistaken for a URL.
struct Syntax {
    short: &'static str,
    long: &'static str,
}

const CURL: Syntax = Syntax {
    short: "AbcCdDeEFHKmoPQrtTuUwxXyYz",
    long: "cacert capath cert config connect-timeout continue-at cookie cookie-jar data data-ascii \
           data-binary data-raw data-urlencode dump-header form header interface json key limit-rate \
           max-redirs max-time noproxy output output-dir proto proxy range referer request resolve \
           retry retry-delay retry-max-time speed-limit speed-time unix-socket upload-file url user \
           user-agent write-out",
};

const WGET: Syntax = Syntax {
    short: "aABDeiIlnoOPQRtTUwX",
    long: "append-output body-data connect-timeout directory-prefix header limit-rate method \
           output-document output-file password post-data post-file read-timeout referer timeout \
           tries user user-agent wait waitretry",
};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Request {
    pub urls: Vec<Url>,
    /// A file's name, or `-` for stdout.
    output: Option<String>,
    /// Save under the URL's own file name.
    remote_name: bool,
    folder: PathBuf,
    /// curl's `--write-out`.
    pub write_out: Option<String>,
    /// Exit with this code when the answer is an error.
    pub code_on_error: u8,
}

#[derive(Debug, PartialEq)]
pub(super) struct Url {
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
        Self { host: host.to_ascii_lowercase(), path: path.to_owned() }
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
        for (option, value) in split(if is_wget { &WGET } else { &CURL }, arguments) {
            match (is_wget, option.as_str()) {
                (_, "") | (false, "url") => request.urls.push(Url::parse(&value)),
                (false, "o" | "output") | (true, "O" | "output-document") => {
                    request.output = Some(value)
                }
                (false, "O" | "remote-name") => request.remote_name = true,
                (false, "output-dir") | (true, "P" | "directory-prefix") => {
                    request.folder = value.into()
                }
                (false, "w" | "write-out") => request.write_out = Some(value),
                (false, "f" | "fail") => request.code_on_error = 22,
                (true, "spider") => request.output = Some("/dev/null".into()),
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

    pub(super) fn folder(&self) -> &std::path::Path {
        &self.folder
    }
}

/// Each option without its dashes, with its value. An operand's option is empty.
fn split(syntax: &Syntax, arguments: &[String]) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    let mut arguments = arguments.iter().cloned();
    while let Some(argument) = arguments.next() {
        if let Some(long) = argument.strip_prefix("--") {
            let (name, attached) =
                long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            let takes_value = syntax.long.split_whitespace().any(|known| known == name);
            let value =
                attached.map(str::to_owned).or_else(|| takes_value.then(|| arguments.next())?);
            pairs.extend((!name.is_empty()).then(|| (name.to_owned(), value.unwrap_or_default())));
        } else if let Some(letters) = argument.strip_prefix('-') {
            for (at, letter) in letters.char_indices() {
                if syntax.short.contains(letter) {
                    let attached =
                        Some(letters[at + 1..].to_owned()).filter(|value| !value.is_empty());
                    pairs.push((
                        letter.into(),
                        attached.or_else(|| arguments.next()).unwrap_or_default(),
                    ));
                    break;
                }
                pairs.push((letter.into(), String::new()));
            }
        } else {
            pairs.push((String::new(), argument));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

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
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_arguments_give_no_more_urls_than_words(words in prop::collection::vec("-{0,2}[oOé=:/@a]{0,5}", 0..6)) {
            for program in ["curl", "wget"] {
                prop_assert!(Request::parse(program, &words).urls.len() <= words.len());
            }
        }
    }
}

//! The options of curl that ros-notify takes. The checker reads them with the same code.

use crate::curl_words::{Token, tokens};

/// What `-X PUT` becomes. For a Swift handle, which is known by its URL, it has no effect.
pub(crate) const PUT: &str = "--protocol=cfn";
pub(crate) const QUIET: &str = "--quiet";
pub(crate) const FAIL: &str = "--fail";
/// ROS's longest Timeout: after it, nobody is waiting.
const NO_LIMIT: &str = "12h";

/// curl's arguments, sorted.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Arguments {
    /// The words that belong to no option, and the value of `--url`.
    pub operands: Vec<String>,
    pub headers: Vec<String>,
    pub insecure: bool,
    /// `-i`
    pub shows_headers: bool,
    /// All else that has an effect, as ros-notify's own options.
    pub options: Vec<String>,
}

/// Why the arguments are not taken.
#[derive(Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The index of the word at fault.
    pub word: usize,
    pub why: String,
}

#[derive(Clone, Copy)]
enum Meaning {
    /// It changes only what curl logs, or asks for what we do anyway.
    Nothing,
    /// The same, with a value.
    NothingWithValue,
    Insecure,
    Include,
    Method,
    Header,
    Url,
    /// This switch of ros-notify's.
    Switch(&'static str),
    /// This option of ros-notify's, with the same value.
    Becomes(&'static str),
    /// The same for a time, where 0 means no limit.
    Limit(&'static str),
}

fn meaning(flag: &str) -> Option<Meaning> {
    Some(match flag {
        "-S"
        | "--show-error"
        | "--fail-with-body"
        | "-v"
        | "--verbose"
        | "-g"
        | "--globoff"
        | "--no-progress-meter"
        | "--retry-connrefused"
        | "--retry-all-errors"
        | "--http1.1" => Meaning::Nothing,
        "--retry" | "--retry-delay" | "--connect-timeout" => Meaning::NothingWithValue,
        "-k" | "--insecure" => Meaning::Insecure,
        "-X" | "--request" => Meaning::Method,
        "-H" | "--header" => Meaning::Header,
        "" | "--url" => Meaning::Url,
        "-i" | "--include" | "--show-headers" => Meaning::Include,
        "-s" | "--silent" | "-q" | "--quiet" => Meaning::Switch(QUIET),
        "-f" | "--fail" => Meaning::Switch(FAIL),
        "--no-id" => Meaning::Switch("--no-id"),
        "--stop-if-unsure" => Meaning::Switch("--stop-if-unsure"),
        "--retry-if-unsure" => Meaning::Switch("--retry-if-unsure"),
        "--help" => Meaning::Switch("--help"),
        "-w" | "--write-out" => Meaning::Becomes("--write-out"),
        "-d" | "--data" | "--data-ascii" => Meaning::Becomes("--data"),
        "--data-binary" | "--data-raw" | "--json" => Meaning::Becomes("--data-binary"),
        "-o" | "--output" => Meaning::Becomes("--output"),
        "-m" | "--max-time" => Meaning::Limit("--try-timeout"),
        "--retry-max-time" => Meaning::Limit("--retry-for"),
        "--try-timeout" => Meaning::Becomes("--try-timeout"),
        "--retry-for" => Meaning::Becomes("--retry-for"),
        "-x" | "--proxy" => Meaning::Becomes("--proxy"),
        "--noproxy" => Meaning::Becomes("--noproxy"),
        "--cacert" => Meaning::Becomes("--cacert"),
        "--handle" => Meaning::Becomes("--handle"),
        "--id" => Meaning::Becomes("--id"),
        "--protocol" => Meaning::Becomes("--protocol"),
        _ => return None,
    })
}

/// Whether `word` names the curl program.
pub fn is_curl(word: &str) -> bool {
    matches!(word, "curl" | "curl.exe" | "/usr/bin/curl")
}

impl Arguments {
    pub fn read(words: &[String]) -> Result<Self, Refusal> {
        let takes_value = |flag: &str| {
            !matches!(
                meaning(flag),
                None | Some(
                    Meaning::Nothing | Meaning::Insecure | Meaning::Include | Meaning::Switch(_)
                )
            )
        };
        let mut all = Self::default();
        for token in tokens(words.iter().map(String::as_str), takes_value) {
            all.add(token)?;
        }
        Ok(all)
    }

    fn add(&mut self, Token { flag, word, value: given }: Token) -> Result<(), Refusal> {
        let value = || {
            let missing = || Refusal { word, why: format!("curl's {flag} needs a value") };
            given.map(|it| it.text).ok_or_else(missing)
        };
        let unknown = || {
            let name = flag.split([':', '?']).next().unwrap_or_default().escape_debug();
            let name: String = name.take(40).collect();
            Refusal { word, why: format!("the option {name} is not supported") }
        };
        match meaning(&flag).ok_or_else(unknown)? {
            Meaning::Nothing => {}
            Meaning::NothingWithValue => _ = value()?,
            Meaning::Insecure => self.insecure = true,
            Meaning::Header => self.headers.push(value()?.into()),
            Meaning::Url => self.operands.push(value()?.into()),
            Meaning::Include => self.shows_headers = true,
            Meaning::Switch(switch) if self.options.iter().any(|it| it == switch) => {}
            Meaning::Switch(switch) => self.options.push(switch.into()),
            Meaning::Becomes(option) => self.options.push(format!("{option}={}", value()?)),
            Meaning::Limit(option) => {
                let limit = Some(value()?).filter(|limit| limit.parse() != Ok(0.0));
                self.options.push(format!("{option}={}", limit.unwrap_or(NO_LIMIT)));
            }
            Meaning::Method => match value()?.to_ascii_uppercase().as_str() {
                "POST" => {}
                "PUT" => self.options.push(PUT.into()),
                _ => {
                    let word = given.map_or(word, |it| it.word);
                    return Err(Refusal { word, why: "curl's -X must be POST or PUT".into() });
                }
            },
        }
        Ok(())
    }
}

//! The part of curl's command line that people use to signal.

use super::handle::QUOTING;
use super::{Handle, InputError, text};

/// What a curl command asks for.
#[derive(Debug)]
pub struct Call {
    pub handle: Handle,
    /// All else that has an effect, as ros-notify's own options.
    pub options: Vec<String>,
}

#[derive(Clone, Copy)]
enum Meaning {
    /// It changes only what curl prints, or asks for what we do anyway.
    Nothing,
    /// The same, with a value.
    NothingWithValue,
    Insecure,
    Method,
    Header,
    Url,
    /// A switch of ros-notify's.
    Switch,
    /// This option of ros-notify's, with the same value.
    Becomes(&'static str),
}

fn meaning(flag: &str) -> Option<Meaning> {
    Some(match flag {
        "-i"
        | "--include"
        | "-s"
        | "--silent"
        | "-S"
        | "--show-error"
        | "-f"
        | "--fail"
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
        "--url" => Meaning::Url,
        "--no-id" | "--stop-if-unsure" | "--quiet" | "--help" => Meaning::Switch,
        "-d" | "--data" | "--data-ascii" => Meaning::Becomes("--data"),
        "--data-binary" | "--data-raw" | "--json" => Meaning::Becomes("--data-binary"),
        "-o" | "--output" => Meaning::Becomes("--output"),
        "-m" | "--max-time" | "--try-timeout" => Meaning::Becomes("--try-timeout"),
        "--retry-max-time" | "--retry-for" => Meaning::Becomes("--retry-for"),
        "-x" | "--proxy" => Meaning::Becomes("--proxy"),
        "--noproxy" => Meaning::Becomes("--noproxy"),
        "--cacert" => Meaning::Becomes("--cacert"),
        "--id" => Meaning::Becomes("--id"),
        "--protocol" => Meaning::Becomes("--protocol"),
        _ => return None,
    })
}

/// Whether `word` names the curl program.
pub fn is_curl(word: &str) -> bool {
    matches!(word, "curl" | "curl.exe" | "/usr/bin/curl")
}

/// Splits a command into words, as a shell would.
pub fn split(command: &str) -> Result<Vec<String>, InputError> {
    let unclosed = || InputError::Handle(format!("a quote in it is not closed; {QUOTING}"));
    // shlex would make an empty word of a line continuation that stands between blanks.
    shlex::split(&command.replace("\\\n", "")).ok_or_else(unclosed)
}

/// Reads the words that follow `curl`.
pub fn parse(words: &[String]) -> Result<Call, InputError> {
    let (mut urls, mut headers, mut options, mut insecure) = (vec![], vec![], vec![], false);
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            urls.push(word);
            continue;
        }
        for (flag, meaning, attached) in flags(word)? {
            let mut value = || {
                let missing = || refuse(format!("curl's {flag} needs a value"));
                attached.or_else(|| words.next()).ok_or_else(missing)
            };
            match meaning {
                Meaning::Nothing => {}
                Meaning::NothingWithValue => _ = value()?,
                Meaning::Insecure => insecure = true,
                Meaning::Header => headers.push(value()?),
                Meaning::Url => urls.push(value()?),
                Meaning::Switch => options.push(flag),
                Meaning::Becomes(option) => options.push(format!("{option}={}", value()?)),
                Meaning::Method => match value()?.to_ascii_uppercase().as_str() {
                    "POST" => {}
                    "PUT" => options.push("--protocol=cfn".into()),
                    _ => return Err(refuse("curl's -X must be POST, or PUT for CloudFormation")),
                },
            }
        }
    }

    if headers.iter().any(|header| header.starts_with(['\'', '"'])) {
        return Err(refuse(
            "the curl command came from an unquoted variable, which leaves its quotes in the \
             words; write \"$VARIABLE\"",
        ));
    }
    let mut handle = match urls[..] {
        [url] => Handle::from_url(url)?,
        [] => return Err(refuse(format!("the curl command has no URL; {QUOTING}"))),
        _ => return Err(refuse("the curl command has a word besides its URL; check its quotes")),
    };
    handle.insecure = insecure;
    headers.into_iter().try_for_each(|header| handle.set_header(header))?;
    Ok(Call { handle, options })
}

/// A flag's name, its meaning, and any value attached to it.
type Flag<'a> = (String, Meaning, Option<&'a str>);

/// The flags in `--name`, `--name=value` or `-sSXPOST`.
fn flags(word: &str) -> Result<Vec<Flag<'_>>, InputError> {
    let known = |flag: &str| {
        meaning(flag).ok_or_else(|| {
            let name = text::one_line(flag.split([':', '?']).next().unwrap_or_default(), 40);
            refuse(format!("curl's option {name} is not supported, so nothing was sent"))
        })
    };
    if word.starts_with("--") {
        let (flag, value) = word.split_once('=').map_or((word, None), |(f, v)| (f, Some(v)));
        return Ok(vec![(flag.to_owned(), known(flag)?, value)]);
    }
    let mut flags = Vec::new();
    for (at, letter) in word.char_indices().skip(1) {
        let flag = format!("-{letter}");
        match known(&flag)? {
            meaning @ (Meaning::Nothing | Meaning::Insecure) => flags.push((flag, meaning, None)),
            meaning => {
                let rest = &word[at + letter.len_utf8()..];
                flags.push((flag, meaning, Some(rest).filter(|rest| !rest.is_empty())));
                break;
            }
        }
    }
    Ok(flags)
}

impl Call {
    /// The handle of a command that holds nothing else.
    pub(super) fn into_handle(self) -> Result<Handle, InputError> {
        match self.options.first().and_then(|option| option.split('=').next()) {
            Some(option) => Err(InputError::Handle(format!(
                "it may hold only a URL and headers; give {option} as an option of its own"
            ))),
            None => Ok(self.handle),
        }
    }
}

fn refuse(why: impl Into<String>) -> InputError {
    InputError::Curl(why.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn call(line: &str) -> Result<Call, InputError> {
        parse(&split(line).unwrap())
    }

    #[test]
    fn bundled_and_attached_flags_read_as_in_curl() {
        let call = call("-sSkXPOST -H'A: b' --retry 3 -m5 http://h/ -d@body --id=7").unwrap();
        assert_eq!(call.options, ["--try-timeout=5", "--data=@body", "--id=7"]);
        assert_eq!(call.handle.headers, [("A".into(), "b".into())]);
        assert!(call.handle.insecure);
    }

    #[test]
    fn other_flags_are_refused_by_name() {
        for (line, name) in [("-sL http://h/", "-L"), ("http://h/ --form=a=b", "--form ")] {
            assert!(call(line).unwrap_err().to_string().contains(name));
        }
    }

    proptest! {
        #![proptest_config(super::super::seeded())]

        #[test]
        fn a_body_is_never_taken_for_a_flag(body: String, junk in "-{0,2}\\PC{0,4}") {
            let mut words = vec!["-d".into(), body.clone(), "http://h/".into()];
            let expected = format!("--data={body}");
            prop_assert_eq!(&parse(&words).unwrap().options[0], &expected);
            words.push(junk);
            prop_assert!(parse(&words).map_or(true, |call| call.options[0] == expected));
        }
    }
}

//! The part of curl's command line that people use to signal.

use super::handle::QUOTING;
use super::{Handle, InputError};
pub use crate::curl_options::is_curl;
use crate::curl_options::{Arguments, FAIL, PUT, QUIET};

/// What a curl command asks for.
#[derive(Debug)]
pub struct Call {
    pub handle: Handle,
    /// All else that has an effect, as ros-notify's own options.
    pub options: Vec<String>,
}

/// Splits a command into words, as a shell would.
pub fn split(command: &str) -> Result<Vec<String>, InputError> {
    let unclosed = || InputError::Handle(format!("a quote in it is not closed; {QUOTING}"));
    // shlex would make an empty word of a line continuation that stands between blanks.
    shlex::split(&command.replace("\\\n", "")).ok_or_else(unclosed)
}

/// Reads the words that follow `curl`.
pub fn parse(words: &[String]) -> Result<Call, InputError> {
    if let Some(why) = super::system::damaged_by_the_shell(words) {
        return Err(refuse(why));
    }
    let mut arguments = Arguments::read(words).map_err(|refusal| refuse(refusal.why))?;
    if arguments.headers.iter().any(|header| header.starts_with(['\'', '"'])) {
        return Err(refuse(
            "the curl command came from an unquoted variable, which leaves its quotes in the \
             words; write \"$VARIABLE\"",
        ));
    }
    if arguments.options.iter().any(|option| option.starts_with("--handle=")) {
        return Err(refuse("the curl command has a URL of its own, so leave --handle out"));
    }
    let url = match &arguments.operands[..] {
        [url] => url,
        [] => return Err(refuse(format!("the curl command has no URL; {QUOTING}"))),
        _ => return Err(refuse("the curl command has a word besides its URL; check its quotes")),
    };
    let options = std::mem::take(&mut arguments.options);
    Ok(Call { handle: amend(Handle::from_url(url)?, &arguments)?, options })
}

/// `handle`, with the headers, the `-i` and the `--insecure` of `arguments`.
pub fn amend(mut handle: Handle, arguments: &Arguments) -> Result<Handle, InputError> {
    handle.insecure |= arguments.insecure;
    handle.shows_headers |= arguments.shows_headers;
    arguments.headers.iter().try_for_each(|header| handle.set_header(header))?;
    Ok(handle)
}

impl Call {
    /// The handle of a command that holds nothing else.
    pub(super) fn into_handle(mut self) -> Result<Handle, InputError> {
        let is_swift = self.handle.is_swift();
        self.options
            .retain(|option| !(option == PUT && is_swift || option == QUIET || option == FAIL));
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
        assert_eq!(call.options, ["--quiet", "--try-timeout=5", "--data=@body", "--id=7"]);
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

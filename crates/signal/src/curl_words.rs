//! Splits a command line into options and operands, as curl does and wget too.

/// An option or an operand.
#[derive(Debug, PartialEq)]
pub struct Token<'a> {
    /// With its dashes, as in `-d` or `--data`. Empty for an operand.
    pub flag: String,
    /// The index of the word in which it starts.
    pub word: usize,
    /// An operand is its own value. `None` for a switch, and where the line ends too soon.
    pub value: Option<Value<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Value<'a> {
    /// It is the whole of this word, or its end.
    pub word: usize,
    pub text: &'a str,
}

/// Whether this option of the real curl takes a value.
pub fn takes_value(flag: &str) -> bool {
    const SHORT: &str = "AbcCdDeEFHKmoPQrtTuUwxXyYz";
    const LONG: &str = "cacert capath cert config connect-timeout continue-at cookie cookie-jar \
        data data-ascii data-binary data-raw data-urlencode dump-header form form-string header \
        interface json key limit-rate max-redirs max-time noproxy output output-dir proto proxy \
        range referer request resolve retry retry-delay retry-max-time speed-limit speed-time \
        unix-socket upload-file url user user-agent write-out";
    is_listed(flag, SHORT, LONG)
}

/// Whether `flag` is one of the `short` letters, or of the `long` names between blanks.
pub fn is_listed(flag: &str, short: &str, long: &str) -> bool {
    match flag.strip_prefix("--") {
        Some(name) => long.split_whitespace().any(|known| known == name),
        None => flag.strip_prefix('-').is_some_and(|it| it.len() == 1 && short.contains(it)),
    }
}

/// Reads `--name`, `--name=value`, `--name value` and `-sSXPOST`.
pub fn tokens<'a>(
    words: impl IntoIterator<Item = &'a str>,
    takes_value: fn(&str) -> bool,
) -> Vec<Token<'a>> {
    let mut words = words.into_iter().enumerate().map(|(word, text)| Value { word, text });
    let mut tokens = Vec::new();
    while let Some(whole @ Value { word, text }) = words.next() {
        let mut push = |flag: String, value| tokens.push(Token { flag, word, value });
        if text.starts_with("--") {
            match text.split_once('=') {
                Some((flag, text)) => push(flag.into(), Some(Value { word, text })),
                None => push(text.into(), takes_value(text).then(|| words.next()).flatten()),
            }
        } else if let Some(letters) = text.strip_prefix('-') {
            for (at, letter) in letters.char_indices() {
                let (flag, text) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                if takes_value(&flag) {
                    push(
                        flag,
                        if text.is_empty() { words.next() } else { Some(Value { word, text }) },
                    );
                    break;
                }
                push(flag, None);
            }
        } else {
            push(String::new(), Some(whole));
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_wherever_it_stands() {
        let read = tokens("-sd -x --json={} url -oé --retry".split(' '), takes_value);
        let read = read.iter().map(|it| (&*it.flag, it.value.map(|it| (it.word, it.text))));
        assert_eq!(
            Vec::from_iter(read),
            [
                ("-s", None),
                ("-d", Some((1, "-x"))),
                ("--json", Some((2, "{}"))),
                ("", Some((3, "url"))),
                ("-o", Some((4, "é"))),
                ("--retry", None),
            ]
        );
    }
}

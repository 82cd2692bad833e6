//! Finds the secrets that nobody has named to us: by the name beside them, or by their shape.

use super::Span;

/// A name that holds one of these is that of a secret.
const STEMS: [&str; 5] = ["password", "passwd", "passphrase", "secret", "credential"];
/// So is a name with a word that ends in one of these, as `DBPASS` does.
const ENDINGS: [&str; 6] = ["pass", "pwd", "pw", "token", "key", "signature"];
/// The short names of Alibaba Cloud's access key and its secret, and of other logins.
const WORDS: [&str; 6] = ["ak", "sk", "aksk", "auth", "jwt", "psk"];
/// After one of these last words, a name only says something about a secret.
const ABOUT: &str = "authentication bypass dir enabled error exception file length name path \
    policy size sock stdin ttl type url";
/// A setting such as `USE_TOKEN=true` holds no secret.
const SWITCHES: [&str; 7] = ["true", "false", "none", "null", "yes", "enabled", "disabled"];
/// A shorter value would be found in any text by chance.
const SHORTEST: usize = 4;

/// The secrets in one variable: its whole value if its name marks it, or else those inside it.
pub fn in_variable(name: &str, value: &str) -> Vec<String> {
    if is_secret_name(name) && may_be_secret(value) { vec![value.into()] } else { in_text(value) }
}

/// The secrets in this process's variables.
pub fn in_environment() -> Vec<String> {
    let find = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        in_variable(&name.to_string_lossy(), &value.to_string_lossy())
    };
    std::env::vars_os().flat_map(find).collect()
}

/// The secrets that a script or a file of settings spells out.
pub fn in_text(text: &str) -> Vec<String> {
    let is_literal = |span: &Span| {
        text[..span.start].ends_with('\'') || !text[span.clone()].starts_with(['$', '`'])
    };
    spans(text).into_iter().filter(is_literal).map(|span| text[span].to_owned()).collect()
}

/// Where such secrets stand in `text`.
pub(super) fn spans(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for word in words(text) {
        // Values that are already found are passed over, which keeps the time linear.
        if spans.last().is_some_and(|last: &Span| word.start < last.end) {
            continue;
        }
        let found = url_password(text, word.end)
            .or_else(|| access_key(text, word.clone()))
            .or_else(|| introduced_value(text, word.clone()))
            .or_else(|| named_value(text, word));
        spans.extend(found);
    }
    spans
}

/// Whether `name`, such as `DB_PASSWORD` or `apiKey`, marks its value as a secret.
pub fn is_secret_name(name: &str) -> bool {
    if name == "PWD" || name == "OLDPWD" {
        return false;
    }
    let mut spaced = String::new();
    for (before, c) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        if before.is_ascii_lowercase() && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
    }
    let is_secret = |word: &str| {
        STEMS.iter().any(|stem| word.contains(stem))
            || ENDINGS.iter().any(|ending| word.ends_with(ending))
            || WORDS.contains(&word)
    };
    let last = spaced.split_whitespace().last();
    spaced.split_whitespace().any(is_secret) && !ABOUT.split(' ').any(|word| Some(word) == last)
}

/// A path or a URL only says where a secret is, and an error needs it to make sense.
fn may_be_secret(value: &str) -> bool {
    let first_folder = value.strip_prefix('/').and_then(|rest| rest.split_once('/'));
    let is_path = first_folder.is_some_and(|(it, _)| it.bytes().all(|b| b.is_ascii_lowercase()))
        || value.starts_with("./")
        || value.starts_with("~/");
    let is_url = ["http://", "https://", "file://"].iter().any(|start| value.starts_with(start));
    let is_switch = SWITCHES.iter().any(|word| value.eq_ignore_ascii_case(word));
    value.len() >= SHORTEST && !is_path && !is_url && !is_switch
}

/// Each run of the characters that names are made of.
fn words(text: &str) -> impl Iterator<Item = Span> {
    let is_of_a_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_of_a_name)?;
        end = text[start..].find(|c| !is_of_a_name(c)).map_or(text.len(), |length| start + length);
        Some(start..end)
    })
}

/// The start of `text` up to the first character that `ends` it, within a bound that no secret needs.
fn up_to(text: &str, ends: impl Fn(char) -> bool) -> &str {
    let text = &text[..text.floor_char_boundary(4096)];
    text.split(ends).next().unwrap_or_default()
}

/// The password of `://user:password@host` at `at`, or the token of `://token@host`.
fn url_password(text: &str, at: usize) -> Option<Span> {
    let rest = up_to(text[at..].strip_prefix("://")?, char::is_whitespace);
    let start = at + "://".len();
    let user = up_to(rest, |c| ":/".contains(c));
    let Some(after) = rest[user.len()..].strip_prefix(':') else {
        // A user's name is shorter than this, and is no secret.
        return user.rfind('@').filter(|&end| end >= 16).map(|end| start..start + end);
    };
    // People put `/` and `@` in a password as they are. But `:8080/@scope` is a port and a path.
    let first_at = after.find('@')?;
    let has_a_port =
        after[..first_at].split_once('/').is_some_and(|(it, _)| it.parse::<u16>().is_ok());
    let mut length = first_at + up_to(&after[first_at..], |c| c == '/').rfind('@')?;
    // What follows may be more of the password, unless it has the dot or the port of a host.
    if !up_to(&after[length..], |c| c == '/').contains(['.', ':']) {
        length = after.rfind('@')?;
    }
    let start = start + user.len() + 1;
    (length > 0 && !has_a_port && !user.starts_with('[')).then_some(start..start + length)
}

/// An AccessKey's id or secret, or the token of a temporary one, if `word` is that.
fn access_key(text: &str, word: Span) -> Option<Span> {
    let letters = &text[word.clone()];
    let count = |wanted: fn(&u8) -> bool| letters.bytes().filter(wanted).count();
    if letters.len() < 16 || count(u8::is_ascii_alphanumeric) < letters.len() {
        return None;
    }
    if letters.starts_with("CAIS") {
        let token =
            up_to(&text[word.start..], |c| !c.is_ascii_alphanumeric() && !"+/=%".contains(c));
        return Some(word.start..word.start + token.len());
    }
    let is_id = letters.starts_with("LTAI") || text[..word.start].ends_with("STS.");
    // A secret is 30 random letters and digits. The name of a Java class has fewer capitals.
    let is_secret = letters.len() == 30
        && count(u8::is_ascii_uppercase) + count(u8::is_ascii_digit) >= 8
        && count(u8::is_ascii_uppercase) > 0
        && count(u8::is_ascii_lowercase) > 0;
    (is_id || is_secret).then_some(word)
}

/// The value that `word` introduces with no `=` or `:`, in HTTP, SQL, XML, Redis or a list of arguments.
fn introduced_value(text: &str, word: Span) -> Option<Span> {
    let (before, name, after) = (&text[..word.start], &text[word.clone()], &text[word.end..]);
    let follows = |start: &str| {
        let end = before.get(before.len().saturating_sub(start.len())..);
        end.is_some_and(|it| it.eq_ignore_ascii_case(start))
    };
    let (opening, ends) = match name {
        "Bearer" | "Basic" if follows(": ") || follows("\"") || follows("'") => (" ", " \"'"),
        "requirepass" | "masterauth" if !after.starts_with(" \"") => (" ", " \"'"),
        "requirepass" | "masterauth" => (" \"", "\""),
        "BY" | "by" if follows("identified ") => (" '", "'"),
        _ if follows("<") && is_secret_name(name) => (">", "<"),
        _ if follows("'") && name.starts_with("--") && is_secret_name(name) => ("', '", "'"),
        _ => return None,
    };
    let value = up_to(after.strip_prefix(opening)?, |c| c.is_ascii_control() || ends.contains(c));
    let start = word.end + opening.len();
    // `Basic realm=` asks for a login, and has none.
    (may_be_secret(value) && !value.starts_with("realm")).then_some(start..start + value.len())
}

/// The value of `name=value`, `name: value`, `"name": "value"` or `--name value`.
fn named_value(text: &str, name: Span) -> Option<Span> {
    let (before, word) = (&text[..name.start], &text[name.clone()]);
    let after = text[name.end..].trim_start_matches(['"', '\'']);
    let (separator, rest) = match after.trim_start_matches(' ').split_at_checked(1) {
        Some((separator @ ("=" | ":"), rest)) => (separator, rest),
        _ if word.starts_with("--") && after.starts_with(' ') => (" ", after),
        _ => return None,
    };
    if before.ends_with('/') || !is_secret_name(word) {
        return None;
    }
    // In shell, `A= b` sets nothing and runs b.
    let is_tight = separator == "=" && after.starts_with('=');
    let rest = if is_tight { rest } else { rest.trim_start_matches(' ') };
    let start = text.len() - rest.len();
    let (start, value) = match rest.chars().next()? {
        quote @ ('"' | '\'') => (start + 1, up_to(&rest[1..], |c| c == quote || c == '\n')),
        _ if before.ends_with(['?', '&']) => {
            (start, up_to(rest, |c| c.is_whitespace() || "&\\'\"".contains(c)))
        }
        _ => {
            let value = up_to(rest, char::is_whitespace);
            let is_last = up_to(&rest[value.len()..], |c| c == '\n').trim().is_empty();
            // In `passwd: user unknown`, what follows the colon is a sentence.
            if separator == ":" && !is_last || separator == " " && value.starts_with('-') {
                return None;
            }
            let starts_a_line = before.trim_end_matches(' ').ends_with('\n');
            let more =
                if is_tight && starts_a_line { pasted_rest(&rest[value.len()..]) } else { 0 };
            (start, rest[..value.len() + more].trim_end_matches([';', ',', ')', '\'', '"']))
        }
    };
    may_be_secret(value).then_some(start..start + value.len())
}

/// How much of `rest` is still the password, where ROS has pasted one with a blank into `PW=...`.
/// The shell would take that for a program, and say that it has none of that name.
fn pasted_rest(rest: &str) -> usize {
    let word = up_to(rest.strip_prefix(' ').unwrap_or_default(), char::is_whitespace);
    let is_shell_code = word.starts_with(['#', '$', '"', '-']) || word.contains(['=', '/']);
    if word.contains(char::is_uppercase) && !is_shell_code { 1 + word.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_marks_a_secret_however_it_is_spelt() {
        let secrets = "DB_PASSWORD DBPASS rootPw MYSQL_PWD apiKey API_KEY_2 GITHUB_TOKEN sk \
            ALIBABA_CLOUD_ACCESS_KEY_SECRET requirepass --admin-password";
        let others = "PWD OLDPWD PATH SSH_AUTH_SOCK KEY_FILE KeyError TASK PasswordAuthentication";
        for name in secrets.split(' ').chain(others.split(' ')) {
            assert_eq!(is_secret_name(name), secrets.split(' ').any(|it| it == name), "{name}");
        }
    }

    #[test]
    fn a_secret_is_found_by_its_name_or_its_shape() {
        for (text, secret) in [
            ("export DB_PASSWORD='a b$c'; x", "a b$c"),
            ("PW=Q&Tulip9; x", "Q&Tulip9"),
            ("  password: hunter2\nuser: me", "hunter2"),
            (r#"{"user": "me", "apiKey": "hunter2"}"#, "hunter2"),
            ("join --token hunter2 --name a", "hunter2"),
            ("GET /a?token=hunter2&page=2", "hunter2"),
            ("fatal: 'https://me:p@ss@host/x' and", "p@ss"),
            ("mysql://root:a/b@db:3306/c@d", "a/b"),
            ("mysql://root:p@ss/w0rd@db/c", "p@ss/w0rd"),
            ("-H 'Authorization: Bearer a.b.c-d' x", "a.b.c-d"),
            ("Command '['db', '--password', 'hunter2']' returned", "hunter2"),
            ("<password>hunter2</password>", "hunter2"),
            ("near 'IDENTIFIED BY 'hunter2'' at", "hunter2"),
            (">>> 'requirepass hunter2 x'", "hunter2"),
            ("a\nDB_PASSWORD=Tu lip9Harbour\nb", "Tu lip9Harbour"),
            ("a\nPGPASSWORD=hunter2 psql", "hunter2"),
            ("redis://:pw@db", "pw"),
            ("git clone https://0123456789abcdef@host/a", "0123456789abcdef"),
            ("id LTAI5tMadeUpForTests0001.", "LTAI5tMadeUpForTests0001"),
            ("key is MadeUp0Secret1For2Tests3Only4x", "MadeUp0Secret1For2Tests3Only4x"),
        ] {
            assert_eq!(in_text(text), [secret], "{text}");
        }
    }

    #[test]
    fn the_words_of_an_error_are_left_alone() {
        for text in [
            "Access denied for user 'root'@'localhost' (using password: YES)",
            "passwd: user 'web' does not exist",
            "KeyError: 'region'",
            "UnsatisfiedDependencyException at http://registry:8080/@scope/a",
            "ssh://git@host/a gpgkey=https://host/a TLS_KEY=/etc/ssl/a.key PW=$1 TOKEN= install",
        ] {
            assert_eq!(in_text(text), [""; 0], "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_text_gives_spans_in_order(text in "(pw|key|--pw|://|[:=@/'\" é\n?&a]){0,30}") {
            let spans = spans(&text);
            prop_assert!(spans.iter().all(|span| text.get(span.clone()).is_some()));
            prop_assert!(spans.is_sorted_by(|a, b| a.end <= b.start));
        }
    }
}

//! The names of variables and files in shell text, and how to quote one.

pub fn is_in_a_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The variable that a word such as `name=value` or `name[1]+=value` sets.
pub fn assigned_name(word: &[u8]) -> Option<&str> {
    let (name, rest) = word.split_at(word.iter().take_while(|&&byte| is_in_a_name(byte)).count());
    let is_element = rest.starts_with(b"[") && rest.windows(2).any(|it| it == b"]=" || it == b"]+");
    let is_set = rest.starts_with(b"=") || rest.starts_with(b"+=") || is_element;
    str::from_utf8(name).ok().filter(|_| is_set && !name.first().is_none_or(u8::is_ascii_digit))
}

/// The name in each `$NAME` and `${NAME` of `code`.
pub fn read_variables(code: &[u8]) -> impl Iterator<Item = &str> {
    names(code, |before, _| before.ends_with(b"$") || before.ends_with(b"${"))
}

/// The name in each `NAME=` of `code`.
pub fn set_variables(code: &[u8]) -> impl Iterator<Item = &str> {
    names(code, |_, after| after.starts_with(b"="))
}

/// The names that are `wanted`, given what stands before and after them.
fn names(code: &[u8], wanted: fn(&[u8], &[u8]) -> bool) -> impl Iterator<Item = &str> {
    let mut end = 0;
    code.split(|&byte| !is_in_a_name(byte)).filter_map(move |word| {
        let is_wanted = wanted(&code[..end], &code[end + word.len()..]);
        end += word.len() + 1;
        (is_wanted && !word.first()?.is_ascii_digit()).then(|| str::from_utf8(word).ok())?
    })
}

/// The last part of a path.
pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// `text` as one word, which the shell takes as it is.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

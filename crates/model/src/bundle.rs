//! A template of several files, as one text that can be stored, edited and pointed into.
//!
//! Each of its own lines starts with the control character FS. The first says where the files came
//! from. `+NAME` is followed by a file and a line end, and `-NAME` names a file or a folder that was left out.

use crate::error::Position;
use crate::source::Source;

pub const MAX_BYTES: usize = 2 << 20;
pub const MAX_FILES: usize = 1000;

const MARK: char = '\u{1c}';
const NEXT: &str = "\n\u{1c}";

pub struct Packed<'a> {
    pub name: &'a str,
    /// Its offset in the bundle, and its text. `None` if it was left out.
    pub content: Option<(usize, &'a str)>,
}

pub fn is_one(bytes: &[u8]) -> bool {
    bytes.first() == Some(&(MARK as u8))
}

/// Where its files came from. `None` if `bytes` are no bundle.
pub fn origin(bytes: &[u8]) -> Option<&str> {
    let line = bytes.strip_prefix(&[MARK as u8])?.split(|&byte| byte == b'\n').next()?;
    str::from_utf8(line).ok()
}

pub fn can_hold(text: &str) -> bool {
    !text.contains([MARK, '\0'])
}

pub fn pack<'a>(
    origin: &str,
    files: impl Iterator<Item = (&'a String, &'a Option<String>)>,
) -> String {
    let mut bundle = format!("{MARK}{origin}");
    bundle.extend(files.filter(|(name, _)| !name.contains(char::is_control)).map(
        |(name, text)| match text {
            Some(text) => format!("{NEXT}+{name}\n{text}"),
            None => format!("{NEXT}-{name}"),
        },
    ));
    bundle
}

pub fn files(bundle: &str) -> impl Iterator<Item = Packed<'_>> {
    bundle.split(NEXT).skip(1).filter_map(move |part| match part.strip_prefix('+') {
        Some(file) => {
            let (name, text) = file.split_once('\n')?;
            Some(Packed {
                name,
                content: Some((text.as_ptr().addr() - bundle.as_ptr().addr(), text)),
            })
        }
        None => Some(Packed { name: part.strip_prefix('-')?, content: None }),
    })
}

/// The name and the bytes of each file, as it was read or edited. `None` if `template` is no bundle.
pub fn unpack(template: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    let bundle = str::from_utf8(template).ok().filter(|_| is_one(template))?;
    Some(files(bundle).filter_map(|it| Some((it.name, it.content?.1.as_bytes()))).collect())
}

/// Which file each line of a template belongs to.
#[derive(Default)]
pub struct Places(Vec<(usize, String)>);

impl Places {
    pub fn of(template: &[u8]) -> Self {
        let source = is_one(template).then(|| Source::decode_within(template, usize::MAX).ok());
        source.flatten().map(|it| Self::of_source(&it)).unwrap_or_default()
    }

    pub fn of_source(source: &Source) -> Self {
        let start = |it: Packed| Some((source.position(it.content?.0).line, it.name.to_owned()));
        let bundle = if is_one(source.text().as_bytes()) { source.text() } else { "" };
        Self(files(bundle).filter_map(start).collect())
    }

    /// The file's name, if the template is a bundle, and the position in that file.
    pub fn locate(&self, position: Position) -> (Option<&str>, Position) {
        match self.0.iter().rfind(|(first, _)| *first <= position.line) {
            Some((first, name)) => {
                (Some(name), Position { line: position.line - first + 1, ..position })
            }
            None => (None, position),
        }
    }
}

//! The `bootcmd`, `write_files` and `runcmd` of a #cloud-config.

use std::path::PathBuf;

use ros_yaml::{Kind, Node, Scalar, Style};

use crate::error::Error;
use crate::packing::{Gunzip, decode_base64};
use crate::yaml::{self, BINARY};

const FILE_KEYS: [&str; 7] =
    ["path", "content", "encoding", "permissions", "owner", "append", "defer"];

#[derive(Default)]
pub struct CloudConfig {
    /// In the order in which they are written.
    pub sections: Vec<Section>,
}

/// One key of a cloud-config.
pub struct Section {
    pub key: String,
    pub(crate) value: Node,
}

/// An entry of `bootcmd` or `runcmd`.
pub enum Command {
    Shell(Scalar),
    /// A program and its arguments.
    Words(Vec<Scalar>),
}

/// An entry of `write_files`.
#[derive(Debug, PartialEq)]
pub struct FileToWrite {
    pub path: PathBuf,
    pub content: Vec<u8>,
    /// The content as it is written, unless it is encoded.
    pub plain: Option<Scalar>,
    pub mode: u32,
    /// `user` or `user:group`.
    pub owner: Option<String>,
    pub append: bool,
    pub is_deferred: bool,
    /// Its mode is a bare number, which cloud-init takes as decimal: 420 is 0644, and 644 is 01204.
    pub is_mode_decimal: bool,
    /// The first key that we do not know.
    pub unknown_key: Option<String>,
}

impl CloudConfig {
    pub fn parse(data: &[u8]) -> Result<Self, Error> {
        let Some(root) = yaml::parse(data)? else { return Ok(Self::default()) };
        let entries = root.as_map().ok_or(Error::NotAMapping)?.clone().into_iter();
        Ok(Self { sections: entries.map(|(key, it)| Section { key, value: it.value }).collect() })
    }

    pub fn section(&self, key: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.key == key)
    }
}

impl Section {
    /// The byte offset at which its value starts.
    pub fn at(&self) -> usize {
        self.value.at
    }

    /// Every key and text in it, a line each.
    pub fn flattened(&self) -> String {
        let mut all = String::new();
        self.value.walk(&mut |node| {
            let keys = node.entries().map(|(key, _)| key);
            keys.chain(node.as_str()).for_each(|text| all.extend([text, "\n"]));
        });
        all
    }

    /// Its entries, read as those of `bootcmd` or `runcmd`.
    pub fn commands(&self) -> Result<Vec<Command>, Error> {
        let read = |(number, item): (usize, &Node)| match &item.kind {
            Kind::Null => Ok(Command::Shell(Scalar::default())),
            Kind::Text(line) => Ok(Command::Shell(Scalar::clone(line))),
            Kind::List(words) => {
                let words: Option<_> = words.iter().map(|word| word.as_scalar().cloned()).collect();
                words
                    .map(Command::Words)
                    .ok_or_else(|| self.fault(number, "each word must be text"))
            }
            _ => Err(Error::NotACommand { key: self.key.clone(), number, at: item.at }),
        };
        (1..).zip(self.items()?).map(read).collect()
    }

    /// The same, each as a line of shell.
    pub fn shell_lines(&self) -> Result<Vec<String>, Error> {
        let line = |(number, command)| match command {
            Command::Shell(line) => Ok(line.text),
            Command::Words(words) => shlex::try_join(words.iter().map(|word| word.text.as_str()))
                .map_err(|error| self.fault(number, &error.to_string())),
        };
        (1..).zip(self.commands()?).map(line).collect()
    }

    /// The first command that YAML reads as a number or a boolean. cloud-init then runs none.
    pub fn first_that_is_no_text(&self) -> Option<&Scalar> {
        const BOOLEANS: [&str; 6] = ["true", "false", "yes", "no", "on", "off"];
        let is_no_text = |it: &&Scalar| {
            let is_a_number =
                it.text.parse::<f64>().is_ok() && !it.text.contains(char::is_alphabetic);
            it.quote.is_none()
                && (is_a_number || BOOLEANS.contains(&it.text.to_ascii_lowercase().as_str()))
        };
        self.items().ok()?.iter().filter_map(Node::as_scalar).find(is_no_text)
    }

    /// Those of `write_files` that have a path, which are all that cloud-init writes, and how many have none.
    pub fn files_with_paths(
        &self,
        gunzip: &mut Gunzip,
    ) -> Result<(Vec<Result<FileToWrite, Error>>, usize), Error> {
        let items = (1..)
            .zip(self.items()?)
            .filter(|(_, it)| it.get("path").is_some() || it.as_map().is_none());
        let files = Vec::from_iter(
            items.map(|(number, item)| file(item, gunzip).map_err(|why| self.fault(number, &why))),
        );
        let skipped = self.items()?.len() - files.len();
        Ok((files, skipped))
    }

    /// Its entries, read as those of `write_files`.
    pub fn files(&self, gunzip: &mut Gunzip) -> Result<Vec<FileToWrite>, Error> {
        let read = |(number, item)| file(item, gunzip).map_err(|why| self.fault(number, &why));
        (1..).zip(self.items()?).map(read).collect()
    }

    fn items(&self) -> Result<&[Node], Error> {
        match &self.value.kind {
            Kind::List(items) => Ok(items),
            Kind::Null => Ok(&[]),
            _ => Err(Error::NotAList(self.key.clone())),
        }
    }

    fn fault(&self, number: usize, why: &str) -> Error {
        Error::Entry { key: self.key.clone(), number, why: why.into() }
    }
}

fn file(item: &Node, gunzip: &mut Gunzip) -> Result<FileToWrite, String> {
    let fields = item.as_map().ok_or("it must be a mapping with a path")?;
    let get = |name: &str| item.get(name);
    let text = |name: &str| get(name).and_then(Node::as_str);
    let is_set = |name: &str| {
        text(name).is_some_and(|v| ["true", "yes", "on", "1"].contains(&&*v.to_ascii_lowercase()))
    };
    let path = text("path").ok_or("it has no path")?;

    let unbase64 = |bytes: &[u8]| decode_base64(bytes).ok_or("its base64 is broken");
    let mut unzip = |bytes: &[u8]| gunzip.unpack(bytes).map_err(|error| error.to_string());
    let written =
        match get("content").map(|it| (it.as_str(), it.get(BINARY).and_then(Node::as_str))) {
            None => Vec::new(),
            Some((Some(content), _)) => content.into(),
            Some((_, Some(encoded))) => unbase64(encoded.as_bytes())?,
            Some(_) => return Err("its content must be text".into()),
        };
    let content = match text("encoding").unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "" | "text/plain" => written,
        "b64" | "base64" => unbase64(&written)?,
        "gz" | "gzip" => unzip(&written)?,
        "gz+b64" | "gz+base64" | "gzip+b64" | "gzip+base64" => unzip(&unbase64(&written)?)?,
        other => return Err(format!("unknown encoding {other:?}")),
    };

    let style = get("permissions").and_then(|it| Some(it.written.as_ref()?.style));
    let is_mode_decimal =
        style == Some(Style::Plain) && text("permissions").is_some_and(|it| !it.starts_with('0'));
    let digits = text("permissions").unwrap_or("644").trim_start_matches("0o");
    let mode = u32::from_str_radix(digits, if is_mode_decimal { 10 } else { 8 }).ok();
    let mode = mode.filter(|&mode| mode <= 0o7777);
    let mut keys = fields.keys();
    Ok(FileToWrite {
        path: path.into(),
        plain: get("content")
            .and_then(Node::as_scalar)
            .filter(|it| it.text.as_bytes() == content)
            .cloned(),
        content,
        mode: mode.ok_or("its permissions are not a mode such as '0644'")?,
        owner: text("owner").map(String::from),
        append: is_set("append"),
        is_deferred: is_set("defer"),
        is_mode_decimal,
        unknown_key: keys.find(|key| !FILE_KEYS.contains(&key.as_str())).cloned(),
    })
}

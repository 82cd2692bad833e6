//! A #cloud-config-archive: the parts of a multipart, written as a YAML list.

use ros_yaml::Node;

use crate::MAX_PARTS;
use crate::error::Error;
use crate::form::Form;
use crate::mime::Part;
use crate::yaml;

pub fn archive_parts(data: &[u8]) -> Result<Vec<Part>, Error> {
    let root = yaml::parse(data)?;
    let Some(entries) = root.as_ref().and_then(Node::as_list) else {
        return Err(Error::NotAList("the archive".into()));
    };
    if entries.len() > MAX_PARTS {
        return Err(Error::TooManyParts);
    }
    let part = |(number, entry): (usize, &Node)| {
        let text = |key| entry.get(key).and_then(Node::as_str).map(String::from);
        let content =
            entry.as_str().map(String::from).or_else(|| text("content")).unwrap_or_default();
        let unmarked =
            if Form::of(content.as_bytes()) == Form::Unknown { "cloud-config" } else { "" };
        Part {
            name: text("filename").unwrap_or_else(|| format!("part-{number:03}")),
            subtype: text("type")
                .and_then(|it| Some(it.split_once('/')?.1.to_ascii_lowercase()))
                .unwrap_or(unmarked.into()),
            data: content.into_bytes(),
            is_broken: false,
            merge_type: text("Merge-Type"),
        }
    };
    Ok((1..).zip(entries).map(part).collect())
}

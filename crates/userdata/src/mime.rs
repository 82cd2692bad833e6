//! The parts of a MIME multipart.

use mail_parser::{Encoding, MessageParser, MessagePart, MimeHeaders};

use crate::MAX_PARTS;
use crate::error::Error;
use crate::packing::decode_base64;

#[derive(Default)]
pub struct Part {
    /// Its file name, or else `part-001` and so on.
    pub name: String,
    /// In lower case.
    pub subtype: String,
    pub data: Vec<u8>,
    /// Its boundary or its encoding is, so `data` is a guess.
    pub is_broken: bool,
    /// Its Merge-Type header.
    pub merge_type: Option<String>,
}

/// Whether `data` opens with headers, of which `name` is one. A script that writes mail does not.
pub fn opens_with_header(data: &[u8], name: &str) -> bool {
    let data = data.trim_ascii_start();
    let start = String::from_utf8_lossy(&data[..data.len().min(4096)]).to_ascii_lowercase();
    let mut headers = start.lines().take_while(|line| !line.is_empty()).peekable();
    let is_header = |line: &&str| line.split_once(':').is_some_and(|(name, _)| !name.contains(' '));
    !data.starts_with(b"#!")
        && headers.peek().is_some_and(|line| is_header(line) || line.starts_with("from "))
        && headers.any(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(':')))
}

pub fn parts(data: &[u8]) -> Result<Vec<Part>, Error> {
    let data = data.trim_ascii_start();
    let message = MessageParser::default().parse(data).ok_or(Error::Mime)?;
    let leaves = message.parts.iter().filter(|part| !part.is_multipart());
    if leaves.clone().count() > MAX_PARTS {
        return Err(Error::TooManyParts);
    }
    Ok((1..).zip(leaves).map(|(number, part)| read(data, number, part)).collect())
}

fn read(message: &[u8], number: usize, part: &MessagePart<'_>) -> Part {
    let (family, subtype) = part
        .content_type()
        .map_or(("", ""), |declared| (declared.ctype(), declared.subtype().unwrap_or_default()));
    // The parser turns text into UTF-8, which would ruin gzip and scripts in other charsets.
    let raw = message.get(part.offset_body as usize..part.offset_end as usize);
    Part {
        name: part.attachment_name().map_or_else(|| format!("part-{number:03}"), str::to_owned),
        merge_type: part
            .headers
            .iter()
            .find(|it| it.name().to_ascii_lowercase().trim_start_matches("x-") == "merge-type")
            .and_then(|it| it.value.as_text())
            .map(str::to_owned),
        subtype: subtype.to_ascii_lowercase(),
        data: match (part.encoding, raw) {
            (Encoding::None, Some(raw)) => raw.to_vec(),
            (Encoding::Base64, Some(raw)) => decode_base64(raw).unwrap_or(part.contents().into()),
            _ => part.contents().to_vec(),
        },
        is_broken: part.is_encoding_problem || family.eq_ignore_ascii_case("multipart"),
    }
}

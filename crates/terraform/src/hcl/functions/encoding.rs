//! Functions that encode, decode and hash.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_model::Source;
use serde_json::Value as Json;
use sha2::Digest;

use super::call::{Call, Function};
use crate::hcl::problem::{Result, lacking, wrong};
use crate::hcl::value::{Value, check_weight};

pub(super) const ALL: &[Function] = &[
    Function("base64decode", 1..=1, |it| {
        let text = it[0].to_text()?;
        let bytes =
            decode_base64(text.as_str()).ok_or_else(|| wrong("the string is not Base64"))?;
        let decoded =
            String::from_utf8(bytes).map_err(|_| wrong("what it encodes is not UTF-8 text"))?;
        text.plain().map_or_else(|| it.text(decoded), |plain| Ok(plain.clone().into()))
    }),
    Function("base64encode", 1..=1, |it| {
        let text = it[0].to_text()?;
        check_weight(text.as_str().len() / 3 * 4).map(|()| text.encoded(it.at).into())
    }),
    Function("base64gzip", 1..=1, |it| {
        let text = it[0].to_text()?;
        Ok(text.packed(&gzip(text.as_str()), it.at).into())
    }),
    Function("jsondecode", 1..=1, |it| {
        let json =
            serde_json::from_str(&it.string(0)?).map_err(|_| wrong("the string is not JSON"))?;
        Value::from_json(&json, it.at)
    }),
    Function("jsonencode", 1..=1, |it| it.text(json_text(&it[0].to_json()?))),
    Function("md5", 1..=1, hash::<md5::Md5>),
    Function("sha1", 1..=1, hash::<sha1::Sha1>),
    Function("sha256", 1..=1, hash::<sha2::Sha256>),
    Function("sha512", 1..=1, hash::<sha2::Sha512>),
    Function("urlencode", 1..=1, |it| {
        let pair = serde_urlencoded::to_string([("", it.string(0)?)]).unwrap_or_default();
        it.text(pair[1..].replace('*', "%2A").replace("%7E", "~"))
    }),
    Function("yamldecode", 1..=1, |it| {
        let node = Source::decode(it.string(0)?.as_bytes())
            .and_then(|it| it.tree(ros_yaml::standard_tags));
        // Ours is the reader of ROS's YAML, which refuses a little more.
        Value::from_json(
            &node.map_err(|_| lacking("yamldecode cannot read this string here"))?.to_json(),
            it.at,
        )
    }),
    Function("yamlencode", 1..=1, |it| {
        let mut text = String::new();
        write_yaml(&it[0].to_json()?, 0, &mut text);
        it.text(text)
    }),
];

/// As Go does it: with padding, and with line ends ignored.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()
}

fn hash<Hasher: Digest>(call: &Call) -> Result<Value> {
    call.text(hex::encode(Hasher::digest(call.string(0)?)))
}

/// Go escapes what is special in HTML.
pub(super) fn json_text(json: &Json) -> String {
    let special = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    special
        .into_iter()
        .fold(json.to_string(), |text, it| text.replace(it, &format!("\\u{:04x}", it as u32)))
}

/// `text` ends where the value starts. Terraform folds long strings too, which changes no meaning.
fn write_yaml(json: &Json, indent: usize, text: &mut String) {
    let margin = |nth| " ".repeat(if nth == 0 { 0 } else { indent });
    match json {
        Json::Array(items) if !items.is_empty() => {
            for (nth, item) in items.iter().enumerate() {
                *text += &format!("{}- ", margin(nth));
                write_yaml(item, indent + 2, text);
            }
        }
        Json::Object(map) if !map.is_empty() => {
            for (nth, (key, item)) in map.iter().enumerate() {
                *text += &format!("{}{}:", margin(nth), Json::from(key.as_str()));
                let inner = if item.is_array() { indent } else { indent + 2 };
                let is_nested = item.as_array().is_some_and(|it| !it.is_empty())
                    || item.as_object().is_some_and(|it| !it.is_empty());
                *text += &if is_nested { format!("\n{}", " ".repeat(inner)) } else { " ".into() };
                write_yaml(item, inner, text);
            }
        }
        Json::String(lines) if is_fit_for_a_block(lines) => {
            *text += if lines.ends_with('\n') { "|\n" } else { "|-\n" };
            let line = |it: &str| {
                format!("{}{it}\n", " ".repeat(if it.is_empty() { 0 } else { indent.max(2) }))
            };
            text.extend(lines.lines().map(line));
        }
        scalar => *text += &format!("{scalar}\n"),
    }
}

fn is_fit_for_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.ends_with(' ')
        && !text.contains(" \n")
        && !text.contains(|it: char| it.is_control() && it != '\n')
}

pub(crate) fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(text.as_bytes()).and_then(|()| packer.finish()).expect("it writes to memory")
}

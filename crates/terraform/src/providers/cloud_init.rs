//! `cloudinit_config`, which joins its parts as MIME multipart.

use ros_model::Text;

use super::arguments::Arguments;
use crate::hcl::functions::gzip;
use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::Value;

pub(super) fn rendered(it: &dyn Arguments) -> Result<Text> {
    let boundary = it.text("boundary")?.unwrap_or("MIMEBOUNDARY".into());
    let parts = it.read("part", |all| all.items()?.iter().map(part).collect::<Result<Vec<_>>>())?;
    let parts = parts.ok_or_else(|| wrong("a part is required"))?;
    let own = |text: String| Text::computed(text, 0);
    let mut whole = own(format!(
        "Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\r\n"
    ));
    for (headers, content) in &parts {
        whole.push(&own(format!("\r\n--{boundary}\r\n{headers}\r\n")));
        whole.push(content);
    }
    whole.push(&own(format!("\r\n--{boundary}--\r\n")));
    let bytes = match ["gzip", "base64_encode"].map(|key| it.flag(key).map(|it| it != Some(false)))
    {
        [Err(problem), _] | [_, Err(problem)] => return Err(problem),
        [Ok(true), Ok(false)] => return Err(wrong("with gzip, base64_encode must be true")),
        [_, Ok(false)] => return Ok(whole),
        [Ok(true), _] => gzip(whole.as_str()),
        _ => whole.as_str().into(),
    };
    // One part that says by itself what it is can be checked and guarded as it is written.
    let is_plain =
        |text: &Text| ["#!", "#cloud-config"].iter().any(|it| text.as_str().starts_with(it));
    let plain = match &parts[..] {
        [(_, content)] if is_plain(content) => content,
        _ => &whole,
    };
    Ok(plain.packed(&bytes, 0))
}

/// Its headers and its content.
fn part(block: &Value) -> Result<(String, Text)> {
    let field = |key| block.field(key).ok().flatten();
    let text = |key| field(key).map(Value::to_string).transpose();
    let mut headers = String::new();
    headers.extend(
        text("filename")?
            .map(|it| format!("Content-Disposition: attachment; filename=\"{it}\"\r\n")),
    );
    let r#type = text("content_type")?.unwrap_or("text/plain".into());
    headers += &format!(
        "Content-Transfer-Encoding: 7bit\r\nContent-Type: {type}\r\nMime-Version: 1.0\r\n"
    );
    headers.extend(text("merge_type")?.map(|it| format!("X-Merge-Type: {it}\r\n")));
    let content = field("content").ok_or_else(|| wrong("each part needs a content"))?;
    Ok((headers, (*content.to_text()?).clone()))
}

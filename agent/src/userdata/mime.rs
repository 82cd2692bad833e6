//! The parts of a MIME multipart.

use anyhow::{Context, Result, ensure};
use mail_parser::{Encoding, MessageParser, MimeHeaders};
use ros_signal::text;

use super::{MAX_STEPS, Planner, decode_base64};

/// Whether `content` opens with headers that declare MIME. A script that writes mail does not.
pub(super) fn is_message(content: &[u8], emulate: bool) -> bool {
    let start = text::clean(&content[..content.len().min(4096)]).to_ascii_lowercase();
    let mut headers = start.lines().take_while(|line| !line.is_empty()).peekable();
    let is_header = |line: &&str| line.split_once(':').is_some_and(|(name, _)| !name.contains(' '));
    let opens = !content.starts_with(b"#!")
        && headers.peek().is_some_and(|l| is_header(l) || l.starts_with("from "));
    let declares = |line: &str| {
        line.starts_with("mime-version:") || !emulate && line.starts_with("content-type:")
    };
    opens && headers.any(declares)
}

pub(super) fn add(planner: &mut Planner, content: &[u8], depth: usize) -> Result<()> {
    let message = MessageParser::default().parse(content).context("its MIME is broken")?;
    let leaves = message.parts.iter().filter(|part| !part.is_multipart());
    ensure!(leaves.clone().count() <= MAX_STEPS, "it has more than {MAX_STEPS} parts");
    let mut skipped = None;
    for (index, part) in leaves.enumerate() {
        let numbered = || format!("part-{:03}", index + 1);
        let label = part.attachment_name().map_or_else(numbered, |name| text::one_line(name, 60));
        let (family, kind) = part.content_type().map_or(("", ""), |declared| {
            (declared.ctype(), declared.subtype().unwrap_or_default())
        });
        let broken = part.is_encoding_problem || family.eq_ignore_ascii_case("multipart");
        // The parser turns text into UTF-8, which would ruin gzip and scripts in other charsets.
        let raw = content.get(part.offset_body as usize..part.offset_end as usize);
        let data = match (part.encoding, raw) {
            (Encoding::None, Some(raw)) => raw.to_vec(),
            (Encoding::Base64, Some(raw)) => decode_base64(raw).unwrap_or(part.contents().into()),
            _ => part.contents().to_vec(),
        };
        let added = if broken && !planner.emulate {
            Err(anyhow::anyhow!("its MIME boundary or encoding is broken"))
        } else {
            planner.add(&data, &label, &kind.to_ascii_lowercase(), depth + 1)
        };
        match added.context(label) {
            Err(error) if planner.emulate => {
                planner.plan.warnings.push(format!("{error:#}"));
                skipped.get_or_insert(error);
            }
            other => other?,
        }
    }
    skipped.filter(|_| planner.plan.steps.is_empty()).map_or(Ok(()), Err)
}

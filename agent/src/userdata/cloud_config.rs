//! The `bootcmd`, `write_files` and `runcmd` of a #cloud-config.

use anyhow::{Context, Result, bail, ensure};
use ros_signal::text;

use super::yaml::{self, Node};
use super::{Action, FileToWrite, OMITTED, Planner, Stage, decode_base64};

pub(super) fn add(planner: &mut Planner, content: &[u8]) -> Result<()> {
    let source = str::from_utf8(content).context("its #cloud-config is not UTF-8")?;
    let entries = match yaml::parse(source).context("its #cloud-config is not valid YAML")? {
        Node::Map(entries) => entries,
        Node::Null => Vec::new(),
        _ => bail!("its #cloud-config is not a mapping of keys"),
    };
    let mut others = Vec::new();
    for (key, value) in &entries {
        let stages: &[Stage] = match key.as_str() {
            "bootcmd" => &[Stage::Bootcmd],
            "runcmd" => &[Stage::Runcmd],
            "write_files" => &[Stage::Files, Stage::DeferredFiles],
            other => {
                others.push(other);
                continue;
            }
        };
        if planner.emulate {
            // In cloud-init a later list replaces an earlier one.
            planner.plan.steps.retain(|step| !stages.contains(&step.stage));
        }
        let items = match value {
            Node::List(items) => items.as_slice(),
            Node::Null => continue,
            _ => bail!("{key} must be a list"),
        };
        let entry = |index: usize| format!("{key} entry {}", index + 1);
        if key == "write_files" {
            for (index, item) in items.iter().enumerate() {
                add_file(planner, item).with_context(|| entry(index))?;
            }
        } else {
            let lines =
                items.iter().enumerate().map(|(i, item)| line(item).with_context(|| entry(i)));
            let lines = lines.collect::<Result<Vec<_>>>()?;
            let body = if planner.emulate { lines.join("\n") } else { checked(key, &lines)? };
            planner.push(key, stages[0], Action::Run(format!("#!/bin/sh\n{body}\n").into()));
        }
    }
    if !others.is_empty() {
        let keys = text::one_line(&others.join(", "), 300);
        planner.plan.warnings.push(format!("{OMITTED}: {keys}"));
    }
    Ok(())
}

/// A text is shell; a list is a program and its arguments.
fn line(item: &Node) -> Result<String> {
    match item {
        Node::Null => Ok(String::new()),
        Node::Text(line) | Node::Decimal(line) => Ok(line.clone()),
        Node::List(words) => {
            let words: Option<Vec<_>> = words.iter().map(Node::text).collect();
            Ok(shlex::try_join(words.context("each word must be text")?)?)
        }
        _ => bail!("it is not a command; one that holds ': ' needs quotes"),
    }
}

/// One shell for all entries, so that `cd` and variables carry over, which stops at the first
/// command that fails. Each entry has an `eval` of its own, because `set -e` alone misses `a && b`.
fn checked(key: &str, lines: &[String]) -> Result<String> {
    let (mut gather, mut run) = (String::from(include_str!("entries.sh")), String::new());
    for (n, line) in (1..).zip(lines) {
        let last = if n == lines.len() { " last" } else { "" };
        gather += &format!("ros_agent_add {n} {}{last}\n", shlex::try_quote(line)?);
        run += &format!(
            "ros_agent_at=${{ros_agent_at_{n}-}}; eval \"${{ros_agent_text_{n}-}}\"; ros_agent_check $?\n"
        );
    }
    Ok(format!("{gather}trap 'ros_agent_report $? {key}' EXIT\nset -e\n{run}"))
}

fn add_file(planner: &mut Planner, item: &Node) -> Result<()> {
    let Node::Map(fields) = item else { bail!("it must be a mapping with a path") };
    let get = |name: &str| fields.iter().rfind(|(key, _)| key == name).map(|(_, value)| value);
    let text = |name: &str| get(name).and_then(Node::text);
    let is_set = |name: &str| {
        text(name).is_some_and(|v| ["true", "yes", "on", "1"].contains(&&*v.to_ascii_lowercase()))
    };
    let known = ["path", "content", "encoding", "permissions", "owner", "append", "defer"];
    if let Some((key, _)) = fields.iter().find(|(key, _)| !known.contains(&key.as_str())) {
        ensure!(planner.emulate, "the key {:?} is not supported", text::one_line(key, 40));
    }
    let path = text("path").context("it has no path")?;

    let unbase64 = |bytes: &[u8]| decode_base64(bytes).context("its base64 is broken");
    let content = match get("content") {
        None | Some(Node::Null) => Vec::new(),
        Some(Node::Text(content) | Node::Decimal(content)) => content.clone().into_bytes(),
        Some(Node::Binary(content)) => unbase64(content.as_bytes())?,
        Some(_) => bail!("its content must be text"),
    };
    let content = match text("encoding").unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "" | "text/plain" => content,
        "b64" | "base64" => unbase64(&content)?,
        "gz" | "gzip" => planner.gunzip(&content)?,
        "gz+b64" | "gz+base64" | "gzip+b64" | "gzip+base64" => {
            planner.gunzip(&unbase64(&content)?)?
        }
        other => bail!("unknown encoding {other:?}"),
    };
    let permissions = text("permissions").unwrap_or("644");
    // cloud-init takes a number as YAML has read it, so 420 is 0644, and 644 is 01204.
    let is_decimal = matches!(get("permissions"), Some(Node::Decimal(_)));
    let mode =
        u32::from_str_radix(permissions.trim_start_matches("0o"), if is_decimal { 10 } else { 8 });
    let mode = mode
        .ok()
        .filter(|&mode| mode <= 0o7777)
        .context("its permissions are not a mode such as '0644'")?;
    if is_decimal {
        planner.plan.warnings.push(format!(
            "permissions: {permissions} is decimal, as in cloud-init, and gives mode 0{mode:o}; \
             write an octal mode in quotes"
        ));
    }

    let owner = text("owner").map(String::from);
    let file = FileToWrite { path: path.into(), content, mode, owner, append: is_set("append") };
    let stage = if is_set("defer") { Stage::DeferredFiles } else { Stage::Files };
    planner.push("write_files", stage, Action::Write(file));
    Ok(())
}

//! The `bootcmd`, `write_files` and `runcmd` of a #cloud-config.

use anyhow::{Context, Result, bail, ensure};
use ros_signal::text;

use super::yaml::{self, Node};
use super::{Action, FileToWrite, Planner, Stage, decode_base64};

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
        planner.plan.warnings.push(format!("left to cloud-init, not applied: {keys}"));
    }
    Ok(())
}

/// A text is shell; a list is a program and its arguments.
fn line(item: &Node) -> Result<String> {
    match item {
        Node::Null => Ok(String::new()),
        Node::Text(line) => Ok(line.clone()),
        Node::List(words) => {
            let words: Option<Vec<_>> = words.iter().map(Node::text).collect();
            Ok(shlex::try_join(words.context("each word must be text")?)?)
        }
        _ => bail!("it is not a command; one that holds ': ' needs quotes"),
    }
}

/// One shell for all entries, so that `cd` and variables carry over, which stops at the first that
/// fails. `set -e` would miss `a && b`, so it serves only where an `if` or a loop spans entries.
fn checked(key: &str, lines: &[String]) -> Result<String> {
    let mut each_is_whole = String::from("true");
    let mut one_by_one = String::new();
    for (index, line) in lines.iter().enumerate() {
        let line = shlex::try_quote(line)?;
        each_is_whole += &format!(" && /bin/sh -n -c -- {line}");
        one_by_one += &format!("eval {line}\nros_agent_check $? {}\n", index + 1);
    }
    let all = lines.join("\n");
    let all = shlex::try_quote(&all)?;
    Ok(format!(
        "ros_agent_check() {{ [ $1 = 0 ] || {{ echo \"{key} entry $2 exited with $1\" >&2; exit $1; }}; }}\n\
         if {{ {each_is_whole}; }} 2>/dev/null; then :\n{one_by_one}else\nset -e\neval {all}\nfi"
    ))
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
        Some(Node::Text(content)) => content.clone().into_bytes(),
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
    let mode =
        u32::from_str_radix(text("permissions").unwrap_or("644").trim_start_matches("0o"), 8);
    let mode = mode.ok().filter(|&mode| mode <= 0o7777).context("its permissions are not octal")?;

    let owner = text("owner").map(String::from);
    let file = FileToWrite { path: path.into(), content, mode, owner, append: is_set("append") };
    let stage = if is_set("defer") { Stage::DeferredFiles } else { Stage::Files };
    planner.push("write_files", stage, Action::Write(file));
    Ok(())
}

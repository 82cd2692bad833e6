//! `--add-wait`: gives a Sync command a handle, a condition and a last line that signals.
//!
//! It is then a script like any other with a handle, so its guard's FAILURE is the stack's reason.

use std::collections::{BTreeMap, BTreeSet};

use ros_check::survey::ScriptFacts;
use ros_template::Template;
use ros_template::inspect::{Functions, Node, Style};
use serde_json::{Value, json};

use crate::corrections::{AddedLines, Corrected};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::hazards;
use crate::quoting::{Quoting, escaped};
use crate::spot::{line_start, path_to};

/// More than the largest margin of a wait, so that the command's own deadline stays the first.
const SPARE_SECONDS: u32 = 300;
const LONGEST_WAIT: u32 = 43_200;
const LAST_LINES: &str = include_str!("forms/last-lines.sh.in");

/// Gives why, for each resource that can have none.
pub(crate) fn add_all(
    draft: &mut Draft,
    corrections: &mut Vec<Corrected>,
    added_lines: &mut AddedLines,
) -> BTreeMap<String, String> {
    let (mut refusals, mut seen) = (BTreeMap::new(), BTreeSet::new());
    let is_new = |&at: &usize| {
        is_wanted(&draft.scripts[at]) && seen.insert(draft.scripts[at].resource.clone())
    };
    let wanted = Vec::from_iter((0..draft.scripts.len()).filter(is_new));
    // All are tried at once. If that fails, each half is tried in turn.
    let mut batches = vec![&wanted[..]];
    while let Some(batch) = batches.pop().filter(|it| !it.is_empty()) {
        let (source, scripts) = (draft.template.source(), draft.scripts.clone());
        let (mut resources, mut all, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for script in batch.iter().map(|&at| &scripts[at]) {
            match edits(draft, script) {
                Ok((edits, name)) => {
                    let line = added_lines.line_before(source.position(edits[0].range.start).line);
                    let new = format!("the wait {name}");
                    added.push(Corrected { line, rule: "--add-wait", old: String::new(), new });
                    resources.push(&*script.resource);
                    all.extend(edits);
                }
                Err(why) => _ = refusals.insert(script.resource.clone(), why),
            }
        }
        match (draft.with_waits(&resources, &all), &resources[..]) {
            (Some(new), _) => {
                added_lines.note(source, &all);
                corrections.extend(added);
                *draft = new;
            }
            (None, []) => {}
            (None, [only]) => {
                let why = "no last line can be added to its text; write it as one Fn::Sub";
                refusals.insert((*only).to_owned(), why.into());
            }
            (None, _) => batches.extend(batch.chunks(batch.len().div_ceil(2)).rev()),
        }
    }
    refusals
}

fn is_wanted(script: &ScriptFacts) -> bool {
    let is_sync = script.command.as_ref().is_some_and(|it| it.is_sync);
    is_sync && script.waits.is_empty() && script.shell.is_ok() && !script.is_supervised
}

/// The edits for `script`, and the name of its new wait.
fn edits(draft: &Draft, script: &ScriptFacts) -> Result<(Vec<Edit>, String), String> {
    let template = Template::of(&*draft.template).ok_or("it is not written in ROS's language")?;
    let (name, source) = (&script.resource, template.source().text());
    let resources = template.root().get("Resources").ok_or("it is not in this file")?;
    let entry = resources.entry(name).filter(|_| script.starters == [name.as_str()]);
    let entry =
        entry.ok_or("it has a Count, lies in a nested stack, or is run by an Invocation")?;
    let timeout = script.command.as_ref().and_then(|it| it.timeout);
    let timeout = timeout.ok_or("a parameter sets its Timeout")?;
    hazards::of_a_last_line(script).map_or(Ok(()), Err)?;
    let (handle, wait) = (format!("{name}Handle"), format!("{name}Wait"));
    if let Some(taken) = [&handle, &wait].into_iter().find(|it| resources.entry(it).is_some()) {
        return Err(format!("the name {taken} is taken"));
    }

    let properties = entry.value.get("Properties").ok_or("it has no Properties")?;
    let hosts = properties.get("InstanceIds").ok_or("it has no InstanceIds")?;
    let count =
        hosts.as_list().map_or(json!({"Fn::Length": hosts.to_json()}), |it| json!(it.len()));
    let mut condition = json!({"Type": "ALIYUN::ROS::WaitCondition"});
    if let Some(own) = entry.value.get("Condition") {
        condition["Condition"] = own.to_json();
    }
    // Its clock must not start before the command's.
    let earlier = template.resources_used_by(name);
    if !earlier.is_empty() {
        condition["DependsOn"] = json!(earlier);
    }
    let timeout = LONGEST_WAIT.min(timeout + SPARE_SECONDS);
    condition["Properties"] =
        json!({"Handle": {"Ref": handle}, "Count": count, "Timeout": timeout});
    let new = [(&handle, json!({"Type": "ALIYUN::ROS::WaitConditionHandle"})), (&wait, condition)];

    let last_lines = LAST_LINES.trim_end().replace("@CLI@", &format!("${{{handle}.CurlCli}}"));
    let signal = properties
        .entry("CommandContent")
        .and_then(|it| appended(source, it.at, &it.value, &last_lines.replace('\r', "")));
    let signal = signal.ok_or("its text is neither plain nor under Fn::Sub")?;
    Ok((vec![entries_before(source, resources, entry.at, &new), signal], wait))
}

/// Puts `lines`, which need a Fn::Sub, at the end of the script `content`, whose key is at `key`.
fn appended(source: &str, key: usize, content: &Node, lines: &str) -> Option<Edit> {
    let path = path_to(content, &|node| node.as_str().is_some())?;
    let (scalar, written) =
        path.last().and_then(|it| Some((it.as_str()?, it.written.as_ref()?)))?;
    let end = written.span.start + source[written.span.clone()].trim_end().len();
    let is_a_block = matches!(written.style, Style::Literal | Style::Folded);
    let whole = |text: &str| format!("\"{}\"", escaped(&format!("{}\n{lines}\n", text.trim_end())));
    match Vec::from_iter(path.iter().filter_map(|it| it.call()).map(|it| it.0))[..] {
        [.., "Fn::Sub"] if is_a_block => {
            let first = written.span.end - source[written.span.clone()].trim_start().len();
            let quoting = Quoting::inside(source, written, first);
            Some(Edit::insert(end, quoting.write(&format!("\n{lines}"))))
        }
        [.., "Fn::Sub"] => Some(Edit { range: written.span.clone(), text: whole(scalar) }),
        [] if is_a_block => {
            let margin = " ".repeat(key - line_start(source, key));
            let text = format!("\n{}\n{lines}", scalar.trim_end().replace("${", "${!"));
            let text = text.replace('\n', &format!("\n{margin}    "));
            let colon = key + source[key..].find(':')?;
            Some(Edit { range: colon..end, text: format!(":\n{margin}  Fn::Sub: |{text}") })
        }
        [] => {
            let text = format!(r#"{{"Fn::Sub": {}}}"#, whole(&scalar.replace("${", "${!")));
            Some(Edit { range: written.span.clone(), text })
        }
        _ => None,
    }
}

/// Puts `new` into the map `resources`, before the key at `key` and the comments above it.
fn entries_before(source: &str, resources: &Node, key: usize, new: &[(&String, Value)]) -> Edit {
    let start = line_start(source, key);
    let margin = Some(&source[start..key]).filter(|it| it.trim().is_empty());
    if source[resources.at..].starts_with('{') {
        let gap = margin.map_or(" ".into(), |it| format!("\n{it}"));
        let entry = |(name, value): &(&String, Value)| format!("{}: {value},{gap}", json!(name));
        return Edit::insert(key, new.iter().map(entry).collect());
    }
    let above = source[..start].split_inclusive('\n').rev();
    let comments = above.take_while(|line| line.starts_with(&format!("{}#", &source[start..key])));
    let lines = new.iter().map(|(name, value)| block(name, value, margin.unwrap_or_default()));
    Edit::insert(start - comments.map(str::len).sum::<usize>(), lines.collect())
}

/// One entry of a map, in YAML's block style.
fn block(key: &str, value: &Value, margin: &str) -> String {
    match value {
        Value::Object(map) => {
            let entries = map.iter().map(|(key, it)| block(key, it, &format!("{margin}  ")));
            format!("{margin}{key}:\n{}", String::from_iter(entries))
        }
        Value::String(name) => format!("{margin}{key}: {name}\n"),
        other => format!("{margin}{key}: {other}\n"),
    }
}

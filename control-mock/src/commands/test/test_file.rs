//! `NAME.test.yml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;
use ros_engine::Phase;
use ros_hosts::{Download, Override, SuppliedFile};
use ros_model::{Document, ResourcePath};
use ros_template::inspect::{Entry, Kind, Node};
use serde_json::Value;

use super::case::Case;
use super::expect::Expectations;
use super::reader::Reader;
use crate::commands::template_file::TemplateFile;
use crate::commands::trial::{Change, Request};
use crate::commands::{inputs, project};

/// They may stand at the top of the file too, for all its cases.
const SETTINGS: [&str; 13] = [
    "template",
    "template_name",
    "parameters",
    "stubs",
    "downloads",
    "files",
    "faults",
    "seed",
    "region",
    "preinstalled",
    "strict",
    "timeout_in_minutes",
    "compute_nest",
];

/// NAME, if the file is a test file.
pub(super) fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    let start = |end: &str| {
        let (start, its) = name.split_at_checked(name.len().checked_sub(end.len())?)?;
        its.eq_ignore_ascii_case(end).then_some(start)
    };
    [".test.yml", ".test.yaml"].into_iter().find_map(start)
}

pub(super) fn cases(path: &Path, base: &Request) -> Result<Vec<Case>> {
    let reader = &Reader::open(path)?;
    let root = &reader.root;
    if let Some(entry) = root.entry("expect") {
        return Err(
            reader.mistake(entry.at, "`expect` belongs to a case; write `cases: [{expect: …}]`")
        );
    }
    reader.known_entries(root, "the keys of a test file", &[&SETTINGS[..], &["cases"]].concat())?;
    if root.get("cases").is_none() && root.entries().next().is_some() {
        let mut case = settings(reader, None, base)?.0;
        case.name = "completes".into();
        return Ok(vec![case]);
    }
    let list = root.get("cases").map(|it| reader.list(it, "cases")).transpose()?;
    let list = list
        .filter(|it| !it.is_empty())
        .ok_or_else(|| reader.mistake(root.at, "there are no cases"))?;
    let mut cases: Vec<Case> = Vec::new();
    for (node, number) in list.iter().zip(1..) {
        let case = case(reader, node, number, base)?;
        if cases.iter().any(|it| it.name == case.name) {
            return Err(reader.mistake(node.at, format!("two cases are named {:?}", case.name)));
        }
        cases.push(case);
    }
    Ok(cases)
}

fn case(reader: &Reader, node: &Node, number: usize, base: &Request) -> Result<Case> {
    let keys = [&["name", "expect", "updates", "rehearse", "accept"], &SETTINGS[..]].concat();
    reader.known_entries(node, "the keys of a case", &keys)?;
    let (mut case, mut template) = settings(reader, Some(node), base)?;
    case.name = node.get("name").map_or(Ok(format!("case {number}")), |it| reader.text(it))?;
    for update in
        node.get("updates").map(|it| reader.list(it, "updates")).transpose()?.unwrap_or_default()
    {
        reader.known_entries(update, "the keys of an update", &["template", "parameters"])?;
        let mut change = Change::default();
        if let Some(node) = update.get("template") {
            let (path, next) = template_at(reader, node, case.request.template_name.as_deref())?;
            (change.template, template) = (Some(path), next);
        }
        let given = update.get("parameters").map(|it| parameters(reader, it, &*template));
        change.parameters = given.transpose()?.unwrap_or_default();
        case.request.updates.push(change);
    }
    if let Some(expect) = node.get("expect") {
        case.expect = Expectations::read(reader, expect, &*template)?;
    }
    if let Some(rehearse) = node.get("rehearse") {
        case.rehearses = reader.switch(rehearse)?;
        if case.rehearses && case.expect.phase() == Phase::Failed {
            return Err(
                reader.mistake(rehearse.at, "a rehearsal starts from a stack that completes")
            );
        }
    }
    if let Some(accept) = node.get("accept") {
        if !case.rehearses {
            return Err(reader
                .mistake(accept.at, "only a rehearsal has steps to accept; add `rehearse: true`"));
        }
        for (step, entry) in reader.entries(accept, "accept")? {
            let why = reader
                .text(&entry.value)
                .ok()
                .filter(|it| !it.trim().is_empty() && !step.trim().is_empty());
            let why = why.ok_or_else(|| {
                reader.mistake(entry.at, "give the start of the step, and why it may go wrong")
            })?;
            case.request.accepted_steps.push((step.to_owned(), why));
        }
    }
    Ok(case)
}

/// A case with the file's settings and then its `own`, and its template. A template in `base` is that of every case.
fn settings(
    reader: &Reader,
    own: Option<&Node>,
    base: &Request,
) -> Result<(Case, Arc<dyn Document>)> {
    let name = own.and_then(|it| it.get("template_name")).or(reader.root.get("template_name"));
    let template_name =
        base.template_name.clone().or(name.map(|it| reader.text(it)).transpose()?);
    let name = template_name.as_deref();
    let (path, template) =
        match own.and_then(|it| it.get("template")).or(reader.root.get("template")) {
            _ if base.template != Path::new("") => {
                (base.template.clone(), TemplateFile::choose(&base.template, name)?.open()?)
            }
            Some(node) => template_at(reader, node, name)?,
            None => sibling(reader, name)?,
        };
    let mut case =
        Case::new(&reader.path, "", Request { template: path, template_name, ..base.clone() });
    let is_alone = reader.root.get("cases").is_some_and(|it| it.items().len() == 1);
    for entry in reader.root.entries() {
        let replaced = set(reader, entry, &*template, &mut case.request)?;
        case.own_stand_ins.extend(replaced.into_iter().filter(|_| is_alone));
    }
    for entry in own.into_iter().flat_map(Node::entries) {
        case.own_stand_ins.extend(set(reader, entry, &*template, &mut case.request)?);
    }
    Ok((case, template))
}

/// Applies one of the [`SETTINGS`]. Gives the commands and the URLs that it replaces.
fn set(
    reader: &Reader,
    (key, Entry { value: node, .. }): (&str, &Entry),
    template: &dyn Document,
    request: &mut Request,
) -> Result<Vec<String>> {
    let (hosts, mut replaced) = (&mut request.simulation.hosts, Vec::new());
    match key {
        "parameters" => request.parameters.extend(parameters(reader, node, template)?),
        "seed" => request.seed = reader.parsed(node, u64::from_str)?,
        "region" => request.region = Some(reader.parsed(node, inputs::region)?),
        "preinstalled" => hosts.preinstalled = reader.switch(node)?,
        "strict" => request.simulation.strict = reader.switch(node)?,
        "timeout_in_minutes" => {
            request.timeout_minutes =
                Some(reader.parsed(node, std::num::NonZeroU32::from_str)?.get());
        }
        "files" => {
            for (path, Entry { at, value, .. }) in reader.entries(node, key)? {
                let file =
                    (!matches!(value.kind, Kind::Null)).then(|| reader.path(value)).transpose()?;
                hosts
                    .files
                    .push(SuppliedFile::new(path, file).map_err(|it| reader.mistake(*at, it))?);
            }
        }
        "stubs" | "downloads" | "faults" | "compute_nest" => {
            for (name, entry) in reader.entries(node, key)? {
                let mistake = |cause| reader.mistake(entry.at, cause);
                let value = reader.text(&entry.value)?;
                match key {
                    "stubs" => {
                        let stub =
                            Override::from_str(&format!("{name}={value}")).map_err(mistake)?;
                        let is_declared = |target: &str| {
                            template.resource_names().iter().any(|it| {
                                ResourcePath::new(target).lies_in(it)
                                    || target.starts_with(&format!("{it}."))
                            })
                        };
                        if let Some(target) = stub.resource().filter(|it| !is_declared(it)) {
                            return Err(mistake(format!("the template has no resource {target}")));
                        }
                        if let Some(error) = syntax_error(&value) {
                            return Err(mistake(error));
                        }
                        replaced.push(stub.name.clone());
                        hosts.overrides.push(stub);
                    }
                    "downloads" => {
                        let download =
                            Download::new(name, reader.path(&entry.value)?).map_err(mistake)?;
                        replaced.push(download.url.clone());
                        hosts.downloads.retain(|it| it.url != download.url);
                        hosts.downloads.push(download);
                    }
                    "faults" => {
                        request.faults.push(format!("{name}={value}").parse().map_err(mistake)?)
                    }
                    _ => request.compute_nest.insert(0, (name.to_owned(), value)),
                }
            }
        }
        _ => {}
    }
    Ok(replaced)
}

/// A stub that does not parse would fail, and so pass for the failure that its case expects.
fn syntax_error(script: &str) -> Option<String> {
    let output = Command::new("bash").args(["-n", "-c", "--", script]).output().ok()?;
    let said = String::from_utf8_lossy(&output.stderr);
    (!output.status.success()).then(|| said.lines().next().unwrap_or_default().to_owned())
}

fn parameters(
    reader: &Reader,
    node: &Node,
    template: &dyn Document,
) -> Result<BTreeMap<String, Value>> {
    let names = template.parameter_names();
    Ok(reader.values(reader.known_entries(node, "the template's parameters", &names)?))
}

fn template_at(
    reader: &Reader,
    node: &Node,
    chosen: Option<&str>,
) -> Result<(PathBuf, Arc<dyn Document>)> {
    let path = reader.path(node)?;
    let template = TemplateFile::choose(&path, chosen)
        .and_then(|it| it.open())
        .map_err(|it| reader.mistake(node.at, format!("{it:#}")))?;
    Ok((path, template))
}

/// The template of `NAME.test.yml` that names none: that of its name, or the project that it lies in.
fn sibling(reader: &Reader, chosen: Option<&str>) -> Result<(PathBuf, Arc<dyn Document>)> {
    let name = stem(&reader.path).unwrap_or_default();
    let missing = || {
        reader.mistake(reader.root.at, format!("it names no template, and there is no {name}.yml"))
    };
    let folder =
        Some(reader.path.with_file_name(".")).filter(|it| project::config_at(it).is_some());
    let path =
        reader.sibling(name).or(folder.map(|it| it.components().collect())).ok_or_else(missing)?;
    TemplateFile::choose(&path, chosen).and_then(|it| it.open()).map(|template| (path, template))
}

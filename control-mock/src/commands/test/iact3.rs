//! The parameter sets of `.iact3.yml`, the settings of Alibaba's tool for testing on real ROS.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ros_model::DEFAULT_REGION;
use ros_template::inspect::Node;
use serde_json::Value;

use super::case::Case;
use super::reader::Reader;
use crate::commands::files::{self, Found};
use crate::commands::template_file::TemplateFile;
use crate::commands::trial::Request;
use crate::commands::{inputs, project};

pub(super) const FILE_NAME: &str = ".iact3.yml";

/// NAME, if the file is `NAME.iact3.yml`. It may be empty.
pub(super) fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(FILE_NAME).or(name.strip_suffix(".iact3.yaml"))
}

/// A case for each test and each of its templates.
pub(super) fn cases(path: &Path, base: &Request) -> Result<Vec<Case>> {
    let reader = &Reader::open(path)?;
    let (project, mut cases) = (reader.root.get("project"), Vec::new());
    let tests = reader.root.get("tests").map(|it| reader.entries(it, "tests")).transpose()?;
    for (name, entry) in tests.unwrap_or_default() {
        let setting = |key: &str| entry.value.get(key).or(project.and_then(|it| it.get(key)));
        let regions = setting("regions").map(Node::items).unwrap_or_default();
        let region =
            regions.iter().find(|it| it.as_str().is_some_and(|it| !it.eq_ignore_ascii_case("all")));
        let region = region.map(|it| reader.parsed(it, inputs::region)).transpose()?;
        let mut parameters = base.parameters.clone();
        // In iact3 the wider level wins.
        for level in [Some(&entry.value), project, reader.root.get("general")] {
            let Some(node) = level.and_then(|it| it.get("parameters")) else { continue };
            parameters.extend(reader.values(reader.entries(node, "parameters")?));
        }
        drop_lookups(&mut parameters, region.as_deref());
        let templates = templates(reader, setting("template_config"))?;
        if templates.is_empty() {
            files::skip(path, &format!("the test {name} has no ROS template on this machine"));
        }
        for template in &templates {
            let label = match &templates[..] {
                [_] => name.to_owned(),
                _ => format!("{name}, {}", template.file_name().unwrap_or_default().display()),
            };
            let parameters =
                inputs::for_reading(&*TemplateFile::read(template)?.open()?, &parameters)
                    .parameters;
            let request = Request {
                template: template.clone(),
                parameters,
                region: region.clone(),
                ..base.clone()
            };
            cases.push(Case::new(path, &label, request));
        }
    }
    Ok(cases)
}

/// iact3 would look some values up in an account. Here they are invented.
pub(super) fn drop_lookups(parameters: &mut BTreeMap<String, Value>, region: Option<&str>) {
    for value in parameters.values_mut().filter(|it| *it == "$[iact3-current-region]") {
        *value = region.unwrap_or(DEFAULT_REGION).into();
    }
    parameters.retain(|_, value| !value.as_str().is_some_and(|it| it.starts_with("$[iact3")));
}

/// That of `template_location`, that of the file's own name, or else those that lie right in its folder.
fn templates(reader: &Reader, config: Option<&Node>) -> Result<Vec<PathBuf>> {
    let location = match config.map(|it| it.get("template_location")) {
        // iact3 counts from the folder in which it is run, which may lie above its settings.
        Some(Some(node)) => {
            let written = reader.text(node)?;
            let mut places = reader.path.ancestors().skip(1).map(|it| it.join(&written));
            let missing = || {
                reader.mistake(
                    node.at,
                    format!("there is no {}", reader.path.with_file_name(&written).display()),
                )
            };
            places
                .find(|it| it.exists() && !project::leads_out(&reader.path, it))
                .ok_or_else(missing)?
        }
        Some(None) => return Ok(Vec::new()),
        None => reader
            .sibling(stem(&reader.path).unwrap_or_default())
            .unwrap_or(reader.path.with_file_name(".")),
    };
    let found = files::find(std::slice::from_ref(&location), &[]).collect::<Result<Vec<_>>>()?;
    let path = |it| if let Found::Template(file) = it { Some(file.path) } else { None };
    let mut found = Vec::from_iter(found.into_iter().filter_map(path));
    found.retain(|it| *it == location || it.parent() == Some(&location));
    Ok(found)
}

//! The test cases that a Compute Nest project keeps for its tests in the cloud.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::case::Case;
use super::iact3;
use super::reader::Reader;
use crate::commands::project::Project;
use crate::commands::template_file::TemplateFile;
use crate::commands::trial::Request;
use crate::commands::{files, inputs};

const FOLDERS: [&str; 3] = ["service_test", ".computenest/service_test", ".computenest/testcases"];

/// One for each file.
pub(super) fn cases(project: &Arc<Project>, base: &Request) -> Vec<Result<Case>> {
    let entries = FOLDERS.iter().flat_map(|it| std::fs::read_dir(project.folder().join(it)));
    let mut files = Vec::from_iter(entries.flatten().flatten().map(|it| it.path()));
    files.retain(|it| {
        it.extension().is_some_and(|end| end == "yaml" || end == "yml") && it.is_file()
    });
    files.sort();
    files.iter().map(|file| case(project, file, base)).collect()
}

fn case(project: &Arc<Project>, path: &Path, base: &Request) -> Result<Case> {
    ensure!(
        path.canonicalize()?.starts_with(&project.root),
        "{} is a link out of its project",
        path.display()
    );
    let reader = &Reader::open(path)?;
    reader.entries(&reader.root, "a test case")?;
    let get = |key| reader.root.get(key);
    let given = get("parameters").map(|it| reader.entries(it, "parameters")).transpose()?;
    let mut parameters = reader.values(given.unwrap_or_default());
    let name = get("templateName").map(|it| reader.text(it)).transpose()?;
    // Cases outlive the names of their templates, so the parameters decide where the name does not.
    let number = project.choose(name.as_deref()).or_else(|error| {
        let has_them = |number: &usize| {
            let template = TemplateFile::of_project(project, *number).and_then(|it| it.open());
            template.is_ok_and(|it| parameters.keys().all(|name| it.has_parameter(name)))
        };
        let at = get("templateName").unwrap_or(&reader.root).at;
        (0..project.config.templates.len()).find(has_them).ok_or_else(|| reader.mistake(at, error))
    })?;
    let region = get("regionId").map(|it| reader.parsed(it, inputs::region)).transpose()?;
    iact3::drop_lookups(&mut parameters, region.as_deref());
    let template = TemplateFile::of_project(project, number)?.open()?;
    for name in parameters.keys().filter(|it| !template.has_parameter(it)) {
        files::skip(path, &format!("its value for {name}, which is no parameter of the template"));
    }
    let request = Request {
        template: project.path.clone(),
        template_name: project.name_of(number),
        parameters: inputs::for_reading(&*template, &parameters).parameters,
        region,
        ..base.clone()
    };
    Ok(Case::new(path, &path.file_stem().unwrap_or_default().to_string_lossy(), request))
}

//! Finds the cases under the paths named, in an order that is the same on every machine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::Pattern;
use ros_dialects::files::is_a_part;

use super::case::Case;
use super::{iact3, project_cases, test_file};
use crate::commands::disk::name_of;
use crate::commands::files::{self, Found, real};
use crate::commands::project::Project;
use crate::commands::trial::Request;

/// With every mistake that was met.
pub(super) fn cases(
    paths: &[PathBuf],
    excluded: &[Pattern],
    base: &Request,
) -> (Vec<Case>, Vec<anyhow::Error>) {
    let (mut cases, mut mistakes) = (Vec::new(), Vec::new());
    let (mut seen, mut covered) = (HashSet::new(), HashSet::new());
    for entry in files::walk(paths, excluded).flatten() {
        let path = entry.path();
        // The cases of a template that is named lie beside it.
        let is_named = entry.depth() == 0 && !is_a_list_of_cases(path) && path.is_file();
        let lists = match is_named {
            true => {
                let own = ["test.yml", "test.yaml", "iact3.yml"].map(|it| path.with_extension(it));
                own.into_iter().chain([path.with_file_name(iact3::FILE_NAME)]).collect()
            }
            false => vec![path.to_owned(), path.join(iact3::FILE_NAME)],
        };
        for list in lists.iter().filter(|it| is_a_list_of_cases(it) && it.is_file()) {
            let read =
                if test_file::stem(list).is_some() { test_file::cases } else { iact3::cases };
            let found = read(list, base).unwrap_or_else(|mistake| {
                if seen.insert((real(list), String::new())) {
                    mistakes.push(mistake);
                }
                Vec::new()
            });
            let is_wanted = |case: &Case| !is_named || real(&case.request.template) == real(path);
            for case in found.into_iter().filter(is_wanted) {
                let updates = case.request.updates.iter().filter_map(|it| it.template.as_deref());
                for template in updates.chain([&*case.request.template]).map(real) {
                    // One file of a configuration stands for its folder.
                    let folder = template.parent().filter(|_| is_a_part(&name_of(&template)));
                    covered.extend(folder.map(|it| (it.to_owned(), None)));
                    covered.insert(identity(&template, &case.request.template_name));
                }
                if seen.insert((real(list), case.name.clone())) {
                    cases.push(case);
                }
            }
        }
    }
    let others =
        Vec::from_iter(paths.iter().filter(|it| !is_a_list_of_cases(it) || !it.exists()).cloned());
    for found in files::find(&others, excluded) {
        let (path, names) = match found {
            Ok(Found::Template(file)) => (file.path, vec![None]),
            Ok(Found::Project(project)) => {
                for case in project_cases::cases(&project, base) {
                    let Ok(case) = case.map_err(|it| mistakes.push(it)) else { continue };
                    covered.insert(identity(&project.path, &case.request.template_name));
                    cases.push(case);
                }
                let numbers = 0..project.config.templates.len();
                (project.path.clone(), numbers.map(|it| project.name_of(it)).collect())
            }
            Err(mistake) => {
                mistakes.push(mistake);
                continue;
            }
        };
        for template_name in names.into_iter().filter(|it| covered.insert(identity(&path, it))) {
            let name =
                template_name.as_ref().map_or("completes".into(), |it| format!("{it} completes"));
            let request = Request { template: path.clone(), template_name, ..base.clone() };
            cases.push(Case::new(&path, &name, request));
        }
    }
    (cases, mistakes)
}

/// The same for a template however it is named.
fn identity(path: &Path, name: &Option<String>) -> (PathBuf, Option<usize>) {
    match Project::at(path).and_then(Result::ok) {
        Some(project) => (project.root.clone(), project.choose(name.as_deref()).ok()),
        None => (real(path), None),
    }
}

fn is_a_list_of_cases(path: &Path) -> bool {
    test_file::stem(path).is_some() || iact3::stem(path).is_some()
}

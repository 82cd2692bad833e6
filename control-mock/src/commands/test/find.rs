//! Finds the cases under the paths named, in an order that is the same on every machine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::Pattern;
use ros_dialects::files::is_a_part;

use super::case::Case;
use super::{iact3, test_file};
use crate::commands::files::{self, real};
use crate::commands::template_file::{TemplateFile, name_of};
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
                    covered.extend(
                        template
                            .parent()
                            .filter(|_| is_a_part(&name_of(&template)))
                            .map(Path::to_owned),
                    );
                    covered.insert(template);
                }
                if seen.insert((real(list), case.name.clone())) {
                    cases.push(case);
                }
            }
        }
    }
    let others =
        Vec::from_iter(paths.iter().filter(|it| !is_a_list_of_cases(it) || !it.exists()).cloned());
    for found in files::templates(&others, excluded) {
        match found {
            Ok(TemplateFile { path, .. }) if covered.insert(real(&path)) => {
                cases.push(Case::new(
                    &path,
                    "completes",
                    Request { template: path.clone(), ..base.clone() },
                ));
            }
            Ok(_) => {}
            Err(mistake) => mistakes.push(mistake),
        }
    }
    (cases, mistakes)
}

fn is_a_list_of_cases(path: &Path) -> bool {
    test_file::stem(path).is_some() || iact3::stem(path).is_some()
}

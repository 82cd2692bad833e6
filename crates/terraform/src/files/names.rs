//! What the name of a file says, and where a path leads.

/// Whether a file of this name is a part of a configuration, which is its whole folder.
pub fn is_a_part(name: &str) -> bool {
    let name = base(name).to_lowercase();
    (name.ends_with(".tf") || name.ends_with(".tf.json")) && !name.starts_with(['.', '#'])
}

/// Whether such a file mentions a provider whose scripts we can run.
pub fn is_for_our_clouds(text: &str) -> bool {
    text.contains("alicloud_") || text.contains("huaweicloud_")
}

/// Whether Terraform takes the values of variables from this file without being told to.
pub(crate) fn holds_values(path: &str) -> bool {
    let name = path.strip_suffix(".json").unwrap_or(path);
    !path.contains('/') && (name == "terraform.tfvars" || name.ends_with(".auto.tfvars"))
}

pub(crate) fn is_json(path: &str) -> bool {
    path.to_lowercase().ends_with(".json")
}

pub(crate) fn base(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Empty for the root.
pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |it| it.0)
}

/// `path` from `folder`, with no `.`, and with `..` only at its start.
pub(crate) fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|it| !matches!(*it, "" | ".")) {
        match parts.last() {
            Some(&last) if part == ".." && last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Whether `path` is `folder`, or lies below it. Both are as [`join`] gives them.
pub(crate) fn lies_in(path: &str, folder: &str) -> bool {
    let rest = if folder.is_empty() {
        Some(path)
    } else {
        path.strip_prefix(folder).filter(|it| it.is_empty() || it.starts_with('/'))
    };
    rest.is_some_and(|rest| !rest.split('/').any(|it| it == ".."))
}

/// Whether a name that comes with an archive or a Workspace stays inside it.
pub(crate) fn stays_inside(name: &str) -> bool {
    !name.starts_with('/') && lies_in(&join("", name), "")
}

pub(crate) fn is_a_local_module(source: &str) -> bool {
    source.starts_with("./") || source.starts_with("../")
}

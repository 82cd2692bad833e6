//! What Docker Compose refuses in a file.

use ros_yaml::{Kind, Node, Rules};

use crate::programs::Names;
use crate::spelling::is_near;

const MAX_WEIGHT: usize = 1 << 20;

const SECTIONS: Names =
    Names("configs include models name networks secrets services version volumes");
/// The usual keys of a service. Compose has more, so only a near miss of these is refused.
const KEYS: Names = Names(
    "build cap_add cap_drop command configs container_name depends_on deploy devices dns entrypoint \
     env_file environment expose extends extra_hosts healthcheck hostname image labels links logging \
     network_mode networks ports privileged profiles restart secrets ulimits user volumes working_dir",
);

/// What is wrong, and how to fix it.
type Defect = (String, String);

/// `is_alone` says that no other file adds to it. `misses` gives the help for a file that is surely missing.
pub(super) fn defect(
    text: &str,
    is_alone: bool,
    misses: &dyn Fn(&str) -> Option<String>,
) -> Option<Defect> {
    // A value that is not known may hold whole lines.
    if text
        .lines()
        .any(|line| line.trim_start().starts_with(|it| ('\u{e000}'..='\u{f8ff}').contains(&it)))
    {
        return None;
    }
    let rules = Rules { max_weight: MAX_WEIGHT, keeps_spelling: true, key_of_tag: |_| Ok(None) };
    let root = match ros_yaml::parse(text, &rules) {
        Ok(root) => root?,
        // Compose merges several.
        Err(error) if error.message.contains("second YAML document") => return None,
        Err(error) => {
            let line = text[..text.floor_char_boundary(error.at)].matches('\n').count() + 1;
            let why = format!("its line {line} is {}", error.message.replace(" or JSON", ""));
            return Some((why, "look at the indentation and the quotes there".into()));
        }
    };
    let services = root.get("services");
    // Without that section it may be in the first format, which old versions take.
    let is_stray = |key: &str| {
        services.is_some() && !SECTIONS.has(key) && !key.starts_with("x-") && key != "<<"
    };
    for (key, _) in root.entries() {
        let stray = || {
            is_stray(key)
                .then(|| (format!("{key} is no section"), "indent it under services".into()))
        };
        if let Some(found) = misspelt(key, SECTIONS).or_else(stray) {
            return Some(found);
        }
    }
    let is_whole = is_alone && root.get("include").is_none();
    services?.entries().find_map(|(name, entry)| {
        let service = &entry.value;
        let found = of_a_service(service)
            .or_else(|| of_its_names(service, &root).filter(|_| is_whole))
            .or_else(|| {
                let mut files = texts(service.get("env_file"));
                files.find_map(|it| Some((format!("there is no {it}"), misses(it)?)))
            });
        found.map(|(why, help)| (format!("in the service {name}, {why}"), help))
    })
}

fn misspelt(key: &str, known: Names) -> Option<Defect> {
    let meant = known.iter().find(|it| is_near(key, it)).filter(|_| !known.has(key))?;
    Some((format!("{key} is no key of Compose's"), format!("did you mean {meant}?")))
}

fn texts(node: Option<&Node>) -> impl Iterator<Item = &str> {
    node.into_iter().flat_map(Node::items).filter_map(Node::as_str).filter(|it| is_literal(it))
}

/// Whether neither Compose nor the shell has yet to put a value in it.
fn is_literal(text: &str) -> bool {
    text.is_ascii() && !text.contains('$')
}

fn of_a_service(service: &Node) -> Option<Defect> {
    if !matches!(service.kind, Kind::Map(_)) {
        return Some(("there are no settings".into(), "indent them under its name".into()));
    }
    service.entries().find_map(|(key, entry)| {
        let items = entry.value.as_list();
        let is_text = entry.value.as_str().is_some_and(is_literal);
        let (why, help) = match key {
            "ports" | "volumes" | "expose" if is_text || entry.value.as_map().is_some() => {
                ("is not a list", "start each of its items with `- `")
            }
            "environment"
                if items.is_some_and(|all| all.iter().any(|it| it.as_map().is_some())) =>
            {
                ("has an item with `: ` in it", "write `- NAME=value`, or leave out the `- `")
            }
            _ => return misspelt(key, KEYS),
        };
        Some((format!("{key} {why}"), help.into()))
    })
}

/// Its image, and what it names of the rest of the file.
fn of_its_names(service: &Node, root: &Node) -> Option<Defect> {
    if ["image", "build", "extends", "provider", "<<"].iter().all(|it| service.get(it).is_none()) {
        return Some(("there is no image".into(), "add `image:` or `build:`".into()));
    }
    let names = |key| {
        let keys = service.get(key).into_iter().flat_map(Node::entries).map(|(name, _)| name);
        texts(service.get(key)).chain(keys.filter(|it| is_literal(it) && *it != "<<"))
    };
    let sources = texts(service.get("volumes")).filter_map(|it| Some(it.split_once(':')?.0));
    let volumes = sources.filter(|it| !it.starts_with(['/', '.', '~']));
    let mut used = (names("depends_on").map(|it| ("services", it)))
        .chain(names("networks").filter(|it| *it != "default").map(|it| ("networks", it)))
        .chain(volumes.map(|it| ("volumes", it)));
    let (section, name) =
        used.find(|(section, name)| root.get(section).and_then(|it| it.entry(name)).is_none())?;
    Some((
        format!("{name} is not among the file's {section}"),
        format!("declare it under {section}, or correct the name"),
    ))
}

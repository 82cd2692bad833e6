//! What the data sources that nearly every configuration has would find.

use super::arguments::Arguments;

const SYSTEMS: [&str; 10] = [
    "aliyun",
    "alinux",
    "almalinux",
    "anolis",
    "centos",
    "debian",
    "fedora",
    "rocky",
    "ubuntu",
    "win",
];

/// The names of the things that a data source finds. Empty if that is not known.
pub(crate) fn finds(r#type: &str, it: &dyn Arguments) -> Vec<String> {
    let is = |ending| r#type.ends_with(ending);
    match () {
        () if is("_regions") => vec![it.region()],
        () if is("_zones") && r#type.starts_with("huaweicloud_") => {
            ('a'..='d').map(|zone| format!("{}{zone}", it.region())).collect()
        }
        () if is("_zones") => {
            let (owner, region) = (it.owner(), it.region());
            (0..4)
                .map(|nth| ros_model::Plausible { region: &region, ..owner.plausible() }.zone(nth))
                .collect()
        }
        () if is("_images") || is("_image") => {
            let mut hints = ["name_regex", "image_name", "name", "os_version", "os"]
                .into_iter()
                .filter_map(|key| it.hint(key));
            Vec::from_iter(hints.find_map(|name| image_id(&name)))
        }
        () if is("_instance_types") => vec!["ecs.g7.large".into()],
        () if is("_compute_flavors") => vec!["s6.large.2".into()],
        _ => Vec::new(),
    }
}

/// For a name or a pattern that starts with a public system, an id that tells a host which one to imitate.
pub(super) fn image_id(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    Some(Vec::from_iter(words).join("_")).filter(|id| SYSTEMS.iter().any(|it| id.starts_with(it)))
}

//! How cloud-init joins the lists of several cloud-configs.

use ros_yaml::Kind;

use crate::cloud_config::{CloudConfig, Section};

impl CloudConfig {
    /// Takes in a later part. `header` is that part's Merge-Type.
    pub fn merge(&mut self, mut later: Self, header: Option<&str>) {
        let is_a_rule = |it: &mut Section| ["merge_how", "merge_type"].contains(&it.key.as_str());
        let own =
            String::from_iter(later.sections.extract_if(.., is_a_rule).map(|it| it.flattened()));
        let rules = if own.is_empty() { header.unwrap_or("dict(replace)") } else { &own };
        let words = Vec::from_iter(rules.split(|it: char| !it.is_ascii_alphabetic() && it != '_'));
        let says = |merger: &str, option: &str| {
            let its_own = words.iter().skip_while(|it| **it != merger).skip(1);
            its_own.take_while(|it| !["dict", "list", "str"].contains(it)).any(|it| *it == option)
        };
        let goes_into_lists = says("dict", "recurse_list") || says("dict", "recurse_array");
        for section in later.sections {
            let Some(earlier) = self.sections.iter_mut().find(|it| it.key == section.key) else {
                self.sections.push(section);
                continue;
            };
            let lists = earlier.value.as_list().zip(section.value.as_list());
            if says("dict", "replace") {
                earlier.value = section.value;
            } else if let Some((old, new)) =
                lists.filter(|_| goes_into_lists && words.contains(&"list"))
            {
                let kept = old.len().min(new.len());
                let parts = match () {
                    () if says("list", "append") => [old, new],
                    () if says("list", "prepend") => [new, old],
                    () if says("list", "no_replace") => [old, &[]],
                    () => [&new[..kept], &old[kept..]],
                };
                earlier.value.kind = Kind::List(parts.concat().into());
            }
        }
    }
}

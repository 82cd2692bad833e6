//! How cloud-init joins the lists of several cloud-configs.

use crate::cloud_config::{CloudConfig, Section};
use crate::yaml::Node;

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
        let kept =
            Vec::from_iter(
                later.sections.iter().enumerate().map(|(at, it)| {
                    later.sections[at + 1..].iter().all(|other| other.key != it.key)
                }),
            );
        for (section, _) in later.sections.into_iter().zip(kept).filter(|(_, is_last)| *is_last) {
            let Some(earlier) = self.sections.iter_mut().find(|it| it.key == section.key) else {
                self.sections.push(section);
                continue;
            };
            match (&mut earlier.value, section.value) {
                (old, new) if says("dict", "replace") => *old = new,
                (Node::List(old), Node::List(new))
                    if goes_into_lists && words.contains(&"list") =>
                {
                    match () {
                        () if says("list", "append") => old.extend(new),
                        () if says("list", "prepend") => drop(old.splice(..0, new)),
                        () if says("list", "no_replace") => {}
                        () => old.iter_mut().zip(new).for_each(|(old, new)| *old = new),
                    }
                }
                _ => {}
            }
        }
    }
}

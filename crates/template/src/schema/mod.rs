//! The names of ROS's resource types, and of their properties and attributes.
//!
//! scripts/resource_names.py writes the table. ROS adds names all the time, so one that is missing
//! here is not thereby wrong.

use std::sync::LazyLock;

/// Cut into lines on first use, and no further until a type is asked for.
static LINES: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("names.tsv").lines().collect());
/// Each type's name and line, in the order of the names.
static TYPES: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
    let types = LINES.iter().zip(0..).filter(|(line, _)| !line.starts_with(['#', '.']));
    types.map(|(line, number)| (column(line, 0), number)).collect()
});

fn column(line: &'static str, index: usize) -> &'static str {
    line.split('\t').nth(index).unwrap_or_default()
}

#[derive(Debug, Clone, Copy)]
pub struct Schema {
    line: usize,
}

/// The keys of a map, or the attributes of a type.
#[derive(Debug, Clone, Copy)]
pub struct Names(&'static str);

impl Schema {
    pub fn of(resource_type: &str) -> Option<Self> {
        let index = TYPES.binary_search_by(|(name, _)| (*name).cmp(resource_type)).ok()?;
        Some(Self { line: TYPES[index].1 })
    }

    pub fn types() -> impl Iterator<Item = &'static str> {
        TYPES.iter().map(|(name, _)| *name)
    }

    /// Whether a property of any type, or a key inside one, is spelt so.
    pub fn has_key(name: &str) -> bool {
        LINES.iter().any(|line| line.contains(name) && Names(column(line, 1)).has(name))
    }

    /// `None` where any name may be one, as for a nested stack.
    pub fn attributes(self) -> Option<Names> {
        Names::new(column(LINES[self.line], 2))
    }

    /// The keys of the map at `path`, if they are known. The path of Properties itself is empty,
    /// and that of each item of its Tags is `.Tags`.
    pub fn keys(self, path: &str) -> Option<Names> {
        let mut inner = LINES[self.line + 1..].iter().take_while(|line| line.starts_with('.'));
        let line = match path {
            "" => LINES[self.line],
            _ => inner.find(|line| column(line, 0) == path)?,
        };
        Names::new(column(line, 1))
    }
}

impl Names {
    fn new(cell: &'static str) -> Option<Self> {
        (cell != "*").then_some(Self(cell))
    }

    pub fn all(self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.split_ascii_whitespace().map(|name| name.strip_suffix('!').unwrap_or(name))
    }

    pub fn required(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace().filter_map(|name| name.strip_suffix('!'))
    }

    pub fn has(self, name: &str) -> bool {
        self.all().any(|known| known == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_in_the_table_can_be_found() {
        assert!(Schema::types().count() > 1300);
        assert!(Schema::types().all(|name| Schema::of(name).is_some()));
    }

    #[test]
    fn a_types_maps_are_its_own() {
        let group = Schema::of("ALIYUN::ECS::SecurityGroup").unwrap();
        let rule = group.keys(".SecurityGroupIngress").unwrap();
        assert_eq!(Vec::from_iter(rule.required()), ["IpProtocol", "PortRange"]);
        assert!(group.keys("").unwrap().has("VpcId") && !rule.has("VpcId"));
        assert!(Schema::of("ALIYUN::ROS::WaitCondition").unwrap().keys(".Tags").is_none());
        assert!(Schema::of("ALIYUN::ROS::Stack").unwrap().attributes().is_none());
    }
}

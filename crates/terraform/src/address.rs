//! Which copy of which resource, in which copy of which module.

use std::fmt;
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Key {
    /// It has neither `count` nor `for_each`.
    Only,
    Index(usize),
    Name(String),
}

/// One copy of a resource, of a data source, or of a module.
#[derive(Debug)]
pub(crate) struct Address {
    pub scope: Scope,
    /// Its index among its module's declarations.
    pub declaration: usize,
    pub key: Key,
    /// Such as `module.web[0].alicloud_instance.app["a"]`.
    pub name: String,
}

/// One copy of a module, seen from inside.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope {
    /// Its index among the configuration's calls of modules. The root has 0.
    pub call: usize,
    /// `None` for the root.
    pub caller: Option<Arc<Address>>,
}

impl Scope {
    /// The whole name of something that is declared in it.
    pub(crate) fn qualify(&self, name: &str) -> String {
        self.caller.as_ref().map_or_else(|| name.to_owned(), |it| format!("{}.{name}", it.name))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Only => Ok(()),
            Self::Index(index) => write!(formatter, "[{index}]"),
            // A `/` would stand for a nested stack.
            Self::Name(name) => {
                write!(formatter, "[{:?}]", name.replace('%', "%25").replace('/', "%2F"))
            }
        }
    }
}

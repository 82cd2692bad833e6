//! The names of things, each a type of its own so that none is taken for another.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into().into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

id! {
    /// An instance id.
    HostId
}
id! {
    /// The name of one run of a script on its host.
    JobId
}
id! {
    /// A resource's name, after those of the nested stacks that hold it: `Web/Group[0]`. The
    /// default stands for the stack itself.
    ResourcePath
}

impl ResourcePath {
    /// The resource `name` inside this stack. No name may hold a `/`.
    #[must_use]
    pub fn join(&self, name: &str) -> Self {
        Self::new(if self.is_empty() { name.to_owned() } else { format!("{self}/{name}") })
    }

    /// Whether it is the resource `name`, one of its counted copies, or inside it.
    pub fn lies_in(&self, name: &str) -> bool {
        self.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '/']))
    }
}

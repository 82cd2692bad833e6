//! What a stack is created with.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

pub const DEFAULT_REGION: &str = "cn-hangzhou";

#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// Text is converted to the declared type.
    pub parameters: BTreeMap<String, Value>,
    /// Whether to make up the values that are missing.
    pub invent: bool,
    /// Decides all that is made up.
    pub seed: u64,
    pub stack_name: String,
    pub stack_id: String,
    /// `cn-hangzhou` if empty.
    pub region: String,
}

impl Inputs {
    pub fn region(&self) -> &str {
        if self.region.is_empty() { DEFAULT_REGION } else { &self.region }
    }
}

/// A parameter's value.
#[derive(Clone, PartialEq)]
pub struct Binding {
    pub name: String,
    pub value: Value,
    pub no_echo: bool,
    pub origin: Origin,
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = if self.no_echo { "******".into() } else { self.value.to_string() };
        write!(f, "{}={value} ({:?})", self.name, self.origin)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Given,
    Default,
    Invented,
}

/// How long a stack may take unless it is given a limit.
pub const DEFAULT_TIMEOUT_MINUTES: u32 = 60;

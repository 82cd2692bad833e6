//! One resource of a stack.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use ros_model::spec::Patience;
use ros_model::time::Millis;
use ros_model::{Doubt, Gathered, HostId, Kind, ResourcePath};

use super::{Operation, Phase, ScriptId, Status};
use crate::sentence::Sentence;
use crate::wait::{Condition, HandleUrl};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Resource {
    /// The nested stack that holds it.
    pub scope: ResourcePath,
    /// Its logical id in its own template.
    pub name: String,
    pub r#type: String,
    /// It follows from the type.
    #[serde(skip)]
    pub kind: Kind,
    pub depends_on: Vec<ResourcePath>,
    pub step: Stage,
    /// `None` until it starts.
    pub status: Option<Status>,
    pub reason: Sentence,
    /// Why it is undecided.
    #[serde(skip)]
    pub doubts: Vec<Doubt>,
    pub physical_id: String,
    pub created: Millis,
    pub updated: Option<Millis>,
    /// As last evaluated, so that an update can tell what changed.
    pub properties: Map<String, Value>,
    /// Sources of its properties whose real values cannot be guessed, such as a module.
    #[serde(rename = "borrowed")]
    pub unknown_inputs: Vec<String>,
    pub state: State,
    /// When a pause ends, or a nested stack or an invocation stops waiting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Millis>,
}

/// Where a resource stands in the create or update that is under way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Pending,
    Working,
    Done,
    /// It would fail, but only for want of something that is not simulated.
    Undecided,
    /// The new template lacks it: it goes when the update succeeds.
    Dropped,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum State {
    /// Nothing is simulated; its attributes are made up.
    #[default]
    Placeholder,
    /// It only describes something for another resource to use: a Command, a scaling rule.
    Definition,
    Handle(Handle),
    Wait(Wait),
    Servers(Servers),
    Invocation(Invocation),
    Nested,
    /// With why it does not hold.
    Assertion(Option<String>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handle {
    pub url: HandleUrl,
    /// The attributes as they were before the latest update.
    pub last: Gathered,
    /// Whether the latest update deleted signals.
    pub forgot: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wait {
    pub handle: ResourcePath,
    pub condition: Condition,
    pub show_progress: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Servers {
    pub hosts: Vec<HostId>,
    /// When it completes even though user data is still running.
    pub ready_by: Millis,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Invocation {
    pub command_id: String,
    pub hosts: Vec<HostId>,
    pub scripts: Vec<ScriptId>,
    pub sync: bool,
    /// Why it was not run on some host, if it was not.
    pub not_run: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patience: Option<Patience>,
}

impl Resource {
    pub(crate) fn path(&self) -> ResourcePath {
        self.scope.join(&self.name)
    }

    /// The latest that it has been put through.
    pub(crate) fn operation(&self) -> Operation {
        self.status.map_or(Operation::Create, |status| status.operation)
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.step == Stage::Done
            && self.status.is_some_and(|status| status.phase == Phase::Complete)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.status.is_some_and(|status| status.phase == Phase::Failed)
    }

    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        let last = match &self.state {
            State::Handle(Handle { last, .. }) => last.data.len() + 2 * last.error_data.len(),
            _ => 0,
        };
        // A condition holds its reason twice.
        size_of::<Self>()
            + last
            + 2 * self.reason.bytes()
            + self.properties.values().map(value_bytes).sum::<usize>()
    }

    /// Whether some property, at any depth, is user data by its name.
    pub(crate) fn holds_user_data(&self) -> bool {
        fn holds(map: &Map<String, Value>) -> bool {
            map.iter().any(|(key, value)| match value {
                Value::String(text) => {
                    !text.is_empty() && key.replace('_', "").eq_ignore_ascii_case("userdata")
                }
                Value::Array(items) => items.iter().filter_map(Value::as_object).any(holds),
                _ => value.as_object().is_some_and(holds),
            })
        }
        holds(&self.properties)
    }

    /// Whether it holds `text`, such as a handle's signature, in some property.
    pub fn mentions(&self, text: &str) -> bool {
        fn holds(value: &Value, text: &str) -> bool {
            match value {
                Value::String(string) => string.contains(text),
                Value::Array(items) => items.iter().any(|item| holds(item, text)),
                Value::Object(map) => map.values().any(|item| holds(item, text)),
                _ => false,
            }
        }
        self.properties.values().any(|value| holds(value, text))
    }
}

/// About how much memory a value takes.
pub(crate) fn value_bytes(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(value_bytes).sum(),
            Value::Object(map) => map.iter().map(|(key, it)| key.len() + value_bytes(it)).sum(),
            _ => 0,
        }
}

//! The result of a run: the object of `--json`, and its form as text.

use std::fmt;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::explain::{self, Finding};
use super::{Context, Mask};
use crate::stack::{
    Action, CONDITION_TYPE, Phase, Resource, Script, Stack, State, Status, is_fault,
};
use crate::text::{count, one_line, printable};
use crate::wait::Gathered;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Summary {
    #[serde(serialize_with = "as_text")]
    pub status: Status,
    pub status_reason: String,
    pub outputs: IndexMap<String, Value>,
    pub wait_conditions: IndexMap<String, ConditionSummary>,
    pub scripts: Vec<ScriptSummary>,
    pub not_simulated: Vec<String>,
    pub parameters: IndexMap<String, Value>,
    pub placeholders: IndexMap<String, String>,
    #[serde(serialize_with = "each_as_text")]
    pub explanation: Vec<Finding>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct ConditionSummary {
    pub status: String,
    pub status_reason: String,
    /// Unknown until it starts.
    pub count: Option<u32>,
    pub received: usize,
    #[serde(flatten)]
    pub gathered: Gathered,
}

#[derive(Serialize, Default)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct ScriptSummary {
    pub resource: String,
    pub host: String,
    pub exit_code: Option<i32>,
    pub outcome: String,
    pub output: String,
    pub stubbed: Vec<String>,
    pub failed: Vec<String>,
}

impl Summary {
    pub(crate) fn of(stack: &Stack, context: &Context) -> Self {
        let mask = Mask::of(stack);
        let mut warnings = explain::warnings(stack, context);
        let outputs = Self::outputs(stack, &mut warnings);
        let conditions =
            stack.resources.iter().filter(|(_, resource)| resource.r#type == CONDITION_TYPE);
        Self {
            status: stack.status,
            status_reason: mask.log(&stack.reason),
            outputs,
            wait_conditions: conditions
                .map(|(path, it)| (path.clone(), ConditionSummary::of(stack, it, &mask)))
                .collect(),
            scripts: stack.scripts.iter().map(|script| ScriptSummary::of(script, &mask)).collect(),
            not_simulated: stack.not_simulated.iter().map(|reason| mask.log(reason)).collect(),
            parameters: Self::parameters(stack),
            placeholders: explain::placeholders(stack),
            explanation: explain::explain(stack, context),
            warnings: warnings.iter().map(|warning| mask.log(warning)).collect(),
        }
    }

    /// For a template of which no part can be run.
    pub(crate) fn unstarted(why: String) -> Self {
        Self {
            status: Action::Create.at(Phase::InProgress),
            status_reason: format!("No verdict: {why}"),
            outputs: IndexMap::new(),
            wait_conditions: IndexMap::new(),
            scripts: Vec::new(),
            not_simulated: vec![why],
            parameters: IndexMap::new(),
            placeholders: IndexMap::new(),
            explanation: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub(crate) fn parameters(stack: &Stack) -> IndexMap<String, Value> {
        let mask = Mask::of(stack);
        let shown = |no_echo, value: &Value| {
            if no_echo { Mask::HIDDEN.into() } else { mask.value(value.clone()) }
        };
        stack
            .plan()
            .parameters()
            .iter()
            .map(|it| (it.name.clone(), shown(it.no_echo, &it.value)))
            .collect()
    }

    /// After a failure, only those that can be had: ErrorData is among the things that people output.
    pub(crate) fn outputs(stack: &Stack, problems: &mut Vec<String>) -> IndexMap<String, Value> {
        let (mask, mut outputs) = (Mask::of(stack), IndexMap::new());
        for output in stack.plan().outputs().iter().filter(|_| !stack.deleted()) {
            let value = match stack.output(&output.name) {
                Ok(_) if output.no_echo => Mask::HIDDEN.into(),
                Ok(value) => mask.value(value),
                Err(_) if stack.status.phase != Phase::Complete => continue,
                Err(error) => {
                    problems.push(format!("the output {} has no value: {error}", output.name));
                    Value::Null
                }
            };
            outputs.insert(output.name.clone(), value);
        }
        outputs
    }

    /// Turns a success into a failure if any script failed, or had a command fail.
    pub(crate) fn be_strict(&mut self) {
        let complaint = |script: &ScriptSummary| {
            let what = match (script.failed.first(), script.exit_code) {
                (Some(first), _) => format!(
                    "{}, the first being `{first}`",
                    count(script.failed.len(), "failed command")
                ),
                (None, Some(code)) if is_fault(code) => script.outcome.clone(),
                (None, _) => return None,
            };
            Some(format!("--strict: {} on {}: {what}", script.resource, script.host))
        };
        if let Some(reason) =
            self.scripts.iter().find_map(complaint).filter(|_| self.status.phase == Phase::Complete)
        {
            (self.status.phase, self.status_reason) = (Phase::Failed, reason);
        }
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self.status.phase {
            Phase::Complete => 0,
            Phase::Failed => 1,
            Phase::InProgress => 3,
        }
    }

    /// What bears on the verdict, for people.
    pub(crate) fn remarks(&self) -> String {
        let mut text: String =
            self.explanation.iter().map(|finding| format!("{finding}\n")).collect();
        if !self.placeholders.is_empty() {
            let names: Vec<_> = self.placeholders.keys().map(String::as_str).collect();
            text += &format!("Placeholders, with made-up attributes: {}\n", names.join(", "));
        }
        text.extend(self.warnings.iter().map(|warning| format!("warning: {warning}\n")));
        printable(&text)
    }

    /// The conditions, the outputs and the verdict, for people.
    pub(crate) fn verdict(&self) -> String {
        let mut text = String::new();
        for (name, condition) in &self.wait_conditions {
            let Some(wanted) = condition.count else { continue };
            text += &format!(
                "{name}: {}, {} of {wanted} received\n",
                condition.status, condition.received
            );
            text += &format!("  Data: {}\n", condition.gathered.data);
            if condition.gathered.error_data != "{}" {
                text += &format!("  ErrorData: {}\n", condition.gathered.error_data);
            }
        }
        if !self.outputs.is_empty() {
            text += "Outputs:\n";
            text.extend(self.outputs.iter().map(|(name, value)| {
                format!("  {name}: {}\n", plain(value).replace('\n', "\n    "))
            }));
        }
        text += &match self.status.phase {
            Phase::InProgress => format!("{}\n", self.status_reason),
            _ => format!(
                "{}: {}\n",
                self.status,
                self.status_reason.trim_end().replace('\n', "\n  ")
            ),
        };
        printable(&text)
    }
}

impl ConditionSummary {
    pub(crate) fn of(stack: &Stack, resource: &Resource, mask: &Mask) -> Self {
        let wait = if let State::Wait(wait) = &resource.state { Some(wait) } else { None };
        let signals = stack.signals(wait.map_or("", |wait| &wait.handle));
        let Gathered { data, error_data, joined_error_data } = signals.gather();
        Self {
            status: resource.status_text(),
            status_reason: mask.log(&resource.reason),
            count: wait.map(|wait| wait.condition.count),
            received: signals.counted(),
            gathered: Gathered {
                data: mask.result(&data),
                error_data: mask.result(&error_data),
                joined_error_data: mask.result(&joined_error_data),
            },
        }
    }
}

impl ScriptSummary {
    fn of(script: &Script, mask: &Mask) -> Self {
        let masked = |lines: &[String]| lines.iter().map(|line| mask.log(line)).collect();
        Self {
            resource: script.resource.clone(),
            host: script.host.clone(),
            exit_code: script.ending.as_ref().and_then(|ending| ending.exit_code),
            outcome: one_line(&mask.log(&format!("{} {}", script.label(), script.outcome())), 400),
            output: mask.log(&script.output),
            stubbed: masked(&script.stubbed.listed),
            failed: masked(&script.failed.listed),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.headline)?;
        self.details.iter().try_for_each(|detail| write!(formatter, "\n  {detail}"))
    }
}

/// A string without its quotes; anything else as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn as_text<S: Serializer>(value: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn each_as_text<S: Serializer>(values: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(values.iter().map(Finding::to_string))
}

//! The result of a run: the object of `--json`, and its form as text.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde::{Serialize, Serializer};
use serde_json::Value;

use ros_engine::{Operation, Phase, ResourceView, ScriptView, Status, View};
use ros_model::text::{count, printable, short_line};
use ros_model::{Gathered, Kind};
use ros_verdict::{Blame, Origin, Verdict};

use crate::advice;
use crate::explain::{self, Evidence, Finding};
use crate::needs::{NeedSummary, needs_text};
use crate::worth::Worth;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Summary {
    #[serde(serialize_with = "as_text")]
    pub status: Status,
    pub status_reason: String,
    /// The most likely comes first.
    pub causes: Vec<CauseSummary>,
    pub outputs: IndexMap<String, Value>,
    pub wait_conditions: IndexMap<String, ConditionSummary>,
    pub scripts: Vec<ScriptSummary>,
    pub not_simulated: Vec<String>,
    /// What the user could supply, where there is no verdict.
    pub needs: Vec<NeedSummary>,
    pub parameters: IndexMap<String, Value>,
    pub placeholders: IndexMap<String, String>,
    #[serde(serialize_with = "each_as_text")]
    pub(crate) explanation: Vec<Finding>,
    pub warnings: Vec<String>,
    /// The scripts that failed, or did not end, without holding the stack up.
    pub unnoticed_failures: Vec<String>,
    #[serde(flatten)]
    pub worth: Worth,
}

/// What is not known is `None`.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct CauseSummary {
    resource: Option<String>,
    host: Option<String>,
    file: Option<String>,
    line: Option<usize>,
    command: Option<String>,
    error: Option<String>,
    output: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ConditionSummary {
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
pub struct ScriptSummary {
    pub resource: String,
    pub host: String,
    pub host_name: String,
    pub exit_code: Option<i32>,
    pub outcome: String,
    pub output: String,
    pub stubbed: Vec<String>,
    pub failed: Vec<String>,
}

impl Summary {
    pub fn of(stack: &View, verdict: Verdict, warnings: &[String], origin: Option<Origin>) -> Self {
        let mut warnings = explain::warnings(stack, warnings);
        let outputs = Self::outputs(stack, &mut warnings);
        let (worth, causes) = (Worth::of(stack), ros_verdict::causes(stack, verdict, origin));
        let mut not_simulated = advice::each(stack, &stack.facts().not_simulated);
        if verdict == Verdict::CompleteInDoubt {
            not_simulated.extend(advice::each(stack, &ros_verdict::of_the_hosts(stack)));
            not_simulated.extend(excuses(stack));
            not_simulated.extend(IndexSet::<_>::from_iter(unfinished(stack)));
            not_simulated.extend(worth.not_run.iter().map(|(path, why)| format!("{path} {why}")));
        }
        let needs = matches!(verdict, Verdict::None | Verdict::CompleteInDoubt)
            .then(|| ros_verdict::needs(stack));
        let (status, status_reason) = status(stack, verdict);
        let conditions = stack.resources().filter(|resource| resource.kind == Kind::Wait);
        let placeholders = stack.resources().filter(ResourceView::is_placeholder);
        Self {
            status,
            status_reason,
            causes: causes.iter().map(CauseSummary::of).collect(),
            outputs,
            wait_conditions: conditions
                .map(|it| (it.path.to_string(), ConditionSummary::of(stack, &it)))
                .collect(),
            scripts: stack.scripts().map(|script| ScriptSummary::of(&script)).collect(),
            not_simulated,
            needs: needs.into_iter().flatten().map(|it| NeedSummary::of(stack, it)).collect(),
            parameters: stack.parameters().into_iter().map(|it| (it.name, it.value)).collect(),
            placeholders: placeholders
                .map(|it| (it.path.to_string(), it.r#type.to_owned()))
                .collect(),
            explanation: explain::explain(stack, &causes),
            warnings,
            unnoticed_failures: explain::unnoticed_failures(stack),
            worth,
        }
    }

    /// For a template of which no part can be run.
    pub fn unstarted(why: String) -> Self {
        Self {
            status: Operation::Create.at(Phase::InProgress),
            status_reason: format!("No verdict: {why}"),
            causes: Vec::new(),
            outputs: IndexMap::new(),
            wait_conditions: IndexMap::new(),
            scripts: Vec::new(),
            not_simulated: vec![why],
            needs: Vec::new(),
            parameters: IndexMap::new(),
            placeholders: IndexMap::new(),
            explanation: Vec::new(),
            warnings: Vec::new(),
            unnoticed_failures: Vec::new(),
            worth: Worth::default(),
        }
    }

    /// After a failure, only those that can be had: ErrorData is among the things that people output.
    pub fn outputs(stack: &View, problems: &mut Vec<String>) -> IndexMap<String, Value> {
        let mut outputs = IndexMap::new();
        for (output, value) in stack.outputs() {
            if value.is_ok() || stack.status().phase == Phase::Complete {
                let why = value.as_ref().err();
                problems.extend(
                    why.map(|why| format!("the output {} has no value: {why}", output.name)),
                );
                outputs.insert(output.name.clone(), value.unwrap_or_default());
            }
        }
        outputs
    }

    /// What bears on the verdict, for people.
    pub fn remarks(&self) -> String {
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
    pub fn verdict(&self) -> String {
        let mut text = String::new();
        if !self.needs.is_empty() {
            text += "This run lacked the following. Put it in a test file, for --case; `ros-mock test` also finds what lies beyond:\n";
            text.extend(needs_text(&self.needs).lines().map(|line| format!("    {line}\n")));
        }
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
        if self.status.phase == Phase::Complete {
            text.extend(self.unnoticed_failures.iter().map(|it| format!("BUT {it}\n")));
            text.extend(self.worth.what_ran().map(|it| it + "\n"));
        }
        text.extend(self.worth.what_did_not_run(self.status.phase).map(|it| it + "\n"));
        printable(&text)
    }
}

impl CauseSummary {
    pub fn of(blame: &Blame) -> Self {
        Self {
            resource: Some(blame.resource.clone()).filter(|it| !it.is_empty()),
            host: blame.host.clone(),
            file: blame.place.as_ref().and_then(|it| it.file.clone()),
            line: blame.place.as_ref().map(|it| it.line),
            command: blame.written_command().map(str::to_owned),
            error: blame.error.clone(),
            output: blame.output.clone(),
        }
    }
}

impl ConditionSummary {
    pub fn of(stack: &View, resource: &ResourceView) -> Self {
        let wait = resource.wait();
        Self {
            status: resource.status_text(),
            status_reason: match resource.doubts {
                [] => resource.reason(),
                doubts => advice::each(stack, doubts).join("; "),
            },
            count: wait.as_ref().map(|wait| wait.count),
            received: wait.as_ref().map_or(0, |wait| wait.received),
            gathered: wait.map(|wait| wait.gathered()).unwrap_or_default(),
        }
    }
}

impl ScriptSummary {
    fn of(script: &ScriptView) -> Self {
        Self {
            resource: script.resource.to_string(),
            host: script.host.to_string(),
            host_name: script.host_name.to_string(),
            exit_code: script.exit_code,
            outcome: short_line(&format!("{} {}", script.label, script.outcome()), 400),
            output: script.output(),
            stubbed: script.stubbed(),
            failed: script.failed(),
        }
    }
}

/// The stack's own status and reason, unless `--strict` overrules them.
pub(crate) fn status(stack: &View, verdict: Verdict) -> (Status, String) {
    let (operation, of_the_hosts) = (stack.status().operation, ros_verdict::of_the_hosts(stack));
    match verdict {
        Verdict::FailedStrictly(id) => {
            (operation.at(Phase::Failed), strict_reason(stack, &stack.script(id)))
        }
        Verdict::CompleteInDoubt if !of_the_hosts.is_empty() => (
            operation.at(Phase::InProgress),
            format!("No verdict: {}", advice::each(stack, &of_the_hosts).join("; ")),
        ),
        Verdict::CompleteInDoubt => {
            let why = match excuses(stack).first() {
                Some(excuse) => format!("a command failed: {excuse}"),
                None => {
                    unfinished(stack).next().unwrap_or("not all of the stack's work was run".into())
                }
            };
            (operation.at(Phase::InProgress), format!("No verdict: --strict, and {why}"))
        }
        _ => match &stack.facts().not_simulated[..] {
            [] => (stack.status(), stack.reason()),
            doubts => {
                (stack.status(), format!("No verdict: {}", advice::each(stack, doubts).join("; ")))
            }
        },
    }
}

fn unfinished(stack: &View) -> impl Iterator<Item = String> {
    stack
        .unawaited_open_scripts()
        .map(|it| format!("the {} of {} did not end", it.label, it.resource))
}

/// The hosts of a group have the same one.
fn excuses(stack: &View) -> IndexSet<String> {
    stack.scripts().flat_map(|it| advice::each(stack, &ros_verdict::excuses(stack, &it))).collect()
}

fn strict_reason(stack: &View, script: &ScriptView) -> String {
    let ScriptSummary { resource, host_name: host, failed, outcome, .. } =
        ScriptSummary::of(script);
    let what = script.worst_command().map_or(outcome, |worst| {
        let which = if failed.first() == Some(&worst) { "the first being" } else { "among them" };
        format!("{}, {which} `{worst}`", count(failed.len(), "failed command"))
    });
    let mistake = stack.facts().fleet[script.id].seen.mistakes.first().and_then(advice::mistake);
    format!("--strict: {resource} on {host}: {}", mistake.map_or(what, |it| stack.hide(&it)))
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = if self.is_earlier { "Earlier, before the latest update: " } else { "" };
        write!(formatter, "{when}{} {}", self.subject, self.text)?;
        let Evidence { cause, stubbed, failed, output, notes } = &self.evidence;
        [cause, stubbed, failed, output, notes]
            .into_iter()
            .flatten()
            .try_for_each(|line| write!(formatter, "\n  {line}"))
    }
}

/// A string without its quotes; anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn as_text<S: Serializer>(value: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn each_as_text<S: Serializer>(values: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(values.iter().map(Finding::to_string))
}

//! What a case expects of its stack.

use anyhow::Result;
use fancy_regex::Regex;
use ros_engine::{Operation, Phase, Status};
use ros_model::text::one_line;
use ros_model::{Document, ResourcePath};
use ros_report::{Summary, plain};
use ros_template::Template;
use ros_template::inspect::Node;
use ros_verdict::Leftover;
use serde_json::Value;

use super::reader::Reader;

const TESTS: [&str; 4] = ["equals", "contains", "lacks", "matches"];
const WAIT: &str = "ALIYUN::ROS::WaitCondition";

#[derive(Clone, Default)]
pub(super) struct Expectations {
    /// With none, the stack must complete.
    status: Option<Status>,
    values: Vec<(Subject, Test)>,
    /// The resources whose work is known not to be run here.
    not_run: Vec<String>,
    /// Those whose scripts are known to fail, or not to end, with nothing waiting for them.
    unnoticed_failures: Vec<String>,
}

#[derive(Clone)]
enum Subject {
    Reason,
    /// What all the scripts printed.
    Printed,
    Output(String),
    /// That of a wait, as a whole or for one id.
    Data(String, Option<String>),
}

#[derive(Clone)]
enum Test {
    Equals(Value),
    Contains(String),
    Lacks(String),
    Matches(Box<Regex>),
}

impl Expectations {
    pub(super) fn read(reader: &Reader, node: &Node, template: &dyn Document) -> Result<Self> {
        let (mut all, keys) = (
            Self::default(),
            ["status", "reason", "printed", "data", "outputs", "not_run", "unnoticed_failures"],
        );
        for (key, entry) in reader.known_entries(node, "the keys of expect", &keys)? {
            let node = &entry.value;
            match key {
                "status" => all.status = Some(reader.parsed(node, status)?),
                "reason" => all.add(reader, &Subject::Reason, node)?,
                "printed" => all.add(reader, &Subject::Printed, node)?,
                "not_run" => all.not_run = resources(reader, node)?,
                "unnoticed_failures" => all.unnoticed_failures = resources(reader, node)?,
                "outputs" => {
                    let names = template.output_names();
                    for (name, it) in
                        reader.known_entries(node, "the template's outputs", &names)?
                    {
                        all.add(reader, &Subject::Output(name.into()), &it.value)?;
                    }
                }
                _ => all.add_data(reader, node, template)?,
            }
        }
        Ok(all)
    }

    fn add_data(&mut self, reader: &Reader, node: &Node, template: &dyn Document) -> Result<()> {
        let waits = ros_template::Template::of(template)
            .into_iter()
            .flat_map(Template::declared_resources)
            .filter(|it| it.1 == WAIT);
        let mut names = Vec::from_iter(waits.map(|it| it.0));
        // One in a nested stack, or a copy, is known only once the stack runs.
        names.extend(node.entries().map(|it| it.0.to_owned()).filter(|it| it.contains(['/', '['])));
        for (name, entry) in reader.known_entries(node, "the template's wait conditions", &names)? {
            let node = &entry.value;
            if node.as_map().is_none() || node.entries().any(|(key, _)| TESTS.contains(&key)) {
                self.add(reader, &Subject::Data(name.into(), None), node)?;
                continue;
            }
            if node.entries().next().is_none() {
                return Err(
                    reader.mistake(node.at, "this tests nothing; for no Data, write equals: {}")
                );
            }
            for (id, it) in reader.entries(node, "Data")? {
                self.add(reader, &Subject::Data(name.into(), Some(id.into())), &it.value)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, reader: &Reader, subject: &Subject, node: &Node) -> Result<()> {
        if node.as_map().is_none() {
            self.values.push((subject.clone(), Test::Equals(reader.value(node))));
            return Ok(());
        }
        let entries = reader.known_entries(node, "the tests of a value", &TESTS)?;
        if entries.is_empty() {
            return Err(reader.mistake(node.at, format!("expected one of {}", TESTS.join(", "))));
        }
        for (key, entry) in entries {
            let node = &entry.value;
            let test = match key {
                "equals" => Test::Equals(reader.value(node)),
                "contains" => Test::Contains(reader.text(node)?),
                "lacks" => Test::Lacks(reader.text(node)?),
                _ => Test::Matches(Box::new(reader.parsed(node, Regex::new)?)),
            };
            self.values.push((subject.clone(), test));
        }
        Ok(())
    }

    pub(super) fn phase(&self) -> Phase {
        self.status.map_or(Phase::Complete, |it| it.phase)
    }

    /// The `leftovers` that it does not expect, and a sentence for each that it expects in vain.
    pub(super) fn sift<'a>(
        &self,
        mut leftovers: Vec<(&'a ResourcePath, Leftover<'a>)>,
    ) -> (Vec<(&'a ResourcePath, Leftover<'a>)>, Vec<String>) {
        let mut unmet = Vec::new();
        for (names, is_not_run, words) in [
            (&self.not_run, true, "not to be run"),
            (&self.unnoticed_failures, false, "to fail unnoticed"),
        ] {
            for name in names {
                let before = leftovers.len();
                leftovers.retain(|(path, it)| {
                    !path.lies_in(name) || matches!(it, Leftover::NotRun(_)) != is_not_run
                });
                unmet.extend(
                    (leftovers.len() == before)
                        .then(|| format!("expected {name} {words}, but that is not so")),
                );
            }
        }
        (leftovers, unmet)
    }

    /// Each in words.
    pub(super) fn unmet(&self, summary: &Summary) -> Vec<String> {
        let Summary { status, status_reason, .. } = summary;
        if self.status.map_or(status.phase != Phase::Complete, |it| it != *status) {
            let wanted = self.status.unwrap_or(status.operation.at(Phase::Complete));
            return vec![format!("expected {wanted}, but it is {status}: {status_reason}")];
        }
        let problem = |(subject, test): &(Subject, Test)| {
            let (name, value) = subject.look_up(summary);
            let is = value.as_ref().map_or("there is none".into(), |it| {
                format!("it is {:?}", one_line(&plain(it), 600))
            });
            (!value.is_some_and(|it| test.holds(&it)))
                .then(|| format!("expected {name} to {}, but {is}", test.words()))
        };
        self.values.iter().filter_map(problem).collect()
    }
}

fn resources(reader: &Reader, node: &Node) -> Result<Vec<String>> {
    reader.list(node, "the resources")?.iter().map(|it| reader.text(it)).collect()
}

fn status(text: &str) -> Result<Status, String> {
    let operations = [Operation::Create, Operation::Update].into_iter();
    let all =
        Vec::from_iter(operations.flat_map(|it| [it.at(Phase::Complete), it.at(Phase::Failed)]));
    let found = all.iter().find(|it| it.to_string().eq_ignore_ascii_case(text.trim()));
    let names = Vec::from_iter(all.iter().map(Status::to_string));
    found
        .copied()
        .ok_or(format!("expected one of {}; a failed stack is not rolled back", names.join(", ")))
}

impl Subject {
    fn look_up(&self, summary: &Summary) -> (String, Option<Value>) {
        match self {
            Self::Reason => ("the reason".into(), Some(summary.status_reason.as_str().into())),
            Self::Printed => {
                let all = String::from_iter(summary.scripts.iter().map(|it| it.output.as_str()));
                ("what the scripts printed".into(), Some(all.into()))
            }
            Self::Output(name) => {
                (format!("the output {name}"), summary.outputs.get(name).cloned())
            }
            Self::Data(wait, id) => {
                let data = summary.wait_conditions.get(wait).map(|it| it.gathered.data.as_str());
                let Some(id) = id else {
                    return (format!("the Data of {wait}"), data.map(Value::from));
                };
                let data = data.and_then(|it| serde_json::from_str::<Value>(it).ok());
                (format!("{id:?} in the Data of {wait}"), data.and_then(|it| it.get(id).cloned()))
            }
        }
    }
}

impl Test {
    fn holds(&self, value: &Value) -> bool {
        let text = plain(value);
        match self {
            // Data is JSON inside a string, and an output of 8080 may be a number or text.
            Self::Equals(wanted) => {
                plain(wanted) == text
                    || serde_json::from_str(&text).is_ok_and(|it: Value| it == *wanted)
            }
            Self::Contains(part) => text.contains(part),
            Self::Lacks(part) => !text.contains(part),
            Self::Matches(pattern) => pattern.is_match(&text).unwrap_or(false),
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Equals(wanted) => format!("be {:?}", plain(wanted)),
            Self::Contains(part) => format!("contain {part:?}"),
            Self::Lacks(part) => format!("lack {part:?}"),
            Self::Matches(pattern) => format!("match {:?}", pattern.as_str()),
        }
    }
}

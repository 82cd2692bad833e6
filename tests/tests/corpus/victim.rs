//! Official templates with a wait, as JSON that a test can break.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ros_e2e::corpus::{self, Pinned};
use ros_template::Template;
use serde_json::{Value, json};

/// A template, and the wait in it that is to be broken.
#[derive(Clone)]
pub(crate) struct Victim {
    pub path: PathBuf,
    pub template: Value,
    pub wait: String,
    pub handle: String,
    pub signallers: Vec<String>,
}

/// Calls `edit` on every value below `value`, and then on `value`.
pub(crate) fn rewrite(value: &mut Value, edit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, edit)),
        Value::Object(map) => map.values_mut().for_each(|item| rewrite(item, edit)),
        _ => {}
    }
    edit(value);
}

impl Victim {
    pub(crate) fn property(&mut self, resource: &str, key: &str) -> &mut Value {
        &mut self.template["Resources"][resource]["Properties"][key]
    }

    pub(crate) fn wait_property(&mut self, key: &str) -> &mut Value {
        self.property(&self.wait.clone(), key)
    }

    pub(crate) fn edit_signallers(&mut self, mut edit: impl FnMut(&mut Value)) {
        for name in &self.signallers {
            rewrite(&mut self.template["Resources"][name]["Properties"], &mut edit);
        }
    }

    pub(crate) fn edit_text(&mut self, edit: impl Fn(&str) -> String) {
        self.edit_signallers(|value| {
            if let Value::String(text) = value {
                *text = edit(text);
            }
        });
    }

    /// Puts `line` after the `#!` line of each signaller's script.
    pub(crate) fn start_with(&mut self, line: &str) {
        self.edit_text(|text| match text.split_once('\n').unwrap_or((text, "")) {
            (first, rest) if first.starts_with("#!/bin/") => format!("{first}\n{line}\n{rest}"),
            _ => text.into(),
        });
    }

    /// Sends a FAILURE before each signal.
    pub(crate) fn fail_first(&mut self) {
        let variable = format!("${{{}.CurlCli}}", self.handle);
        let body = r#" -d '{"status": "FAILURE"}'; "#;
        self.edit_text(|text| text.replace(&variable, &format!("{variable}{body}{variable}")));
        let attribute = json!({"Fn::GetAtt": [self.handle, "CurlCli"]});
        self.edit_signallers(|value| {
            if *value == attribute {
                *value = json!({"Fn::Join": ["", [attribute, body, attribute]]});
            }
        });
    }

    /// Puts `prefix` before the handle's CurlCli, wherever a signaller has it.
    pub(crate) fn prefix_signal(&mut self, prefix: &str) {
        let variable = format!("${{{}.CurlCli}}", self.handle);
        self.edit_text(|text| text.replace(&variable, &format!("{prefix}{variable}")));
        let attribute = json!({"Fn::GetAtt": [self.handle, "CurlCli"]});
        self.edit_signallers(|value| {
            if *value == attribute {
                *value = json!({"Fn::Join": ["", [prefix, attribute]]});
            }
        });
    }
}

pub(crate) fn read(path: &Path) -> Value {
    Template::parse(&fs::read(path).unwrap()).unwrap().root().to_json()
}

/// How many mutants of each kind are tried: `ROS_MUTANTS`, or else `default`.
pub(crate) fn sample(default: usize) -> usize {
    env::var("ROS_MUTANTS").map_or(default, |number| number.parse().unwrap())
}

pub(crate) fn victims() -> Vec<Victim> {
    let mut rng = fastrand::Rng::with_seed(1);
    let sound = corpus::official().filter(|pinned| !pinned.findings.contains(":error:"));
    let victim = |pinned: Pinned| {
        let path = pinned.path();
        let template = read(&path);
        let resources = template["Resources"].as_object()?;
        let waits = resources.iter().filter(|(_, it)| it["Type"] == "ALIYUN::ROS::WaitCondition");
        let (wait, declaration) = rng.choice(Vec::from_iter(waits))?;
        let handle = declaration["Properties"]["Handle"]["Ref"].as_str()?.to_owned();
        let reads =
            [format!("{{{handle}."), format!("\"{handle}."), format!("[\"{handle}\",\"Curl")];
        let signals =
            |it: &Value| reads.iter().any(|read| it["Properties"].to_string().contains(read));
        let signallers: Vec<String> =
            resources.iter().filter(|(_, it)| signals(it)).map(|(name, _)| name.clone()).collect();
        // The checker does not follow what OOS or Windows runs.
        let is_read = |name: &String| {
            let text = resources[name].to_string();
            !["ALIYUN::OOS::Template", "PowerShell", "Windows"].iter().any(|it| text.contains(it))
        };
        let wait =
            (!signallers.is_empty() && signallers.iter().all(is_read)).then(|| wait.clone())?;
        Some(Victim { path, template, wait, handle, signallers })
    };
    let mut all: Vec<_> = sound.filter_map(victim).collect();
    fastrand::Rng::with_seed(2).shuffle(&mut all);
    all
}

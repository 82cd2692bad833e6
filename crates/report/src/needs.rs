//! What a run lacked, as lines of a test file.

use ros_engine::View;
use ros_model::Remedy;
use ros_model::text::{one_line, short_line};
use serde::Serialize;
use serde_json::Value;

/// One entry of a test file, with the command that wants it. Its texts are masked.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct NeedSummary {
    resource: String,
    command: String,
    error: Option<String>,
    /// `stubs` or `files`.
    key: &'static str,
    name: String,
    value: Option<String>,
    /// The URL whose real content would be the better remedy.
    download: Option<String>,
}

impl NeedSummary {
    pub fn of(
        stack: &View,
        ros_verdict::Lacked { resource, need, error }: ros_verdict::Lacked,
    ) -> Self {
        let (key, name, value) = match &need.remedy {
            Remedy::Stub { program, script } => ("stubs", program, Some(script)),
            Remedy::File(path) => ("files", path, None),
        };
        Self {
            resource: resource.to_string(),
            command: stack.hide(&need.at.text),
            error,
            key,
            name: stack.hide(name),
            value: value.map(|it| stack.hide(it)),
            download: need.download.as_deref().map(|it| stack.hide(it)),
        }
    }
}

/// Empty if there are no `needs`.
pub fn needs_text(needs: &[NeedSummary]) -> String {
    let mut text = String::new();
    for key in ["stubs", "files"] {
        let mut all = needs.iter().filter(|it| it.key == key).peekable();
        if all.peek().is_some() {
            text += &format!("{key}:\n");
        }
        for NeedSummary { resource, command, error, name, value, .. } in all {
            // Bash puts the path of the script, and a line of it, before its own errors.
            let error = error.as_deref().map(|it| {
                it.split_once(": line ").and_then(|it| it.1.split_once(": ")).map_or(it, |it| it.1)
            });
            let error = error.map(|it| format!(": {}", short_line(it, 160))).unwrap_or_default();
            let value =
                value.as_deref().map(|it| format!(" {}", Value::from(it))).unwrap_or_default();
            text += &format!(
                "  # {resource}: `{}`{error}\n  {}:{value}\n",
                one_line(command, 100),
                Value::from(name.as_str())
            );
        }
    }
    let urls = indexmap::IndexSet::<_>::from_iter(needs.iter().flat_map(|it| &it.download));
    if !urls.is_empty() {
        text += "# A real file tests more than a stub does:\n# downloads:\n";
        text.extend(
            urls.into_iter().map(|url| format!("#   {}: FILE\n", Value::from(url.as_str()))),
        );
    }
    text
}

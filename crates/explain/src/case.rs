//! Writes the case of a test file that makes one step go wrong again.

use ros_shell::programs::{Names, SHELLS};
use serde_json::Value;

use crate::script::{Script, Step};

/// A stub is a program, and cannot stand for what changes the shell itself.
const OF_THE_SHELL: Names = Names(". [ eval exec exit export local return set source test trap");
const BRANCHES: Names = Names(";; elif else");
/// More arguments would only make the case break when the script is edited.
const MAX_ARGUMENTS: usize = 6;

pub(crate) struct Case<'a> {
    pub hangs: bool,
    /// A guard has named the step, and so will name it again.
    pub is_named: bool,
    /// The resource that the stack's reason names, if any.
    pub failed: &'a str,
    pub settings: Vec<String>,
}

impl Case<'_> {
    pub(crate) fn write(&self, script: &Script, offset: usize) -> Option<String> {
        let step = script.step_at(offset).filter(|it| it.at == offset)?;
        // A stub at the path of a shell would replace the one that runs the script too.
        let name = ros_shell::base_name(step.program);
        let program = if SHELLS.has(name) { name } else { step.program };
        if !is_plain(program)
            || program.contains([':', '=', '@', ','])
            || OF_THE_SHELL.has(program)
            || script.defines(program)
        {
            return None;
        }
        let (verb, ending) =
            if self.hangs { ("hangs", "sleep 999999") } else { ("fails", "exit 1") };
        // Other steps, and the guard, may call the program too.
        let own = pattern(script, step);
        // One in another branch may not have run, and a count that is too high would fail nothing.
        let has_surely_run = |it: &Step| {
            !script.text[it.at..offset].split_whitespace().any(|word| BRANCHES.has(word))
        };
        let is_alike = |it: &&Step| {
            it.program == step.program
                && it.at < offset
                && pattern(script, it) == own
                && has_surely_run(it)
        };
        let count = match script.steps.iter().filter(is_alike).count() {
            0 => String::new(),
            earlier => format!(" && echo >>/tmp/calls && (($(wc -l </tmp/calls) > {earlier}))"),
        };
        let quoted = |text: &str| Value::from(text).to_string();
        // With no number, so that the case outlasts an edit of the script.
        let named = quoted(&format!("line [0-9]+: [^ ]*{}", name.replace('+', ".?")));
        let proof = match script.facts.guard.as_ref().filter(|_| self.is_named) {
            Some(_) if script.facts.waits.is_empty() => format!(", printed: {{matches: {named}}}"),
            Some(_) => format!(", reason: {{matches: {named}}}"),
            None if self.failed.is_empty() => String::new(),
            None => format!(", reason: {{contains: {}}}", quoted(self.failed)),
        };
        let resource = script.facts.starters.first().unwrap_or(&script.facts.resource);
        let mut lines =
            vec![format!("- name: {}", quoted(&format!("{program} {verb} in {resource}")))];
        lines.extend(self.settings.iter().map(|it| format!("  {it}")));
        lines.extend([
            "  stubs:".into(),
            format!("    {}: |", quoted(&format!("{resource}:{program}"))),
            format!(
                "      if [[ \"$*\" == {own} ]]{count}; then {ending}; fi; exec {program} \"$@\""
            ),
            format!("  expect: {{status: CREATE_FAILED{proof}}}"),
        ]);
        Some(lines.into_iter().map(|it| format!("  {it}\n")).collect())
    }
}

fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "._+-/:=@,".contains(it))
}

/// For `"$*"`, with a star for each word whose value only a run can know.
fn pattern(script: &Script, step: &Step) -> String {
    // It takes the whole command to see that the word after `--password` is a secret.
    let secrets = ros_signal::suspects::in_text(&script.text[step.span.clone()]);
    let word = |span: &ros_shell::Span| {
        let word = script.text[span.clone()].trim_matches(['"', '\'']);
        let is_written = span.clone().all(|at| script.facts.text.is_literal(at));
        // A case is shared, and loses little if `user:password` or `-pPASSWORD` was something else.
        let may_be_a_login =
            word.contains(':') && !word.contains("://") || word.starts_with("-p") && word.len() > 4;
        if is_written
            && is_plain(word)
            && !may_be_a_login
            && !secrets.iter().any(|it| word.contains(it))
        {
            word
        } else {
            "*"
        }
    };
    let mut words = Vec::from_iter(step.arguments.iter().take(MAX_ARGUMENTS).map(word));
    words.extend((step.arguments.len() > MAX_ARGUMENTS).then_some("*"));
    let parts = words.join(" ").replace(" *", "*").replace("* ", "*");
    let pattern = Vec::from_iter(parts.split('*').map(|it| format!("'{it}'"))).join("*");
    if parts.is_empty() { pattern } else { pattern.replace("''", "").replace("**", "*") }
}

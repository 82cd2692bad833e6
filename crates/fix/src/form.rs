//! Fills in the forms of the guards, which are Jinja templates.

use minijinja::{Environment, UndefinedBehavior, Value};
use ros_check::guard::{CLI, END};

/// Stands for `${ALIYUN::Region}` in a guard, until it is known how that is spelt.
pub(crate) const REGION: &str = "@REGION@";

const FORMS: [(&str, &str); 9] = [
    ("guard", include_str!("forms/guard.sh.in")),
    ("steps", include_str!("forms/steps.sh.in")),
    ("signal", include_str!("forms/signal.sh.in")),
    ("watcher", include_str!("forms/watcher.sh.in")),
    ("sync", include_str!("forms/sync.sh.in")),
    ("strict", include_str!("forms/strict.sh.in")),
    ("short", include_str!("forms/short.sh.in")),
    ("notify", include_str!("forms/notify.sh.in")),
    ("fetch", include_str!("forms/fetch.sh.in")),
];

/// The result has no last line end, and no CR.
pub(crate) fn fill(form: &str, values: &Value) -> String {
    let mut jinja = Environment::empty();
    jinja.set_trim_blocks(true);
    jinja.set_keep_trailing_newline(true);
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, text) in FORMS {
        jinja.add_template(name, text).expect("each form of ours is well formed");
    }
    let text = jinja.get_template(form).and_then(|it| it.render(values));
    Vec::from_iter(text.expect("each form of ours is given all its values").lines()).join("\n")
}

/// `code` without its comments and margins, for a script that is near its limit of size.
pub(crate) fn tight(code: &str) -> String {
    let lines = code.lines().map(|line| line.trim_start().split("  # ").next().unwrap_or(line));
    Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with('#'))).join("\n")
}

/// The lines of a guard that no form has, between its first two and its last.
pub(crate) fn foreign_lines(guard: &str) -> Vec<String> {
    let lines = FORMS.iter().flat_map(|(_, text)| text.lines()).map(str::trim);
    let lines = Vec::from_iter(lines.filter(|it| !it.is_empty() && !it.starts_with("{%")));
    let is_ours = |line: &str| {
        lines.iter().any(|ours| {
            // What is filled in may be anything, so only the text at the two ends counts.
            let code = ours.split("  # ").next().unwrap_or(ours);
            let head = ["{{", CLI].iter().filter_map(|it| code.find(it)).min();
            let tail = ["}}", CLI].iter().filter_map(|it| code.rsplit(it).next());
            let tail = tail.min_by_key(|it| it.len()).unwrap_or(code);
            match head {
                Some(0) => line.ends_with(tail),
                Some(end) => line.starts_with(&code[..end]),
                None => line == *ours || line == code,
            }
        })
    };
    let inside = guard.lines().map(str::trim).filter(|it| !it.is_empty()).skip(2);
    inside.filter(|line| *line != END && !is_ours(line)).map(String::from).collect()
}

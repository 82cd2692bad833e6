//! Fills in the `.sh.in` files.

/// Stands for the handle's CurlCli in a guard, until it is known how that is spelt.
pub(crate) const CLI: &str = "@CLI@";
/// Likewise for `${ALIYUN::Region}`.
pub(crate) const REGION: &str = "@REGION@";

const PURPOSE: &str = ": names a failed or hung step.";

/// A line that ends with ` #if NAME` is kept where `holds` says so. Each `@KEY@` gets its value.
pub(crate) fn fill(form: &str, holds: impl Fn(&str) -> bool, values: &[(&str, &str)]) -> String {
    let lines = form.lines().filter_map(|line| match line.rsplit_once(" #if ") {
        Some((line, name)) => holds(name).then_some(line),
        None => Some(line),
    });
    let text = Vec::from_iter(lines).join("\n");
    values.iter().fold(text, |text, (key, value)| text.replace(&format!("@{key}@"), value))
}

/// `body` between the lines by which a guard is known. `remark` is for the first of them.
pub(crate) fn frame(body: &str, is_strict: bool, remark: &str) -> String {
    use ros_check::guard::{END, START, STRICT};
    let flag = if is_strict { STRICT } else { "" };
    format!("{START}{flag}{remark}{PURPOSE}\n{body}\n{END}")
}

/// `guard` without what only a reader needs, for a script that is near its limit of size.
pub(crate) fn tight(guard: &str) -> String {
    Vec::from_iter(guard.lines().map(str::trim_start)).join("\n").replace(PURPOSE, "")
}

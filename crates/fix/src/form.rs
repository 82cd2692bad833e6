//! Fills in the `.sh.in` files, which are Jinja templates.

use minijinja::{Environment, UndefinedBehavior, Value};

/// Stands for the handle's CurlCli in a guard, until it is known how that is spelt.
pub(crate) const CLI: &str = "@CLI@";
/// Likewise for `${ALIYUN::Region}`.
pub(crate) const REGION: &str = "@REGION@";

const PURPOSE: &str = ": names a failed or hung step.";

/// The result has no last line end.
pub(crate) fn fill(form: &'static str, values: &Value) -> String {
    let mut jinja = Environment::empty();
    jinja.set_trim_blocks(true);
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    let text = jinja.render_str(form, values).expect("each form of ours is given all its values");
    text.trim_end().to_owned()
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

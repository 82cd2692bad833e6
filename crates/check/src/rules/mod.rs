//! The rules, one to a file. docs/check.md has an example of each.

mod always_fails;
mod always_success;
mod bad_option;
mod bashism;
mod count_too_high;
mod count_too_low;
mod counted_twice;
mod deadlock;
mod depends_on_handle;
mod fixed_count;
mod handle_leak;
mod id_conflict;
mod invalid_body;
mod invalid_function;
mod invalid_property;
mod last_line_is_a_test;
mod missing_data_key;
mod missing_property;
mod misspelt_path;
mod never_returns;
mod never_signalled;
mod not_a_script;
mod not_installed;
mod open_here_document;
mod over_limit;
mod pipe_hides_failure;
mod placeholder;
mod races_user_data;
mod refused;
mod remarks;
mod secret_leak;
mod silent_path;
mod stack_timeout;
mod stale_guard;
mod sync_hides_failure;
mod syntax_error;
mod timeout_order;
mod unawaited_user_data;
mod undefined_name;
mod unescaped_json;
mod unknown_attribute;
mod unknown_key;
mod unknown_type;
mod unquoted_password;
mod unused_command;
mod validator_refuses;

use ros_model::{Kind, Types};
use ros_template::inspect::{Entry, type_of};
use ros_template::{Plan, Ros, Template};

use crate::finding::{Finding, Findings, Severity};
use crate::script::Script;
use crate::stack::Stack;

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// The gravest that its findings can be.
    pub severity: Severity,
    pub summary: &'static str,
    pub(crate) test: Test,
}

impl Rule {
    pub(crate) fn findings<'a>(
        &self,
        envelope: Option<&'a Template>,
        found: &'a mut Vec<Finding>,
    ) -> Findings<'a> {
        let are_proofs = PROOFS.iter().any(|rule| rule.name == self.name);
        Findings { rule: self.name, severity: self.severity, are_proofs, envelope, found }
    }
}

/// Every rule: the errors, then the warnings, then the notes.
pub const RULES: &[Rule] = &[
    undefined_name::RULE,
    unknown_type::RULE,
    unknown_key::RULE,
    unknown_attribute::RULE,
    invalid_property::RULE,
    invalid_function::RULE,
    over_limit::RULE,
    remarks::NOT_BASE64,
    remarks::FORBIDDEN,
    never_signalled::RULE,
    placeholder::RULE,
    bad_option::RULE,
    count_too_high::RULE,
    deadlock::RULE,
    invalid_body::RULE,
    missing_data_key::RULE,
    id_conflict::RULE,
    not_a_script::RULE,
    syntax_error::RULE,
    open_here_document::RULE,
    always_fails::RULE,
    misspelt_path::RULE,
    refused::NEEDS_INPUT,
    refused::MISSING_PROGRAM,
    refused::BAD_UNIT,
    refused::BAD_COMPOSE_FILE,
    refused::BAD_COMMAND,
    never_returns::RULE,
    bashism::RULE,
    bashism::NEWER_BASH,
    refused::LOST_BACKSLASH,
    unused_command::RULE,
    silent_path::RULE,
    sync_hides_failure::RULE,
    pipe_hides_failure::RULE,
    last_line_is_a_test::RULE,
    count_too_low::RULE,
    counted_twice::RULE,
    depends_on_handle::RULE,
    races_user_data::RULE,
    timeout_order::RULE,
    stack_timeout::RULE,
    stale_guard::RULE,
    remarks::SHORT_WAIT,
    unawaited_user_data::RULE,
    remarks::VOIDED_PASSWORD,
    remarks::UNREAD_SCRIPT,
    not_installed::RULE,
    handle_leak::RULE,
    secret_leak::RULE,
    unquoted_password::RULE,
    unescaped_json::RULE,
    missing_property::RULE,
    validator_refuses::RULE,
    always_success::RULE,
    fixed_count::RULE,
];

/// Those that hold for a script which builds an image.
pub(crate) const FOR_IMAGES: [Rule; 15] = [
    syntax_error::RULE,
    open_here_document::RULE,
    always_fails::RULE,
    misspelt_path::RULE,
    refused::NEEDS_INPUT,
    refused::MISSING_PROGRAM,
    refused::BAD_UNIT,
    refused::BAD_COMPOSE_FILE,
    refused::BAD_COMMAND,
    never_returns::RULE,
    bashism::RULE,
    bashism::NEWER_BASH,
    refused::LOST_BACKSLASH,
    pipe_hides_failure::RULE,
    last_line_is_a_test::RULE,
];

/// The rules whose errors prove that a stack fails.
const PROOFS: [Rule; 7] = [
    never_signalled::RULE,
    count_too_high::RULE,
    deadlock::RULE,
    not_a_script::RULE,
    syntax_error::RULE,
    open_here_document::RULE,
    always_fails::RULE,
];

const REFUSED: &str = "ROS refuses the template, and no stack is created";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Test {
    /// Looks at a ROS template as written.
    Text(fn(&Template, &mut Findings)),
    /// Looks at what one set of parameters makes of it.
    Ros(fn(&Stack, &Plan, &mut Findings)),
    /// The same, for a template in any dialect.
    Stack(fn(&Stack, &mut Findings)),
    /// Looks at each script of such a stack in turn.
    Script(fn(&Stack, &Script, &mut Findings)),
    /// Only a dialect can tell, and says so in a remark.
    Remarks,
}

impl Test {
    pub(crate) fn apply(self, stack: &Stack, findings: &mut Findings) {
        match (self, stack.ros()) {
            (Self::Ros(test), Some(plan)) => test(stack, plan, findings),
            (Self::Stack(test), _) => test(stack, findings),
            (Self::Script(test), _) => {
                stack.scripts.iter().for_each(|it| test(stack, it, findings))
            }
            _ => {}
        }
    }
}

/// The effect of a name that is not in our table.
fn refused(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => REFUSED,
        _ => "ROS refuses the template, unless the name is newer than our table",
    }
}

fn is_wait_or_command(resource_type: &str) -> bool {
    matches!(Ros.kind(resource_type), Kind::Handle | Kind::Wait | Kind::Command | Kind::Invocation)
}

/// The resources, and the locals that are data sources.
fn typed_declarations(template: &Template) -> impl Iterator<Item = (&str, &Entry)> {
    let sources = template.section("Locals").filter(|(_, it)| type_of(&it.value).contains("::"));
    template.section("Resources").chain(sources)
}

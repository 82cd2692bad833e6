//! The rules whose findings come from a dialect, which alone knows its services.

use super::{Rule, Test};
use crate::finding::Severity;

pub(super) const NOT_BASE64: Rule = Rule {
    name: "not-base64",
    severity: Severity::Error,
    summary: "A command's content must be Base64, and is not",
    test: Test::Remarks,
};

pub(super) const FORBIDDEN: Rule = Rule {
    name: "forbidden",
    severity: Severity::Error,
    summary: "A configuration uses something that the service which applies it forbids",
    test: Test::Remarks,
};

pub(super) const SHORT_WAIT: Rule = Rule {
    name: "short-wait",
    severity: Severity::Warning,
    summary: "An invocation waits less than its command may take",
    test: Test::Remarks,
};

pub(super) const VOIDED_PASSWORD: Rule = Rule {
    name: "voided-password",
    severity: Severity::Warning,
    summary: "A server has user data, and so does not get its password",
    test: Test::Remarks,
};

pub(super) const UNREAD_SCRIPT: Rule = Rule {
    name: "unread-script",
    severity: Severity::Warning,
    summary: "A script rests on something that is not simulated, and so is not checked",
    test: Test::Remarks,
};

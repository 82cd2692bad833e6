use ros_signal::suspects;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::secrets;
use crate::shell::{Exposure, Route};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "secret-leak",
    severity: Severity::Warning,
    summary: "A NoEcho value can reach a FAILURE unmasked",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for secret in secrets::pasted_into(stack, script) {
        // A job or a `run` finds these in the script's text by itself.
        let is_suspected =
            suspects::in_text(script.text.as_str()).iter().any(|it| secret.is_in(it));
        let is_masked =
            |it: &Exposure| secret.is_in(&it.masks) || is_suspected && it.route != Route::Sent;
        let unmasked = script.behaviour.exposures.iter().filter(|it| !is_masked(it));
        let leaks = unmasked.filter_map(|it| {
            Some((it.route, it.text.origin(secret.places(script, &it.text).next()?)))
        });
        let Some((route, at)) = leaks.min() else { continue };
        let how = match route {
            Route::Sent => "it is put in the signal",
            Route::Printed => "the script prints it, and --send-output sends that",
            Route::Traced => "`set -x` prints it, and --send-output sends that",
            Route::Argument => "a program may repeat it in an error, which a FAILURE carries",
            Route::Job => "the job may print it in an error, which a FAILURE carries",
        };
        let help = match route {
            Route::Sent => "leave it out of the signal",
            _ => {
                "put it in a variable whose name marks it as a secret, such as DB_PASSWORD, or pass `--no-output`"
            }
        };
        let message = format!("{} can reach a FAILURE unmasked: {how}", secret.name);
        let effect = "whoever can read the stack's events or its wait's ErrorData sees it";
        findings.add(stack.locate(script, at), [&message, effect, help]);
    }
}

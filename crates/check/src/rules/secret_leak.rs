use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::secrets;
use crate::shell::Route;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "secret-leak",
    severity: Severity::Warning,
    summary: "A NoEcho value can reach a FAILURE unmasked",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for script in &stack.scripts {
        for secret in secrets::pasted_into(stack, script) {
            let unmasked = script.behaviour.exposures.iter().filter(|it| !secret.is_in(&it.masks));
            let leaks = unmasked.filter_map(|it| {
                Some((it.route, it.text.origin(secret.places(script, &it.text).next()?)))
            });
            let Some((route, at)) = leaks.min() else { continue };
            let how = match route {
                Route::Sent => "it is put in the signal",
                Route::Printed => "the script prints it, and a FAILURE carries the output",
                Route::Traced => "`set -x` prints it, and a FAILURE carries the output",
                Route::Argument => {
                    "a program may repeat it in an error, and a FAILURE carries the output"
                }
                Route::Job => "the job may print it, and a FAILURE carries the output",
            };
            let help = match route {
                Route::Sent => "leave it out of the signal",
                _ => {
                    "export it before the wrapper starts and pass `--mask-env NAME`, or pass `--no-output`"
                }
            };
            let message = format!("{} can reach a FAILURE unmasked: {how}", secret.name());
            let effect = "whoever can read the stack's events or its wait's ErrorData sees it";
            findings.add(&script.name, stack.locate(script, at), [&message, effect, help]);
        }
    }
}

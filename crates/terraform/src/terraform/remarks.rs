//! What is wrong with one resource, by the rules of its provider.

use ros_model::spec::{Invocation, Patience, Spec};
use ros_model::{Correction, Remark, Severity};

use super::instance::{Instance, Script};
use crate::hcl::ast::Form;
use crate::hcl::problem::Class;
use crate::providers::{Arguments, WAIT};

/// What a corrected wait leaves for the command to start and to be reported, in seconds.
const MARGIN: u32 = 60;

pub(super) fn of(instance: &Instance) -> Vec<Remark> {
    let spec = instance.evaluated().map(|it| it.spec);
    let own = match &spec {
        Err(problem) if problem.class == Class::Wrong => {
            let texts =
                [&problem.message, "the plan fails, and nothing is created", "fix this expression"];
            Some(instance.remark(
                "invalid-property",
                Severity::Error,
                problem.at.unwrap_or(instance.place("")),
                texts,
            ))
        }
        Ok(Spec::Invocation(it) | Spec::RunCommand(_, it)) => short_wait(instance, it),
        Ok(Spec::Instances(it)) if it.user_data.is_some() && !it.windows => {
            voided_password(instance)
        }
        _ => None,
    };
    own.into_iter().chain(script(instance)).collect()
}

impl Instance<'_> {
    fn remark(
        &self,
        rule: &'static str,
        severity: Severity,
        at: usize,
        texts: [&str; 3],
    ) -> Remark {
        let (resource, texts) = (self.address.name.clone(), texts.map(str::to_owned));
        Remark { rule, severity, resource, at, texts, correction: None }
    }
}

fn script(instance: &Instance) -> Option<Remark> {
    let key = instance.script_key()?.key;
    let script = match instance.script() {
        Err(problem) if problem.class == Class::Lacking => {
            let texts = [
                &format!("{key} cannot be worked out: {}", problem.message),
                "its script is not checked, guarded or run",
                "give that value with -p, or write it in another way",
            ];
            return Some(instance.remark(
                "unread-script",
                Severity::Warning,
                instance.place(key),
                texts,
            ));
        }
        script => script.ok()?,
    };
    match script {
        Script::Unencoded => {
            let texts = [
                &format!("{key} is not Base64"),
                "the provider sends it as it is, and the apply fails",
                "wrap it in base64encode()",
            ];
            let value = instance.declaration().body().get(key)?;
            let name = matches!(&value.form, Form::Path(_, steps) if steps.len() == 1)
                .then(|| value.words().join("."));
            let is_in_json = instance.declaration().block.end.is_none();
            let correction = name.filter(|_| !is_in_json).map(|old| Correction {
                from: Some(value.at),
                new: format!("base64encode({old})"),
                old,
            });
            Some(Remark {
                correction,
                ..instance.remark("not-base64", Severity::Error, instance.place(key), texts)
            })
        }
        Script::Text(text) => {
            let (severity, effect) = match text.as_str().starts_with("#!") {
                true => (
                    Severity::Error,
                    "Terraform keeps them, so the shell of the first line is not found",
                ),
                false => (
                    Severity::Warning,
                    "Terraform keeps them, and the shell takes each for a part of a word",
                ),
            };
            let texts = [
                &format!("{key} comes from a file with Windows line ends"),
                effect,
                "save the file with LF line ends",
            ];
            Some(instance.remark("not-a-script", severity, instance.windows_line_end()?, texts))
        }
        Script::None => None,
    }
}

fn short_wait(instance: &Instance, invocation: &Invocation) -> Option<Remark> {
    let Patience { seconds, then_fails } = invocation.patience.filter(|_| invocation.sync)?;
    let timeout = invocation.timeout.filter(|&it| it > seconds)?;
    let wanted = format!("{}m", timeout.saturating_add(MARGIN).div_ceil(60));
    let effect = match then_fails {
        true => "in a slow run the apply fails while the command is still at work",
        false => "in a slow run the apply goes on as if the command had succeeded",
    };
    let message = format!(
        "{} waits {seconds} s, but its command may run for {timeout} s",
        instance.address.name
    );
    let correction = longer_wait(instance, &wanted);
    let by_fix = if correction.is_some() { ", as `ros-mock fix` does" } else { "" };
    let help = format!("give it timeouts {{ create = \"{wanted}\" }}{by_fix}");
    let found = instance.remark(
        "short-wait",
        Severity::Warning,
        instance.place(WAIT),
        [&message, effect, &help],
    );
    Some(Remark { correction, ..found })
}

fn longer_wait(instance: &Instance, wanted: &str) -> Option<Correction> {
    let block = &instance.declaration().block;
    let before = |from, old: &str, added: String| {
        Some(Correction { from: Some(from), old: old.into(), new: added + old })
    };
    match (block.body.find(WAIT), block.body.blocks("timeouts").next(), block.end) {
        (Some(written), ..) => Some(Correction {
            from: Some(written.value.at),
            old: written.value.as_literal()?.into(),
            new: wanted.into(),
        }),
        (None, Some(timeouts), _) => {
            let (end, source) = (timeouts.end?, &instance.evaluator.bound.configuration.source);
            match source.text()[timeouts.at..end].contains('\n') {
                true => before(end, "}", format!("  create = \"{wanted}\"\n  ")),
                // A block on one line can hold only one argument.
                false if timeouts.body.attributes.is_empty() => {
                    before(end, "}", format!(" create = \"{wanted}\" "))
                }
                false => None,
            }
        }
        (None, None, Some(end)) => {
            before(end, "}", format!("  timeouts {{\n    create = \"{wanted}\"\n  }}\n"))
        }
        (None, None, None) => before(
            block.body.attributes.first()?.at,
            "\"",
            format!(r#""timeouts": {{"create": "{wanted}"}}, "#),
        ),
    }
}

fn voided_password(instance: &Instance) -> Option<Remark> {
    let key = instance.r#type()?.voided_password?;
    (instance.holder_of(instance.script_key()?.key) as &dyn Arguments).text(key).ok()??;
    let Ok(Script::Text(script)) = instance.script() else { return None };
    let texts = [
        &format!("{key} has no effect, since the server has user data"),
        "nobody can log in with that password",
        "set it in the user data, with chpasswd, or use a key pair",
    ];
    (!script.as_str().contains("passwd"))
        .then(|| instance.remark("voided-password", Severity::Warning, instance.place(key), texts))
}

//! The branches of a script, each with the test that leads into it.

use ros_shell::{Form, List, Span};

/// Code that runs or not by the result of a test.
pub(crate) struct Branch {
    pub body: Span,
    pub test: Span,
    /// The body runs if the test's command fails, as after `if !`, `else` and `||`.
    pub follows_a_failure: bool,
}

pub(crate) fn branches(list: &List, text: &str) -> Vec<Branch> {
    let (mut all, mut open) = (Vec::new(), Vec::<(usize, Span)>::new());
    let from = |at: usize| text.get(at..).unwrap_or_default().trim_start();
    list.walk(&mut |command| {
        let mut add = |body: &Span, test: &Span, follows_a_failure| {
            all.push(Branch { body: body.clone(), test: test.clone(), follows_a_failure })
        };
        while let Some((joint, test)) = open.pop_if(|(joint, _)| *joint < command.span.start) {
            add(&command.span, &test, from(joint).starts_with("||"));
        }
        match &command.form {
            Form::If { arms, otherwise } => {
                for (test, body) in arms {
                    add(&body.span, &test.span, from(test.span.start).starts_with('!'));
                }
                if let Some((body, (test, _))) = otherwise.as_ref().zip(arms.last()) {
                    add(&body.span, &test.span, !from(test.span.start).starts_with('!'));
                }
            }
            Form::Case { word, arms } => {
                arms.iter().for_each(|arm| add(&arm.body.span, &word.span, false))
            }
            _ => {}
        }
        if ["&&", "||"].iter().any(|it| from(command.next).starts_with(it)) {
            open.push((command.next, command.span.clone()));
        }
    });
    all
}

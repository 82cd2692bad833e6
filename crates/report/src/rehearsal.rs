//! What `rehearse` found, by the lines of the template.

use maud::html;
use ros_model::StepFault;
use ros_model::text::{count, one_line, printable};
use ros_verdict::Reaction;
use serde::Serialize;

use crate::html::closed_page;

const MEANINGS: [(Reaction, &str); 5] = [
    (Reaction::Named, "the stack fails in time, and names the step"),
    (Reaction::OutputOnly, ONLY_IN_THE_OUTPUT),
    (Reaction::Unnamed, "it fails in time, but does not name the step"),
    (Reaction::Silent, "it waits out a Timeout"),
    (Reaction::Unnoticed, "it completes"),
];
const ONLY_IN_THE_OUTPUT: &str = "only the command's output names the step, and ROS may not show \
    that in the stack's reason; `ros-mock fix --add-wait` puts it there";

/// One step, with one fault. A list of them is the output of `--json`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Rehearsed {
    pub resource: String,
    /// The one that holds the line, where a template has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: usize,
    pub command: String,
    pub fault: StepFault,
    pub result: Reaction,
    /// What the stack said.
    pub reason: String,
    /// Why the user's case accepts this result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

impl Rehearsed {
    pub fn is_a_fault(&self, is_strict: bool) -> bool {
        self.accepted.is_none() && self.result.is_a_fault(is_strict)
    }

    fn heading(&self) -> String {
        self.file
            .as_ref()
            .map_or(self.resource.clone(), |file| format!("{}, in {file}", self.resource))
    }
}

/// The rows of one step: its `fail` and its `hang`.
fn steps(rows: &[Rehearsed]) -> impl Iterator<Item = (&Rehearsed, [Option<&Rehearsed>; 2])> {
    let is_one_step = |a: &Rehearsed, b: &Rehearsed| {
        (a.fault, b.fault) == (StepFault::Fail, StepFault::Hang)
            && (&a.resource, a.line, &a.command) == (&b.resource, b.line, &b.command)
    };
    rows.chunk_by(is_one_step).map(|rows| {
        (
            &rows[0],
            [StepFault::Fail, StepFault::Hang]
                .map(|fault| rows.iter().find(|it| it.fault == fault)),
        )
    })
}

fn tally(rows: &[Rehearsed], result: Reaction) -> usize {
    rows.iter().filter(|it| it.result == result).count()
}

pub fn rehearsal_summary(rows: &[Rehearsed]) -> String {
    let counts = MEANINGS.into_iter().map(|(it, _)| (tally(rows, it), it));
    let counts = counts.filter(|it| *it != (0, Reaction::OutputOnly));
    let counts = Vec::from_iter(counts.map(|(count, it)| format!("{count} {}", it.word())));
    let (steps, faults) = (count(steps(rows).count(), "step"), count(rows.len(), "fault"));
    format!("{steps}, {faults}: {}", counts.join(", "))
}

pub fn rehearsal_text(rows: &[Rehearsed], colours: bool) -> String {
    let (mut text, mut heading) = (String::new(), String::new());
    for (step, faults) in steps(rows) {
        if std::mem::replace(&mut heading, step.heading()) != heading {
            text += &format!("{}\n   line  if it fails  if it hangs\n", one_line(&heading, 200));
        }
        let [fails, hangs] = faults.map(|row| {
            let word = console::style(format!("{:11}", row.map_or("-", |it| it.result.word())));
            match row.map(|it| class(it.result)) {
                Some("good") => word.green(),
                Some("bad") => word.red(),
                _ => word.yellow(),
            }
            .force_styling(colours)
        });
        text += &format!("{:7}  {fails}  {hangs}  {}\n", step.line, one_line(&step.command, 70));
        text.extend(
            step.accepted.iter().map(|why| format!("{:9}accepted: {}\n", "", one_line(why, 200))),
        );
    }
    if tally(rows, Reaction::OutputOnly) > 0 {
        text += &format!("output-only: {ONLY_IN_THE_OUTPUT}\n");
    }
    text + &rehearsal_summary(rows) + "\n"
}

pub fn rehearsal_page(title: &str, rows: &[Rehearsed]) -> String {
    let content = html! {
        h1 { "Rehearsal of " (title) }
        p { (rehearsal_summary(rows)) }
        table {
            @for (result, meaning) in MEANINGS {
                tr { th class=(class(result)) { (result.word()) } td { (tally(rows, result)) ": " (meaning) } }
            }
        }
        @for rows in rows.chunk_by(|a, b| a.heading() == b.heading()) {
            h2 { (rows[0].heading()) }
            table.steps {
                tr { th { "Line" } th { "Step" } th { "If it fails" } th { "If it hangs" } }
                @for (step, faults) in steps(rows) {
                    tr {
                        td { (step.line) }
                        td { (one_line(&step.command, 300)) }
                        @for row in faults {
                            td { @if let Some(row) = row {
                                details { summary class=(class(row.result)) { (row.result.word()) } pre { (printable(&row.reason)) } }
                            } }
                        }
                    }
                }
            }
        }
    };
    closed_page(title, &content)
}

fn class(result: Reaction) -> &'static str {
    match result {
        Reaction::Named => "good",
        Reaction::OutputOnly | Reaction::Unnoticed => "caution",
        Reaction::Unnamed | Reaction::Silent => "bad",
    }
}

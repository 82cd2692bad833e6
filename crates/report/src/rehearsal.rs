//! What `rehearse` found, by the lines of the template.

use indexmap::IndexSet;
use maud::{Markup, html};
use ros_model::StepFault;
use ros_model::text::{count, one_line, printable};
use ros_verdict::Reaction;
use serde::Serialize;

use crate::html::closed_page;
use crate::lines::Tone;

const MEANINGS: [(Reaction, &str); 5] = [
    (Reaction::Named, "the stack fails in time, and names the step"),
    (Reaction::OutputOnly, ONLY_IN_THE_OUTPUT),
    (Reaction::Unnamed, "it fails in time, but does not name the step"),
    (Reaction::Silent, "it waits out a Timeout"),
    (Reaction::Unnoticed, "the stack says that all is well, although the step went wrong"),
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

    /// `None` if there is nothing to do.
    fn cure(&self) -> Option<&'static str> {
        Some(match (self.result, self.fault) {
            (Reaction::Named, _) => return None,
            (Reaction::OutputOnly, _) => {
                "`ros-mock explain --stack` finds it. To have it in the reason, run `ros-mock fix --add-wait`."
            }
            (Reaction::Unnamed | Reaction::Silent, _) => {
                "Guard the script with `ros-mock fix --write`, so that the reason names this line."
            }
            (Reaction::Unnoticed, StepFault::Fail) => {
                "If the stack needs this step, add `|| exit 1` or run `ros-mock fix --strict`."
            }
            (Reaction::Unnoticed, _) => {
                "Nothing waits for this step. If the stack needs it, move it before the signal, or run `ros-mock fix --add-wait`."
            }
        })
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
            let (word, tone) =
                row.map_or(("-", Tone::Caution), |it| (it.result.word(), tone(it.result)));
            tone.style().force_styling(colours).apply_to(format!("{word:11}"))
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
        table.pairs {
            @for (result, meaning) in MEANINGS {
                tr { th class=(tone(result)) { (result.word()) } td { (tally(rows, result)) ": " (meaning) } }
            }
        }
        @for rows in rows.chunk_by(|a, b| a.heading() == b.heading()) {
            h2 { (rows[0].heading()) }
            table.steps.stacked {
                thead { tr { @for title in ["Line", "Step", "If it fails", "If it hangs", "What to do"] { th scope="col" { (title) } } } }
                tbody { @for (step, faults) in steps(rows) {
                    tr {
                        td { (step.line) }
                        td { (one_line(&step.command, 300)) }
                        @for (row, when) in faults.into_iter().zip(["If it fails", "If it hangs"]) {
                            td { @if let Some(row) = row {
                                details { summary class=(tone(row.result)) data-when=(when) { (row.result.word()) } pre { (printable(&row.reason)) } }
                            } }
                        }
                        td.cure {
                            @let cures = IndexSet::<_>::from_iter(faults.into_iter().flatten().filter_map(Rehearsed::cure));
                            @match &step.accepted {
                                Some(why) => { "Nothing. It is accepted: " (one_line(why, 200)) },
                                None if cures.is_empty() => span.faint { "Nothing." },
                                None => @for cure in cures { div { (with_code(cure)) } },
                            }
                        }
                    }
                } }
            }
        }
    };
    closed_page(title, &content)
}

/// What stands between backquotes is code.
fn with_code(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn tone(result: Reaction) -> Tone {
    match result {
        Reaction::Named => Tone::Good,
        Reaction::OutputOnly | Reaction::Unnoticed => Tone::Caution,
        Reaction::Unnamed | Reaction::Silent => Tone::Bad,
    }
}

//! What `test` found, for people and as JUnit's XML.

use std::time::Duration;

use maud::html;
use ros_model::text::{count, one_line, printable};

use crate::worth::Tally;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaseVerdict {
    Passed,
    Failed,
    NoVerdict,
}

pub struct CaseResult {
    /// The test file, or the template that has none.
    pub file: String,
    pub name: String,
    pub verdict: CaseVerdict,
    /// Why it did not pass, of which the first line is enough to go by. Or else its warnings.
    pub why: String,
    /// What a pass is worth: the commands that ran, and the resources that did not.
    pub worth: Option<(Tally, Vec<String>)>,
    pub took: Duration,
}

impl CaseResult {
    pub fn text(&self, colours: bool) -> String {
        let word = match self.verdict {
            CaseVerdict::Passed => console::style("passed    ").green(),
            CaseVerdict::Failed => console::style("FAILED    ").red(),
            CaseVerdict::NoVerdict => console::style("no verdict").yellow(),
        };
        let title = one_line(&format!("{}: {}", self.file, self.name), 300);
        let why =
            String::from_iter(printable(&self.why).lines().map(|line| format!("    {line}\n")));
        let worth = self.worth.as_ref().map(|(it, _)| {
            format!(
                "; {} ran, {} stubbed, {} failed",
                count(it.ran, "command"),
                it.stubbed,
                it.failed
            )
        });
        format!(
            "{}  {title} ({:.1} s{})\n{why}",
            word.force_styling(colours),
            self.took.as_secs_f64(),
            worth.unwrap_or_default()
        )
    }
}

fn tally(results: &[CaseResult], verdict: CaseVerdict) -> usize {
    results.iter().filter(|it| it.verdict == verdict).count()
}

pub fn cases_summary(results: &[CaseResult]) -> String {
    let [passed, failed, undecided] =
        [CaseVerdict::Passed, CaseVerdict::Failed, CaseVerdict::NoVerdict]
            .map(|it| tally(results, it));
    let cases = count(results.len(), "case");
    format!("{cases}: {passed} passed, {failed} failed, {undecided} with no verdict")
}

/// A suite for each file. A case with no verdict counts as skipped.
pub fn junit(results: &[CaseResult]) -> String {
    // XML has no way to write these, or the control characters.
    let clean = |text: &str| printable(text).replace(['\u{fffe}', '\u{ffff}'], " ");
    let seconds = |all: &[CaseResult]| {
        format!("{:.3}", all.iter().map(|it| it.took).sum::<Duration>().as_secs_f64())
    };
    let (failed, skipped) = (CaseVerdict::Failed, CaseVerdict::NoVerdict);
    let xml = html! {
        testsuites name="ros-mock" tests=(results.len()) failures=(tally(results, failed)) errors="0" time=(seconds(results)) {
            @for suite in results.chunk_by(|a, b| a.file == b.file) {
                testsuite name=(clean(&suite[0].file)) tests=(suite.len()) failures=(tally(suite, failed)) errors="0" skipped=(tally(suite, skipped)) time=(seconds(suite)) {
                    @for case in suite {
                        @let why = clean(&case.why);
                        @let message = why.lines().next().unwrap_or_default();
                        testcase classname=(clean(&case.file)) name=(clean(&case.name)) time=(seconds(std::slice::from_ref(case))) {
                            @if let Some((Tally { ran, stubbed, failed }, not_run)) = &case.worth {
                                properties {
                                    property name="commands-ran" value=(ran) {}
                                    property name="commands-stubbed" value=(stubbed) {}
                                    property name="commands-failed" value=(failed) {}
                                    property name="not-run" value=(clean(&not_run.join(", "))) {}
                                }
                            }
                            @match case.verdict {
                                CaseVerdict::Passed => system-out { (clean(&case.text(false))) },
                                CaseVerdict::Failed => failure message=(message) { (why) },
                                CaseVerdict::NoVerdict => skipped message=(message) { (why) },
                            }
                        }
                    }
                }
            }
        }
    };
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", xml.into_string())
}

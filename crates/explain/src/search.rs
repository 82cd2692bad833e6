//! Holds what one script has said against the scripts of a template, to find its step.

use ros_model::text::{last_lines, one_line};
use ros_shell::base_name;
use ros_verdict::alignment::align;
use ros_verdict::{Blame, OUTPUT_LINES};

use crate::account::Account;
use crate::case::Case;
use crate::clues::{self, Clue};
use crate::origin::{self, Origin};
use crate::reported::{self, Cited, Report};
use crate::script::Script;
use crate::template::{Template, Templates, is_named};

/// How many lines a parameter's value is thought able to have, where it is not known.
const LONGEST_VALUE: usize = 5;

/// All that is known of one thing that went wrong.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence<'a> {
    /// The resource that the stack's reason names, and the one that ran the script. Either may be empty.
    pub failed: &'a str,
    pub resource: &'a str,
    pub host: Option<&'a str>,
    /// The script as it was run.
    pub script: Option<&'a str>,
    /// A reason, or an output.
    pub words: &'a str,
    pub is_output: bool,
    /// How it ended, if that is known apart from its words.
    pub ending: Option<&'a str>,
    pub is_stuck: bool,
}

impl Evidence<'_> {
    pub(crate) fn output(&self) -> Option<String> {
        self.is_output.then(|| last_lines(self.words, OUTPUT_LINES).join("\n"))
    }
}

/// Blames the steps that `evidence` leads to, and says whether there are any.
pub(crate) fn trace(templates: &Templates, evidence: Evidence, account: &mut Account) -> bool {
    let words = if evidence.is_output {
        &last_lines(evidence.words, clues::LAST_LINES).join("\n")
    } else {
        evidence.words
    };
    let mut reports = reported::reports(words);
    // Any program may print such words, and only a guard follows them with a step.
    reports.retain(|it| !evidence.is_output || it.step.is_some() || it.program.is_some());
    if reports.iter().all(|it| it.step.is_none())
        && !evidence.is_output
        && !clues::is_of_the_shell(words)
    {
        reports.extend(Some(reported::steps(words)).filter(|it| it.step.is_some()));
    }
    let mut misfits = Vec::new();
    for (index, template) in templates.0.iter().enumerate() {
        let mut facts = Vec::from_iter(template.scripts_of(evidence.resource));
        if let Some(actual) = evidence.script.filter(|_| !facts.is_empty()) {
            facts.retain(|it| align(&it.text, actual).is_some());
            misfits.extend(
                (facts.is_empty() && index == 0)
                    .then(|| "The script that was run does not fit this template.".to_owned()),
            );
        }
        if facts.is_empty() && evidence.script.is_some() {
            continue;
        }
        let scripts = Vec::from_iter(facts.into_iter().map(|it| Script::new(it, evidence.script)));
        let is_first = account.causes.is_empty();
        let is_named = reports.iter().any(|it| it.step.is_some());
        let mut search = Search {
            template,
            scripts: &scripts,
            evidence,
            account,
            is_first,
            is_named,
            found: false,
        };
        let unfit = Vec::from_iter(reports.iter().filter_map(|it| search.follow_report(it)));
        if !search.found && unfit.is_empty() {
            search.follow_clues();
        }
        if search.found {
            if !misfits.is_empty() {
                account.note("The stack was not made from the file that you gave, so the lines are those of the template that ROS has kept.");
            }
            return true;
        }
        misfits.extend(unfit);
    }
    misfits.into_iter().take(1).for_each(|it| account.note(it));
    false
}

struct Search<'a> {
    template: &'a Template,
    scripts: &'a [Script<'a>],
    evidence: Evidence<'a>,
    account: &'a mut Account,
    /// No other evidence has led to a step before.
    is_first: bool,
    /// The words name a step by its line.
    is_named: bool,
    found: bool,
}

impl Search<'_> {
    /// If the report cites a step that the template does not have, this says so.
    fn follow_report(&mut self, report: &Report) -> Option<String> {
        let Some(step) = report.step else {
            self.follow_program(report);
            return None;
        };
        // A shell guard has its script's name. ros-notify may call a script anything.
        let is_called_so = |script: &&Script| {
            let has_a_name = script.facts.guard.as_ref().is_some_and(|it| it.is_shell)
                && !script.facts.is_supervised;
            report.name.is_none_or(|name| {
                !has_a_name
                    || script.text.contains(&format!("ros_name={name}"))
                    || is_named(&script.facts.resource, name)
            })
        };
        let scripts = Vec::from_iter(self.scripts.iter().filter(is_called_so));
        if let Some(name) = report.name.filter(|_| scripts.is_empty()) {
            return Some(format!(
                "The reason does not fit this template, which has no script called {}.",
                one_line(name, 100)
            ));
        }
        let hits = Vec::from_iter(
            scripts.iter().filter_map(|&script| Some((script, culprit(script, report, step)?))),
        );
        if hits.is_empty() {
            return Some(self.misfit(&scripts, step));
        }
        let mut places = Vec::from_iter(
            hits.iter().map(|(script, (at, _))| self.template.places.in_script(script.facts, *at)),
        );
        places.dedup();
        for (script, (at, cited)) in hits {
            self.follow_back(script, (at, cited), report);
            let has_failed = !report.is_stuck() || cited != step;
            let (signature, lines) = (
                format!("{}: ", base_name(cited.program)),
                last_lines(self.evidence.words, clues::LAST_LINES),
            );
            let is_its = |line: &&str| line.split('/').any(|it| it.starts_with(&signature));
            let own =
                lines.into_iter().rfind(is_its).filter(|_| has_failed && self.evidence.is_output);
            let ending = match report.ending {
                "" => "this is the step that the reason names".into(),
                ending => format!("the script {ending}"),
            };
            let error = cited.said.map(|it| it.trim_end_matches(':')).or(own).unwrap_or(&ending);
            self.add(script, at, report.host, Some(error), has_failed);
            if has_failed && cited.said.is_none() && script.is_in_a_pipeline(at) {
                self.account.note("The step is a pipeline, and a guard cannot tell which of its commands has failed.");
            }
            if let Some(earlier) =
                report.earlier.filter(|it| *it != cited && cited.said.is_none() && has_failed)
                && let Some(at) = script.find(earlier.line, earlier.program)
            {
                let error = Some("this step failed earlier, and the script went on");
                self.account.suspect(self.cause(script, at, report.host, error));
            }
            if self.evidence.script.is_none() && script.may_be_shifted(at, LONGEST_VALUE) {
                self.account.note("If a parameter above this line had several lines, an earlier call is meant. Give it with -p.");
            }
        }
        if places.len() > 1 {
            self.account.doubt(
                "The reason fits more than one script, or more than one choice of parameters.",
            );
        }
        None
    }

    /// Blames an earlier command than the reason names. No case is written for it, since it is a guess.
    fn follow_back(&mut self, script: &Script, named: (usize, Cited), report: &Report) {
        let Some(Origin { at, error, doubt }) = origin::of(script, named, report) else { return };
        let cause = self.cause(script, at, report.host, Some(error));
        self.account.blame(Blame { has_failed: true, ..cause });
        self.account.doubt(doubt);
    }

    /// Under dash a guard knows no line. It names the program that was running, or only the exit code.
    fn follow_program(&mut self, report: &Report) {
        for script in self.scripts {
            let is_meant = self.scripts.len() == 1
                || report.name.is_some_and(|it| is_named(&script.facts.resource, it));
            let clue = match report.program {
                Some(program) => Some(Clue {
                    steps: script.calls(program).map(|it| it.at).collect(),
                    error: None,
                    doubt: Some(
                        "The reason names a program and no line, so these are all its calls. With #!/bin/bash, a guard names the line.",
                    ),
                }),
                None if is_meant && report.ending.starts_with("exited") => {
                    clues::by_its_shape(script)
                }
                None => None,
            };
            let Some(Clue { steps, doubt, .. }) = clue else { continue };
            for at in steps {
                let error = format!("the script {}", report.ending);
                self.add(script, at, report.host, Some(&error), !report.is_stuck());
                doubt.into_iter().for_each(|it| self.account.doubt(it));
            }
        }
    }

    fn misfit(&self, scripts: &[&Script], Cited { line, program, .. }: Cited) -> String {
        let calls = scripts.iter().flat_map(|script| {
            script.calls(program).map(|it| self.template.places.in_script(script.facts, it.at).line)
        });
        let mut lines = Vec::from_iter(calls.map(|it| it.to_string()));
        lines.dedup();
        let step = if program.is_empty() {
            "a command".into()
        } else {
            format!("`{}`", one_line(program, 60))
        };
        let mut text = format!(
            "The reason does not fit this template: no script that it can mean has {step} at its line {line}."
        );
        if !lines.is_empty() {
            text +=
                &format!(" The template calls it at line {}.", one_line(&lines.join(", "), 100));
        }
        let is_unguarded =
            scripts.iter().all(|it| it.facts.guard.is_none() && !it.facts.is_supervised);
        text + if is_unguarded {
            " Give the file that was shipped, which had guards."
        } else {
            " Give the version that was shipped, and its parameters with -p."
        }
    }

    fn follow_clues(&mut self) {
        let Evidence { words, is_output, is_stuck, ending, resource, .. } = self.evidence;
        for script in self.scripts {
            let is_a_wait = script.facts.waits.iter().any(|wait| is_named(&wait.name, resource));
            let may_be_its_own =
                !is_output && (is_a_wait || resource.is_empty() && script.text.contains(words));
            let own = || clues::in_own_failure(script, words).filter(|_| may_be_its_own);
            let has_exited =
                !is_stuck && !is_a_wait && (ending.is_some() || words.contains("exit"));
            let shape =
                || clues::by_its_shape(script).filter(|_| has_exited && !resource.is_empty());
            // ROS puts a colon between a signal's reason and its data.
            let texts = [words, words.split_once(':').map_or("", |it| it.1)];
            let printed = texts.into_iter().find_map(|it| {
                clues::in_output(script, it).filter(|it| is_output || it.error.is_some())
            });
            // An error that cannot have ended the script says less than its shape does.
            let printed = printed.filter(|it| {
                it.steps.iter().any(|&at| script.ends_if_it_fails(at)) || shape().is_none()
            });
            let Some(Clue { steps, error, doubt }) = printed.or_else(own).or_else(shape) else {
                continue;
            };
            let doubt = doubt.or(match () {
                () if is_stuck => Some(
                    "The script did not end. The line is only the last that its output points to.",
                ),
                () if !script.ends_if_it_fails(steps[0]) => {
                    Some("The script goes on after this error, so it may have been harmless.")
                }
                () if error.is_none() && ending.is_none() => {
                    Some("The line is only the last that the output points to.")
                }
                () => None,
            });
            for at in steps {
                self.add(script, at, None, error.or(ending), !is_stuck);
            }
            doubt.into_iter().for_each(|it| self.account.doubt(it));
        }
    }

    /// `host` is the one that the words name, which counts only if no other is known.
    fn cause(&self, script: &Script, at: usize, host: Option<&str>, error: Option<&str>) -> Blame {
        let [host, error] = [self.evidence.host.or(host), error].map(|it| it.map(str::to_owned));
        Blame { host, error, ..self.template.blame(script, at) }
    }

    fn add(
        &mut self,
        script: &Script,
        at: usize,
        host: Option<&str>,
        error: Option<&str>,
        has_failed: bool,
    ) {
        if self.is_first && !self.found {
            let case = Case {
                hangs: !has_failed,
                is_named: self.is_named,
                failed: self.evidence.failed,
                settings: self.template.settings(script.facts),
            };
            self.account.case = case.write(script, at);
        }
        let cause = self.cause(script, at, host, error);
        self.account.blame(Blame { has_failed, output: self.evidence.output(), ..cause });
        self.found = true;
    }
}

/// The offset of the step to blame: the one at which the script ended, or the failure that led there.
fn culprit<'a>(
    script: &Script,
    report: &Report<'a>,
    step: Cited<'a>,
) -> Option<(usize, Cited<'a>)> {
    let find = |it: &Cited| {
        let inside =
            || script.find_inside(it.line, it.program).filter(|_| script.facts.is_supervised);
        script.find(it.line, it.program).or_else(inside)
    };
    let end = find(&step)?;
    let only_reports = script.step_at(end).is_some_and(|it| {
        script.signals(it) || !script.works(it) && report.ending.starts_with("sent no")
    });
    let earlier = report.failure_behind(only_reports).and_then(|it| Some((find(&it)?, it)));
    Some(
        earlier
            .filter(|(at, _)| report.is_stuck() || script.leads_to(*at, end))
            .unwrap_or((end, step)),
    )
}

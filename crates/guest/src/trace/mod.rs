//! Follows each bash on the host, to tell a failure of the template's from one of the simulation's.
//!
//! A command is tainted if it touched something that the sandbox lacks: an empty download, a missing
//! file or program, a stub's answer. The taint follows variables, files, `$?` and decisions. A failure
//! that no taint reaches is the template's own, however much was stubbed before it.

mod blocks;
mod command;
mod flow;
mod handle;
mod host;
mod job;
mod omissions;
mod outline;
mod record;
mod remedies;
mod shell;
mod spelling;
mod step;
mod steps;

use std::collections::HashMap;

use ros_model::{Cause, CommandEvent, JobId, Lack, Line, Mistake};
use ros_shell::programs::Names;

use self::host::Host;
use self::job::Job;
use self::omissions::{Omission, Reach};
use self::record::{FIELD, LINE_BREAK, Record};
use self::step::Taint;
use crate::calls::Call;
use crate::link::Boot;

/// These stubs run their command, so nothing is missing after them.
const PASS_THROUGH: Names = Names("sudo su runuser");

pub(crate) struct Tracer {
    host: Host,
    jobs: HashMap<JobId, Job>,
    lists_steps: bool,
}

impl Tracer {
    pub(crate) fn new(boot: &Boot) -> Self {
        Self { host: Host::new(boot), jobs: HashMap::new(), lists_steps: boot.lists_steps }
    }

    /// Takes in what a shell or a stub has told, and gives what its job is to be told of it.
    pub(crate) fn take_call(&mut self, Call { kind, job, text }: &Call) -> Vec<CommandEvent> {
        let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
        let mut events = Vec::new();
        match kind.as_str() {
            "shell" => _ = self.start(job, text),
            "step" | "step-and-wait" => {
                let failed = self.step(job, text).into_iter();
                events.extend(failed.map(|(line, cause)| CommandEvent::Failed(line, cause)));
            }
            "refused" => _ = self.refused(job, first, rest),
            "dash" => self.job(job).runs_dash(mistake(text)),
            "cut-off" => {
                let (its, found) = (self.job(job), mistake(text));
                its.overriding.add(&Taint(found.clone().map(Cause::Template)));
                events.extend(found.map(CommandEvent::Mistaken));
            }
            "not-here" => {
                self.job(job).overrule(Lack::OnThisMachine(text.clone()));
                events.push(CommandEvent::NotOnThisMachine(text.clone()));
            }
            "halted" => self.jobs.get_mut(job).into_iter().for_each(Job::halt),
            "lost" => self.job(job).is_lost = true,
            "failed" => {
                let cause = self.jobs.get(job).map(|it| it.latest_cause(&self.host));
                events.push(CommandEvent::Failed(text.clone(), cause.unwrap_or_default()));
            }
            "stubbed" | "served" | "replaced" => {
                match kind.as_str() {
                    "stubbed" => self.stubbed(job, first, text),
                    "replaced" => self.job(job).injected(first, text),
                    _ => {}
                }
                events.push(CommandEvent::Stubbed(text.clone()));
            }
            "used" => {
                // The real URL may end in another name, and so make any file that the script then misses.
                let lack = self.host.made_up_in(text).filter(|_| text.contains("://"));
                lack.into_iter().for_each(|lack| self.lacks(lack));
                events.push(CommandEvent::Replaced(text.clone()));
            }
            "downloaded" => self.downloaded(job, first, rest),
            "asked-cloud-init" => events.push(CommandEvent::AskedCloudInit),
            "reached-out" => events.push(CommandEvent::ReachedOut),
            "unfetched" => events.push(CommandEvent::Unfetched(text.clone())),
            "handed-over" => {
                events.push(CommandEvent::HandedOver { stub: first.into(), signature: rest.into() })
            }
            "left-out" => self.lacks(Lack::UserData(text.clone())),
            "cannot-run" => {
                self.job(job).overrule(Lack::UserData(text.clone()));
                events.push(CommandEvent::NotRun(text.clone()));
            }
            _ => {}
        }
        events
    }

    /// A bash has started. `line` has its process, its parent's, and its script if that is no file.
    fn start(&mut self, job: &JobId, line: &str) -> Option<()> {
        let (ids, text) = line.split_once(FIELD)?;
        let (id, parent) = ids.split_once(' ')?;
        let job = self.job(job);
        job.start(id.parse().ok()?, parent.parse().ok()?, &text.replace(LINE_BREAK, "\n"));
        Some(())
    }

    /// A bash is about to run a command. Gives those that have failed inside a pipeline.
    fn step(&mut self, job: &JobId, line: &str) -> Vec<(String, Cause)> {
        let Some((its, record)) = self.jobs.get_mut(job).zip(Record::parse(line)) else {
            return Vec::new();
        };
        let failed = its.take(record, &mut self.host);
        if self.lists_steps {
            its.note_step(job);
        }
        failed
    }

    /// A stub has refused its command, and `told` is the refusal as JSON.
    fn refused(&mut self, job: &JobId, program: &str, told: &str) -> Option<()> {
        let step = self.jobs.get_mut(job)?.caller(program)?;
        step.refuse(serde_json::from_str(told).ok()?, &self.host);
        Some(())
    }

    fn stubbed(&mut self, job: &JobId, program: &str, line: &str) {
        if !PASS_THROUGH.has(program) {
            Omission::of_stub(line).into_iter().for_each(|omission| self.host.add(omission));
            self.job(job).stubbed(program, Lack::Stub(line.to_owned()));
        }
    }

    /// `file` is empty where the download went to stdout.
    fn downloaded(&mut self, job: &JobId, url: &str, file: &str) {
        let (lack, reach) = (
            Lack::Download(url.to_owned()),
            if file.is_empty() { Reach::Anywhere } else { Reach::Named },
        );
        let path = Some(file).filter(|it| !it.is_empty()).map(std::path::PathBuf::from);
        self.host.note_made(path.as_slice());
        self.host.add(Omission { file: path, ..Omission::new(lack.clone(), reach, [url, file]) });
        self.job(job).stubbed("", lack);
    }

    fn job(&mut self, id: &JobId) -> &mut Job {
        self.jobs.entry(id.clone()).or_default()
    }

    /// Whatever is missing on the host from now on may be missing for this.
    pub(crate) fn lacks(&mut self, lack: Lack) {
        self.host.add(Omission::new(lack, Reach::Anywhere, []));
    }

    /// Whatever goes wrong from now on, in any job that has started, is put down to this.
    pub(crate) fn overrule(&mut self, lack: &Lack) {
        self.jobs.values_mut().for_each(|job| job.overrule(lack.clone()));
    }

    /// What has changed since the last call.
    pub(crate) fn news(&mut self) -> Vec<(JobId, CommandEvent)> {
        let mut news = Vec::new();
        for (id, job) in &mut self.jobs {
            let (ran, diagnosis) = (std::mem::take(&mut job.ran), job.diagnosis(&self.host));
            if ran > 0 {
                news.push((id.clone(), CommandEvent::Ran(ran)));
            }
            news.extend(job.take_findings().into_iter().map(|it| (id.clone(), it)));
            news.extend(job.steps.new.drain(..).map(|it| (id.clone(), CommandEvent::Reached(it))));
            if diagnosis != job.reported {
                job.reported = diagnosis.clone();
                news.push((id.clone(), CommandEvent::Diagnosed(Box::new(diagnosis))));
            }
        }
        news
    }

    /// Call it before a reboot.
    pub(crate) fn save(&self) {
        self.host.save();
    }
}

/// `told` has the number of a line, its text, and what is wrong with it.
fn mistake(told: &str) -> Option<Mistake> {
    let [number, text, why] = Vec::from_iter(told.splitn(3, FIELD))[..] else { return None };
    Some(Mistake::Refused {
        at: Line { number: number.parse().ok()?, text: text.into() },
        why: why.into(),
    })
}

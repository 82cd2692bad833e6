//! What is known of one shell or subshell.

use super::Answer;
use super::step::{Failure, Step};
use crate::linux::watch::outline::{Kind, Read, Site, Stage};
use crate::linux::watch::record::Record;

/// How many programs a function such as `die` may run before it no longer counts as a reaction to
/// the failure before its call.
const REACTION: u32 = 8;

/// A command, a subshell, or both, whose end has not been seen.
#[derive(Default)]
pub(super) struct Member {
    pub(super) stage: Option<Stage>,
    pub(super) step: Option<Step>,
    pub(super) child: Option<u32>,
    /// `child` runs the function that `step` calls, and not a `$(...)` among its words.
    pub(super) is_call: bool,
    /// The forks whose processes have spoken for themselves, and so have no more to start.
    pub(super) spoken: Vec<Stage>,
}

/// The failure that would explain an `exit` now.
pub(super) struct Blame {
    pub(super) failure: Failure,
    depth: u32,
    /// The script has kept its status, to test it later.
    is_kept: bool,
    programs_since: u32,
}

#[derive(Default)]
pub(super) struct Process {
    /// One command, or the elements of one pipeline.
    pub(super) running: Vec<Member>,
    /// The calls of functions and of `source` that have not returned.
    pub(super) calls: Vec<Step>,
    pub(super) blame: Option<Blame>,
    /// The `exit` that ends it.
    pub(super) exit: Option<Step>,
    /// Where in the output its latest run of asides began, such as an `echo` before `exit`.
    pub(super) last_words: Option<u64>,
    /// The text and the site of its latest record.
    pub(super) latest: (Vec<u8>, Option<usize>),
    pub(super) has_forked_since: bool,
    /// For its question after that record.
    pub(super) answer: Answer,
    /// The forks that have led to it.
    pub(super) within: Vec<Stage>,
    /// The last of those, and the depth of calls at which it stands.
    pub(super) origin: Option<(Stage, u32)>,
    /// The command whose `$(...)` it runs, which bash names once more as it ends.
    pub(super) host_text: Vec<u8>,
    /// The run is strict, and the script has not said `set +e`.
    pub(super) is_strict: bool,
    /// The number of its latest step that is no aside.
    pub(super) latest_work: u64,
    /// It was started by a function whose call is tested.
    pub(super) starts_tested: bool,
}

impl Process {
    pub(super) fn child(&self) -> Self {
        let (within, starts_tested) = (self.within.clone(), self.is_tested());
        Self { within, starts_tested, is_strict: self.is_strict, ..Self::default() }
    }

    /// Whether `set -e` is meant to hold at `record`. Bash turns it off in `$(...)`, and so does
    /// our prelude for some lines.
    pub(super) fn stops_at_a_failure(&self, record: &Record) -> bool {
        let mut words = self.latest.0.split(|&byte| byte == b' ');
        let is_set = words.next() == Some(b"set");
        let names_it =
            |word: &[u8]| word == b"errexit" || word.starts_with(b"+") && word.contains(&b'e');
        record.options.contains('e') || self.is_strict && !(is_set && words.any(names_it))
    }

    pub(super) fn enter(&mut self, forks: &[Stage]) {
        for fork in forks {
            if !self.within.contains(fork) {
                self.within.push(*fork);
            }
        }
    }

    /// How unlikely it is that `record` is of `site`, unless it cannot be. The record is from this
    /// process, or else `is_new` from one below it.
    pub(super) fn distance_from(&self, site: &Site, record: &Record, is_new: bool) -> Option<u8> {
        // Only a function call leads out of a subshell's own text.
        if self
            .origin
            .is_some_and(|(fork, depth)| record.depth <= depth && !site.stages.contains(&fork))
        {
            return None;
        }
        let Some(fork) = site.forks().iter().rfind(|fork| !self.within.contains(fork)) else {
            return (!is_new && record.text != self.host_text).then_some(0);
        };
        if fork.host.is_some() && self.running.iter().any(|member| member.spoken.contains(fork)) {
            // A `$(...)` may start the first element of a pipeline, and then speak before that does.
            return (is_new && site.forks()[0] != *fork).then_some(1);
        }
        let is_host = |member: &Member| member.step.as_ref().is_some_and(|it| it.site == fork.host);
        let has_a_here_document = |member: &Member| {
            member.step.as_ref().is_some_and(|step| step.text.windows(2).any(|it| it == b"<<"))
        };
        match (is_new, fork.host) {
            // Lines do not tell its commands apart, and the fewest forks speak first.
            (true, Some(_)) if self.running.iter().any(is_host) => {
                Some((site.forks()[0] != *fork).into())
            }
            // The outline has none of the commands in a here-document.
            (true, Some(_)) if self.running.iter().any(has_a_here_document) => None,
            (true, _) if !self.running.is_empty() && self.goes_on_with(Some(*fork)) => Some(0),
            // A function's body may be a subshell, and `lastpipe` saves a fork.
            (true, _) | (false, None) => Some(1),
            (false, Some(_)) => None,
        }
    }

    pub(super) fn is_tested(&self) -> bool {
        self.starts_tested
            || self.calls.last().is_some_and(|call| call.is_tested || call.read != Read::None)
    }

    /// Whether `stage` is one more element of the pipeline that is being started.
    pub(super) fn goes_on_with(&self, stage: Option<Stage>) -> bool {
        let is_neighbour = |member: &Member| {
            let both = member.stage.zip(stage);
            both.is_some_and(|(one, other)| {
                one.pipeline == other.pipeline && one.index != other.index
            })
        };
        self.running.iter().all(is_neighbour)
    }

    /// The one command that is running, outside any pipeline.
    pub(super) fn only_step(&mut self) -> Option<&mut Step> {
        match &mut self.running[..] {
            [Member { stage: None, step, .. }] => step.as_mut(),
            _ => None,
        }
    }

    /// `by` is the command of this process that has failed for `failure`.
    pub(super) fn note_failure(&mut self, failure: Failure, by: &Step) {
        if by.kind != Kind::Test || !self.blame.as_ref().is_some_and(|blame| blame.is_kept) {
            let (depth, is_kept) = (by.depth, by.read != Read::None);
            self.blame = Some(Blame { failure, depth, is_kept, programs_since: 0 });
        }
    }

    pub(super) fn note_success(&mut self, step: Option<&Step>) {
        let Some(blame) = &mut self.blame else { return };
        let is_past = match step.map(|step| (step.kind, step.depth > blame.depth)) {
            Some((Kind::Aside | Kind::Assignment, _)) => false,
            Some((Kind::Test, _)) if blame.is_kept => false,
            Some((_, true)) => {
                blame.programs_since += 1;
                blame.programs_since > REACTION
            }
            _ => true,
        };
        if is_past {
            self.blame = None;
        }
    }
}

//! Lays a stack's history out as lanes along a time axis.

use indexmap::IndexMap;
use ros_protocol::InvocationStatus;

use super::Mask;
use super::lines::{Tone, row};
use crate::stack::{CONDITION_TYPE, Phase, Stack, What};
use crate::time::Millis;

/// How many signals and refusals are drawn: the latest.
const MAX_MARKS: usize = 2000;

pub(super) struct Lane {
    pub name: String,
    pub note: String,
    /// The index of the script that it shows, if it is not a resource's.
    pub script: Option<usize>,
    pub is_clock: bool,
    pub bars: Vec<Bar>,
    pub marks: Vec<Bar>,
}

pub(super) struct Bar {
    pub from: Millis,
    pub to: Millis,
    pub tone: Tone,
    pub title: String,
}

/// Places moments from 0 to 100. A typical stack does everything in its first second and then waits
/// half an hour, so each gap between events is drawn by the logarithm of its length.
pub(super) struct Axis {
    stops: Vec<(Millis, f64)>,
}

impl Axis {
    pub(super) fn over(lanes: &[Lane], start: Millis) -> Self {
        let bars = lanes.iter().flat_map(|lane| lane.bars.iter().chain(&lane.marks));
        let mut moments: Vec<_> = bars.flat_map(|bar| [bar.from, bar.to]).chain([start]).collect();
        moments.sort_unstable();
        moments.dedup();
        let (mut stops, mut place) = (vec![(moments[0], 0.0)], 0.0);
        for pair in moments.windows(2) {
            place += ((pair[1] - pair[0]) as f64 / 50.0).ln_1p();
            stops.push((pair[1], place));
        }
        stops.iter_mut().for_each(|(_, at)| *at *= 100.0 / place.max(f64::MIN_POSITIVE.sqrt()));
        Self { stops }
    }

    pub(super) fn place(&self, moment: Millis) -> f64 {
        let index = self.stops.partition_point(|(at, _)| *at < moment);
        self.stops.get(index).map_or(100.0, |(_, place)| *place)
    }

    /// Moments far enough apart for their labels not to touch, with the last always among them.
    pub(super) fn ticks(&self) -> Vec<(Millis, f64)> {
        let mut ticks: Vec<(Millis, f64)> = Vec::new();
        for &(moment, place) in &self.stops {
            if ticks
                .last()
                .is_none_or(|(_, last)| place - last >= 11.0 && place < 89.0 || place > 99.999)
            {
                ticks.push((moment, place));
            }
        }
        ticks
    }
}

/// A lane for each resource, in the order in which they started, each followed by its scripts'.
pub(super) fn lanes(stack: &Stack, mask: &Mask, now: Millis) -> Vec<Lane> {
    let end =
        if stack.in_progress() { now } else { stack.events().last().map_or(now, |event| event.at) };
    let mut resources = IndexMap::<&str, Lane>::new();
    for event in stack.events().iter().filter(|event| !event.resource.is_empty()) {
        let What::Status { status, r#type, .. } = &event.what else { continue };
        let lane = resources.entry(&event.resource).or_insert_with(|| Lane {
            name: event.resource.clone(),
            note: r#type.trim_start_matches("ALIYUN::").to_owned(),
            script: None,
            is_clock: r#type == CONDITION_TYPE,
            bars: Vec::new(),
            marks: Vec::new(),
        });
        if lane.bars.last().is_none_or(|bar| bar.tone != Tone::Plain) {
            lane.bars.push(Bar {
                from: event.at,
                to: end,
                tone: Tone::Plain,
                title: status.to_string(),
            });
        }
        if let Some(bar) = lane.bars.last_mut().filter(|_| status.phase != Phase::InProgress) {
            let row = row(stack, mask, event);
            (bar.to, bar.tone, bar.title) =
                (event.at, row.tone, format!("{}: {}", row.label, row.text));
        }
    }

    let mut scripts: Vec<_> =
        (0..stack.scripts.len()).map(|index| script_lane(stack, index, mask, end)).collect();
    let signals = stack
        .events()
        .iter()
        .rev()
        .filter(|it| matches!(it.what, What::Signal { .. } | What::Refused { .. }));
    for event in signals.take(MAX_MARKS) {
        let row = row(stack, mask, event);
        let mark = || Bar {
            from: event.at,
            to: event.at,
            tone: row.tone,
            title: format!("{}: {}", row.label, row.text),
        };
        // On the clock that counts it, or on its handle once that clock is gone.
        let clock = stack
            .waits()
            .find(|(_, wait)| wait.handle == event.resource)
            .map_or(&event.resource, |(path, _)| path);
        resources.get_mut(clock.as_str()).into_iter().for_each(|lane| lane.marks.push(mark()));
        if let What::Signal { sender: Some(sender), .. } = &event.what {
            sender.script.into_iter().for_each(|index| scripts[index].marks.push(mark()));
        }
    }

    let mut lanes = Vec::new();
    for (path, lane) in resources {
        lanes.push(lane);
        lanes.extend(scripts.extract_if(.., |lane| {
            lane.script.is_some_and(|it| stack.scripts[it].resource == path)
        }));
    }
    lanes
}

fn script_lane(stack: &Stack, index: usize, mask: &Mask, end: Millis) -> Lane {
    let script = &stack.scripts[index];
    let tone = match &script.ending {
        None => Tone::Plain,
        Some(ending) if ending.status != InvocationStatus::Success => Tone::Bad,
        Some(_) if script.failed.count > 0 => Tone::Caution,
        Some(_) => Tone::Good,
    };
    let to = script.ending.as_ref().map_or(end, |ending| ending.at);
    let bar = Bar {
        from: script.started.unwrap_or(script.queued).min(to),
        to,
        tone,
        title: mask.log(&script.outcome()),
    };
    let (name, note) = (script.host.clone(), script.label().to_owned());
    Lane { name, note, script: Some(index), is_clock: false, bars: vec![bar], marks: Vec::new() }
}

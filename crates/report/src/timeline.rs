//! Lays a stack's history out as lanes along a time axis.

use indexmap::IndexMap;

use crate::lines::{Tone, row};
use ros_engine::{Happening, Phase, ScriptId, ScriptView, View};
use ros_model::Kind;
use ros_model::time::Millis;

/// How many signals and refusals are drawn: the latest.
const MAX_MARKS: usize = 2000;

pub(crate) struct Lane {
    pub name: String,
    pub note: String,
    /// The script that it shows, if it is not a resource's.
    pub script: Option<ScriptId>,
    pub is_clock: bool,
    pub bars: Vec<Bar>,
    pub marks: Vec<Bar>,
}

pub(crate) struct Bar {
    pub from: Millis,
    pub to: Millis,
    pub tone: Tone,
    pub title: String,
}

/// Places moments from 0 to 100. A typical stack does everything in its first second and then waits
/// half an hour, so each gap between events is drawn by the logarithm of its length.
pub(crate) struct Axis {
    stops: Vec<(Millis, f64)>,
}

impl Axis {
    pub(crate) fn over(lanes: &[Lane], start: Millis) -> Self {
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

    pub(crate) fn place(&self, moment: Millis) -> f64 {
        let index = self.stops.partition_point(|(at, _)| *at < moment);
        self.stops.get(index).map_or(100.0, |(_, place)| *place)
    }

    /// Moments far enough apart for their labels not to touch, with the last always among them.
    pub(crate) fn ticks(&self) -> Vec<(Millis, f64)> {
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
pub(crate) fn lanes(stack: &View, now: Millis) -> Vec<Lane> {
    let end = if stack.in_progress() {
        now
    } else {
        stack.events().next_back().map_or(now, |event| event.at)
    };
    let mut resources = IndexMap::<&str, Lane>::new();
    for event in stack.events().filter(|event| !event.resource.is_empty()) {
        let Happening::Status { status, r#type, kind, .. } = &event.what else { continue };
        let lane = resources.entry(event.resource).or_insert_with(|| Lane {
            name: event.resource.to_string(),
            note: r#type.trim_start_matches("ALIYUN::").to_owned(),
            script: None,
            is_clock: *kind == Kind::Wait,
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
            let row = row(stack, &event);
            (bar.to, bar.tone, bar.title) =
                (event.at, row.tone, format!("{}: {}", row.label, row.text));
        }
    }

    let mut scripts: Vec<_> = stack.scripts().map(|script| script_lane(&script, end)).collect();
    let signals = stack
        .events()
        .rev()
        .filter(|it| matches!(it.what, Happening::Signal { .. } | Happening::Refused(_)));
    for event in signals.take(MAX_MARKS) {
        let row = row(stack, &event);
        let mark = || Bar {
            from: event.at,
            to: event.at,
            tone: row.tone,
            title: format!("{}: {}", row.label, row.text),
        };
        // On the clock that counts it, or on its handle once that clock is gone.
        let clock = stack
            .waits()
            .find(|it| it.handle == event.resource)
            .map_or(event.resource, |it| it.path);
        resources.get_mut(&**clock).into_iter().for_each(|lane| lane.marks.push(mark()));
        if let Happening::Signal { sender: Some(sender), .. } = &event.what {
            sender.script.into_iter().for_each(|id| scripts[id.0].marks.push(mark()));
        }
    }

    let mut lanes = Vec::new();
    for (path, lane) in resources {
        lanes.push(lane);
        lanes.extend(scripts.extract_if(.., |lane| {
            lane.script.is_some_and(|it| **stack.script(it).resource == *path)
        }));
    }
    lanes
}

fn script_lane(script: &ScriptView, end: Millis) -> Lane {
    let tone = match script.ended {
        None => Tone::Plain,
        Some(_) if !script.succeeded() => Tone::Bad,
        Some(_) if script.failed_count > 0 => Tone::Caution,
        Some(_) => Tone::Good,
    };
    let to = script.ended.map_or(end, |(at, _)| at);
    let bar = Bar {
        from: script.started.unwrap_or(script.queued).min(to),
        to,
        tone,
        title: script.outcome(),
    };
    let (name, note) = (script.host.to_string(), script.label.to_owned());
    Lane {
        name,
        note,
        script: Some(script.id),
        is_clock: false,
        bars: vec![bar],
        marks: Vec::new(),
    }
}

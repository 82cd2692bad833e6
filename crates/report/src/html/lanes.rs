//! Lays a stack's history out as lanes along a time axis.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::explain::Finding;
use crate::lines::{Tone, row};
use ros_engine::{EventView, Happening, Operation, Phase, ScriptId, ScriptView, View};
use ros_model::Kind;
use ros_model::text::short_line;
use ros_model::time::Millis;
use ros_verdict::stories::Standing;

/// How many signals and refusals are drawn: the latest.
const MAX_MARKS: usize = 2000;
/// The least room between two labels of the axis, in percent. A phone shows every second one.
const TICK_ROOM: f64 = 11.0;
/// What a label tells apart.
const TICK_UNIT: Millis = 100;

pub(super) struct Lane {
    pub name: String,
    pub note: String,
    /// The script that it shows, if it is not a resource's.
    pub script: Option<ScriptId>,
    pub bars: Vec<Bar>,
    pub marks: Vec<Bar>,
}

#[derive(Clone)]
pub(super) struct Bar {
    pub from: Millis,
    pub to: Millis,
    pub tone: Tone,
    pub shape: Shape,
    pub title: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Bar,
    Clock,
    TimeLeft,
    Signal,
    /// A signal that was refused, or late.
    Uncounted,
}

/// Places moments from 0 to 100. A typical stack does everything in its first second and then waits
/// half an hour, so each gap between events is drawn by the logarithm of its length.
pub(super) struct Axis {
    stops: Vec<(Millis, f64)>,
}

impl Axis {
    pub(super) fn over(lanes: &[Lane], start: Millis) -> Self {
        let bars = lanes.iter().flat_map(|lane| lane.bars.iter().chain(&lane.marks));
        let moments = bars.flat_map(|bar| [bar.from, bar.to]).map(|at| at.max(start));
        let (mut stops, mut place) = (vec![(start, 0.0)], 0.0);
        for (before, at) in moments.chain([start]).sorted().dedup().tuple_windows() {
            place += ((at - before) as f64 / 50.0).ln_1p();
            stops.push((at, place));
        }
        // A wait that has just begun must not look nearly over, so the time to come gets nearer its true share.
        let to_come =
            lanes.iter().flat_map(|lane| &lane.bars).filter(|bar| bar.shape == Shape::TimeLeft);
        let to_come = to_come.max_by_key(|bar| bar.to).filter(|bar| bar.to > bar.from.max(start));
        let (present, share) =
            to_come.map_or((place, 1.0), |Bar { from: now, to: end, .. }| {
                let spent = now.saturating_sub(start) as f64 / (end - start) as f64;
                (stops[stops.partition_point(|(at, _)| at < now)].1, spent.clamp(0.3, 0.95))
            });
        for (_, at) in &mut stops {
            let past = at.min(present) / present.max(f64::EPSILON);
            let future = (*at - present).max(0.0) / (place - present).max(f64::EPSILON);
            *at = 100.0 * (share * past + (1.0 - share) * future);
        }
        Self { stops }
    }

    pub(super) fn place(&self, moment: Millis) -> f64 {
        let index = self.stops.partition_point(|(at, _)| *at < moment);
        self.stops.get(index).map_or(100.0, |(_, place)| *place)
    }

    /// Moments whose labels neither touch nor repeat. The first and the last are among them, if they differ.
    pub(super) fn ticks(&self) -> Vec<(Millis, f64)> {
        let (first, last) = (self.stops[0], self.stops[self.stops.len() - 1]);
        let label = |moment: Millis| (moment - first.0) / TICK_UNIT;
        let are_apart =
            |a: (Millis, f64), b: (Millis, f64)| b.1 - a.1 >= TICK_ROOM && label(a.0) != label(b.0);
        let mut ticks = vec![first];
        for &stop in &self.stops {
            if are_apart(ticks[ticks.len() - 1], stop) && (stop == last || are_apart(stop, last)) {
                ticks.push(stop);
            }
        }
        ticks
    }
}

/// A lane for each resource, in the order in which they started, each followed by its scripts'.
pub(super) fn of(stack: &View, findings: &[Finding], now: Millis) -> Vec<Lane> {
    let last_event = stack.events().next_back().map_or(now, |event| event.at);
    let end = if stack.in_progress() { now } else { last_event };
    let mut resources = resource_lanes(stack, end);
    for wait in stack.waits().filter(|it| it.is_waiting && stack.in_progress()) {
        let title = "The time that is left".into();
        let left = Bar {
            from: now,
            to: wait.deadline.max(now),
            tone: Tone::Plain,
            shape: Shape::TimeLeft,
            title,
        };
        if let Some(lane) = resources.get_mut(&**wait.path) {
            lane.bars.insert(0, left);
        }
    }

    let standings = findings.iter().flat_map(|it| it.scripts.iter().map(|&id| (id, it.standing)));
    let standings = standings.into_grouping_map().min();
    let mut scripts = Vec::from_iter(
        stack.scripts().map(|it| script_lane(&it, standings.get(&it.id).copied(), end)),
    );
    let clocks = HashMap::<_, _>::from_iter(stack.waits().map(|it| (it.handle, it.path)));
    let marks = stack.events().rev().filter_map(|event| Some((mark(stack, &event)?, event)));
    for (mark, event) in Vec::from_iter(marks.take(MAX_MARKS)).into_iter().rev() {
        if let Happening::Signal { sender: Some(sender), .. } = &event.what {
            sender.script.into_iter().for_each(|id| scripts[id.0].marks.push(mark.clone()));
        }
        // On the clock that counts it, or on its handle once that clock is gone.
        let clock = clocks.get(event.resource).unwrap_or(&event.resource);
        resources.get_mut(&***clock).into_iter().for_each(|lane| lane.marks.push(mark.clone()));
    }

    // Among a hundred hosts, the one that went wrong must not be the last. Live rows stay where they are.
    if !stack.in_progress() {
        scripts.sort_by_key(|it| [Tone::Bad, Tone::Caution].map(|tone| it.bars[0].tone != tone));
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

fn resource_lanes<'a>(stack: &'a View, end: Millis) -> IndexMap<&'a str, Lane> {
    let mut lanes = IndexMap::<&str, Lane>::new();
    for event in stack.status_changes().filter(|event| !event.resource.is_empty()) {
        let Happening::Status { status, r#type, kind, .. } = &event.what else { continue };
        let lane = lanes.entry(event.resource).or_insert_with(|| Lane {
            name: event.resource.to_string(),
            note: r#type.trim_start_matches("ALIYUN::").to_owned(),
            script: None,
            bars: Vec::new(),
            marks: Vec::new(),
        });
        if lane.bars.last().is_none_or(|bar| bar.tone != Tone::Plain) {
            let is_a_clock = *kind == Kind::Wait && status.operation != Operation::Delete;
            let shape = if is_a_clock { Shape::Clock } else { Shape::Bar };
            lane.bars.push(Bar {
                from: event.at,
                to: end,
                tone: Tone::Plain,
                shape,
                title: status.to_string(),
            });
        }
        if let Some(bar) = lane.bars.last_mut().filter(|_| status.phase != Phase::InProgress) {
            (bar.tone, bar.title) = describe(stack, &event);
            bar.to = event.at;
        }
    }
    lanes
}

fn mark(stack: &View, event: &EventView) -> Option<Bar> {
    let shape = match event.what {
        Happening::Signal { signal, .. } if !signal.is_late => Shape::Signal,
        Happening::Signal { .. } | Happening::Refused(..) => Shape::Uncounted,
        _ => return None,
    };
    let (tone, title) = describe(stack, event);
    Some(Bar { from: event.at, to: event.at, tone, shape, title })
}

fn describe(stack: &View, event: &EventView) -> (Tone, String) {
    let row = row(stack, event);
    (row.tone, format!("{}: {}", row.label, short_line(&row.text, 300)))
}

fn script_lane(script: &ScriptView, standing: Option<Standing>, end: Millis) -> Lane {
    let (tone, state) = match standing {
        Some(Standing::WentWrong) if script.ended.is_none() && !script.is_open => {
            (Tone::Faint, ", not run")
        }
        Some(Standing::WentWrong) if script.succeeded() && script.failed_count > 0 => {
            (Tone::Caution, ", a command failed")
        }
        Some(Standing::WentWrong) => (Tone::Bad, ", went wrong"),
        Some(Standing::Fine) if script.is_cut_short => (Tone::Good, ""),
        _ if script.is_cut_short => (Tone::Faint, ", cut short"),
        _ if script.ended.is_none() && script.started.is_none() => (Tone::Plain, ", not started"),
        _ if script.ended.is_none() => (Tone::Plain, ", running"),
        _ if !script.succeeded() => (Tone::Bad, ", failed"),
        _ if script.failed_count > 0 => (Tone::Caution, ", a command failed"),
        _ => (Tone::Good, ""),
    };
    let place = if script.is_on_a_real_machine { " on a real machine" } else { "" };
    let to = script.ended.map_or(end, |(at, _)| at);
    let from = script.started.unwrap_or(script.queued).min(to);
    let bar = Bar { from, to, tone, shape: Shape::Bar, title: short_line(&script.outcome(), 300) };
    let (name, note) = (script.host_name.to_string(), format!("{}{place}{state}", script.label));
    Lane { name, note, script: Some(script.id), bars: vec![bar], marks: Vec::new() }
}

//! A stack as it is stored, and taken up again in a new process.

use ros_model::HostId;
use ros_model::time::Millis;

use crate::context::{Context, Environment};
use crate::lifecycle;
use crate::record::Record;
use crate::sentence::Sentence;
use crate::types::{Event, Power, Stage, State, What};

/// What has changed of a stack, for the store alone: its secrets are not masked.
pub struct Snapshot {
    pub revision: u64,
    record: Option<Record>,
    events: Vec<Event>,
}

impl Snapshot {
    pub(crate) fn since(cx: &Context, revision: u64, events: usize) -> Self {
        let record = (cx.record.revision() != revision).then(|| Record::clone(&cx.record));
        Self {
            revision: cx.record.revision(),
            record,
            events: cx.history.events()[events..].to_vec(),
        }
    }

    /// The stack's document as JSON, unless it is unchanged.
    pub fn record(&self) -> serde_json::Result<Option<String>> {
        self.record.as_ref().map(serde_json::to_string).transpose()
    }

    /// Each new event as JSON.
    pub fn events(&self) -> impl Iterator<Item = serde_json::Result<String>> {
        self.events.iter().map(serde_json::to_string)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("it is damaged")]
    Unreadable(#[from] serde_json::Error),
    #[error("its record is damaged: it refers to a {0} that it does not hold")]
    Dangling(&'static str),
    #[error(transparent)]
    Template(#[from] ros_model::Error),
}

pub(crate) fn restore(
    record: &str,
    events: impl IntoIterator<Item = String>,
    environment: Environment,
    now: Millis,
) -> Result<Context, RestoreError> {
    let mut record: Record = serde_json::from_str(record)?;
    let events = events.into_iter().map(|event| serde_json::from_str(&event));
    let events = events.collect::<Result<Vec<Event>, _>>()?;
    // The engine indexes freely, trusting its own record. This one has been out of its hands.
    if let Some(what) = dangling(&record, &events) {
        return Err(RestoreError::Dangling(what));
    }
    let earlier = record.before_update.iter_mut().flat_map(|(_, graph)| graph.values_mut());
    let undone = record.undone.iter_mut().flat_map(|graph| graph.values_mut());
    for resource in record.resources.values_mut().chain(earlier).chain(undone) {
        resource.kind = environment.dialect.types.kind(&resource.r#type);
    }
    for script in &mut record.fleet.scripts {
        script.output.recall_cut(script.ending.as_ref().map_or(0, |it| it.dropped));
        if script.is_open() && script.started.is_some() {
            script.output.mark_a_restart();
        }
        // Format 1 has only these words for it.
        script
            .ending
            .iter_mut()
            .for_each(|it| it.is_cut_short |= it.error_info == "the host was released");
    }
    let mut cx = Context::new(record, events, environment, now);
    lifecycle::rebind(&mut cx)?;
    let mut live = cx.record.resources.values().filter(|it| it.step != Stage::Dropped);
    if cx.record.in_progress() && live.any(|it| !cx.blueprints.contains_key(&it.scope)) {
        return Err(RestoreError::Dangling("nested stack"));
    }
    Ok(cx)
}

pub(crate) fn simulated_hosts(cx: &Context) -> Vec<HostId> {
    let running =
        cx.record.fleet.hosts.iter().filter(|(_, it)| it.power == Power::On && !it.is_real);
    running.map(|(id, _)| id.clone()).collect()
}

/// They are gone with the process that ran them, so an operation that was using them fails.
pub(crate) fn lose_hosts(cx: &mut Context, hosts: &[HostId]) {
    const WHY: &str = "died when ros-mock stopped";
    for id in hosts {
        if cx.record.fleet.hosts[id].power == Power::On {
            cx.record.edit().fleet.switch_off(id, Power::Cold, WHY, &mut cx.history);
        }
    }
    if !hosts.is_empty() && cx.record.in_progress() {
        lifecycle::fail(cx, Sentence::own(format!("its simulated hosts {WHY}")));
    }
}

fn dangling(record: &Record, events: &[Event]) -> Option<&'static str> {
    let fleet = &record.fleet;
    let mut hosts: Vec<_> = fleet.scripts.iter().map(|script| &script.host).collect();
    let mut scripts: Vec<_> = fleet.hosts.values().flat_map(|host| &host.scripts).collect();
    hosts.extend(fleet.hosts.values().map(|host| &host.server.id));
    for graph in record.graphs() {
        for resource in graph.values() {
            if !resource.depends_on.iter().all(|path| graph.contains_key(path)) {
                return Some("resource");
            }
            match &resource.state {
                State::Servers(servers) => hosts.extend(&servers.hosts),
                State::Invocation(invocation) => scripts.extend(&invocation.scripts),
                _ => {}
            }
        }
    }
    for event in events {
        match &event.what {
            What::Signal { sender: Some(sender), .. } => scripts.extend(&sender.script),
            What::Refused { script, .. } => scripts.extend(script),
            _ => {}
        }
    }
    let host = hosts.iter().any(|id| !fleet.hosts.contains_key(*id)).then_some("host");
    host.or(scripts.iter().any(|id| id.0 >= fleet.scripts.len()).then_some("script"))
}

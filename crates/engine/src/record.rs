//! The part of a stack that is stored as one document. Its events are stored one by one.

use derive_more::Deref;
use ros_model::time::{Millis, SECOND};
use ros_model::{Doubt, ResourcePath};
use serde::{Deserialize, Serialize};

use crate::fleet::Fleet;
use crate::graph::Graph;
use crate::ids;
use crate::sentence::Sentence;
use crate::types::{
    Handle, Identity, Operation, Options, Phase, Resource, Script, ScriptId, Source, Stage, State,
    Status,
};

/// A shorter NoEcho value may stand in a text by chance.
pub(crate) const SHORTEST_SECRET: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub identity: Identity,
    pub source: Source,
    pub options: Options,
    pub status: Status,
    pub reason: Sentence,
    pub created: Millis,
    /// When the latest update began.
    pub updated: Option<Millis>,
    pub resources: Graph,
    #[serde(flatten)]
    pub fleet: Fleet,
    /// Why there is no verdict. Once there is a reason, nothing moves. A stack that is stored has none.
    pub not_simulated: Vec<Doubt>,
    /// Every NoEcho value that the stack has had.
    pub secrets: Vec<String>,
    /// What a failed update goes back to.
    pub before_update: Option<(Source, Graph)>,
    /// The resources as they stood before the latest rollback or delete. What failed is explained from them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undone: Option<Graph>,
}

impl Record {
    /// Whether a create or update is still on its way to a verdict.
    pub(crate) fn in_progress(&self) -> bool {
        self.status.phase == Phase::InProgress && self.not_simulated.is_empty()
    }

    /// Whether its resources are gone.
    pub(crate) fn is_deleted(&self) -> bool {
        matches!(self.status.operation, Operation::Delete | Operation::CreateRollback)
    }

    /// Whether its latest create or update has failed, rolled back or not.
    pub(crate) fn has_failed(&self) -> bool {
        self.status.phase == Phase::Failed
            || matches!(self.status.operation, Operation::CreateRollback | Operation::Rollback)
    }

    /// The scripts that were given the handle at `path`.
    pub fn senders<'a>(
        &'a self,
        path: &ResourcePath,
    ) -> impl Iterator<Item = (ScriptId, &'a Script)> + use<'a> {
        self.holders(self.resources.handle(path))
    }

    pub(crate) fn holders<'a>(
        &'a self,
        handle: Option<&'a Handle>,
    ) -> impl Iterator<Item = (ScriptId, &'a Script)> {
        let signature = handle.map(|it| &it.url.signature);
        self.fleet.all().filter(move |(_, script)| {
            signature
                .is_some_and(|it| self.options.user_data.is_some() || script.text().contains(it))
        })
    }

    /// Its resources, and the copies of them that it keeps.
    pub(crate) fn graphs(&self) -> impl Iterator<Item = &Graph> {
        let earlier = self.before_update.iter().map(|(_, graph)| graph);
        [&self.resources].into_iter().chain(earlier).chain(&self.undone)
    }

    /// About how much memory it takes, with the parsed template.
    fn bytes(&self) -> usize {
        let resources = self.graphs().flat_map(|graph| graph.values()).map(Resource::bytes);
        let scripts = self.fleet.scripts.iter().map(Script::bytes);
        self.source.bytes() + self.reason.bytes() + resources.chain(scripts).sum::<usize>()
    }

    pub(crate) fn account_id(&self) -> String {
        ros_model::account_id(self.source.seed)
    }

    /// The id of the invocation at `path`. The names of any resource's jobs start with it.
    pub(crate) fn invoke_id(&self, path: &ResourcePath) -> String {
        ids::derived("t", &[&self.identity.id, path])
    }

    pub(crate) fn operation_deadline(&self) -> Option<Millis> {
        let minutes = Millis::from(self.options.timeout_minutes?);
        Some(self.operation_start() + minutes * 60 * SECOND)
    }

    pub(crate) fn operation_start(&self) -> Millis {
        self.updated.unwrap_or(self.created) + self.fleet.spent_building
    }

    fn working(&self) -> impl Iterator<Item = &Resource> {
        self.resources
            .values()
            .filter(|resource| resource.step == Stage::Working && self.in_progress())
    }

    /// The next moment at which something would fail for being late.
    pub(crate) fn next_timeout(&self) -> Option<Millis> {
        let own = self.working().filter_map(|resource| match &resource.state {
            State::Wait(wait) => Some(wait.condition.deadline),
            State::Nested | State::Invocation(_) => resource.due,
            _ => None,
        });
        let deadlines = own.chain(self.operation_deadline().filter(|_| self.in_progress()));
        deadlines.chain(self.fleet.deadlines().map(|(_, at)| at)).min()
    }

    /// That, or the end of a pause. One that has ended by `now` waits only for the hosts to be idle.
    pub(crate) fn next_deadline(&self, now: Millis) -> Option<Millis> {
        let pauses = self.working().filter_map(|resource| match &resource.state {
            State::Servers(_) if self.fleet.building_since.is_some() => None,
            State::Servers(servers) => Some(servers.ready_by),
            _ => resource.due,
        });
        pauses.filter(|&end| end > now).chain(self.next_timeout()).min()
    }
}

/// A record that counts the changes to it.
#[derive(Deref)]
pub(crate) struct Tracked {
    #[deref]
    record: Record,
    revision: u64,
    /// [`Record::bytes`], and the revision that it is of.
    measured: (usize, u64),
}

impl Tracked {
    pub(crate) fn new(record: Record) -> Self {
        Self { record, revision: 1, measured: (0, 0) }
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn cached_bytes(&mut self) -> usize {
        if self.measured.1 != self.revision {
            self.measured = (self.record.bytes(), self.revision);
        }
        self.measured.0
    }

    pub(crate) fn edit(&mut self) -> &mut Record {
        self.revision += 1;
        &mut self.record
    }

    /// For what comes in floods or mostly changes nothing, and is stored with the next real change.
    pub(crate) fn edit_quietly(&mut self) -> &mut Record {
        &mut self.record
    }
}

//! The real machines that an operator has enrolled.
//!
//! The engine asks about them while its stack is locked, so no stack may be locked while they are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use ros_engine::ids;
use ros_model::HostId;
use ros_model::time::Millis;
use ros_protocol::POLL_HOLD;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use crate::clock::time_of_day;
use crate::refusal::Refusal;
use crate::store::{Enrolment, Store};

const MAX_MACHINES: usize = 1000;
/// An agent asks again within this long of an answer.
const BETWEEN_POLLS: Millis = 1000;

#[derive(Default)]
pub struct Machines {
    enrolled: Mutex<HashMap<HostId, Enrolled>>,
    /// A command for one of these must fail, and not run on a simulated host. Each is stored with no token.
    revoked: Mutex<HashSet<HostId>>,
}

struct Enrolled {
    enrolment: Enrolment,
    link: Arc<Link>,
    /// When `last_seen` was last stored.
    stored: Millis,
}

/// What the requests of one machine share.
#[derive(Default)]
pub(crate) struct Link {
    /// Rings for a new task, and when the machine is revoked.
    pub(crate) changed: Notify,
    numbers: Mutex<Numbers>,
    /// When its latest request ended.
    left: AtomicU64,
}

/// One request of a machine, for as long as it lasts.
pub(crate) struct Visit(pub(crate) Arc<Link>);

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.left.store(time_of_day(), Ordering::Relaxed);
    }
}

impl Enrolled {
    fn last_seen(&self) -> Option<Millis> {
        self.enrolment.last_seen.map(|came| came.max(self.link.left.load(Ordering::Relaxed)))
    }
}

/// Each stack counts a host's tasks by itself, and the agent needs one count over them all.
#[derive(Default)]
struct Numbers {
    last: u64,
    by_task: HashMap<String, u64>,
}

/// What people are shown of a machine.
pub struct Machine {
    pub id: HostId,
    pub enrolled: Millis,
    pub last_seen: Option<Millis>,
    /// Its agent is waiting for a task at this moment.
    pub is_connected: bool,
}

impl Machines {
    pub fn restore(&self, id: HostId, enrolment: Enrolment) {
        if enrolment.token_hash.is_empty() {
            self.revoked.lock().insert(id);
        } else {
            self.enrolled
                .lock()
                .insert(id, Enrolled { enrolment, link: Arc::default(), stored: 0 });
        }
    }

    /// By id.
    pub fn all(&self) -> Vec<Machine> {
        let now = time_of_day();
        let show = |(id, it): (&HostId, &Enrolled)| {
            let is_connected = Arc::strong_count(&it.link) > 1
                || now < it.link.left.load(Ordering::Relaxed) + BETWEEN_POLLS;
            let last_seen = if is_connected { Some(now) } else { it.last_seen() };
            Machine { id: id.clone(), enrolled: it.enrolment.enrolled, last_seen, is_connected }
        };
        let mut all = Vec::from_iter(self.enrolled.lock().iter().map(show));
        all.sort_by(|a, b| a.id.cmp(&b.id));
        all
    }

    /// Gives the machine's token, which cannot be had again.
    pub(crate) async fn enrol(
        &self,
        id: &HostId,
        store: Option<&Store>,
    ) -> Result<String, Refusal> {
        let token = ids::random();
        let enrolment =
            Enrolment { token_hash: hash(&token), enrolled: time_of_day(), last_seen: None };
        if self.has(id) {
            return Err(Refusal::Enrolled(id.clone()));
        }
        if self.enrolled.lock().len() >= MAX_MACHINES {
            return Err(Refusal::TooManyMachines(MAX_MACHINES));
        }
        self.restore(id.clone(), enrolment.clone());
        if let Some(store) = store {
            store
                .save_machine(id, enrolment)
                .await
                .inspect_err(|_| _ = self.enrolled.lock().remove(id))?;
        }
        Ok(token)
    }

    pub(crate) async fn revoke(&self, id: &HostId, store: Option<&Store>) -> Result<(), Refusal> {
        let gone =
            self.enrolled.lock().remove(id).ok_or_else(|| Refusal::NotEnrolled(id.clone()))?;
        self.revoked.lock().insert(id.clone());
        gone.link.changed.notify_waiters();
        if let Some(store) = store {
            // It would come back at a restart, so the operator must be able to try again.
            store
                .save_machine(id, Enrolment { token_hash: String::new(), ..gone.enrolment.clone() })
                .await
                .inspect_err(|_| self.restore(id.clone(), gone.enrolment))?;
        }
        Ok(())
    }

    pub(crate) fn save_all_soon(&self, store: &Store) {
        let now = time_of_day();
        for (id, it) in self.enrolled.lock().iter() {
            let last_seen =
                if Arc::strong_count(&it.link) > 1 { Some(now) } else { it.last_seen() };
            store.save_machine_soon(id, Enrolment { last_seen, ..it.enrolment.clone() });
        }
    }

    pub(crate) fn has(&self, id: &HostId) -> bool {
        self.enrolled.lock().contains_key(id)
    }

    pub(crate) fn standing(&self, id: &HostId) -> ros_engine::Enrolment {
        match () {
            () if self.has(id) => ros_engine::Enrolment::Current,
            () if self.revoked.lock().contains(id) => ros_engine::Enrolment::Revoked,
            () => ros_engine::Enrolment::Never,
        }
    }

    pub(crate) fn wake(&self, id: &HostId) {
        self.enrolled.lock().get(id).inspect(|it| it.link.changed.notify_waiters());
    }

    /// The machine whose token this is, which now counts as seen.
    pub(crate) fn recognise(&self, token: &str, store: Option<&Store>) -> Option<(HostId, Visit)> {
        let (hash, now, mut all) = (hash(token), time_of_day(), self.enrolled.lock());
        let (id, machine) = all.iter_mut().find(|(_, it)| it.enrolment.token_hash == hash)?;
        machine.enrolment.last_seen = Some(now);
        let is_stale = u128::from(now.abs_diff(machine.stored)) >= POLL_HOLD.as_millis();
        if let Some(store) = store.filter(|_| is_stale) {
            machine.stored = now;
            store.save_machine_soon(id, machine.enrolment.clone());
        }
        Some((id.clone(), Visit(machine.link.clone())))
    }
}

impl Link {
    /// The `Seq` of each of the machine's open tasks. A new one gets more than `after`, which the agent may
    /// have from before we restarted.
    pub(crate) fn number<'a>(&self, tasks: impl Iterator<Item = &'a str>, after: u64) -> Vec<u64> {
        let Numbers { last, by_task } = &mut *self.numbers.lock();
        let earlier = std::mem::take(by_task);
        *last = after.max(*last);
        let number = |task: &str| {
            let number = earlier.get(task).copied().unwrap_or_else(|| {
                *last = last.saturating_add(1);
                *last
            });
            by_task.insert(task.to_owned(), number);
            number
        };
        tasks.map(number).collect()
    }
}

fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

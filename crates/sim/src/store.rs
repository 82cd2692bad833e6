//! `--state FILE`: stacks in SQLite.
//!
//! Format 1 has three tables. `settings` holds the signing key and the port. `stacks` holds each
//! stack's `Record` as JSON. `events` holds its history, one JSON `Event` a row, and a handle's
//! signals are rebuilt from those. A change to either type needs a new version and a migration,
//! unless old documents still read as they did.
//!
//! One thread writes. It commits all that has changed since its last commit at once, so the cost of
//! an fsync is shared by every request that waited meanwhile.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, mpsc};

use anyhow::{Result, bail, ensure};
use rusqlite::{Connection, ErrorCode, params};
use tokio::sync::oneshot;

use crate::live::LiveStack;
use ros_engine::ids;

const FORMAT: i32 = 1;
/// "ROSm", by which we know our own files.
const APPLICATION_ID: i32 = 0x524f_536d;

const SCHEMA: &str = "
    CREATE TABLE settings (signing_key TEXT NOT NULL, port INTEGER NOT NULL);
    CREATE TABLE stacks (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
    CREATE TABLE events (
        stack INTEGER NOT NULL REFERENCES stacks ON DELETE CASCADE,
        position INTEGER NOT NULL,
        event TEXT NOT NULL,
        PRIMARY KEY (stack, position)
    ) WITHOUT ROWID;";

/// An open state file, before writing starts.
pub struct StoreFile {
    connection: Connection,
    pub signing_key: String,
    /// The port in the handle URLs given out so far; 0 in a new file.
    pub port: u16,
    /// By stack id.
    saved: HashMap<String, Saved>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Saved {
    number: i64,
    revision: u64,
    events: usize,
}

/// One stack as the file holds it.
pub struct Stored {
    pub id: String,
    pub(crate) record: String,
    pub(crate) events: Vec<String>,
}

/// The way to the writing thread.
pub struct Store(mpsc::Sender<Request>);

enum Request {
    Save(Arc<LiveStack>, Option<oneshot::Sender<Result<(), String>>>),
    Forget(String),
}

impl StoreFile {
    pub fn open(path: &Path) -> Result<Self> {
        // Private, since it holds the signing key and NoEcho values.
        File::options().create(true).append(true).mode(0o600).open(path)?;
        let connection = Connection::open(path)?;
        connection.busy_timeout(std::time::Duration::from_secs(1))?;
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        let read = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        let tables = match read("schema_version") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                bail!("another ros-mock is using it")
            }
            tables => tables?,
        };
        if tables != 0 {
            ensure!(
                read("application_id")? == APPLICATION_ID,
                "it is a database of some other program"
            );
            let format = read("user_version")?;
            ensure!(
                format == FORMAT,
                "it has format {format}, and this ros-mock reads format {FORMAT}"
            );
        }
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;",
        )?;
        if tables == 0 {
            let transaction = connection.unchecked_transaction()?;
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
            transaction.execute("INSERT INTO settings VALUES (?, 0)", [ids::random()])?;
            transaction.commit()?;
        }
        let (signing_key, port) =
            connection
                .query_row("SELECT signing_key, port FROM settings", [], |row| row.try_into())?;
        Ok(Self { connection, signing_key, port, saved: HashMap::new() })
    }

    /// Every stack, oldest first.
    pub fn load(&mut self) -> Result<Vec<Stored>> {
        let mut stacks = Vec::new();
        let mut records =
            self.connection.prepare("SELECT number, id, record FROM stacks ORDER BY number")?;
        let mut history = self
            .connection
            .prepare("SELECT event FROM events WHERE stack = ? ORDER BY position")?;
        for row in records.query_map([], |row| <(i64, String, String)>::try_from(row))? {
            let (number, id, record) = row?;
            let events = history.query_map([number], |row| row.get(0))?;
            let events: Vec<String> = events.collect::<Result<_, _>>()?;
            self.saved.insert(id.clone(), Saved { number, revision: 0, events: events.len() });
            stacks.push(Stored { id, record, events });
        }
        Ok(stacks)
    }

    pub fn start_writing(mut self, port: u16) -> Result<Store> {
        self.connection.execute("UPDATE settings SET port = ?", [port])?;
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(first) = requests.recv() {
                let batch: Vec<_> = [first].into_iter().chain(requests.try_iter()).collect();
                let outcome = self.commit(&batch).map_err(|error| format!("{error:#}"));
                if let Err(why) = &outcome {
                    tracing::error!("the state cannot be stored: {why}");
                }
                for request in batch {
                    if let Request::Save(_, Some(waiter)) = request {
                        let _ = waiter.send(outcome.clone());
                    }
                }
            }
        });
        Ok(Store(sender))
    }

    fn commit(&mut self, batch: &[Request]) -> Result<()> {
        let transaction = self.connection.unchecked_transaction()?;
        // Kept apart until the commit, so that after a failure everything is written again.
        let mut written = HashMap::new();
        for request in batch {
            match request {
                Request::Save(live, _) => {
                    let id = live.lock().view().identity().id.clone();
                    if let Entry::Vacant(entry) = written.entry(id) {
                        let saved = self.write(live, entry.key())?;
                        entry.insert(Some(saved));
                    }
                }
                Request::Forget(id) => {
                    transaction.execute("DELETE FROM stacks WHERE id = ?", [id])?;
                    written.insert(id.clone(), None);
                }
            }
        }
        transaction.commit()?;
        for (id, saved) in written {
            match saved {
                Some(saved) => self.saved.insert(id, saved),
                None => self.saved.remove(&id),
            };
        }
        Ok(())
    }

    fn write(&self, live: &LiveStack, id: &str) -> Result<Saved> {
        let mut saved = self.saved.get(id).copied().unwrap_or_default();
        // Under one lock, so that a verdict is stored with the signal that caused it.
        let snapshot = live.state().stack.snapshot(saved.revision, saved.events);
        if let Some(record) = snapshot.record()? {
            let upsert = "INSERT INTO stacks (id, record) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2 RETURNING number";
            saved.number =
                self.connection.query_row(upsert, params![id, record], |row| row.get(0))?;
            saved.revision = snapshot.revision;
        }
        let mut events = snapshot.events().peekable();
        if events.peek().is_some() {
            let mut insert = self.connection.prepare("INSERT INTO events VALUES (?, ?, ?)")?;
            for event in events {
                insert.execute(params![saved.number, i64::try_from(saved.events)?, event?])?;
                saved.events += 1;
            }
        }
        Ok(saved)
    }
}

impl Store {
    /// Returns once the stack, as it is now, is on disk.
    pub(crate) async fn save(&self, live: &Arc<LiveStack>) -> Result<(), String> {
        let (waiter, outcome) = oneshot::channel();
        self.send(Request::Save(live.clone(), Some(waiter)));
        outcome.await.map_err(|_| "its writer has stopped".to_owned())?
    }

    pub(crate) fn save_soon(&self, live: &Arc<LiveStack>) {
        self.send(Request::Save(live.clone(), None));
    }

    pub(crate) fn forget(&self, id: &str) {
        self.send(Request::Forget(id.to_owned()));
    }

    fn send(&self, request: Request) {
        // If the writer has gone, so has the request, and whoever waits on it is told.
        let _ = self.0.send(request);
    }
}

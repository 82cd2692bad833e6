//! The state's tables, and how each is read and written.
//!
//! | Table | Holds |
//! |---|---|
//! | `settings` | The signing key and the port |
//! | `stacks` | Each stack's `Record`, as JSON |
//! | `events` | Its history, one JSON `Event` a row. A handle's signals are rebuilt from those |
//! | `signals` | The signals that it has had since, as a JSON list of time and `Arrival` |
//! | `machines` | The enrolled machines, and with no token those that were revoked |
//!
//! Format 1 lacks the last two, and gets them when it is opened. Its documents read as they are. A change
//! to a stored type needs a new format, unless old documents still read and old programs read the new.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ros_engine::{Arrival, Snapshot, ids};
use ros_model::HostId;
use ros_model::time::Millis;
use rusqlite::{Connection, ErrorCode, params};

const FORMAT: i32 = 2;
/// "ROSm", by which we know our own files.
const APPLICATION_ID: i32 = 0x524f_536d;

const FORMAT_1: &str = "
    CREATE TABLE settings (signing_key TEXT NOT NULL, port INTEGER NOT NULL);
    CREATE TABLE stacks (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
    CREATE TABLE events (
        stack INTEGER NOT NULL REFERENCES stacks ON DELETE CASCADE,
        position INTEGER NOT NULL,
        event TEXT NOT NULL,
        PRIMARY KEY (stack, position)
    ) WITHOUT ROWID;";

const FORMAT_2: &str = "
    CREATE TABLE signals (stack INTEGER PRIMARY KEY REFERENCES stacks ON DELETE CASCADE, signals TEXT NOT NULL);
    CREATE TABLE machines (id TEXT PRIMARY KEY, token_hash TEXT NOT NULL, enrolled INTEGER NOT NULL, last_seen INTEGER);";

/// An open state file, before writing starts.
pub struct StoreFile {
    pub(super) connection: Connection,
    pub signing_key: String,
    /// The port in the handle URLs given out so far; 0 in a new file.
    pub port: u16,
    /// By stack id.
    pub(super) saved: HashMap<String, Saved>,
}

/// How much of a stack the file holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Saved {
    number: i64,
    pub(super) revision: u64,
    pub(super) events: usize,
}

/// One stack as the file holds it.
pub struct Stored {
    pub id: String,
    pub(crate) record: String,
    pub(crate) events: Vec<String>,
    pub(crate) signals: Vec<(Millis, Arrival)>,
}

/// One machine as the file holds it.
#[derive(Clone)]
pub struct Enrolment {
    /// So that a copy of the state lets nobody play the machine.
    pub(crate) token_hash: String,
    pub(crate) enrolled: Millis,
    pub(crate) last_seen: Option<Millis>,
}

impl StoreFile {
    pub fn open(path: &Path) -> Result<Self> {
        // Private, since it holds the signing key and NoEcho values.
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(path)?;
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
        let format = if tables == 0 { 0 } else { read("user_version")? };
        if tables != 0 {
            ensure!(
                read("application_id")? == APPLICATION_ID,
                "it is a database of some other program"
            );
            ensure!(
                (1..=FORMAT).contains(&format),
                "it has format {format}, and this ros-mock reads formats up to {FORMAT}"
            );
        }
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;",
        )?;
        if format < FORMAT {
            let transaction = connection.unchecked_transaction()?;
            if format == 0 {
                transaction.execute_batch(FORMAT_1)?;
                transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
                transaction.execute("INSERT INTO settings VALUES (?, 0)", [ids::random()])?;
            }
            transaction.execute_batch(FORMAT_2)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
            transaction.commit()?;
        }
        let (signing_key, port) =
            connection
                .query_row("SELECT signing_key, port FROM settings", [], |row| row.try_into())?;
        Ok(Self { connection, signing_key, port, saved: HashMap::new() })
    }

    /// Every stack, oldest first.
    pub fn stacks(&mut self) -> Result<Vec<Stored>> {
        let mut stacks = Vec::new();
        let mut records = self.connection.prepare(
            "SELECT number, id, record, ifnull(signals, '[]') FROM stacks LEFT JOIN signals ON stack = number ORDER BY number",
        )?;
        let mut history = self
            .connection
            .prepare("SELECT event FROM events WHERE stack = ? ORDER BY position")?;
        for row in records.query_map([], |row| <(i64, String, String, String)>::try_from(row))? {
            let (number, id, record, signals) = row?;
            let events = history.query_map([number], |row| row.get(0))?;
            let events: Vec<String> = events.collect::<Result<_, _>>()?;
            let signals = serde_json::from_str(&signals)
                .with_context(|| format!("the signals of the stack {id} are damaged"))?;
            self.saved.insert(id.clone(), Saved { number, revision: 0, events: events.len() });
            stacks.push(Stored { id, record, events, signals });
        }
        Ok(stacks)
    }

    pub fn machines(&self) -> Result<Vec<(HostId, Enrolment)>> {
        let mut all =
            self.connection.prepare("SELECT id, token_hash, enrolled, last_seen FROM machines")?;
        let rows = all.query_map([], |row| {
            let (id, token_hash, enrolled, last_seen) =
                <(String, _, i64, Option<i64>)>::try_from(row)?;
            let (enrolled, last_seen) = (enrolled.unsigned_abs(), last_seen.map(i64::unsigned_abs));
            Ok((HostId::new(id), Enrolment { token_hash, enrolled, last_seen }))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn set_port(&self, port: u16) -> Result<()> {
        self.connection.execute("UPDATE settings SET port = ?", [port])?;
        Ok(())
    }

    /// Changes nothing, but takes a write.
    pub(super) fn touch(&self) -> Result<()> {
        Ok(self.connection.pragma_update(None, "user_version", FORMAT)?)
    }

    /// `signals` are those that `snapshot` has yet to see. They replace the last ones, which it has.
    pub(super) fn write_stack(
        &self,
        id: &str,
        mut saved: Saved,
        snapshot: &Snapshot,
        signals: &[(Millis, &Arrival)],
    ) -> Result<Saved> {
        if let Some(record) = snapshot.record()? {
            let upsert = "INSERT INTO stacks (id, record) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2 RETURNING number";
            saved.number =
                self.connection.query_row(upsert, params![id, record], |row| row.get(0))?;
            saved.revision = snapshot.revision;
        }
        let mut insert = self.connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?;
        for event in snapshot.events() {
            insert.execute(params![saved.number, i64::try_from(saved.events)?, event?])?;
            saved.events += 1;
        }
        let signals = serde_json::to_string(signals)?;
        let mut replace = self.connection.prepare_cached(
            "INSERT INTO signals VALUES (?1, ?2) ON CONFLICT DO UPDATE SET signals = ?2",
        )?;
        replace.execute(params![saved.number, signals])?;
        Ok(saved)
    }

    pub(super) fn remove_stack(&self, id: &str) -> Result<()> {
        self.connection.execute("DELETE FROM stacks WHERE id = ?", [id])?;
        Ok(())
    }

    pub(super) fn write_machine(&self, id: &str, enrolment: &Enrolment) -> Result<()> {
        let Enrolment { token_hash, enrolled, last_seen } = enrolment;
        self.connection.execute(
            "REPLACE INTO machines VALUES (?, ?, ?, ?)",
            params![id, token_hash, enrolled.cast_signed(), last_seen.map(u64::cast_signed)],
        )?;
        Ok(())
    }
}

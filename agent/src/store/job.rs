//! One job's folder.
//!
//! ```text
//! order.json    a `JobSpec`, until the result is settled
//! state.json    a `State`; absent while the job is queued
//! script-N      the text of step N, until the result is settled
//! log.OFFSET    the output, in segments
//! sending       a signal that must not be sent twice may have arrived
//! cancel  bell  a request to stop, and the FIFO on which the runner hears of it
//! ```
//!
//! Until the job has finished, only the holder of the lock on the folder writes its state. A runner
//! holds the lock all its life, so a free lock on a running job means that the runner has died.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::record::FORMAT;
use super::{JobSpec, Log, State, private_file, replace};

const SPEC: &str = "order.json";
const STATE: &str = "state.json";
const SCRIPT: &str = "script-";
const SENDING: &str = "sending";

#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    record: T,
}

impl Job {
    /// `None` once the job is settled.
    pub(crate) fn spec(&self) -> Result<Option<JobSpec>> {
        read(&self.folder.join(SPEC))
    }

    pub(crate) fn state(&self) -> Result<State> {
        let path = self.folder.join(STATE);
        if let Some(state) = read(&path)? {
            return Ok(state);
        }
        match self.spec()? {
            Some(spec) => Ok(State::queued(&spec)),
            // It may have run and been settled between our two reads.
            None => read(&path)?.context("it has neither a spec nor a state"),
        }
    }

    /// The state, for one who would wait for it to change. It is an error if it never will: on a
    /// full disk, deleting the spec may be all that could be done to settle the job.
    pub(crate) fn awaited_state(&self) -> Result<State> {
        if self.folder.join(SPEC).exists() {
            return self.state();
        }
        let state = self.state()?;
        if state.settled().is_some() {
            return Ok(state);
        }
        // `settle_without_room` may be between its two steps.
        let folder = File::open(&self.folder)?;
        folder.lock()?;
        let state = self.state()?;
        ensure!(state.settled().is_some(), "its end could not be stored; see the agent's log");
        Ok(state)
    }

    /// Settles a job whose `state` could not be stored. Deleting the spec needs no room, keeps the
    /// result from being sent again, and may make room. The caller holds the lock.
    pub(crate) fn settle_without_room(&self, state: &State) -> io::Result<()> {
        self.forget_secrets(false)?;
        if let Err(error) = self.save(state) {
            tracing::error!("cannot store how the job ended: {error}");
        }
        Ok(())
    }

    pub(crate) fn save(&self, state: &State) -> io::Result<()> {
        write(&self.folder.join(STATE), state)
    }

    pub(super) fn write_spec(&self, spec: &JobSpec) -> io::Result<()> {
        write(&self.folder.join(SPEC), spec)
    }

    /// Deletes the spec and, unless `keep_scripts`, the scripts, which often hold the handle too.
    pub(crate) fn forget_secrets(&self, keep_scripts: bool) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)?.flatten().filter(|_| !keep_scripts) {
            if entry.file_name().as_encoded_bytes().starts_with(SCRIPT.as_bytes()) {
                fs::remove_file(entry.path())?;
            }
        }
        fs::remove_file(self.folder.join(SPEC))
    }

    pub(crate) fn write_script(&self, step: usize, text: &[u8]) -> io::Result<PathBuf> {
        let path = self.folder.join(format!("{SCRIPT}{}", step + 1));
        private_file().mode(0o700).write(true).truncate(true).open(&path)?.write_all(text)?;
        Ok(path)
    }

    pub(crate) fn log(&self) -> Log {
        Log { folder: self.folder.clone() }
    }

    pub(crate) fn wakeup_fifo(&self) -> PathBuf {
        self.folder.join("bell")
    }

    /// Notes, for whoever takes over after a crash, whether a signal with no id may have arrived.
    pub(crate) fn note_sending(&self, may_have_arrived: bool) -> io::Result<()> {
        let path = self.folder.join(SENDING);
        if may_have_arrived { replace(&path, b"") } else { fs::remove_file(path) }
    }

    pub(crate) fn was_sending(&self) -> bool {
        self.folder.join(SENDING).exists()
    }

    pub(crate) fn request_cancel(&self) -> io::Result<()> {
        private_file().write(true).open(self.folder.join("cancel")).map(drop)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.folder.join("cancel").exists()
    }

    /// The lock, unless someone holds it. It lasts until every copy of the file is closed.
    pub(crate) fn try_lock(&self) -> io::Result<Option<File>> {
        let folder = File::open(&self.folder)?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(folder)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) async fn lock(&self) -> io::Result<File> {
        if let Some(lock) = self.try_lock()? {
            return Ok(lock);
        }
        let folder = File::open(&self.folder)?;
        tokio::task::spawn_blocking(move || {
            let exclusive = rustix::fs::FlockOperation::LockExclusive;
            rustix::io::retry_on_intr(|| rustix::fs::flock(&folder, exclusive))?;
            Ok(folder)
        })
        .await?
    }
}

fn write(path: &Path, record: &impl Serialize) -> io::Result<()> {
    replace(path, &serde_json::to_vec(&Versioned { format: FORMAT, record })?)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        // serde's messages quote values, which here may be secrets.
        let broken =
            |error: serde_json::Error| anyhow::anyhow!("it is broken at byte {}", error.column());
        let Versioned { format, record: serde::de::IgnoredAny } =
            serde_json::from_slice(&bytes).map_err(broken)?;
        ensure!(format == FORMAT, "it has format {format}, and this program knows only {FORMAT}");
        Ok(Some(serde_json::from_slice::<Versioned<T>>(&bytes).map_err(broken)?.record))
    };
    read()
        .with_context(|| format!("cannot read {}", path.file_name().unwrap_or_default().display()))
}

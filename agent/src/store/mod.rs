//! The state folder.
//!
//! ```text
//! daemon.lock  bell           one daemon holds the first and listens on the second
//! cancel-bell                 tells the daemon to look for cancelled jobs in its queue
//! jobs/NAME/                  see `Job`; it appears whole, by a rename
//! damaged/NAME/               jobs whose records could not be read
//! past-names                  the names of jobs that have left the history, and their `Prints`
//! ```

mod job;
mod log;
mod record;

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ros_usage::agent::check_name;
use rustix::fs::FlockOperation;

pub(crate) use job::Job;
pub(crate) use log::{Log, Piece};
pub(crate) use record::*;

use crate::BadInput;

/// When `past-names` reaches this size, its older half is dropped.
const PAST_NAMES_BYTES: u64 = 2 * 1024 * 1024;
const MAX_DAMAGED: usize = 20;
/// A draft this old that nobody has locked belongs to a `submit` that was killed.
pub(crate) const ABANDONED: Duration = Duration::from_secs(2);

pub(crate) struct Store {
    root: PathBuf,
}

impl Store {
    pub(crate) fn at(root: &Path) -> Result<Self> {
        Ok(Self { root: std::path::absolute(root).context("bad state folder")? })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn jobs_folder(&self) -> PathBuf {
        self.root.join("jobs")
    }

    pub(crate) fn wakeup_fifo(&self) -> PathBuf {
        self.root.join("bell")
    }

    pub(crate) fn cancel_fifo(&self) -> PathBuf {
        self.root.join("cancel-bell")
    }

    /// Makes the folder if need be. Whoever can write there can run code as the daemon's user.
    pub(crate) fn prepare(&self) -> Result<()> {
        let (root, jobs) = (&self.root, self.jobs_folder());
        let make = || {
            root.parent().map_or(Ok(()), fs::create_dir_all)?;
            private_folder(root)?;
            let uid = rustix::process::geteuid().as_raw();
            let owner = fs::metadata(root)?.uid();
            ensure!(owner == uid, "it belongs to user {owner}, and we are user {uid}");
            // A folder that holds other things, such as /tmp, keeps its mode.
            if fs::read_dir(root)?.next().is_none() {
                fs::set_permissions(root, fs::Permissions::from_mode(0o700))?;
            }
            if !jobs.exists() {
                private_folder(&jobs)?;
                sync_folder(root)?;
            }
            let metadata = fs::symlink_metadata(&jobs)?;
            let private = metadata.uid() == uid && metadata.mode() & 0o022 == 0;
            ensure!(private, "others can write to its jobs folder");
            Ok(())
        };
        make().with_context(|| format!("cannot use the state folder {}", root.display()))
    }

    /// Makes us the folder's only daemon, for as long as the result lives.
    pub(crate) fn lock_for_daemon(&self) -> Result<File> {
        let file = private_file().write(true).open(self.root.join("daemon.lock"))?;
        // Unlike flock, this kind is not inherited by a child that is between fork and exec.
        if rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).is_err() {
            bail!("another daemon is already running on {}", self.root.display());
        }
        Ok(file)
    }

    pub(crate) fn job(&self, name: &str) -> Job {
        Job { name: name.to_owned(), folder: self.jobs_folder().join(name) }
    }

    /// The job that a user has named.
    pub(crate) fn find(&self, name: &str) -> Result<Job> {
        let job = self.job(&check_name(name).map_err(BadInput)?);
        if job
            .folder
            .try_exists()
            .with_context(|| format!("cannot read {}", self.root.display()))?
        {
            return Ok(job);
        }
        let past = if self.is_past(name) { " any more: it has left the history" } else { "" };
        Err(BadInput(format!("there is no job {name} in {}{past}", self.root.display())).into())
    }

    pub(crate) fn names(&self) -> Result<Vec<String>> {
        let mut names = list(&self.jobs_folder())?;
        names.retain(|name| check_name(name).is_ok());
        Ok(names)
    }

    /// The jobs that were set aside, with their folders.
    pub(crate) fn damaged(&self) -> Result<Vec<(String, PathBuf)>> {
        let folder = self.root.join("damaged");
        Ok(list(&folder)?.into_iter().map(|name| (name.clone(), folder.join(name))).collect())
    }

    /// Stores a job durably. Returns false, and changes nothing, if the name has been used.
    pub(crate) fn add(&self, name: &str, spec: &JobSpec) -> Result<bool> {
        let job = self.job(name);
        // In this order: a name is noted as past before its folder goes.
        if job.folder.exists() || spec.named && self.is_past(name) {
            return Ok(false);
        }
        let draft = self.job(&format!(".new-{}", ros_signal::random_hex()));
        let stored = private_folder(&draft.folder).and_then(|()| {
            let _in_use = draft.try_lock()?;
            draft.write_spec(spec)?;
            fs::rename(&draft.folder, &job.folder)
        });
        if let Err(error) = stored {
            let _ = fs::remove_dir_all(&draft.folder);
            ensure!(
                job.folder.exists(),
                "cannot store the job in {}: {error}",
                self.root.display()
            );
            return Ok(false);
        }
        // The job can be seen now, and will run, so an error here must not be taken for a refusal.
        if let Err(error) = sync_folder(&self.jobs_folder()) {
            tracing::warn!("the job may not survive a power cut: {error}");
        }
        Ok(true)
    }

    /// Drops a settled job from the history.
    pub(crate) fn remove(&self, job: &Job) -> io::Result<()> {
        if job.state().map_or(true, |state| state.named) {
            self.note_as_past(job)?;
        }
        // Half a job would look like a damaged one.
        let doomed = self.job(&format!(".old-{}", ros_signal::random_hex())).folder;
        fs::rename(&job.folder, &doomed)?;
        fs::remove_dir_all(doomed)
    }

    /// Moves a job out of the way. It may have run, so its name stays used.
    pub(crate) fn set_aside(&self, job: &Job) -> Result<PathBuf> {
        let mut earlier = self.damaged()?;
        earlier.sort_by_cached_key(|(_, path)| fs::metadata(path).map(|m| m.ctime()).ok());
        for (index, (name, path)) in earlier.iter().rev().enumerate() {
            if index + 1 >= MAX_DAMAGED || *name == job.name {
                fs::remove_dir_all(path).or_else(|_| fs::remove_file(path))?;
            }
        }
        let folder = self.root.join("damaged");
        private_folder(&folder)?;
        self.note_as_past(job)?;
        fs::rename(&job.folder, folder.join(&job.name))?;
        Ok(folder.join(&job.name))
    }

    /// Removes what killed processes have left half done. Returns how many drafts may still be in use.
    pub(crate) fn sweep(&self) -> Result<usize> {
        let mut in_use = 0;
        for name in list(&self.jobs_folder())? {
            let left = self.job(&name);
            let age = || fs::metadata(&left.folder).ok()?.modified().ok()?.elapsed().ok();
            let is_young = || age().is_some_and(|age| age < ABANDONED);
            if name.starts_with(".new-") && (is_young() || matches!(left.try_lock(), Ok(None))) {
                in_use += 1;
            } else if name.starts_with(".new-") || name.starts_with(".old-") {
                let _ = fs::remove_dir_all(left.folder);
            }
        }
        Ok(in_use)
    }

    fn is_past(&self, name: &str) -> bool {
        let names = fs::read(self.root.join("past-names")).unwrap_or_default();
        names.split(|&byte| byte == b'\n').any(|past| past == name.as_bytes())
    }

    /// Those of the job that has used `name`, as far as they are known.
    pub(crate) fn prints(&self, name: &str) -> Prints {
        let job = self.job(name);
        if let Ok(Some(spec)) = job.spec() {
            return spec.prints();
        }
        let of_a_past_job = || {
            let names = fs::read_to_string(self.root.join("past-names")).ok()?;
            let prints = names.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            serde_json::from_str(prints?).ok()
        };
        job.state().ok().map(|state| state.prints).or_else(of_a_past_job).unwrap_or_default()
    }

    fn note_as_past(&self, job: &Job) -> io::Result<()> {
        let prints = job.state().map(|state| state.prints).unwrap_or_default();
        let (name, prints) = (&job.name, serde_json::to_string(&prints)?);
        let path = self.root.join("past-names");
        let mut file = private_file().append(true).open(&path)?;
        // The newline comes first, so that a torn write cannot spoil the next name.
        file.write_all(format!("\n{name} {prints}\n{name}").as_bytes())?;
        file.sync_data()?;
        if file.metadata()?.len() < PAST_NAMES_BYTES {
            return Ok(());
        }
        let names = fs::read(&path)?;
        let newer = names[names.len() / 2..].splitn(2, |&byte| byte == b'\n').last();
        replace(&path, newer.unwrap_or_default())
    }
}

/// Replaces a file so that, whenever the power fails, it holds either the old bytes or the new.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = private_file().write(true).truncate(true).open(&draft)?;
    if let Err(error) = file.write_all(bytes).and_then(|()| file.sync_data()) {
        let _ = fs::remove_file(draft);
        return Err(error);
    }
    fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), sync_folder)
}

fn list(folder: &Path) -> Result<Vec<String>> {
    match fs::read_dir(folder) {
        Ok(entries) => Ok(entries.flatten().flat_map(|e| e.file_name().into_string()).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", folder.display())),
    }
}

fn private_file() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    options.create(true).mode(0o600);
    options
}

fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn store_with(name: &str) -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path()).unwrap();
        store.prepare().unwrap();
        assert!(store.add(name, &JobSpec::new(Work::user_data(b"true"))).unwrap());
        (folder, store)
    }

    #[test]
    fn the_list_of_past_names_is_bounded_and_keeps_the_newest() {
        let (folder, store) = store_with("last");
        let path = folder.path().join("past-names");
        fs::write(&path, (0..330_000).map(|n| format!("\n{n}")).collect::<String>()).unwrap();
        store.remove(&store.job("last")).unwrap();
        assert!(fs::metadata(path).unwrap().len() < PAST_NAMES_BYTES);
        assert!(store.is_past("last") && store.is_past("300000") && !store.is_past("1"));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]

        #[test]
        fn a_record_that_is_cut_short_is_never_believed(cut: prop::sample::Index) {
            let (_folder, store) = store_with("a");
            let job = store.job("a");
            job.save(&job.state().unwrap()).unwrap();
            for file in ["order.json", "state.json"] {
                let bytes = fs::read(job.folder.join(file)).unwrap();
                fs::write(job.folder.join(file), &bytes[..cut.index(bytes.len())]).unwrap();
            }
            prop_assert!(job.spec().is_err() && job.state().is_err());
        }
    }
}

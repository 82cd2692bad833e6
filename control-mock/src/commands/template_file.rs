//! A template as the command line names it: a file, a folder, a zip or a project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use ros_dialects::files::{self, MAX_ZIP_BYTES};
use ros_model::bundle::{self, Places};
use ros_model::text::printable;
use ros_model::{Document, Error, ErrorKind, Inputs, Position};
use ros_verdict::Origin;

use super::disk::{Disk, name_of, read, read_within};
use super::project::Project;

pub(crate) struct TemplateFile {
    pub path: PathBuf,
    /// Those of the file, or the bundle of a configuration's files.
    pub bytes: Vec<u8>,
    places: Places,
    /// The project that it is of, and its number there.
    pub project: Option<(Arc<Project>, usize)>,
}

impl TemplateFile {
    pub(crate) fn new(path: &Path, bytes: Vec<u8>) -> Self {
        Self { path: path.to_owned(), places: Places::of(&bytes), bytes, project: None }
    }

    pub(crate) fn of_project(project: &Arc<Project>, number: usize) -> Result<Self> {
        let file = Self::new(&project.path, project.bundle(number)?.into());
        Ok(Self { project: Some((project.clone(), number)), ..file })
    }

    /// `name` chooses among the templates of a project.
    pub(crate) fn choose(path: &Path, name: Option<&str>) -> Result<Self> {
        let Some(project) = Project::at(path).transpose()?.map(Arc::new) else {
            ensure!(
                name.is_none(),
                "{} is no project, so it has no template to choose",
                path.display()
            );
            return Self::read(path);
        };
        Self::of_project(&project, project.choose(name)?)
    }

    /// What chooses it among the templates of its project, if there are several.
    pub(crate) fn name(&self) -> Option<String> {
        self.project.as_ref().and_then(|(project, number)| project.name_of(*number))
    }

    /// Says so if it was taken only for being the first.
    pub(crate) fn note_the_choice(&self, given: Option<&str>) {
        if let Some(name) = self.name().filter(|_| given.is_none()) {
            let text = format!(
                "note: this is {name:?}, the first template of {}; --template-name chooses another",
                self.path.display()
            );
            anstream::eprintln!("{}", printable(&text));
        }
    }

    /// For what is no project.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let name = name_of(path);
        let packed = match () {
            () if path.is_dir() => files::gather(&Disk(path), None),
            () if files::is_a_zip(&name) => files::unzip(&read_within(path, MAX_ZIP_BYTES)?),
            () if files::is_a_part(&name) => {
                read_within(path, 0).map(|_| gather_around(path, &name))?
            }
            () => return Ok(Self::new(path, read(path)?)),
        };
        Ok(Self::new(path, packed.map_err(|error| anyhow!("{}: {error}", path.display()))?.into()))
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Document>> {
        ros_dialects::open(&self.bytes).map_err(|error| self.located(&error))
    }

    /// As a stack keeps it.
    pub(crate) fn text(&self) -> Result<String> {
        // The parser has the better message for bytes that are not text. What is not simulated gets no verdict later.
        let error =
            ros_dialects::open(&self.bytes).err().filter(|it| it.kind != ErrorKind::NotSimulated);
        error.map_or_else(
            || Ok(encoding_rs::UTF_8.decode(&self.bytes).0.into_owned()),
            |it| Err(self.located(&it)),
        )
    }

    pub(crate) fn is_a_zip(&self) -> bool {
        !self.path.is_dir() && files::is_a_zip(&name_of(&self.path))
    }

    /// The user's own file that a position lies in, and the position there.
    pub(crate) fn locate(&self, position: Position) -> (PathBuf, Position) {
        let (name, position) = self.places.locate(position);
        (self.path_of(name), position)
    }

    /// The error as `FILE:LINE:COLUMN: cause`.
    pub(crate) fn located(&self, error: &Error) -> anyhow::Error {
        match error.position.map(|it| self.locate(it)) {
            Some((path, at)) => anyhow!("{}:{}:{}: {error}", path.display(), at.line, at.column),
            None => anyhow!("{}: {error}", self.path.display()),
        }
    }

    /// Each of the user's files in `bytes`, which are its own or an edit of them.
    pub(crate) fn files<'a>(&self, bytes: &'a [u8]) -> Vec<(PathBuf, &'a [u8])> {
        match bundle::unpack(bytes) {
            Some(all) => {
                all.into_iter().map(|(name, bytes)| (self.path_of(Some(name)), bytes)).collect()
            }
            None => vec![(self.path.clone(), bytes)],
        }
    }

    /// `name` is that of a file in the bundle, if the template is one.
    pub(crate) fn path_of(&self, name: Option<&str>) -> PathBuf {
        origin(&self.path).path_of(name)
    }
}

pub(crate) fn origin(path: &Path) -> Origin {
    Origin { path: path.to_owned(), holds_files: path.is_dir() || files::is_a_zip(&name_of(path)) }
}

/// A part of a configuration stands for its whole folder, unless it declares all that it reads.
fn gather_around(path: &Path, name: &str) -> Result<String, Error> {
    let folder = Disk(path.parent().unwrap_or(path));
    let alone = files::gather(&folder, Some(name))?;
    let planned =
        ros_dialects::open(alone.as_bytes()).and_then(|it| it.bind_leniently(&Inputs::default()));
    match planned.is_err_and(|it| it.kind == ErrorKind::InvalidTemplateReference) {
        true => files::gather(&folder, None),
        false => Ok(alone),
    }
}

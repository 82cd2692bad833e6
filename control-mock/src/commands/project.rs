//! A Compute Nest project on disk. Nothing outside its folder is read.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ros_dialects::project::{Config, Problem, Written, may_use_image};
use ros_hosts::{Download, SuppliedFile};
use ros_model::{DEFAULT_REGION, Error, Position, REPOSITORY_FOLDER, Source, bundle};

use super::disk::{name_of, read};

const FOLDER: &str = ".computenest";
const NAMES: [&str; 2] = ["config.yaml", "config.yml"];
/// How much of a repository an image's script can be given.
const MAX_FILES: usize = 20_000;
const MAX_MIB: u64 = 512;

pub(crate) struct Project {
    /// As the user has named it.
    pub path: PathBuf,
    /// Its config.yaml, counted from the folder that the user has named, or that holds it.
    config_name: PathBuf,
    /// Its whole folder, with no link in its path.
    pub root: PathBuf,
    text: String,
    source: Source,
    pub config: Config,
}

/// The config.yaml of the project that `path` names, if it names one.
pub(super) fn config_at(path: &Path) -> Option<PathBuf> {
    let inside = [path.join(FOLDER), path.to_owned()].map(|it| NAMES.map(|name| it.join(name)));
    let own = NAMES.contains(&&*name_of(path)).then(|| path.to_owned());
    // Many other programs have a config.yaml.
    let is_one = |file: &PathBuf| {
        let says_so = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("DeployMetadata");
        file.is_file() && (lies_in_our_folder(file) || read(file).is_ok_and(says_so))
    };
    inside.into_iter().flatten().chain(own).find(is_one)
}

/// Whether `path`, which `file` leads to, lies outside a project that holds `file`.
pub(super) fn leads_out(file: &Path, path: &Path) -> bool {
    let folder = Path::new(".").join(file.with_file_name("")).canonicalize().unwrap_or_default();
    let root = folder.ancestors().find(|it| !it.ends_with(FOLDER) && config_at(it).is_some());
    root.zip(Path::new(".").join(path).canonicalize().ok())
        .is_some_and(|(root, it)| !it.starts_with(root))
}

fn lies_in_our_folder(file: &Path) -> bool {
    std::path::absolute(file).is_ok_and(|it| it.parent().is_some_and(|it| it.ends_with(FOLDER)))
}

fn base_of(path: &Path) -> PathBuf {
    if path.is_dir() { path.to_owned() } else { path.with_file_name("") }
}

fn located(file: &Path, error: &Error) -> anyhow::Error {
    let Position { line, column } = error.position.unwrap_or(Position { line: 1, column: 1 });
    anyhow!("{}:{line}:{column}: {error}", file.display())
}

/// A file as it is saved, and as it is read.
fn read_text(file: &Path) -> Result<(String, Source)> {
    let bytes = read(file)?;
    let source = Source::decode(&bytes).map_err(|it| located(file, &it))?;
    let text = String::from_utf8(bytes)?;
    ensure!(bundle::can_hold(&text), "{} is not UTF-8 text; save it as UTF-8", file.display());
    Ok((text, source))
}

impl Project {
    /// `None` if `path` names none.
    pub(crate) fn at(path: &Path) -> Option<Result<Self>> {
        Some(Self::read(path, &config_at(path)?))
    }

    fn read(path: &Path, file: &Path) -> Result<Self> {
        let whole = std::path::absolute(file)?;
        let root = whole.ancestors().nth(1 + usize::from(lies_in_our_folder(file)));
        let root = root.unwrap_or(&whole).canonicalize()?;
        let is_inside = file.canonicalize()?.starts_with(&root);
        ensure!(is_inside, "{} is a link out of its project", file.display());
        let (text, source) = read_text(file)?;
        let config = Config::read(&source).map_err(|it| located(file, &it))?;
        let config_name = file.strip_prefix(base_of(path))?.to_owned();
        Ok(Self { path: path.to_owned(), config_name, root, text, source, config })
    }

    /// [`Self::root`], by the path that the user has given if that leads there.
    pub(super) fn folder(&self) -> &Path {
        let is_the_root = self.path.canonicalize().is_ok_and(|it| it == self.root);
        if is_the_root { &self.path } else { &self.root }
    }

    pub(super) fn config_file(&self) -> PathBuf {
        base_of(&self.path).join(&self.config_name)
    }

    pub(super) fn mentions(&self, text: &str) -> bool {
        self.text.contains(text)
    }

    pub(super) fn place(&self, at: usize) -> (Position, &str) {
        let position = self.source.position(at);
        (position, self.source.line(position.line))
    }

    pub(super) fn error(&self, Problem { at, message }: Problem) -> anyhow::Error {
        located(
            &self.config_file(),
            &self.source.error(ros_model::ErrorKind::InvalidSchema, at, message),
        )
    }

    /// The name, counted as that of config.yaml is, of a file that config.yaml names. `None` if there is no such file.
    fn find(&self, Written { text, at }: &Written) -> Result<Option<PathBuf>, Problem> {
        let mut name = self.config_name.with_file_name("");
        for part in Path::new(&text.trim().replace('\\', "/")).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if name.file_name().is_some() => _ = name.pop(),
                _ => name.push(part),
            }
        }
        let levels_up = name.components().take_while(|it| *it == Component::ParentDir).count();
        let base = Path::new(".").join(base_of(&self.path));
        let is_inside =
            |path: &Path| path.canonicalize().is_ok_and(|it| it.starts_with(&self.root));
        let file = base.join(&name);
        // The text comes first, so that the answer does not tell what exists outside.
        if name.has_root()
            || !is_inside(&base.join("../".repeat(levels_up)))
            || file.exists() && !is_inside(&file)
        {
            return Err(Problem {
                at: *at,
                message: format!("{text} lies outside the project's folder"),
            });
        }
        Ok(file.is_file().then_some(name))
    }

    /// As [`Self::find`], for the template with this number.
    fn find_template(&self, number: usize) -> Result<PathBuf, Problem> {
        let path = &self.config.templates[number].path;
        let message = match path.text.contains("://") {
            true => format!("{} is not fetched; put the template in the project", path.text),
            false => {
                format!("there is no {}; a Url counts from the folder of this file", path.text)
            }
        };
        self.find(path)?.ok_or(Problem { at: path.at, message })
    }

    /// The file of each template that can be found, with its number.
    pub(super) fn template_files(&self) -> impl Iterator<Item = (usize, PathBuf)> {
        let file =
            |number| Some((number, base_of(&self.path).join(self.find_template(number).ok()?)));
        (0..self.config.templates.len()).filter_map(file)
    }

    /// The number of the template with this name or file, or else of the first.
    pub(super) fn choose(&self, name: Option<&str>) -> Result<usize> {
        let (Some(name), all) = (name, &self.config.templates) else { return Ok(0) };
        let by_file = || {
            all.iter().position(|it| {
                let path = Path::new(&it.path.text);
                path.ends_with(name) || path.with_extension("").ends_with(name)
            })
        };
        all.iter().position(|it| it.name == name).or_else(by_file).with_context(|| {
            let names = Vec::from_iter(all.iter().map(|it| format!("{:?}", it.name)));
            format!("the project has no template {name:?}; it has {}", names.join(", "))
        })
    }

    /// What [`Self::choose`] takes for this number, if there is a choice.
    pub(super) fn name_of(&self, number: usize) -> Option<String> {
        let (all, own) = (&self.config.templates, &self.config.templates[number]);
        let is_shared = all.iter().filter(|it| it.name == own.name).count() > 1;
        (all.len() > 1).then(|| if is_shared { &own.path.text } else { &own.name }.clone())
    }

    /// One template with config.yaml, as the text of a stack.
    pub(super) fn bundle(&self, number: usize) -> Result<String> {
        let name = self.find_template(number).map_err(|it| self.error(it))?;
        let (text, _) = read_text(&base_of(&self.path).join(&name))?;
        let files = [(&self.config_name, self.text.clone()), (&name, text)];
        let files = files.map(|(name, text)| (name.to_string_lossy().into_owned(), text));
        Ok(ros_dialects::project::pack(number, files))
    }

    /// What leads nowhere.
    pub(super) fn problems(&self) -> Vec<Problem> {
        let mut all = self.config.problems.clone();
        let missing =
            (0..self.config.templates.len()).filter_map(|it| self.find_template(it).err());
        all.extend(missing);
        let has_them_all = all.len() == self.config.problems.len();
        all.extend(self.config.files.iter().filter_map(|(_, path)| self.find(path).err()));
        let texts =
            Vec::from_iter(self.template_files().map(|(number, file)| (number, read(&file))));
        let is_named = |key: &str| {
            texts.iter().any(|(number, text)| {
                may_use_image(
                    text.as_deref().unwrap_or_default(),
                    &self.config.templates[*number].presets,
                    key,
                )
            })
        };
        let unused = self.config.image_keys.iter().filter(|it| has_them_all && !is_named(&it.text));
        all.extend(unused.map(|Written { text, at }| Problem {
            at: *at,
            message: format!("no template has the ImageId {text}, so no server gets this image"),
        }));
        all.sort_by_key(|it| it.at);
        all
    }

    /// The first in which the template may be deployed, unless our default is among them.
    pub(super) fn region(&self, number: usize) -> Option<String> {
        let all = &self.config.templates[number].regions;
        let first = all.iter().find(|it| ros_engine::Identity::is_region(it));
        first.filter(|_| all.iter().all(|it| it != DEFAULT_REGION)).cloned()
    }

    /// Each file artifact that it holds, with the name of its placeholder.
    pub(super) fn downloads(&self) -> Vec<(String, Download)> {
        let download = |(mark, path): &(String, Written)| {
            let file = base_of(&self.path).join(self.find(path).ok()??);
            let mark = ros_dialects::stand_ins(mark).pop()?;
            let name = name_of(&file)
                .replace(|it: char| !it.is_alphanumeric() && !"._-+".contains(it), "_");
            let url = format!("{}/{name}", mark.value);
            Some((mark.name, Download::new(&url, file).ok()?))
        };
        self.config.files.iter().filter_map(download).collect()
    }

    /// Its files as a clone of its repository has them, if an image is built from that.
    pub(super) fn repository(&self) -> Result<Vec<SuppliedFile>> {
        if !self.config.images.iter().any(ros_model::OwnImage::has_the_repository) {
            return Ok(Vec::new());
        }
        let mut walk = ignore::WalkBuilder::new(&self.root);
        walk.standard_filters(false).git_ignore(true).require_git(false);
        let walk = walk.filter_entry(|it| it.file_name() != ".git").build();
        // Git may hold a file that it is told to ignore, and a script that names one is a sign of that.
        let scripts = self.config.images.iter().flat_map(|it| &it.script);
        let words = scripts.flat_map(|it| it.text.as_str().split([' ', '\n', ';', '"', '\'']));
        let named = words.map(|it| {
            it.trim_start_matches(REPOSITORY_FOLDER)
                .trim_start_matches("./")
                .trim_start_matches('/')
        });
        let named = named.filter(|it| !it.contains("..")).map(|it| Ok(self.root.join(it)));
        let (mut all, mut bytes, mut seen) = (Vec::new(), 0, HashSet::new());
        for path in walk.map(|it| it.map(ignore::DirEntry::into_path)).chain(named) {
            let path = path?;
            let real = path.canonicalize().ok().filter(|it| it.starts_with(&self.root));
            let Some(real) = real.filter(|it| it.is_file() && seen.insert(path.clone())) else {
                continue;
            };
            bytes += real.metadata()?.len();
            if all.len() == MAX_FILES || bytes > MAX_MIB << 20 {
                bail!(
                    "{} has over {MAX_FILES} files or {MAX_MIB} MiB, which is the limit for an image's script. What .gitignore names is left out",
                    self.root.display()
                );
            }
            let inside =
                format!("{REPOSITORY_FOLDER}/{}", path.strip_prefix(&self.root)?.display());
            all.push(SuppliedFile::new(&inside, Some(real)).map_err(anyhow::Error::msg)?);
        }
        Ok(all)
    }
}

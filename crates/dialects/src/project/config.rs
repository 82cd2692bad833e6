//! What a project's config.yaml says.

use std::collections::BTreeMap;
use std::ops::Range;

use ros_model::spelling::{closest, suggestion};
use ros_model::{Error, ErrorKind, ImageScript, OwnImage, Source, Text};
use ros_template::inspect::{Kind, Node, as_typed};
use serde_json::Value;

/// The seconds that a script has if it names no Timeout. This is assumed.
const DEFAULT_TIMEOUT: u32 = 7200;
const DEPLOYMENT: &str = "Service.DeployMetadata";
const SUPPLIER: &str = "Service.DeployMetadata.SupplierDeployMetadata";

type Result<T> = std::result::Result<T, Error>;

#[derive(Default)]
pub struct Config {
    pub templates: Vec<Listed>,
    pub images: Vec<OwnImage>,
    /// What the templates call each of those.
    pub image_keys: Vec<Written>,
    /// Each placeholder that stands for a file of the project, with that file's path.
    pub files: Vec<(String, Written)>,
    pub problems: Vec<Problem>,
}

/// A text, with its offset.
#[derive(Clone)]
pub struct Written {
    pub text: String,
    pub at: usize,
}

/// One template of the project.
pub struct Listed {
    pub name: String,
    /// It counts from the folder of config.yaml.
    pub path: Written,
    /// Empty if it may be deployed anywhere.
    pub regions: Vec<String>,
    pub presets: BTreeMap<String, Value>,
}

/// Something for which Compute Nest would refuse the project.
#[derive(Clone)]
pub struct Problem {
    pub at: usize,
    pub message: String,
}

impl Config {
    pub fn read(source: &Source) -> Result<Self> {
        Self::read_part(source, 0..source.text().len())
    }

    pub(super) fn read_part(source: &Source, part: Range<usize>) -> Result<Self> {
        let root = source.tree_in(part, |_| Ok(None))?;
        let mut reader = Reader { source, root: &root, problems: Vec::new() };
        let mut config = Self { templates: reader.templates()?, ..Self::default() };
        for (key, artifact) in reader.related("ArtifactRelation")? {
            config.images.push(reader.image(&key.text, artifact)?);
            config.image_keys.push(key);
        }
        for (key, artifact) in reader.related("FileArtifactRelation")? {
            let url = artifact.and_then(|(_, it)| it.get("ArtifactProperty")?.get("Url"));
            let path = url.map(|it| reader.text(it, "Url")).transpose()?;
            config
                .files
                .extend(path.filter(|it| !it.text.contains("://")).map(|it| (key.text, it)));
        }
        Ok(Self { problems: reader.problems, ..config })
    }
}

/// An entry of a section such as `Artifact`, with its whole name.
type Named<'a> = (String, &'a Node);

struct Reader<'a> {
    source: &'a Source,
    root: &'a Node,
    problems: Vec<Problem>,
}

impl<'a> Reader<'a> {
    fn refuse(&self, node: &Node, message: String) -> Error {
        self.source.error(ErrorKind::InvalidSchema, node.at, message)
    }

    /// What lies at a path of keys with dots between them.
    fn find(&self, path: &str) -> Result<Option<&'a Node>> {
        let (mut node, mut name) = (self.root, "the file");
        for key in path.split('.') {
            self.map(node, name)?;
            let Some(inner) = node.get(key) else { return Ok(None) };
            (node, name) = (inner, key);
        }
        Ok(Some(node))
    }

    fn map(&self, node: &'a Node, name: &str) -> Result<&'a Node> {
        node.as_map()
            .map(|_| node)
            .ok_or_else(|| self.refuse(node, format!("{name} must be a map")))
    }

    fn text(&self, node: &Node, name: &str) -> Result<Written> {
        let text = match as_typed(self.source, node) {
            Value::String(text) => text,
            Value::Number(number) => number.to_string(),
            _ => return Err(self.refuse(node, format!("{name} must be text"))),
        };
        Ok(Written { text, at: node.at })
    }

    /// A private service has its templates in the first list and a managed one in the second. Most
    /// projects repeat them, and either copy may be the one that has the presets.
    fn templates(&self) -> Result<Vec<Listed>> {
        let mut all: Vec<Listed> = Vec::new();
        let lists = [
            format!("{DEPLOYMENT}.TemplateConfigs"),
            format!("{SUPPLIER}.SupplierTemplateConfigs"),
        ];
        for list in &lists {
            for item in self.find(list)?.map(Node::items).unwrap_or_default() {
                let Some(new) = self.listed(self.map(item, "each template")?)? else { continue };
                let is_the_same =
                    |it: &&mut Listed| (&it.name, &it.path.text) == (&new.name, &new.path.text);
                match all.iter_mut().find(is_the_same) {
                    Some(old) if old.presets.is_empty() => old.presets = new.presets,
                    Some(_) => {}
                    None => all.push(new),
                }
            }
        }
        if all.is_empty() {
            let message = format!("it names no template: there is no Url in {}", lists[0]);
            return Err(self.refuse(self.find(DEPLOYMENT)?.unwrap_or(self.root), message));
        }
        Ok(all)
    }

    /// `None` for the customer's side of a managed service, which has no file.
    fn listed(&self, item: &Node) -> Result<Option<Listed>> {
        let Some(url) = item.get("Url") else { return Ok(None) };
        let items = |key| item.get(key).map(Node::items).unwrap_or_default().iter();
        let path = self.text(url, "Url")?;
        let name = item.get("Name").map_or(Ok(path.clone()), |it| self.text(it, "Name"))?.text;
        // The console offers the first package. What is only known at import is left to be made up.
        let package = items("PredefinedParameters").find_map(|it| it.get("Parameters"));
        let presets = package.into_iter().flat_map(Node::entries);
        let presets = presets.map(|(name, it)| (name.to_owned(), as_typed(self.source, &it.value)));
        let is_known = |value: &Value| !value.is_null() && !value.to_string().contains("${");
        Ok(Some(Listed {
            name,
            path,
            regions: items("AllowedRegions").filter_map(Node::as_str).map(str::to_owned).collect(),
            presets: presets.filter(|(_, value)| is_known(value)).collect(),
        }))
    }

    /// Each key of a relation, with its artifact if this file defines that.
    fn related(&mut self, relation: &str) -> Result<Vec<(Written, Option<Named<'a>>)>> {
        let Some(node) = self.find(&format!("{SUPPLIER}.{relation}"))? else {
            return Ok(Vec::new());
        };
        let mut all = Vec::new();
        for (key, entry) in self.map(node, relation)?.entries() {
            let id = self.map(&entry.value, key)?.get("ArtifactId");
            let artifact = self.follow(id, "Artifact")?;
            all.push((Written { text: key.into(), at: entry.at }, artifact));
        }
        Ok(all)
    }

    /// The entry of `section` that a text such as `${Artifact.App.ArtifactId}` leads to.
    fn follow(&mut self, reference: Option<&Node>, section: &str) -> Result<Option<Named<'a>>> {
        let named = reference.and_then(|node| {
            let path = node.as_str()?.trim().strip_prefix("${")?.strip_prefix(section)?;
            Some((node.at, path.strip_prefix('.')?.rsplit_once('.')?.0))
        });
        let Some((at, name)) = named else { return Ok(None) };
        let all = self.find(section)?.map(|it| self.map(it, section)).transpose()?;
        let Some(found) = all.and_then(|it| it.get(name)) else {
            let names = all.into_iter().flat_map(Node::entries).map(|(name, _)| name);
            let message = format!("{section} has no {name}{}", suggestion(name, names));
            self.problems.push(Problem { at, message });
            return Ok(None);
        };
        Ok(Some((format!("{section}.{name}"), self.map(found, name)?)))
    }

    fn image(&mut self, id: &str, artifact: Option<Named<'a>>) -> Result<OwnImage> {
        let made_elsewhere = OwnImage { id: id.into(), base: None, script: None };
        let Some((name, artifact)) = artifact else { return Ok(made_elsewhere) };
        let build = match artifact.get("ArtifactBuildProperty") {
            Some(build) => Some((name, self.map(build, "ArtifactBuildProperty")?)),
            None => {
                let source = artifact.get("ArtifactProperty").and_then(|it| it.get("ImageId"));
                self.follow(source, "ImageBuilder")?
            }
        };
        let Some((name, build)) = build else { return Ok(made_elsewhere) };
        let Some(content) = build.get("CommandContent") else {
            let slip = build.entries().find(|(key, _)| {
                *key != "CommandContent" && closest(key, ["CommandContent"]).is_some()
            });
            self.problems.extend(slip.map(|(key, it)| Problem {
                at: it.at,
                message: format!(
                    "{name} has no script; did you mean CommandContent, and not {key}?"
                ),
            }));
            return Ok(made_elsewhere);
        };
        let Kind::Text(scalar) = &content.kind else {
            return Err(self.refuse(content, "CommandContent must be text".into()));
        };
        let text = |key| build.get(key).map(|it| Ok(self.text(it, key)?.text)).transpose();
        let seconds = |node: &Node| {
            let seconds = self.text(node, "Timeout")?.text.parse().ok().filter(|&it| it > 0);
            seconds.ok_or_else(|| self.refuse(node, "Timeout must be a number of seconds".into()))
        };
        let script = ImageScript {
            name,
            r#type: text("CommandType")?.unwrap_or("RunShellScript".into()),
            text: Text::literal(scalar),
            timeout: build.get("Timeout").map_or(Ok(DEFAULT_TIMEOUT), seconds)?,
            has_the_repository: build.get("CodeRepo").is_some(),
        };
        Ok(OwnImage { base: text("SourceImageId")?, script: Some(script), ..made_elsewhere })
    }
}

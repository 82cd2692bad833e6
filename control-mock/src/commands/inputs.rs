//! Templates and parameters, as the command line names them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use ros_model::DEFAULT_REGION;
use ros_template::{Error, Inputs, MAX_TEMPLATE_BYTES, Ros, Template};
use serde_json::Value;

use ros_engine::ids;
use ros_engine::{Environment, Identity, Signer, Source};

#[derive(Debug, clap::Args)]
pub(crate) struct Parameters {
    /// Give a parameter a value. One with no value and no default gets an invented one
    #[arg(short = 'p', long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    given: Vec<(String, String)>,

    /// Read parameters from a YAML or JSON file; -p overrides it
    #[arg(long = "parameters", value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Parameters {
    pub(crate) fn load(&self) -> Result<BTreeMap<String, Value>> {
        let mut values = match &self.file {
            Some(path) => ros_template::parse_parameters(&read(path)?)
                .map_err(|error| located(path, &error))?,
            None => BTreeMap::new(),
        };
        values.extend(self.given.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        Ok(values)
    }
}

/// A template to make a stack from.
#[derive(Debug, clap::Args)]
pub(crate) struct StackInput {
    /// A ROS template, in YAML or JSON
    pub template: PathBuf,

    #[command(flatten)]
    pub parameters: Parameters,

    /// The value of ALIYUN::Region
    #[arg(long, default_value = DEFAULT_REGION, value_name = "ID", value_parser = region)]
    pub region: String,
}

impl StackInput {
    pub(crate) fn load(&self, seed: u64) -> Result<(Identity, Source)> {
        load(&self.template, self.parameters.load()?, Some(self.region.clone()), seed)
    }
}

/// The stack is named for its file, and its ids follow from the seed.
pub(crate) fn load(
    path: &Path,
    parameters: BTreeMap<String, Value>,
    region: Option<String>,
    seed: u64,
) -> Result<(Identity, Source)> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut identity = identity(&ros_model::text::file_name(&stem), seed);
    identity.region = region.unwrap_or(identity.region);
    Ok((identity, Source { template: read_template(path)?, parameters, invent: true, seed }))
}

/// For a template that is only read. It takes those of the given parameters that it declares.
pub(crate) fn for_reading(template: &Template, given: &BTreeMap<String, Value>) -> Inputs {
    let mut parameters = given.clone();
    parameters.retain(|name, _| template.parameters().iter().any(|it| it.name == *name));
    Inputs { parameters, stack_name: "stack".into(), stack_id: "0".repeat(36), ..Inputs::default() }
}

/// For a stack that is looked at and not run. Its handles are the same dummies on every run.
pub(crate) fn dry_environment() -> Environment {
    let signer = Signer::new(&format!("http://127.0.0.1:{}", ros_sim::SANDBOX_PORT), "");
    Environment { dialect: &Ros, signer }
}

pub(crate) fn identity(name: &str, seed: u64) -> Identity {
    Identity {
        id: ids::derived_uuid(&[&seed.to_string()]),
        name: name.to_owned(),
        region: DEFAULT_REGION.into(),
        ..Identity::default()
    }
}

pub(crate) fn read_template(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    // The parser has the better message for bytes that are not text.
    Template::parse(&bytes).map_err(|error| located(path, &error))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(crate) fn parse_template(path: &Path) -> Result<Template> {
    Template::parse(&read(path)?).map_err(|error| located(path, &error))
}

/// Reads one byte past the largest template and no more, so that a parser can refuse it quickly.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(MAX_TEMPLATE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// The error as `FILE:LINE:COLUMN: cause`.
pub(crate) fn located(path: &Path, error: &Error) -> anyhow::Error {
    let place = error.position.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
    anyhow!("{}{place}: {error}", path.display())
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub(crate) fn region(text: &str) -> Result<String, &'static str> {
    Identity::is_region(text)
        .then(|| text.to_owned())
        .ok_or("expected a region id, such as cn-beijing")
}

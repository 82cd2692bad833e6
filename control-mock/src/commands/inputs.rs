//! Templates and parameters, as the command line names them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use ros_engine::{Environment, Identity, Signer, Source, ids};
use ros_model::{DEFAULT_REGION, Document, Inputs};
use serde_json::Value;

use super::disk::{self, name_of};
use super::template_file::TemplateFile;

#[derive(Debug, clap::Args)]
pub(crate) struct Parameters {
    /// Give a parameter a value. One with no value and no default gets an invented one
    #[arg(short = 'p', long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    given: Vec<(String, String)>,

    /// Read parameters from a YAML, JSON or .tfvars file; -p overrides it
    #[arg(long = "parameters", value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Parameters {
    pub(crate) fn load(&self) -> Result<BTreeMap<String, Value>> {
        let mut values = match &self.file {
            Some(path) => {
                let file = TemplateFile::new(path, disk::read(path)?);
                ros_dialects::parse_parameters(&name_of(path), &file.bytes)
                    .map_err(|it| file.located(&it))?
            }
            None => BTreeMap::new(),
        };
        values.extend(self.given.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        Ok(values)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Choice {
    /// Which template of a Compute Nest project: its Name, or that of its file [default: the first]
    #[arg(long, value_name = "NAME")]
    pub template_name: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct StackInput {
    /// A ROS template or an AOS blueprint, a Terraform folder, zip or file, or the folder of a Compute Nest project
    pub template: PathBuf,

    #[command(flatten)]
    pub choice: Choice,

    #[command(flatten)]
    pub parameters: Parameters,

    #[arg(long, value_name = "ID", value_parser = region, help = format!("The value of ALIYUN::Region [default: {DEFAULT_REGION}]"))]
    pub region: Option<String>,
}

impl StackInput {
    pub(crate) fn load(&self, seed: u64) -> Result<(TemplateFile, Identity, Source)> {
        let name = self.choice.template_name.as_deref();
        let file = TemplateFile::choose(&self.template, name)?;
        file.note_the_choice(name);
        load(file, self.parameters.load()?, self.region.clone(), seed)
    }
}

/// The stack is named for its file, and its ids follow from the seed.
pub(crate) fn load(
    file: TemplateFile,
    mut parameters: BTreeMap<String, Value>,
    region: Option<String>,
    seed: u64,
) -> Result<(TemplateFile, Identity, Source)> {
    let path = &file.path;
    // `.` has no name of its own.
    let named = if path.is_dir() { path.canonicalize()? } else { path.to_owned() };
    let stem = named.file_stem().unwrap_or_default().to_string_lossy();
    let mut identity = identity(&ros_model::text::file_name(&stem), seed);
    let allowed = || file.project.as_ref().and_then(|(project, number)| project.region(*number));
    identity.region = region.or_else(allowed).unwrap_or(identity.region);
    if let Ok(template) = file.open() {
        add_the_environment(&*template, &mut parameters);
    }
    let source = Source { template: file.text()?, parameters, invent: true, seed };
    Ok((file, identity, source))
}

/// For a template that is only read. It takes those of the given parameters that it declares.
pub(crate) fn for_reading(template: &dyn Document, given: &BTreeMap<String, Value>) -> Inputs {
    let mut parameters = given.clone();
    parameters.retain(|name, _| template.has_parameter(name));
    add_the_environment(template, &mut parameters);
    Inputs { parameters, stack_name: "stack".into(), stack_id: "0".repeat(36), ..Inputs::default() }
}

/// As Terraform takes `TF_VAR_name`, where nothing else gives a value.
fn add_the_environment(template: &dyn Document, parameters: &mut BTreeMap<String, Value>) {
    for (name, variable) in template.environment_variables() {
        if let Ok(value) = std::env::var(variable) {
            parameters.entry(name).or_insert(value.into());
        }
    }
}

/// For a stack that is looked at and not run. Its handles are the same dummies on every run.
pub(crate) fn dry_environment() -> Environment {
    let signer = Signer::new(&format!("http://127.0.0.1:{}", ros_sim::SANDBOX_PORT), "");
    Environment::new(ros_dialects::ALL, signer)
}

pub(crate) fn identity(name: &str, seed: u64) -> Identity {
    Identity {
        id: ids::derived_uuid(&[&seed.to_string()]),
        name: name.to_owned(),
        region: DEFAULT_REGION.into(),
        ..Identity::default()
    }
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

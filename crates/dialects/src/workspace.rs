//! A Terraform configuration that a ROS template carries.

use std::sync::Arc;

use ros_model::{Document, Error, ErrorKind};
use ros_template::Template;

use crate::files::names::{join, stays_inside};
use crate::hcl::file::File;
use crate::terraform::{self, Configuration, Files, Service};

const TRANSFORMS: [&str; 2] = ["Aliyun::Terraform-", "Aliyun::OpenTofu-"];

pub(crate) fn read(template: &Template) -> Result<Arc<dyn Document>, Error> {
    let (root, source) = (template.root(), template.source());
    let refuse = |at, message: String| Err(source.error(ErrorKind::InvalidSchema, at, message));
    let transform = root.get("Transform").unwrap_or(root);
    if !transform
        .items()
        .iter()
        .filter_map(|it| it.as_str())
        .any(|it| TRANSFORMS.iter().any(|known| it.starts_with(known)))
    {
        return Err(source.error(
            ErrorKind::NotSimulated,
            transform.at,
            "a template with this Transform is not simulated",
        ));
    }
    let Some(workspace) = root.get("Workspace").filter(|it| it.entries().next().is_some()) else {
        return refuse(
            transform.at,
            "this Transform needs a Workspace: a map from the names of files to their texts".into(),
        );
    };
    let mut files = Files::new();
    for (name, entry) in workspace.entries() {
        if !stays_inside(name) {
            return refuse(entry.at, format!("{name:?} lies outside the Workspace"));
        }
        let is_empty = workspace.get(name).is_none();
        match File::of_scalar(&entry.value, source)
            .or_else(|| is_empty.then(|| File::computed("", entry.at)))
        {
            Some(file) => files.insert(join("", name), Some(file)),
            None => {
                return refuse(
                    entry.at,
                    format!("{name} must be text; write `{name}: |` and then its lines"),
                );
            }
        };
    }
    Ok(terraform::document(Configuration::of_files(
        source.clone(),
        files,
        Service::Ros(template.clone()),
    )?))
}

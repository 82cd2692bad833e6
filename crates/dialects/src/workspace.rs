//! A Terraform configuration that a ROS template carries.

use std::sync::Arc;

use ros_model::{Binding, Document, Error, ErrorKind, Inputs, Source};
use ros_template::Template;
use ros_template::inspect::invent;
use ros_terraform::Envelope;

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
    ros_terraform::open_workspace(Box::new(Carrier(template.clone())), workspace, invent)
}

struct Carrier(Template);

impl Envelope for Carrier {
    fn document(&self) -> &dyn Document {
        &self.0
    }

    fn source(&self) -> &Arc<Source> {
        self.0.source()
    }

    fn description(&self) -> String {
        self.0.description()
    }

    fn bindings(&self, inputs: &Inputs) -> Result<Vec<Binding>, Error> {
        let mut inputs = inputs.clone();
        inputs.parameters.retain(|name, _| self.0.declared("Parameters", name).is_some());
        self.0.bindings(&inputs)
    }

    fn refuses(&self, parameter: &str, text: &str) -> bool {
        self.0.parameters().iter().any(|it| it.name == parameter && !it.allows(text))
    }
}

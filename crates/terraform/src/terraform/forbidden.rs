//! What ROS and Huawei's RFS do not take in a configuration, though Terraform does.

use ros_model::{Remark, Severity};

use super::configuration::{Configuration, Service};
use super::module::{Mode, Module};
use crate::files::names::{is_a_local_module, is_json};
use crate::hcl::ast::{Expr, Form, Part};

const MAX_FILES_ON_ROS: usize = 50;
const MAX_FILES_ON_RFS: usize = 100;
const MAX_BYTES_ON_RFS: usize = 1 << 20;
/// Only RFS can fetch a provider from here.
const RFS_REGISTRY: &str = "huawei.com/provider/";

/// Where it stands, what it is, and what to do about it.
type Objection = (usize, String, &'static str);

pub(super) fn remarks(configuration: &Configuration) -> Vec<Remark> {
    let mut declarations = configuration.modules.iter().flat_map(|it| it.declarations.values());
    let is_for_huawei = declarations.any(|it| it.r#type.starts_with("huaweicloud_"));
    let (service, severity, effect) = match &configuration.service {
        Service::Ros(_) => (
            "ROS",
            Severity::Warning,
            "ROS documented this limit in 2021, and may still refuse the template",
        ),
        _ if !is_for_huawei => return Vec::new(),
        _ if names_the_rfs_registry(&configuration.modules[0]) => {
            ("RFS", Severity::Error, "RFS refuses the configuration")
        }
        Service::Zip => {
            ("RFS", Severity::Warning, "RFS refuses the zip, though Terraform takes it")
        }
        _ => ("RFS", Severity::Note, "Terraform takes the configuration, but RFS would not"),
    };
    let on_ros = matches!(configuration.service, Service::Ros(_));
    let mut all = files(configuration, on_ros);
    configuration.modules.iter().for_each(|module| all.extend(declared(module, on_ros)));
    let remark = |(at, what, help): Objection| Remark {
        rule: "forbidden",
        severity,
        resource: String::new(),
        at,
        texts: [format!("{service} does not take {what}"), effect.into(), help.into()],
        correction: None,
    };
    all.into_iter().map(remark).collect()
}

fn names_the_rfs_registry(root: &Module) -> bool {
    let mut found = false;
    for block in &root.settings {
        block.body.walk(&mut |it| {
            found |= it.as_literal().is_some_and(|it| it.starts_with(RFS_REGISTRY))
        });
    }
    found
}

fn files(configuration: &Configuration, on_ros: bool) -> Vec<Objection> {
    let most = if on_ros { MAX_FILES_ON_ROS } else { MAX_FILES_ON_RFS };
    let (mut all, mut bytes) = (Vec::new(), 0);
    // Of a folder, we cannot tell what will be sent.
    let is_sent_whole = !matches!(configuration.service, Service::Folder);
    for (nth, (path, file)) in configuration.texts().enumerate() {
        let mut object = |holds: bool, what: &str, help| {
            all.extend(holds.then(|| (file.at(0), what.to_owned(), help)))
        };
        let has_a_mark = configuration.source.text()[..file.at(0)].ends_with('\u{feff}');
        object(
            !on_ros && has_a_mark && is_json(path),
            "a .tf.json file with a byte order mark",
            "save it as UTF-8 without one",
        );
        object(
            is_sent_whole && nth == most,
            &format!("more than {most} files"),
            "join some of them",
        );
        object(
            is_sent_whole && !on_ros && path.contains(".tfvars"),
            "a .tfvars file in a zip",
            "give the values as the stack's variables",
        );
        let passes = bytes <= MAX_BYTES_ON_RFS && bytes + file.text.len() > MAX_BYTES_ON_RFS;
        object(
            is_sent_whole && !on_ros && passes,
            "more than 1 MB",
            "have a script download what is large",
        );
        bytes += file.text.len();
    }
    all
}

fn declared(module: &Module, on_ros: bool) -> Vec<Objection> {
    let backends = module
        .settings
        .iter()
        .flat_map(|it| it.body.blocks("backend").chain(it.body.blocks("cloud")));
    let mut all = Vec::from_iter(
        backends.map(|it| (it.at, "a backend".into(), "remove it; the service keeps the state")),
    );
    for declaration in module.declarations.values() {
        let provisioners = declaration.body().blocks("provisioner");
        all.extend(provisioners.map(|it| {
            (it.at, "a provisioner".into(), "run the script as user data, or as a command")
        }));
        let source = declaration.body().get("source").filter(|it| {
            declaration.mode == Mode::Module && !it.as_literal().is_some_and(is_a_local_module)
        });
        all.extend(source.map(|it| {
            (
                it.at,
                "a module that is not local".into(),
                "copy it in, and give its source as ./NAME",
            )
        }));
    }
    let mut visit = |expr: &Expr| {
        let Form::Call { name, arguments, .. } = &expr.form else { return };
        let touches_files = name.starts_with("file")
            || ["templatefile", "abspath", "basename", "dirname", "pathexpand"]
                .contains(&name.as_str());
        if !on_ros && touches_files {
            all.push((
                expr.at,
                format!("the function {name}"),
                "write the text in the configuration, as a here-document",
            ));
        } else if name == "file" && !arguments.first().is_some_and(is_a_plain_path) {
            all.push((
                expr.at,
                "file() with this path".into(),
                "write it as \"${path.module}/NAME\", with nothing else put in",
            ));
        }
    };
    module.locals.values().for_each(|it| it.value.walk(&mut visit));
    module
        .declarations
        .values()
        .map(|it| it.body())
        .chain(module.outputs.values())
        .for_each(|it| it.walk(&mut visit));
    all
}

fn is_a_plain_path(path: &Expr) -> bool {
    matches!(&path.form, Form::Template(parts) if matches!(&parts[..], [Part::Value(start), Part::Literal(_)]
        if matches!(start.words()[..], ["path", _] | ["terraform", "workspace"])))
}

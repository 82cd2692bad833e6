//! The actions that are about a template.

use ros_engine::{HIDDEN, Identity, Source, StackView};
use ros_report::plain;
use ros_sim::Plane;
use ros_sim::http::Problem;
use ros_template::{ErrorKind, Template};
use serde_json::{Value, json};

use super::request::{ApiRequest, check_name};
use super::target;

/// Both stages are the text as it was given.
pub(super) fn get_template(stack: &StackView, request: &ApiRequest) -> Result<Value, Problem> {
    request.choice("TemplateStage", &["Processed", "Original"])?;
    target::refuse_if_nested(stack)?;
    Ok(
        json!({"TemplateBody": stack.root.template(), "StackId": stack.id, "RegionId": stack.root.identity().region}),
    )
}

pub(super) fn validate_template(plane: &Plane, request: &ApiRequest) -> Result<Value, Problem> {
    let body = request.required("TemplateBody")?;
    let checked = Template::parse(body.as_bytes()).and_then(|template| {
        let source = Source { template: body.to_owned(), invent: true, ..Source::default() };
        match ros_engine::validate(&source, &Default::default(), &plane.environment) {
            // We could not make up values that it takes, which is no fault of the template.
            Err(error) if error.kind != ErrorKind::UserParameterMissing => Err(error),
            _ => Ok(template),
        }
    });
    let template = checked.map_err(|error| Problem { code: "InvalidTemplate", ..error.into() })?;

    let parameters = template.parameters().iter().map(|it| {
        let mut fields = json!({
            "ParameterKey": it.name, "Type": it.r#type, "Label": it.label, "Description": it.description, "NoEcho": it.no_echo.to_string(),
        });
        if let Some(default) = &it.default {
            fields["Default"] = if it.no_echo { HIDDEN.into() } else { default.clone() };
        }
        fields
    });
    let mut by_type = indexmap::IndexMap::<_, Vec<_>>::new();
    for (name, r#type) in template.declared_resources() {
        by_type.entry(r#type).or_default().push(name);
    }
    let of_kind = |data: bool| {
        by_type.keys().filter(|it| it.starts_with("DATASOURCE::") == data).collect::<Vec<_>>()
    };
    let outputs = template
        .declared_outputs()
        .into_iter()
        .map(|(name, text)| json!({"OutputKey": name, "Description": text}));
    Ok(json!({
        "Description": template.description(),
        "Parameters": parameters.collect::<Value>(),
        "Outputs": outputs.collect::<Value>(),
        "ResourceTypes": {"Resources": of_kind(false), "DataSources": of_kind(true)},
        "Resources": by_type.iter().map(|(kind, names)| json!({"ResourceType": kind, "LogicalResourceIdPattern": names})).collect::<Value>(),
    }))
}

/// Of a stack that is yet to be created. A resource's properties are not given.
pub(super) fn preview_stack(plane: &Plane, request: &ApiRequest) -> Result<Value, Problem> {
    let (name, region) =
        (check_name("StackName", request.required("StackName")?)?, request.required("RegionId")?);
    let identity = Identity { name: name.into(), region: region.into(), ..Identity::default() };
    let template = request.required("TemplateBody")?.to_owned();
    let source =
        Source { template, parameters: request.template_parameters()?, invent: false, seed: 0 };
    let blueprint = ros_engine::validate(&source, &identity, &plane.environment)?;
    let parameters = blueprint.parameters().iter().map(|it| {
        json!({"ParameterKey": it.name, "ParameterValue": if it.no_echo { HIDDEN.into() } else { plain(&it.value) }})
    });
    let resources = blueprint.resources().iter().map(|it| {
        let users = blueprint.resources().iter().filter(|other| other.depends_on.contains(&it.name));
        json!({"LogicalResourceId": it.name, "ResourceType": it.r#type, "RequiredBy": Vec::from_iter(users.map(|it| &it.name))})
    });
    Ok(json!({"Stack": {
        "StackName": name,
        "RegionId": region,
        "Description": blueprint.description(),
        "DisableRollback": request.flag("DisableRollback")?,
        "TimeoutInMinutes": request.timeout_minutes(None)?,
        "Parameters": Value::from_iter(parameters),
        "Resources": Value::from_iter(resources),
    }}))
}

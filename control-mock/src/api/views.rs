//! The actions that only read.

use axum::http::StatusCode;
use ros_template::{ErrorKind, Template};
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::changes::template_body;
use super::request::{ApiRequest, invalid, missing};
use ros_engine::ids;
use ros_engine::{HIDDEN, Happening, Phase, ResourceView, Source, Stack, View};
use ros_model::time::api_format;
use ros_report::{Summary, plain};
use ros_sim::http::Problem;
use ros_sim::{LiveStack, Plane};

pub(super) fn get_stack(live: &LiveStack, request: &ApiRequest) -> Result<Value, Problem> {
    let locked = live.lock();
    let stack = &locked.view();
    let mut reply = stack_fields(stack);
    reply["Description"] = stack.description().into();
    let pseudo = [
        ("ALIYUN::StackName", stack.identity().name.clone()),
        ("ALIYUN::StackId", stack.identity().id.clone()),
        ("ALIYUN::Region", stack.identity().region.clone()),
        ("ALIYUN::AccountId", stack.account_id()),
    ];
    let own = stack.parameters().into_iter().map(|it| (it.name, plain(&it.value)));
    let parameters = own.chain(pseudo.map(|(name, value)| (name.to_owned(), value)));
    reply["Parameters"] = parameters
        .map(|(name, value)| json!({"ParameterKey": name, "ParameterValue": value}))
        .collect();

    if request.choice("OutputOption", &["Enabled", "Disabled"])? == "Enabled" {
        // As on ROS, a stack that is still being created has none yet.
        let ready = stack.status().phase != Phase::InProgress || stack.updated().is_some();
        let values =
            if ready { Summary::outputs(stack, &mut Vec::new()) } else { Default::default() };
        let show = |(output, _): (&ros_model::Output, _)| {
            Some(
                json!({"OutputKey": output.name, "OutputValue": values.get(&output.name)?, "Description": output.description}),
            )
        };
        reply["Outputs"] = stack.outputs().into_iter().filter_map(show).collect();
    }
    Ok(reply)
}

pub(super) fn list_stacks(plane: &Plane, request: &ApiRequest) -> Result<Value, Problem> {
    let (statuses, tags, mut ids) =
        (request.list("Status"), request.pairs("Tag", "Key", "Value"), request.list("StackIds"));
    ids.extend(request.get("StackId"));
    let names = request.list("StackName");
    if names.len() > 5 || names.iter().any(|name| name.len() > 255) {
        return Err(invalid("StackName", "must have at most 5 entries of 255 characters"));
    }
    let wanted = |stack: &View| {
        let has_tag = |(key, value): &(String, String)| {
            stack
                .identity()
                .tags
                .iter()
                .any(|it| it.0 == *key && (value.is_empty() || it.1 == *value))
        };
        request.can_see(stack)
            // Deleted stacks are listed only for those who ask for them.
            && if statuses.is_empty() { !stack.is_gone() } else { allows(&statuses, &stack.status().to_string()) }
            && allows(&ids, &stack.identity().id)
            && (names.is_empty() || names.iter().any(|name| WildMatch::new(name).matches(&stack.identity().name)))
            && tags.iter().all(has_tag)
    };
    let stacks: Vec<_> =
        plane.stacks().into_iter().rev().filter(|live| wanted(&live.lock().view())).collect();
    request.page("Stacks", &stacks, |live| stack_fields(&live.lock().view()))
}

pub(super) fn list_stack_events(live: &LiveStack, request: &ApiRequest) -> Result<Value, Problem> {
    let locked = live.lock();
    let stack = &locked.view();
    let (statuses, types, names) =
        (request.list("Status"), request.list("ResourceType"), request.list("LogicalResourceId"));
    let rows = stack.events().enumerate().rev().filter_map(|(number, event)| {
        let Happening::Status { status, reason, r#type, physical_id, .. } = event.what else {
            return None;
        };
        let name =
            if event.resource.is_empty() { stack.identity().name.as_str() } else { event.resource };
        let wanted = allows(&statuses, &status.to_string())
            && allows(&types, r#type)
            && allows(&names, name);
        wanted.then_some((number, event.at, name, status, reason, r#type, physical_id))
    });
    request.page(
        "Events",
        &rows.collect::<Vec<_>>(),
        |&(number, at, name, status, reason, r#type, physical_id)| {
            json!({
                "EventId": ids::derived_uuid(&[&stack.identity().id, &number.to_string()]),
                "StackId": stack.identity().id,
                "StackName": stack.identity().name,
                "LogicalResourceId": name,
                "PhysicalResourceId": physical_id,
                "ResourceType": r#type,
                "Status": status.to_string(),
                "StatusReason": reason.to_string(),
                "CreateTime": api_format(at),
            })
        },
    )
}

pub(super) fn list_stack_resources(live: &LiveStack, _: &ApiRequest) -> Result<Value, Problem> {
    let locked = live.lock();
    let stack = &locked.view();
    let own = stack.resources().filter(|resource| !resource.is_nested());
    Ok(json!({"Resources": own.map(|it| resource_fields(stack, &it)).collect::<Value>()}))
}

pub(super) fn get_stack_resource(live: &LiveStack, request: &ApiRequest) -> Result<Value, Problem> {
    let locked = live.lock();
    let (stack, name) = (&locked.view(), request.required("LogicalResourceId")?);
    let resource = stack.resource(name).ok_or_else(|| {
        let message =
            format!("The Resource ({name}) could not be found in Stack {}.", stack.identity().name);
        Problem::new(StatusCode::NOT_FOUND, "ResourceNotFound", message)
    })?;
    let mut reply = resource_fields(stack, &resource);
    (reply["Description"], reply["Metadata"]) = (json!(""), json!({}));
    if request.flag("ShowResourceAttributes")? {
        let show =
            |(name, value)| json!({"ResourceAttributeKey": name, "ResourceAttributeValue": value});
        reply["ResourceAttributes"] = resource.attributes().into_iter().map(show).collect();
    }
    Ok(reply)
}

/// Both stages are the text as it was given, since no Transform is ever applied.
pub(super) fn get_template(live: &LiveStack, request: &ApiRequest) -> Result<Value, Problem> {
    request.choice("TemplateStage", &["Processed", "Original"])?;
    let locked = live.lock();
    let stack = &locked.view();
    Ok(
        json!({"TemplateBody": stack.template(), "StackId": stack.identity().id, "RegionId": stack.identity().region}),
    )
}

pub(super) fn validate_template(plane: &Plane, request: &ApiRequest) -> Result<Value, Problem> {
    let body = template_body(request)?.ok_or_else(|| missing("TemplateBody"))?;
    let checked = Template::parse(body.as_bytes()).and_then(|template| {
        let source = Source {
            template: body.to_owned(),
            parameters: Default::default(),
            invent: true,
            seed: 0,
        };
        match Stack::validate(&source, &Default::default(), &plane.environment) {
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

/// An empty filter allows everything.
fn allows(filter: &[&str], value: &str) -> bool {
    filter.is_empty() || filter.contains(&value)
}

fn stack_fields(stack: &View) -> Value {
    let mut fields = json!({
        "StackId": stack.identity().id,
        "StackName": stack.identity().name,
        "RegionId": stack.identity().region,
        "StackType": "ROS",
        "Status": stack.status().to_string(),
        "StatusReason": stack.reason(),
        "CreateTime": api_format(stack.created()),
        "DisableRollback": !stack.options().roll_back,
        "TimeoutInMinutes": stack.options().timeout_minutes,
        "DeletionProtection": if stack.identity().deletion_protection { "Enabled" } else { "Disabled" },
        "Tags": stack.identity().tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Value>(),
    });
    if let Some(at) = stack.updated() {
        fields["UpdateTime"] = api_format(at).into();
    }
    fields
}

fn resource_fields(stack: &View, resource: &ResourceView) -> Value {
    let mut fields = json!({
        "StackId": stack.identity().id,
        "StackName": stack.identity().name,
        "LogicalResourceId": resource.path,
        "PhysicalResourceId": resource.physical_id,
        "ResourceType": resource.r#type,
        "Status": resource.status_text(),
        "StatusReason": resource.reason(),
        "CreateTime": api_format(resource.created.max(stack.created())),
    });
    if let Some(at) = resource.updated {
        fields["UpdateTime"] = api_format(at).into();
    }
    fields
}

//! The actions that only read a stack.

use ros_engine::{Happening, Phase, ResourceView, StackView, ids};
use ros_model::time::api_format;
use ros_report::plain;
use ros_sim::Plane;
use ros_sim::http::{Problem, check_room_for_an_answer};
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::request::{ApiRequest, invalid};
use super::settings::has_tags;
use super::target;

pub(super) fn get_stack(stack: &StackView, request: &ApiRequest) -> Result<Value, Problem> {
    request.only("ShowResourceProgress", "Disabled")?;
    let (root, mut reply) = (stack.root, stack_fields(stack));
    reply["Description"] = stack.description().into();
    let pseudo = [
        ("ALIYUN::StackName", stack.name.clone()),
        ("ALIYUN::StackId", stack.id.to_owned()),
        ("ALIYUN::Region", root.identity().region.clone()),
        ("ALIYUN::AccountId", root.account_id()),
    ];
    let own = stack.parameters().into_iter().map(|it| (it.name, plain(&it.value)));
    let parameters = own.chain(pseudo.map(|(name, value)| (name.to_owned(), value)));
    reply["Parameters"] = parameters
        .map(|(name, value)| json!({"ParameterKey": name, "ParameterValue": value}))
        .collect();
    if request.choice("OutputOption", &["Enabled", "Disabled"])? == "Enabled" {
        reply["Outputs"] = outputs(stack)?;
    }
    Ok(reply)
}

fn outputs(stack: &StackView) -> Result<Value, Problem> {
    let phase = stack.status.phase;
    // As on ROS, a stack that is still being created has none yet.
    if phase == Phase::InProgress && stack.updated.is_none() {
        return Ok(json!([]));
    }
    check_room_for_an_answer(stack.root.data_bytes())?;
    let all = stack.outputs();
    let shown = all.into_iter().filter(|(_, value)| value.is_ok() || phase == Phase::Complete).map(|(output, value)| {
        let mut fields = json!({"OutputKey": output.name, "OutputValue": null, "Description": output.description});
        match value {
            Ok(value) => fields["OutputValue"] = value,
            Err(why) => fields["OutputError"] = why.into(),
        }
        fields
    });
    Ok(shown.collect())
}

pub(super) fn list_stacks(plane: &Plane, request: &ApiRequest) -> Result<Value, Problem> {
    let (statuses, tags, mut ids) =
        (request.list("Status"), request.pairs("Tag", "Key", "Value"), request.list("StackIds"));
    ids.extend(request.get("StackId"));
    let (names, parent, group) =
        (request.list("StackName"), request.get("ParentStackId"), request.get("ResourceGroupId"));
    if names.len() > 5 || names.iter().any(|name| name.len() > 255) {
        return Err(invalid("StackName", "must have at most 5 entries of 255 characters"));
    }
    let shows_nested = request.flag("ShowNestedStack")? || parent.is_some();
    let wanted = |stack: &StackView| {
        let settings = &stack.root.identity().settings;
        request.can_see(stack.root)
            && (shows_nested || stack.parent_id.is_none())
            && parent.is_none_or(|id| stack.parent_id == Some(id))
            // Deleted stacks are listed only for those who ask for them.
            && if statuses.is_empty() { !stack.root.is_gone() } else { allows(&statuses, &stack.status.to_string()) }
            && allows(&ids, stack.id)
            && (names.is_empty() || names.iter().any(|name| WildMatch::new(name).matches(&stack.name)))
            && group.is_none_or(|it| settings.resource_group_id.as_deref() == Some(it))
            && has_tags(settings, &tags)
    };
    let mut found = Vec::new();
    for live in plane.stacks().into_iter().rev() {
        let locked = live.lock();
        found.extend(
            StackView::all_in(&locked.view())
                .filter(wanted)
                .map(|it| (live.clone(), it.id.to_owned())),
        );
    }
    request.page("Stacks", found.into_iter(), |(live, id)| {
        target::named(&live.lock().view(), &id).map(|it| stack_fields(&it)).unwrap_or_default()
    })
}

pub(super) fn list_stack_events(stack: &StackView, request: &ApiRequest) -> Result<Value, Problem> {
    let (statuses, types, names) =
        (request.list("Status"), request.list("ResourceType"), request.list("LogicalResourceId"));
    let rows = stack.root.events().enumerate().rev().filter_map(|(number, event)| {
        let Happening::Status { status, reason, r#type, physical_id, .. } = event.what else {
            return None;
        };
        let name = Some(stack.inner_name(event.resource)?)
            .filter(|it| !it.is_empty())
            .unwrap_or(&stack.name);
        let wanted = (statuses.is_empty() || allows(&statuses, &status.to_string()))
            && allows(&types, r#type)
            && allows(&names, name);
        wanted.then_some((number, event.at, name, status, reason, r#type, physical_id))
    });
    request.page("Events", rows, |(number, at, name, status, reason, r#type, physical_id)| {
        json!({
            "EventId": ids::derived_uuid(&[stack.id, &number.to_string()]),
            "StackId": stack.id,
            "StackName": stack.name,
            "LogicalResourceId": name,
            "PhysicalResourceId": physical_id,
            "ResourceType": r#type,
            "Status": status.to_string(),
            "StatusReason": reason.to_string(),
            "CreateTime": api_format(at),
        })
    })
}

pub(super) fn list_stack_resources(stack: &StackView, _: &ApiRequest) -> Result<Value, Problem> {
    // Not those of stacks inside it.
    let own = stack.root.resources().filter(|it| **it.scope == *stack.path);
    Ok(json!({"Resources": own.map(|it| resource_fields(stack, &it)).collect::<Value>()}))
}

pub(super) fn get_stack_resource(
    stack: &StackView,
    request: &ApiRequest,
) -> Result<Value, Problem> {
    let name = request.required("LogicalResourceId")?;
    let resource = stack.root.resource(&stack.path_of(name)).ok_or_else(|| {
        let message = format!("The Resource ({name}) could not be found in Stack {}.", stack.name);
        Problem::not_found("ResourceNotFound", message)
    })?;
    let mut reply = resource_fields(stack, &resource);
    (reply["Description"], reply["Metadata"]) = (json!(""), json!({}));
    let wanted = request.list("ResourceAttributes");
    if request.flag("ShowResourceAttributes")? || !wanted.is_empty() {
        check_room_for_an_answer(resource.wait().map_or(0, |_| stack.root.data_bytes()))?;
        let attributes =
            resource.attributes().into_iter().filter(|(name, _)| allows(&wanted, name));
        // Not json!, which would copy the value.
        let show = |(name, value): (String, _)| {
            Value::from_iter([
                ("ResourceAttributeKey", name.into()),
                ("ResourceAttributeValue", value),
            ])
        };
        reply["ResourceAttributes"] = attributes.map(show).collect();
    }
    Ok(reply)
}

/// An empty filter allows everything.
fn allows(filter: &[&str], value: &str) -> bool {
    filter.is_empty() || filter.contains(&value)
}

fn stack_fields(stack: &StackView) -> Value {
    let (root, settings) = (stack.root, &stack.root.identity().settings);
    let mut fields = json!({
        "StackId": stack.id,
        "StackName": stack.name,
        "RegionId": root.identity().region,
        "StackType": "ROS",
        "Status": stack.status.to_string(),
        "StatusReason": stack.reason(),
        "CreateTime": api_format(stack.created),
        "DisableRollback": settings.disable_rollback.unwrap_or(!root.options().roll_back),
        "TimeoutInMinutes": root.options().timeout_minutes,
        "DeletionProtection": if settings.deletion_protection { "Enabled" } else { "Disabled" },
        "Tags": settings.tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Value>(),
    });
    let optional = [
        ("UpdateTime", stack.updated.map(api_format)),
        ("RamRoleName", settings.ram_role_name.clone()),
        ("ResourceGroupId", settings.resource_group_id.clone()),
        ("ParentStackId", stack.parent_id.map(str::to_owned)),
        ("RootStackId", stack.parent_id.map(|_| root.identity().id.clone())),
    ];
    for (key, value) in optional {
        value.into_iter().for_each(|value| fields[key] = value.into());
    }
    fields
}

fn resource_fields(stack: &StackView, resource: &ResourceView) -> Value {
    let mut fields = json!({
        "StackId": stack.id,
        "StackName": stack.name,
        "LogicalResourceId": stack.inner_name(resource.path),
        "PhysicalResourceId": resource.physical_id,
        "ResourceType": resource.r#type,
        "Status": resource.status_text(),
        "StatusReason": resource.reason(),
        "CreateTime": api_format(resource.created.max(stack.root.created())),
    });
    if let Some(at) = resource.updated {
        fields["UpdateTime"] = api_format(at).into();
    }
    fields
}

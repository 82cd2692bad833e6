//! The actions of the ROS and ECS APIs, and the parameters that each honours. Any other is refused, since
//! to ignore it would let a test pass that the real service may fail.

use ros_sim::http::Problem;
use serde_json::Value;

use super::request::{ApiRequest, missing, unsupported};
use super::{Api, changes, ecs, settings, templates, views};

/// Those that carry a call, and say nothing of what it is to do.
const COMMON: &str = "Action Version Format RegionId ClientToken AccessKeyId SecurityToken BearerToken Timestamp \
    Signature SignatureMethod SignatureNonce SignatureType SignatureVersion";

/// Those that describe a stack.
const STACK: &str = "TemplateBody Parameters.N.ParameterKey Parameters.N.ParameterValue TimeoutInMinutes DisableRollback \
    Tags.N.Key Tags.N.Value RamRoleName ResourceGroupId StackPolicyBody DryRun";

const PAGE: &str = "PageNumber PageSize";
const COMMANDS: &str = "InvokeId InstanceId ContentEncoding MaxResults NextToken";
const TAGGED: &str = "ResourceType ResourceId.N";

pub(super) async fn dispatch(api: &Api, request: &ApiRequest) -> Result<Value, Problem> {
    let action = request.action().ok_or_else(|| missing("Action"))?;
    let is_of_ecs = ["DescribeInvocation", "DescribeUserData", "GetInstance"]
        .iter()
        .any(|it| action.starts_with(it));
    request.check_version_and_format(if is_of_ecs { "2014-05-26" } else { "2019-09-10" })?;
    let takes = |lists: &[&str]| refuse_others(request, lists);
    match action {
        // ROS CDK sends the same parameters to create a stack as to update it: both its name and its id.
        "CreateStack" => {
            takes(&[STACK, "StackName StackId DeletionProtection CreateOption CreateOptions.N"])?;
            changes::create_stack(api, request).await
        }
        "UpdateStack" => {
            takes(&[
                STACK,
                "StackId StackName UsePreviousParameters ReplacementOption StackPolicyDuringUpdateBody",
            ])?;
            api.change(request, |live| changes::update_stack(&api.plane, live, request)).await
        }
        "DeleteStack" => {
            takes(&["StackId RamRoleName RetainAllResources"])?;
            api.change(request, |live| changes::delete_stack(live, request)).await
        }
        "SignalResource" => {
            takes(&["StackId LogicalResourceId UniqueId Status"])?;
            changes::signal_resource(api, request).await
        }
        "SetDeletionProtection" => {
            takes(&["StackId DeletionProtection"])?;
            api.change(request, |live| settings::set(live, request, "DeletionProtection")).await
        }
        "SetStackPolicy" => {
            takes(&["StackId StackPolicyBody"])?;
            api.change(request, |live| settings::set(live, request, "StackPolicyBody")).await
        }
        "GetStackPolicy" => {
            takes(&["StackId"])?;
            api.read(request, settings::get_stack_policy).await
        }
        "TagResources" => {
            takes(&[TAGGED, "Tag.N.Key Tag.N.Value"])?;
            settings::tag_resources(api, request).await
        }
        "UntagResources" => {
            takes(&[TAGGED, "TagKey.N All"])?;
            settings::untag_resources(api, request).await
        }
        "ListTagResources" => {
            takes(&[TAGGED, "Tag.N.Key Tag.N.Value"])?;
            settings::list_tag_resources(api, request)
        }
        "GetStack" => {
            takes(&["StackId OutputOption ShowResourceProgress"])?;
            api.read(request, views::get_stack).await
        }
        "ListStacks" => {
            takes(&[
                PAGE,
                "Status.N StackName.N StackId StackIds.N Tag.N.Key Tag.N.Value ResourceGroupId ParentStackId ShowNestedStack",
            ])?;
            views::list_stacks(&api.plane, request)
        }
        "ListStackEvents" => {
            takes(&[PAGE, "StackId Status.N ResourceType.N LogicalResourceId.N"])?;
            api.read(request, views::list_stack_events).await
        }
        "ListStackResources" => {
            takes(&["StackId"])?;
            api.read(request, views::list_stack_resources).await
        }
        "GetStackResource" => {
            takes(&["StackId LogicalResourceId ShowResourceAttributes ResourceAttributes.N"])?;
            api.read(request, views::get_stack_resource).await
        }
        "GetTemplate" => {
            takes(&["StackId TemplateStage"])?;
            api.read(request, templates::get_template).await
        }
        "ValidateTemplate" => {
            takes(&["TemplateBody"])?;
            templates::validate_template(&api.plane, request)
        }
        "PreviewStack" => {
            takes(&[
                "StackName TemplateBody Parameters.N.ParameterKey Parameters.N.ParameterValue TimeoutInMinutes DisableRollback",
            ])?;
            templates::preview_stack(&api.plane, request)
        }
        "DescribeInvocations" => {
            takes(&[COMMANDS, "IncludeOutput"])?;
            ecs::describe_invocations(&api.plane, request)
        }
        "DescribeInvocationResults" => {
            takes(&[COMMANDS])?;
            ecs::describe_invocation_results(&api.plane, request)
        }
        "GetInstanceConsoleOutput" => {
            takes(&["InstanceId RemoveSymbols"])?;
            ecs::get_instance_console_output(&api.plane, request)
        }
        "DescribeUserData" => {
            takes(&["InstanceId"])?;
            ecs::describe_user_data(&api.plane, request)
        }
        other => Err(Problem::bad(
            "NotSupported",
            format!("ros-mock does not implement the action {other}."),
        )),
    }
}

fn refuse_others(request: &ApiRequest, lists: &[&str]) -> Result<(), Problem> {
    let other = ["TemplateURL", "TemplateId", "TemplateScratchId"]
        .into_iter()
        .find(|name| request.get(name).is_some());
    if let Some(other) = other.filter(|_| request.get("TemplateBody").is_some()) {
        return Err(Problem::bad(
            "MultipleParameter",
            format!("Give only one of TemplateBody and {other}."),
        ));
    }
    for name in request.parameters.keys().filter(|name| request.get(name).is_some()) {
        let parts =
            name.split('.').map(|part| if part.parse::<u32>().is_ok() { "N" } else { part });
        let general = Vec::from_iter(parts).join(".");
        let is_known = lists
            .iter()
            .chain([&COMMON])
            .flat_map(|it| it.split_whitespace())
            .any(|it| it == general);
        if !is_known || name.split('.').any(|part| part == "N") {
            return Err(unsupported(name));
        }
    }
    Ok(())
}

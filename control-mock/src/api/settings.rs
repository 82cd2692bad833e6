//! What the API keeps about a stack besides its template: tags, protection, a role and a policy.

use ros_engine::{Input, Settings, StackView};
use ros_sim::LiveStack;
use ros_sim::http::Problem;
use serde_json::{Value, json};

use super::Api;
use super::request::{ApiRequest, invalid, missing};
use super::target;

const MAX_TAGS: usize = 20;
const MAX_TAG: usize = 128;
const MAX_NAME: usize = 64;
const MAX_POLICY: usize = 16_384;

/// `settings`, with what a create or an update gives in their place.
pub(super) fn given(request: &ApiRequest, mut settings: Settings) -> Result<Settings, Problem> {
    let tags = request.pairs("Tags", "Key", "Value");
    if !tags.is_empty() {
        settings.tags = with_tags(Vec::new(), tags)?;
    }
    if request.get("DisableRollback").is_some() {
        settings.disable_rollback = Some(request.flag("DisableRollback")?);
    }
    if request.get("DeletionProtection").is_some() {
        settings.deletion_protection =
            request.choice("DeletionProtection", &["Disabled", "Enabled"])? == "Enabled";
    }
    for (name, setting) in [
        ("RamRoleName", &mut settings.ram_role_name),
        ("ResourceGroupId", &mut settings.resource_group_id),
    ] {
        *setting = request.short(name, MAX_NAME)?.map(str::to_owned).or(setting.take());
    }
    settings.stack_policy = policy(request, "StackPolicyBody")?.or(settings.stack_policy);
    Ok(settings)
}

/// We do not work out what a policy allows, so an update under one goes ahead only if that is everything.
pub(super) fn check_policy(request: &ApiRequest, settings: &Settings) -> Result<(), Problem> {
    let Some(policy) =
        policy(request, "StackPolicyDuringUpdateBody")?.or(settings.stack_policy.clone())
    else {
        return Ok(());
    };
    let statements = policy["Statement"].as_array().map_or(&[][..], Vec::as_slice);
    let has = |field: &Value, wanted: &str| {
        field == wanted || field.as_array().is_some_and(|all| all.contains(&wanted.into()))
    };
    let is_for_all = |it: &Value| {
        has(&it["Action"], "Update:*") && has(&it["Resource"], "*") && it["Condition"].is_null()
    };
    if statements.iter().all(|it| it["Effect"] == "Allow") && statements.iter().any(is_for_all) {
        return Ok(());
    }
    Err(Problem::bad(
        "NotSupported",
        "ros-mock does not enforce stack policies, and this stack's may forbid the update. Give a StackPolicyDuringUpdateBody that allows Update:* on *.",
    ))
}

/// For an action that changes only the setting `name`.
pub(super) fn set(live: &LiveStack, request: &ApiRequest, name: &str) -> Result<Value, Problem> {
    request.required(name)?;
    edit(live, |settings| given(request, settings))
}

pub(super) fn get_stack_policy(stack: &StackView, _: &ApiRequest) -> Result<Value, Problem> {
    let policy =
        stack.root.identity().settings.stack_policy.as_ref().filter(|_| stack.parent_id.is_none());
    Ok(policy.map_or(json!({}), |policy| json!({"StackPolicyBody": policy})))
}

pub(super) async fn tag_resources(api: &Api, request: &ApiRequest) -> Result<Value, Problem> {
    let tags = request.pairs("Tag", "Key", "Value");
    if tags.is_empty() {
        return Err(missing("Tag.1.Key"));
    }
    retag(api, request, |old| with_tags(old, tags.clone())).await
}

pub(super) async fn untag_resources(api: &Api, request: &ApiRequest) -> Result<Value, Problem> {
    let keys = request.list("TagKey");
    let takes_all = request.flag("All")? && keys.is_empty();
    retag(api, request, |old| {
        Ok(old.into_iter().filter(|(key, _)| !takes_all && !keys.contains(&key.as_str())).collect())
    })
    .await
}

pub(super) fn list_tag_resources(api: &Api, request: &ApiRequest) -> Result<Value, Problem> {
    let (ids, wanted) = (stack_ids(request)?, request.pairs("Tag", "Key", "Value"));
    let mut rows = Vec::new();
    for live in api.plane.stacks() {
        let locked = live.lock();
        let (stack, identity) = (&locked.view(), locked.view().identity());
        let is_named = ids.is_empty() || ids.contains(&identity.id.as_str());
        if request.can_see(stack)
            && !stack.is_gone()
            && is_named
            && has_tags(&identity.settings, &wanted)
        {
            rows.extend(identity.settings.tags.iter().map(|(key, value)| {
                json!({"ResourceId": identity.id, "ResourceType": "stack", "TagKey": key, "TagValue": value})
            }));
        }
    }
    Ok(json!({"TagResources": rows}))
}

/// A wanted tag with no value asks only for its key.
pub(super) fn has_tags(settings: &Settings, wanted: &[(String, String)]) -> bool {
    wanted.iter().all(|(key, value)| {
        settings.tags.iter().any(|it| it.0 == *key && (value.is_empty() || it.1 == *value))
    })
}

type Tags = Vec<(String, String)>;

/// It changes no stack unless it can change them all.
async fn retag(
    api: &Api,
    request: &ApiRequest,
    change: impl Fn(Tags) -> Result<Tags, Problem>,
) -> Result<Value, Problem> {
    let stacks =
        stack_ids(request)?.into_iter().map(|id| target::find_own(&api.plane, request, id));
    let stacks = stacks.collect::<Result<Vec<_>, _>>()?;
    if stacks.is_empty() {
        return Err(missing("ResourceId.1"));
    }
    for live in &stacks {
        change(current(live)?.tags)?;
    }
    for live in &stacks {
        api.storing(live, || edit(live, |it| Ok(Settings { tags: change(it.tags)?, ..it })))
            .await?;
    }
    Ok(json!({}))
}

fn stack_ids(request: &ApiRequest) -> Result<Vec<&str>, Problem> {
    request.required("ResourceType")?;
    request.only("ResourceType", "stack")?;
    Ok(request.list("ResourceId"))
}

fn with_tags(mut tags: Tags, new: Tags) -> Result<Tags, Problem> {
    for (key, value) in new {
        if key.is_empty() || key.chars().count().max(value.chars().count()) > MAX_TAG {
            return Err(invalid(
                "Tag",
                &format!("needs a key, and takes at most {MAX_TAG} characters in each part"),
            ));
        }
        tags.retain(|(old, _)| *old != key);
        tags.push((key, value));
        if tags.len() > MAX_TAGS {
            return Err(invalid("Tag", &format!("would give the stack more than {MAX_TAGS} tags")));
        }
    }
    Ok(tags)
}

fn current(live: &LiveStack) -> Result<Settings, Problem> {
    let locked = live.lock();
    let identity = locked.view().identity();
    if locked.view().is_gone() {
        Err(Problem::no_stack(&identity.name))
    } else {
        Ok(identity.settings.clone())
    }
}

fn edit(
    live: &LiveStack,
    change: impl FnOnce(Settings) -> Result<Settings, Problem>,
) -> Result<Value, Problem> {
    live.apply(Input::Configure(change(current(live)?)?))?;
    Ok(json!({}))
}

fn policy(request: &ApiRequest, name: &str) -> Result<Option<Value>, Problem> {
    let read =
        |text| serde_json::from_str::<Value>(text).ok().filter(|it| it["Statement"].is_array());
    let read = |text| {
        read(text)
            .ok_or_else(|| invalid(name, "must be a JSON object with a list called Statement"))
    };
    request.short(name, MAX_POLICY)?.map(read).transpose()
}

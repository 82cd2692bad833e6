//! The actions that change a stack.

use ros_engine::{
    Arrival, Identity, Input, Operation, Options, Phase, Settings, Source, Update, View, ids,
};
use ros_signal::Signal;
use ros_sim::http::Problem;
use ros_sim::{LiveStack, Plane};
use ros_template::Template;
use serde_json::{Value, json};

use super::request::{ApiRequest, check_name, invalid};
use super::{Api, settings, target};

pub(super) async fn create_stack(api: &Api, request: &ApiRequest) -> Result<Value, Problem> {
    let (name, region) =
        (check_name("StackName", request.required("StackName")?)?, request.required("RegionId")?);
    let client_token = client_token(request)?;
    request.only("DryRun", "false")?;
    request.only("CreateOption", "KeepStackOnCreationComplete")?;
    request.only("CreateOptions", "KeepStackOnCreationComplete")?;
    if !Identity::is_region(region) {
        return Err(invalid("RegionId", "is not the id of a region"));
    }
    let is_a_repeat =
        |it: &View| client_token.is_some() && it.identity().client_token == client_token;
    if let Some(live) = api.plane.find(|it| request.can_see(it) && is_a_repeat(it)) {
        api.plane.durable(&live).await?;
        return Ok(json!({"StackId": live.lock().view().identity().id}));
    }
    if api
        .plane
        .find(|it| request.can_see(it) && it.identity().name == name && !it.is_gone())
        .is_some()
    {
        return Err(Problem::conflict(
            "StackExists",
            format!("The Stack ({name}) already exists."),
        ));
    }
    let (id, roll_back) = (ids::random(), !request.flag("DisableRollback")?);
    let identity = Identity {
        id: id.clone(),
        name: name.to_owned(),
        region: region.to_owned(),
        client_token,
        settings: settings::given(
            request,
            Settings { disable_rollback: Some(false), ..Settings::default() },
        )?,
        is_bare_wait: false,
    };
    let source = Source {
        template: request.required("TemplateBody")?.to_owned(),
        parameters: request.template_parameters()?,
        invent: false,
        seed: fastrand::u64(..),
    };
    let timeout_minutes = Some(request.timeout_minutes(None)?);
    api.create(identity, source, Options { roll_back, timeout_minutes, ..Options::default() })
        .await?;
    Ok(json!({"StackId": id}))
}

pub(super) fn update_stack(
    plane: &Plane,
    live: &LiveStack,
    request: &ApiRequest,
) -> Result<Value, Problem> {
    request.only("DryRun", "false")?;
    let (client_token, locked) = (client_token(request)?, live.lock());
    let stack = &locked.view();
    let (identity, before) = (stack.identity(), stack.options());
    let reply = json!({"StackId": identity.id});
    if client_token.is_some() && client_token == before.client_token {
        return Ok(reply);
    }
    check_updatable(stack)?;
    request.only("StackName", &identity.name)?;
    settings::check_policy(request, &identity.settings)?;
    let options = Options {
        // ROS ignores DisableRollback here.
        roll_back: true,
        timeout_minutes: Some(request.timeout_minutes(before.timeout_minutes)?),
        replace: request.choice("ReplacementOption", &["Disabled", "Enabled"])? == "Enabled",
        client_token,
        ..Options::default()
    };
    let earlier = Settings {
        disable_rollback: identity.settings.disable_rollback.or(Some(!before.roll_back)),
        ..identity.settings.clone()
    };
    let (settings, template) =
        (settings::given(request, earlier.clone())?, request.get("TemplateBody"));
    let parse = |text: &str| Template::parse(text.as_bytes()).ok();
    let is_the_same =
        |new: &str| parse(new).is_some_and(|new| Some(new) == parse(stack.template()));
    let update = Update {
        template: template.map(str::to_owned),
        keeps_parameters: request.flag("UsePreviousParameters")?,
        parameters: request.template_parameters()?,
        needs_a_new_value: settings == earlier
            && options.timeout_minutes == before.timeout_minutes
            && template.is_none_or(is_the_same),
        options,
    };
    drop(locked);
    plane.make_room(template.map_or(0, str::len))?;
    live.apply(Input::Update(update))?;
    live.apply(Input::Configure(settings))?;
    Ok(reply)
}

pub(super) fn delete_stack(live: &LiveStack, request: &ApiRequest) -> Result<Value, Problem> {
    request.only("RetainAllResources", "false")?;
    let Identity { name, settings, .. } = live.lock().view().identity().clone();
    if live.lock().view().is_gone() {
        return Err(Problem::no_stack(&name));
    }
    if settings.deletion_protection {
        let message = format!("The Stack ({name}) is protected from deletion.");
        return Err(Problem::bad("DeletionProtectionEnabled", message));
    }
    live.apply(Input::Delete)?;
    Ok(json!({}))
}

pub(super) async fn signal_resource(api: &Api, request: &ApiRequest) -> Result<Value, Problem> {
    let stack_id = request.required("StackId")?;
    let live = target::find(&api.plane, request, stack_id)?;
    let (name, id) = (request.required("LogicalResourceId")?, request.required("UniqueId")?);
    request.required("Status")?;
    let status = request.choice("Status", &["SUCCESS", "FAILURE", "WARNING"])?;
    let status = status.parse().expect("each choice is a status");
    if id.chars().count() > 64 {
        return Err(invalid("UniqueId", "must have 1 to 64 characters"));
    }
    let handle = {
        let locked = live.lock();
        let stack = &locked.view();
        stack.handle_of(&target::named(stack, stack_id)?.path_of(name))
    };
    let signal = Signal { status, id: Some(id.to_owned()), reason: None, data: Value::Null };
    api.plane.signal(&live, Arrival::new(handle, signal, None), None).await?;
    Ok(json!({}))
}

fn check_updatable(stack: &View) -> Result<(), Problem> {
    let (name, status) = (&stack.identity().name, stack.status());
    if stack.is_gone() {
        Err(Problem::no_stack(name))
    } else if stack.in_progress() {
        Err(Problem::conflict("ActionInProgress", format!("The Stack ({name}) is in {status}.")))
    } else if stack.is_deleted() || status == Operation::Create.at(Phase::Failed) {
        Err(Problem::bad(
            "NotSupported",
            format!("The Stack ({name}) cannot be updated in {status}."),
        ))
    } else {
        Ok(())
    }
}

fn client_token(request: &ApiRequest) -> Result<Option<String>, Problem> {
    Ok(request.short("ClientToken", 64)?.map(str::to_owned))
}

//! The actions that change a stack.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::StatusCode;
use ros_signal::{Signal, Status};
use serde_json::{Value, json};

use super::Api;
use super::request::{ApiRequest, invalid, missing, unsupported};
use ros_engine::ids;
use ros_engine::{Identity, Input, Operation, Options, Phase, Source, Update, View};
use ros_sim::LiveStack;
use ros_sim::http::Problem;

const MAX_PARAMETERS: usize = 200;

pub(super) fn create_stack(
    api: &Api,
    request: &ApiRequest,
) -> Result<(Arc<LiveStack>, Value), Problem> {
    let (name, region, client_token) =
        (request.required("StackName")?, request.required("RegionId")?, client_token(request)?);
    refuse_dry_run(request)?;
    if !is_name(name) {
        return Err(invalid(
            "StackName",
            "must be at most 255 letters, digits, hyphens and underscores",
        ));
    }
    if !Identity::is_region(region) {
        return Err(invalid("RegionId", "is not the id of a region"));
    }
    let repeated =
        |stack: &View| client_token.is_some() && stack.identity().client_token == client_token;
    let live = match api.plane.find(|stack| request.can_see(stack) && repeated(stack)) {
        Some(live) => live,
        None if api
            .plane
            .find(|it| request.can_see(it) && it.identity().name == name && !it.is_gone())
            .is_some() =>
        {
            return Err(Problem::new(
                StatusCode::CONFLICT,
                "StackExists",
                format!("The Stack ({name}) already exists."),
            ));
        }
        None => {
            let identity = Identity {
                id: ids::random(),
                name: name.to_owned(),
                region: region.to_owned(),
                tags: request.pairs("Tags", "Key", "Value"),
                client_token,
                deletion_protection: request
                    .choice("DeletionProtection", &["Disabled", "Enabled"])?
                    == "Enabled",
                is_bare_wait: false,
            };
            let template =
                template_body(request)?.ok_or_else(|| missing("TemplateBody"))?.to_owned();
            let source = Source {
                template,
                parameters: parameters(request)?,
                invent: false,
                seed: fastrand::u64(..),
            };
            api.create(
                identity,
                source,
                Options { roll_back: !request.flag("DisableRollback")?, ..options(request)? },
            )?
        }
    };
    let reply = json!({"StackId": live.lock().view().identity().id});
    Ok((live, reply))
}

pub(super) fn update_stack(live: &LiveStack, request: &ApiRequest) -> Result<Value, Problem> {
    refuse_dry_run(request)?;
    let options = Options {
        // ROS ignores DisableRollback here.
        roll_back: true,
        replace: request.choice("ReplacementOption", &["Disabled", "Enabled"])? == "Enabled",
        client_token: client_token(request)?,
        ..options(request)?
    };
    let is_a_repeat = options.client_token.is_some()
        && options.client_token == live.lock().view().options().client_token;
    if !is_a_repeat {
        check_updatable(&live.lock().view())?;
        live.apply(Input::Update(Update {
            template: template_body(request)?.map(str::to_owned),
            keeps_parameters: request.flag("UsePreviousParameters")?,
            parameters: parameters(request)?,
            options,
        }))?;
    }
    Ok(json!({"StackId": live.lock().view().identity().id}))
}

pub(super) fn delete_stack(live: &LiveStack, _: &ApiRequest) -> Result<Value, Problem> {
    let Identity { name, deletion_protection, .. } = live.lock().view().identity().clone();
    if live.lock().view().is_gone() {
        return Err(Problem::no_stack(&name));
    }
    if deletion_protection {
        let message = format!("The Stack ({name}) is protected from deletion.");
        return Err(Problem::bad("DeletionProtectionEnabled", message));
    }
    live.apply(Input::Delete)?;
    Ok(json!({}))
}

pub(super) fn signal_resource(live: &LiveStack, request: &ApiRequest) -> Result<Value, Problem> {
    let (name, id) = (request.required("LogicalResourceId")?, request.required("UniqueId")?);
    request.required("Status")?;
    let status = match request.choice("Status", &["SUCCESS", "FAILURE", "WARNING"])? {
        "SUCCESS" => Status::Success,
        "FAILURE" => Status::Failure,
        _ => Status::Warning,
    };
    if id.chars().count() > 64 {
        return Err(invalid("UniqueId", "must have 1 to 64 characters"));
    }
    let handle = live.lock().view().handle_of(name);
    let signal = Signal { status, id: Some(id.to_owned()), reason: None, data: Value::Null };
    live.apply(Input::Signal { handle, signal, from: None })?;
    Ok(json!({}))
}

/// Fit for a stack or a wait.
pub(super) fn is_name(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// We fetch nothing and keep no templates, so only a body will do.
pub(super) fn template_body(request: &ApiRequest) -> Result<Option<&str>, Problem> {
    let other = ["TemplateURL", "TemplateId", "TemplateScratchId"]
        .into_iter()
        .find(|name| request.get(name).is_some());
    match (request.get("TemplateBody"), other) {
        (body, None) => Ok(body),
        (None, Some(other)) => Err(unsupported(other)),
        (Some(_), Some(other)) => Err(Problem::bad(
            "MultipleParameter",
            format!("Give only one of TemplateBody and {other}."),
        )),
    }
}

/// To ignore it would make the change that the caller only meant to ask about.
fn refuse_dry_run(request: &ApiRequest) -> Result<(), Problem> {
    if request.flag("DryRun")? { Err(unsupported("DryRun")) } else { Ok(()) }
}

fn check_updatable(stack: &View) -> Result<(), Problem> {
    let (name, status) = (&stack.identity().name, stack.status());
    if stack.is_gone() {
        Err(Problem::no_stack(name))
    } else if stack.in_progress() {
        Err(Problem::new(
            StatusCode::CONFLICT,
            "ActionInProgress",
            format!("The Stack ({name}) is in {status}."),
        ))
    } else if stack.is_deleted() || status == Operation::Create.at(Phase::Failed) {
        Err(Problem::bad(
            "NotSupported",
            format!("The Stack ({name}) cannot be updated in {status}."),
        ))
    } else {
        Ok(())
    }
}

fn options(request: &ApiRequest) -> Result<Options, Problem> {
    Ok(Options {
        timeout_minutes: Some(request.number("TimeoutInMinutes", 10..=1440, 60)?),
        ..Options::default()
    })
}

fn client_token(request: &ApiRequest) -> Result<Option<String>, Problem> {
    match request.get("ClientToken") {
        Some(token) if token.len() > 64 => {
            Err(invalid("ClientToken", "must have at most 64 characters"))
        }
        token => Ok(token.map(str::to_owned)),
    }
}

fn parameters(request: &ApiRequest) -> Result<BTreeMap<String, Value>, Problem> {
    let pairs = request.pairs("Parameters", "ParameterKey", "ParameterValue");
    if pairs.len() > MAX_PARAMETERS {
        return Err(invalid("Parameters", &format!("must have at most {MAX_PARAMETERS} entries")));
    }
    Ok(pairs.into_iter().map(|(name, value)| (name, value.into())).collect())
}

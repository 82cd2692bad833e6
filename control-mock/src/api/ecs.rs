//! The actions of the ECS API by which `explain` reads what hosts have run and printed.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use ros_engine::{ScriptKind, ScriptView, View};
use ros_model::time::{Millis, api_format};
use ros_protocol::Work;
use ros_sim::Plane;
use ros_sim::http::Problem;
use serde_json::{Value, json};

use super::request::ApiRequest;

/// GetInstanceConsoleOutput gives the time in China.
const TIME_ZONE: Millis = 8 * 3600 * 1000;

/// One page of a list that goes by MaxResults and NextToken. Only its own rows are made.
struct Page {
    range: std::ops::Range<usize>,
    rows: Vec<Value>,
    total: usize,
}

impl Page {
    fn of(request: &ApiRequest) -> Result<Self, Problem> {
        let first = request.number("NextToken", 0..=u32::MAX, 0)? as usize;
        let size = request.number("MaxResults", 1..=50, 10)? as usize;
        Ok(Self { range: first..first + size, rows: Vec::new(), total: 0 })
    }

    fn add(&mut self, row: impl FnOnce() -> Value) {
        self.rows.extend(self.range.contains(&self.total).then(row));
        self.total += 1;
    }

    fn next_token(&self) -> String {
        if self.total > self.range.end { self.range.end.to_string() } else { String::new() }
    }
}

/// Shows each invocation that the request asks for, with the latest run on each of its hosts.
/// We assume that these records outlive the hosts.
fn each_invocation(
    plane: &Plane,
    request: &ApiRequest,
    mut show: impl FnMut(&View, &str, &[ScriptView]),
) {
    for live in plane.stacks().into_iter().rev() {
        let locked = live.lock();
        let (stack, mut invocations) = (locked.view(), IndexMap::<_, IndexMap<_, _>>::new());
        for script in stack.scripts().filter(|_| request.can_see(&stack)) {
            let host = script.host.to_string();
            if let Some(id) = script.invoke_id()
                && request.get("InvokeId").is_none_or(|it| it == id)
                && request.get("InstanceId").is_none_or(|it| it == host)
            {
                invocations.entry(id).or_default().insert(host, script);
            }
        }
        for (id, runs) in invocations {
            show(&stack, &id, &Vec::from_iter(runs.into_values()));
        }
    }
}

fn encoder(request: &ApiRequest) -> Result<fn(String) -> String, Problem> {
    Ok(match request.choice("ContentEncoding", &["Base64", "PlainText"])? {
        "Base64" => |text| BASE64_STANDARD.encode(text),
        _ => |text| text,
    })
}

fn status(script: &ScriptView) -> Value {
    match (script.ended, script.started) {
        (Some((_, status)), _) => json!(status),
        (None, Some(_)) => "Running".into(),
        (None, None) => "Pending".into(),
    }
}

fn moment(at: Option<Millis>) -> String {
    at.map(|it| api_format(it) + "Z").unwrap_or_default()
}

/// The two lists differ in the name of `end`.
fn result(stack: &View, script: &ScriptView, output: String, end: &str) -> Value {
    let ending = stack.facts().fleet[script.id].ending.as_ref();
    let mut fields = json!({
        "InstanceId": script.host.to_string(),
        "InvocationStatus": status(script),
        "Output": output,
        "Dropped": ending.map_or(0, |it| it.dropped),
        "ErrorCode": ending.map_or("", |it| &it.error_code),
        "ErrorInfo": script.error().unwrap_or_default(),
        "StartTime": moment(script.started),
        end: moment(ending.map(|it| it.at)),
    });
    script.exit_code.into_iter().for_each(|code| fields["ExitCode"] = code.into());
    fields
}

pub(super) fn describe_invocation_results(
    plane: &Plane,
    request: &ApiRequest,
) -> Result<Value, Problem> {
    let (mut page, encode) = (Page::of(request)?, encoder(request)?);
    each_invocation(plane, request, |stack, id, runs| {
        for script in runs {
            page.add(|| {
                let mut fields = result(stack, script, encode(script.output()), "FinishedTime");
                fields["InvokeId"] = id.into();
                fields
            });
        }
    });
    Ok(
        json!({"Invocation": {"NextToken": page.next_token(), "InvocationResults": {"InvocationResult": page.rows}}}),
    )
}

pub(super) fn describe_invocations(plane: &Plane, request: &ApiRequest) -> Result<Value, Problem> {
    let (mut page, encode, has_output) =
        (Page::of(request)?, encoder(request)?, request.flag("IncludeOutput")?);
    each_invocation(plane, request, |stack, id, runs| {
        let Work::Command(command) = &stack.facts().fleet[runs[0].id].work else { return };
        let output = |it: &ScriptView| if has_output { encode(it.output()) } else { String::new() };
        let overall = match runs.iter().filter(|it| it.succeeded()).count() {
            _ if runs.iter().any(|it| it.is_open) => "Running",
            0 => "Failed",
            all if all == runs.len() => "Success",
            _ => "PartialFailed",
        };
        page.add(|| {
            let instances = runs.iter().map(|it| result(stack, it, output(it), "FinishTime"));
            json!({
                "InvokeId": id,
                "CommandType": command.r#type,
                "CommandContent": encode(runs[0].text()),
                "Timeout": command.timeout,
                "CreationTime": moment(Some(runs[0].queued)),
                "InvocationStatus": overall,
                "InvokeInstances": {"InvokeInstance": Value::from_iter(instances)},
            })
        });
    });
    Ok(json!({"NextToken": page.next_token(), "Invocations": {"Invocation": page.rows}}))
}

/// Shows the user data of the request's host, if it has any. A host that was deleted is not found.
fn of_a_host(
    plane: &Plane,
    request: &ApiRequest,
    show: impl Fn(Option<ScriptView>, Millis) -> Value,
) -> Result<Value, Problem> {
    let id = request.required("InstanceId")?;
    let has_it = |stack: &View| {
        request.can_see(stack)
            && !stack.is_deleted()
            && stack.hosts().any(|(it, ..)| it.to_string() == id)
    };
    let gone = || {
        Problem::not_found("InvalidInstanceId.NotFound", "The specified InstanceId does not exist.")
    };
    let live = plane.find(has_it).ok_or_else(gone)?;
    let locked = live.lock();
    let stack = locked.view();
    let user_data =
        stack.scripts().filter(|it| it.kind == ScriptKind::UserData && it.host.to_string() == id);
    let mut reply = show(user_data.last(), locked.now());
    reply["InstanceId"] = id.into();
    Ok(reply)
}

/// We assume that an image sends the output of user data to its console, as cloud-init does by default.
pub(super) fn get_instance_console_output(
    plane: &Plane,
    request: &ApiRequest,
) -> Result<Value, Problem> {
    of_a_host(plane, request, |script, now| {
        json!({
            "ConsoleOutput": BASE64_STANDARD.encode(script.map(|it| it.output()).unwrap_or_default()),
            "LastUpdateTime": api_format(now + TIME_ZONE).replace('T', " "),
        })
    })
}

pub(super) fn describe_user_data(plane: &Plane, request: &ApiRequest) -> Result<Value, Problem> {
    of_a_host(
        plane,
        request,
        |script, _| json!({"UserData": BASE64_STANDARD.encode(script.map(|it| it.text()).unwrap_or_default())}),
    )
}

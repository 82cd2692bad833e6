//! The attributes of the resources that are simulated, in the shapes that ROS gives them.

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_model::time::api_format;
use ros_model::{CommandResult, Created, Kind, Server};
use serde_json::{Map, Value, json};

/// An attribute's name, and where a server keeps it.
type Field = (&'static str, fn(&Server) -> &str);

const SERVER_FIELDS: [Field; 5] = [
    ("InstanceId", |server| &server.id),
    ("PrivateIp", |server| &server.private_ip),
    ("PublicIp", |server| &server.public_ip),
    ("HostName", |server| &server.host_name),
    ("ZoneId", |server| &server.zone),
];

pub(crate) fn of(kind: Kind, created: &Created) -> Map<String, Value> {
    let all = match created {
        Created::Handle { url, region } => handle(url, region),
        Created::Wait { now, last } => json!({
            "Data": now.data,
            "ErrorData": now.error_data,
            "JoinedErrorData": now.joined_error_data,
            "LastData": last.data,
            "LastErrorData": last.error_data,
            "JoinedLastErrorData": last.joined_error_data,
        }),
        Created::Servers { servers, properties } => {
            self::servers(kind, servers, properties.and_then(|it| it.get("ScalingGroupId")))
        }
        Created::Invocation { command_id, invoke_id, results } => {
            invocation(command_id, invoke_id, results)
        }
        Created::Assertion(failure) => {
            json!({"Result": failure.is_none(), "FailureCause": failure})
        }
        Created::Definition { id } => match kind {
            Kind::ScalingGroup => json!({"ScalingGroupId": id}),
            Kind::ScalingConfiguration => json!({"ScalingConfigurationId": id}),
            Kind::ScalingRule => json!({"ScalingRuleId": id, "ScalingRuleAri": id}),
            _ => json!({"CommandId": id}),
        },
    };
    let Value::Object(all) = all else { unreachable!("each is an object") };
    all
}

fn handle(url: &str, region: &str) -> Value {
    let json = "application/json";
    let headers = [("Content-Type", json), ("Accept", json), ("x-acs-region-id", region)];
    let unix = headers.map(|(name, value)| format!("-H '{name}: {value}'")).join(" ");
    let windows = headers.map(|(name, value)| format!("-H \"{name}: {value}\"")).join(" ");
    let table = headers.map(|(name, value)| format!("\"{name}\"=\"{value}\"")).join("; ");
    json!({
        "CurlCli": format!("curl -i -X POST {unix} {}", url.replace('&', "\\&")),
        "WindowsCurlCli": format!("curl -i -X POST {windows} \"{url}\""),
        "PowerShellCurlCli": format!("curl -Uri \"{url}\" -Method Post -Headers @{{{table}}}"),
        "URL": url,
        "Headers": Value::from_iter(headers),
    })
}

fn servers(kind: Kind, servers: &[&Server], group_id: Option<&Value>) -> Value {
    let each = |field: fn(&Server) -> &str| Value::from_iter(servers.iter().map(|it| field(it)));
    let details =
        servers.iter().map(|it| json!({"InstanceId": it.id, "LifecycleState": "InService"}));
    match kind {
        Kind::ScalingGroupEnable => json!({
            "ScalingInstances": each(|server| &server.id),
            "ScalingInstanceDetails": Value::from_iter(details),
            "ScalingGroupId": group_id,
            "LifecycleState": "Active",
        }),
        Kind::InstanceGroup => {
            Value::from_iter(SERVER_FIELDS.map(|(name, field)| (format!("{name}s"), each(field))))
        }
        _ => Value::from_iter(SERVER_FIELDS.map(|(name, field)| (name, each(field)[0].clone()))),
    }
}

fn invocation(command_id: &str, invoke_id: &str, results: &[CommandResult]) -> Value {
    let (mut records, mut instances) = (Vec::new(), Vec::new());
    for result in results {
        let finished = result.ended.map(|(at, _)| api_format(at) + "Z").unwrap_or_default();
        let shared = json!({
            "InstanceId": result.host,
            "InvocationStatus": result.ended.map_or(json!("Running"), |(_, status)| json!(status)),
            "ExitCode": result.exit_code,
            "Output": BASE64_STANDARD.encode(result.output),
            "Dropped": result.dropped,
            "ErrorCode": result.error_code,
            "ErrorInfo": result.error_info,
            "StartTime": api_format(result.started) + "Z",
            "StopTime": "",
            "Repeats": 1,
        });
        let (mut record, mut instance) = (shared.clone(), shared);
        (record["InvokeId"], record["FinishedTime"]) = (json!(invoke_id), json!(finished));
        let status = if result.ended.is_some() { "Finished" } else { "Running" };
        (instance["InstanceInvokeStatus"], instance["FinishTime"]) =
            (json!(status), json!(finished));
        records.push(record);
        instances.push(instance);
    }
    json!({"CommandId": command_id, "InvokeId": invoke_id, "InvokeResults": records, "InvokeInstances": instances})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handles_attributes_have_the_documented_shapes() {
        let expected = json!({
            "CurlCli": r"curl -i -X POST -H 'Content-Type: application/json' -H 'Accept: application/json' -H 'x-acs-region-id: R' http://h/?a=1\&b=2",
            "WindowsCurlCli": r#"curl -i -X POST -H "Content-Type: application/json" -H "Accept: application/json" -H "x-acs-region-id: R" "http://h/?a=1&b=2""#,
            "PowerShellCurlCli": r#"curl -Uri "http://h/?a=1&b=2" -Method Post -Headers @{"Content-Type"="application/json"; "Accept"="application/json"; "x-acs-region-id"="R"}"#,
            "URL": "http://h/?a=1&b=2",
            "Headers": {"Content-Type": "application/json", "Accept": "application/json", "x-acs-region-id": "R"},
        });
        assert_eq!(handle("http://h/?a=1&b=2", "R"), expected);
    }
}

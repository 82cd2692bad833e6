//! Our stand-in for what ECS tells a server about itself.

use ros_model::HostSpec;
use serde_json::json;

/// The ECS metadata service's answers, by their paths below `latest/`.
pub(crate) fn metadata(spec: &HostSpec) -> impl Iterator<Item = (String, String)> {
    let host = &spec.server;
    let credentials = json!({
        "AccessKeyId": "STS.simulated", "AccessKeySecret": "simulated", "SecurityToken": "simulated",
        "Expiration": "2099-01-01T00:00:00Z", "LastUpdated": "2020-01-01T00:00:00Z", "Code": "Success",
    });
    let facts = [
        ("instance-id", host.id.to_string()),
        ("hostname", host.host_name.clone()),
        ("private-ipv4", host.private_ip.clone()),
        ("eipv4", host.public_ip.clone()),
        ("public-ipv4", host.public_ip.clone()),
        ("region-id", spec.region.clone()),
        ("zone-id", host.zone.clone()),
        ("vpc-id", spec.vpc_id.clone()),
        ("vswitch-id", spec.vswitch_id.clone()),
        ("mac", spec.mac_address()),
        ("image-id", host.image.clone()),
        ("owner-account-id", spec.account_id.clone()),
        ("instance/instance-type", host.instance_type.clone()),
        ("instance/instance-name", host.instance_name.clone()),
    ];
    let document: serde_json::Value =
        facts.iter().map(|(path, text)| (path.trim_start_matches("instance/"), &**text)).collect();
    let others = [
        ("meta-data/ram/security-credentials/role", Some(format!("{credentials:#}"))),
        ("dynamic/instance-identity/document", Some(document.to_string())),
        ("api/token", Some("simulated-token".to_owned())),
        ("user-data", spec.user_data.clone()),
    ];
    let facts = facts.into_iter().map(|(path, text)| (format!("meta-data/{path}"), text));
    facts.chain(others.into_iter().filter_map(|(path, text)| Some((path.to_owned(), text?))))
}

//! The `{{ computenest::... }}` marks, which Compute Nest replaces before it hands a template to ROS.

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_model::StandIn;

/// No name is longer, so the search for an end can stop there.
const MAX_NAME: usize = 200;

pub fn stand_ins(template: &str) -> Vec<StandIn> {
    let stand_in = |(start, _): (usize, &str)| {
        let near = &template[start..template.floor_char_boundary(start + MAX_NAME)];
        let mark = &near[..near.find("}}")? + 2];
        let name = mark[2..mark.len() - 2].trim().strip_prefix("computenest::")?;
        Some(StandIn { mark: mark.into(), name: name.into(), value: value(name) })
    };
    template.match_indices("{{").filter_map(stand_in).collect()
}

/// The host name is one that can never exist.
fn value(name: &str) -> String {
    let last = ros_model::text::file_name(name.rsplit("::").next().unwrap_or(name));
    match name.split("::").next() {
        _ if last == "dockerconfigjson" => BASE64_STANDARD.encode(r#"{"auths": {}}"#),
        Some("file") => format!("https://compute-nest.invalid/{last}"),
        Some("acrimage" | "helmchart") => format!("compute-nest.invalid/{last}"),
        _ => format!("compute-nest-{last}"),
    }
}

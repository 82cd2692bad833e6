//! User data that is a Jinja template.

use std::fs;
use std::path::Path;

use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Map, Value, json};

use crate::layout::METADATA;

/// Enough for any template that is not a mistake.
const FUEL: u64 = 1_000_000;

/// A server has many more variables than we do, so one that we lack is an error and not an empty text.
pub(super) fn render(template: &[u8]) -> Result<String, minijinja::Error> {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_trim_blocks(true);
    jinja.set_keep_trailing_newline(true);
    jinja.set_fuel(Some(FUEL));
    jinja.render_str(&String::from_utf8_lossy(template), variables())
}

fn variables() -> Value {
    let mut facts = Map::new();
    for entry in fs::read_dir(Path::new(METADATA).join("meta-data")).into_iter().flatten().flatten()
    {
        let (name, Ok(text)) =
            (entry.file_name().display().to_string(), fs::read_to_string(entry.path()))
        else {
            continue;
        };
        facts.extend([name.replace('-', "_"), name].map(|name| (name, text.clone().into())));
    }
    let fact = |name| facts.get(name).cloned().unwrap_or_default();
    let mut all = json!({
        "instance_id": fact("instance_id"), "local_hostname": fact("hostname"), "region": fact("region_id"),
        "availability_zone": fact("zone_id"), "cloud_name": "aliyun",
    });
    all["v1"] = all.clone();
    all["ds"] = json!({"meta_data": facts, "meta-data": facts});
    all
}

//! The resource types that are simulated, each by the rules of its provider. Any other is a placeholder.

mod alicloud;
mod aos;
mod arguments;
mod cloud_init;
mod data;
mod helpers;
mod huaweicloud;
mod r#type;

use ros_model::{Change, Created, Kind, Machine, Server, Types};
use serde_json::{Map, Value as Json};

pub(crate) use self::arguments::Arguments;
pub(crate) use self::data::finds;
pub(crate) use self::helpers::{PROVISIONER, computed};
pub(crate) use self::r#type::{Base64, LINK, ScriptKey, Type, WAIT};

pub(crate) fn find(name: &str) -> Option<&'static Type> {
    // Huawei's provider still takes its old names, which end in a version.
    let old = name.strip_suffix("_v1").or(name.strip_suffix("_v2"));
    let name = old.filter(|it| it.starts_with("huaweicloud_")).unwrap_or(name);
    [alicloud::ALL, huaweicloud::ALL, aos::ALL, helpers::ALL]
        .into_iter()
        .flatten()
        .find(|it| it.name == name)
}

pub struct Providers;

impl Types for Providers {
    fn kind(&self, r#type: &str) -> Kind {
        find(r#type).map_or(Kind::Other, |it| it.kind)
    }

    fn machine(&self, r#type: &str, properties: &Map<String, Json>) -> Machine {
        let Some(Type { machine: keys, .. }) = find(r#type) else { return Machine::default() };
        let text = |keys: &[&str]| {
            keys.iter()
                .flat_map(|key| all_at(properties, key))
                .find_map(Json::as_str)
                .map(str::to_owned)
        };
        let disks = all_at(properties, keys.disks).into_iter().filter_map(Json::as_object);
        let data_disks = disks.filter(|it| it.get("disk_type").is_none_or(|it| it != "SYS"));
        Machine {
            image: text(keys.images).map(|it| data::image_id(&it).unwrap_or(it)),
            instance_type: text(keys.sizes),
            users: Vec::new(),
            data_disks: data_disks.map(|it| self.disk_size(r#type, it)).collect(),
        }
    }

    fn disk_size(&self, _: &str, properties: &Map<String, Json>) -> u32 {
        ros_model::disk_size(properties.get("size"))
    }

    /// Any change replaces an invocation, which then runs on all its hosts again.
    fn change(&self, _: &str, _: &Map<String, Json>, _: &Map<String, Json>) -> Change {
        Change::InPlace
    }

    /// Under names of our own, which each type maps its provider's names to.
    fn attributes(&self, _: &str, created: &Created) -> Map<String, Json> {
        let Created::Servers { servers, .. } = created else { return Map::new() };
        type Field = fn(&Server) -> &str;
        let fields: [(&str, Field); 5] = [
            ("id", |it| &it.id),
            ("private_ip", |it| &it.private_ip),
            ("public_ip", |it| &it.public_ip),
            ("host_name", |it| &it.host_name),
            ("name", |it| &it.instance_name),
        ];
        let each = |(name, field): (&str, Field)| {
            let all = Json::from_iter(servers.iter().map(|it| field(it)));
            // The plain name gives a list only where there are several.
            [
                (name.to_owned(), if servers.len() == 1 { all[0].clone() } else { all.clone() }),
                (format!("{name}s"), all),
            ]
        };
        fields.into_iter().flat_map(each).collect()
    }
}

/// The values at a path such as `link.instance_config.disk`, through every item of each list.
fn all_at<'a>(properties: &'a Map<String, Json>, path: &str) -> Vec<&'a Json> {
    let (first, rest) =
        path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
    let items = properties
        .get(first)
        .map_or(&[][..], |it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    match rest {
        Some(rest) => {
            items.iter().filter_map(Json::as_object).flat_map(|it| all_at(it, rest)).collect()
        }
        None => items.iter().collect(),
    }
}

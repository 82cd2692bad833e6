//! The types that belong to no cloud: pauses, random values and templates.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ros_model::spec::Sleep;
use ros_model::{Kind, Spec};

use super::arguments::Arguments;
use super::r#type::Type;
use crate::hcl::functions::time::NOW;
use crate::hcl::problem::{Result, lacking, wrong};
use crate::hcl::value::{Entries, Value};

/// The type of the resource that stands for the provisioners of another.
pub(crate) const PROVISIONER: &str = "provisioner";

const MAX_RANDOM_LENGTH: u32 = 4096;

pub(super) const ALL: &[Type] = &[
    Type {
        lower: |it, _| {
            Ok(Spec::Sleep(Sleep {
                on_create: it.seconds("create_duration")?.unwrap_or(0),
                on_update: 0,
            }))
        },
        ..Type::new("time_sleep", Kind::Other)
    },
    Type::new(PROVISIONER, Kind::Installer),
    // One that is not local.
    Type::new("module", Kind::Installer),
];

/// An attribute that follows from the arguments and the seed alone.
pub(crate) fn computed(r#type: &str, name: &str, it: &dyn Arguments) -> Result<Option<Value>> {
    let text = match (r#type, name) {
        ("random_id", "id" | "hex" | "dec" | "b64_url" | "b64_std") => random_id(it, name)?,
        ("random_string" | "random_password", "id" | "result") => random_string(it)?,
        ("random_pet", "id") => format!(
            "{}-{}",
            it.hint("prefix").unwrap_or("pet".into()),
            it.owner().plausible().token("", 6)
        ),
        ("random_uuid", "id" | "result") => {
            let mut rng = it.owner().plausible().rng("");
            [8, 4, 4, 4, 12]
                .map(|length| String::from_iter((0..length).map(|_| rng.digit(16))))
                .join("-")
        }
        ("random_integer", "id" | "result") => {
            let bound = |key| it.read(key, Value::to_integer).map(Option::unwrap_or_default);
            let range = Some(bound("min")?..=bound("max")?).filter(|it| !it.is_empty());
            let number =
                it.owner().plausible().rng("").i64(range.ok_or_else(|| wrong("min is above max"))?);
            return Ok(Some(Value::Number(number as f64)));
        }
        ("random_shuffle", "result") => return it.get("input").map(Some),
        ("terraform_data", "output") => return it.get("input").map(Some),
        ("time_static" | "time_offset" | "time_rotating", "rfc3339" | "id") => NOW.into(),
        ("template_file", "rendered") => {
            let names = it.read("vars", |it| it.entries().cloned())?.unwrap_or_else(Entries::new);
            return it.render(&*it.get("template")?.to_text()?, &names).map(Some);
        }
        ("cloudinit_config" | "template_cloudinit_config", "rendered") => {
            return super::cloud_init::rendered(it).map(|it| Some(it.into()));
        }
        (_, "rendered")
        | ("local_file" | "http", "content" | "content_base64" | "response_body") => {
            return Err(lacking(format!("the {name} of {type} is not simulated")));
        }
        _ => return Ok(None),
    };
    Ok(Some(Value::text(text, 0)))
}

fn random_id(it: &dyn Arguments, form: &str) -> Result<String> {
    let (length, mut rng) = (
        it.number("byte_length", 1..=MAX_RANDOM_LENGTH)?.unwrap_or(8),
        it.owner().plausible().rng(""),
    );
    let (bytes, prefix) =
        (Vec::from_iter((0..length).map(|_| rng.u8(..))), it.hint("prefix").unwrap_or_default());
    Ok(match form {
        "id" => BASE64_URL_SAFE_NO_PAD.encode(bytes),
        "hex" => prefix + &hex::encode(bytes),
        "dec" => {
            prefix
                + &bytes.iter().fold(0_u128, |all, &byte| all << 8 | u128::from(byte)).to_string()
        }
        "b64_std" => prefix + &BASE64_STANDARD.encode(bytes),
        _ => prefix + &BASE64_URL_SAFE_NO_PAD.encode(bytes),
    })
}

/// With no mark in it unless it can have nothing else, so that no verdict rests on a lucky draw's failure.
fn random_string(it: &dyn Arguments) -> Result<String> {
    let (mut letters, mut rng) = (Vec::new(), it.owner().plausible().rng(""));
    for (key, range) in [("lower", 'a'..='z'), ("upper", 'A'..='Z'), ("numeric", '0'..='9')] {
        letters.extend(range.filter(|_| it.flag(key) != Ok(Some(false))));
    }
    let length = it.number("length", 1..=MAX_RANDOM_LENGTH)?.unwrap_or(8);
    Ok((0..length).map(|_| rng.choice(&letters).copied().unwrap_or('_')).collect())
}

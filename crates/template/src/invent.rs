//! Makes up a value for a parameter that meets its constraints and suits its name.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::Parameter;
use ros_model::Plausible;

/// Long enough to be masked by searching for it.
const PASSWORD_LENGTH: usize = 16;
const MAX_LENGTH: usize = 4096;

pub(crate) struct Inventor<'a> {
    parameter: &'a Parameter,
    plausible: Plausible<'a>,
    /// How many parameters of the same sort came before, so that zones and subnets differ.
    ordinal: usize,
    /// The name and AssociationProperty, in lower case.
    name: String,
    association: String,
}

impl<'a> Inventor<'a> {
    pub(crate) fn new(all: &'a [Parameter], index: usize, seed: u64, region: &'a str) -> Self {
        let parameter = &all[index];
        let kind = parameter.node.get("AssociationProperty").and_then(|node| node.as_str());
        let kind = kind.unwrap_or_default();
        let sort =
            |p: &Parameter| ["zone", "cidr"].map(|word| p.name.to_lowercase().contains(word));
        Self {
            parameter,
            plausible: Plausible { seed, region, owner: &parameter.name, kind },
            ordinal: all[..index].iter().filter(|other| sort(other) == sort(parameter)).count(),
            name: parameter.name.to_lowercase(),
            association: kind.to_lowercase(),
        }
    }

    /// The likeliest value that the parameter accepts.
    pub(crate) fn invent(&self) -> Option<Value> {
        let accept = |value: Value| self.parameter.accept(&value).ok();
        let mut rng = self.plausible.rng("");
        self.candidates(&mut rng).into_iter().find_map(accept).or_else(|| {
            let length = self.length(if self.is_password() { PASSWORD_LENGTH } else { 8 });
            self.parameter.pattern()?.examples(length, &mut rng).map(Value::from).find_map(accept)
        })
    }

    fn candidates(&self, rng: &mut Rng) -> Vec<Value> {
        let mut allowed = self.parameter.allowed_values();
        if !allowed.is_empty() {
            if self.parameter.r#type == "CommaDelimitedList" {
                allowed.push(allowed.clone().into());
            }
            return allowed;
        }
        let length = |wanted| self.length(wanted);
        match self.parameter.r#type.as_str() {
            "Boolean" => vec![true.into()],
            "Number" => self.numbers(),
            "Json" if self.is_plural() => vec![self.list(length(1))],
            "Json" => vec![json!({}), self.list(length(1))],
            "CommaDelimitedList" => vec![self.list(length(1))],
            _ if self.is_password() => passwords(length(PASSWORD_LENGTH), rng),
            _ => {
                let word = self.plausible.word("");
                let fitted: String = word.chars().cycle().take(length(word.len())).collect();
                let letters: String = (0..length(8)).map(|_| rng.lowercase()).collect();
                // A secret such as "root" would be masked wherever that word stands.
                let secret = self.parameter.no_echo.then(|| self.plausible.token("", length(24)));
                let texts = secret.into_iter().chain(self.suited(0)).chain([fitted, letters]);
                texts.map(Value::from).collect()
            }
        }
    }

    fn length(&self, wanted: usize) -> usize {
        let bound = |key| self.parameter.bound(key).map(|bound| bound as usize);
        let length = wanted.max(bound("MinLength").unwrap_or(0));
        length.min(bound("MaxLength").unwrap_or(MAX_LENGTH)).min(MAX_LENGTH)
    }

    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.name.contains(word) || self.association.contains(word))
    }

    fn is_password(&self) -> bool {
        self.mentions(&["password", "passwd", "pwd"])
    }

    fn is_plural(&self) -> bool {
        self.name.ends_with('s') || self.mentions(&["list"]) || self.association.ends_with("id")
    }

    fn list(&self, length: usize) -> Value {
        let item = |n: usize| self.suited(n).unwrap_or_else(|| self.plausible.word(&n.to_string()));
        (0..length).map(item).collect()
    }

    fn numbers(&self) -> Vec<Value> {
        let wanted = [("port", 8080), ("size", 40), ("storage", 40), ("timeout", 600), ("", 1)];
        let wanted = wanted.iter().find(|(word, _)| self.name.contains(word)).map(|(_, n)| *n);
        let bounds = ["MinValue", "MaxValue"].map(|key| self.parameter.bound(key));
        let number = |n: f64| if n.fract() == 0.0 { json!(n as i64) } else { json!(n) };
        wanted
            .map(Value::from)
            .into_iter()
            .chain(bounds.into_iter().flatten().map(number))
            .collect()
    }

    /// The `nth` value of the kind that the AssociationProperty or the name speaks of.
    fn suited(&self, nth: usize) -> Option<String> {
        let seed = self.plausible.seed.wrapping_add(nth as u64);
        let plausible = Plausible { seed, ..self.plausible };
        let has = |words: &[&str]| self.mentions(words);
        let sized = has(&["instancetype", "instanceclass", "instancespec", "nodeclass"]);
        let fixed = match () {
            () if has(&["timezone"]) => "Asia/Shanghai",
            () if has(&["zone"]) && !sized && !has(&["vswitchid", "cidr"]) => {
                return Some(plausible.zone(self.ordinal + nth));
            }
            () if has(&["cidr"]) && has(&["vswitch", "subnet"]) => {
                return Some(format!("192.168.{}.0/24", (self.ordinal + nth) % 256));
            }
            () if sized && has(&["slb"]) => "slb.s1.small",
            () if sized && has(&["redis"]) => "redis.shard.small.ce",
            () if sized && has(&["rds", "db"]) && !has(&["::ecs::"]) => "mysql.n2.medium.1",
            () if sized => "ecs.g7.large",
            () if has(&["diskcategory", "storagetype"]) => "cloud_essd",
            () if has(&["imageid"]) => "aliyun_3_x64_20G_alibase_20240528.vhd",
            () if has(&["engineversion"]) => "8.0",
            () if has(&["engine"]) => "MySQL",
            () if has(&["chargetype", "paytype"]) => "PostPaid",
            () if has(&["version"]) => "1.0.0",
            () if self.name.ends_with("path") || self.name.ends_with("dir") => "/data",
            () => {
                let noun = self.association.rsplit(':').next().unwrap_or_default();
                // What follows `Id`, as in VpcId2 or VSwitchIds, does not change the kind.
                let name = self.name.rfind("id").map_or(&*self.name, |at| &self.name[..at + 2]);
                let name = if self.parameter.name.contains("Id") { name } else { &self.name };
                let bare = ["vpc", "vswitch", "securitygroup"].iter().any(|e| name.ends_with(e));
                let name = if bare { format!("{name}id") } else { name.to_owned() };
                return plausible.recognised(noun).or_else(|| plausible.recognised(&name));
            }
        };
        Some(fixed.into())
    }
}

/// Passwords with all kinds of character, those whose punctuation is safest in a shell first.
fn passwords(length: usize, rng: &mut Rng) -> Vec<Value> {
    let body: String = (0..length)
        .map(|index| match index % 4 {
            0 => rng.uppercase(),
            3 => rng.digit(10),
            _ => rng.lowercase(),
        })
        .collect();
    let marked = |mark: char| {
        body.chars().enumerate().map(|(at, c)| if at == 5 { mark } else { c }).collect::<String>()
    };
    "_-@%+=.x#^!*".chars().map(marked).map(Value::from).collect()
}

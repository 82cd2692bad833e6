//! Values that look right for their name: for attributes of resources that are not simulated, and
//! for parameters that nobody gave. The same seed and names always give the same value.

use fastrand::Rng;
use serde_json::{Value, json};

/// What a name ends in before `Id`, and the prefix of such ids. The first match counts.
const ID_PREFIXES: &[(&str, &str)] = &[
    ("vpc", "vpc"),
    ("vswitch", "vsw"),
    ("securitygroup", "sg"),
    ("resourcegroup", "rg"),
    ("scalinggroup", "asg"),
    ("scalingconfiguration", "asc"),
    ("scalingrule", "asr"),
    ("loadbalancer", "lb"),
    ("dbinstance", "rm"),
    ("dbcluster", "pc"),
    ("networkinterface", "eni"),
    ("natgateway", "ngw"),
    ("routetable", "vtb"),
    ("vrouter", "vrt"),
    ("allocation", "eip"),
    ("eip", "eip"),
    ("image", "m"),
    ("snapshot", "s"),
    ("disk", "d"),
    ("command", "c"),
    ("invoke", "t"),
    ("invocation", "t"),
    ("cluster", "c"),
    ("instancegroup", "i"),
    ("instance", "i"),
    ("ecs", "i"),
];

/// Endings of plural names whose items are plain values. Other plurals hold records.
const PLAIN_PLURALS: &[&str] = &[
    "ids",
    "ips",
    "names",
    "addresses",
    "urls",
    "arns",
    "aris",
    "ports",
    "domains",
    "strings",
    "blocks",
    "types",
    "classes",
    "categories",
    "versions",
    "endpoints",
];

#[derive(Clone, Copy)]
pub struct Plausible<'a> {
    pub seed: u64,
    pub region: &'a str,
    /// The name of the resource or parameter.
    pub owner: &'a str,
    /// Its type, or its AssociationProperty.
    pub kind: &'a str,
}

/// The made-up account that the stacks with this seed belong to.
pub fn account_id(seed: u64) -> String {
    Plausible { seed, region: "", owner: "", kind: "" }.scalar("AccountId")
}

impl Plausible<'_> {
    pub fn rng(self, name: &str) -> Rng {
        let bytes = self.owner.bytes().chain([0]).chain(name.bytes());
        // FNV-1a, since the standard hasher may change between releases.
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Rng::with_seed(bytes.fold(self.seed ^ 0xcbf2_9ce4_8422_2325, step))
    }

    pub fn token(self, name: &str, length: usize) -> String {
        let mut rng = self.rng(name);
        (0..length).map(|_| rng.digit(36)).collect()
    }

    pub fn zone(self, ordinal: usize) -> String {
        let letter = char::from(b'h' + (ordinal % 19) as u8);
        let dash = if self.region.ends_with(|c: char| c.is_ascii_digit()) { "" } else { "-" };
        format!("{}{dash}{letter}", self.region)
    }

    /// The last part of the type: `VPC` for `ECS::VPC`.
    fn noun(&self) -> &str {
        self.kind.rsplit("::").next().unwrap_or_default()
    }

    fn is_of(self, products: &[&str]) -> bool {
        let kind = self.kind.to_lowercase();
        products.iter().any(|product| kind.contains(product))
    }

    pub fn reference(self) -> Value {
        match self.noun().strip_suffix('s').filter(|_| self.kind.starts_with("DATASOURCE::")) {
            Some(noun) => self.attribute(&format!("{noun}Ids")),
            None => self.id(&self.noun().to_lowercase()).into(),
        }
    }

    pub fn attribute(self, name: &str) -> Value {
        let name = name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let singular = match name.strip_suffix("sses") {
            Some(stem) => Some(format!("{stem}ss")),
            None if ["ss", "us", "dns", "alias", "qps", "iops"]
                .iter()
                .any(|e| name.ends_with(e)) =>
            {
                None
            }
            None => name.strip_suffix('s').or(name.strip_suffix("list")).map(str::to_owned),
        };
        match singular {
            Some(one) if one == "zoneid" => (0..3).map(|ordinal| self.zone(ordinal)).collect(),
            Some(one)
                if name.ends_with("list") || PLAIN_PLURALS.iter().any(|e| name.ends_with(e)) =>
            {
                json!([self.scalar(&one)])
            }
            Some(one) => json!([self.record(&one)]),
            None => self.scalar(&name).into(),
        }
    }

    /// One item of a list of things, with the fields that describe most of them.
    fn record(self, noun: &str) -> Value {
        let mut record = json!({"Id": self.id(noun)});
        for field in [
            "InstanceId",
            "Name",
            "Status",
            "ZoneId",
            "VpcId",
            "VSwitchId",
            "SecurityGroupIds",
            "Address",
            "Port",
        ] {
            record[field] = self.attribute(field);
        }
        record["PublicIpAddress"] = json!([self.scalar("publicip")]);
        record["PrivateIpAddress"] = json!([self.scalar("privateip")]);
        record
    }

    pub fn scalar(self, name: &str) -> String {
        let name = name.to_lowercase();
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
        self.recognised(name).unwrap_or_else(|| self.word(name))
    }

    /// A value that says nothing but is safe anywhere.
    pub fn word(self, name: &str) -> String {
        let stem: String = self.owner.chars().filter(char::is_ascii_alphabetic).take(10).collect();
        format!(
            "{}{}",
            if stem.is_empty() { "x" } else { &stem }.to_lowercase(),
            self.token(name, 4)
        )
    }

    /// A value for a lower-case `name`, if it says what kind of thing it names. Host names and
    /// public addresses come from the ranges reserved for examples, so that none is anybody's.
    pub fn recognised(self, name: &str) -> Option<String> {
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let mut rng = self.rng(name);
        let host = || format!("{}.{}.example.com", self.word(""), self.region);
        Some(match name {
            _ if ends(&["zoneid", "zone"]) && !has(&["time"]) => self.zone(0),
            _ if ends(&["regionid", "region"]) => self.region.into(),
            _ if ends(&["accesskeyid"]) => format!("EXAMPLE{}", self.token(name, 17)),
            _ if ends(&["accountid", "userid", "orderid", "uid"]) => {
                rng.u64(1_000_000_000_000_000..2_000_000_000_000_000).to_string()
            }
            _ if ends(&["id"]) => self.id(name.strip_suffix("id")?.trim_end_matches('_')),
            _ if ends(&["secret", "token", "password", "key"]) => self.token(name, 30),
            _ if ends(&["port"]) => self.port().to_string(),
            _ if ends(&["cidr", "cidrblock"]) => "192.168.0.0/16".into(),
            _ if has(&["ipv6"]) => format!("2001:db8::{:x}", rng.u16(1..)),
            _ if ends(&["email", "mail", "emailaddress"]) => "admin@example.com".into(),
            _ if ends(&["ip", "address"]) => {
                if has(&["private", "inner", "intranet", "internal", "vpc"]) {
                    format!("192.168.{}.{}", rng.u8(100..200), rng.u8(2..250))
                } else {
                    format!("203.0.113.{}", rng.u8(2..250))
                }
            }
            _ if ends(&["connectionuri"]) && self.is_of(&["mongo"]) => {
                format!("mongodb://root:****@{}:{}/admin", host(), self.port())
            }
            _ if ends(&["url", "uri"]) => format!("https://{}/", host()),
            _ if has(&["connection", "domain", "endpoint", "dnsname", "cname"]) => host(),
            _ if ends(&["host"]) => host(),
            _ if ends(&["arn"]) => {
                format!("acs:ram::{}:role/{}", self.scalar("uid"), self.word(""))
            }
            _ if ends(&["ari"]) => {
                format!("ari:acs:ess:{}:scalingrule/{}", self.region, self.id("scalingrule"))
            }
            _ if ends(&["status", "state"]) => "Running".into(),
            _ if ends(&["time"]) => "2025-01-01T00:00:00Z".into(),
            _ if ends(&["count", "amount", "size", "number"]) => "1".into(),
            _ if ends(&["networktype"]) => "vpc".into(),
            _ if ends(&["addresstype"]) => "internet".into(),
            _ if ends(&["instancetype"]) => "ecs.g7.large".into(),
            _ => return None,
        })
    }

    fn id(self, noun: &str) -> String {
        let own = self.noun().to_lowercase();
        // A resource's id is the same whether it is read by Ref or by an attribute.
        let noun =
            if noun.is_empty() || (own == "eip" && noun == "allocation") { &own } else { noun };
        let prefix = match ID_PREFIXES.iter().find(|(ending, _)| noun.ends_with(ending)) {
            Some((_, "i")) if self.is_of(&["redis"]) => "r",
            Some((_, "i")) if self.is_of(&["slb"]) => "lb",
            Some((_, "i")) if self.is_of(&["rds"]) => "rm",
            Some((_, prefix)) => prefix,
            None => noun.get(..3).unwrap_or("id"),
        };
        format!("{prefix}-{}", self.token(prefix, 20))
    }

    fn port(self) -> u16 {
        [
            (&["redis", "tair"][..], 6379),
            (&["mongo"], 3717),
            (&["gpdb", "postgres"], 5432),
            (&["elasticsearch"], 9200),
            (&["rds", "polardb", "adb", "mysql"], 3306),
        ]
        .into_iter()
        .find(|(products, _)| self.is_of(products))
        .map_or(8080, |(_, port)| port)
    }
}

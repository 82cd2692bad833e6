//! One request to the ROS API, in either style, and its parameters.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use axum::extract::Request;
use axum::http::request::Parts;
use serde_json::{Value, json};

use ros_engine::View;
use ros_model::DEFAULT_TIMEOUT_MINUTES;
use ros_model::text::short_line;
use ros_sim::budget::API_REQUESTS;
use ros_sim::http::{Buffered, LongQuery, Problem, read_body};

/// The largest template, with every byte escaped, and room for parameters.
const MAX_FORM: usize = 2 << 20;
/// Well above what any action takes.
const MAX_PAIRS: usize = 2000;
const MAX_PARAMETERS: usize = 200;

pub(super) struct ApiRequest {
    pub head: Parts,
    pub query: BTreeMap<String, String>,
    pub body: Buffered,
    /// Those of the query and of the form together.
    pub parameters: BTreeMap<String, String>,
}

impl ApiRequest {
    pub(super) async fn read(request: Request) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        let body = read_body(body, MAX_FORM, &API_REQUESTS).await?;
        let decode = |bytes: &[u8]| {
            if bytes.iter().filter(|&&byte| byte == b'&').count() >= MAX_PAIRS {
                return Err(Problem::bad(
                    "InvalidParameter",
                    format!("A request has at most {MAX_PAIRS} parameters."),
                ));
            }
            serde_urlencoded::from_bytes::<BTreeMap<String, String>>(bytes)
                .map_err(|error| Problem::bad("InvalidParameter", error))
        };
        let long = head.extensions.get::<LongQuery>().map(LongQuery::bytes).transpose()?;
        let query = decode(long.unwrap_or(head.uri.query().unwrap_or_default().as_bytes()))?;
        let parameters = decode(&body.bytes)?.into_iter().chain(query.clone()).collect();
        Ok(Self { head, query, body, parameters })
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The parameter wins, since the older signature covers it and not the header.
    pub(super) fn action(&self) -> Option<&str> {
        self.get("Action").or_else(|| self.header("x-acs-action"))
    }

    pub(super) fn check_version_and_format(&self, version: &str) -> Result<(), Problem> {
        if let Some(other) =
            self.get("Version").or_else(|| self.header("x-acs-version")).filter(|it| *it != version)
        {
            return Err(Problem::bad(
                "InvalidVersion",
                format!("ros-mock serves version {version}, not {other}."),
            ));
        }
        match self.get("Format").filter(|format| !format.eq_ignore_ascii_case("json")) {
            Some(other) => {
                Err(Problem::bad("NotSupported", format!("ros-mock answers in JSON, not {other}.")))
            }
            None => Ok(()),
        }
    }

    /// Stacks belong to regions. A request that names none sees them all.
    pub(super) fn can_see(&self, stack: &View) -> bool {
        !stack.identity().is_bare_wait
            && self.get("RegionId").is_none_or(|region| region == stack.identity().region)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, Problem> {
        self.get(name).ok_or_else(|| missing(name))
    }

    pub(super) fn short(&self, name: &str, most: usize) -> Result<Option<&str>, Problem> {
        match self.get(name) {
            Some(text) if text.len() > most => {
                Err(invalid(name, &format!("must have at most {most} characters")))
            }
            text => Ok(text),
        }
    }

    /// For a parameter of whose values we honour only one.
    pub(super) fn only(&self, name: &str, honoured: &str) -> Result<(), Problem> {
        match self
            .get(name)
            .into_iter()
            .chain(self.list(name))
            .all(|it| it.eq_ignore_ascii_case(honoured))
        {
            true => Ok(()),
            false => Err(Problem::bad(
                "NotSupported",
                format!("ros-mock implements the parameter {name} only with the value {honoured}."),
            )),
        }
    }

    /// Those for the template.
    pub(super) fn template_parameters(&self) -> Result<BTreeMap<String, Value>, Problem> {
        let pairs = self.pairs("Parameters", "ParameterKey", "ParameterValue");
        if pairs.len() > MAX_PARAMETERS {
            return Err(invalid(
                "Parameters",
                &format!("must have at most {MAX_PARAMETERS} entries"),
            ));
        }
        Ok(pairs.into_iter().map(|(name, value)| (name, value.into())).collect())
    }

    pub(super) fn timeout_minutes(&self, default: Option<u32>) -> Result<u32, Problem> {
        self.number("TimeoutInMinutes", 10..=1440, default.unwrap_or(DEFAULT_TIMEOUT_MINUTES))
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool, Problem> {
        Ok(self.choice(name, &["false", "true"])? == "true")
    }

    /// One of `choices`, in any letter case. The first is the default.
    pub(super) fn choice(
        &self,
        name: &str,
        choices: &[&'static str],
    ) -> Result<&'static str, Problem> {
        let given = self.get(name).unwrap_or(choices[0]);
        let found = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(given));
        found.ok_or_else(|| invalid(name, &format!("must be one of {}", choices.join(", "))))
    }

    pub(super) fn number(
        &self,
        name: &str,
        range: RangeInclusive<u32>,
        default: u32,
    ) -> Result<u32, Problem> {
        let number = self
            .get(name)
            .map_or(Some(default), |text| text.parse().ok())
            .filter(|it| range.contains(it));
        number.ok_or_else(|| {
            invalid(name, &format!("must be a number from {} to {}", range.start(), range.end()))
        })
    }

    /// The values of `name.1`, `name.2` and so on.
    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.numbered(name, "").into_values().collect()
    }

    /// The values of `name.N.key`, each with that of `name.N.value`.
    pub(super) fn pairs(&self, name: &str, key: &str, value: &str) -> Vec<(String, String)> {
        let values = self.numbered(name, &format!(".{value}"));
        let pair = |(number, key): (u32, &str)| {
            (key.to_owned(), values.get(&number).copied().unwrap_or_default().to_owned())
        };
        self.numbered(name, &format!(".{key}")).into_iter().map(pair).collect()
    }

    /// The page of `items` that was asked for, under `key`. Only those on the page are shown.
    pub(super) fn page<T>(
        &self,
        key: &str,
        items: impl Iterator<Item = T>,
        show: impl Fn(T) -> Value,
    ) -> Result<Value, Problem> {
        let (number, size) =
            (self.number("PageNumber", 1..=u32::MAX, 1)?, self.number("PageSize", 1..=50, 10)?);
        let (mut page, mut total) = (Vec::new(), 0u32);
        for item in items {
            if total / size + 1 == number {
                page.push(show(item));
            }
            total += 1;
        }
        Ok(json!({key: page, "PageNumber": number, "PageSize": size, "TotalCount": total}))
    }

    fn numbered(&self, name: &str, suffix: &str) -> BTreeMap<u32, &str> {
        let number = |key: &str| {
            key.strip_prefix(name)?.strip_prefix('.')?.strip_suffix(suffix)?.parse().ok()
        };
        self.parameters
            .iter()
            .filter_map(|(key, value)| Some((number(key)?, value.as_str())))
            .collect()
    }
}

/// Fit for a stack, a wait or a machine.
pub(super) fn check_name<'a>(parameter: &str, text: &'a str) -> Result<&'a str, Problem> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    match is_plain && (1..=255).contains(&text.len()) {
        true => Ok(text),
        false => {
            Err(invalid(parameter, "must be at most 255 letters, digits, hyphens and underscores"))
        }
    }
}

pub(super) fn missing(name: &str) -> Problem {
    Problem::bad(
        "MissingParameter",
        format!("The input parameter {name} is mandatory, and was not supplied."),
    )
}

pub(super) fn invalid(name: &str, why: &str) -> Problem {
    Problem::bad("InvalidParameter", format!("The parameter {name} {why}."))
}

pub(super) fn unsupported(name: &str) -> Problem {
    Problem::bad(
        "NotSupported",
        format!("ros-mock does not implement the parameter {}.", short_line(name, 100)),
    )
}

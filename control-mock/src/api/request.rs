//! One request to the ROS API, in either style, and its parameters.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use axum::extract::Request;
use axum::http::request::Parts;
use serde_json::{Value, json};

use ros_engine::View;
use ros_sim::http::{LongQuery, Problem, read_body};

const VERSION: &str = "2019-09-10";
/// The largest template, with every byte escaped, and room for parameters.
const MAX_FORM: usize = 2 << 20;

pub(super) struct ApiRequest {
    pub head: Parts,
    pub query: BTreeMap<String, String>,
    pub body: Vec<u8>,
    /// Those of the query and of the form together.
    pub parameters: BTreeMap<String, String>,
}

impl ApiRequest {
    pub(super) async fn read(request: Request) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        let body = read_body(body, MAX_FORM).await?;
        let decode = |bytes| {
            serde_urlencoded::from_bytes::<BTreeMap<String, String>>(bytes)
                .map_err(|error| Problem::bad("InvalidParameter", error))
        };
        let long = head.extensions.get::<LongQuery>().map(|query| query.0.as_str());
        let query = decode(long.or(head.uri.query()).unwrap_or_default().as_bytes())?;
        let parameters = decode(&body)?.into_iter().chain(query.clone()).collect();
        Ok(Self { head, query, body, parameters })
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The parameter wins, since the older signature covers it and not the header.
    pub(super) fn action(&self) -> Option<&str> {
        self.get("Action").or_else(|| self.header("x-acs-action"))
    }

    pub(super) fn check_version_and_format(&self) -> Result<(), Problem> {
        if let Some(other) =
            self.get("Version").or_else(|| self.header("x-acs-version")).filter(|it| *it != VERSION)
        {
            return Err(Problem::bad(
                "InvalidVersion",
                format!("ros-mock serves version {VERSION}, not {other}."),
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
        items: &[T],
        show: impl Fn(&T) -> Value,
    ) -> Result<Value, Problem> {
        let (number, size) =
            (self.number("PageNumber", 1..=u32::MAX, 1)?, self.number("PageSize", 1..=50, 10)?);
        let page: Vec<_> = items
            .chunks(size as usize)
            .nth(number as usize - 1)
            .unwrap_or_default()
            .iter()
            .map(show)
            .collect();
        Ok(json!({key: page, "PageNumber": number, "PageSize": size, "TotalCount": items.len()}))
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
    Problem::bad("NotSupported", format!("ros-mock does not implement the parameter {name}."))
}

//! One signed call, tried again while the API is throttled or busy.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ros_signal::http::{self, Failure, Method, Route, Url};
use ros_signal::{Mask, text};
use serde_json::Value;

use crate::credentials::{Key, Login};
use crate::signature::{ACS3, Signed, canonical_query, digest};

/// ECS lifts its throttle in the next minute. All calls share this time.
const PATIENCE: Duration = Duration::from_secs(130);
const TRY_LIMIT: Duration = Duration::from_secs(20);
/// A server that is down, or an address that is wrong, gets this many tries.
const TRIES_UNTHROTTLED: u32 = 4;
const MAX_REPLY: usize = 16 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Service {
    Ros,
    Ecs,
    Sts,
}

pub struct Client {
    key: Option<Key>,
    region: Option<String>,
    /// It stands for every service.
    endpoint: Option<Url>,
    give_up: Instant,
}

/// Why a call gave nothing. It holds no part of the key.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub action: &'static str,
    /// Empty if the API did not answer.
    pub code: String,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { action, code, message } if code.is_empty() => {
                write!(formatter, "{action} failed: {message}")
            }
            Self { action, code, message } => {
                write!(formatter, "{action} was refused: {code}: {message}")
            }
        }
    }
}

impl std::error::Error for Refusal {}

impl Client {
    /// With an `endpoint`, which may be `ros-mock serve`, it does without a key and a region.
    pub async fn new(Login { key, roles, region }: Login, endpoint: Option<&str>) -> Result<Self> {
        let with_a_scheme =
            |it: &str| if it.contains("://") { it.into() } else { format!("https://{it}") };
        let endpoint = endpoint
            .map(|it| http::parse_url(&with_a_scheme(it)).context("--endpoint is no URL"))
            .transpose()?;
        ensure!(
            key.is_some() || endpoint.is_some(),
            "there is no key. Set ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET, or run `aliyun configure`"
        );
        ensure!(region.is_some() || endpoint.is_some(), "give the stack's --region");
        // It becomes a part of a host's name.
        let is_plain =
            |it: &String| it.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        ensure!(region.iter().all(is_plain), "the region is not an id such as cn-beijing");
        let mut client = Self { key, region, endpoint, give_up: Instant::now() + PATIENCE };
        for role in roles {
            let asked = [
                ("RoleArn", &*role.arn),
                ("RoleSessionName", "ros-mock-explain"),
                ("ExternalId", &role.external_id),
            ];
            let reply = client.call(Service::Sts, "AssumeRole", &asked).await?;
            let field = |name| {
                reply["Credentials"][name]
                    .as_str()
                    .map(str::to_owned)
                    .context("AssumeRole gave no key")
            };
            let token = Some(field("SecurityToken")?);
            client.key =
                Some(Key { id: field("AccessKeyId")?, secret: field("AccessKeySecret")?, token });
        }
        Ok(client)
    }

    /// A parameter with no value is left out.
    pub(crate) async fn call(
        &self,
        service: Service,
        action: &'static str,
        parameters: &[(&str, &str)],
    ) -> Result<Value, Refusal> {
        let region = self.region.as_deref().unwrap_or_default();
        let (host, version, region) = match service {
            Service::Ros => ("ros".into(), "2019-09-10", region),
            Service::Ecs => (format!("ecs.{region}"), "2014-05-26", region),
            Service::Sts => ("sts".into(), "2015-04-01", ""),
        };
        let own = [("RegionId", region)];
        let given = parameters.iter().chain(&own).filter(|(_, value)| !value.is_empty());
        let query =
            BTreeMap::from_iter(given.map(|&(name, value)| (name.to_owned(), value.to_owned())));
        let secrets =
            self.key.iter().flat_map(|it| [&it.id, &it.secret].into_iter().chain(&it.token));
        let mask = Mask::default().with(secrets);
        let failed = |message: &dyn fmt::Display| Refusal {
            action,
            code: String::new(),
            message: message.to_string(),
        };

        let url = self
            .endpoint
            .clone()
            .or_else(|| http::parse_url(&format!("https://{host}.aliyuncs.com")));
        let mut url = url.ok_or_else(|| failed(&"the region gives no address"))?;
        url.set_query(Some(&canonical_query(&query)));
        let is_local = url
            .host_str()
            .is_some_and(|it| it == "localhost" || it == "[::1]" || it.starts_with("127."));
        let route = if is_local { Route::direct() } else { Route::default() };
        let client = http::Client::new(&url, &route, TRY_LIMIT / 2, mask.clone())
            .map_err(|it| failed(&it))?;

        let tries = Cell::new(0);
        let attempt = async |limit| {
            let headers = self.headers(&url, &query, action, version);
            let request = headers
                .into_iter()
                .fold(client.request(Method::POST, &url), |it, (name, value)| {
                    it.header(name, value)
                });
            client.fetch(request.header("content-length", "0"), limit, MAX_REPLY).await.map_err(
                |failure| {
                    let is_throttled = failure.status() == Some(429)
                        || field(&failure, "Code").contains("Throttling");
                    tries.set(tries.get() + u32::from(!is_throttled));
                    let may_pass = failure.status().is_none_or(|it| it >= 500)
                        && tries.get() < TRIES_UNTHROTTLED;
                    failure.worth_another_try(is_throttled || may_pass)
                },
            )
        };
        let period = self.give_up.saturating_duration_since(Instant::now());
        let body = ros_signal::retry(period, TRY_LIMIT, &attempt).await.map_err(|given_up| {
            // A wrong signature is answered with all that was signed, which has the token.
            let said =
                |name| text::one_line(&mask.apply_to_log(&field(given_up.last(), name)), 200);
            match said("Code") {
                code if code.is_empty() => failed(given_up.last()),
                code => Refusal { action, code, message: said("Message") },
            }
        })?;
        let reply = serde_json::from_slice(&body).ok().filter(Value::is_object);
        reply.ok_or_else(|| failed(&"the answer is not the API's JSON"))
    }

    /// Each try needs a time and a nonce of its own.
    fn headers(
        &self,
        url: &Url,
        query: &BTreeMap<String, String>,
        action: &str,
        version: &str,
    ) -> Vec<(&'static str, String)> {
        let port = url.port().map(|it| format!(":{it}")).unwrap_or_default();
        let mut headers = vec![
            ("host", format!("{}{port}", url.host_str().unwrap_or_default())),
            ("x-acs-action", action.into()),
            ("x-acs-content-sha256", digest(b"")),
            ("x-acs-date", jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()),
            ("x-acs-signature-nonce", uuid::Uuid::new_v4().simple().to_string()),
            ("x-acs-version", version.into()),
        ];
        if let Some(Key { id, secret, token }) = &self.key {
            headers.extend(token.clone().map(|it| ("x-acs-security-token", it)));
            headers.sort();
            let pairs = Vec::from_iter(headers.iter().map(|(name, value)| (*name, value.as_str())));
            let signed =
                Signed { method: "POST", path: url.path(), query, headers: &pairs, body: b"" };
            let (names, signature) = (signed.header_names(), hex::encode(signed.signature(secret)));
            headers.push((
                "authorization",
                format!("{ACS3} Credential={id},SignedHeaders={names},Signature={signature}"),
            ));
        }
        headers.push(("accept", "application/json".into()));
        headers
    }
}

/// Of the API's JSON for an error.
fn field(failure: &Failure, name: &str) -> String {
    let body =
        failure.answer.as_ref().and_then(|it| serde_json::from_slice::<Value>(&it.body).ok());
    body.and_then(|it| Some(it[name].as_str()?.to_owned())).unwrap_or_default()
}

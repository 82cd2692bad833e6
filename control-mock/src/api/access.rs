//! Who may use the server. It runs scripts, so no web page and no stranger may.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::request::ApiRequest;
use super::signature::{self, denied};
use super::{AccessKey, Api};
use ros_sim::http::Problem;

/// How far a signed request's time may lie from ours, as at Alibaba Cloud.
const SKEW: SignedDuration = SignedDuration::from_mins(15);

pub(crate) struct Access {
    key: Option<AccessKey>,
    advertised: Option<Authority>,
    /// Those of signed requests that are still fresh, with their times.
    nonces: Mutex<HashMap<String, Timestamp>>,
}

impl Access {
    /// Refuses to be reachable from other machines without a key.
    pub(crate) fn new(
        key: Option<AccessKey>,
        listen: IpAddr,
        advertised: Option<&Uri>,
    ) -> anyhow::Result<Self> {
        let advertised = advertised.and_then(Uri::authority).cloned();
        let local =
            listen.is_loopback() && advertised.as_ref().is_none_or(|it| is_loopback(it.host()));
        anyhow::ensure!(
            local || key.is_some(),
            "ros-mock runs scripts, so any address but loopback needs --access-key ID:SECRET (or ROS_MOCK_ACCESS_KEY)"
        );
        Ok(Self { key, advertised, nonces: Mutex::default() })
    }

    /// A 401, unless the request has the key as its user name and password, or there is no key.
    pub(super) fn challenge(&self, headers: &HeaderMap) -> Option<Response> {
        let AccessKey { id, secret } = self.key.as_ref()?;
        let given = text(headers, "authorization")
            .and_then(|it| BASE64_STANDARD.decode(it.strip_prefix("Basic ")?).ok());
        let right =
            given.is_some_and(|given| given.ct_eq(format!("{id}:{secret}").as_bytes()).into());
        let problem = Problem::new(
            StatusCode::UNAUTHORIZED,
            "Unauthorized",
            "Give the access key's id and secret by Basic authentication.",
        );
        // A browser would hold a page's refresh back until someone typed a key, and the page could not say why.
        let is_a_refresh =
            headers.contains_key("x-refresh") && headers.contains_key(header::AUTHORIZATION);
        let challenge =
            (!is_a_refresh).then_some([(header::WWW_AUTHENTICATE, "Basic realm=\"ros-mock\"")]);
        (!right).then(|| (challenge, problem).into_response())
    }

    pub(super) fn check_call(&self, request: &ApiRequest) -> Result<(), Problem> {
        // An image or a link on any site could otherwise make a GET, which carries no Origin.
        if request
            .header("sec-fetch-site")
            .is_some_and(|site| !matches!(site, "same-origin" | "none"))
        {
            return Err(Problem::forbidden("Another site may not call this API."));
        }
        let Some(key) = &self.key else { return Ok(()) };
        let stamp = signature::verify(request, key)?;
        let now = Timestamp::now();
        let fresh = |time: &Timestamp| now.duration_since(*time).abs() <= SKEW;
        let time = stamp.time.parse().ok().filter(fresh);
        let time = time.ok_or_else(|| {
            denied("InvalidTimeStamp.Expired", "The request's time is over 15 minutes from ours.")
        })?;
        let mut nonces = self.nonces.lock();
        // Only when the table would grow, so that the cost of a request stays constant.
        if nonces.len() == nonces.capacity() {
            nonces.retain(|_, time| fresh(time));
        }
        match nonces.insert(stamp.nonce.to_owned(), time) {
            Some(_) => Err(denied("SignatureNonceUsed", "This request has been made before.")),
            None => Ok(()),
        }
    }

    /// A name that is not ours means that some site has pointed its own name at us.
    fn knows(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        is_loopback(name)
            || self.key.is_some() && address(name).is_some()
            || self.advertised.as_ref().is_some_and(|it| it.host().eq_ignore_ascii_case(name))
    }
}

pub(super) async fn refuse_foreign(
    State(api): State<Arc<Api>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let host = text(request.headers(), "host").unwrap_or_default();
    if !api.access.knows(host) {
        let message = "The Host header does not name this server. Name it with --advertise.";
        return Err(Problem::forbidden(message));
    }
    let own = |origin: &str| {
        origin == host || api.access.advertised.as_ref().is_some_and(|it| it == origin)
    };
    let origin = request.headers().get(header::ORIGIN).map(|it| it.to_str().unwrap_or_default());
    if origin.is_some_and(|origin| !origin.split_once("://").is_some_and(|(_, rest)| own(rest))) {
        return Err(Problem::forbidden("Requests from another Origin are refused."));
    }
    Ok(next.run(request).await)
}

pub(super) async fn require_key(
    State(api): State<Arc<Api>>,
    request: Request,
    next: Next,
) -> Response {
    match api.access.challenge(request.headers()) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(host: &str) -> bool {
    address(host)
        .map_or_else(|| host.eq_ignore_ascii_case("localhost"), |address| address.is_loopback())
}

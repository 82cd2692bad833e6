//! One HTTP try, and what its failure means for the next.

use std::error::Error;
use std::io;
use std::path::Path;
use std::time::Duration;

pub use reqwest::{Method, RequestBuilder, Url};
use reqwest::{Response, StatusCode};
use ros_clock::duration;
use rustls::CertificateError;
use serde::{Deserialize, Serialize};

use super::proxy::ProxyChoice;
use super::url::host_and_port;
pub use super::url::parse_url;
use super::{Answer, InputError, Mask, read_input, text, tls};
use crate::MAX_BODY;

/// How much of a refusal is read, in bytes, and how much is shown, in characters.
const REFUSAL_READ: usize = 16 * 1024;
const REFUSAL_SHOWN: usize = 400;

/// How to reach a server. By default: with the usual roots, by way of any proxy in the environment.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Route {
    #[serde(flatten)]
    pub(super) proxy: ProxyChoice,
    /// In PEM.
    pub(super) certificates: Option<String>,
    #[serde(skip)]
    pub(super) insecure: bool,
}

impl Route {
    /// A route that never takes a proxy.
    pub fn direct() -> Self {
        Self { proxy: ProxyChoice { proxy: None, bypass: Some("*".into()) }, ..Self::default() }
    }

    /// The default route, which also trusts the certificates in the PEM file `cacert`.
    pub fn trusting(cacert: Option<&Path>) -> Result<Self, InputError> {
        let pem = cacert.map(|path| read_input(path, 4 * MAX_BODY)).transpose()?;
        Ok(Self { certificates: pem.map(|pem| text::clean(&pem)), ..Self::default() })
    }
}

/// A client for one server. It follows no redirect, and looks the name up afresh on each try.
pub struct Client {
    inner: reqwest::Client,
    /// The host, and any proxy, as messages name them.
    peer: String,
    mask: Mask,
}

/// Why one try failed. Its text names the stage, the host and what the server said.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    message: String,
    /// What the server answered, if it did.
    pub answer: Option<Box<Answer>>,
    /// Whether another try could end differently.
    pub(super) transient: bool,
    /// Whether the server may have acted on the request.
    pub may_have_arrived: bool,
}

impl Failure {
    pub fn status(&self) -> Option<u16> {
        self.answer.as_ref().map(|answer| answer.status)
    }

    /// For a caller that knows its server better than the status does.
    #[must_use]
    pub fn worth_another_try(self, transient: bool) -> Self {
        Self { transient, ..self }
    }

    /// How long the server has asked us to stay away.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let value = self.answer.as_ref()?.header("Retry-After")?;
        let until_a_date =
            || httpdate::parse_http_date(value).ok()?.duration_since(ros_clock::wall()).ok();
        value.parse().map(Duration::from_secs).ok().or_else(until_a_date)
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        let message = error.to_string();
        Self { message, answer: None, transient: false, may_have_arrived: false }
    }
}

impl Client {
    /// A client for the server of `url`. Whatever `mask` holds stays out of its messages.
    pub fn new(
        url: &Url,
        route: &Route,
        connect_limit: Duration,
        mask: Mask,
    ) -> Result<Self, InputError> {
        let mut peer = host_and_port(url);
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls::config(route.certificates.as_deref(), route.insecure)?)
            .user_agent(concat!("ros-notify/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .http1_title_case_headers()
            .pool_max_idle_per_host(0)
            .connect_timeout(connect_limit)
            .no_proxy();
        let proxy = route.proxy.clone().or_environment(url).resolve(url)?;
        // ROS gives an address, and then there is no look-up to prepare for.
        if url.domain().is_some() || proxy.is_some() {
            super::system::prepare_name_lookups();
        }
        let bad_proxy = |error| InputError::Proxy(root_cause(&error));
        if let Some(proxy) = proxy {
            peer = format!("{peer} (through the proxy {})", host_and_port(&proxy));
            builder = builder.proxy(reqwest::Proxy::all(proxy).map_err(bad_proxy)?);
        }
        let inner = builder.build().map_err(bad_proxy)?;
        Ok(Self { inner, peer, mask })
    }

    /// The server, as messages name it.
    pub(super) fn peer(&self) -> &str {
        &self.peer
    }

    pub fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.inner.request(method, url.clone())
    }

    /// One try, within `limit`, whose status alone decides: a 2xx with a broken body is a success.
    pub async fn send(&self, request: RequestBuilder, limit: Duration) -> Result<Answer, Failure> {
        Ok(Answer::read(self.begin(request, limit).await?, MAX_BODY).await.0)
    }

    /// One try, within `limit`, for a whole body of at most `max_bytes`.
    pub async fn fetch(
        &self,
        request: RequestBuilder,
        limit: Duration,
        max_bytes: usize,
    ) -> Result<Vec<u8>, Failure> {
        let response = self.begin(request, limit).await?;
        let (Answer { body, .. }, end) = Answer::read(response, max_bytes).await;
        end.map_err(|error| self.broken(error, limit))?;
        if body.len() > max_bytes {
            let message = format!("{} answered with more than {max_bytes} bytes", self.peer);
            return Err(Failure { transient: false, ..self.failure(&message, true) });
        }
        Ok(body)
    }

    async fn begin(&self, request: RequestBuilder, limit: Duration) -> Result<Response, Failure> {
        let response = request.timeout(limit).send().await.map_err(|e| self.broken(e, limit))?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.refusal(response).await)
        }
    }

    async fn refusal(&self, response: Response) -> Failure {
        let status = response.status();
        let (answer, _) = Answer::read(response, REFUSAL_READ).await;
        let said = self.mask.apply_to_log(&text::clean(&answer.body));
        let said = text::one_line(&said, REFUSAL_SHOWN);
        let colon = if said.is_empty() { "" } else { ": " };
        let hint = match status.as_u16() {
            300..400 => " (redirects are not followed)",
            403 => " (has it expired, or was its URL changed?)",
            404 | 410 => " (has the stack been deleted or rolled back?)",
            _ => "",
        };
        let message = format!("{} answered HTTP {status}{colon}{said}{hint}", self.peer);
        Failure {
            answer: Some(Box::new(answer)),
            transient: matches!(status.as_u16(), 408 | 429 | 500..600),
            ..self.failure(&message, may_have_acted(status.as_u16()))
        }
    }

    fn broken(&self, error: reqwest::Error, limit: Duration) -> Failure {
        let error = error.without_url();
        let (peer, cause) = (&self.peer, root_cause(&error));
        if let Some(tls) = tls_error(&error).filter(|_| error.is_connect()) {
            let (transient, hint) = judge_tls(tls);
            let message = format!("TLS with {peer} failed: {tls}{hint}");
            return Failure { transient, ..self.failure(&message, false) };
        }
        let message = if error.is_dns() {
            format!("the DNS look-up for {peer} failed: {cause}")
        } else if error.is_connect() && error.is_timeout() {
            format!("cannot connect to {peer}: timed out")
        } else if error.is_connect() {
            format!("cannot connect to {peer}: {cause}")
        } else if error.is_timeout() {
            format!("timed out after {} waiting for an answer from {peer}", duration::show(limit))
        } else {
            format!("the connection to {peer} broke before its answer: {cause}")
        };
        Failure { transient: !error.is_builder(), ..self.failure(&message, !error.is_connect()) }
    }

    fn failure(&self, message: &str, may_have_arrived: bool) -> Failure {
        let message = self.mask.apply(message);
        Failure { message, answer: None, transient: true, may_have_arrived }
    }
}

/// A gateway's 502 or 504, or a 500, can follow a request that was carried out.
pub fn may_have_acted(status: u16) -> bool {
    status >= 500 && status != StatusCode::SERVICE_UNAVAILABLE
}

/// Whether another handshake could succeed, and a hint.
fn judge_tls(error: &rustls::Error) -> (bool, &'static str) {
    use CertificateError::{NotValidYet, NotValidYetContext, UnknownIssuer};
    use rustls::Error::{InvalidCertificate, InvalidMessage};
    match error {
        InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => {
            (true, " (is this host's clock set yet?)")
        }
        InvalidCertificate(UnknownIssuer) => (false, " (name its issuer with --cacert)"),
        InvalidCertificate(_) => (false, ""),
        InvalidMessage(_) => (false, " (does the server speak plain HTTP?)"),
        _ => (true, ""),
    }
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // An io::Error leaves the error that it wraps out of the chain of sources.
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

fn tls_error(error: &reqwest::Error) -> Option<&rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

//! A handle, with all that the user has said about how to signal it.

use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

use ring::rand::SecureRandom;
use ros_clock::duration;
use serde::{Deserialize, Serialize};

use super::http::{Client, Failure, Method, Route, Url, parse_url};
use super::proxy::ProxyChoice;
use super::retry::{IfUnsure, retry_with};
use super::{Answer, Body, Handle, InputError, Mask, Protocol, Undelivered, handle, text};
use crate::{Signal, Status};

const TRY_TIMEOUT: Duration = Duration::from_secs(15);
/// ROS's limit on the length of an id.
const MAX_ID: usize = 64;

/// The options that ros-notify and ros-agent share. Each is global, so it may stand before or
/// after a subcommand.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Delivery", about = None, long_about = None)]
pub struct DestinationArgs {
    /// A URL, a whole CurlCli, WindowsCurlCli or PowerShellCurlCli, or @FILE holding one
    #[arg(long, global = true, env = "ROS_HANDLE", hide_env_values = true)]
    pub handle: Option<String>,
    /// One more header, as 'Name: value'
    #[arg(short = 'H', long, global = true)]
    header: Vec<String>,
    /// The signal's id; signals that share one count once
    #[arg(long, global = true, conflicts_with = "no_id", value_parser = parse_id)]
    id: Option<String>,
    /// Send no id, so that ROS numbers the signal
    #[arg(long, global = true)]
    no_id: bool,
    /// How long to keep trying [default: 10m, or 12h for the agent]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::parse)]
    retry_for: Option<Duration>,
    /// The limit on each try [default: 15s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::parse_positive)]
    try_timeout: Option<Duration>,
    /// Retry a SUCCESS that has no id and may already have arrived, though it could count twice
    #[arg(long, global = true, conflicts_with = "stop_if_unsure")]
    retry_if_unsure: bool,
    /// Do not retry even a FAILURE that has no id and may already have arrived
    #[arg(long, global = true)]
    stop_if_unsure: bool,
    /// Also trust the certificates in this PEM file
    #[arg(long, global = true, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// A proxy, in place of http_proxy or https_proxy
    #[arg(long, global = true, value_name = "URL")]
    proxy: Option<String>,
    /// Hosts that bypass the proxy, in place of no_proxy
    #[arg(long, global = true, value_name = "HOSTS")]
    noproxy: Option<String>,
    /// The service behind the handle [default: ros]
    #[arg(long, global = true, ignore_case = true)]
    protocol: Option<Protocol>,
}

fn parse_id(id: &str) -> Result<String, String> {
    let fits = (1..=MAX_ID).contains(&id.chars().count());
    fits.then(|| id.to_owned()).ok_or_else(|| format!("an id has 1 to {MAX_ID} characters"))
}

impl DestinationArgs {
    /// Checks the options for `handle`. `retry_for` is the program's own default.
    pub fn resolve(
        &self,
        mut handle: Handle,
        retry_for: Duration,
    ) -> Result<Destination, InputError> {
        self.header.iter().try_for_each(|header| handle.set_header(header))?;
        let protocol = self.protocol.filter(|_| !handle.is_swift()).unwrap_or_default();
        if protocol == Protocol::Cfn && self.no_id {
            return Err(InputError::Signal("CloudFormation needs an id: leave --no-id out".into()));
        }
        let proxy = ProxyChoice { proxy: self.proxy.clone(), bypass: self.noproxy.clone() };
        let proxy = proxy.or_environment(&url_of(&handle)?);
        let destination = Destination {
            route: Route { proxy, ..Route::trusting(self.cacert.as_deref())? },
            handle,
            protocol,
            id: self.id.clone().or_else(|| (!self.no_id).then(fresh_id)),
            id_is_given: self.id.is_some(),
            retry_for: self.retry_for.unwrap_or(retry_for),
            try_timeout: self.try_timeout.unwrap_or(TRY_TIMEOUT),
            stop_if_unsure: self.stop_if_unsure,
            retry_if_unsure: self.retry_if_unsure,
        };
        // A bad proxy or certificate must show now, not after an hour's script.
        destination.client()?;
        if destination.handle.insecure {
            tracing::warn!("the handle says --insecure, so the server's identity is not checked");
        }
        Ok(destination)
    }
}

/// Where one signal goes, under which id, and how hard to try. It holds secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Destination {
    pub handle: Handle,
    pub retry_for: Duration,
    protocol: Protocol,
    route: Route,
    /// Chosen once, so that every copy of the signal counts as the same one.
    id: Option<String>,
    id_is_given: bool,
    try_timeout: Duration,
    stop_if_unsure: bool,
    #[serde(default)]
    retry_if_unsure: bool,
}

/// One try at sending a body. Nothing happens until `sending` is awaited.
pub struct Try<'a> {
    /// Whether the body must not be sent again once it may have arrived.
    pub is_sent_once: bool,
    pub sending: Pin<Box<dyn Future<Output = Result<Answer, Failure>> + 'a>>,
}

impl Destination {
    /// Whether the signals that we compose have an id.
    pub fn has_id(&self) -> bool {
        self.id.is_some()
    }

    /// Acts as `--no-id` would, unless the user chose an id or the service needs one.
    pub fn prefer_no_id(&mut self) {
        if !self.id_is_given && self.protocol == Protocol::Ros {
            self.id = None;
        }
    }

    /// The body for `signal`, under our id and with the secrets of `mask` masked, and whether
    /// the text of a FAILURE had to be cut to fit.
    pub fn compose(&self, signal: Signal, mask: &Mask) -> Result<(Body, bool), InputError> {
        Body::compose(Signal { id: self.id.clone(), ..signal }, self.protocol, mask)
    }

    /// Checks a body that the user wrote. For ROS it gains an id only if the user gave one.
    pub fn verbatim(&self, bytes: &[u8]) -> Result<Body, InputError> {
        let given_id = self.id.as_deref().filter(|_| self.id_is_given);
        match self.protocol {
            Protocol::Ros if self.handle.is_swift() => Body::in_heats_case(bytes, given_id),
            Protocol::Ros => Body::verbatim(bytes, given_id),
            Protocol::Cfn => Body::translated(bytes, self.id.clone().unwrap_or_else(fresh_id)),
        }
    }

    /// Whether `body` must not be sent again once it may have arrived.
    pub fn is_sent_once(&self, body: &Body) -> bool {
        self.if_unsure(body) == IfUnsure::Stop
    }

    fn if_unsure(&self, body: &Body) -> IfUnsure {
        // A FAILURE is not counted, so a second one changes no verdict.
        if body.has_id || body.status == Status::Failure && !self.stop_if_unsure {
            IfUnsure::Retry
        } else if self.retry_if_unsure {
            IfUnsure::Warn
        } else {
            IfUnsure::Stop
        }
    }

    /// Sends `body` until it is taken, refused or out of time, and returns the server's answer.
    pub async fn deliver(&self, body: &Body) -> Result<Answer, Undelivered> {
        self.deliver_by(body, &async |one: Try<'_>| one.sending.await).await
    }

    /// [`Self::deliver`], where `make` carries out each try.
    pub async fn deliver_by(
        &self,
        body: &Body,
        make: &impl AsyncFn(Try<'_>) -> Result<Answer, Failure>,
    ) -> Result<Answer, Undelivered> {
        let (client, url) = self.client().map_err(|error| Undelivered::Hopeless(error.into()))?;
        let attempt = |limit| {
            let is_put = self.protocol == Protocol::Cfn || self.handle.is_swift();
            let method = if is_put { Method::PUT } else { Method::POST };
            let request = client.request(method, &url).body(body.json.clone());
            let request = self.headers(body).fold(request, |all, (k, v)| all.header(k, v));
            let sending = Box::pin(client.send(request, limit));
            make(Try { is_sent_once: self.is_sent_once(body), sending })
        };
        let if_unsure = self.if_unsure(body);
        let answer = retry_with(self.retry_for, self.try_timeout, if_unsure, attempt).await?;
        tracing::info!("{} delivered to {}", body.status, client.peer());
        Ok(answer)
    }

    /// Has `deliver` send each of `bodies`, even after one has failed, and returns the first error.
    /// If the server refuses a SUCCESS for its content, a FAILURE says so, or the stack would wait.
    pub async fn deliver_all(
        &self,
        bodies: &[Body],
        deliver: impl AsyncFn(&Body) -> Result<Answer, Undelivered>,
    ) -> Result<(), Undelivered> {
        let mut result = Ok(());
        for body in bodies {
            let Err(error) = deliver(body).await else { continue };
            if body.status == Status::Success && matches!(error.last().status(), Some(400 | 413)) {
                let size = body.json.len();
                let reason = format!("{}: its SUCCESS of {size} bytes was {error}", host_name());
                let failure = self.failure(&reason, &reason, &Mask::default());
                deliver(&failure).await.map_or_else(|error| tracing::error!("{error}"), drop);
            }
            result = result.and(Err(error));
        }
        result
    }

    /// The body of a FAILURE, with its text masked and cut to fit.
    pub fn failure(&self, reason: &str, data: &str, mask: &Mask) -> Body {
        let signal = Signal {
            reason: Some(reason.into()),
            data: data.into(),
            ..Signal::new(Status::Failure)
        };
        self.compose(signal, mask).expect("the text of a FAILURE can always be cut to fit").0
    }

    fn headers(&self, body: &Body) -> impl Iterator<Item = (&str, &str)> {
        let own = self.handle.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let is_type = |name: &str| name.eq_ignore_ascii_case("content-type");
        let default = (!own.clone().any(|(name, _)| is_type(name)))
            .then_some(("Content-Type", "application/json"));
        // Some servers answer 411 to a POST that does not say that it is empty.
        let length = body.json.is_empty().then_some(("Content-Length", "0"));
        // A presigned S3 URL is signed for a request that has no Content-Type.
        let signed_without_type = self.protocol == Protocol::Cfn;
        own.chain(default).chain(length).filter(move |(name, value)| {
            !(value.is_empty() || signed_without_type && is_type(name))
        })
    }

    fn client(&self) -> Result<(Client, Url), InputError> {
        let url = url_of(&self.handle)?;
        let route = Route { insecure: self.handle.insecure, ..self.route.clone() };
        // Connecting gets less than the whole try, so that its timeout can be told from a lost
        // answer: only after the latter can the signal have arrived.
        let client = Client::new(&url, &route, self.try_timeout * 2 / 3, self.handle.mask())?;
        Ok((client, url))
    }
}

fn url_of(handle: &Handle) -> Result<Url, InputError> {
    parse_url(&handle.url).ok_or_else(|| InputError::Handle("its URL is not valid".into()))
}

/// This host's name.
pub fn host_name() -> String {
    text::one_line(&super::system::host_name(), MAX_ID)
}

/// Twelve random hexadecimal digits.
pub fn random_hex() -> String {
    let mut bytes = [0; 6];
    ring::rand::SystemRandom::new().fill(&mut bytes).expect("the kernel gives random bytes");
    handle::hex(&bytes)
}

/// The host's name shows who signalled. It is not enough alone: clones of an image can share it.
fn fresh_id() -> String {
    let host = host_name();
    let plain = host.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '-').take(40);
    format!("{}-{}", plain.collect::<String>(), random_hex())
}

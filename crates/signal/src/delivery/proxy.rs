//! Chooses a proxy by curl's rules, which are not reqwest's.

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::InputError;

const DEFAULT_PORT: u16 = 1080;

/// The proxy for one URL, and the hosts that bypass it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ProxyChoice {
    pub(super) proxy: Option<String>,
    pub(super) bypass: Option<String>,
}

impl ProxyChoice {
    /// Fills in from the environment what is not yet chosen.
    pub(super) fn or_environment(self, url: &Url) -> Self {
        // Lower case wins. HTTP_PROXY is never read, because CGI sets it from a request's header.
        let names: &[&str] = match url.scheme() {
            "https" => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
            _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
        };
        Self {
            proxy: self.proxy.or_else(|| first_set(names)),
            bypass: self.bypass.or_else(|| first_set(&["no_proxy", "NO_PROXY"])),
        }
    }

    /// The proxy's URL, unless requests for `target` go direct.
    pub(super) fn resolve(&self, target: &Url) -> Result<Option<Url>, InputError> {
        let Some(proxy) =
            self.proxy.as_deref().filter(|it| !it.is_empty() && !self.bypasses(target))
        else {
            return Ok(None);
        };
        let (scheme, rest) = proxy.split_once("://").unwrap_or(("http", proxy));
        // The text may hold a password, so no message repeats it.
        let bad = || InputError::Proxy("it must be an http:// or https:// URL".into());
        let mut url = super::url::parse_url(&format!("{scheme}://{rest}")).ok_or_else(bad)?;
        // The parsed URL cannot tell port 80 from none.
        let port = rest.split('/').next().and_then(|authority| authority.rsplit_once(':'));
        if url.scheme() == "http" && port.is_none_or(|(_, port)| port.parse::<u16>().is_err()) {
            url.set_port(Some(DEFAULT_PORT)).map_err(|()| bad())?;
        }
        Ok(Some(url))
    }

    fn bypasses(&self, target: &Url) -> bool {
        let list = self.bypass.as_deref().unwrap_or_default().trim().replace(' ', ",");
        let matcher = Matcher::builder().all("http://proxy").no(&list).build();
        let origin = target.origin().ascii_serialization().parse();
        list == "*" || origin.is_ok_and(|origin| matcher.intercept(&origin).is_none())
    }
}

fn first_set(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

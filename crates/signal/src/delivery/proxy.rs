//! Chooses a proxy by curl's rules, which are not reqwest's.

use reqwest::{NoProxy, Proxy, Url};
use serde::{Deserialize, Serialize};

use super::InputError;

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

    /// The proxy's URL and its settings, unless requests go direct.
    pub(super) fn resolve(&self) -> Result<Option<(Url, Proxy)>, InputError> {
        let bypass = self.bypass.as_deref().unwrap_or_default().trim();
        let Some(proxy) = self.proxy.as_deref().filter(|p| !p.is_empty() && bypass != "*") else {
            return Ok(None);
        };
        let scheme = if proxy.contains("://") { "" } else { "http://" };
        // The text may hold a password, so no message repeats it.
        let bad = || InputError::Proxy("it must be an http:// or https:// URL".into());
        let url = super::http::parse_url(&format!("{scheme}{proxy}")).ok_or_else(bad)?;
        let bypass = bypass.split([',', ' ']).filter(|host| !host.is_empty()).collect::<Vec<_>>();
        let proxy = Proxy::all(url.clone()).map_err(|_| bad())?;
        Ok(Some((url, proxy.no_proxy(NoProxy::from_string(&bypass.join(","))))))
    }
}

fn first_set(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

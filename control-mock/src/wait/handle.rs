//! A handle's signed URL, and the attributes that wrap it.

use std::fmt;

use hmac::{Hmac, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha1::Sha1;

use crate::time::{Millis, SECOND};

pub(crate) const SIGNAL_PATH: &str = "/waitcondition";

/// In seconds: what the one published URL shows, a little above the longest Timeout.
const LIFETIME: u64 = 12 * 3600 + 81;

/// CurlCli leaves its URL unquoted, so nothing that a shell would read may stay in it.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// What a handle's URL says: its query.
#[derive(Deserialize)]
pub(crate) struct Claim {
    stackname: String,
    pub stackid: String,
    pub resource: String,
    expire: u64,
    signature: String,
}

impl Claim {
    pub(crate) fn expired(&self, now: Millis) -> bool {
        now / SECOND >= self.expire
    }
}

/// Makes and checks the URLs of one control plane.
#[derive(Clone)]
pub(crate) struct Signer {
    base: String,
    keyed: Hmac<Sha1>,
}

impl Signer {
    /// `base` is the address at which hosts reach the control plane.
    pub(crate) fn new(base: &str, key: &str) -> Self {
        let keyed = Hmac::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        Self { base: base.trim_end_matches('/').to_owned(), keyed }
    }

    pub(crate) fn base(&self) -> &str {
        &self.base
    }

    /// The same key, at the address that simulated hosts use.
    pub(crate) fn on_loopback(&self, port: u16) -> Self {
        Self { base: format!("http://127.0.0.1:{port}"), ..self.clone() }
    }

    pub(crate) fn issue(&self, name: &str, id: &str, resource: &str, now: Millis) -> HandleUrl {
        let expire = now / SECOND + LIFETIME;
        let signature = hex::encode(self.mac(name, id, resource, expire).finalize().into_bytes());
        let [name, resource] = [name, resource].map(|text| utf8_percent_encode(text, ESCAPED));
        let url = format!(
            "{}{SIGNAL_PATH}?stackname={name}&stackid={id}&resource={resource}&expire={expire}&signature={signature}",
            self.base
        );
        HandleUrl { url, signature, expires: expire * SECOND }
    }

    pub(crate) fn issued(&self, claim: &Claim) -> bool {
        let mac = self.mac(&claim.stackname, &claim.stackid, &claim.resource, claim.expire);
        hex::decode(&claim.signature).is_ok_and(|signature| mac.verify_slice(&signature).is_ok())
    }

    fn mac(&self, name: &str, id: &str, resource: &str, expire: u64) -> Hmac<Sha1> {
        let mut mac = self.keyed.clone();
        for field in [name, id, resource] {
            // With its length, so that no two claims sign the same bytes.
            mac.update(&(field.len() as u64).to_be_bytes());
            mac.update(field.as_bytes());
        }
        mac.chain_update(expire.to_be_bytes())
    }
}

/// Whoever holds this can signal the handle.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HandleUrl {
    pub url: String,
    pub signature: String,
    pub expires: Millis,
}

impl fmt::Debug for HandleUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("HandleUrl(***)")
    }
}

impl HandleUrl {
    pub(crate) const ATTRIBUTES: [&str; 5] =
        ["CurlCli", "WindowsCurlCli", "PowerShellCurlCli", "URL", "Headers"];

    /// What `wait` and `boot` set for their scripts.
    pub(crate) fn variables(&self, region: &str) -> [(String, String); 2] {
        [("ROS_HANDLE".into(), self.curl_cli(region)), ("ROS_HANDLE_URL".into(), self.url.clone())]
    }

    fn curl_cli(&self, region: &str) -> String {
        let headers = headers(region).map(|(name, value)| format!("-H '{name}: {value}'"));
        format!("curl -i -X POST {} {}", headers.join(" "), self.url.replace('&', "\\&"))
    }

    pub(crate) fn attribute(&self, name: &str, region: &str) -> Option<Value> {
        let (url, headers) = (&self.url, headers(region));
        Some(match name {
            "CurlCli" => json!(self.curl_cli(region)),
            "WindowsCurlCli" => {
                let headers = headers.map(|(name, value)| format!("-H \"{name}: {value}\""));
                json!(format!("curl -i -X POST {} \"{url}\"", headers.join(" ")))
            }
            "PowerShellCurlCli" => {
                let headers = headers.map(|(name, value)| format!("\"{name}\"=\"{value}\""));
                json!(format!(
                    "curl -Uri \"{url}\" -Method Post -Headers @{{{}}}",
                    headers.join("; ")
                ))
            }
            "URL" => json!(url),
            "Headers" => headers.into_iter().collect(),
            _ => return None,
        })
    }
}

fn headers(region: &str) -> [(&str, &str); 3] {
    let json = "application/json";
    [("Content-Type", json), ("Accept", json), ("x-acs-region-id", region)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(url: &str) -> Claim {
        serde_urlencoded::from_str(url.split_once('?').unwrap().1).unwrap()
    }

    #[test]
    fn a_url_is_good_for_its_own_handle_until_it_expires() {
        let signer = Signer::new("http://127.0.0.1:1/", "key");
        let handle = signer.issue("web", "id", "Handle[0]", 5 * SECOND);
        let good = claim(&handle.url);
        assert!(signer.issued(&good));
        assert_eq!(good.resource, "Handle[0]");
        assert!(!good.expired(handle.expires - 1) && good.expired(handle.expires));

        for (from, to) in
            [("web", "www"), ("=id", "=di"), ("%5B0", "%5B1"), ("expire=", "expire=9")]
        {
            assert!(!signer.issued(&claim(&handle.url.replace(from, to))), "{from}");
        }
        assert!(!Signer::new("http://127.0.0.1:1", "other").issued(&good));
    }

    #[test]
    fn attributes_have_the_documented_shapes() {
        let handle =
            HandleUrl { url: "http://h/?a=1&b=2".into(), signature: "2".into(), expires: 0 };
        let expected = [
            json!(
                r"curl -i -X POST -H 'Content-Type: application/json' -H 'Accept: application/json' -H 'x-acs-region-id: R' http://h/?a=1\&b=2"
            ),
            json!(
                r#"curl -i -X POST -H "Content-Type: application/json" -H "Accept: application/json" -H "x-acs-region-id: R" "http://h/?a=1&b=2""#
            ),
            json!(
                r#"curl -Uri "http://h/?a=1&b=2" -Method Post -Headers @{"Content-Type"="application/json"; "Accept"="application/json"; "x-acs-region-id"="R"}"#
            ),
            json!("http://h/?a=1&b=2"),
            json!({"Content-Type": "application/json", "Accept": "application/json", "x-acs-region-id": "R"}),
        ];
        assert_eq!(
            HandleUrl::ATTRIBUTES.map(|name| handle.attribute(name, "R").unwrap()),
            expected
        );
    }
}

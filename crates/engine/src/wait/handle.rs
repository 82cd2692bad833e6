//! A handle's signed URL.

use hmac::{Hmac, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use sha1::Sha1;

use ros_model::ResourcePath;
use ros_model::time::{Millis, SECOND};

pub const SIGNAL_PATH: &str = "/waitcondition";
/// With a host's id, it goes before that path in the URLs that an enrolled machine is given.
pub const SENDER_PATH: &str = "/from/";

/// In seconds: what the one published URL shows, a little above the longest Timeout.
const LIFETIME: u64 = 12 * 3600 + 81;

/// CurlCli leaves its URL unquoted, so nothing that a shell would read may stay in it.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// What a handle's URL says: its query.
#[derive(Deserialize)]
pub struct Claim {
    stackname: String,
    pub stackid: String,
    pub resource: ResourcePath,
    expire: u64,
    signature: String,
}

impl Claim {
    pub fn expired(&self, now: Millis) -> bool {
        now / SECOND >= self.expire
    }
}

/// Makes and checks the URLs of one control plane.
#[derive(Clone)]
pub struct Signer {
    base: String,
    simulated_base: String,
    keyed: Hmac<Sha1>,
}

impl Signer {
    /// `base` is the address at which hosts reach the control plane.
    pub fn new(base: &str, key: &str) -> Self {
        let keyed = Hmac::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        let base = base.trim_end_matches('/').to_owned();
        Self { simulated_base: base.clone(), base, keyed }
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    /// The same, where simulated hosts find the control plane at this address.
    #[must_use]
    pub fn with_simulated_address(self, address: std::net::SocketAddrV4) -> Self {
        Self { simulated_base: format!("http://{address}"), ..self }
    }

    /// The one for a stack with simulated hosts, which could not reach any other address.
    pub(crate) fn for_simulated_hosts(&self) -> Self {
        Self { base: self.simulated_base.clone(), ..self.clone() }
    }

    /// What comes before the query in a handle's URL, for an enrolled machine. It names the machine,
    /// since nothing else would tell us who has signalled.
    pub(crate) fn place_for(&self, machine: &str) -> String {
        format!("{}{SENDER_PATH}{machine}{SIGNAL_PATH}", self.base)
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

    pub fn issued(&self, claim: &Claim) -> bool {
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
#[derive(derive_more::Debug, Clone, PartialEq, Serialize, Deserialize)]
#[debug("HandleUrl(***)")]
pub struct HandleUrl {
    pub url: String,
    pub signature: String,
    pub expires: Millis,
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
        assert_eq!(&*good.resource, "Handle[0]");
        assert!(!good.expired(handle.expires - 1) && good.expired(handle.expires));

        for (from, to) in
            [("web", "www"), ("=id", "=di"), ("%5B0", "%5B1"), ("expire=", "expire=9")]
        {
            assert!(!signer.issued(&claim(&handle.url.replace(from, to))), "{from}");
        }
        assert!(!Signer::new("http://127.0.0.1:1", "other").issued(&good));
    }
}

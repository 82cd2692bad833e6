//! ACS3-HMAC-SHA256, for a client that signs and a server that verifies.

use std::collections::BTreeMap;

use hmac::{Hmac, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

pub const ACS3: &str = "ACS3-HMAC-SHA256";

/// RFC 3986's: all but the unreserved characters.
pub const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// All of a request that a signature covers.
pub struct Signed<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: &'a BTreeMap<String, String>,
    /// With their names in lower case, and in order.
    pub headers: &'a [(&'a str, &'a str)],
    pub body: &'a [u8],
}

impl Signed<'_> {
    pub fn header_names(&self) -> String {
        Vec::from_iter(self.headers.iter().map(|(name, _)| *name)).join(";")
    }

    pub fn signature(&self, secret: &str) -> Vec<u8> {
        let headers = self.headers.iter().map(|(name, value)| format!("{name}:{}\n", value.trim()));
        let canonical = [
            self.method,
            self.path,
            &canonical_query(self.query),
            &String::from_iter(headers),
            &self.header_names(),
            &digest(self.body),
        ];
        let mac =
            Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("any length of key will do");
        let text = format!("{ACS3}\n{}", digest(canonical.join("\n").as_bytes()));
        mac.chain_update(text).finalize().into_bytes().to_vec()
    }
}

pub fn canonical_query(parameters: &BTreeMap<String, String>) -> String {
    let pair = |(name, value): (&String, &String)| {
        format!("{}={}", utf8_percent_encode(name, ESCAPED), utf8_percent_encode(value, ESCAPED))
    };
    parameters.iter().map(pair).collect::<Vec<_>>().join("&")
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[test]
fn it_gives_the_signature_of_alibabas_published_example() {
    let image = "win2019_1809_x64_dtc_zh-cn_40G_alibase_20230811.vhd";
    let query =
        [("ImageId", image), ("RegionId", "cn-shanghai")].map(|(a, b)| (a.into(), b.into()));
    let headers = [
        ("host", "ecs.cn-shanghai.aliyuncs.com"),
        ("x-acs-action", "RunInstances"),
        ("x-acs-content-sha256", &digest(b"")),
        ("x-acs-date", "2023-10-26T10:22:32Z"),
        ("x-acs-signature-nonce", "3156853299f313e23d1673dc12e1703d"),
        ("x-acs-version", "2014-05-26"),
    ];
    let request =
        Signed { method: "POST", path: "/", query: &query.into(), headers: &headers, body: b"" };
    assert_eq!(
        hex::encode(request.signature("YourAccessKeySecret")),
        "06563a9e1b43f5dfe96b81484da74bceab24a1d853912eee15083a6f0f3283c0"
    );
}

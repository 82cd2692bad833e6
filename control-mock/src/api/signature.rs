//! Alibaba Cloud's two request signatures: ACS3-HMAC-SHA256 in a header, and HMAC-SHA1 in the parameters.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, Mac};
use percent_encoding::utf8_percent_encode;
use ros_cloud::signature::{self, ACS3, ESCAPED, canonical_query};
use sha1::Sha1;
use subtle::ConstantTimeEq;

use super::AccessKey;
use super::request::ApiRequest;
use ros_sim::http::Problem;

/// What a good signature vouches for, by which a replay is known.
pub(super) struct Stamp<'a> {
    pub time: &'a str,
    pub nonce: &'a str,
}

pub(super) fn verify<'a>(request: &'a ApiRequest, key: &AccessKey) -> Result<Stamp<'a>, Problem> {
    let signed = match request.header("authorization").and_then(|value| value.strip_prefix(ACS3)) {
        Some(fields) => in_header(request, fields, key),
        None => in_parameters(request, key),
    };
    let (id, matches, stamp) = signed.ok_or_else(|| {
        denied("IncompleteSignature", "The request is not signed, or only in part.")
    })?;
    if id != key.id {
        return Err(denied(
            "InvalidAccessKeyId.NotFound",
            "The access key is not the one that ros-mock was given.",
        ));
    }
    matches
        .then_some(stamp)
        .ok_or_else(|| denied("SignatureDoesNotMatch", "The signature does not match."))
}

pub(super) fn denied(code: &'static str, message: &str) -> Problem {
    Problem { code, ..Problem::forbidden(message) }
}

/// The key's id, whether the signature matches, and the stamp.
type Signed<'a> = Option<(&'a str, bool, Stamp<'a>)>;

fn in_header<'a>(request: &'a ApiRequest, fields: &'a str, key: &AccessKey) -> Signed<'a> {
    let field = |name| fields.split(',').find_map(|field| field.trim().strip_prefix(name));
    let names = field("SignedHeaders=")?;
    // A header counts only if it is signed.
    let signed =
        |name: &str| request.header(name).filter(|_| names.split(';').any(|it| it == name));
    if request.header("x-acs-action").is_some() {
        signed("x-acs-action")?;
    }
    let headers: Option<Vec<_>> =
        names.split(';').map(|name| Some((name, request.header(name)?))).collect();
    let covered = signature::Signed {
        method: request.head.method.as_str(),
        path: request.head.uri.path(),
        query: &request.query,
        headers: &headers?,
        body: &request.body.bytes,
    };
    let matches =
        covered.signature(&key.secret).ct_eq(&hex::decode(field("Signature=")?).ok()?).into();
    Some((
        field("Credential=")?,
        matches,
        Stamp { time: signed("x-acs-date")?, nonce: signed("x-acs-signature-nonce")? },
    ))
}

fn in_parameters<'a>(request: &'a ApiRequest, key: &AccessKey) -> Signed<'a> {
    // Or an unsigned header could name the action.
    request.get("Action")?;
    let mut parameters = request.parameters.clone();
    let signature = BASE64_STANDARD.decode(parameters.remove("Signature")?).ok()?;
    let text = format!(
        "{}&%2F&{}",
        request.head.method,
        utf8_percent_encode(&canonical_query(&parameters), ESCAPED)
    );
    let mac = Hmac::<Sha1>::new_from_slice(format!("{}&", key.secret).as_bytes()).ok()?;
    let matches = mac.chain_update(text).verify_slice(&signature).is_ok();
    Some((
        request.get("AccessKeyId")?,
        matches,
        Stamp { time: request.get("Timestamp")?, nonce: request.get("SignatureNonce")? },
    ))
}

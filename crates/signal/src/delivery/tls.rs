//! Whom we trust: the bundled roots, the user's, and the system's.
//!
//! The system's take milliseconds to read and may be missing, so they are read only when a server
//! shows a certificate that the others do not vouch for.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::InputError;

/// A client's settings. `pem` holds more certificates to trust.
pub(super) fn config(pem: Option<&str>, insecure: bool) -> Result<ClientConfig, InputError> {
    #[expect(deprecated, reason = "aws-lc-rs would add 0.5 MB, and 50 ms to the first handshake")]
    let mut provider = rustls::crypto::ring::default_provider();
    // The first group is the one offered, and P-384 would cost the two ends 4 ms between them.
    provider.kx_groups.sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    let provider = Arc::new(provider);
    let own = pem.map(certificates).transpose()?.unwrap_or_default();
    let trust = Trust { own, insecure, algorithms: provider.signature_verification_algorithms };
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trust))
        .with_no_client_auth())
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, InputError> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    match all.map_err(|error| InputError::Certificates(error.to_string()))? {
        none if none.is_empty() => Err(InputError::Certificates("no PEM certificate in it".into())),
        all => Ok(all),
    }
}

#[derive(Debug)]
struct Trust {
    own: Vec<CertificateDer<'static>>,
    insecure: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.insecure {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let verify = |mut roots: RootCertStore, more: &[CertificateDer<'static>]| {
            roots.add_parsable_certificates(more.iter().cloned());
            let all = self.algorithms.all;
            match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, all) {
                // `openssl req -x509` marks a self-signed certificate as a CA, and curl takes it
                // if it is itself trusted. webpki has checked the dates before it objects.
                Err(error) if is_a_ca(&error) && more.contains(certificate) => Ok(()),
                Err(error) if is_a_ca(&error) => Err(CertificateError::UnknownIssuer.into()),
                other => other,
            }
        };
        let bundled = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
        match verify(bundled, &self.own) {
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                verify(RootCertStore::empty(), &rustls_native_certs::load_native_certs().certs)
            }
            other => other,
        }?;
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn is_a_ca(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other))
        if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)))
}

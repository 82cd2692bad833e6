//! Whom ros-notify trusts.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::loopback::{Server, ok};
use crate::sh;

/// A server with a self-signed certificate, and a line that writes it to ca.pem and sets the handle.
fn serve(name: &str, change: impl FnOnce(&mut CertificateParams)) -> (Server, String) {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    change(&mut params);
    let key = KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap();
    #[expect(deprecated, reason = "ring is what ros-notify already builds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
    let config = Arc::new(config.unwrap());
    let wrap =
        move |tcp| StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), tcp);
    let server = Server::on(TcpListener::bind("127.0.0.1:0").unwrap(), wrap, |_, _| ok());
    let setup = format!(
        "echo '{}' > ca.pem; ROS_HANDLE=https://127.0.0.1:{}/",
        certificate.pem(),
        server.port
    );
    (server, setup)
}

#[test]
fn a_certificate_needs_cacert_or_the_systems_roots() {
    for is_ca in [IsCa::NoCa, IsCa::Ca(BasicConstraints::Unconstrained)] {
        let (server, setup) = serve("127.0.0.1", |params| params.is_ca = is_ca);
        sh(&server, &format!("{setup}; ros-notify")).exits(4).says("TLS with").says("--cacert");
        assert!(server.requests().is_empty());
        sh(&server, &format!("{setup}; ros-notify --cacert ca.pem")).exits(0);
        sh(&server, &format!("{setup}; SSL_CERT_FILE=ca.pem ros-notify")).exits(0);
        sh(&server, &format!("{setup}; ros-notify curl --insecure $ROS_HANDLE"))
            .exits(0)
            .says("not checked");
    }
}

#[test]
fn a_trusted_certificate_must_still_fit_the_name_and_the_date() {
    for is_ca in [IsCa::NoCa, IsCa::Ca(BasicConstraints::Unconstrained)] {
        let (server, setup) = serve("other.test", |params| params.is_ca = is_ca);
        sh(&server, &format!("{setup}; ros-notify --cacert ca.pem"))
            .exits(4)
            .says("not valid for name");
        let (server, setup) = serve("127.0.0.1", |params| {
            (params.is_ca, params.not_after) = (is_ca, rcgen::date_time_ymd(2001, 1, 1));
        });
        sh(&server, &format!("{setup}; ros-notify --cacert ca.pem")).exits(4).says("expired");
    }
}

#[test]
fn a_certificate_that_is_not_valid_yet_is_retried_until_it_is() {
    let valid_from = UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(3);
    let (server, setup) = serve("127.0.0.1", |params| {
        params.not_before = rcgen::date_time_ymd(1970, 1, 1) + valid_from;
    });
    sh(&server, &format!("{setup}; ros-notify send --cacert ca.pem")).exits(0);
    assert!(UNIX_EPOCH.elapsed().unwrap().as_secs() >= valid_from.as_secs());
    server.only("SUCCESS", "");
}

#[test]
fn the_wrapper_sends_what_its_script_could_not_for_lack_of_the_certificate() {
    let (server, setup) = serve("127.0.0.1", |_| {});
    let run = "ros-notify run --cacert ca.pem sh -c 'ros-notify send --reason mine; :'";
    sh(&server, &format!("{setup}; {run}")).exits(0);
    server.only("SUCCESS", "mine");
}

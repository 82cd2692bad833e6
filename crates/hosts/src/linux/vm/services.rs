//! What a virtual machine can connect to: the control plane, and our stand-in for its metadata.
//!
//! QEMU starts [`relay`] for each connection, which joins it to a socket in the host's private folder.
//! A port on loopback would show the user data to every user of this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, Uri};
use axum::serve::Listener;
use ros_link::link::ToVm;
use tokio::net::{UnixListener, UnixStream};

use super::link::Link;

pub(super) const RELAY_FLAG: &str = "--vm-relay";
const FLUSH_PATIENCE: Duration = Duration::from_secs(3);

/// Plays the relay, if the arguments ask for it.
pub(crate) fn relay() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|flag| flag == RELAY_FLAG)?;
    let socket = arguments.next()?;
    let join = || -> io::Result<u64> {
        let service = std::os::unix::net::UnixStream::connect(socket)?;
        let mut to_service = service.try_clone()?;
        std::thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut to_service);
            to_service.shutdown(std::net::Shutdown::Write)
        });
        // Rust's own stdout would hold back a line that has no end.
        io::copy(&mut &service, &mut File::from(io::stdout().as_fd().try_clone_to_owned()?))
    };
    Some(if join().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Passes each connection on to `plane` once the host has told all that came before it. A signal
/// may bring a verdict, and that rests on what the script had printed.
pub(super) async fn serve_plane(mut listener: UnixListener, plane: PathBuf, link: Arc<Link>) {
    loop {
        let (mut client, _) = Listener::accept(&mut listener).await;
        let (plane, link) = (plane.clone(), link.clone());
        tokio::spawn(async move {
            link.ask(ToVm::Flush, FLUSH_PATIENCE).await;
            tokio::io::copy_bidirectional(&mut client, &mut UnixStream::connect(plane).await?).await
        });
    }
}

pub(super) async fn serve_metadata(listener: UnixListener, answers: BTreeMap<String, String>) {
    let answers = Arc::new(answers);
    let answer = move |uri: Uri| {
        std::future::ready(look_up(&answers, uri.path()).ok_or(StatusCode::NOT_FOUND))
    };
    let _ = axum::serve(listener, axum::Router::new().fallback(answer)).await;
}

/// `path` starts with a version, such as `/latest`. A folder gives the names in it.
fn look_up(answers: &BTreeMap<String, String>, path: &str) -> Option<String> {
    let path = path.trim_matches('/').split_once('/').map_or("", |(_, rest)| rest);
    let folder = format!("{path}/");
    let below = answers.keys().filter_map(|it| it.strip_prefix(folder.trim_start_matches('/')));
    let names = BTreeSet::from_iter(below.flat_map(|it| it.split_inclusive('/').next()));
    let listing = (!names.is_empty()).then(|| Vec::from_iter(names).join("\n"));
    answers.get(path).cloned().or(listing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metadata_has_values_and_folders_under_any_version() {
        let host = ros_model::HostSpec { region: "cn-beijing".into(), ..Default::default() };
        let answers = BTreeMap::from_iter(crate::linux::metadata::metadata(&host));
        let get = |path| look_up(&answers, path);
        assert_eq!(get("/latest/meta-data/region-id").unwrap(), "cn-beijing");
        assert_eq!(get("/2016-01-01/meta-data/ram/security-credentials/").unwrap(), "role");
        assert_eq!(get("/latest/").unwrap(), "api/\ndynamic/\nmeta-data/");
        assert_eq!((get("/latest/meta-data/region"), get("/latest/user-data")), (None, None));
    }
}

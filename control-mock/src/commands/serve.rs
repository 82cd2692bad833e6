//! `ros-mock serve`.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::Uri;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use ros_engine::{Environment, Signer, ids};
use ros_hosts::Settings;
use ros_sim::{Faults, Plane, Store, StoreFile, http};

use super::flags::FaultFlags;
use super::interrupts::Interrupts;
use crate::api::{self, Access, AccessKey};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Where to listen. Port 0 is any free port, or the one that --state remembers
    #[arg(long, default_value = "127.0.0.1:0", value_name = "ADDR", value_parser = address)]
    listen: SocketAddr,

    /// Keep stacks, waits, signals and enrolled machines in this SQLite file, so that they survive a restart
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,

    /// The URL at which hosts reach this server, if that is by another name or through a proxy
    #[arg(long, value_name = "URL", value_parser = base_url)]
    advertise: Option<Uri>,

    /// Require this key: as the API's signing key, and as user and password for the pages, waits and machines
    #[arg(long, env = "ROS_MOCK_ACCESS_KEY", hide_env_values = true, value_name = "ID:SECRET")]
    access_key: Option<AccessKey>,

    #[command(flatten)]
    faults: FaultFlags,

    #[command(flatten)]
    hosts: Settings,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    let access = Access::new(args.access_key, args.listen.ip(), args.advertise.as_ref())?;
    let faults = Faults::new(args.faults.faults, args.faults.seed)?;
    let interrupts = Interrupts::catch()?;
    args.hosts.check_folders()?;
    anyhow::ensure!(args.hosts.vm.shell.is_none(), "--shell is for `up` and `boot`");
    ros_hosts::raise_descriptor_limit();
    let unusable =
        || format!("cannot use {} as the state", args.state.clone().unwrap_or_default().display());
    let mut file = args.state.as_deref().map(StoreFile::open).transpose().with_context(unusable)?;
    let stored = file.as_mut().map(StoreFile::stacks).transpose().with_context(unusable)?;
    let machines = file.as_ref().map(StoreFile::machines).transpose().with_context(unusable)?;

    let mut address = args.listen;
    if address.port() == 0 {
        // The handles that have been given out lead there.
        address.set_port(file.as_ref().map_or(0, |file| file.port));
    }
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let mut address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
        if args.advertise.is_none() {
            tracing::warn!(
                "handles will lead to {address}; give --advertise for other machines to use them"
            );
        }
    }
    let url = format!("http://{address}");

    let key = file.as_ref().map_or_else(ids::random, |file| file.signing_key.clone());
    let signer =
        Signer::new(&args.advertise.map_or_else(|| url.clone(), |it| it.to_string()), &key);
    let environment = Environment::new(ros_dialects::ON_ROS, signer);
    let mut plane = Plane::new(environment, address.port(), ros_hosts::of(args.hosts), faults);
    plane.store =
        file.map(|file| Store::start(file, address.port())).transpose().with_context(unusable)?;
    plane.is_watched = true;
    for (id, enrolment) in machines.unwrap_or_default() {
        plane.machines.restore(id, enrolment);
    }
    let plane = Arc::new(plane);
    for stack in stored.unwrap_or_default() {
        let context = format!("cannot restore the stack {}", stack.id);
        ros_sim::restore_stack(&plane, stack).context(context).with_context(unusable)?;
    }

    super::print(&format!("{url}\n"))?;
    let stop = CancellationToken::new();
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let server =
        tokio::spawn(http::serve(listener, api::routes(plane.clone(), access), stop.clone()));
    interrupts.token.cancelled().await;
    tracing::info!("stopping");
    stop.cancel();
    server.await?;
    plane.shut_down().await;
    Ok(ExitCode::SUCCESS)
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let text =
        if text.parse::<u16>().is_ok() { format!("127.0.0.1:{text}") } else { text.to_owned() };
    let addresses =
        text.to_socket_addrs().map_err(|error| format!("expected HOST:PORT ({error})"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".into())
}

/// It goes unquoted into CurlCli, so it may hold nothing that a shell would read.
fn base_url(text: &str) -> Result<Uri, &'static str> {
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:/[]".contains(&byte));
    let url = text
        .parse::<Uri>()
        .ok()
        .filter(|url| plain && matches!(url.scheme_str(), Some("http" | "https")));
    url.ok_or("expected a URL such as https://ros.example.com")
}

//! `ros-mock boot`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ros_userdata::{Form, Gunzip};

use super::disk;
use super::flags::{self, Common, HostFlags};
use super::page::Page;
use super::presenter;
use crate::single_wait;
use ros_engine::Options;

/// Eight times what any cloud takes, to leave room for what gzip has packed.
const MAX_USER_DATA: usize = 512 * 1024;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A script, #cloud-config or MIME multipart; plain, gzipped or in Base64
    #[arg(value_name = "USERDATA")]
    user_data: PathBuf,

    /// How many hosts run it. Together they are the resource `Hosts`
    #[arg(long = "hosts", default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    count: u32,

    /// How long to wait for their signals
    #[arg(long, default_value = "30m", value_name = "D", value_parser = flags::timeout)]
    timeout: u64,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    simulation: HostFlags,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let report = Page::claim(args.common.report.as_deref())?;
    let user_data = unpack(disk::read(&args.user_data)?)
        .with_context(|| args.user_data.display().to_string())?;
    let mut targets = args.simulation.hosts.overrides.iter().filter_map(|it| it.resource());
    if let Some(stray) = targets.find(|name| *name != single_wait::HOSTS) {
        bail!("--stub names {stray:?}; the hosts of `boot` are Hosts[0] and so on");
    }

    ros_hosts::check_room(&args.simulation.hosts, args.count as usize)?;

    let options = Options { closed: true, user_data: Some(user_data), ..Options::default() };
    let source = single_wait::source(args.count, args.timeout, args.count);
    let (scenario, presenter) =
        presenter::prepare(&args.common, report, args.simulation, "boot", (source, options))?;
    presenter.show(&ros_verdict::run(scenario, presenter::observer()).await?)
}

/// Undoes Base64, as a cloud's API does, and gzip, as cloud-init does.
fn unpack(mut bytes: Vec<u8>) -> Result<String> {
    ensure!(bytes.len() <= MAX_USER_DATA, "user data may be at most {MAX_USER_DATA} bytes");
    // A BOM is dropped only from Base64. Before a script it is a fault that a real host would meet.
    let decoded = ros_userdata::decode_base64(encoding_rs::UTF_8.decode(&bytes).0.as_bytes());
    // A bare word such as `true` is Base64 too, so what comes out must look like user data.
    bytes =
        decoded.filter(|it| !matches!(Form::of(it), Form::Empty | Form::Unknown)).unwrap_or(bytes);
    if Form::of(&bytes) == Form::Gzip {
        bytes = Gunzip::up_to(MAX_USER_DATA).unpack(&bytes)?;
    }
    ensure!(!bytes.is_empty(), "the file is empty");
    String::from_utf8(bytes).context("user data must be UTF-8 text")
}

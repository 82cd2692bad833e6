//! The flags of virtual machines.

use std::fs::File;
use std::io::Read;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use ipnet::Ipv4Net;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Virtual machines")]
pub struct VmSettings {
    /// Boot each host from this cloud image, qcow2 or raw, under QEMU. With a PATTERN such as
    /// 'ubuntu_22*', only the hosts whose ImageId matches
    #[arg(id = "vm", long = "vm", value_name = "[PATTERN=]IMAGE")]
    pub(crate) images: Vec<VmImage>,

    /// How many processors each has [default: 1]
    #[arg(long, value_name = "N", requires = "vm", value_parser = clap::value_parser!(u8).range(1..=64))]
    pub(crate) cpus: Option<u8>,

    /// Emulate the processor, even where KVM is there
    #[arg(long, env = "ROS_MOCK_NO_ACCEL", value_parser = clap::builder::FalseyValueParser::new())]
    pub(crate) no_accel: bool,

    /// Give up on an image whose cloud-init has not started by then [default: 10m]
    #[arg(long, value_name = "D", requires = "vm", value_parser = ros_clock::duration::parse_positive)]
    pub(crate) boot_timeout: Option<Duration>,

    /// With --network, keep this address or range out of reach too, as metadata services are
    #[arg(long = "deny", value_name = "ADDRESS[/BITS]", requires = "vm", value_parser = range)]
    pub(crate) denied: Vec<Ipv4Net>,

    /// After a failure, open a root shell on the host that failed, or on TARGET
    #[arg(long, value_name = "TARGET", requires = "vm", num_args = 0..=1, require_equals = true)]
    pub shell: Option<Option<String>>,

    /// Whether bash reports its commands, as it always does in a sandbox.
    #[arg(skip)]
    pub watches_shells: bool,
}

impl VmSettings {
    /// The first whose pattern matches, or else the last that has none.
    pub(crate) fn image_for(&self, image_id: &str) -> Option<&VmImage> {
        let id = image_id.to_lowercase();
        let matches = |it: &glob::Pattern| it.matches(&id) || id.starts_with(it.as_str());
        let chosen = self.images.iter().find(|it| it.pattern.as_ref().is_some_and(matches));
        chosen.or_else(|| self.images.iter().rfind(|it| it.pattern.is_none()))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct VmImage {
    pattern: Option<glob::Pattern>,
    pub path: PathBuf,
    /// QEMU's name for it.
    pub format: &'static str,
    /// Of the disk that it holds, in bytes.
    pub size: u64,
}

impl FromStr for VmImage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let halves = text.split_once('=').filter(|_| !Path::new(text).exists());
        let (pattern, file) = halves.map_or((None, text), |(pattern, file)| (Some(pattern), file));
        let pattern = pattern.map(|it| glob::Pattern::new(&it.to_lowercase())).transpose();
        let pattern = pattern.map_err(|error| format!("the pattern is wrong: {}", error.msg))?;
        let unreadable = |error| format!("cannot read {file}: {error}");
        let path = Path::new(file).canonicalize().map_err(unreadable)?;
        let length = path.metadata().map_err(unreadable)?.len();
        if !path.is_file() || length < 512 {
            return Err(format!("{file} is no disk image"));
        }
        let mut head = [0; 32];
        File::open(&path).and_then(|mut it| it.read_exact(&mut head)).map_err(unreadable)?;
        let (format, size) = match head {
            [b'Q', b'F', b'I', 0xfb, .., a, b, c, d, e, f, g, h] => {
                ("qcow2", u64::from_be_bytes([a, b, c, d, e, f, g, h]))
            }
            [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', b'X', ..] | [b'P', b'K', 3, 4, ..] => {
                return Err(format!("{file} is packed: unpack it first"));
            }
            _ if [&b"conectix"[..], b"vhdxfile", b"KDMV"].iter().any(|it| head.starts_with(it)) => {
                return Err(format!(
                    "{file} is neither qcow2 nor raw: `qemu-img convert -O qcow2` makes it so"
                ));
            }
            _ => ("raw", length),
        };
        Ok(Self { pattern, path, format, size })
    }
}

fn range(text: &str) -> Result<Ipv4Net, &'static str> {
    let single = || text.parse::<Ipv4Addr>().map(Ipv4Net::from);
    text.parse()
        .or_else(|_| single())
        .map_err(|_| "expected an IPv4 address, or a range such as 10.0.0.0/8")
}

//! Simulated hosts, seen from outside: their image, their sandboxes, and the pace of their clock.

mod bwrap;
mod facts;
mod image;
mod layer;
mod machine;
mod named;
mod overrides;
mod pace;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;

use self::image::Image;
pub(crate) use self::machine::run as run_machine;
pub(crate) use self::overrides::Override;
pub(crate) use self::pace::{Machine, Pace};

/// How hosts are made. These are the flags of `up`, `boot` and `serve`.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Simulated hosts")]
pub(crate) struct Settings {
    /// Run SCRIPT in place of the command NAME, everywhere or on one TARGET: a resource, a host of a
    /// group as in Web[0], or an instance id
    #[arg(long = "stub", value_name = "[TARGET:]NAME=SCRIPT")]
    pub overrides: Vec<Override>,

    /// Use this unpacked distribution as the hosts' root, in place of this machine's /usr
    #[arg(long, value_name = "DIR")]
    pub rootfs: Option<PathBuf>,

    /// Let scripts use this machine's network, its loopback included. Implies --real-time
    #[arg(long)]
    pub network: bool,

    /// The real image holds ros-notify and ros-agent, so scripts need not fetch them
    #[arg(long)]
    pub preinstalled: bool,

    /// Keep each host's files and logs in DIR, which must be new or empty
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
}

/// The image is prepared when the first host needs it, so a stack with no scripts needs no sandbox.
pub(crate) struct Simulator {
    pub settings: Settings,
    image: OnceCell<Result<Arc<Image>, String>>,
}

impl Simulator {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, image: OnceCell::new() }
    }

    /// How the sandboxes differ from what they should be, once there are any.
    pub(crate) fn shortfall(&self) -> Option<&str> {
        self.image.get()?.as_ref().ok()?.shortfall.as_deref()
    }

    /// Removes the image's files. Call it once every host has stopped.
    pub(crate) fn clean_up(&self) {
        if let Some(Ok(image)) = self.image.get() {
            image.workspace.remove();
        }
    }

    async fn image(&self) -> Result<Arc<Image>, String> {
        let prepare = || async {
            let settings = self.settings.clone();
            let prepared = tokio::task::spawn_blocking(move || Image::prepare(&settings)).await;
            prepared
                .map_err(anyhow::Error::from)
                .flatten()
                .map(Arc::new)
                .map_err(|error| format!("{error:#}"))
        };
        self.image.get_or_init(prepare).await.clone()
    }
}

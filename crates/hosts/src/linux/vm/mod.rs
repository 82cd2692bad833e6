//! Hosts as QEMU virtual machines.
//!
//! Each has one network card, whose frames all go to a router of ours. That passes them on to a
//! peer, or to QEMU's user network, which leads to our services and, if allowed, out.

mod console;
mod link;
mod machine;
mod network;
mod packets;
mod qemu;
mod room;
mod router;
mod seed;
mod services;
mod shell;

use std::net::SocketAddrV4;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use futures_util::future::BoxFuture;
use ros_link::link::ToGuest;
use ros_model::HostId;
use tokio::sync::mpsc::UnboundedReceiver;

use self::machine::Site;
pub use self::room::check_room;
pub(crate) use self::services::relay;
use crate::interface::{Hosts, Owner};
use crate::rehearsal::Rehearsal;
use crate::settings::Settings;

pub(crate) struct Machines {
    settings: Settings,
    site: OnceLock<Result<Site, String>>,
}

impl Machines {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, site: OnceLock::new() }
    }

    fn site(&self) -> Option<&Site> {
        self.site.get()?.as_ref().ok()
    }
}

impl Hosts for Machines {
    fn run(
        &self,
        owner: Arc<dyn Owner>,
        commands: UnboundedReceiver<ToGuest>,
    ) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let prepare = || Site::prepare(&self.settings).map_err(|error| format!("{error:#}"));
            let site = self.site.get_or_init(prepare).as_ref().map_err(|why| anyhow!("{why}"))?;
            machine::run(site, &self.settings, owner, commands).await
        })
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn with_rehearsal(&self, rehearsal: Rehearsal) -> Arc<dyn Hosts> {
        Arc::new(Self::new(Settings { rehearsal: Some(rehearsal), ..self.settings.clone() }))
    }

    fn plane_address(&self, _: u16) -> SocketAddrV4 {
        router::PLANE
    }

    fn open_shell(&self, suspects: Vec<HostId>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let Some(target) = &self.settings.vm.shell else { return Ok(()) };
            let running = self.site().map(Site::running).unwrap_or_default();
            let mut hosts =
                suspects.iter().flat_map(|id| running.iter().find(|it| it.server.id == *id));
            let host =
                hosts.find(|it| target.as_ref().is_none_or(|target| it.server.is_named_by(target)));
            let missing = || format!("{} is not running", target.as_deref().unwrap_or("the host"));
            shell::open(host.with_context(missing)?).await
        })
    }

    fn clean_up(&self) {
        self.site().into_iter().for_each(|site| site.workspace.remove());
    }
}

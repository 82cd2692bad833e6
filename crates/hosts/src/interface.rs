//! What every kind of host offers, and what it asks in return.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use ros_link::link::{IdleReport, ToGuest};
use ros_model::time::Millis;
use ros_model::{HostEvent, HostId, HostSpec, JobId};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::rehearsal::Rehearsal;
use crate::settings::Settings;

/// The socket on which one host reaches its control plane.
#[cfg(unix)]
pub type HostListener = tokio::net::UnixListener;
#[cfg(not(unix))]
pub type HostListener = tokio::net::TcpListener;

/// A way of running hosts.
pub trait Hosts: Send + Sync {
    /// Runs one host through all its boots, until `commands` closes or `owner` wants no more.
    fn run(
        &self,
        owner: Arc<dyn Owner>,
        commands: UnboundedReceiver<ToGuest>,
    ) -> BoxFuture<'_, anyhow::Result<()>>;
    fn settings(&self) -> &Settings;
    /// The same for one run of a rehearsal. What has been prepared for the hosts may be shared.
    fn with_rehearsal(&self, rehearsal: Rehearsal) -> Arc<dyn Hosts>;
    /// Where hosts find a control plane that has this port on our loopback.
    fn plane_address(&self, port: u16) -> SocketAddrV4 {
        SocketAddrV4::new(Ipv4Addr::LOCALHOST, port)
    }
    /// If the settings ask for it, gives the terminal a shell on the first of `suspects` that they allow, until that ends.
    fn open_shell(&self, _suspects: Vec<HostId>) -> BoxFuture<'_, anyhow::Result<()>> {
        Box::pin(async { Ok(()) })
    }
    /// How the hosts differ from what they should be, once there are any.
    fn limitation(&self) -> Option<String> {
        None
    }
    /// Call it once every host has stopped.
    fn clean_up(&self);
}

/// Whoever runs one host.
pub trait Owner: Send + Sync {
    /// `None` if it is to stay off.
    fn next_boot(&self) -> Option<(HostSpec, Uplink)>;
    fn report(&self, event: HostEvent);
    /// The answer to the [`ToGuest::ReportIdle`] with this number.
    fn report_idle(&self, number: u64, report: IdleReport);
    /// The host is going down. Gives the jobs whose output it should still report.
    fn shutting_down(&self) -> Vec<JobId>;
    /// Serves the control plane to this host alone.
    fn serve(self: Arc<Self>, listener: HostListener) -> BoxFuture<'static, ()>;
}

/// How a host reaches its control plane, and what its clock says.
pub struct Uplink {
    pub address: SocketAddrV4,
    pub token: String,
    /// The sum of the clock's jumps so far.
    pub skipped: Millis,
    /// Someone may be watching, so scripts' output is to be sent while they run.
    pub wants_output: bool,
}

impl Uplink {
    /// For the ros-agent that stands in for Cloud Assistant.
    pub(crate) fn agent_settings(&self) -> String {
        let Self { address, token, .. } = self;
        format!("[control]\nurl = 'http://{address}'\ntoken = '{token}'\nemulate = true\n")
    }
}

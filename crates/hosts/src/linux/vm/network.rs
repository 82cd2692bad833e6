//! Carries frames between the virtual machines of a stack and their routers.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use ros_model::{HostEvent, HostSpec};
use tokio::io::AsyncWrite;
use tokio::net::UnixListener;
use tokio::sync::mpsc;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};

use super::router::{Card, Hop, Router};
use crate::interface::Owner;
use crate::settings::Settings;

/// A card that falls further behind loses frames from its peers, as one that is booting does.
const QUEUE: usize = 1024;

/// The cards of all running hosts.
#[derive(Clone, Default)]
pub(super) struct Networks(Arc<Mutex<Vec<Plug>>>);

struct Plug {
    /// Stacks have the same addresses, and cannot reach each other.
    network: String,
    card: Card,
    frames: mpsc::Sender<Vec<u8>>,
}

/// One host's place in its network, until this is dropped.
struct Member {
    networks: Networks,
    network: String,
    router: Router,
    owner: Arc<dyn Owner>,
    frames: mpsc::Sender<Vec<u8>>,
}

impl Networks {
    /// Gives the work of carrying the host's frames, once its QEMU has connected to both listeners.
    pub(super) fn join(
        &self,
        host: &HostSpec,
        settings: &Settings,
        owner: Arc<dyn Owner>,
        (card_port, gateway_port): (UnixListener, UnixListener),
    ) -> Result<impl Future<Output = std::io::Result<()>> + use<>> {
        let address =
            |text: &str| text.parse().with_context(|| format!("{text:?} is no IPv4 address"));
        let card = Card {
            mac: host.mac_address().parse().ok().context("its MAC address is wrong")?,
            private: address(&host.server.private_ip)?,
            public: address(&host.server.public_ip)?,
        };
        let network = host.vpc_id.clone();
        ensure!(
            self.find(&network, card.private).is_none(),
            "another host has the address {}",
            card.private
        );
        let (frames, for_card) = mpsc::channel(QUEUE);
        self.0.lock().push(Plug { network: network.clone(), card, frames: frames.clone() });
        let router = Router::new(card, settings.network.then(|| settings.vm.denied.clone()));
        let member = Member { networks: self.clone(), network, router, owner, frames };
        Ok(async move { member.carry((card_port, gateway_port), for_card).await })
    }

    fn find(&self, network: &str, address: Ipv4Addr) -> Option<(Card, mpsc::Sender<Vec<u8>>)> {
        let has_it = |it: &&Plug| {
            it.network == network && [it.card.private, it.card.public].contains(&address)
        };
        self.0.lock().iter().find(has_it).map(|it| (it.card, it.frames.clone()))
    }
}

impl Member {
    async fn carry(
        &self,
        (card, gateway): (UnixListener, UnixListener),
        for_card: mpsc::Receiver<Vec<u8>>,
    ) -> std::io::Result<()> {
        let (from_card, to_card) = card.accept().await?.0.into_split();
        let (from_gateway, to_gateway) = gateway.accept().await?.0.into_split();
        let (gateway, for_gateway) = mpsc::channel(QUEUE);
        let outgoing = async {
            let mut frames = FramedRead::new(from_card, LengthDelimitedCodec::new());
            while let Some(frame) = frames.next().await {
                let find = |address| self.networks.find(&self.network, address);
                match self.router.route_outgoing(&frame?, |address| Some(find(address)?.0)) {
                    Some((Hop::Gateway, frame)) => _ = gateway.send(frame).await,
                    Some((Hop::Card(to), frame)) => {
                        _ = find(to).map(|(_, card)| card.try_send(frame))
                    }
                    Some((Hop::Back(target), frame)) => {
                        // First, since the refusal may bring a FAILURE.
                        self.owner.report(HostEvent::Refused(target));
                        _ = self.frames.try_send(frame);
                    }
                    None => {}
                }
            }
            Ok(())
        };
        let incoming = async {
            let mut frames = FramedRead::new(from_gateway, LengthDelimitedCodec::new());
            while let Some(frame) = frames.next().await {
                match self.router.route_incoming(&frame?) {
                    Some((Hop::Gateway, frame)) => _ = gateway.try_send(frame),
                    Some((_, frame)) => _ = self.frames.send(frame).await,
                    None => {}
                }
            }
            Ok(())
        };
        tokio::select! {
            ended = outgoing => ended,
            ended = incoming => ended,
            ended = write_frames(to_card, for_card) => ended,
            ended = write_frames(to_gateway, for_gateway) => ended,
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.networks.0.lock().retain(|it| !it.frames.same_channel(&self.frames));
    }
}

/// QEMU has each frame after its length, in four bytes.
async fn write_frames(
    to: impl AsyncWrite + Unpin,
    mut frames: mpsc::Receiver<Vec<u8>>,
) -> std::io::Result<()> {
    let mut to = FramedWrite::new(to, LengthDelimitedCodec::new());
    while let Some(frame) = frames.recv().await {
        to.send(Bytes::from(frame)).await?;
    }
    Ok(())
}

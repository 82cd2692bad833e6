//! Decides where each frame of a virtual machine goes. It stands outside the guest, so that nothing
//! which a script does to routes or firewalls opens a way out.

use std::net::{Ipv4Addr, SocketAddrV4};

use ipnet::Ipv4Net;
use ros_link::layout::METADATA_HOST;
use smoltcp::wire::{
    DHCP_SERVER_PORT, EthernetAddress, EthernetFrame, EthernetProtocol, Icmpv4DstUnreachable,
    IpProtocol, Ipv4Packet,
};

use super::packets;

const fn range(a: u8, b: u8, c: u8, d: u8, bits: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), bits)
}

/// QEMU's own, in the block that is set aside for tests.
pub(super) const USER_NETWORK: Ipv4Net = range(198, 19, 0, 0, 24);
pub(super) const DNS: Ipv4Addr = Ipv4Addr::new(198, 19, 0, 3);
pub(super) const PLANE: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(198, 19, 0, 4), 61_110);
/// Where a request for the metadata service goes instead. The real address never reaches QEMU.
pub(super) const METADATA_INSIDE: SocketAddrV4 =
    SocketAddrV4::new(Ipv4Addr::new(198, 19, 0, 5), 80);

/// What no packet leaves for, even with `--network`.
const NEVER: [Ipv4Net; 8] = [
    // The metadata services of Alibaba Cloud, of most other clouds, of Azure and of Oracle.
    range(100, 100, 0, 0, 16),
    range(169, 254, 0, 0, 16),
    range(168, 63, 129, 16, 32),
    range(192, 0, 0, 192, 32),
    // QEMU would take these for this machine's loopback.
    range(0, 0, 0, 0, 8),
    range(127, 0, 0, 0, 8),
    range(198, 18, 0, 0, 15),
    // Multicast and broadcast.
    range(224, 0, 0, 0, 3),
];

/// A virtual machine's network card.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Card {
    pub mac: EthernetAddress,
    pub private: Ipv4Addr,
    pub public: Ipv4Addr,
}

#[derive(Debug, PartialEq)]
pub(super) enum Hop {
    /// The card with this private address, which may be the sender's.
    Card(Ipv4Addr),
    /// The sender's user network.
    Gateway,
    /// The sender, to say that there is no way out to this name or address.
    Back(String),
}

pub(super) struct Router {
    pub card: Card,
    metadata: Ipv4Addr,
    /// What is denied besides [`NEVER`]. `None` if there is no way out.
    way_out: Option<Vec<Ipv4Net>>,
}

impl Router {
    pub(super) fn new(card: Card, way_out: Option<Vec<Ipv4Net>>) -> Self {
        Self { card, metadata: METADATA_HOST.parse().expect("it is an address"), way_out }
    }

    /// `find` gives the card of the stack that has an address, private or public.
    pub(super) fn route_outgoing(
        &self,
        frame: &[u8],
        find: impl Fn(Ipv4Addr) -> Option<Card>,
    ) -> Option<(Hop, Vec<u8>)> {
        let frame = EthernetFrame::new_checked(frame).ok()?;
        match frame.ethertype() {
            EthernetProtocol::Arp => {
                Some((Hop::Card(self.card.private), packets::answer_arp(frame.payload())?))
            }
            EthernetProtocol::Ipv4 => {
                self.route_packet(&Ipv4Packet::new_checked(frame.payload()).ok()?, find)
            }
            _ => None,
        }
    }

    /// For a frame from the user network.
    pub(super) fn route_incoming(&self, frame: &[u8]) -> Option<(Hop, Vec<u8>)> {
        let frame = EthernetFrame::new_checked(frame).ok()?;
        if frame.ethertype() == EthernetProtocol::Arp {
            return Some((Hop::Gateway, packets::answer_arp(frame.payload())?));
        }
        let packet = Ipv4Packet::new_checked(frame.payload()).ok()?;
        Some(match packet.src_addr() == *METADATA_INSIDE.ip() {
            true => to_card(
                self.card,
                &packets::readdressed(&packet, self.metadata, packet.dst_addr())?,
            ),
            false => to_card(self.card, frame.payload()),
        })
    }

    fn route_packet(
        &self,
        packet: &Ipv4Packet<&[u8]>,
        find: impl Fn(Ipv4Addr) -> Option<Card>,
    ) -> Option<(Hop, Vec<u8>)> {
        let (to, port, own) = (packet.dst_addr(), packets::port(packet), self.card);
        let to_gateway = |bytes: &[u8]| {
            (
                Hop::Gateway,
                packets::frame(EthernetAddress::BROADCAST, EthernetProtocol::Ipv4, bytes),
            )
        };
        let is_for = |service: SocketAddrV4| port == Some((IpProtocol::Tcp, service.port()));
        if port == Some((IpProtocol::Udp, DHCP_SERVER_PORT)) {
            return Some(to_card(
                own,
                &packets::answer_dhcp(packet.payload(), own.private, self.address(), DNS)?,
            ));
        }
        Some(match find(to) {
            Some(peer) if to == peer.private => to_card(peer, packet.as_ref()),
            // As on ECS, a server never sees its own public address.
            Some(peer) => to_card(peer, &packets::readdressed(packet, own.public, peer.private)?),
            None if to == *PLANE.ip() && is_for(PLANE) => to_gateway(packet.as_ref()),
            None if to == self.metadata && is_for(METADATA_INSIDE) => {
                to_gateway(&packets::readdressed(packet, packet.src_addr(), *METADATA_INSIDE.ip())?)
            }
            None if self.lets_out(to, port) => to_gateway(packet.as_ref()),
            None if to.is_multicast() || to.is_broadcast() => return None,
            None if self.is_next_door(to) => {
                let why = Icmpv4DstUnreachable::HostUnreachable;
                to_card(own, &packets::refusal(packet, self.address(), why))
            }
            None => {
                let why = Icmpv4DstUnreachable::NetUnreachable;
                let (hop, frame) = to_card(own, &packets::refusal(packet, self.address(), why));
                (packets::target(packet).map_or(hop, Hop::Back), frame)
            }
        })
    }

    fn lets_out(&self, to: Ipv4Addr, port: Option<(IpProtocol, u16)>) -> bool {
        let Some(denied) = &self.way_out else { return false };
        // A wrong address in the stack's network must not lead to a machine on the user's.
        let is_denied =
            self.is_next_door(to) || NEVER.iter().chain(denied).any(|it| it.contains(&to));
        !is_denied || (to == DNS && port == Some((IpProtocol::Udp, 53)))
    }

    fn is_next_door(&self, address: Ipv4Addr) -> bool {
        address.octets()[..3] == self.card.private.octets()[..3]
    }

    /// Its own, which on ECS is the third from the end.
    fn address(&self) -> Ipv4Addr {
        let [a, b, c, host] = self.card.private.octets();
        Ipv4Addr::new(a, b, c, if host == 253 { 254 } else { 253 })
    }
}

fn to_card(card: Card, packet: &[u8]) -> (Hop, Vec<u8>) {
    (Hop::Card(card.private), packets::frame(card.mac, EthernetProtocol::Ipv4, packet))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use smoltcp::wire::TcpPacket;

    use super::*;

    fn card(number: u8) -> Card {
        let mac = EthernetAddress([0, 0x16, 0x3e, 0, 0, number]);
        Card {
            mac,
            private: Ipv4Addr::new(192, 168, 0, number),
            public: Ipv4Addr::new(198, 18, 0, number),
        }
    }

    fn find(address: Ipv4Addr) -> Option<Card> {
        [card(10), card(11)].into_iter().find(|it| [it.private, it.public].contains(&address))
    }

    fn tcp(from: Ipv4Addr, to: Ipv4Addr, port: u16) -> Vec<u8> {
        let mut segment = TcpPacket::new_unchecked(vec![0; 20]);
        segment.set_header_len(20);
        segment.set_dst_port(port);
        segment.fill_checksum(&from.into(), &to.into());
        packets::frame(
            card(10).mac,
            EthernetProtocol::Ipv4,
            &packets::ip(from, to, IpProtocol::Tcp, &segment.into_inner()),
        )
    }

    /// Where the packet that `refusal` quotes was going.
    fn to_of(refusal: &Ipv4Packet<&[u8]>) -> String {
        Ipv4Packet::new_unchecked(&refusal.payload()[8..]).dst_addr().to_string()
    }

    /// The hop, and the addresses that the packet then has or else that it was refused.
    fn shown((hop, frame): (Hop, Vec<u8>)) -> String {
        let packet = Ipv4Packet::new_checked(&frame[14..]).unwrap();
        let (from, to) = (packet.src_addr(), packet.dst_addr());
        assert!(packet.verify_checksum());
        if packet.next_header() == IpProtocol::Icmp {
            assert!([Hop::Card(card(10).private), Hop::Back(to_of(&packet))].contains(&hop));
            return "refused".into();
        }
        assert!(
            TcpPacket::new_unchecked(packet.payload()).verify_checksum(&from.into(), &to.into())
        );
        format!("{hop:?} {from} {to}")
    }

    #[test]
    fn a_host_reaches_its_peers_and_our_services_and_with_a_way_out_all_that_is_not_denied() {
        let out = "Gateway 192.168.0.10 203.0.113.7";
        for (to, closed, open) in [
            ("192.168.0.11:80", "Card(192.168.0.11) 192.168.0.10 192.168.0.11", None),
            ("198.18.0.11:80", "Card(192.168.0.11) 198.18.0.10 192.168.0.11", None),
            ("198.19.0.4:61110", "Gateway 192.168.0.10 198.19.0.4", None),
            ("100.100.100.200:80", "Gateway 192.168.0.10 198.19.0.5", None),
            ("203.0.113.7:443", "refused", Some(out)),
            ("203.0.113.8:443", "refused", None),
            ("100.100.100.200:443", "refused", None),
            ("169.254.169.254:80", "refused", None),
            ("192.168.0.12:80", "refused", None),
            ("198.19.0.2:22", "refused", None),
            ("198.19.0.3:22", "refused", None),
            ("198.19.0.4:22", "refused", None),
            ("127.0.0.1:22", "refused", None),
        ] {
            let to: SocketAddrV4 = to.parse().unwrap();
            let frame = tcp(card(10).private, *to.ip(), to.port());
            let route = |way_out| {
                shown(Router::new(card(10), way_out).route_outgoing(&frame, find).unwrap())
            };
            assert_eq!(route(None), closed, "{to}");
            assert_eq!(
                route(Some(vec![range(203, 0, 113, 8, 32)])),
                open.unwrap_or(closed),
                "{to}"
            );
        }
    }

    #[test]
    fn a_closed_host_is_heard_to_ask_for_a_name() {
        let hop = |question: &[u8]| {
            let body = [&[9, 9, 0, 53, 0, 0, 0, 0][..], &[0; 12], question].concat();
            let packet = packets::ip(card(10).private, DNS, IpProtocol::Udp, &body);
            let frame = packets::frame(card(10).mac, EthernetProtocol::Ipv4, &packet);
            Router::new(card(10), None).route_outgoing(&frame, find).unwrap().0
        };
        assert_eq!(hop(b"\x07Example\x03com\0\0\x01\0\x01"), Hop::Back("example.com".into()));
        for other in [&b"\x02db\0\0\x01\0\x01"[..], b"\x011\x04arpa\0\0\x0c\0\x01", b"\x09cut"] {
            assert_eq!(hop(other), Hop::Card(card(10).private));
        }
    }

    #[test]
    fn our_metadata_answers_from_the_real_address() {
        let answer = tcp(*METADATA_INSIDE.ip(), card(10).private, 40_000);
        let routed = Router::new(card(10), None).route_incoming(&answer).unwrap();
        assert_eq!(shown(routed), "Card(192.168.0.10) 100.100.100.200 192.168.0.10");
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(5000))]

        #[test]
        fn no_damaged_frame_panics_or_leaves_for_a_metadata_address(
            to in prop::sample::select(vec![[100, 100, 100, 200], [169, 254, 169, 254], [198, 18, 0, 11]]),
            port in prop::sample::select(vec![53, 67, 80]),
            damage in prop::collection::vec((12..54_usize, any::<u8>()), 0..4),
            length in 0..80_usize,
            is_open: bool,
        ) {
            let mut frame = tcp(card(10).private, to.into(), port);
            damage.into_iter().for_each(|(at, byte)| frame[at] = byte);
            frame.truncate(length);
            let router = Router::new(card(10), is_open.then(Vec::new));
            router.route_incoming(&frame);
            if let Some((Hop::Gateway, frame)) = router.route_outgoing(&frame, find) {
                let to = Ipv4Packet::new_checked(&frame[14..]).unwrap().dst_addr();
                prop_assert!(!matches!(to.octets(), [100, 100, ..] | [169, 254, ..]));
                prop_assert!(is_open || USER_NETWORK.contains(&to));
            }
        }
    }
}

//! Makes and changes Ethernet frames.

use std::net::Ipv4Addr;

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, DHCP_CLIENT_PORT, DHCP_SERVER_PORT, DhcpMessageType,
    DhcpPacket, DhcpRepr, ETHERNET_HEADER_LEN, EthernetAddress, EthernetFrame, EthernetProtocol,
    EthernetRepr, Icmpv4DstUnreachable, Icmpv4Message, Icmpv4Packet, IpProtocol, Ipv4Packet,
    Ipv4Repr, TcpPacket, UdpPacket, UdpRepr,
};

/// That of every neighbour, as on ECS.
const ROUTER: EthernetAddress = EthernetAddress([0xee, 0xff, 0xff, 0xff, 0xff, 0xff]);
const UDP_HEADER: usize = 8;
const ICMP_HEADER: usize = 8;
const DNS_HEADER: usize = 12;
/// An error quotes a packet's header, and this much more.
const QUOTED: usize = 8;

pub(super) fn frame(to: EthernetAddress, ethertype: EthernetProtocol, payload: &[u8]) -> Vec<u8> {
    let mut bytes = [&[0; ETHERNET_HEADER_LEN], payload].concat();
    EthernetRepr { src_addr: ROUTER, dst_addr: to, ethertype }
        .emit(&mut EthernetFrame::new_unchecked(&mut bytes));
    bytes
}

/// Claims every address but the asker's own, so that all its packets come to the router.
pub(super) fn answer_arp(request: &[u8]) -> Option<Vec<u8>> {
    let ArpRepr::EthernetIpv4 {
        operation: ArpOperation::Request,
        source_hardware_addr: asker,
        source_protocol_addr: own,
        target_protocol_addr: wanted,
        ..
    } = ArpRepr::parse(&ArpPacket::new_checked(request).ok()?).ok()?
    else {
        return None;
    };
    let reply = ArpRepr::EthernetIpv4 {
        operation: ArpOperation::Reply,
        source_hardware_addr: ROUTER,
        source_protocol_addr: wanted,
        target_hardware_addr: asker,
        target_protocol_addr: own,
    };
    let mut bytes = vec![0; reply.buffer_len()];
    reply.emit(&mut ArpPacket::new_unchecked(&mut bytes));
    // A host with no address yet is asking whether its own is free.
    (own != wanted && !own.is_unspecified()).then(|| frame(asker, EthernetProtocol::Arp, &bytes))
}

/// The IP packet that offers or grants `address`, in a network of 256.
pub(super) fn answer_dhcp(
    request: &[u8],
    address: Ipv4Addr,
    router: Ipv4Addr,
    dns: Ipv4Addr,
) -> Option<Vec<u8>> {
    let request = DhcpPacket::new_checked(request.get(UDP_HEADER..)?).ok()?;
    let request = DhcpRepr::parse(&request).ok()?;
    let message_type = match request.message_type {
        DhcpMessageType::Discover => DhcpMessageType::Offer,
        DhcpMessageType::Request => DhcpMessageType::Ack,
        _ => return None,
    };
    let reply = DhcpRepr {
        message_type,
        your_ip: address,
        server_ip: router,
        router: Some(router),
        subnet_mask: Some(Ipv4Addr::new(255, 255, 255, 0)),
        server_identifier: Some(router),
        dns_servers: Some([dns].into_iter().collect()),
        lease_duration: Some(365 * 86_400),
        requested_ip: None,
        parameter_request_list: None,
        max_size: None,
        ..request
    };
    // BOOTP's least size, below which some clients drop it.
    let (length, to) = (reply.buffer_len().max(300), Ipv4Addr::BROADCAST);
    let mut bytes = vec![0; UDP_HEADER + length];
    UdpRepr { src_port: DHCP_SERVER_PORT, dst_port: DHCP_CLIENT_PORT }.emit(
        &mut UdpPacket::new_unchecked(&mut bytes),
        &router.into(),
        &to.into(),
        length,
        |body| _ = reply.emit(&mut DhcpPacket::new_unchecked(body)),
        &ChecksumCapabilities::default(),
    );
    Some(ip(router, to, IpProtocol::Udp, &bytes))
}

/// The IP packet that tells the sender of `packet` that it went nowhere, so that it need not wait.
pub(super) fn refusal(
    packet: &Ipv4Packet<&[u8]>,
    router: Ipv4Addr,
    why: Icmpv4DstUnreachable,
) -> Vec<u8> {
    let bytes: &[u8] = packet.as_ref();
    let quoted = &bytes[..bytes.len().min(usize::from(packet.header_len()) + QUOTED)];
    let mut message = Icmpv4Packet::new_unchecked([&[0; ICMP_HEADER], quoted].concat());
    message.set_msg_type(Icmpv4Message::DstUnreachable);
    message.set_msg_code(why.into());
    message.fill_checksum();
    ip(router, packet.src_addr(), IpProtocol::Icmp, &message.into_inner())
}

/// `packet` with other addresses.
pub(super) fn readdressed(
    packet: &Ipv4Packet<&[u8]>,
    from: Ipv4Addr,
    to: Ipv4Addr,
) -> Option<Vec<u8>> {
    let mut body = packet.payload().to_vec();
    match packet.next_header() {
        // A piece does not hold all that its checksum covers.
        _ if packet.more_frags() || packet.frag_offset() > 0 => return None,
        IpProtocol::Tcp => {
            TcpPacket::new_checked(&mut body).ok()?.fill_checksum(&from.into(), &to.into())
        }
        IpProtocol::Udp => {
            UdpPacket::new_checked(&mut body).ok()?.fill_checksum(&from.into(), &to.into())
        }
        _ => {}
    }
    Some(ip(from, to, packet.next_header(), &body))
}

/// The port that a TCP or UDP packet is for.
pub(super) fn port(packet: &Ipv4Packet<&[u8]>) -> Option<(IpProtocol, u16)> {
    let &[_, _, high, low, ..] = packet.payload() else { return None };
    (packet.frag_offset() == 0).then(|| (packet.next_header(), u16::from_be_bytes([high, low])))
}

/// The address that `packet` connects to, or the name on the internet whose address it asks for.
pub(super) fn target(packet: &Ipv4Packet<&[u8]>) -> Option<String> {
    match port(packet)? {
        (IpProtocol::Udp, 53) => {}
        (IpProtocol::Tcp, port) if port != 53 => return Some(packet.dst_addr().to_string()),
        _ => return None,
    }
    let (mut rest, mut labels) = (packet.payload().get(UDP_HEADER + DNS_HEADER..)?, Vec::new());
    while let [length @ 1..64, more @ ..] = rest {
        let (label, after) = more.split_at_checked(usize::from(*length))?;
        labels.push(label.to_ascii_lowercase().escape_ascii().to_string());
        rest = after;
    }
    // The name's end, and the type A.
    (labels.len() > 1 && rest.starts_with(&[0, 0, 1])).then(|| labels.join("."))
}

pub(super) fn ip(from: Ipv4Addr, to: Ipv4Addr, protocol: IpProtocol, body: &[u8]) -> Vec<u8> {
    let header = Ipv4Repr {
        src_addr: from,
        dst_addr: to,
        next_header: protocol,
        payload_len: body.len(),
        hop_limit: 64,
    };
    let mut bytes = [&vec![0; header.buffer_len()], body].concat();
    header.emit(&mut Ipv4Packet::new_unchecked(&mut bytes), &ChecksumCapabilities::default());
    bytes
}

//! Functions of address ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::call::{Call, Function};
use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::Value;

pub(super) const ALL: &[Function] = &[
    Function("cidrhost", 2..=2, host),
    Function("cidrnetmask", 1..=1, |it| match range(it)? {
        IpNet::V4(range) => it.text(range.netmask().to_string()),
        IpNet::V6(_) => Err(wrong("IPv6 has no netmask")),
    }),
    Function("cidrsubnet", 3..=3, subnet),
];

fn range(call: &Call) -> Result<IpNet> {
    call.string(0)?
        .parse()
        .map_err(|_| wrong("the string is no range of addresses, such as 10.0.0.0/16"))
}

/// The address that lies `offset` after the start of `range`.
fn address(range: IpNet, offset: u128) -> IpAddr {
    match range.network() {
        IpAddr::V4(start) => Ipv4Addr::from_bits(start.to_bits() | offset as u32).into(),
        IpAddr::V6(start) => Ipv6Addr::from_bits(start.to_bits() | offset).into(),
    }
}

/// The largest number of that many bits.
fn largest(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

fn host(call: &Call) -> Result<Value> {
    let (range, number) = (range(call)?, call[1].to_integer()?);
    let last = largest((range.max_prefix_len() - range.prefix_len()).into());
    let offset = u128::try_from(number)
        .ok()
        .or_else(|| last.checked_sub(u128::from(number.unsigned_abs()) - 1));
    let offset = offset
        .filter(|&it| it <= last)
        .ok_or_else(|| wrong("the range has no host of that number"))?;
    call.text(address(range, offset).to_string())
}

fn subnet(call: &Call) -> Result<Value> {
    let (range, bits, number) = (range(call)?, call[1].to_integer()?, call[2].to_integer()?);
    let free = u32::from(range.max_prefix_len() - range.prefix_len());
    let bits = u32::try_from(bits)
        .ok()
        .filter(|&it| it <= free)
        .ok_or_else(|| wrong("the range is too small for that many bits"))?;
    let number = u128::try_from(number).ok().filter(|&it| it <= largest(bits));
    let number = number.ok_or_else(|| wrong("the range has no subnet of that number"))?;
    let start = address(range, number.checked_shl(free - bits).unwrap_or(0));
    call.text(format!("{start}/{}", u32::from(range.prefix_len()) + bits))
}

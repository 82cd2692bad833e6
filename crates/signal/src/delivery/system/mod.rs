//! What differs by system.

#[cfg(any(windows, test))]
#[cfg_attr(not(windows), expect(unreachable_pub))]
mod lines;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use unix::{
    damaged_by_printing, damaged_by_the_shell, host_name, prepare_name_lookups, to_utf8,
};
#[cfg(windows)]
pub(super) use windows::{
    damaged_by_printing, damaged_by_the_shell, host_name, prepare_name_lookups, to_utf8,
};
#[cfg(windows)]
pub use {lines::Lines, windows::Encoding};

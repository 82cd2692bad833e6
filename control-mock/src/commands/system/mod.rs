//! What the commands do differently on Windows.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use unix::{expand, give_to_the_owner_of, on_interrupt, set_variable, start, stop};
#[cfg(windows)]
pub(super) use windows::{expand, give_to_the_owner_of, on_interrupt, set_variable, start, stop};

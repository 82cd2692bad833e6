//! The engine alone, with the tests in the place of the clock and the hosts.

mod driver;
mod scheduling;
mod stored;
mod updates;

//! Joins the engine to hosts, a clock and HTTP. A [`Simulation`] runs one [`Scenario`];
//! a server keeps many stacks on one [`Plane`].
//!
//! Nothing is printed, and a stack is shown only as a [`ros_engine::View`].

pub mod budget;
mod claims;
mod clock;
mod driver;
mod faults;
pub mod http;
mod live;
mod machines;
mod plane;
mod refusal;
mod scenario;
mod store;
mod warnings;

pub use clock::time_of_day;
pub use driver::{create_stack, restore_stack};
pub use faults::{Fault, Faults};
pub use live::{LiveStack, Locked};
pub use machines::{Machine, Machines};
pub use plane::Plane;
pub use refusal::Refusal;
pub use scenario::{LINGER, SANDBOX_PORT, Scenario, Simulation};
pub use store::{Enrolment, NotStored, Store, StoreFile, Stored};
pub use warnings::warnings;

//! Joins the engine to hosts, a clock and HTTP. [`run`] takes one [`Scenario`] to its [`Outcome`];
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
mod outcome;
mod plane;
mod rehearsal;
mod scenario;
mod store;

pub use clock::time_of_day;
pub use driver::{create_stack, restore_stack};
pub use faults::{Fault, Faults};
pub use live::{LiveStack, Locked};
pub use machines::{EnrolError, Machine, Machines};
pub use outcome::{Notes, Outcome, Verdict};
pub use plane::{Plane, Refusal};
pub use rehearsal::Reaction;
pub use scenario::{LINGER, SANDBOX_PORT, Scenario, Simulation, run};
pub use store::{Enrolment, NotStored, Store, StoreFile, Stored};

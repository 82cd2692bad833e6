//! Reads a real stack: it signs, pages and retries, and makes only calls that read. It knows nothing
//! of templates.
//!
//! It has been run against `ros-mock serve` and compared with Alibaba's SDKs, and has not met live ROS.

mod client;
mod credentials;
mod reading;
mod record;
mod replies;
pub mod signature;

pub use client::Client;
pub use credentials::Login;
pub use reading::read;
pub use record::{Event, Host, Invocation, Outcome, Record, Stack};

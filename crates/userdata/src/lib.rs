//! The forms of user data, as cloud-init knows them. There is no I/O here, and no decision on what
//! to run: the agent, the simulated cloud-init and the checker each make their own.

mod archive;
mod cloud_config;
mod error;
mod form;
mod merge;
mod mime;
mod packing;
mod yaml;

pub use archive::archive_parts;
pub use cloud_config::{CloudConfig, Command, FileToWrite, Section};
pub use error::Error;
pub use form::{Form, boothook_script, is_an_archive, jinja_template};
pub use mime::{Part, opens_with_header, parts};
pub use packing::{Gunzip, decode_base64};
pub use ros_yaml::Scalar;

/// The most bytes of user data: as given, and all told once it is unpacked.
pub const MAX_SIZE: usize = 16 * 1024 * 1024;
/// The most wrappings around one script.
pub const MAX_DEPTH: usize = 8;
/// The most parts and files in one user data.
pub const MAX_PARTS: usize = 1000;

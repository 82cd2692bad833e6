//! Terraform configurations and AOS blueprints. There is no I/O here.
//!
//! A configuration comes as a [bundle](files) of its files, or in an [`Envelope`]. An AOS blueprint is
//! read into the same declarations. Either is evaluated by `hcl`, and `providers` lowers the resources
//! that run scripts to the model.

mod address;
mod aos;
pub mod files;
mod hcl;
mod made_up;
mod open;
mod providers;
mod terraform;

pub use open::{is_a_blueprint, open, open_workspace};
pub use providers::Providers;
pub use terraform::{Envelope, Invent, read_values};

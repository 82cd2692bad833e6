//! The template languages other than ROS's own, and which language a template is in. There is no I/O here.
//!
//! A Terraform configuration comes as the Workspace of a ROS template, or as a [bundle](files) of
//! its files. An AOS blueprint is read into the same declarations. Either is evaluated by `hcl`,
//! and `providers` lowers the resources that run scripts to the model.

mod address;
mod all;
mod aos;
pub mod files;
mod hcl;
mod made_up;
mod providers;
mod terraform;
mod workspace;

pub use all::{ALL, ON_ROS, is_a_blueprint, open, parse_parameters, unpack};

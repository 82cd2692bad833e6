//! Terraform configurations and AOS blueprints.

mod aos;
mod console;
mod files;
mod fix;
mod language;
mod providers;
mod rules;
mod support;

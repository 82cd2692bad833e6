//! `ros-mock check`, as users run it.

mod cli;
mod docs;
mod mutations;
mod official;
mod usage;

use std::path::Path;

use ros_e2e::{Finished, command};

fn check(folder: &Path, arguments: &[&str]) -> Finished {
    Finished::run(command("ros-mock").current_dir(folder).arg("check").args(arguments))
}

/// The entries of the official templates' index.
fn index(templates: &Path) -> Vec<serde_json::Value> {
    serde_json::from_slice(&std::fs::read(templates.join("index.json")).unwrap()).unwrap()
}

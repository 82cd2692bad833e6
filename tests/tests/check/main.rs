//! `ros-mock check`, as users run it.

mod cli;
mod docs;
mod usage;

use std::path::Path;

use ros_e2e::{Finished, command};

fn check(folder: &Path, arguments: &[&str]) -> Finished {
    Finished::run(command("ros-mock").current_dir(folder).arg("check").args(arguments))
}

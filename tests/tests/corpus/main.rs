//! Other people's templates. Without `ROS_TEMPLATES`, these tests are ignored.

mod evaluation;
mod examples;
mod guarded;
mod labels;
mod mistakes;
mod mutations;
mod planted;
mod snapshot;
mod victim;

use std::path::Path;

use ros_e2e::{Finished, command};

fn check(folder: &Path, arguments: &[&str]) -> Finished {
    Finished::run(command("ros-mock").current_dir(folder).arg("check").args(arguments))
}

fn up(template: &Path, arguments: &[&str]) -> Finished {
    Finished::run(command("ros-mock").arg("up").arg(template).arg("--json").args(arguments))
}

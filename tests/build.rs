//! Lets the tests that need other people's templates be ignored, and so counted, where those are missing.

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-env-changed=ROS_TEMPLATES");
    println!("cargo::rustc-check-cfg=cfg(has_templates, has_labels)");
    if let Some(folder) = std::env::var_os("ROS_TEMPLATES").map(PathBuf::from) {
        println!("cargo::rustc-cfg=has_templates");
        if folder.join("index.json").exists() {
            println!("cargo::rustc-cfg=has_labels");
        }
    }
}

//! ros-mock: a control plane for ROS wait conditions, which runs and checks templates on a laptop.

mod api;
mod cli;
mod commands;
mod single_wait;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    ros_hosts::play().unwrap_or_else(|| {
        cli::Cli::parse().run().unwrap_or_else(|error| {
            anstream::eprintln!("error: {}", ros_model::text::printable(&format!("{error:#}")));
            ExitCode::from(2)
        })
    })
}

//! ros-notify, against servers on loopback.

mod bare_host;
mod causes;
mod delivery;
mod docs;
mod forms;
mod guard;
#[path = "../loopback/mod.rs"]
mod loopback;
mod masking;
mod planted;
mod run;
mod supervised;
mod tls;
mod watching;

use loopback::Server;
use ros_e2e::Finished;

/// Runs a shell line in an empty folder, with ROS_HANDLE set to the server's CurlCli.
fn sh(server: &Server, line: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    Finished::run(loopback::shell(line).current_dir(&folder).env("ROS_HANDLE", server.curl_cli()))
}

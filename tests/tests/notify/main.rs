//! ros-notify, against servers on loopback.

mod answers;
mod bare_host;
mod causes;
mod data;
mod delivery;
mod docs;
mod errors;
mod forms;
#[path = "../loopback/mod.rs"]
mod loopback;
mod masking;
mod own_curl;
mod planted;
mod recipes;
mod run;
mod saved;
mod supervised;
mod tls;
mod watching;

use loopback::Server;
use ros_e2e::Finished;

/// Runs a shell line in an empty folder, with ROS_HANDLE set to the server's CurlCli.
fn sh(server: &Server, line: &str) -> Finished {
    sh_with(server, &[], line)
}

/// The same, where the folder holds these scripts.
fn sh_with(server: &Server, scripts: &[(&str, &str)], line: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in scripts {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        loopback::script(folder.path(), name, text);
    }
    Finished::run(loopback::shell(line).current_dir(&folder).env("ROS_HANDLE", server.curl_cli()))
}

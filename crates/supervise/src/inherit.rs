//! What a supervisor passes down to the calls that its script makes: the handle, the secrets that
//! the user named, and `--no-id`.

use std::env;
use std::process::Command;

use ros_signal::{Destination, Handle};

use crate::secrets::SECRETS;
pub use crate::secrets::{mask, secrets, warn_of_unset};
use crate::{RunOptions, announcements};

/// The fingerprint of the handle that takes no ids. Signals to any other keep theirs.
const NO_ID: &str = "ROS_NOTIFY_NO_ID";

/// Sets the variables with which a bare `ros-notify` in `command` acts as its supervisor would.
pub fn pass_down(options: &RunOptions, to: Option<&Destination>, command: &mut Command) {
    let secrets = secrets(&options.mask, &options.mask_env);
    if !secrets.is_empty() {
        command.env(SECRETS, secrets.join("\n"));
    }
    let Some(to) = to else { return };
    // A variable that already names this handle keeps the form that the script expects.
    let inherited = env::var("ROS_HANDLE").ok().filter(|text| !text.starts_with('@'));
    if inherited.and_then(|text| Handle::parse(&text).ok()).as_ref() != Some(&to.handle) {
        command.env("ROS_HANDLE", to.handle.to_command());
    }
    if !to.has_id() {
        command.env(NO_ID, to.handle.fingerprint(NO_ID));
    }
    name_the_supervisor(command);
}

/// Tells `command` that it is supervised, which a script that wraps itself must know.
pub fn name_the_supervisor(command: &mut Command) {
    command.env(announcements::SUPERVISOR, std::process::id().to_string());
}

/// `to`, without an id if our supervisor was given `--no-id` for the same handle.
pub fn id_choice(mut to: Destination) -> Destination {
    if env::var(NO_ID).is_ok_and(|value| value == to.handle.fingerprint(NO_ID)) {
        to.prefer_no_id();
    }
    to
}

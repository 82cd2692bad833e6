//! Tells the commands that may signal from all others.

/// Whether a text holds a handle, or calls what signals one.
pub(super) fn holds_a_handle(text: &str) -> bool {
    ["signature=", "ROS_HANDLE", "ros-notify", "ros-agent"].iter().any(|mark| text.contains(mark))
}

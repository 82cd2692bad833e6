//! What ros-mock does inside a virtual machine. The image's own cloud-init runs the user data, and
//! starts [`set_up`] from the vendor data at every boot.

mod cloud_init;
mod logs;
mod reporter;
mod setup;

pub(crate) use self::reporter::report;
pub(crate) use self::setup::set_up;

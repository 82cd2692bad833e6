//! The commands that a real program refuses, or never comes back from.
//!
//! The sandbox's stubs and the checker both ask here, each with what it knows of the host. What
//! cannot be known, such as whether a package exists, is not judged. The test `real_programs` holds
//! these rules to the real programs where those can be had. The rest are assumed.

mod accounts;
mod compose_file;
mod docker;
mod endless;
mod host;
mod installs;
mod inventory;
mod options;
mod package_managers;
pub mod packages;
mod refusal;
mod systemd;
mod unit_file;

pub use self::accounts::of_an_owner;
pub use self::endless::{Endless, never_returns};
pub use self::host::{File, Host, UNIT_FOLDERS, missing_program};
pub use self::inventory::Inventory;
pub use self::refusal::{Fault, Refusal};
pub use self::systemd::units_written_by;

/// What the real program would have against `words`. A word that starts with a character outside
/// ASCII is taken for one whose value is not known.
pub fn of(words: &[&str], host: &dyn Host) -> Option<Refusal> {
    let (path, arguments) = words.split_first()?;
    match crate::base_name(path) {
        name @ ("apt" | "apt-get" | "dnf" | "yum" | "zypper") => {
            package_managers::judge(name, arguments, host)
        }
        name @ ("systemctl" | "service") => systemd::judge(name, arguments, host),
        "docker" => docker::judge(arguments, host),
        "docker-compose" => docker::judge_compose(arguments, "", host),
        name => accounts::judge(name, arguments, host),
    }
}

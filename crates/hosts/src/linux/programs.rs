//! Finds our three programs, which every host gets.

use std::path::PathBuf;

use anyhow::{Context, Result};

pub(crate) fn ours() -> Result<Vec<(&'static str, PathBuf)>> {
    let this = std::env::current_exe()?;
    let find = |name| {
        let beside = Some(this.with_file_name(name)).filter(|path| path.is_file());
        let missing =
            || format!("simulated hosts run {name}, which is neither beside ros-mock nor on PATH");
        Ok((name, beside.or_else(|| which::which(name).ok()).with_context(missing)?))
    };
    [Ok(("ros-mock", this.clone())), find("ros-agent"), find("ros-notify")].into_iter().collect()
}

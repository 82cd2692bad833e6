//! The settings: one TOML file, checked in full before anything starts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ros_clock::duration;
use ros_signal::http::{Url, parse_url};
use ros_signal::{MAX_BODY, read_input, text};
use serde::{Deserialize, Deserializer, Serialize};

use crate::BadInput;

pub(crate) const DEFAULT_PATH: &str = "/etc/ros-agent/config.toml";

#[derive(PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) state_dir: PathBuf,
    pub(crate) reboot_command: Vec<String>,
    pub(crate) poweroff_command: Vec<String>,
    pub(crate) boot_id_file: PathBuf,
    pub(crate) max_reruns: u32,
    pub(crate) max_running: usize,
    pub(crate) history: usize,
    pub(crate) log_bytes: u64,
    pub(crate) control: Option<Control>,
    pub(crate) metadata: Option<Metadata>,
}

/// A control plane that hands out commands.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Control {
    pub(crate) url: String,
    pub(crate) token: String,
    pub(crate) cacert: Option<PathBuf>,
    /// Run its commands exactly as Cloud Assistant would, faults and all.
    #[serde(default)]
    pub(crate) emulate: bool,
}

/// A metadata service that holds user data. It has no default address, so none is ever contacted
/// by accident.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Metadata {
    pub(crate) url: String,
    pub(crate) handle: Option<String>,
    #[serde(default, deserialize_with = "some_duration")]
    pub(crate) timeout: Option<Duration>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            state_dir: "/var/lib/ros-agent".into(),
            reboot_command: vec!["systemctl".into(), "reboot".into()],
            poweroff_command: vec!["systemctl".into(), "poweroff".into()],
            boot_id_file: "/proc/sys/kernel/random/boot_id".into(),
            max_reruns: 5,
            max_running: 32,
            history: 200,
            log_bytes: 1024 * 1024,
            control: None,
            metadata: None,
        }
    }
}

impl Config {
    /// Reads `path`, or else the default file if there is one.
    pub(crate) fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.or(Some(Path::new(DEFAULT_PATH)).filter(|path| path.exists())) else {
            return Ok(Self::default());
        };
        let text = text::clean(&read_input(path, MAX_BODY)?);
        let config = Self::parse(&text).and_then(|config| config.boot_id().map(|_| config));
        Ok(config.map_err(|error| BadInput(format!("{}: {error:#}", path.display())))?)
    }

    fn parse(text: &str) -> Result<Self> {
        // toml's own message quotes the line, which may hold the token.
        let config: Self = toml::from_str(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            let is_pasted = text.lines().nth(line - 1).is_some_and(|it| it.contains('\u{a0}'));
            let hint = if is_pasted {
                "; it has a non-breaking space (U+00A0): type a plain one"
            } else {
                ""
            };
            anyhow::anyhow!("line {line}: {}{hint}", error.message())
        })?;
        ensure!(!config.reboot_command.is_empty(), "reboot_command is empty");
        ensure!(!config.poweroff_command.is_empty(), "poweroff_command is empty");
        ensure!((1..=4096).contains(&config.max_running), "max_running must be from 1 to 4096");
        ensure!(config.history >= 1, "history must be at least 1");
        ensure!(config.log_bytes >= 64 * 1024, "log_bytes must be at least 65536");
        if let Some(control) = &config.control {
            join(&control.url, "").context("control.url")?;
            let token = &control.token;
            let printable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(printable, "control.token must be printable ASCII with no blanks");
        }
        if let Some(metadata) = &config.metadata {
            join(&metadata.url, "").context("metadata.url")?;
        }
        Ok(config)
    }

    /// A value that changes when the host reboots, and only then.
    pub(crate) fn boot_id(&self) -> Result<String> {
        let id = std::fs::read_to_string(&self.boot_id_file)
            .with_context(|| format!("cannot read boot_id_file {}", self.boot_id_file.display()))?;
        Ok(id.trim().to_owned())
    }
}

/// The URL of `path` below `base`.
pub(crate) fn join(base: &str, path: &str) -> Result<Url> {
    let url = format!("{}/{}", base.trim().trim_end_matches('/'), path.trim_start_matches('/'));
    parse_url(&url).context("it must be an http:// or https:// URL")
}

fn some_duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let text = match serde_json::Value::deserialize(from)? {
        serde_json::Value::String(text) => text,
        seconds => seconds.to_string(),
    };
    duration::parse_positive(&text).map(Some).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_non_breaking_space_is_named() {
        for line in ["history\u{a0}= 5", "history =\u{a0}5"] {
            let error = Config::parse(&format!("\n{line}\n")).err().unwrap().to_string();
            assert!(error.starts_with("line 2") && error.contains("non-breaking"), "{error}");
        }
    }

    #[test]
    fn the_shipped_file_shows_the_true_defaults() {
        let shipped = include_str!("../config/config.toml");
        assert!(Config::parse(shipped).unwrap().metadata.is_none());
        let lines = shipped.lines().filter(|line| !line.starts_with("# "));
        let all_on: Vec<_> = lines.map(|line| line.trim_start_matches('#')).collect();
        let shown = Config::parse(&all_on.join("\n")).unwrap();
        assert!(Config { control: None, metadata: None, ..shown } == Config::default());
    }
}

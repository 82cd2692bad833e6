//! `--fetch URL --programs DIR`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// What `uname -m` prints, by the machine's number in an ELF header.
const MACHINES: [(u16, &str); 2] = [(62, "x86_64"), (183, "aarch64")];

/// It will stand between a shell's double quotes.
pub(super) fn url(text: &str) -> Result<String, String> {
    let is_a_file = |it: &ros_model::StandIn| {
        let name = it.name.strip_prefix("file::").unwrap_or("?");
        it.mark == text && name.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it))
    };
    if ros_dialects::stand_ins(text).iter().any(is_a_file) {
        return Ok(text.into());
    }
    let plain = text.replace("{region}", "").replace("{arch}", "");
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-._~:/?&=%+,@".contains(it);
    let host = plain.strip_prefix("https://").or(plain.strip_prefix("http://"));
    match plain.chars().find(|&it| !is_allowed(it)) {
        _ if host.is_none() => Err("expected a URL that starts with https:// or http://".into()),
        Some('{' | '}') => Err("only {region} and {arch} can stand in braces".into()),
        Some(other) => Err(format!("write {other:?} with a % escape")),
        None if host.and_then(|it| it.split('/').next()).is_some_and(|it| it.contains('@')) => {
            Err("a FAILURE shows the URL, so it cannot hold a password".into())
        }
        None => Ok(text.into()),
    }
}

/// Of each program below `folder` whose name starts with ros-notify, by its architecture.
pub(super) fn checksums(folder: &Path, url: &str) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    for entry in WalkDir::new(folder).max_depth(3).sort_by_file_name() {
        let path = entry.with_context(|| format!("cannot read {}", folder.display()))?.into_path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !name.starts_with("ros-notify") || !path.is_file() {
            continue;
        }
        let bytes =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let is_for = |number: u16| {
            bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&number.to_le_bytes())
        };
        let Some((_, arch)) = MACHINES.into_iter().find(|it| is_for(it.0)) else { continue };
        let sum = hex::encode(Sha256::digest(&bytes));
        let (known, other) = found.entry(arch.to_owned()).or_insert((sum.clone(), path.clone()));
        ensure!(
            *known == sum,
            "{} and {} differ, and both are for {arch}",
            other.display(),
            path.display()
        );
    }
    ensure!(!found.is_empty(), "{} holds no ros-notify for Linux", folder.display());
    ensure!(
        found.len() == 1 || url.contains("{arch}"),
        "{} holds ros-notify for several architectures, so the URL needs {{arch}}",
        folder.display()
    );
    Ok(found.into_iter().map(|(arch, (sum, _))| (arch, sum)).collect())
}

//! `curl` and `wget`: real on loopback, where the handle is, and answered here for any other address.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::machine::Machine;
use super::programs::{become_, is_on_a_vm, real};
use super::request::{Request, Url};
use super::{line, note, on_real_network, whole, words};
use crate::layout::{BIN, DOWNLOADS, METADATA, METADATA_HOST, download_name};

pub(super) fn run(program: &str, arguments: &[OsString]) -> Result<ExitCode> {
    let words = words(arguments);
    let request = Request::parse(program, &words);
    if is_on_a_vm() && request.urls.iter().all(|url| given(url).is_none()) {
        return Ok(become_(real(program).args(arguments)));
    }
    if !is_on_a_vm() && !request.urls.iter().all(Url::is_local) {
        Machine::load().take_in(&whole(program, &words));
    }
    // A stray word is a URL too, and the real program would still send the signal beside it.
    let reachable =
        on_real_network() || request.urls.is_empty() || request.urls.iter().any(Url::is_local);
    if reachable
        && !request.urls.iter().any(|url| url.host == METADATA_HOST || given(url).is_some())
    {
        return Ok(become_(real(program).args(arguments)));
    }

    let is_metadata =
        request.urls.iter().any(|url| url.host == METADATA_HOST && given(url).is_none());
    note(if is_metadata { "stubbed" } else { "served" }, &line(program, &words));
    let mut code = 0;
    for url in &request.urls {
        let destination = request.destination(url);
        destination.iter().try_for_each(|file| fs::create_dir_all(request.folder_for(file)))?;
        let body = match given(url) {
            Some((its_url, file)) => {
                note("used", its_url);
                Some(fs::read(file)?)
            }
            None if url.host == METADATA_HOST => metadata(url),
            None => Some(download(url)?)
                .inspect(|body| note_if_empty(body, url, destination.as_deref())),
        };
        let status = if body.is_some() { "200" } else { "404" };
        if body.is_none() {
            code = request.code_on_error;
        }
        let body = body.unwrap_or_default();
        match destination {
            Some(file) => {
                fs::write(&file, body)
                    .with_context(|| format!("cannot write {}", file.display()))?;
            }
            None => std::io::stdout().write_all(&body)?,
        }
        if let Some(format) = &request.write_out {
            let text = format.replace("%{http_code}", status).replace("%{response_code}", status);
            std::io::stdout().write_all(text.replace("\\n", "\n").as_bytes())?;
        }
    }
    std::io::stdout().flush()?;
    Ok(ExitCode::from(code))
}

/// The file of `--download` for a URL, or else for the URL without its query.
fn given(url: &Url) -> Option<(&str, PathBuf)> {
    let spellings = [url.text.as_str()].into_iter().chain(url.text.split('?').next());
    spellings
        .map(|it| (it, Path::new(DOWNLOADS).join(download_name(it))))
        .find(|(_, file)| file.exists())
}

fn note_if_empty(body: &[u8], url: &Url, file: Option<&Path>) {
    let file = file.and_then(|it| std::path::absolute(it).ok()).unwrap_or_default();
    // With no folder for it, the real file could not be written either.
    if body.is_empty() && file.parent().is_none_or(Path::exists) {
        note("downloaded", &format!("{} {}", url.text.replace(' ', "%20"), file.display()));
    }
}

/// Nothing, unless the URL names one of our programs or its checksum.
fn download(url: &Url) -> Result<Vec<u8>> {
    let name = url.file_name();
    let packed =
        [".gz", ".tgz", ".xz", ".zip", ".rpm", ".deb"].iter().any(|end| name.ends_with(end));
    let ours = ["ros-notify", "ros-agent"].into_iter().find(|program| name.starts_with(program));
    let Some(program) = ours.filter(|_| !packed) else { return Ok(Vec::new()) };
    let bytes = fs::read(Path::new(BIN).join(program))?;
    Ok(match name.strip_suffix(".sha256") {
        Some(file) => format!("{}  {file}\n", hex::encode(Sha256::digest(bytes))).into_bytes(),
        None => bytes,
    })
}

/// The host's metadata lies in files, under the paths of its URLs. A folder lists its entries.
fn metadata(url: &Url) -> Option<Vec<u8>> {
    let lower = url.path.to_ascii_lowercase();
    // The first part is `latest` or a version's date.
    let mut parts: Vec<_> =
        lower.split('/').filter(|part| !matches!(*part, "" | "." | "..")).skip(1).collect();
    if let ["meta-data", "ram", "security-credentials", role] = &mut parts[..] {
        *role = "role";
    }
    let path = Path::new(METADATA).join(parts.join("/"));
    let Ok(entries) = fs::read_dir(&path) else { return fs::read(path).ok() };
    let name = |entry: fs::DirEntry| {
        format!("{}{}", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" })
    };
    let mut names: Vec<_> = entries.flatten().map(name).collect();
    names.sort();
    Some(names.join("\n").into_bytes())
}

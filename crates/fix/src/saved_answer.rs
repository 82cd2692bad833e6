//! How a guard learns of a signal that is sent in a later boot.
//!
//! No trap sees that signal, and no process of the first boot is left. So each CurlCli of the script
//! gets an option with which curl itself writes the answer's headers to a file.

use ros_check::survey::{Awaited, ScriptFacts};

use crate::edit::Addition;

/// Outside /tmp and /var/tmp, which scripts and boots empty.
pub(crate) const FOLDER: &str = "/var/lib/ros-guard";
/// It needs no quotes, so it means the same wherever a CurlCli can stand.
pub(crate) const OPTION: &str = " -D /var/lib/ros-guard/sent";

/// The offsets in `script` at which the option goes, or why it cannot be trusted there.
pub(crate) fn places(script: &ScriptFacts, wait: &Awaited) -> Result<Vec<Addition>, &'static str> {
    let text = script.text.as_str();
    let starts = wait.curl_clis.as_ref().ok_or("it uses the handle other than by its CurlCli")?;
    let mut places = Vec::new();
    for &start in starts {
        let end = start + wait.curl_cli.len();
        let before = text[..start].rsplit('\n').next().unwrap_or_default();
        let after = text[end..].lines().next().unwrap_or_default();
        let has_own = after.contains(" -D") || after.contains("--dump-header");
        let is_kept = before.trim_end_matches(['"', '\'']).ends_with('=');
        let is_piped = after.replace("||", "").replace("| tee", "").contains('|');
        if wait.signal_commands.iter().any(|it| it.at == start) {
            continue;
        }
        if has_own || is_kept || is_piped || before.contains("ros-notify") {
            return Err("it does more with the CurlCli than run it or write it to a file");
        }
        places.push((end, OPTION.into()));
    }
    Ok(places)
}

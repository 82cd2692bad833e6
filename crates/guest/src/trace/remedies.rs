//! What the user could supply, so that a command which met a gap goes on.

use std::path::Path;

use ros_model::{Cause, Gap, Lack, Need, Remedy};
use ros_shell::programs::{BUILTINS, Names, SEARCHERS};

use super::host::SERVICE_PROBES;
use super::step::Step;

/// What they miss is a folder, if its name does not say.
const TAKE_FOLDERS: Names = Names("cd chmod cp find ln ls mv pushd rsync");
/// They fail on an empty download.
const UNPACKERS: Names = Names("gunzip gzip md5sum sha1sum sha256sum tar unzip xz zcat");

#[derive(Default)]
pub(super) struct Needs {
    new: Vec<Need>,
    /// A command such as `netstat`, until the rest of its pipeline shows what is looked for.
    probe: Option<Need>,
}

impl Needs {
    pub(super) fn take(&mut self) -> impl Iterator<Item = Need> {
        self.new.drain(..)
    }

    /// Takes in a step that has ended.
    pub(super) fn note(&mut self, step: &Step) {
        let program = step.command.program();
        self.probe.take_if(|it| it.at.number != step.line().number);
        if let Some(need) =
            self.probe.take_if(|_| SEARCHERS.has(program) && !step.text.contains(" -v"))
        {
            let pattern =
                step.command.operands().next().filter(|it| it.is_ascii() && !it.contains('\''));
            let script = format!("echo '{}'", pattern.unwrap_or_default().trim_matches(['^', '$']));
            let remedy = Remedy::Stub { program: need.command.program.clone(), script };
            return self.new.push(Need { remedy, ..need });
        }
        let lack = if let Cause::Gap(Gap { lack, .. }) = step.cause() { Some(lack) } else { None };
        let need = |remedy| {
            let download =
                if let Some(Lack::Download(url)) = &lack { Some(url.clone()) } else { None };
            let is_tested = step.is_tested || step.is_captured || step.command.is_a_test();
            Some(Need {
                command: step.shown(None)?,
                at: step.line(),
                remedy,
                is_tested,
                download,
                uninstalled: step.uninstalled(),
            })
        };
        if step.uninstalled().is_some() && step.stub.is_some() {
            // To stub it at all says that the image has more, and our own stub does the rest.
            self.new.extend(need(Remedy::Stub {
                program: program.into(),
                script: format!(r#"{program} "$@""#),
            }));
        } else if lack.is_some() && SERVICE_PROBES.has(program) && step.feeds_a_pipe {
            self.probe = stand_in(step).and_then(need);
        } else if lack.is_some() && (step.has_failed_by_itself() || step.command.is_a_test()) {
            self.new.extend(remedy(step).and_then(need));
        }
    }
}

fn remedy(step: &Step) -> Option<Remedy> {
    let program = step.command.program();
    let is_not_found = step.status == Some(127) && !step.command.is_plain();
    let Some(path) = step.missing.as_deref().filter(|_| !is_not_found) else {
        let may_stand_in = !step.command.is_plain() || UNPACKERS.has(program) || program == "mkdir";
        return stand_in(step).filter(|_| may_stand_in && !step.holds_a_handle());
    };
    let is_written_in = step.command.written().iter().any(|it| it.parent() == Some(path));
    let is_a_folder = is_written_in
        || step.text.contains("-d ") && step.command.is_a_test()
        || TAKE_FOLDERS.has(program) && !has_an_extension(path);
    let shown = path.to_str().filter(|it| !it.contains("/../"))?.replace('*', "1");
    Some(Remedy::File(if is_a_folder && !shown.ends_with('/') { shown + "/" } else { shown }))
}

/// The `.2` of `kafka-3.2` is none.
fn has_an_extension(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
    extension.len() > 1 && extension.chars().all(char::is_alphabetic)
}

fn stand_in(step: &Step) -> Option<Remedy> {
    let program = step
        .command
        .words
        .first()
        .filter(|it| !BUILTINS.has(it) && it.is_ascii() && !step.is_replaced)?;
    let address = step
        .command
        .operands()
        .find(|it| it.contains([':', '/']) && it.is_ascii() && !it.contains(['\'', ' ']));
    let script = match (program.as_str(), address) {
        ("mkdir", _) => r#"mkdir -p "$@""#.into(),
        // Any other call may be the signal.
        ("curl", address) => format!(
            r#"case "$*" in *'{}'*) echo 'HTTP/1.1 200 OK' ;; *) curl "$@" ;; esac"#,
            host_of(address?)
        ),
        _ => "true".into(),
    };
    Some(Remedy::Stub { program: program.clone(), script })
}

/// With its port.
fn host_of(url: &str) -> &str {
    url.rsplit("://").next().and_then(|it| it.split('/').next()).unwrap_or(url)
}

//! The few things that are put into a script's text, where watching it from outside will not do.

use std::process::{Command, Stdio};

use ros_signal::Handle;

use super::outline::Outline;
use super::shell::Shell;
use crate::linux::curl_stand_in;

/// `script` with its long loops marked, if it has any. prelude.bash says what the marks do.
pub(super) fn with_pauses(script: &[u8]) -> Option<Vec<u8>> {
    let before = "{ __ros_watch_pid[1]='|' __ros_watch_pid[3]=300; } 2>/dev/null; ";
    let after = "; { ${__ros_watch_pid[4]-:} $? && :; } 2>/dev/null";
    let loops = ros_shell::quiet_loops(script).into_iter();
    inserted(script, loops.flat_map(|it| [(it.start, before), (it.end, after)]).collect())
}

/// Lets a strict run see how a block ends that is part of a pipeline, as in `{ a | b; } | tee log`.
///
/// Only an EXIT trap can see the last pipeline of a subshell. Bash runs none for a `for`, an `if` or
/// a `case` that is part of a pipeline, so those get braces. Bash 4.2 runs none for braces either,
/// and gets brackets. Such a block is a subshell already, so this changes nothing else.
pub(super) fn bracketed(
    shell: &Shell,
    script: &[u8],
    outline: &Outline,
    prepare: &dyn Fn(&mut Command),
) -> Option<Vec<u8>> {
    let holds = |word: &[u8]| memchr::memmem::find(script, word).is_some();
    // With lastpipe, the last element is no subshell.
    if outline.blocks.is_empty() || holds(b"lastpipe") || holds(b"\0") {
        return None;
    }
    let has_traps_in_braces = runs_the_trap_in_braces(shell, prepare);
    let (opening, closing) = if has_traps_in_braces { ("{ ", "; }") } else { ("( ", " )") };
    let blind = outline.blocks.iter().filter(|it| !has_traps_in_braces || script[it.start] != b'{');
    inserted(script, blind.flat_map(|it| [(it.start, opening), (it.end, closing)]).collect())
}

/// `script` with our stand-in before each curl command that may signal `handle`.
pub(super) fn with_stand_ins(script: &[u8], outline: &Outline, handle: &Handle) -> Option<Vec<u8>> {
    let text = str::from_utf8(script).ok().filter(|it| handle.is_in(it))?;
    if ["curl()", "curl ()", "alias "].iter().any(|it| text.contains(it)) {
        return None;
    }
    let places = Vec::from_iter(outline.sites.iter().filter_map(|site| {
        let call = &text[site.span.clone()];
        let start =
            ["curl ", "command curl ", "exec curl "].iter().find(|it| call.starts_with(**it))?;
        let may_signal = handle.is_in(call) || call.contains('$') && !call.contains("://");
        may_signal.then_some(site.span.start + start.len() - "curl ".len())
    }));
    let prefix = places.first().and_then(|_| curl_stand_in::prefix())?;
    inserted(script, places.into_iter().map(|at| (at, &*prefix)).collect())
}

fn inserted(script: &[u8], mut additions: Vec<(usize, &str)>) -> Option<Vec<u8>> {
    if additions.is_empty() {
        return None;
    }
    additions.sort_unstable();
    let (mut text, mut done) = (Vec::new(), 0);
    for (at, addition) in additions {
        text.extend(script[done..at].iter().chain(addition.as_bytes()));
        done = at;
    }
    text.extend(&script[done..]);
    Some(text)
}

fn runs_the_trap_in_braces(shell: &Shell, prepare: &dyn Fn(&mut Command)) -> bool {
    let mut probe = Command::new(&shell.program);
    prepare(&mut probe);
    probe.args(["--norc", "-c", ": | { trap 'echo yes' EXIT; }"]);
    let answer = probe.env_remove("BASH_ENV").stdin(Stdio::null()).output();
    answer.map_or(true, |answer| answer.stdout == b"yes\n")
}

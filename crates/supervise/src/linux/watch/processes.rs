//! What any program was running when we stopped it, as far as /proc tells.

use std::time::Duration;
use std::{fmt, fs};

use ros_clock::duration::show;
use ros_signal::text;

use crate::linux::procfs::Process;

/// The kernel keeps this many bytes of a program's name.
const SHORT_NAME: usize = 15;
const LONGEST_PIPELINE: usize = 8;

pub(super) struct Program {
    pub(super) name: String,
    took: Duration,
}

impl Program {
    pub(super) fn as_addition(&self) -> String {
        format!(", and its {} for {}", self.name, show(self.took))
    }
}

pub(super) struct Running {
    /// What the script itself has started, from the first writer to the last reader.
    pipeline: Vec<Program>,
    /// The end of the line of descendants that it is waiting for.
    pub(super) innermost: Program,
}

impl fmt::Display for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.pipeline.iter().map(|program| program.name.as_str()).collect();
        write!(f, "{} had run for {}", names.join(" | "), show(self.pipeline[0].took))?;
        if names.contains(&self.innermost.name.as_str()) {
            return Ok(());
        }
        f.write_str(&self.innermost.as_addition())
    }
}

/// What `top`, which was started as `name` and has run for `took`, is waiting for. A script's
/// newest child is its current step: the older ones have gone to the background.
pub(super) fn running(top: u32, name: &str, took: Duration) -> Option<Running> {
    let mut all = Process::all();
    all.retain(|process| !process.is_zombie);
    let top = all.iter().find(|process| process.pid == top)?;
    let children = |parent: u32| all.iter().filter(move |process| process.parent == parent);
    let newest =
        |parent: u32| children(parent).max_by_key(|process| (process.started, process.pid));
    let program = |process: &Process| Program {
        name: name_of(process),
        took: took.saturating_sub(process.started.saturating_sub(top.started)),
    };

    // A subshell has its script's name, and is no step of its own.
    let mut step = top;
    while let Some(child) = newest(step.pid).filter(|_| step.name == top.name) {
        step = child;
    }
    if step.name == top.name && name.starts_with(&top.name) {
        return None;
    }
    let writer_to = |reader: &&Process| {
        let pipe = pipe_at(reader, 0)?;
        children(reader.parent).find(|writer| pipe_at(writer, 1).as_ref() == Some(&pipe))
    };
    let mut pipeline: Vec<_> =
        std::iter::successors(Some(step), writer_to).take(LONGEST_PIPELINE).collect();
    pipeline.reverse();
    let inner = pipeline.iter().filter_map(|element| {
        std::iter::successors(newest(element.pid), |process| newest(process.pid)).last()
    });
    let innermost = program(inner.max_by_key(|process| process.started).unwrap_or(step));
    Some(Running { pipeline: pipeline.into_iter().map(program).collect(), innermost })
}

fn pipe_at(process: &Process, descriptor: u32) -> Option<std::path::PathBuf> {
    let target = fs::read_link(format!("/proc/{}/fd/{descriptor}", process.pid)).ok();
    target.filter(|target| target.as_os_str().as_encoded_bytes().starts_with(b"pipe:"))
}

/// Where the kernel has cut the name short, the command line has the rest, after any interpreter.
fn name_of(process: &Process) -> String {
    let words = fs::read(format!("/proc/{}/cmdline", process.pid)).unwrap_or_default();
    let words = String::from_utf8_lossy(&words);
    let mut names = words.split('\0').take(3).filter_map(|word| word.rsplit('/').next());
    let is_cut = process.name.len() == SHORT_NAME;
    let whole = names.find(|name| is_cut && name.starts_with(&process.name) && !name.contains(' '));
    text::one_line(whole.unwrap_or(&process.name), 40)
}

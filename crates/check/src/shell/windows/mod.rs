//! PowerShell and batch files, which are judged line by line and not followed.

use super::mistake::{Misfire, Mistake};
use super::{Behaviour, line_before, names_our_program};
use crate::marks::CURL;
use crate::marks::Mark;

pub(super) fn follow(text: &str) -> Behaviour {
    let mut behaviour = Behaviour { fetches: names_our_program(text), ..Behaviour::default() };
    for (mark, handle) in Mark::Handle.find(text) {
        let line = line_before(text, mark).trim_start();
        let at = mark - line.len();
        if line.starts_with(CURL) && starts_a_command(&text[..at]) {
            behaviour.misfires.push(Misfire { at, handle, mistake: Mistake::Windows });
        } else if !is_comment(line) {
            behaviour.unbounded.insert(handle);
        }
    }
    behaviour
}

fn is_comment(line: &str) -> bool {
    let start = line[..line.floor_char_boundary(5)].to_lowercase();
    ["#", "::", "rem ", "@rem "].iter().any(|mark| start.starts_with(mark)) && !line.contains("#>")
}

/// Whether what follows `before` is outside every string, and does not continue the last line.
fn starts_a_command(before: &str) -> bool {
    let is_closed = |quote| before.matches(quote).count().is_multiple_of(2);
    is_closed('"') && is_closed('\'') && !before.trim_end().ends_with(['^', '`'])
}

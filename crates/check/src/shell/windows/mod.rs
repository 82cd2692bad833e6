//! PowerShell and batch files, which are judged line by line and not followed.

mod words;

use super::flags::has;
use super::mistake::{BrokenSignal, Mistake};
use super::ours::{sends_success, split_command, time_limit};
use super::{
    Behaviour, Form, Given, Id, ProgramCall, Site, Traced, line_before, names_our_program, usage,
};
use crate::marks::{self, CURL, Mark, UNKNOWN};

/// How a PowerShellCurlCli starts.
const POWERSHELL_CURL: &str = "curl -Uri \"";
/// How each form of a handle starts, and the quotes that it holds.
const FORMS: [(&str, char); 3] =
    [(CURL, '\''), ("curl -i -X POST -H \"Content-Type", '"'), (POWERSHELL_CURL, '"')];
/// The ways to put ROS_HANDLE in a script's environment, in lower case.
const SETS: [&str; 5] =
    ["env:ros_handle", r"env:\ros_handle", "set ros_handle", "set \"ros_handle", "/p ros_handle"];
/// Those that may give it to later scripts too.
const STORES: [&str; 2] = ["setx", "setenvironmentvariable"];

/// `parameters` says whether Cloud Assistant replaces `{{name}}`.
pub(super) fn follow(text: &str, parameters: bool) -> Behaviour {
    let mut behaviour = Behaviour { fetches: names_our_program(text), ..Behaviour::default() };
    for (mark, handle) in Mark::Handle.find(text) {
        if is_comment(line_before(text, mark).trim_start()) {
            continue;
        }
        match mistake(text, mark) {
            Some((at, mistake)) => {
                behaviour.broken_signals.push(BrokenSignal { at, handle, mistake })
            }
            None => _ = behaviour.unbounded.insert(handle),
        }
    }
    behaviour.early_ends = early_ends(text);
    behaviour.stores_handle = holds_any(text, &STORES);
    let is_set = sets_the_variable(text);
    let mut in_the_variable = None;
    for command in words::commands(&Traced::script(text, parameters)) {
        if sets_the_variable(&command.text) && !is_comment(command.text.trim_start()) {
            in_the_variable = marks::handles(&command.text).next().or(in_the_variable);
        }
        let handle = marks::handles(&command.text).next().or(in_the_variable);
        note_call(&words::split(&command), handle, is_set, &mut behaviour);
    }
    behaviour
}

/// Where PowerShell may stop a script before its first use of a handle, with nothing to catch that.
fn early_ends(text: &str) -> Vec<usize> {
    let lower = text.to_ascii_lowercase();
    let is_caught = ["catch", "finally", "trap", "ros-notify"].iter().any(|it| lower.contains(it));
    let mut uses =
        Mark::Handle.find(text).filter(|&(at, _)| !is_comment(line_before(text, at).trim_start()));
    let Some((first, _)) = uses.next().filter(|_| !is_caught) else { return Vec::new() };
    let (mut found, mut at) = (Vec::new(), 0);
    for line in lower[..first - line_before(text, first).len()].split_inclusive('\n') {
        let stops_on_errors =
            ["$erroractionpreference", "-erroraction"].iter().any(|it| line.contains(it))
                && line.contains("stop");
        let mut commands = line.split(['{', ';']).filter_map(|it| it.split_whitespace().next());
        if !is_comment(line.trim_start())
            && (stops_on_errors || commands.any(|it| it == "throw" || it == "exit"))
        {
            found.push(at + line.len() - line.trim_start().len());
        }
        at += line.len();
    }
    found
}

fn sets_the_variable(text: &str) -> bool {
    holds_any(text, &SETS) || holds_any(text, &STORES)
}

/// Windows minds no letter case, in a command or in a variable's name.
fn holds_any(text: &str, pieces: &[&str]) -> bool {
    let lower = text.to_lowercase();
    pieces.iter().any(|it| lower.contains(it))
}

/// What is wrong with the way in which the handle at `mark` is written, and where its command starts.
fn mistake(text: &str, mark: usize) -> Option<(usize, Mistake)> {
    let line = line_before(text, mark);
    let found = FORMS.iter().filter_map(|&(form, quote)| Some((line.rfind(form)?, form, quote)));
    let (start, form, quote) = found.max()?;
    let (lead, at) = (line[..start].trim(), mark - line.len() + start);
    let (before, mistake) = match text[..at].strip_suffix(quote) {
        Some(before) => (before, Mistake::WindowsQuotes),
        // After `--%`, PowerShell passes the rest of the line on as it is.
        None if form == CURL && !lead.contains("--%") => (&text[..at], Mistake::Windows),
        None if form == POWERSHELL_CURL && is_ros_notify(lead) => {
            (&text[..at], Mistake::PowerShellArguments)
        }
        None => return None,
    };
    is_outside_strings(before).then_some((at, mistake))
}

/// Only `run` and `send` count, since a line of other text may start with the program's name too.
/// `is_set` says whether the script sets ROS_HANDLE in the environment.
fn note_call(words: &[Traced], handle: Option<usize>, is_set: bool, behaviour: &mut Behaviour) {
    let Some((program, words)) = words.split_first().filter(|(it, _)| is_ros_notify(&it.text))
    else {
        return;
    };
    let (verb, options, _) = split_command(words);
    if verb != "run" && verb != "send" {
        return;
    }
    behaviour.misuses.extend(usage::misuse("ros-notify", words));
    let at = program.origin(0);
    let site = |handle| Site::new(at, handle, Form::Run(time_limit(options)), Id::Unknown);
    // A word that only the script knows may be `--handle`.
    let may_be_given =
        |it: &Traced| it.text.starts_with("--handle") || it.text == UNKNOWN.to_string();
    if verb == "run" && has(options, "--no-handle") {
        behaviour.runs_without_handle.push(site(None));
    } else if !is_set && !words.iter().any(may_be_given) {
        behaviour.calls.push(ProgramCall { at, program: "ros-notify", handle: Given::No });
    } else if verb == "run" && handle.is_some_and(|it| behaviour.unbounded.contains(&it)) {
        behaviour.sites.push(Site { may_succeed: sends_success(options), ..site(handle) });
    }
}

fn is_ros_notify(path: &str) -> bool {
    let name = path.rsplit(['\\', '/']).next().unwrap_or(path).to_ascii_lowercase();
    name == "ros-notify.exe" || name == "ros-notify"
}

fn is_comment(line: &str) -> bool {
    let start = line[..line.floor_char_boundary(5)].to_lowercase();
    ["#", "::", "rem ", "@rem "].iter().any(|mark| start.starts_with(mark)) && !line.contains("#>")
}

/// Whether what follows `before` is outside every string, and is not escaped or a continued line.
fn is_outside_strings(before: &str) -> bool {
    let is_closed =
        |text: &str| ['"', '\''].iter().all(|&it| text.matches(it).count().is_multiple_of(2));
    // A quote in an earlier comment upsets the count of the whole, so the line must agree.
    is_closed(before)
        && is_closed(line_before(before, before.len()))
        && !before.trim_end().ends_with(['^', '`'])
}

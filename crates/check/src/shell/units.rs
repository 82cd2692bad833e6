//! The systemd units that a script writes and then starts.

use super::state::State;
use super::walk::Shell;
use super::{Traced, UnitStart, base_name, flags};

/// These are not reached until user data has ended.
const AFTER_USER_DATA: [&str; 2] = ["cloud-final.service", "cloud-init.target"];
const STARTS: [&str; 3] = ["start", "restart", "reload-or-restart"];
const MAX_CHAIN: usize = 4;

impl Shell {
    /// Notes a command that does not return until cloud-init has ended, for the unit that it starts.
    pub(super) fn note_unit_start(&mut self, words: &[Traced], at: usize, state: &mut State) {
        let has = |flag| flags::has(words, flag);
        let operands = words[1..].iter().map(|word| word.text.as_str());
        let operands = Vec::from_iter(operands.filter(|word| !word.starts_with('-')));
        let units = match (base_name(&words[0].text), &operands[..]) {
            ("systemctl", _) if has("--no-block") || has("--user") => return,
            ("systemctl", [verb, units @ ..]) if STARTS.contains(verb) => units,
            ("systemctl", ["enable", units @ ..]) if has("--now") => units,
            ("service", [_, verb]) if STARTS.contains(verb) => &operands[..1],
            // What is in the file is no longer known.
            ("sed" | "rm" | "cp" | "mv", paths) => {
                let units = paths.iter().filter(|path| path.ends_with(".service"));
                return units.for_each(|path| _ = self.known.files.remove(base_name(path)));
            }
            _ => return,
        };
        let full = |unit: &&str| match unit.contains('.') {
            true => unit.to_string(),
            false => format!("{unit}.service"),
        };
        let stuck = units.iter().map(full).find(|unit| self.awaits_user_data(unit, MAX_CHAIN));
        if let Some(unit) = stuck.filter(|_| !self.context.is_aside) {
            self.behaviour.stuck_starts.push(UnitStart { at, unit });
            state.is_stuck = true;
        }
    }

    fn awaits_user_data(&self, unit: &str, depth: usize) -> bool {
        let files = [unit.to_owned(), drop_ins(unit)].map(|name| self.known.files.get(&name));
        let lines = files.into_iter().flatten().flat_map(|file| file.text.lines());
        let settings = Vec::from_iter(lines.filter_map(|line| line.split_once('=')));
        let values = |keys: &'static [&str]| {
            settings.iter().filter(move |(key, _)| keys.contains(&key.trim())).map(|it| it.1.trim())
        };
        let names = |keys| values(keys).flat_map(str::split_whitespace);
        let waits = |command: &str| command.contains("cloud-init status --wait");
        // `After` waits only for a unit that is being started too.
        let is_started = |other| names(&["Requires", "Wants", "BindsTo"]).any(|it| it == other);
        values(&["ExecStartPre"]).any(waits)
            || names(&["After"]).take(20).any(|other| {
                AFTER_USER_DATA.contains(&other)
                    || (depth > 0 && is_started(other) && self.awaits_user_data(other, depth - 1))
            })
    }
}

/// The name under which a file is known. Those in a unit's `.d` folder all add to that unit.
pub(super) fn file_key(path: &str) -> String {
    match path.rsplit('/').nth(1).and_then(|folder| folder.strip_suffix(".d")) {
        Some(unit) if unit.ends_with(".service") => drop_ins(unit),
        _ => base_name(path).into(),
    }
}

fn drop_ins(unit: &str) -> String {
    format!("{unit}.d/")
}

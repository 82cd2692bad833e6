//! Commands that write text down, perhaps for later.

use super::commands::{PIPE, Redirects};
use super::state::{Flow, State};
use super::units::file_key;
use super::walk::Shell;
use super::{Route, Traced};

impl Shell {
    /// `echo`, `printf`, `cat` and `tee`, whose output may be a script that runs later.
    pub(super) fn write(
        &mut self,
        name: &str,
        arguments: &[Traced],
        redirects: Redirects,
        mut state: State,
    ) -> Flow {
        let flags = arguments
            .iter()
            .take_while(|word| word.text.starts_with('-') && word.text.len() > 1)
            .count();
        let (flags, operands) = arguments.split_at(flags);
        let mut targets: Vec<_> = redirects.output.into_iter().collect();
        let mut text = match name {
            "echo" if !flags.iter().any(|flag| flag.text.contains('e')) => {
                Some(Traced::join(operands))
            }
            "cat" if operands.is_empty() => redirects.input.clone(),
            "tee" => {
                let append = flags.iter().any(|flag| flag.text.contains('a'));
                targets.extend(operands.iter().map(|path| (path.clone(), append)));
                redirects.input.clone()
            }
            _ => None,
        }
        .unwrap_or_else(|| Traced::unknown(0));
        text.push_char('\n', text.origin(usize::MAX));
        if name == "printf" && flags.iter().any(|flag| flag.text == "-v") {
            self.hand_on(&Traced::join(operands).text, &mut state);
            operands
                .iter()
                .take(1)
                .for_each(|variable| state.set(&variable.text, Traced::unknown(0)));
        }
        // A file may also be run by cron, at the next boot or from another host.
        let is_kept = match &targets[..] {
            [] => self.context.captured || state.process.redirected,
            [(path, _)] if name != "tee" => path.text != "/dev/null",
            _ => true,
        };
        if is_kept {
            for word in operands.iter().chain(&redirects.input) {
                self.hand_on(&word.text, &mut state);
                self.behaviour.stores_handle |= word.text.contains("ROS_HANDLE=");
            }
            if text.text.contains("ros-notify") {
                self.lose_environment(&state.process);
            }
        }
        if !self.context.captured && (targets.is_empty() || name == "tee") {
            let shown = Vec::from_iter(operands.iter().chain(&redirects.input).cloned());
            self.expose(Route::Printed, &shown, &state);
        }
        // A line that is added on some paths only, or many times, leaves the whole unknown.
        let whole = printed(name, flags, operands).unwrap_or(text.clone());
        let is_known = !whole.text.starts_with(crate::marks::UNKNOWN)
            && !self.context.is_conditional
            && (name != "echo" || !whole.text.contains("\\n"));
        for target in &targets {
            self.machine.write(target, is_known.then_some(&whole), &state);
        }
        for (path, append) in targets {
            let file = self.known.files.entry(file_key(&path.text)).or_default();
            if !append {
                *file = Traced::default();
            }
            file.push(&text);
            self.budget.work += text.text.len();
        }
        self.known.files.insert(PIPE.into(), text);
        if name == "echo" || name == "printf" {
            Flow::passes(state)
        } else {
            Flow::either(Some(state))
        }
    }
}

/// What `printf` or `echo -e` prints, if its only escapes are line breaks.
fn printed(name: &str, flags: &[Traced], operands: &[Traced]) -> Option<Traced> {
    let ([format], true) =
        (operands, name == "printf" || name == "echo" && flags.iter().any(|it| it.text == "-e"))
    else {
        return None;
    };
    let (mut text, mut at) = (Traced::default(), 0);
    for line in format.text.split("\\n") {
        text.push(&format.part(at..at + line.len()));
        text.push_char('\n', format.origin(at));
        at += line.len() + 2;
    }
    (!text.text.contains(['%', '\\'])).then_some(text)
}

//! Finds the commands that the host's programs would refuse.

use ros_shell::programs::{LOOKUPS, is_a_probe, often_fails_harmlessly};
use ros_shell::refusals::{self, Fault};

use super::commands::Redirects;
use super::machine::{FOLDER, Moment, whole_path};
use super::state::State;
use super::walk::Shell;
use super::{Cause, Refused, Traced};
use crate::marks::UNKNOWN;

impl Shell {
    /// Notes what the host has against a program's command, and what that does to the host.
    pub(super) fn ask_the_host(
        &mut self,
        words: &[Traced],
        at: usize,
        redirects: &Redirects,
        state: &mut State,
    ) {
        let plain = Vec::from_iter(words.iter().map(|it| self.machine.plain(it)));
        let plain = Vec::from_iter(plain.iter().map(String::as_str));
        let is_conditional = self.context.is_conditional || self.machine.may_have_left;
        let (machine, code) = (&self.machine, &self.behaviour.code[..]);
        let host = Moment {
            machine,
            state,
            code,
            is_conditional,
            has_input: self.context.has_input || redirects.input.is_some(),
        };
        let is_looked_up = |name: &str| {
            let mut lines =
                code.iter().flat_map(|it| it.text.lines()).filter(|line| line.contains(name));
            lines.any(|line| {
                line.split([' ', '(', '`']).any(|word| LOOKUPS.has(word) || word == "alias")
            })
        };
        let is_harmless = state.process.errexit.is_none()
            && (is_a_probe(&plain[1..]) || often_fails_harmlessly(&plain).is_some());
        let missing = refusals::missing_program(plain[0], &host).filter(|it| {
            it.fault != Fault::MissingProgram
                || !is_conditional
                    && !is_harmless
                    && !is_looked_up(plain[0])
                    && !machine.has_a_file_called(plain[0])
        });
        let may_be_asking = self.context.is_asking || redirects.hides_errors;
        let refusal = match missing {
            Some(it) if !it.may_be_in_the_image => Some(it),
            missing => refusals::of(&plain, &host).or(missing),
        }
        .filter(|it| it.is_firm(may_be_asking));
        self.budget.work += 10 * plain.len();
        self.behaviour.refused.extend(refusal.map(|refusal| Refused {
            at,
            refusal,
            is_conditional: is_conditional || self.context.is_aside,
        }));
        if let Some(endless) = refusals::never_returns(&plain) {
            self.behaviour.endless.insert(at, (endless, is_conditional));
            self.leave(Cause::Blocks(at), Some(state.clone()));
        }
        self.machine.take_in(&plain, state);
        if ["cd", "pushd", "popd"].contains(&plain[0]) {
            let folder = plain.get(1).map_or(UNKNOWN.to_string(), |it| whole_path(it, state));
            state.set(FOLDER, Traced::new(folder.trim_end_matches('/'), at));
        }
    }
}

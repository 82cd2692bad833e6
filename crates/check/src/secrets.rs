//! The NoEcho values that are pasted into a script.

use ros_model::Blueprint;

use crate::resources::Resources;
use crate::script::Script;
use crate::shell::Traced;

/// A shorter value would be found in other values by chance.
const MIN_LENGTH: usize = 4;

pub(crate) struct Secret<'a> {
    plan: &'a dyn Blueprint,
    pub name: &'a str,
    value: &'a str,
}

pub(crate) fn pasted_into<'a>(resources: &Resources<'a>, script: &Script) -> Vec<Secret<'a>> {
    let read = resources.parameters_in(script.owner, script.property);
    let plan = resources.plan;
    let secrets = plan.parameters().iter().filter(|it| it.no_echo && read.contains(&it.name));
    secrets
        .filter_map(|it| Some(Secret { plan, name: &it.name, value: it.value.as_str()? }))
        .filter(|secret| secret.value.len() >= MIN_LENGTH)
        .collect()
}

impl Secret<'_> {
    pub(crate) fn is_in(&self, text: &str) -> bool {
        text.contains(self.value)
    }

    /// Its offsets in `text`, which comes from `script`.
    pub(crate) fn places(&self, script: &Script, text: &Traced) -> impl Iterator<Item = usize> {
        let found = text.text.match_indices(self.value).map(|(at, _)| at);
        found.filter(|&at| !script.text.is_literal(text.origin(at)))
    }

    /// Whether its constraints take a value with `c` in it.
    pub(crate) fn may_hold(&self, c: char) -> bool {
        let mut places = self.value.char_indices().rev().take(3);
        places.any(|(at, old)| {
            let (before, after) = (&self.value[..at], &self.value[at + old.len_utf8()..]);
            self.plan.allows(self.name, &format!("{before}{c}{after}"))
        })
    }
}

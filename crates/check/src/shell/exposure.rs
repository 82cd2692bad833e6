//! The text of a script that can end up in a FAILURE, and what is masked in it.

use super::state::State;
use super::walk::{Sends, Shell};
use super::{Exposure, Route, Traced, flags};
use crate::marks;

/// The values that `--mask` and `--mask-env` name among `options`. `None` if one is not known.
pub(super) fn masks(options: &[Traced], state: &State) -> Option<String> {
    let exported = |name: Traced| {
        let value = state.get(&name.text).filter(|_| state.process.exported.contains(&name.text));
        value.cloned().or_else(|| state.process.sourced.then(|| Traced::unknown(0)))
    };
    let from_environment = flags::values(options, &["--mask-env"]).into_iter().filter_map(exported);
    let all = Vec::from_iter(from_environment.chain(flags::values(options, &["--mask"])));
    Some(Traced::join(&all).text).filter(|all| marks::is_known(all))
}

impl Shell {
    /// Notes words that can get into the output, if `ros-notify run` sends that.
    pub(super) fn expose(&mut self, route: Route, words: &[Traced], state: &State) {
        let is_sent =
            |sends| sends == Sends::All || sends == Sends::Errors && route == Route::Argument;
        let run = self.wrapper.run.as_ref().filter(|run| is_sent(run.sends));
        if let Some(masks) =
            run.filter(|_| !state.process.redirected).and_then(|it| it.masks.clone())
        {
            self.expose_with(route, words, masks);
        }
    }

    /// Notes the words of a call of ros-notify, which inherits the masks of a `run` above it.
    pub(super) fn expose_sent(&mut self, words: &[Traced], state: &State) {
        let inherited =
            self.wrapper.run.as_ref().map_or(Some(String::new()), |it| it.masks.clone());
        if let (Some(inherited), Some(own)) = (inherited, masks(words, state)) {
            self.expose_with(Route::Sent, words, inherited + &own);
        }
    }

    pub(super) fn expose_with(&mut self, route: Route, words: &[Traced], masks: String) {
        let text = Traced::join(words);
        self.budget.work += masks.len();
        self.behaviour.exposures.push(Exposure { route, text, masks });
    }
}

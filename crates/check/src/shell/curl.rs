//! Signals whose body the script writes out: curl, and ros-notify used like it.

use ros_signal::curl_words::{self, Token};
use ros_signal::{Signal, Status};

use super::state::State;
use super::walk::Shell;
use super::{Body, Form, Id, Route, Site, StrayBody, Traced};
use crate::marks::{self, JSON_SAFE, UNKNOWN};

const BODY_FLAGS: [&str; 6] =
    ["-d", "--data", "--data-binary", "--data-raw", "--data-ascii", "--json"];
/// Flags that make a body in a way that we do not follow.
const OTHER_BODY_FLAGS: [&str; 9] = [
    "--data-urlencode",
    "-F",
    "--form",
    "--form-string",
    "-T",
    "--upload-file",
    "-K",
    "--config",
    "--next",
];

impl Shell {
    /// Notes the signal, if this curl is one.
    pub(super) fn curl(&mut self, words: &[Traced], at: usize, state: &mut State) -> bool {
        let bodies = bodies(words);
        let urls =
            words.iter().filter(|word| word.text.starts_with("http") && !bodies.contains(word));
        let handles: Vec<_> = urls.flat_map(|word| marks::handles(&word.text)).collect();
        for &handle in &handles {
            let site = self.raw_site(words, at, Some(handle), state);
            // curl tries again after a timeout, when the first request may have been stored.
            if values(words, &["--retry"]).iter().any(|tries| tries.text != "0") {
                self.note_repeats(&site);
            }
            if site.may_fail {
                self.expose_with(Route::Sent, words, String::new());
            }
            self.record(site, state);
        }
        if !handles.is_empty() {
            self.note_stray_body(words, false);
        }
        bodies.iter().for_each(|body| self.lose(&body.text));
        !handles.is_empty()
    }

    /// Notes that `site` is sent again even if it may have arrived.
    pub(super) fn note_repeats(&mut self, site: &Site) {
        if site.may_succeed && site.id == Id::None {
            self.behaviour.repeated_successes.push(site.clone());
        }
    }

    pub(super) fn raw_site(
        &self,
        words: &[Traced],
        at: usize,
        handle: Option<usize>,
        state: &State,
    ) -> Site {
        let body = body(words);
        let read = body.as_ref().and_then(|body| read(&body.text.text));
        let mut site = self.site(at, handle, Form::Raw(body), Id::Unknown, state);
        let is_stdin = |body: &Traced| body.text == "@-" || body.text.starts_with("@/dev/");
        site.is_special = bodies(words).iter().any(is_stdin)
            || !values(words, &["-w", "--write-out"]).is_empty()
            || !values(words, &OTHER_BODY_FLAGS).is_empty();
        if let Some((id, status)) = read {
            site.id = id;
            if let Some(status) = status {
                site.may_fail = status == Status::Failure;
                site.may_succeed = !site.may_fail;
            }
        }
        site
    }

    /// Notes a JSON object among the arguments that is the value of no flag.
    pub(super) fn note_stray_body(&mut self, words: &[Traced], is_refused: bool) {
        let is_object =
            |text: &str| text.starts_with('{') && text.ends_with('}') && text.contains(':');
        // A word that we do not know may be a flag.
        let follows_a_known_word =
            |it: &Token| it.word == 0 || marks::is_known(&words[it.word - 1].text);
        let mut operands = tokens(words).into_iter().filter(|it| it.flag.is_empty());
        let stray =
            operands.find(|it| is_object(words[it.word].text.trim()) && follows_a_known_word(it));
        if let Some(body) = stray.map(|it| &words[it.word]).filter(|_| bodies(words).is_empty()) {
            self.behaviour.stray_bodies.push(StrayBody { body: body.clone(), is_refused });
        }
    }
}

fn tokens(words: &[Traced]) -> Vec<Token<'_>> {
    curl_words::tokens(words.iter().map(|word| word.text.as_str()), curl_words::takes_value)
}

/// What each of `flags` is given; empty for a switch.
fn values(words: &[Traced], flags: &[&str]) -> Vec<Traced> {
    let chosen = tokens(words).into_iter().filter(|it| flags.contains(&it.flag.as_str()));
    chosen
        .map(|it| it.value.map(|it| words[it.word].end(it.text.len())).unwrap_or_default())
        .collect()
}

fn bodies(words: &[Traced]) -> Vec<Traced> {
    values(words, &BODY_FLAGS)
}

/// What the command posts, if its arguments show it.
fn body(words: &[Traced]) -> Option<Body> {
    let bodies = bodies(words);
    let is_elsewhere = bodies.iter().any(|body| body.text.starts_with('@'))
        || !values(words, &OTHER_BODY_FLAGS).is_empty();
    // A word that we do not know may be the flag and its body.
    let is_all_known = || words.iter().all(|word| marks::is_known(&word.text));
    match &bodies[..] {
        _ if is_elsewhere => None,
        [] => is_all_known().then(Body::default),
        [text] => Some(Body { text: text.clone(), is_joined: false }),
        // The pieces of --json are put together with nothing between them.
        _ if !values(words, &["--json"]).is_empty() => None,
        _ => Some(Body { text: Traced::join_with(&bodies, '&'), is_joined: true }),
    }
}

/// The id of a body, and its status if no unknown part can change that.
fn read(body: &str) -> Option<(Id, Option<Status>)> {
    // An unknown part is tried as itself first, since it then shows in the id.
    if let Ok(signal) = Signal::parse(body.as_bytes()) {
        return Some((signal.id.as_deref().map_or(Id::None, Id::of), Some(signal.status)));
    }
    let filled = |fill| Signal::parse(body.replace([UNKNOWN, JSON_SAFE], fill).as_bytes()).ok();
    let id = |signal: &Signal| if signal.id.is_some() { Id::Unknown } else { Id::None };
    match filled("0") {
        Some(signal) => Some((id(&signal), Some(signal.status))),
        None => filled("SUCCESS").map(|signal| (id(&signal), None)),
    }
}

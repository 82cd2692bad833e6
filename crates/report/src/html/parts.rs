//! Small pieces that the parts of a page share.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use ros_engine::{ScriptId, View};
use ros_model::text::{printable, shortened};
use ros_model::time::{Millis, SECOND};

/// How many characters of one text a page holds.
const MAX_TEXT: usize = 1 << 20;
/// How many hosts are named before the rest are folded away.
const NAMED_HOSTS: usize = 16;

pub(super) fn clean(text: &str) -> String {
    printable(&shortened(text.trim_end(), MAX_TEXT))
}

/// A box that scrolls if the text is long.
pub(super) fn text_box(label: &str, text: &str) -> Markup {
    html! { pre.box tabindex="0" role="region" aria-label=(label) { (clean(text)) } }
}

/// The same, but it shows the end of the text first, which is where an error is.
pub(super) fn text_ending(label: &str, text: &str) -> Markup {
    html! { div.box.ending tabindex="0" role="region" aria-label=(label) { pre { (clean(text)) } } }
}

/// A name, made fit for an id.
pub(super) fn key(name: &str) -> String {
    name.chars()
        .map(|it| {
            if it.is_ascii_alphanumeric() {
                it.to_string()
            } else {
                format!("_{:x}_", u32::from(it))
            }
        })
        .collect()
}

/// It leads inside the script's row, so that a browser opens that.
pub(super) fn link(script: ScriptId, text: impl ToString) -> Markup {
    html! { a href={ "#script-" (script.0) "-body" } { (clean(&text.to_string())) } }
}

/// The scripts' hosts by name, each a link to its row. `id` is that of the list.
pub(super) fn host_links(stack: &View, id: &str, scripts: &[ScriptId]) -> Markup {
    let links = |scripts: &[ScriptId]| {
        html! {
            ul.hosts { @for &script in scripts { li id={ (id) "-" (script.0) } { (link(script, stack.script(script).host_name)) } } }
        }
    };
    let (first, rest) = scripts.split_at(scripts.len().min(NAMED_HOSTS));
    html! {
        (links(first))
        @if !rest.is_empty() { details id={ (id) "-more" } { summary { "and " (rest.len()) " more" } (links(rest)) } }
    }
}

/// Such as `28:41 left`.
pub(super) fn time_left(deadline: Millis, now: Millis) -> String {
    format!("{} left", clock(deadline.saturating_sub(now).div_ceil(SECOND)))
}

pub(super) fn clock(seconds: u64) -> String {
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    }
}

/// A page that runs and loads nothing.
pub(crate) fn closed_page(title: &str, content: &Markup) -> String {
    let head = html! { meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"; };
    page(title, &head, content)
}

pub fn page(title: &str, head: &Markup, content: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                (head)
                title { (title) " · ros-mock" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main { (content) } }
        }
    };
    page.into_string()
}

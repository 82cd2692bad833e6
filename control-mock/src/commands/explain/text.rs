//! An account, with each cause shown as `check` shows a finding.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use indexmap::IndexMap;
use ros_explain::{Account, Conclusion};
use ros_model::text::{count, one_line, printable, short_line};
use ros_verdict::{Blame, Excerpt};

const MAX_CHARACTERS: usize = 500;
/// `--json` has them all.
const MAX_CAUSES: usize = 10;

pub(super) fn render(
    title: Option<&str>,
    account: &Account,
    case: Option<&str>,
    colours: bool,
) -> String {
    let renderer = if colours { Renderer::styled() } else { Renderer::plain() };
    let mut text = title.map(|it| one_line(it, MAX_CHARACTERS) + "\n\n").unwrap_or_default();
    // The hosts of a group mostly fail alike.
    let mut alike = IndexMap::<_, Vec<&Blame>>::new();
    for cause in &account.causes {
        alike.entry((&cause.resource, &cause.place, &cause.error)).or_default().push(cause);
    }
    for causes in alike.values().take(MAX_CAUSES) {
        text += &(draw(
            &renderer,
            causes,
            account.conclusion == Conclusion::Found && !account.is_a_guess,
        ) + "\n\n");
    }
    if alike.len() > MAX_CAUSES {
        text +=
            &format!("--json also has the other {}.\n", count(alike.len() - MAX_CAUSES, "cause"));
    }
    if account.conclusion == Conclusion::Healthy {
        text += "Nothing has gone wrong.\n";
    }
    text.extend(account.notes.iter().map(|it| format!("note: {}\n", one_line(it, 1000))));
    if let Some(case) = case {
        let aim =
            if account.is_a_guess { "try a failure of that step" } else { "make it happen again" };
        text += &format!(
            "To {aim}, save this here as NAME.test.yml and run `ros-mock test`:\n\n{}",
            printable(case)
        );
    }
    text
}

fn draw(renderer: &Renderer, causes: &[&Blame], is_known: bool) -> String {
    let (cause, level) =
        (causes[0], if is_known { Level::ERROR } else { Level::WARNING.with_name("perhaps") });
    let mut group =
        Group::with_title(level.primary_title(short_line(&cause.headline(), MAX_CHARACTERS)));
    if let Some(place) = &cause.place {
        let Excerpt { above, before, from_column, below } = &place.excerpt;
        let clean = |text: &str| text.replace(char::is_control, " ");
        let start = String::from_iter(above.iter().map(|it| clean(it) + "\n")) + &clean(before);
        let (own, rest) = (
            clean(from_column),
            String::from_iter(below.iter().map(|it| format!("\n{}", clean(it)))),
        );
        let word = own.find([' ', '"', '\\', ',']).unwrap_or(own.len());
        let snippet = Snippet::source(format!("{start}{own}{rest}"))
            .path(one_line(place.file.as_deref().unwrap_or("the stack's template"), MAX_CHARACTERS))
            .line_start(place.line - above.len())
            .fold(false)
            .annotation(AnnotationKind::Primary.span(start.len()..start.len() + word));
        group = group.element(snippet);
    }
    if let Some(output) = cause.output.as_ref().filter(|it| !it.is_empty()) {
        let lines = Vec::from_iter(output.lines().map(|it| short_line(it, 300)));
        group = group.element(Level::NOTE.with_name("output").message(lines.join("\n")));
    }
    let others = Vec::from_iter(causes[1..].iter().filter_map(|it| it.host.as_deref()));
    if !others.is_empty() {
        group = group.element(
            Level::NOTE.message(one_line(&format!("the same on {}", others.join(", ")), 300)),
        );
    }
    renderer.render(&[group]).replace("##[", "## [")
}

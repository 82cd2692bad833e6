//! A stack's events as they happen, on stderr. A terminal also gets a bar for each waiting condition.

use std::collections::HashMap;
use std::io::Write;

use console::Style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use ros_template::Origin;

use super::Mask;
use super::lines::{Tone, row};
use super::summary::plain;
use crate::stack::{Stack, Step};
use crate::text::one_line;
use crate::time::{Millis, stopwatch};

#[derive(Default)]
pub(crate) struct Terminal {
    shown: usize,
    bars: MultiProgress,
    by_condition: HashMap<String, ProgressBar>,
}

impl Terminal {
    /// Says which values were made up, so that they can be given instead.
    pub(crate) fn show_invented(&self, stack: &Stack) {
        let invented =
            stack.plan().parameters().iter().filter(|binding| binding.origin == Origin::Invented);
        let mask = Mask::of(stack);
        self.print(
            invented
                .map(|binding| {
                    let value = if binding.no_echo {
                        Mask::HIDDEN.into()
                    } else {
                        mask.log(&plain(&binding.value))
                    };
                    format!("invented {}\n", one_line(&format!("{}={value}", binding.name), 200))
                })
                .collect(),
        );
    }

    pub(crate) fn show(&mut self, stack: &Stack, now: Millis) {
        if self.shown < stack.events().len() {
            self.print(self.new_lines(stack));
            self.shown = stack.events().len();
        }
        if !self.bars.is_hidden() {
            self.draw_bars(stack, now);
        }
    }

    fn new_lines(&self, stack: &Stack) -> String {
        let mask = Mask::of(stack);
        let names = stack.resources.keys().chain([&stack.identity.name]);
        let width = names.map(|name| name.chars().count()).max().unwrap_or(0).min(32);
        let line = |event| {
            let row = row(stack, &mask, event);
            let style = match row.tone {
                Tone::Plain => Style::new(),
                Tone::Good => Style::new().green(),
                Tone::Caution => Style::new().yellow(),
                Tone::Bad => Style::new().red(),
            };
            let (at, label) = (
                stopwatch(event.at.saturating_sub(stack.created)),
                style.for_stderr().apply_to(row.label),
            );
            format!("{at:>8}  {:width$}  {label:18}  {}\n", row.subject, row.text)
        };
        stack.events()[self.shown..].iter().map(line).collect()
    }

    fn draw_bars(&mut self, stack: &Stack, now: Millis) {
        let waiting = |path: &String| {
            stack.in_progress()
                && stack.resources.get(path).is_some_and(|it| it.step == Step::Working)
        };
        self.by_condition
            .extract_if(|path, _| !waiting(path))
            .for_each(|(_, bar)| bar.finish_and_clear());
        for (path, wait) in stack.waits().filter(|(path, _)| waiting(path)) {
            let bar = self.by_condition.entry(path.clone()).or_insert_with(|| {
                let style = ProgressStyle::with_template(
                    "{prefix} [{bar:24}] {pos} of {len} signals, {msg} left",
                );
                let style = style.expect("the template is valid").progress_chars("=> ");
                self.bars.add(
                    ProgressBar::new(wait.condition.count.into())
                        .with_style(style)
                        .with_prefix(one_line(path, 40)),
                )
            });
            bar.set_position(stack.signals(&wait.handle).counted() as u64);
            bar.set_message(stopwatch(wait.condition.deadline.saturating_sub(now)));
        }
    }

    fn print(&self, text: String) {
        // A closed stderr must not cost the verdict.
        let _ = self.bars.suspend(|| std::io::stderr().write_all(text.as_bytes()));
    }
}

//! A stack's events as they happen, on stderr. A terminal also gets a bar for each waiting condition.

use std::collections::HashMap;
use std::io::Write;

use console::Style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use ros_model::{Origin, ResourcePath};

use crate::lines::row;
use crate::summary::plain;
use ros_engine::View;
use ros_model::text::{count, one_line, printable, short_line};
use ros_model::time::{Millis, stopwatch};

#[derive(Default)]
pub struct Terminal {
    shown: usize,
    lines_shown: usize,
    bars: MultiProgress,
    by_condition: HashMap<ResourcePath, ProgressBar>,
}

impl Terminal {
    /// Says which values were made up, so that they can be given instead.
    pub fn show_invented(&self, stack: &View) {
        let invented = stack.parameters().into_iter().filter(|it| it.origin == Origin::Invented);
        let shown = invented.map(|it| one_line(&format!("{}={}", it.name, plain(&it.value)), 200));
        self.print(shown.map(|line| format!("invented {line}\n")).collect());
    }

    pub fn show(&mut self, stack: &View, now: Millis) {
        if self.shown == 0 {
            self.show_invented(stack);
        }
        self.show_output(stack);
        if self.shown < stack.events().len() {
            self.print(self.new_lines(stack));
            self.shown = stack.events().len();
        }
        if !self.bars.is_hidden() {
            self.draw_bars(stack, now);
        }
    }

    fn show_output(&mut self, stack: &View) {
        let mut text = String::new();
        for (number, host, line) in stack.live_output(self.lines_shown) {
            if number > self.lines_shown {
                let left_out = count(number - self.lines_shown, "line");
                text += &format!("{:8}  [… {left_out} left out, since they came too fast]\n", "");
            }
            let lead = Style::new().dim().for_stderr().apply_to(one_line(&host, 40) + " |");
            text += &format!("{:8}  {lead} {}\n", "", printable(&line).trim_end());
            self.lines_shown = number + 1;
        }
        if !text.is_empty() {
            self.print(text);
        }
    }

    fn new_lines(&self, stack: &View) -> String {
        let names = stack.resources().map(|it| &**it.path).chain([stack.identity().name.as_str()]);
        let width = names.map(|name| name.chars().count()).max().unwrap_or(0).min(32);
        let line = |event| {
            let row = row(stack, &event);
            let at = stopwatch(event.at.saturating_sub(stack.created()));
            let label = row.tone.style().for_stderr().apply_to(row.label);
            format!("{at:>8}  {:width$}  {label:18}  {}\n", row.subject, short_line(&row.text, 400))
        };
        stack.events_from(self.shown).map(line).collect()
    }

    fn draw_bars(&mut self, stack: &View, now: Millis) {
        let waiting =
            Vec::from_iter(stack.waits().filter(|it| stack.in_progress() && it.is_waiting));
        let ended =
            self.by_condition.extract_if(|path, _| waiting.iter().all(|it| it.path != path));
        ended.for_each(|(_, bar)| bar.finish_and_clear());
        for wait in waiting {
            let bar = self.by_condition.entry(wait.path.clone()).or_insert_with(|| {
                let style = ProgressStyle::with_template(
                    "{prefix} [{bar:24}] {pos} of {len} signals, {msg} left",
                );
                let style = style.expect("the template is valid").progress_chars("=> ");
                self.bars.add(
                    ProgressBar::new(wait.count.into())
                        .with_style(style)
                        .with_prefix(one_line(wait.path, 40)),
                )
            });
            bar.set_position(wait.received as u64);
            bar.set_message(stopwatch(wait.deadline.saturating_sub(now)));
        }
    }

    fn print(&self, text: String) {
        // A closed stderr must not cost the verdict.
        let _ = self.bars.suspend(|| std::io::stderr().write_all(text.as_bytes()));
    }
}

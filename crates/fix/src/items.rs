//! The items of the list of a Fn::Join, as they are written.

use std::ops::Range;

use ros_model::Document;
use ros_template::Template;
use ros_template::inspect::{Functions, Node};

use crate::edit::Edit;
use crate::quoting::escaped;
use crate::spot::line_start;

pub(crate) struct Item<'a> {
    source: &'a str,
    list: &'a Node,
    index: usize,
    pub separator: &'a str,
}

impl<'a> Item<'a> {
    /// The Fn::GetAtt that is written at the offset `at`.
    pub(crate) fn that_reads_an_attribute(template: &'a dyn Document, at: usize) -> Option<Self> {
        Self::find(template, |item| {
            item.call().is_some_and(|(name, arguments)| {
                name == "Fn::GetAtt" && (item.at..=arguments.at).contains(&at)
            })
        })
    }

    /// The text, alone or under Fn::Sub, that holds the offset `at`.
    pub(crate) fn that_holds(template: &'a dyn Document, at: usize) -> Option<(Self, &'a str)> {
        let holds_it =
            |item: &Node| scalar(item).written.as_ref().is_some_and(|it| it.span.contains(&at));
        let item = Self::find(template, holds_it)?;
        let text = scalar(&item.list.items()[item.index]).as_str()?;
        Some((item, text))
    }

    fn find(template: &'a dyn Document, is_it: impl Fn(&Node) -> bool) -> Option<Self> {
        let (mut found, source) = (None, template.source().text());
        Template::around(template)?.root().walk(&mut |node| {
            if let Some(("Fn::Join", arguments)) = node.call()
                && let [separator, list] = arguments.items()
                && let Some((separator, index)) =
                    separator.as_str().zip(list.items().iter().position(&is_it))
            {
                found = Some(Self { source, list, index, separator });
            }
        });
        found
    }

    fn is_in_brackets(&self) -> bool {
        self.source[self.list.at..].starts_with('[')
    }

    /// Of the item with this index, or of its dash.
    fn start(&self, index: usize) -> Option<usize> {
        let item = self.list.items().get(index)?;
        let at = item.written.as_ref().map_or(item.at, |it| it.span.start);
        if self.is_in_brackets() { Some(at) } else { self.source[..at].rfind("- ") }
    }

    /// Adds an item that is `text`.
    pub(crate) fn put_before(&self, text: &str) -> Edit {
        let start = self.start(self.index).unwrap_or(self.list.at);
        let line = &self.source[line_start(self.source, start)..start];
        let (text, margin) = (escaped(text), " ".repeat(line.chars().count()));
        Edit::insert(
            start,
            match self.is_in_brackets() {
                true if line.trim().is_empty() => format!("\"{text}\",\n{line}"),
                true => format!("\"{text}\", "),
                false => format!("- \"{text}\"\n{margin}"),
            },
        )
    }

    /// All that must go with it. `fix` never adds a last item.
    pub(crate) fn range(&self) -> Option<Range<usize>> {
        let (start, next) = (self.start(self.index)?, self.start(self.index + 1)?);
        let own = &scalar(&self.list.items()[self.index]).written.as_ref()?.span;
        // A comment above the next item stays.
        let comment = self.source.get(own.end.min(next)..next)?.find('#');
        Some(start..comment.map_or(next, |at| own.end + at))
    }
}

fn scalar(item: &Node) -> &Node {
    item.call().filter(|(name, _)| *name == "Fn::Sub").map_or(item, |(_, text)| text)
}

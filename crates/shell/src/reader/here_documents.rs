//! Here-documents, whose bodies start on the line after their commands.

use super::Reader;
use crate::notes::{HereDocument, Quoting};
use crate::tree::Word;

impl Reader<'_> {
    /// Notes a here-document that ends at `word`, and gives its index.
    pub(super) fn expect_here_document(
        &mut self,
        at: usize,
        word: &Word,
        strips_tabs: bool,
    ) -> usize {
        let mut delimiter = self.text[word.span.clone()].to_vec();
        delimiter.retain(|byte| !b"'\"\\".contains(byte));
        let index = self.notes.here_documents.len();
        self.notes.here_documents.push(HereDocument {
            at,
            is_quoted: delimiter.len() < word.span.len(),
            delimiter,
            strips_tabs,
            body: self.at..self.at,
            is_open: true,
            false_end: None,
        });
        self.waiting.push(index);
        index
    }

    /// Passes the bodies that start here.
    pub(super) fn here_documents(&mut self) {
        for index in std::mem::take(&mut self.waiting) {
            let mut document = self.notes.here_documents[index].clone();
            self.body_of(&mut document);
            let quoting = if document.is_quoted { Quoting::Literal } else { Quoting::Document };
            self.notes.quoted.push((document.body.clone(), quoting));
            self.notes.here_documents[index] = document;
        }
    }

    fn body_of(&mut self, document: &mut HereDocument) {
        let (start, delimiter) = (self.at, &document.delimiter[..]);
        let mut has_an_inner_one = false;
        while document.is_open && self.peek().is_some() {
            let (at, whole) =
                (self.at, &self.rest()[..self.distance_to(b'\n', !document.is_quoted)]);
            let line = whole.strip_prefix(b"\\\n").unwrap_or(whole);
            let tabs = line.iter().take_while(|&&byte| document.strips_tabs && byte == b'\t');
            let after = line[tabs.count()..].strip_prefix(delimiter);
            match after {
                Some([]) => document.is_open = false,
                // Bash lets the end of a `$(...)` share this line.
                Some(after @ [b')', ..]) if self.is_in_a_substitution => {
                    (document.body, document.is_open) = (start..at, false);
                    return self.skip(whole.len() - after.len());
                }
                _ if line.trim_ascii() == delimiter && !has_an_inner_one => {
                    document.false_end.get_or_insert(at);
                }
                // The body may be a script that has a here-document with the same delimiter.
                _ => has_an_inner_one |= holds(line, b"<<") && holds(line, delimiter),
            }
            self.skip(whole.len() + 1);
            document.body = start..if document.is_open { self.at } else { at };
        }
    }
}

fn holds(line: &[u8], part: &[u8]) -> bool {
    part.is_empty() || line.windows(part.len()).any(|window| window == part)
}

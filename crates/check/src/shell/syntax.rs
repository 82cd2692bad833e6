//! Reads shell text, and ties its structure back to the script.

use ros_shell::{List, Notes, Redirection, Script, Span, Word};

use super::{Traced, Unread};

/// Twice what any host accepts.
const MAX_BYTES: usize = 64 << 10;

/// Text that has been read: a script, or something that one evaluates.
pub(super) struct Unit {
    pub code: Traced,
    pub list: List,
    pub notes: Notes,
}

impl Unit {
    /// Fails with a place and a reason.
    pub(super) fn read(code: Traced) -> Result<Self, (usize, Unread)> {
        let script = (code.text.len() <= MAX_BYTES).then(|| Script::read(code.text.as_bytes()));
        match script.filter(|script| !script.notes.is_too_deep) {
            Some(Script { list, notes }) => Ok(Self { code, list, notes }),
            None => Err((code.origin(0), Unread::TooComplex)),
        }
    }

    pub(super) fn text(&self, span: &Span) -> &str {
        self.code.text.get(span.clone()).unwrap_or_default()
    }

    pub(super) fn place(&self, span: &Span) -> usize {
        self.code.origin(span.start)
    }

    /// A word as written, quotes and all.
    pub(super) fn raw(&self, word: &Word) -> Traced {
        self.code.part(word.span.clone())
    }

    /// The body of the here-document of `redirection`, and whether the shell expands it.
    pub(super) fn document(&self, redirection: &Redirection) -> Option<(Traced, bool)> {
        let document = &self.notes.here_documents[redirection.here_document?];
        let (mut body, mut at) = (Traced::default(), document.body.start);
        for line in self.text(&document.body).split_inclusive('\n') {
            let kept = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            at += line.len();
            body.push(&self.code.part(at - kept.len()..at));
        }
        Some((body, !document.is_quoted))
    }
}

/// What the reader finds in `code`, beside its structure.
pub(crate) fn notes(code: &str) -> Notes {
    Script::read(code.as_bytes()).notes
}

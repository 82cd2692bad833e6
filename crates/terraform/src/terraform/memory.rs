//! What has been evaluated, and what each value rests on.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use crate::hcl::problem::{Class, Problem, Result, lacking};
use crate::hcl::value::Value;

type Known = HashMap<String, (Result<Value>, Reads)>;
/// What is the same whichever resources exist, and so outlasts one evaluation.
pub(super) type Settled = Mutex<Known>;

/// What an evaluation has come across.
#[derive(Debug, Clone, Default)]
pub(super) struct Reads {
    /// A value that was made up.
    pub is_guessed: bool,
    /// A value that comes with a resource.
    pub is_late: bool,
    /// Those of the root module, by index.
    pub variables: BTreeSet<usize>,
}

pub(super) struct Memory<'a> {
    settled: &'a Settled,
    own: RefCell<Known>,
    pub is_guessed: Cell<bool>,
    is_late: Cell<bool>,
    variables: RefCell<BTreeSet<usize>>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(settled: &'a Settled) -> Self {
        let (own, is_guessed, is_late, variables) = Default::default();
        Self { settled, own, is_guessed, is_late, variables }
    }

    pub(super) fn note(&self, reads: &Reads) {
        self.is_guessed.update(|it| it || reads.is_guessed);
        self.is_late.update(|it| it || reads.is_late);
        self.variables.borrow_mut().extend(&reads.variables);
    }

    fn take(&self) -> Reads {
        Reads {
            is_guessed: self.is_guessed.take(),
            is_late: self.is_late.take(),
            variables: self.variables.take(),
        }
    }

    /// With what `work` alone has read.
    pub(super) fn tracked<T>(&self, work: impl FnOnce() -> T) -> (T, Reads) {
        let outer = self.take();
        let (result, own) = (work(), self.take());
        self.variables.replace(outer.variables);
        self.note(&Reads { variables: BTreeSet::new(), ..outer });
        self.note(&own);
        (result, own)
    }

    /// What goes wrong with made-up values may well be right with real ones.
    pub(super) fn excused<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.tracked(work) {
            (Err(Problem { class: Class::Wrong, at, message }), Reads { is_guessed: true, .. }) => {
                Err(Problem { at, ..lacking(format!("with made-up values, {message}")) })
            }
            (result, _) => result,
        }
    }

    pub(super) fn remembered(
        &self,
        name: String,
        work: impl FnOnce() -> Result<Value>,
    ) -> Result<Value> {
        let known = self
            .own
            .borrow()
            .get(&name)
            .cloned()
            .or_else(|| self.settled.lock().get(&name).cloned());
        if let Some((result, reads)) = known {
            self.note(&reads);
            return result;
        }
        let (result, reads) = self.tracked(work);
        // Whether a limit is met depends on who asks.
        let is_settled =
            !reads.is_late && !result.as_ref().is_err_and(|it| it.class == Class::TooLarge);
        match is_settled {
            true => self.settled.lock().insert(name, (result.clone(), reads)),
            false => self.own.borrow_mut().insert(name, (result.clone(), reads)),
        };
        result
    }
}

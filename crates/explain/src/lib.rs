//! Leads from a real stack, or from its reason alone, to the line of the template that failed.
//!
//! A run has typed facts, and here there are only words: a reason, an output, a console. So a step
//! that a guard or bash has named is held against the template, and all else is marked as a guess.

mod account;
mod blind;
mod branch;
mod case;
mod clues;
mod console;
mod origin;
mod reason;
mod reported;
mod script;
mod search;
mod secrets;
mod stack;
mod template;

pub use account::{Account, Conclusion};
pub use reason::of_reason;
pub use secrets::{Reader, mask};
pub use stack::of_stack;
pub use template::{Template, Templates};

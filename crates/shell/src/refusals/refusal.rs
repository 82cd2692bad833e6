//! What a program has against a command.

use serde::{Deserialize, Serialize};

/// The checker has a rule for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fault {
    /// It asks a question, or wants a terminal.
    NeedsInput,
    MissingProgram,
    /// It is the rest of the command above it.
    LostBackslash,
    Unit,
    ComposeFile,
    /// An unknown subcommand, or a file, an account or a daemon that is not there.
    Command,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Refusal {
    pub fault: Fault,
    /// It is 0 where the program succeeds although its work fails, as `systemctl start` may.
    pub code: u8,
    /// What the program prints.
    pub error: String,
    /// What is wrong, in our words.
    pub why: String,
    pub help: String,
    /// A script may well count on this failure, as it does when it stops a unit that is yet to be made.
    pub may_be_meant: bool,
    /// A script that tests the result may be asking, as with `systemctl restart ssh || …`.
    pub may_be_a_question: bool,
    /// Compute Nest puts an image of the vendor's in place of a public one, and that may have what is missing.
    pub may_be_in_the_image: bool,
}

impl Refusal {
    pub fn new(fault: Fault, code: u8, [error, why, help]: [&str; 3]) -> Self {
        let [error, why, help] = [error, why, help].map(str::to_owned);
        Self {
            fault,
            code,
            error,
            why,
            help,
            may_be_meant: false,
            may_be_a_question: false,
            may_be_in_the_image: false,
        }
    }

    /// Whether no script means to meet it. `may_be_asking` says that this one tests or hides the result.
    pub fn is_firm(&self, may_be_asking: bool) -> bool {
        !(self.may_be_meant || self.may_be_a_question && may_be_asking)
    }

    pub fn with_help(&self) -> String {
        format!("{}; {}", self.why, self.help)
    }

    pub(super) fn perhaps_a_question(self) -> Self {
        Self { may_be_a_question: true, ..self }
    }

    /// For a subcommand that is nearly one of `known`.
    pub(super) fn of_a_verb(
        (program, verb): (&str, &str),
        known: crate::programs::Names,
        code: u8,
    ) -> Option<Self> {
        let is_near = |it: &&str| crate::spelling::is_near(verb, it);
        let meant = known.iter().find(is_near).filter(|_| !known.has(verb))?;
        let why = format!("{program} has no command {verb}");
        Some(Self::new(Fault::Command, code, [&why, &why, &format!("write {meant}")]))
    }
}

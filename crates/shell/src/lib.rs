//! What a shell script says: its structure, and what we know of the programs that it runs.
//!
//! The reader follows bash's grammar, and never refuses a text. After a syntax error it goes on as
//! well as it can, because ros-notify must follow whatever a shell is willing to run.
//!
//! It is our own because ros-notify has to stay small. The parsers that exist are larger, take
//! exponential time on nested blocks, and refuse some scripts that bash runs.

pub mod dialects;
pub mod images;
mod lines;
mod loops;
mod names;
mod notes;
pub mod programs;
mod reader;
pub mod refusals;
pub mod spelling;
mod tree;

pub use lines::Lines;
pub use loops::quiet_loops;
pub use names::{assigned_name, base_name, is_in_a_name, quoted, read_variables, set_variables};
pub use notes::{HereDocument, Notes, Quoting, SyntaxError};
pub use reader::{Reader, Script, document_pieces, word_pieces};
pub use tree::{
    CaseArm, Chain, Command, Form, Joint, List, Piece, PieceKind, Pipeline, Redirection, Span, Word,
};

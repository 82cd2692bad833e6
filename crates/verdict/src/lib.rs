//! Judges a run: red, green or no verdict, and the causes in order. It works on typed facts, and
//! leaves the words to `ros-report`.

pub mod alignment;
mod causes;
mod doubts;
mod leftovers;
mod messages;
mod needs;
mod outcome;
mod places;
mod reaction;
mod script;
pub mod stories;
mod vm;

pub use causes::{Blame, OUTPUT_LINES, causes, suspects};
pub use doubts::judge;
pub use leftovers::{Leftover, leftovers};
pub use needs::{Lacked, needs};
pub use outcome::{Outcome, Verdict, run};
pub use places::{Excerpt, Origin, Place, Places, Step};
pub use reaction::Reaction;
pub use script::{Note, excuses, note, of_the_hosts};

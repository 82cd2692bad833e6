//! What people and programs are shown of a stack. All of it comes from a [`ros_engine::View`], whose
//! secrets are already masked.

mod advice;
mod cases;
mod explain;
mod html;
mod lines;
mod rehearsal;
mod stories;
mod summary;
mod terminal;

pub use self::cases::{CaseResult, CaseVerdict, cases_summary, junit};
pub use self::html::{Detail, badge, page, progress, report, report_page};
pub use self::rehearsal::{Rehearsed, rehearsal_page, rehearsal_summary, rehearsal_text};
pub use self::summary::{CauseSummary, ConditionSummary, ScriptSummary, Summary, plain};
pub use self::terminal::Terminal;

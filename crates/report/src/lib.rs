//! What people and programs are shown of a stack. All of it comes from a [`ros_engine::View`], whose
//! secrets are already masked.

mod advice;
mod cases;
mod explain;
mod html;
mod lines;
mod needs;
mod rehearsal;
mod stories;
mod summary;
mod terminal;
mod worth;

pub use self::cases::{CaseResult, CaseVerdict, cases_summary, junit};
pub use self::explain::leftover;
pub use self::html::{
    Detail, Run, account_page, badge, page, progress, report, report_page, trouble, unstarted_page,
};
pub use self::needs::{NeedSummary, needs_text};
pub use self::rehearsal::{Rehearsed, rehearsal_page, rehearsal_summary, rehearsal_text};
pub use self::summary::{CauseSummary, ConditionSummary, ScriptSummary, Summary, plain};
pub use self::terminal::Terminal;
pub use self::worth::{Tally, Worth};

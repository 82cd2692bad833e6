//! What people and programs are shown of a stack. Every secret is masked here, on the way out.

mod blame;
mod explain;
mod html;
mod lines;
mod mask;
mod summary;
mod terminal;
mod timeline;

pub(crate) use self::explain::Context;
pub(crate) use self::html::{badge, page, report, report_page};
pub(crate) use self::mask::Mask;
pub(crate) use self::summary::{ConditionSummary, ScriptSummary, Summary, plain};
pub(crate) use self::terminal::Terminal;

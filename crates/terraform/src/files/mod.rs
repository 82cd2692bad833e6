//! A configuration of several files, as one text.
//!
//! A stack's template is one text, which is stored, edited and pointed into. So the files of a
//! folder or a zip are joined in a bundle, and nothing is ever unpacked to disk.

mod gather;
pub(crate) mod names;
mod zip;

pub use self::gather::{Folder, gather};
pub use self::names::{is_a_part, is_for_our_clouds};
pub use self::zip::{MAX_ZIP_BYTES, is_a_zip, unzip};

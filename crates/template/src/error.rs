//! The errors of this crate are the model's.

pub(crate) use ros_model::{Error, ErrorKind};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

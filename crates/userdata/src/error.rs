//! Why user data cannot be read. Each message follows the word "because".

use crate::{MAX_DEPTH, MAX_PARTS};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is wrapped more than {MAX_DEPTH} times")]
    TooDeep,
    #[error("it has more than {MAX_PARTS} parts and files")]
    TooManyParts,
    #[error("it unpacks to over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("its gzip is broken: {0}")]
    Gzip(std::io::Error),
    #[error("its MIME is broken")]
    Mime,
    #[error("its #cloud-config is not UTF-8")]
    NotUtf8,
    /// `at` is a byte offset.
    #[error("in its #cloud-config: {why}")]
    Yaml { at: usize, why: String },
    #[error("its #cloud-config is not a mapping of keys")]
    NotAMapping,
    #[error("{0} must be a list")]
    NotAList(String),
    /// `number` counts from 1.
    #[error("{key} entry {number}: it is not a command; one that holds ': ' needs quotes")]
    NotACommand { key: String, number: usize, at: usize },
    #[error("{key} entry {number}: {why}")]
    Entry { key: String, number: usize, why: String },
}

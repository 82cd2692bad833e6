//! The functions that need nothing but their arguments. Those that read files, `try` and `can` are in `eval`.

mod call;
mod collections;
mod encoding;
mod format;
mod network;
mod numbers;
mod regex;
mod strings;
pub(crate) mod time;

pub(crate) use self::call::Call;
use self::call::Function;
pub(crate) use self::encoding::{decode_base64, gzip};

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    let all = [
        collections::ALL,
        encoding::ALL,
        format::ALL,
        network::ALL,
        numbers::ALL,
        regex::ALL,
        strings::ALL,
        time::ALL,
    ];
    all.into_iter().flatten().find(|it| it.0 == name)
}

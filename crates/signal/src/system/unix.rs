//! Linux and macOS.

use std::borrow::Cow;

pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// What programs have printed, which is in UTF-8.
pub fn decode_output(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// Files are in UTF-8 already.
pub(crate) fn to_utf8(file: Vec<u8>) -> std::io::Result<Vec<u8>> {
    Ok(file)
}

/// A shell passes on every word of a CurlCli.
pub(crate) fn damaged_by_the_shell(_: &[String]) -> Option<&'static str> {
    None
}

/// A static glibc that loads the host's NSS modules, built for another glibc, crashes. It reaches
/// them when DNS gives no answer, which is when we are needed most. These two sources are built in.
pub(crate) fn prepare_name_lookups() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    #[expect(unsafe_code)]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: both strings are static and end in NUL. Every look-up is made by a `Client`, so
        // none can be under way yet.
        ONCE.call_once(|| unsafe {
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
        });
    }
}

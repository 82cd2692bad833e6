//! A handle that is accepted survives being passed on to a script as ROS_HANDLE.
#![no_main]

use ros_signal::Handle;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(handle) = Handle::parse(text) else { return };
    handle.mask().apply_to_log(text);
    let again = Handle::parse(&handle.to_command()).unwrap();
    assert_eq!(again.fingerprint(""), handle.fingerprint(""));
});

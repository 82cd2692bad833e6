//! Windows, where the console states the encoding of output, and a byte order mark that of a file.
#![expect(unsafe_code, reason = "these are calls of the system")]

use std::borrow::Cow;
use std::{io, ptr};

use windows_sys::Win32::Globalization::{CP_OEMCP, MultiByteToWideChar, WideCharToMultiByte};
use windows_sys::Win32::System::Console::GetConsoleOutputCP;
use windows_sys::Win32::System::SystemInformation::{ComputerNameDnsHostname, GetComputerNameExW};

/// What programs have printed, which is in the console's code page, such as GBK.
pub fn decode_output(bytes: &[u8]) -> Cow<'_, str> {
    let (mut units, length) = (vec![0; bytes.len()], clamp(bytes.len()));
    // SAFETY: each pointer is valid for the length that follows it.
    let count = unsafe {
        MultiByteToWideChar(code_page(), 0, bytes.as_ptr(), length, units.as_mut_ptr(), length)
    };
    String::from_utf16_lossy(&units[..count.unsigned_abs() as usize]).into()
}

/// `text` as a program would print it.
pub fn encode_output(text: &str) -> Vec<u8> {
    let units = Vec::from_iter(text.encode_utf16());
    let mut bytes = vec![0; 4 * units.len()];
    // SAFETY: each pointer is valid for the length that follows it, and the last two may be null.
    let count = unsafe {
        WideCharToMultiByte(
            code_page(),
            0,
            units.as_ptr(),
            clamp(units.len()),
            bytes.as_mut_ptr(),
            clamp(bytes.len()),
            ptr::null(),
            ptr::null_mut(),
        )
    };
    bytes.truncate(count.unsigned_abs() as usize);
    bytes
}

fn code_page() -> u32 {
    // SAFETY: it takes nothing.
    match unsafe { GetConsoleOutputCP() } {
        // We have no console, and a new one starts with this.
        0 => CP_OEMCP,
        of_the_console => of_the_console,
    }
}

fn clamp(length: usize) -> i32 {
    length.try_into().unwrap_or(i32::MAX)
}

/// Windows PowerShell's `>` writes UTF-16, with a byte order mark that says so.
pub(crate) fn to_utf8(file: Vec<u8>) -> io::Result<Vec<u8>> {
    let Some(wide) = file.strip_prefix(&[0xFF, 0xFE]) else { return Ok(file) };
    let units = Vec::from_iter(wide.as_chunks().0.iter().copied().map(u16::from_le_bytes));
    String::from_utf16(&units).map(String::into_bytes).map_err(io::Error::other)
}

/// `secret` in UTF-16, as `wmic` prints it, and in the code page, unless that leaves only question marks.
pub(crate) fn other_spellings(secret: &str) -> Vec<Vec<u8>> {
    let wide = secret.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut all = vec![wide, encode_output(secret)];
    all.retain(|it| it != secret.as_bytes() && it.iter().any(|&byte| byte != b'?'));
    all
}

/// Why the words after `curl` cannot be used, if they are those of a PowerShellCurlCli.
pub(crate) fn damaged_by_the_shell(words: &[String]) -> Option<&'static str> {
    words.first().is_some_and(|it| it == "-Uri").then_some(
        "PowerShell cannot pass the headers of a PowerShellCurlCli to a program. Write \
         $env:ROS_HANDLE = '${Handle.PowerShellCurlCli}', and then call `ros-notify send`",
    )
}

pub(crate) fn host_name() -> String {
    let (mut name, mut length) = ([0; 256], 256);
    // SAFETY: `length` is that of `name`.
    let is_given =
        unsafe { GetComputerNameExW(ComputerNameDnsHostname, name.as_mut_ptr(), &raw mut length) }
            != 0;
    if is_given { String::from_utf16_lossy(&name[..length as usize]) } else { "windows".into() }
}

pub(crate) fn prepare_name_lookups() {}

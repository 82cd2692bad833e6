//! Windows, where text comes in three encodings.
#![expect(unsafe_code, reason = "these are calls of the system")]

use std::ptr;

use windows_sys::Win32::Globalization::{GetOEMCP, MultiByteToWideChar, WideCharToMultiByte};
use windows_sys::Win32::System::Console::GetConsoleOutputCP;
use windows_sys::Win32::System::SystemInformation::{ComputerNameDnsHostname, GetComputerNameExW};

use super::lines::Lines;

const UTF_8: u32 = 65001;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16,
    /// That of console programs, such as GBK.
    CodePage,
}

impl Encoding {
    /// Of one of [`Lines`].
    pub fn of(line: &[u8], is_wide: bool) -> Self {
        match std::str::from_utf8(line) {
            _ if is_wide => Self::Utf16,
            Ok(text) if !is_gbk_by_chance(text) => Self::Utf8,
            _ => Self::CodePage,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        let units = match self {
            Self::Utf8 => return String::from_utf8_lossy(bytes).into_owned(),
            Self::Utf16 => {
                Vec::from_iter(bytes.chunks_exact(2).map(|it| u16::from_le_bytes([it[0], it[1]])))
            }
            Self::CodePage => {
                let (mut units, length) = (vec![0; bytes.len()], clamp(bytes.len()));
                // SAFETY: each pointer is valid for the length that follows it.
                let count = unsafe {
                    MultiByteToWideChar(
                        code_page(),
                        0,
                        bytes.as_ptr(),
                        length,
                        units.as_mut_ptr(),
                        length,
                    )
                };
                units.truncate(count.unsigned_abs() as usize);
                units
            }
        };
        String::from_utf16_lossy(units.strip_prefix(&[0xFEFF]).unwrap_or(&units))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::CodePage => {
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
        }
    }
}

/// Some short words in GBK are valid UTF-8 too, and then read as rare letters of two bytes.
fn is_gbk_by_chance(text: &str) -> bool {
    const GBK: u32 = 936;
    let mut others = text.chars().filter(|it| !it.is_ascii());
    others.clone().any(|it| it > 'ÿ') && others.all(|it| it.len_utf8() == 2) && code_page() == GBK
}

fn code_page() -> u32 {
    // SAFETY: it takes nothing, and gives 0 where there is no console.
    match unsafe { GetConsoleOutputCP() } {
        // What is not valid UTF-8 then comes from a program that goes by the system's.
        // SAFETY: it takes nothing.
        0 | UTF_8 => unsafe { GetOEMCP() },
        of_the_console => of_the_console,
    }
}

fn clamp(length: usize) -> i32 {
    length.try_into().unwrap_or(i32::MAX)
}

/// Windows PowerShell writes files in UTF-16 with `>`, and in the code page with `Set-Content`.
pub(crate) fn to_utf8(file: Vec<u8>) -> Vec<u8> {
    if file.starts_with(&[0xFF, 0xFE]) {
        return Encoding::Utf16.decode(&file).into();
    }
    let (mut lines, mut text) = (Lines::default(), String::new());
    let mut take = |line: &[u8], is_wide| text += &Encoding::of(line, is_wide).decode(line);
    lines.push(&file, &mut take);
    lines.finish(take);
    text.into()
}

/// What is left of `text` in a code page that lacks some of its characters, unless that is only question marks.
pub(crate) fn damaged_by_printing(text: &str) -> Option<String> {
    let left = Encoding::CodePage.decode(&Encoding::CodePage.encode(text));
    (left != text && left.contains(|it| it != '?')).then_some(left)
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

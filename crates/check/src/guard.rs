//! The lines that `ros-mock fix` puts at the top of a script, as far as a reader of scripts knows them.

use std::ops::Range;

/// How a guard's first line starts.
pub const START: &str = "# Guard by ros-mock fix";
/// What that line says next of a guard that stops the script at a failed step.
pub const STRICT: &str = " --strict";
/// And of a shell guard that does not report a script that exits 0 with no signal.
pub const EXIT_0_IS_FINE: &str = " (exit 0 is fine)";
/// Its last line.
pub const END: &str = "# End of the guard.";

/// A guard that a script already has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Guard {
    /// Its bytes in the script, without the last line end.
    pub span: Range<usize>,
    /// Whether it is made of shell alone, and calls no ros-notify.
    pub is_shell: bool,
    pub is_strict: bool,
    /// Whether a shell guard reports a script that exits 0 with no signal.
    pub(crate) needs_signal: bool,
    /// Whether it goes on watching after a reboot.
    pub outlasts_reboots: bool,
    /// In seconds.
    pub deadline: Option<u32>,
}

impl Guard {
    pub fn find(script: &str) -> Option<Self> {
        let start = script.find(START)?;
        let span = start..start + script[start..].find(END)? + END.len();
        let text = &script[span.clone()];
        let number = |after: &str| {
            let rest = text.split_once(after)?.1;
            rest[..rest.find(|it: char| !it.is_ascii_digit())?].parse().ok()
        };
        let says = |what| text.lines().next().is_some_and(|line| line.contains(what));
        Some(Self {
            is_shell: text.contains("ROS_GUARD"),
            is_strict: says(STRICT),
            needs_signal: !says(EXIT_0_IS_FINE),
            outlasts_reboots: text.contains("/per-boot/"),
            deadline: ["%s)+", "{ sleep ", "--signal-within ", "--timeout "]
                .into_iter()
                .find_map(number),
            span,
        })
    }

    /// `script` with blanks for a shell guard, which does nothing in a healthy run. Offsets stay.
    pub(crate) fn blank_out(script: &str) -> String {
        let mut text = script.to_owned();
        if let Some(Self { span, is_shell: true, .. }) = Self::find(script) {
            let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
            text.replace_range(span.clone(), &String::from_iter(script[span].bytes().map(blank)));
        }
        text
    }
}

//! What `ros-mock fix` puts in a script, as far as a reader of scripts knows it.
//!
//! A guard declares itself in its first two lines, and nothing here reads the code below them.

use std::ops::Range;

use crate::marks::CURL;

/// How a guard's first line starts. The options that it was made with follow.
pub const START: &str = "# Guard by ros-mock fix";
/// Its last line.
pub const END: &str = "# End of the guard.";
/// It grows with each change to the text of a guard.
pub const VERSION: u32 = 2;
/// Stands for the handle's CurlCli in a guard, until it is known how that is spelt.
pub const CLI: &str = "@CLI@";

/// What a shell guard has before commands of the script: one that signals, one that signals and is
/// not to be run twice, and one whose failure bash would hide.
pub const SIGNAL: &str = "ros_signal ";
pub const SIGNAL_ONCE: &str = "ros_signal_once ";
pub const MUST: &str = "ros_must ";
/// What it has before and after a long loop that calls no program.
pub const COUNT: &str = "ros_turns=0; ";
pub const RESUME: &str = "; ros_resume $? && true";

/// What a shell guard says of itself if it does not report a script that exits 0 with no signal.
const EXIT_0_IS_FINE: &str = "exit 0 is fine";

/// A guard that a script already has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Guard {
    /// Its bytes in the script, without the last line end.
    pub span: Range<usize>,
    /// Whether it is made of shell alone, and starts no ros-notify.
    pub is_shell: bool,
    pub header: Header,
    pub version: u32,
    /// Whether its code is as `fix` wrote it. One of version 1 has no checksum, and is taken to be.
    pub is_intact: bool,
}

/// What a guard's first two lines say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Header {
    pub is_strict: bool,
    /// It was asked to use the ros-notify of the image, whether or not it could.
    pub is_preinstalled: bool,
    pub is_deadline_chosen: bool,
    /// In seconds. Version 1 does not say.
    pub deadline: Option<u32>,
    pub is_exit_0_fine: bool,
}

impl Header {
    /// `code` between the lines by which a guard is known.
    pub fn frame(&self, code: &str) -> String {
        let deadline = self.deadline.unwrap_or_default();
        let flags = [
            (self.is_strict, " --strict".to_owned()),
            (self.is_preinstalled, " --preinstalled".into()),
            (self.is_deadline_chosen, format!(" --deadline {deadline}")),
        ];
        let flags = String::from_iter(flags.into_iter().filter(|it| it.0).map(|it| it.1));
        let remark =
            if self.is_exit_0_fine { format!(", {EXIT_0_IS_FINE}") } else { String::new() };
        let checksum = checksum(code.lines());
        format!(
            "{START}{flags}\n# Version {VERSION}, deadline {deadline} s{remark}, checksum {checksum}.\n{code}\n{END}"
        )
    }
}

impl Guard {
    pub fn find(script: &str) -> Option<Self> {
        let start = script.find(START)?;
        let end = start + script[start..].find(END)?;
        let mut lines = script[start..end].lines().map(str::trim).filter(|it| !it.is_empty());
        let flags = lines.next()?;
        let facts = lines.next().filter(|it| it.starts_with("# Version ")).unwrap_or_default();
        let fact = |name: &str| facts.split_once(name)?.1.split([' ', ',', '.']).next();
        let is_shell = !script[start..end].contains("ros-notify run");
        Some(Self {
            span: start..end + END.len(),
            is_shell,
            header: Header {
                is_strict: flags.contains("--strict"),
                is_preinstalled: flags.contains("--preinstalled")
                    || !is_shell && !script[start..end].contains("sha256sum"),
                is_deadline_chosen: flags.contains("--deadline"),
                deadline: fact("deadline ").and_then(|it| it.parse().ok()),
                is_exit_0_fine: [flags, facts].iter().any(|it| it.contains(EXIT_0_IS_FINE)),
            },
            version: fact("Version ").and_then(|it| it.parse().ok()).unwrap_or(1),
            is_intact: fact("checksum ").is_none_or(|it| it == checksum(lines)),
        })
    }

    /// What is wrong with a script that has only a part of a guard.
    pub fn remains(script: &str) -> Option<String> {
        let is_called = |word: &&str| {
            let name = word.trim_end();
            let definitions =
                [format!("{name}()"), format!("{name} ()"), format!("function {name}")];
            script.contains(word) && !definitions.iter().any(|it| script.contains(it))
        };
        match (script.contains(START), script.contains(END)) {
            (true, true) => None,
            (true, false) => Some(format!("its guard has lost its last line, `{END}`")),
            (false, true) => Some(format!("its guard has lost its first line, `{START}`")),
            (false, false) => {
                [SIGNAL, SIGNAL_ONCE, MUST, "ros_resume "].into_iter().find(is_called).map(|word| {
                    format!(
                        "it still calls {word}of a guard that is gone, so that word must go too"
                    )
                })
            }
        }
    }

    /// `script` with blanks for all of a shell guard, which does nothing in a healthy run. Offsets stay.
    pub(crate) fn blank_out(script: &str) -> String {
        let Some(Self { span, is_shell: true, .. }) = Self::find(script) else {
            return script.to_owned();
        };
        let mut text = script.to_owned();
        let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
        text.replace_range(span.clone(), &String::from_iter(script[span].bytes().map(blank)));
        let blanked = |text: String, word: &str| text.replace(word, &" ".repeat(word.len()));
        [SIGNAL, SIGNAL_ONCE, MUST, COUNT, RESUME].into_iter().fold(text, blanked)
    }
}

/// The template decides the handle and the region, so their lines are left out. YAML may drop margins.
fn checksum<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let is_fixed = |line: &&str| ![CLI, CURL, "ros_url="].iter().any(|it| line.contains(it));
    let mut sum = flate2::Crc::new();
    lines.map(str::trim).filter(is_fixed).for_each(|line| sum.update(line.as_bytes()));
    format!("{:08x}", sum.sum())
}

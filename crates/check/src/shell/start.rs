//! What a script's first line makes of it.

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];
/// The other formats of user data that cloud-init takes.
const FORMATS: [&str; 6] =
    ["#cloud-", "#include", "#upstart-job", "#part-handler", "## template:", "content-type:"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Start {
    Shell {
        /// Whether the first line asks for `sh`, which need not be bash.
        posix: bool,
        /// Such as `-ex`.
        flags: String,
    },
    CloudConfig,
    /// PowerShell or a batch file.
    Windows,
    /// It runs, but is in a language that we do not read.
    Foreign,
    Broken(Flaw),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Flaw {
    NoFirstLine,
    Indented,
    CarriageReturn,
    /// The next line has run into the first, or the shell's name is misspelt.
    Interpreter,
    Argument,
}

impl Start {
    pub(crate) fn of_user_data(text: &str) -> Self {
        let head = text[..text.floor_char_boundary(4096)].to_lowercase();
        if text.starts_with("#!") {
            // cloud-init mends Windows line ends.
            Self::of_shebang(text.lines().next().unwrap_or_default())
        } else if text.trim_start().starts_with("#!") {
            Self::Broken(Flaw::Indented)
        } else if head.contains("mime-version:") {
            Self::Foreign
        } else if head.split_whitespace().next() == Some("#cloud-config") {
            Self::CloudConfig
        } else if ["[bat]", "[powershell]"].iter().any(|f| head.trim_start().starts_with(f)) {
            Self::Windows
        } else if FORMATS.iter().any(|f| head.trim_start().starts_with(f)) {
            Self::Foreign
        } else {
            Self::Broken(Flaw::NoFirstLine)
        }
    }

    /// Cloud Assistant hands the file to `sh`, which runs it itself if it has no `#!`.
    pub(crate) fn of_command(text: &str) -> Self {
        match text.split('\n').next().filter(|line| line.starts_with("#!")) {
            Some(line) if line.ends_with('\r') => Self::Broken(Flaw::CarriageReturn),
            Some(line) => Self::of_shebang(line),
            None => Self::Shell { posix: false, flags: String::new() },
        }
    }

    fn of_shebang(line: &str) -> Self {
        let line = line[2..].trim();
        let (path, argument) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let (name, argument) = match (super::base_name(path), argument.trim()) {
            ("env", name) if name.starts_with('-') => return Self::Foreign,
            ("env", name) => (name, ""),
            other => other,
        };
        if SHELLS.contains(&name) {
            // The kernel passes all that follows as one argument.
            let is_flags = argument.starts_with(['-', '+']) && !argument.contains(' ');
            return match argument.is_empty() || is_flags {
                true => Self::Shell { posix: name == "sh", flags: argument.into() },
                false => Self::Broken(Flaw::Argument),
            };
        }
        let is_stock = ["/bin/", "/usr/bin/"].iter().any(|folder| path.starts_with(folder));
        let rest = name.strip_prefix("bash").or(name.strip_prefix("sh"));
        let run_on = rest.is_some_and(|rest| !rest.chars().all(|c| c.is_ascii_digit()));
        let misspelt = name != "rbash" && ros_template::inspect::closest(name, ["bash"]).is_some();
        if name.is_empty() || (is_stock && (run_on || misspelt)) {
            return Self::Broken(Flaw::Interpreter);
        }
        Self::Foreign
    }
}

pub(super) fn is_shell(name: &str) -> bool {
    SHELLS.contains(&name)
}

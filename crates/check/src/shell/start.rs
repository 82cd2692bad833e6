//! What a script's first line makes of it.

use ros_userdata::Form;

use ros_shell::programs::SHELLS;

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
        match Form::of(text.as_bytes()) {
            // cloud-init fixes Windows line ends.
            Form::Script if text.starts_with("#!") => {
                Self::of_shebang(text.lines().next().unwrap_or_default())
            }
            Form::Script => Self::Broken(Flaw::Indented),
            Form::CloudConfig => Self::CloudConfig,
            Form::Windows => Self::Windows,
            Form::Gzip | Form::Multipart | Form::Boothook | Form::Unsupported => Self::Foreign,
            Form::Empty | Form::Unknown => Self::Broken(Flaw::NoFirstLine),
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
        if SHELLS.has(name) {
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
        let misspelt = name != "rbash" && ros_model::spelling::closest(name, ["bash"]).is_some();
        if name.is_empty() || (is_stock && (run_on || misspelt)) {
            return Self::Broken(Flaw::Interpreter);
        }
        Self::Foreign
    }
}

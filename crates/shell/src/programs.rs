//! What we know of programs, by their names.

use crate::names::assigned_name;

/// Names with blanks between them.
#[derive(Clone, Copy)]
pub struct Names(pub &'static str);

impl Names {
    pub fn has(self, name: &str) -> bool {
        self.iter().any(|it| it == name)
    }

    pub fn iter<'a>(self) -> std::str::SplitAsciiWhitespace<'a> {
        self.0.split_ascii_whitespace()
    }
}

/// They read bash's grammar, or one that is close to it.
pub const SHELLS: Names = Names("sh bash dash ash ksh zsh");
/// They run scripts of other languages.
const INTERPRETERS: Names = Names("awk csh expect lua node perl php pwsh python ruby tcsh");

/// What the shell does itself.
pub const BUILTINS: Names = Names(
    ": . [ [[ (( alias bind break builtin case cd command continue declare dirs disown echo enable \
     eval exec exit export false for getopts hash history jobs kill let local mapfile popd printf \
     pushd pwd read readarray readonly return select set shift shopt source test trap true type \
     typeset ulimit umask unalias unset wait",
);
/// Their arguments are assignments.
pub const DECLARATIONS: Names = Names("declare export local readonly typeset");
/// They read a file into the running shell.
pub const SOURCERS: Names = Names(". source");
/// They ask whether a program is installed.
pub const LOOKUPS: Names = Names("command hash type whereis which");
/// They exit 1 where they find nothing, and that is an answer.
pub const SEARCHERS: Names = Names("cmp diff egrep fgrep grep pgrep");

/// They connect to an address that is among their arguments.
pub const CLIENTS: Names = Names("curl nc ncat telnet wget");
pub const DEBIAN_PACKAGE_MANAGERS: Names = Names("apt apt-get dpkg");
pub const RPM_PACKAGE_MANAGERS: Names = Names("yum dnf rpm zypper");
/// They fetch from servers that a script need not name.
pub const FETCHERS: Names = Names(
    "apt apt-get yum dnf zypper snap pip pip3 npm yarn gem go cargo mvn gradle composer docker \
     podman helm",
);

/// Whether `name`, such as `python3.9`, is an interpreter of another language than the shell's.
pub fn is_an_interpreter(name: &str) -> bool {
    INTERPRETERS.has(name.trim_end_matches(|it: char| !it.is_alphabetic()))
}

/// Whether `arguments` only ask a program for its version, as a script does to learn whether it is there.
pub fn is_a_probe(arguments: &[impl AsRef<str>]) -> bool {
    matches!(arguments, [only] if Names("--version -V -v version").has(only.as_ref()))
}

/// What to call the command `words`, if it is one that fails where its work is done already or is not needed.
pub fn often_fails_harmlessly(words: &[&str]) -> Option<String> {
    let at = program_among(&Vec::from_iter(words.iter().map(|word| word.as_bytes())))?;
    let (name, arguments) = (crate::base_name(words[at]), &words[at + 1..]);
    let lacks = |letter| !arguments.iter().any(|it| it.starts_with('-') && it.contains(letter));
    let verb =
        |verbs| Some(format!("{name} {}", arguments.iter().find(|it| Names(verbs).has(it))?));
    let always = Names("adduser groupadd kill killall pkill rmdir setenforce umount useradd which");
    match name {
        "systemctl" | "service" => verb("stop disable status"),
        "docker" => verb("stop rm rmi create"),
        "git" => verb("clone"),
        "mkdir" => lacks('p').then(|| name.into()),
        "rm" | "ln" => lacks('f').then(|| name.into()),
        _ => (always.has(name) || SEARCHERS.has(name)).then(|| name.into()),
    }
}

/// A program that runs the command after its own options, as `sudo` does.
pub struct Wrapper {
    pub name: &'static str,
    /// The letters of its options that take no value.
    switches: &'static str,
    /// The letters of those that take one.
    valued: &'static str,
    /// How many words stand between its options and the command.
    operands: usize,
}

const WRAPPERS: [Wrapper; 11] = [
    Wrapper { name: "builtin", switches: "", valued: "", operands: 0 },
    Wrapper { name: "command", switches: "p", valued: "", operands: 0 },
    Wrapper { name: "env", switches: "i", valued: "Cu", operands: 0 },
    Wrapper { name: "exec", switches: "cl", valued: "a", operands: 0 },
    Wrapper { name: "nice", switches: "0123456789", valued: "n", operands: 0 },
    Wrapper { name: "nohup", switches: "", valued: "", operands: 0 },
    Wrapper { name: "setsid", switches: "cfw", valued: "", operands: 0 },
    Wrapper { name: "stdbuf", switches: "", valued: "eio", operands: 0 },
    Wrapper { name: "sudo", switches: "EHPSbins", valued: "gu", operands: 0 },
    Wrapper { name: "time", switches: "pv", valued: "fo", operands: 0 },
    Wrapper { name: "timeout", switches: "v", valued: "ks", operands: 1 },
];
/// The long options of wrappers that take no value.
const LONG_SWITCHES: Names = Names(
    "foreground fork ignore-environment login non-interactive preserve-env preserve-status \
     set-home verbose wait",
);

impl Wrapper {
    pub fn named(path: &[u8]) -> Option<&'static Self> {
        let name = path.rsplit(|&byte| byte == b'/').next()?;
        WRAPPERS.iter().find(|wrapper| wrapper.name.as_bytes() == name)
    }

    /// How many of its `arguments` are its own, `NAME=value` included. After an option that we do not
    /// know, a program cannot be told from an argument, and there is no answer.
    pub fn own_arguments(&self, arguments: &[&[u8]]) -> Option<usize> {
        let (mut at, mut operands) = (0, self.operands);
        while let Some(&word) = arguments.get(at) {
            at += match word {
                b"--" => 1,
                [b'-', b'-', name @ ..] => {
                    let is_known =
                        name.contains(&b'=') || LONG_SWITCHES.has(str::from_utf8(name).ok()?);
                    is_known.then_some(1)?
                }
                [b'-', letters @ ..] => self.words_taken_by(letters)?,
                _ if assigned_name(word).is_some() => 1,
                _ if operands == 0 => break,
                _ => {
                    operands -= 1;
                    1
                }
            };
        }
        Some(at.min(arguments.len()))
    }

    fn words_taken_by(&self, letters: &[u8]) -> Option<usize> {
        let switches = letters.iter().take_while(|it| self.switches.as_bytes().contains(it));
        match &letters[switches.count()..] {
            [] => Some(1),
            [letter, value @ ..] if self.valued.as_bytes().contains(letter) => {
                Some(if value.is_empty() { 2 } else { 1 })
            }
            _ => None,
        }
    }
}

/// Which of `words` is the program, behind any assignments and wrappers.
pub fn program_among(words: &[&[u8]]) -> Option<usize> {
    let mut at = words.iter().position(|word| assigned_name(word).is_none())?;
    while let Some(own) =
        Wrapper::named(words[at]).and_then(|it| it.own_arguments(&words[at + 1..]))
        && at + 1 + own < words.len()
    {
        at += 1 + own;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_found_behind_wrappers_but_never_guessed() {
        for (line, program) in [
            ("A=1 sudo -E env B=2 nohup /opt/a -p", "/opt/a"),
            ("/usr/bin/sudo -iu root -- a", "a"),
            ("timeout -k5 --signal=HUP 9 stdbuf -oL nice -10 a", "a"),
            ("sudo --weird secret a", "sudo"),
            ("command -v a", "command"),
            ("env A=1", "env"),
        ] {
            let words = Vec::from_iter(line.split(' ').map(str::as_bytes));
            assert_eq!(words[program_among(&words).unwrap()], program.as_bytes(), "{line}");
        }
        assert_eq!(program_among(&[b"A=1"]), None);
    }
}

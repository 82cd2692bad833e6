//! Whose doing a script's failure is: the template's, the user's or the simulation's.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What its host would blame if a script went wrong now, in each of three ways.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// It exits with an error, or is killed at its Timeout.
    pub exit: Cause,
    /// It signals FAILURE.
    pub failure: Cause,
    /// Its signal never comes.
    pub silence: Cause,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// A program whose reads the host cannot see.
    #[default]
    Unseen,
    /// A command that touched nothing which the simulation lacks.
    Plain,
    /// It would go wrong on any server, for this reason.
    Template(String),
    /// It names a path or a program wrongly. No other way through the script excuses that.
    Misspelt(String),
    /// This command line, which the user replaced.
    Injected(String),
    Gap(Gap),
}

/// A command that met a way in which a simulated host is no real server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// Such as "line 3, `tar xf app.tgz`". Empty where no command is known.
    pub place: String,
    pub lack: Lack,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Lack {
    /// The content of this URL.
    Download(String),
    /// What this command line would have done or said.
    Stub(String),
    /// What this program does or says after a command line that was a stub. Which one that was
    /// is a guess, so the way on is to replace the program.
    AfterStub {
        program: String,
        line: String,
    },
    /// This file. Nothing names it, so the lack that would have made it is only a guess.
    Guess {
        path: String,
        lack: Box<Lack>,
    },
    /// This program.
    Program(String),
    /// This file or variable, as the image has it.
    Image(String),
    /// This device, or setting of the kernel.
    Kernel(String),
    /// A server's answer to this program, which here describes the sandbox.
    Machine(String),
    /// This file, which nothing on the host would have made. Only another host could have.
    Absent(String),
    /// A real value, which this flag gives.
    Value {
        name: String,
        flag: String,
    },
    /// Time on the real clock.
    Time,
    Network,
    /// More than this many MiB.
    Disk(u64),
    Memory(u64),
    /// This kind of user data.
    UserData(String),
    /// A virtual machine's way out, since it did this.
    WayOut(String),
    /// This package manager, which belongs to another system than a virtual machine's.
    OtherSystem(String),
    /// The time for a virtual machine to boot.
    Boot,
}

/// What programs say when they cannot reach the internet.
const NO_WAY_OUT: [&str; 8] = [
    "Network is unreachable",
    "Name or service not known",
    "Temporary failure in name resolution",
    "Temporary failure resolving",
    "Could not resolve",
    "unable to resolve host address",
    "EAI_AGAIN",
    "UnknownHostException",
];

impl Cause {
    /// Whether nothing else that the simulation lacks can excuse it.
    pub fn is_certain(&self) -> bool {
        matches!(self, Self::Template(_) | Self::Misspelt(_) | Self::Injected(_))
    }

    pub fn unplaced(lack: Lack) -> Self {
        Self::Gap(Gap { place: String::new(), lack })
    }
}

impl Lack {
    /// The same, without the file that it was guessed for.
    pub fn unguessed(&self) -> &Self {
        if let Self::Guess { lack, .. } = self { lack } else { self }
    }

    /// What the system's own error messages, among a program's last words, say that it lacked. A
    /// message that stands in the `script` is the script's own, and says nothing about the host.
    pub fn in_output(output: &str, script: &str) -> Option<Self> {
        const IMAGE: [&str; 11] = [
            "No such file or directory",
            "command not found",
            ": not found",
            "No module named",
            "Cannot find module",
            "Can't locate",
            "Unable to access",
            "Permission denied",
            "Operation not permitted",
            "Read-only file system",
            // CentOS 7's python is Python 2, and ours is not.
            "Missing parentheses in call to 'print'",
        ];
        crate::text::last_lines(output, 3).into_iter().rev().find_map(|line| {
            let is_the_systems = !script.contains(line.trim());
            let has = |signs: &[&str]| is_the_systems && signs.iter().any(|it| line.contains(it));
            let image = || Self::Image(format!("what is behind \"{}\"", line.trim()));
            let is_network = has(&NO_WAY_OUT) || has(&["Connection refused"]);
            // Many programs say this of what they need, and many scripts of their own data.
            let is_of_the_image =
                has(&IMAGE) || has(&["not found"]) && !script.contains("not found");
            is_network.then_some(Self::Network).or_else(|| is_of_the_image.then(image))
        })
    }

    /// The first line in which a program says that it cannot reach the internet.
    pub fn way_out_in(output: &str) -> Option<Self> {
        let line = output.lines().find(|line| NO_WAY_OUT.iter().any(|sign| line.contains(sign)))?;
        Some(Self::WayOut(format!("said \"{}\"", line.trim())))
    }

    /// How a virtual machine would supply it, to follow the other advice.
    fn vm_advice(&self) -> &'static str {
        match self {
            Self::Download(_) => ", and --vm IMAGE --network fetches it",
            Self::Stub(_) | Self::AfterStub { .. } | Self::Program(_) => {
                ". Or run it for real: --vm IMAGE, with --network for packages"
            }
            Self::Image(_) => ", and --vm IMAGE boots one",
            Self::Kernel(_) | Self::Machine(_) | Self::Absent(_) | Self::Network => {
                ". Or run it for real: --vm IMAGE"
            }
            _ => "",
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.place.is_empty() { "" } else { ": " };
        write!(formatter, "{}{separator}{}", self.place, self.lack)
    }
}

/// Each says what the sandbox lacked, and how to supply it.
impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stub =
            |line: &str| format!("--stub '{}=SCRIPT'", line.split(' ').next().unwrap_or(line));
        match self {
            Self::Download(url) => write!(
                f,
                "offline, the download of {url} is empty. --download '{url}=FILE' serves the real file"
            ),
            Self::Stub(line) => {
                write!(f, "`{line}` was a stub, and did nothing. {} can do its work", stub(line))
            }
            Self::AfterStub { program, line } => write!(
                f,
                "it probably needs `{line}`, which was a stub. {} stands in for {program}, and must print what the script reads from it",
                stub(program)
            ),
            Self::Guess { path, lack } => write!(
                f,
                "{path}: No such file or directory. Nothing here names what would have made it, so this is only a guess: {lack}"
            ),
            Self::Program(name) => write!(
                f,
                "the sandbox has no {name}, which the image may have. {} stands in for it, and --rootfs DIR gives a real image's programs",
                stub(name)
            ),
            Self::Image(what) => write!(
                f,
                "{what} depends on the image, whose contents the sandbox lacks. --rootfs DIR gives them"
            ),
            Self::Kernel(path) => write!(
                f,
                "the sandbox has no kernel or devices of its own, so {path} is not a server's. --stub can replace the command"
            ),
            Self::Machine(name) => write!(
                f,
                "{name} describes the sandbox, and not a server. {} gives a server's answer",
                stub(name)
            ),
            Self::Absent(path) => write!(
                f,
                "{path} may come from another host, and hosts cannot reach each other. --stub can replace the command"
            ),
            Self::Value { name, flag } => {
                write!(f, "the value of {name} was made up. {flag} gives the real one")
            }
            Self::Time => write!(
                f,
                "the clock was moved on while the host was still at work. --real-time waits for it"
            ),
            Self::Network => write!(
                f,
                "the host is offline, and runs no service that a stub was asked to start. --stub can replace the command"
            ),
            Self::Disk(size) => write!(
                f,
                "the host's disk is full at {size} MiB, and a server's is larger. --disk MIB raises that"
            ),
            Self::Memory(size) => {
                write!(f, "the host ran out of memory at {size} MiB. --memory MIB raises that")
            }
            Self::UserData(what) => {
                write!(f, "{what} is not simulated. --vm IMAGE gives it to a real cloud-init")
            }
            Self::WayOut(what) => write!(
                f,
                "the host has no way out, and {}. --network gives it one, and --download URL=FILE serves a file",
                crate::text::one_line(what, 200)
            ),
            Self::OtherSystem(name) => write!(
                f,
                "the image of --vm has no {name}, so the script is for another system. --vm PATTERN=IMAGE chooses one by ImageId"
            ),
            Self::Boot => write!(
                f,
                "the host was still booting, which takes longer here than on a cloud. Raise the Timeout for this run"
            ),
        }?;
        f.write_str(self.vm_advice())
    }
}

//! Whose doing a script's failure is: the template's, the user's or the simulation's.

use serde::{Deserialize, Serialize};

use crate::ids::ResourcePath;

/// What its host would blame if a script went wrong now, in each of three ways.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// It exits with an error, or is killed at its Timeout.
    pub exit: Cause,
    /// It signals FAILURE.
    pub failure: Cause,
    /// Its signal never comes.
    pub silence: Cause,
    /// The latest of its commands that has failed.
    pub failed_command: Option<ShellCommand>,
    /// The latest that has begun.
    pub latest_command: Option<ShellCommand>,
}

/// A command of a script, as bash has shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShellCommand {
    pub line: usize,
    /// Without its folder, and without a `sudo` or the like before it.
    pub program: String,
    pub text: String,
    /// Whether its file is the first that its job ran.
    pub is_in_the_first_file: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// A program whose reads the host cannot see.
    #[default]
    Unseen,
    /// A command that touched nothing which the simulation lacks.
    Plain,
    /// It would go wrong on any server.
    Template(Mistake),
    /// This command line, which the user replaced.
    Injected(String),
    Gap(Gap),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Mistake {
    /// The script exits with an error or sends a FAILURE, and nothing in doubt led it there.
    GivesUp,
    Syntax,
    /// No other way through the script excuses this one.
    Misspelt {
        at: Line,
        typed: String,
        meant: String,
    },
    /// The script made this file.
    NotExecutable {
        at: Line,
        path: String,
    },
    /// A server refuses the command, or never comes back from it. `why` ends with how to fix that.
    Refused {
        at: Line,
        why: String,
    },
    /// The last command is a test that is false, so its status is the script's.
    EndsInATest(Line),
    /// The script did not like what the user's stand-in for this command line printed.
    StandInsAnswer(String),
}

/// The line of a command in its file, and the first line of its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub number: usize,
    pub text: String,
}

/// A command that met a way in which a simulated host is no real server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// `None` where no command is known.
    pub at: Option<Line>,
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
    /// This program, which the host should have and this machine has not.
    OnThisMachine(String),
    /// Nothing has installed what a command needs, in these words. Only another image could have it.
    Uninstalled(String),
    /// This file or variable, as the image has it.
    Image(String),
    /// This device, or setting of the kernel.
    Kernel(String),
    /// A server's answer to this program, which here describes the sandbox.
    Machine(String),
    /// This file, which nothing on the host would have made. Only another host could have.
    Absent(String),
    /// The real value of this parameter.
    Parameter(String),
    /// The value that another service would put in place of the mark with this name.
    Mark(String),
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

/// What would let a command that met a gap go on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub command: ShellCommand,
    pub at: Line,
    pub remedy: Remedy,
    /// The script tests the command, so the lack matters only if a failure goes back to it.
    pub is_tested: bool,
    /// The URL whose real content would be the better remedy.
    pub download: Option<String>,
    /// What it lacks, if nothing has installed that, and only another image could have it.
    pub uninstalled: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Remedy {
    Stub {
        program: String,
        script: String,
    },
    /// An empty file, or an empty folder if the path ends in `/`.
    File(String),
}

/// Why a failure in the simulation may be none on ROS.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Doubt {
    /// A script of this resource met a gap.
    Gap(ResourcePath, Gap),
    /// The first resource needs the second, which is not simulated.
    Needs(ResourcePath, String),
    /// It reads what a script of this resource said after a stub had answered this command line.
    ReadsAStub(ResourcePath, String),
    /// An assertion fails in this way, with made-up values.
    MadeUpAssertion(String),
    /// A resource of this type holds the handle, and is not simulated.
    SenderNotSimulated(ResourcePath, String),
    /// A script holds the handle, and was not run for this reason.
    SenderNotRun(ResourcePath, String),
    /// The first resource holds the handle, and waits for the second, which has no verdict.
    SenderUndecided(ResourcePath, ResourcePath),
    /// A script of this resource gave the handle to this stub.
    HandedOver(ResourcePath, String),
    /// This resource has no verdict, for these reasons. They may be left out.
    Undecided(ResourcePath, Vec<Doubt>),
    /// A script of this resource calls this program of ours, which nothing has put on its image.
    Unfetched(ResourcePath, String),
    /// The simulation cannot go on, for this reason.
    Unsupported(String),
}

impl Remedy {
    /// The last part of the name of what it supplies.
    pub fn subject(&self) -> &str {
        let (Self::Stub { program: name, .. } | Self::File(name)) = self;
        ros_shell::base_name(name.trim_end_matches('/'))
    }
}

impl Cause {
    /// Whether nothing else that the simulation lacks can excuse it.
    pub fn is_certain(&self) -> bool {
        matches!(self, Self::Template(_) | Self::Injected(_))
    }

    pub fn is_a_misspelling(&self) -> bool {
        matches!(self, Self::Template(Mistake::Misspelt { .. }))
    }

    pub fn unplaced(lack: Lack) -> Self {
        Self::Gap(Gap { at: None, lack })
    }
}

impl Lack {
    /// The same, without the file that it was guessed for.
    pub fn unguessed(&self) -> &Self {
        if let Self::Guess { lack, .. } = self { lack } else { self }
    }
}

//! Words a doubt or a mistake, with the flag that would settle it.

use ros_engine::View;
use ros_model::text::one_line;
use ros_model::{Doubt, Gap, Lack, Line, Mistake};
use ros_verdict::Note;

pub(crate) fn each(stack: &View, doubts: &[Doubt]) -> Vec<String> {
    doubts.iter().map(|it| stack.hide(&doubt(it))).collect()
}

pub(crate) fn note(stack: &View, note: Note) -> Option<String> {
    let text = match note {
        Note::Mistake(it) => mistake(it)?,
        Note::Injected(line) => format!("this follows `{line}`, which --stub replaced"),
        Note::Doubt(it) => doubt(&it),
    };
    Some(stack.hide(&text))
}

fn doubt(doubt: &Doubt) -> String {
    const SENDER: &str = "its signal would come from";
    match doubt {
        Doubt::Gap(path, Gap { at: Some(at), lack: it }) => {
            format!("{path}: {}: {}", line(at), lack(it))
        }
        Doubt::Gap(path, Gap { at: None, lack: it }) => format!("{path}: {}", lack(it)),
        Doubt::Needs(path, source) => format!("{path} needs {source}, which is not simulated"),
        Doubt::ReadsAStub(path, line) => {
            format!("it reads what {path} said, and {}", lack(&Lack::Stub(line.clone())))
        }
        Doubt::MadeUpAssertion(why) => format!(
            "it does not hold for made-up values ({why}). -p NAME=VALUE gives a parameter a real one"
        ),
        Doubt::SenderNotSimulated(path, r#type) => {
            format!("{SENDER} {path}, which is a {type}, which is not simulated")
        }
        Doubt::SenderNotRun(path, why) => format!("{SENDER} {path}, which {why}"),
        Doubt::SenderUndecided(path, other) => {
            format!("{SENDER} {path}, and {other} has no verdict")
        }
        Doubt::HandedOver(path, stub) => {
            format!(
                "{path} left its signal to {stub}, which is a stub. --vm IMAGE runs the real one"
            )
        }
        Doubt::Undecided(path, doubts) if doubts.is_empty() => format!("{path} has no verdict"),
        Doubt::Undecided(path, doubts) => {
            let (name, why) = (format!("{path}: "), Vec::from_iter(doubts.iter().map(self::doubt)));
            let why = why.join("; ");
            format!("{name}{}", why.strip_prefix(&name).unwrap_or(&why))
        }
        Doubt::Unfetched(path, program) => format!(
            "{path} calls {program}, which its image does not hold and nothing fetches. --preinstalled says that yours holds it"
        ),
        Doubt::Unsupported(why) => why.clone(),
    }
}

pub(crate) fn mistake(mistake: &Mistake) -> Option<String> {
    Some(match mistake {
        Mistake::GivesUp => return None,
        Mistake::Syntax => "bash cannot parse the script".into(),
        Mistake::Misspelt { at, typed, meant } => {
            format!("{}: there is no {typed}; did you mean {meant}?", line(at))
        }
        Mistake::NotExecutable { at, path } => {
            format!("{}: the script made {path}, but no chmod +x", line(at))
        }
        Mistake::Refused { at, why } if at.number == 0 => format!("{}: {why}", at.text),
        Mistake::Refused { at, why } => format!("{}: {why}", line(at)),
        Mistake::EndsInATest(at) => format!(
            "{} is false, and as the last line its status is the script's. Write it with `if`",
            line(at)
        ),
        Mistake::StandInsAnswer(line) => {
            format!("it rests on the answer of `{line}`, which --stub gave")
        }
    })
}

fn line(Line { number, text }: &Line) -> String {
    format!("line {number}, `{text}`")
}

/// Says what the sandbox lacked, and how to supply it.
fn lack(lack: &Lack) -> String {
    let stub = |line: &str| format!("--stub '{}=SCRIPT'", line.split(' ').next().unwrap_or(line));
    let what = match lack {
            Lack::Download(url) => format!("offline, the download of {url} is empty. --download '{url}=FILE' serves the real file"
            ),
            Lack::Stub(line) => {
                format!("`{line}` was a stub, and did nothing. {} can do its work", stub(line))
            }
            Lack::AfterStub { program, line } => format!("it probably needs `{line}`, which was a stub. {} stands in for {program}, and must print what the script reads from it",
                stub(program)
            ),
            Lack::Guess { path, lack } => format!("{path}: No such file or directory. Nothing here names what would have made it, so this is only a guess: {}", self::lack(lack)
            ),
            Lack::Program(name) => format!("the sandbox has no {name}, which the image may have. {} stands in for it, and --rootfs DIR gives a real image's programs",
                stub(name)
            ),
            Lack::Uninstalled(why) => format!("{why}; if the real image has it, name the project that builds the image, or --stub stands in for it"),
            Lack::OnThisMachine(name) => format!("its host should have {name}, and this machine has none to give it. Install {} here", package_of(name)),
            Lack::Image(what) => format!("{what} depends on the image, whose contents the sandbox lacks. --file PATH=FILE or --rootfs DIR gives them"
            ),
            Lack::Kernel(path) => format!("the sandbox has no kernel or devices of its own, so {path} is not a server's. --stub can replace the command"
            ),
            Lack::Machine(name) => format!("{name} describes the sandbox, and not a server. {} gives a server's answer",
                stub(name)
            ),
            Lack::Absent(path) => format!("{path} may come from another host, and hosts cannot reach each other. --stub can replace the command"
            ),
            Lack::Parameter(name) => format!("the value of {name} was made up. -p {name}=VALUE gives the real one"),
Lack::Mark(name) => format!("the value of {name} was made up. --compute-nest {name}=VALUE gives the real one"),
            Lack::Time => "the clock was moved on while the host was still at work. --real-time waits for it".into(),
            Lack::Network => "the host is offline, and runs no service that a stub was asked to start. --stub can replace the command".into(),
            Lack::Disk(size) => format!("the host's disk is full at {size} MiB, and a server's is larger. --disk MIB raises that"
            ),
            Lack::Memory(size) => {
                format!("the host ran out of memory at {size} MiB. --memory MIB raises that")
            }
            Lack::UserData(what) => {
                format!("{what} is not simulated. --vm IMAGE gives it to a real cloud-init")
            }
            Lack::WayOut(what) => format!("the host has no way out, and {}. --network gives it one, and --download URL=FILE serves a file",
                one_line(what, 200)
            ),
            Lack::OtherSystem(name) => format!("the image of --vm has no {name}, so the script is for another system. --vm PATTERN=IMAGE chooses one by ImageId"
            ),
            Lack::Boot => "the host was still booting, which takes longer here than on a cloud. Raise the Timeout for this run".into(),
};
    what + with_a_vm(lack)
}

/// As Debian calls it.
fn package_of(program: &str) -> &str {
    match program {
        "envsubst" => "gettext-base",
        "free" | "pgrep" | "pkill" | "ps" | "top" | "uptime" | "watch" => "procps",
        "fuser" | "killall" => "psmisc",
        "nc" => "netcat-openbsd",
        "netstat" => "net-tools",
        "python" => "python3",
        "ss" => "iproute2",
        "unxz" | "xz" | "xzcat" => "xz-utils",
        _ => program,
    }
}

/// How a virtual machine would supply it, to follow the other advice.
fn with_a_vm(lack: &Lack) -> &'static str {
    match lack {
        Lack::Download(_) => ", and --vm IMAGE --network fetches it",
        Lack::Stub(_) | Lack::AfterStub { .. } | Lack::Program(_) => {
            ". Or run it for real: --vm IMAGE, with --network for packages"
        }
        Lack::Image(_) => ", and --vm IMAGE boots one",
        Lack::Kernel(_) | Lack::Machine(_) | Lack::Absent(_) | Lack::Network => {
            ". Or run it for real: --vm IMAGE"
        }
        _ => "",
    }
}

//! Programs that run other commands, or write them down for later.

use std::rc::Rc;

use super::commands::{PIPE, Redirects};
use super::expand::THIS_SCRIPT;
use super::start::is_shell;
use super::state::{Context, Flow, Process, Shell, State};
use super::{Cause, Traced, base_name};
use crate::marks;

/// Programs that run the rest of their arguments, each with its flags that take a value.
const PREFIXES: [(&str, &[&str]); 9] = [
    ("sudo", &["-u", "-g"]),
    ("env", &["-u", "-C"]),
    ("timeout", &["-s", "-k"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("stdbuf", &[]),
    ("time", &[]),
    ("command", &[]),
];
/// Programs that run code which we cannot see, and which may read the environment.
const INTERPRETERS: [&str; 10] =
    ["python", "perl", "ruby", "node", "php", "java", "make", "ansible", "docker", "xargs"];

impl Shell {
    pub(super) fn program(
        &mut self,
        words: &[Traced],
        at: usize,
        redirects: Redirects,
        mut state: State,
    ) -> Flow {
        let (path, arguments) = (&words[0].text, &words[1..]);
        let name = base_name(path);
        let has = |flag: &str| arguments.iter().any(|argument| argument.text == flag);
        if name == "which" || name == "type" || (name == "command" && (has("-v") || has("-V"))) {
            return Flow::either(Some(state));
        }
        if self.misfire(words, at) {
            return Flow::either(Some(state));
        }
        if shuts_down(name, arguments) {
            self.leave(Cause::Shutdown(at), Some(state.clone()));
        }
        if let Some((_, valued)) = PREFIXES.iter().find(|(prefix, _)| *prefix == name) {
            let outer = state.process.clone();
            let rest = after_prefix(arguments, valued, &mut state);
            let rest = if name == "timeout" { rest.get(1..).unwrap_or_default() } else { rest };
            let slept = state.slept;
            let after = self.run(rest, at, redirects, state);
            let after = self.after(after).map(|after| State {
                process: outer,
                slept: if name == "timeout" { slept } else { after.slept },
                ..after
            });
            return Flow::either(after);
        }
        match name {
            "ros-notify" => return self.notify(arguments, at, redirects, state),
            "ros-agent" => return self.agent(arguments, at, redirects, state),
            "curl" if self.curl(arguments, at, &mut state) => return Flow::either(Some(state)),
            "jq" => self.read_data(arguments, &redirects.input.clone().unwrap_or_default()),
            _ => {}
        }
        if is_shell(name) || name == "su" || name == "runuser" {
            return self.other_shell(name, arguments, redirects.input, state);
        }
        if let Some(code) = self.file(path).filter(|_| path.contains('/')) {
            match super::Start::of_command(&code.text) {
                super::Start::Shell { flags, .. } => {
                    return self.start_shell(code, &[flags], arguments, state);
                }
                _ => self.run_unseen(&state, false),
            }
        }
        let ours =
            |word: &Traced| word.text.contains("ros-notify") || word.text.contains("ros-agent");
        self.behaviour.fetches |=
            !["chmod", "test", "[", "ls", "rm"].contains(&name) && arguments.iter().any(ours);
        // A test looks at its arguments, and does nothing with them.
        for word in words.iter().chain(&redirects.input).filter(|_| name != "[" && name != "test") {
            self.hand_on(&word.text, &mut state);
        }
        let names_function =
            arguments.iter().any(|argument| self.functions.contains_key(&argument.text));
        let is_computed = !marks::is_known(name) || (names_function && name == "xargs");
        let is_stock =
            ["/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"].iter().any(|f| path.starts_with(f));
        let interprets = INTERPRETERS.iter().any(|interpreter| name.starts_with(interpreter));
        if is_computed || interprets || (path.contains('/') && !is_stock) {
            self.run_unseen(&state, is_computed);
        }
        Flow::either(Some(state))
    }

    /// Code that we cannot see runs: in this very shell, or else as a child with its environment.
    pub(super) fn run_unseen(&mut self, state: &State, in_this_shell: bool) {
        let Process { variables, exported, .. } = &state.process;
        self.work += variables.len();
        for (_, value) in
            variables.iter().filter(|(name, _)| in_this_shell || exported.contains(*name))
        {
            self.lose(&value.text);
        }
        if in_this_shell {
            let bodies: String =
                self.functions.values().map(|function| function.body.to_string()).collect();
            self.work += bodies.len();
            self.lose(&bodies);
        }
    }

    /// `bash -c CODE`, `bash FILE`, `bash <<EOF` or `su -c CODE`.
    fn other_shell(
        &mut self,
        name: &str,
        arguments: &[Traced],
        input: Option<Traced>,
        mut state: State,
    ) -> Flow {
        let is_flag = |index: usize| {
            let after_o = index > 0
                && arguments[index - 1].text.starts_with('-')
                && arguments[index - 1].text.ends_with('o');
            after_o || arguments[index].text.starts_with(['-', '+'])
        };
        let (flags, operands) = match arguments.iter().position(|argument| argument.text == "-c") {
            Some(index) => arguments.split_at(index + 1),
            None if is_shell(name) => {
                arguments.split_at((0..arguments.len()).take_while(|&i| is_flag(i)).count())
            }
            None => (arguments, &[][..]),
        };
        let flags: Vec<_> = flags.iter().map(|flag| flag.text.clone()).collect();
        let has = |letter| {
            flags.iter().any(|f| f.starts_with('-') && !f.starts_with("--") && f.contains(letter))
        };
        let (code, rest) = match operands {
            [code, rest @ ..] if has('c') => {
                (Some(code.clone()), rest.get(1..).unwrap_or_default())
            }
            [path, rest @ ..] if !has('s') && path.text != "/dev/stdin" => {
                (self.file(&path.text), rest)
            }
            rest => (input.clone(), rest),
        };
        if input != code {
            self.hand_on(&input.unwrap_or_default().text, &mut state);
        }
        if let Some(code) = code {
            return self.start_shell(code, &flags, rest, state);
        }
        self.hand_on(&Traced::join(arguments).text, &mut state);
        self.run_unseen(&state, operands.first().is_some_and(|path| path.text == THIS_SCRIPT));
        Flow::either(Some(state))
    }

    fn start_shell(
        &mut self,
        code: Traced,
        flags: &[String],
        arguments: &[Traced],
        state: State,
    ) -> Flow {
        self.within(Context { other_shell: true, tested: false, ..self.context }, |shell| {
            shell.child(state, |shell, mut state| {
                let Process { variables, exported, sourced, .. } = state.process;
                let kept = variables.iter().filter(|(name, _)| exported.contains(*name));
                let variables =
                    Rc::new(kept.map(|(name, value)| (name.clone(), value.clone())).collect());
                state.process = Process { variables, exported, sourced, ..Process::default() };
                state.set_arguments(arguments);
                flags.iter().for_each(|flag| state.set_flags(flag, code.origin(0)));
                shell.script(code, state)
            })
        })
    }

    /// `echo`, `printf`, `cat` and `tee`, whose output may be a script that runs later.
    pub(super) fn write(
        &mut self,
        name: &str,
        arguments: &[Traced],
        redirects: Redirects,
        mut state: State,
    ) -> Flow {
        let flags = arguments
            .iter()
            .take_while(|word| word.text.starts_with('-') && word.text.len() > 1)
            .count();
        let (flags, operands) = arguments.split_at(flags);
        let mut targets: Vec<_> = redirects.output.into_iter().collect();
        let mut text = match name {
            "echo" if !flags.iter().any(|flag| flag.text.contains('e')) => {
                Some(Traced::join(operands))
            }
            "cat" if operands.is_empty() => redirects.input.clone(),
            "tee" => {
                let append = flags.iter().any(|flag| flag.text.contains('a'));
                targets.extend(operands.iter().map(|path| (path.clone(), append)));
                redirects.input.clone()
            }
            _ => None,
        }
        .unwrap_or_else(|| Traced::unknown(0));
        text.push_char('\n', text.origin(usize::MAX));
        if name == "printf" && flags.iter().any(|flag| flag.text == "-v") {
            self.hand_on(&Traced::join(operands).text, &mut state);
            operands
                .iter()
                .take(1)
                .for_each(|variable| state.set(&variable.text, Traced::unknown(0)));
        }
        // A file may also be run by cron, at the next boot or from another host.
        let is_kept = match &targets[..] {
            [] => self.context.captured || state.process.redirected,
            [(path, _)] if name != "tee" => path.text != "/dev/null",
            _ => true,
        };
        if is_kept {
            for word in operands.iter().chain(&redirects.input) {
                self.hand_on(&word.text, &mut state);
            }
            if text.text.contains("ros-notify") && !state.process.exported.is_empty() {
                self.run_unseen(&state, false);
            }
        }
        for (path, append) in targets {
            let file = self.files.entry(base_name(&path.text).into()).or_default();
            if !append {
                *file = Traced::default();
            }
            file.push(&text);
            self.work += text.text.len();
        }
        self.files.insert(PIPE.into(), text);
        if name == "echo" || name == "printf" {
            Flow::passes(state)
        } else {
            Flow::either(Some(state))
        }
    }
}

/// Whether a command takes the host down at once.
fn shuts_down(name: &str, arguments: &[Traced]) -> bool {
    let has = |words: &[&str]| arguments.iter().any(|word| words.contains(&word.text.as_str()));
    match name {
        "reboot" | "poweroff" | "halt" => true,
        "shutdown" => has(&["now", "+0", "0"]) && !has(&["-k", "-c"]),
        "systemctl" => has(&["reboot", "poweroff", "halt"]),
        "init" | "telinit" => has(&["0", "6"]),
        _ => false,
    }
}

/// The command after a prefix's own flags and `NAME=value` words, which it exports.
fn after_prefix<'a>(mut words: &'a [Traced], valued: &[&str], state: &mut State) -> &'a [Traced] {
    while let Some((word, rest)) = words.split_first() {
        words = match word.text.split_once('=') {
            _ if valued.contains(&word.text.as_str()) => rest.get(1..).unwrap_or_default(),
            _ if word.text.starts_with('-') => rest,
            Some((name, _)) => {
                state.set(name, word.part(name.len() + 1..word.text.len()));
                state.export(name);
                rest
            }
            None => break,
        };
    }
    words
}

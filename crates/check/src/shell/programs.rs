//! Programs: those that run other commands, and those of which we know nothing.

use std::rc::Rc;

use ros_shell::programs::{SHELLS, Wrapper};

use super::commands::Redirects;
use super::expand::THIS_SCRIPT;
use super::state::{Flow, Process, State};
use super::walk::{Context, Shell};
use super::{Cause, Route, Start, Traced, base_name, names_our_program};
use crate::marks;

/// Programs that are known to do nothing with a handle in their environment. Any other may.
const STOCK: &str = "[ test apt apt-get awk base64 basename blkid cd chgrp chkconfig chmod chown cp \
    curl cut date dd df dirname dnf dpkg du fdisk firewall-cmd grep groupadd gunzip gzip head \
    hostname hostnamectl id ifconfig install ip jq kill ln logger ls md5sum mkdir mkfs mktemp \
    mount mv mysql mysqladmin netstat nginx ping pip pip3 popd ps pushd pwd readlink rm rpm sed \
    seq service sha256sum sort ss ssh-keygen sysctl systemctl tail tar touch tr uname unzip \
    useradd usermod wc wget whoami yum yum-config-manager zypper";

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
        let has = |flag| super::flags::has(arguments, flag);
        if name == "which" || name == "type" || (name == "command" && (has("-v") || has("-V"))) {
            return Flow::either(Some(state));
        }
        if self.broken_signal(words, at) {
            return Flow::either(Some(state));
        }
        if self.surely_fails(words) {
            return Flow::passes(state).inverted();
        }
        if shuts_down(name, arguments) {
            self.leave(Cause::Shutdown(at), Some(state.clone()));
        }
        if name == "cloud-init" && has("status") && (has("--wait") || has("-w")) {
            self.leave(Cause::AwaitsCloudInit(at), Some(state.clone()));
        }
        self.note_unit_start(words, at, &mut state);
        let own_arguments = |wrapper: &Wrapper| {
            wrapper.own_arguments(&Vec::from_iter(arguments.iter().map(|it| it.text.as_bytes())))
        };
        if let Some(own) = Wrapper::named(name.as_bytes()).and_then(own_arguments) {
            return self.wrapped(name, arguments.split_at(own), at, redirects, state);
        }
        match name {
            "ros-notify" => return self.notify(arguments, at, redirects, state),
            "ros-agent" => return self.agent(arguments, at, redirects, state),
            "curl" if self.curl(arguments, at, &mut state) => return Flow::either(Some(state)),
            "jq" => self.read_data(arguments, &redirects.input.clone().unwrap_or_default()),
            _ => {}
        }
        if SHELLS.has(name) || name == "su" || name == "runuser" {
            return self.other_shell(name, arguments, redirects.input, state);
        }
        if let Some(code) = self.file(path).filter(|_| path.contains('/'))
            && let Start::Shell { flags, .. } = Start::of_command(&code.text)
        {
            return self.start_shell(code, &[flags], arguments, state);
        }
        self.ask_the_host(words, at, &redirects, &mut state);
        self.unread_program(words, redirects.input, &mut state);
        Flow::either(Some(state))
    }

    /// `sudo COMMAND` and its like.
    fn wrapped(
        &mut self,
        wrapper: &str,
        (own, command): (&[Traced], &[Traced]),
        at: usize,
        redirects: Redirects,
        before: State,
    ) -> Flow {
        let mut state = before.clone();
        for word in own {
            if let Some(name) = ros_shell::assigned_name(word.text.as_bytes()) {
                state.set(name, word.part(name.len() + 1..word.text.len()));
                state.export(name);
            }
        }
        // `yum() { command yum -y "$@"; }` calls the program, and not itself.
        let called = command.first().filter(|_| wrapper == "command");
        let hidden = called.and_then(|it| self.known.functions.remove_entry(&it.text));
        let detaches =
            wrapper == "setsid" && own.iter().any(|it| ["-f", "--fork"].contains(&&*it.text));
        let after = match (wrapper, command) {
            // It prints the environment.
            ("env", []) => {
                self.lose_environment(&state.process);
                Some(state)
            }
            // It returns even if its command never does, and cuts its sleeps short.
            _ if wrapper == "timeout" || detaches => {
                let flow =
                    self.background(state, |shell, state| shell.run(command, at, redirects, state));
                flow.passed
            }
            _ => {
                let flow = self.run(command, at, redirects, state);
                self.after(flow)
            }
        };
        self.known.functions.extend(hidden);
        Flow::either(after.map(|after| State { process: before.process, ..after }))
    }

    /// A program that may do anything with what it is given.
    fn unread_program(&mut self, words: &[Traced], input: Option<Traced>, state: &mut State) {
        let (path, arguments) = (&words[0].text, &words[1..]);
        let name = base_name(path);
        // A test looks at its arguments, and does nothing with them.
        if name == "[" || name == "test" {
            return;
        }
        self.expose(Route::Argument, words, state);
        self.behaviour.fetches |= !["chmod", "ls", "rm"].contains(&name)
            && arguments.iter().any(|word| names_our_program(&word.text));
        for word in words.iter().chain(&input) {
            self.hand_on(&word.text, state);
        }
        let is_this_script = |word: &Traced| word.text == THIS_SCRIPT;
        self.known.is_copied |=
            ["cp", "ln", "install"].contains(&name) && arguments.iter().any(is_this_script);

        let is_in_stock_folder = path
            .strip_suffix(name)
            .is_some_and(|it| ["", "/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"].contains(&it));
        let is_stock = is_in_stock_folder && STOCK.split(' ').any(|known| known == name);
        let names_function =
            arguments.iter().any(|word| self.known.functions.contains_key(&word.text));
        if !marks::is_known(name) || (names_function && !is_stock) {
            // It may be, or may call, one of the script's functions.
            self.lose_shell(&state.process);
            if !self.known.functions.is_empty() {
                state.forget_values();
            }
        } else if !is_stock {
            self.lose_environment(&state.process);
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
            None if SHELLS.has(name) => {
                arguments.split_at((0..arguments.len()).take_while(|&i| is_flag(i)).count())
            }
            None => (arguments, &[][..]),
        };
        let flags: Vec<_> = flags.iter().map(|flag| flag.text.clone()).collect();
        let has = |letter| {
            flags.iter().any(|f| f.starts_with('-') && !f.starts_with("--") && f.contains(letter))
        };
        if has('c') {
            self.note_cut_quotes(operands);
        }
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
        self.machine.inventory.is_open |= operands.first().is_none_or(|it| it.text != THIS_SCRIPT);
        match operands.first() {
            // The rest of the script is followed as if it stood here.
            Some(path) if path.text == THIS_SCRIPT && self.behaviour.wraps_itself => {
                if let Some(run) = &mut self.wrapper.run {
                    run.has_errexit = has('e');
                    run.is_strict |= flags.iter().any(|flag| flag == "pipefail");
                }
            }
            Some(path) if path.text == THIS_SCRIPT => self.lose_shell(&state.process),
            _ => self.lose_environment(&state.process),
        }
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
                state.process.pipefail = flags.iter().any(|flag| flag == "pipefail");
                shell.script(code, state)
            })
        })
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

//! A guarded script does what it did before. It gains a FAILURE only where it sent no signal.
//!
//! Each style is tried in a few of the settings. `ROS_MUTANTS` sets in how many, and `ROS_STYLES`
//! names another file of styles.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};

use fancy_regex::Regex;

use crate::host::{self, FROM_A_FILE, Run, Stack};
use crate::loopback::*;

const SETTINGS_PER_STYLE: usize = 2;
const MIXTURES: usize = 20;
/// These read or start their own file, print a process id, end the script, or take their first line with them.
/// The last prints from the background, so its place among the lines of another style is left to chance.
const UNMIXABLE: [&str; 9] =
    ["$0", "[${!", "exit", "exec ", "#!", "set -", "trap ", "unset -f", "echo still here"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Guard {
    Shell,
    Strict,
    Sync,
    Short,
    Preinstalled,
    PreinstalledStrict,
    Fetch,
}

#[derive(Debug, Clone, Copy)]
struct Setting {
    guard: Guard,
    is_dash: bool,
    is_a_file: bool,
}

fn settings() -> Vec<Setting> {
    use Guard::*;
    let ways = [(false, true), (false, false), (true, true), (true, false)];
    let each = |guard| ways.map(|(is_dash, is_a_file)| Setting { guard, is_dash, is_a_file });
    [Shell, Strict, Sync, Short, Preinstalled, PreinstalledStrict, Fetch]
        .into_iter()
        .flat_map(each)
        .collect()
}

fn styles() -> Vec<(String, String)> {
    let own = ros_e2e::root().join("tests/fixtures/guard-styles.txt");
    let text = std::fs::read_to_string(std::env::var_os("ROS_STYLES").map_or(own, Into::into));
    let style = |part: &str| part.split_once('\n').map(|(name, text)| (name.into(), text.into()));
    text.unwrap().split("#### ").skip(1).filter_map(style).collect()
}

/// Two or three styles in a row, with one signal at their end.
fn mixtures(styles: &[(String, String)]) -> Vec<(String, String)> {
    let can_be_mixed = |(_, text): &&(String, String)| {
        text.ends_with("\n@S@\n")
            && text.matches("@S@").count() == 1
            && !UNMIXABLE.iter().any(|it| text.contains(it))
    };
    let (styles, mut random) =
        (Vec::from_iter(styles.iter().filter(can_be_mixed)), fastrand::Rng::with_seed(1));
    let starts = ["", "set -e\n", "set -u\n", "set -x\n", "trap 'echo over' EXIT\n"];
    let mixture = |number: usize| {
        let parts = random.choose_multiple(styles.iter(), 2 + number % 2);
        let name = Vec::from_iter(parts.iter().map(|it| it.0.as_str())).join("+");
        let text = String::from_iter(parts.iter().map(|it| it.1.replace("@S@\n", "")));
        (name, format!("{}{text}{{ set +x; }} 2>/dev/null\n@S@\n", starts[number % starts.len()]))
    };
    (0..MIXTURES).map(mixture).collect()
}

/// Serves ros-notify, and gives its URL.
fn serve_the_program() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/ros-notify", listener.local_addr().unwrap());
    let program = std::fs::read(ros_e2e::program("ros-notify")).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", program.len());
            let _ = stream
                .read(&mut [0; 4096])
                .and_then(|_| stream.write_all(&[head.as_bytes(), &program].concat()));
        }
    });
    url
}

/// Without what a guard may change: traces, the numbers of lines, and the reason that it prints.
fn essence(mut run: Run, text: &str) -> Run {
    let added =
        Regex::new(r"(?m)^(\++ |ros-notify: |\S+: Setup ).*\n|(?<=line |: )\d+(?=:)|lines \d+")
            .unwrap();
    // Dash writes a trace in pieces, which the commands of a pipeline mix up.
    let is_echoed = ["set -v", "verbose", "sh\nset -x"].iter().any(|it| text.contains(it));
    run.stderr = if is_echoed { String::new() } else { run.stderr };
    // What `time` prints differs from run to run.
    run.stderr = if run.stderr.contains("elapsed") { String::new() } else { run.stderr };
    run.files.remove("trace.log");
    for text in [&mut run.stdout, &mut run.stderr].into_iter().chain(run.files.values_mut()) {
        *text = added.replace_all(text, "").into();
    }
    Run { log: String::new(), ..run }
}

enum Found {
    NoHarm,
    Refused,
    Harm(String),
}

/// `fetch` are the flags for that kind of guard. `None` where no namespaces can be made.
fn compare(style: &str, setting: Setting, fetch: &[&str]) -> Option<Found> {
    let first = if setting.is_dash { "#!/bin/sh\n" } else { "#!/bin/bash\n" };
    let text = if style.starts_with("#!") { style.to_owned() } else { format!("{first}{style}") };
    let text = text
        .replace("echo $LINENO", "echo lines $LINENO")
        .replace("@S@", r#"@C@ -so /dev/null -d '{"status": "SUCCESS", "data": "up"}'"#)
        .replace("@F@", r#"@C@ -so /dev/null -d '{"status": "FAILURE"}'"#)
        .replace("@C@\"", "@C@ \"")
        .replace("@C@", "CLI");
    let flags: &[&str] = match setting.guard {
        Guard::Shell | Guard::Sync | Guard::Short => &[],
        Guard::Strict => &["--strict"],
        Guard::Preinstalled => &["--preinstalled"],
        Guard::PreinstalledStrict => &["--preinstalled", "--strict"],
        Guard::Fetch => fetch,
    };
    // A script that never signals must not keep the test waiting for its deadline.
    let flags = [flags, &["--deadline", "20"]].concat();
    let start = match setting {
        Setting { is_a_file: true, .. } => FROM_A_FILE,
        Setting { is_dash: true, .. } => r#"dash -c "$(cat setup)""#,
        _ => r#"bash -c "$(cat setup)""#,
    };
    let text = if setting.guard == Guard::Short { host::near_the_limit(&text) } else { text };
    let stack = Stack { is_sync: setting.guard == Guard::Sync, ..Stack::of(&text) };
    let servers = [Server::accepting(), Server::accepting()];
    let Ok(guarded) = stack.script(&servers[1], Some(&flags)) else { return Some(Found::Refused) };
    let before = host::run(&stack.script(&servers[0], None).unwrap(), start)?;
    let after = host::run(&guarded, start)?;
    let [sent_before, sent_after] = servers.each_ref().map(host::statuses);
    let data =
        servers.each_ref().map(|it| it.requests().first().map(|it| it.json()["data"].clone()));
    let leaks = |run: &Run| format!("{run:?}").matches("signature=").count();
    let has_leaked =
        leaks(&after) > leaks(&before) && !text.contains("verbose") && !text.contains("set -v");
    let has_the_signals = match &sent_before[..] {
        [] => sent_after.is_empty() || sent_after == ["FAILURE"],
        _ => sent_before == sent_after && data[0] == data[1],
    };
    let (before, after) = (essence(before, &text), essence(after, &text));
    Some(match before == after && has_the_signals && !has_leaked {
        true => Found::NoHarm,
        false => Found::Harm(format!("\n  {sent_before:?} {before:?}\n  {sent_after:?} {after:?}")),
    })
}

#[test]
fn no_style_is_harmed_and_few_are_refused() {
    let (styles, programs) = (styles(), tempfile::tempdir().unwrap());
    std::fs::copy(ros_e2e::program("ros-notify"), programs.path().join("ros-notify")).unwrap();
    let url = serve_the_program();
    let fetch = ["--fetch", &url, "--programs", programs.path().to_str().unwrap()];
    let each = std::env::var("ROS_MUTANTS").map_or(SETTINGS_PER_STYLE, |it| it.parse().unwrap());
    let (all, mut random) =
        ([styles.clone(), mixtures(&styles)].concat(), fastrand::Rng::with_seed(2));
    let mut cases = Vec::new();
    for (name, text) in &all {
        let chosen = random.choose_multiple(settings(), each.min(settings().len()));
        cases.extend(chosen.into_iter().map(|setting| (name, text, setting)));
    }

    let (next, results) = (AtomicUsize::new(0), std::sync::Mutex::new(Vec::new()));
    let work = || {
        while let Some(&(name, text, setting)) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
            let Some(found) = compare(text, setting, &fetch) else { return };
            results.lock().unwrap().push((name, setting, found));
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));

    let (mut refused, mut harmed, mut runs) = (std::collections::BTreeSet::new(), Vec::new(), 0);
    for (name, setting, found) in results.into_inner().unwrap() {
        runs += usize::from(!matches!(found, Found::Refused));
        match found {
            Found::NoHarm => {}
            // The short guard is only for a script that signals once, before its end.
            Found::Refused if setting.guard == Guard::Short => {}
            Found::Refused => refused.extend((!name.contains('+')).then_some(name)),
            Found::Harm(how) => harmed.push(format!("{name} {setting:?}{how}")),
        }
    }
    println!("{} of {runs} guarded runs are harmed", harmed.len());
    println!("{} of {} styles are refused: {refused:?}", refused.len(), styles.len());
    assert!(harmed.is_empty(), "{}", harmed.join("\n"));
    assert!(refused.len() * 10 < styles.len());
}

//! No recognisable part of a secret reaches a body or a log.

use ros_e2e::{Finished, eventually};

use crate::loopback::*;
use crate::sh;

/// The ways in which a script shows `$PW`. `$N` is a place within it.
const LEAKS: [&str; 8] = [
    r#"set -x; true "$PW" "a $PW"; x=$PW"#,
    r#"LC_ALL=C; set -x; true "$PW""#,
    r#"printf '%q\n' "$PW"; declare -p PW"#,
    r#"printf %s "${PW:0:N}"; echo ' a warning' >&2; echo "${PW:N}""#,
    r#"printf '%s\e[1;31m%s\e[0m\n' "${PW:0:N}" "${PW:N}""#,
    r#"for ((n = 0; n < ${#PW}; n++)); do printf %s "${PW:n:1}"; done; echo"#,
    r#"ls "/absent/$PW""#,
    r#"printf %s "${PW:0:N}"; kill $ROS_NOTIFY_PID; exec sleep 99"#,
];

/// What a reader can make of `text` once its colours and quotes are gone.
fn plain(text: &str) -> Vec<char> {
    let text =
        ["\x1b[1;31m", "\x1b[0m"].iter().fold(text.to_owned(), |all, code| all.replace(code, ""));
    text.chars().filter(|c| !"'\"\\".contains(*c)).collect()
}

#[test]
fn no_six_characters_of_a_generated_secret_get_out() {
    let mut random = fastrand::Rng::with_seed(1);
    let letters: Vec<char> = ('!'..='~').chain("'''\"\\ é密".chars()).collect();
    for leak in LEAKS.iter().cycle().take(12 * LEAKS.len()) {
        let middle: String =
            (0..random.usize(6..22)).map(|_| random.choice(&letters).unwrap()).collect();
        let secret = format!("K{middle}7");
        let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
        script(folder.path(), "s", format!("{leak}\nexit 1"));
        let mut command = shell("ros-notify run --mask-env PW bash s 2>&1");
        command
            .env("N", random.usize(1..secret.chars().count()).to_string())
            .env("LANG", "C.UTF-8");
        command.env("PW", &secret).env("ROS_HANDLE", server.url());
        let log = Finished::run(command.current_dir(&folder)).stdout;
        let signal = server.only("FAILURE", "");
        let seen = [&log, signal["reason"].as_str().unwrap(), signal["data"].as_str().unwrap()];
        let seen = plain(&seen.join("\n"));
        let shows = |part: &[char]| seen.windows(6).any(|window| window == part);
        assert!(!plain(&secret).windows(6).any(shows), "{secret} by {leak}: {log}");
    }
}

#[test]
fn a_daemons_later_output_is_masked_too() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    script(
        folder.path(),
        "s",
        r#"(until [ -e go ]; do sleep 0.02; done; echo "$PW $ROS_HANDLE") &"#,
    );
    let mut command = shell("PW=hunter22 ros-notify run --mask-env PW bash s >log; touch go");
    Finished::run(command.current_dir(&folder).env("ROS_HANDLE", server.url())).exits(0);
    let log = || std::fs::read_to_string(folder.path().join("log")).unwrap();
    eventually("it writes", || log().ends_with('\n'));
    assert_eq!(log(), format!("*** {}\n", server.url().replace(SIGNATURE, "***")));
}

#[test]
fn json_data_loses_a_secret_key_and_keeps_a_name_that_is_part_of_a_password() {
    let server = Server::accepting();
    let data = r#"{"admin-2024": 1, "user": "admin"}"#;
    sh(&server, &format!("ros-notify send --mask admin-2024 --data-json '{data}'")).exits(0);
    assert_eq!(server.only("SUCCESS", "")["data"], serde_json::json!({"***": 1, "user": "admin"}));
}

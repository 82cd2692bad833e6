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

/// The ways in which a secret comes to be in `$PW` without being named to us. `$VALUE` holds it.
const SOURCES: [(&str, &str); 6] = [
    ("DB_PASSWORD", "PW=$DB_PASSWORD"),
    ("ALIBABA_CLOUD_ACCESS_KEY_SECRET", "PW=$(printenv | sed -n 's/^ALIBABA[A-Z_]*=//p')"),
    ("VALUE", "PW=$VALUE"),
    ("VALUE", "export apiToken=$(printenv VALUE)"),
    ("VALUE", "read -r ROOTPASS <<<\"$VALUE\"; PW=$ROOTPASS"),
    ("UNUSED", "PW=LITERAL"),
];

fn random_secret(random: &mut fastrand::Rng) -> String {
    let letters: Vec<char> = ('!'..='~').chain("'''\"\\ é密".chars()).collect();
    let middle: String =
        (0..random.usize(6..22)).map(|_| random.choice(&letters).unwrap()).collect();
    format!("K{middle}7")
}

/// The log and the FAILURE of `text`, where `variable` holds `value`.
fn leaked(
    options: &str,
    text: &str,
    (variable, value): (&str, &str),
    cut_at: usize,
) -> [String; 2] {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    script(folder.path(), "s", format!("{text}\nexit 1"));
    let mut command = shell(&format!("ros-notify run {options} bash s 2>&1"));
    command.env("N", cut_at.to_string()).env("LANG", "C.UTF-8");
    command.env(variable, value).env("ROS_HANDLE", server.url());
    let log = Finished::run(command.current_dir(&folder)).stdout;
    let signal = server.only("FAILURE", "");
    [log, [&signal["reason"], &signal["data"]].map(|it| it.as_str().unwrap()).join("\n")]
}

fn shows_a_part(text: &str, secret: &str) -> bool {
    let seen = plain(text);
    plain(secret).windows(6).any(|part| seen.windows(6).any(|window| window == part))
}

#[test]
fn no_six_characters_of_a_generated_secret_get_out() {
    let mut random = fastrand::Rng::with_seed(1);
    for leak in LEAKS.iter().cycle().take(12 * LEAKS.len()) {
        let secret = random_secret(&mut random);
        let cut_at = random.usize(1..secret.chars().count());
        let seen = leaked("--send-output --mask-env PW", leak, ("PW", &secret), cut_at).join("\n");
        assert!(!shows_a_part(&seen, &secret), "{secret} by {leak}: {seen}");
    }
}

#[test]
fn no_six_characters_of_a_secret_that_nobody_named_are_sent() {
    let mut random = fastrand::Rng::with_seed(2);
    for (variable, source) in SOURCES {
        for (leak, options) in LEAKS.iter().flat_map(|leak| [(leak, ""), (leak, "--send-output")]) {
            let secret = random_secret(&mut random);
            let cut_at = random.usize(1..secret.chars().count());
            let source = source.replace("LITERAL", &format!("'{}'", secret.replace('\'', r"'\''")));
            let leak = if source.contains("PW=") {
                leak.to_string()
            } else {
                leak.replace("PW", "apiToken")
            };
            let [_, sent] =
                leaked(options, &format!("{source}\n{leak}"), (variable, &secret), cut_at);
            assert!(!shows_a_part(&sent, &secret), "{secret} by {source} and {leak}: {sent}");
        }
    }
}

#[test]
fn no_generated_password_in_a_url_and_no_access_key_is_sent() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..12 {
        let mut letters = |count| String::from_iter((0..count).map(|_| random.alphanumeric()));
        let (password, id, secret) =
            (format!("{}/%@!{}", letters(6), letters(6)), letters(20), letters(30));
        for (shown, secret) in [
            (format!("https://me:{password}@host/a"), &password),
            (format!("LTAI{id}"), &id),
            (format!("https://host/a?OSSAccessKeyId=STS.{id}&Expires=9"), &id),
            (secret.clone(), &secret),
        ] {
            // Through a file, so that it is in no variable and in no script.
            let text = "rev <<<\"$BACKWARDS\" >f; ls \"/absent/$(<f)\"";
            let backwards = String::from_iter(shown.chars().rev());
            let [log, sent] = leaked("", text, ("BACKWARDS", &backwards), 0);
            assert!(log.contains(&shown) && sent.contains("/absent/"), "{log}");
            assert!(!shows_a_part(&sent, secret), "{sent}");
        }
    }
}

#[test]
fn a_failure_that_a_script_sends_itself_loses_the_secrets_that_nobody_named() {
    for call in [
        r#"send --status FAILURE --reason "no $DB_PASSWORD" --data "no $DB_PASSWORD""#,
        r#"-d "{\"status\": \"FAILURE\", \"reason\": \"no $DB_PASSWORD\", \"data\": \"no $DB_PASSWORD\"}""#,
    ] {
        let server = Server::accepting();
        sh(&server, &format!("export DB_PASSWORD=hunter2; ros-notify {call}")).exits(0);
        assert_eq!(server.only("FAILURE", "no ***")["data"], "no ***");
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

//! Picks the output of user data out of a host's console.

/// What cloud-init says once a script has failed. All that follows is its own.
const FAILED: [&str; 2] = ["Failed running /var/lib/cloud/", "Failed to run module scripts"];
const OWN: [&str; 4] = ["Cloud-init v.", "ci-info:", ".py[", "ec2:"];

/// With whether cloud-init says that it failed. Under systemd each of its lines has `cloud-init[PID]: ` before it.
pub(crate) fn of_user_data(console: &str) -> (String, bool) {
    let unprefixed =
        |line: &'_ str| Some(line.split_once("cloud-init[")?.1.split_once("]: ")?.1.to_owned());
    let mut lines = Vec::from_iter(console.lines().filter_map(unprefixed));
    if lines.is_empty() {
        lines.extend(console.lines().map(str::to_owned));
    }
    let failure = lines.iter().position(|line| FAILED.iter().any(|it| line.contains(it)));
    lines.truncate(failure.unwrap_or(lines.len()));
    lines.retain(|line| !OWN.iter().any(|it| line.contains(it)));
    (lines.join("\n"), failure.is_some())
}

#[test]
fn only_the_scripts_own_lines_are_left() {
    let console = "[  OK  ] Started sshd.\r\n[ 9.1] cloud-init[800]: Cloud-init v. 19.1 running 'modules:final'\r\n\
        [ 9.2] cloud-init[800]: cat: /a: No such file\r\n\
        [ 9.3] cloud-init[800]: util.py[WARNING]: Failed running /var/lib/cloud/instance/scripts/part-001 [1]\r\nlogin:";
    assert_eq!(of_user_data(console), ("cat: /a: No such file".into(), true));
}

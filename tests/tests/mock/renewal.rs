//! `fix` on a template that has a guard, and how it writes files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use ros_e2e::{Finished, command};

use crate::fix::{FORMS, File, user_data};

fn guarded(flags: &[&str]) -> String {
    let file = File::with(&user_data(FORMS[0]));
    file.mock("fix", &["--check"]).exits(1).says("has no guard");
    file.mock("fix", &[&["--write"], flags].concat()).exits(0);
    assert_eq!(file.mock("fix", &["--check"]).exits(0).stdout, "");
    assert!(!is_stale(&file));
    file.text()
}

fn is_stale(file: &File) -> bool {
    file.mock("check", &[]).stdout.contains("stale-guard")
}

fn without_lines(text: &str, part: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.contains(part)).collect()
}

#[test]
fn a_new_timeout_is_found_and_taken_up_with_the_options_kept() {
    for flags in [&["--strict"][..], &["--preinstalled"]] {
        for (timeout, deadline) in [("300", "deadline 240 s"), ("3000", "deadline 2700 s")] {
            let text = guarded(flags).replace("Timeout: 600", &format!("Timeout: {timeout}"));
            let file = File::with(&text);
            assert!(is_stale(&file));
            file.mock("fix", &["--check"]).exits(1).says("its deadline was 540 s");
            assert_eq!(file.text(), text);
            file.mock("fix", &["--write"]).exits(0).says(deadline);
            assert!(!is_stale(&file) && file.text().contains(&format!("fix {}", flags[0])));
        }
    }
}

#[test]
fn a_chosen_deadline_is_kept_and_fails_the_gate_once_it_is_too_late() {
    let text = guarded(&["--deadline", "400"]);
    File::with(&text.replace("Timeout: 600", "Timeout: 900")).mock("fix", &["--check"]).exits(0);
    let file = File::with(&text.replace("Timeout: 600", "Timeout: 300"));
    file.mock("fix", &["--check"]).exits(1).says("use --deadline auto");
    file.mock("fix", &["--write", "--deadline", "auto"]).exits(0).says("deadline 240 s");
}

#[test]
fn an_edited_guard_is_renewed_and_the_lines_that_it_loses_are_shown() {
    let text = guarded(&["--strict"]);
    let added = text.replace("# End of the guard.", "mkdir /data\n        # End of the guard.");
    for (edited, shown) in [(without_lines(&text, "set -T"), 0), (added, 1)] {
        let file = File::with(&edited);
        assert!(is_stale(&file));
        let said = file.mock("fix", &["--write"]).exits(0).says("it had been edited").stderr;
        assert_eq!(
            [said.matches("goes with it").count(), said.matches("mkdir").count()],
            [shown; 2]
        );
        assert_eq!(file.text(), text);
    }
}

#[test]
fn what_is_left_of_a_guard_is_named() {
    let text = guarded(&[]);
    let (start, end) = (text.find("# Guard by").unwrap(), text.find("yum install").unwrap());
    for (damaged, why) in [
        (without_lines(&text, "# Guard by"), "lost its first line"),
        (without_lines(&text, "# End of"), "lost its last line"),
        (format!("{}{}", &text[..start], &text[end..]), "still calls ros_signal"),
    ] {
        let file = File::with(&damaged);
        assert!(is_stale(&file));
        file.mock("fix", &["--remove"]).exits(1).says(why);
        file.mock("fix", &[]).exits(1).says(why);
    }
}

#[test]
fn a_line_above_a_guard_stays() {
    let with_it = |text: &str| text.replacen("#!/bin/bash\n", "#!/bin/bash\n        # Acme\n", 1);
    let file = File::with(&with_it(&guarded(&[])));
    file.mock("fix", &["--write", "--remove"]).exits(0);
    assert_eq!(file.text(), with_it(&user_data(FORMS[0])));
}

/// The release 3d6ecb6 wrote these fixtures. They must never be written again.
#[test]
fn a_guard_of_version_1_runs_and_is_removed_or_renewed() {
    let read = |name| {
        fs::read_to_string(ros_e2e::root().join(format!("tests/fixtures/guards-1/{name}.yml")))
            .unwrap()
    };
    for (name, kept) in [
        ("shell", "ros_signal"),
        ("strict", "fix --strict"),
        ("preinstalled", "fix --preinstalled"),
        ("fetch", "sha256sum"),
    ] {
        let file = File::with(&read(name));
        if name != "fetch" {
            // The template calls dnf, which its CentOS 7 does not have.
            file.mock("up", &["--preinstalled", "--stub", "dnf=true"]).exits(0);
        }
        file.mock("fix", &["--write", "--remove"]).exits(0);
        assert_eq!(file.text(), read("unguarded"), "{name}");

        let file = File::with(&read(name));
        assert!(is_stale(&file));
        file.mock("fix", &["--check"]).exits(1).says("version 1");
        file.mock("fix", &["--write"]).exits(0);
        file.mock("fix", &["--check"]).exits(0);
        assert!(file.text().contains(kept), "{name}");
    }
}

#[test]
fn write_follows_no_link_out_of_its_folder_and_spares_a_read_only_file() {
    let (outside, folder) = (File::with(&user_data(FORMS[0])), tempfile::tempdir().unwrap());
    symlink(outside.0.path(), folder.path().join("a.yml")).unwrap();
    Finished::run(command("ros-mock").args(["fix", "--write"]).arg(folder.path()))
        .exits(2)
        .says("is a link out of the folder");
    fs::set_permissions(&outside.0, fs::Permissions::from_mode(0o444)).unwrap();
    outside.mock("fix", &["--write"]).exits(2).says("read-only");
    assert_eq!(outside.text(), user_data(FORMS[0]));
}

#[test]
fn a_plain_text_that_starts_with_its_signal_gets_its_whole_guard_at_once() {
    let (folder, example) =
        (tempfile::tempdir().unwrap(), ros_e2e::root().join("examples/adopt/web.yml"));
    let text = std::fs::read_to_string(example).unwrap();
    let start = text.split("  Web:").next().unwrap().to_owned()
        + "  Run:\n    Type: ALIYUN::ECS::RunCommand\n    Properties:\n";
    let rest = "      Type: RunShellScript\n      InstanceIds: [i-1]\n      CommandContent: !Sub ${Handle.CurlCli}\n";
    std::fs::write(folder.path().join("a.yml"), start + rest).unwrap();
    for flag in ["--write", "--check"] {
        Finished::run(
            ros_e2e::command("ros-mock").current_dir(&folder).args(["fix", flag, "a.yml"]),
        )
        .exits(0);
    }
    assert!(
        std::fs::read_to_string(folder.path().join("a.yml"))
            .unwrap()
            .contains("ros_signal ${Handle")
    );
}

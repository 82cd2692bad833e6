//! Each command of a page of the manual, in order, with the output and the exit code that the page shows.

use std::fs;
use std::path::Path;

use ros_e2e::{command, root, skipped};

/// Whether `output` is `shown`, in which `…` stands for any text.
fn matches(shown: &str, output: &str) -> bool {
    let parts = Vec::from_iter(shown.split('…').map(fancy_regex::escape));
    fancy_regex::Regex::new(&format!("(?s)^{}$", parts.join(".*")))
        .unwrap()
        .is_match(output)
        .unwrap()
}

#[test]
fn the_tutorial_is_true() {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(root().join("examples/adopt")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    follow("tutorial.md", folder.path(), 8);
}

#[test]
fn the_first_examples_of_other_pages_are_true() {
    for (page, commands) in
        [("adopting.md", 1), ("templates.md", 2), ("testing.md", 2), ("verdicts.md", 2)]
    {
        follow(page, root(), commands);
    }
}

fn follow(page: &str, folder: &Path, commands: usize) {
    let page = fs::read_to_string(root().join("docs").join(page)).unwrap();
    let blocks = page.split("```console\n").skip(1).map(|it| it.split_once("```").unwrap().0);
    let console = String::from_iter(blocks);
    let steps = Vec::from_iter(console.split("$ ros-mock ").skip(1));
    assert_eq!(steps.len(), commands);
    for step in steps {
        let (line, rest) = step.split_once('\n').unwrap();
        let (shown, code) = rest.split_once("$ echo $?\n").unwrap_or((rest, "0"));
        // Both streams go to one file, in the order in which a terminal shows them.
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut mock = command("ros-mock");
        mock.args(shlex::split(line).unwrap()).current_dir(folder);
        mock.stdout(log.as_file().try_clone().unwrap()).stderr(log.as_file().try_clone().unwrap());
        let (status, output) = (mock.status().unwrap(), fs::read_to_string(&log).unwrap());
        if status.code() == Some(3) && output.contains("bubblewrap") {
            return skipped("there is no sandbox");
        }
        assert!(matches(shown, &output), "{line} printed:\n{output}");
        assert_eq!(status.code(), code.trim().parse().ok(), "{line}");
    }
}

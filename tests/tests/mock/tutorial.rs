//! Each command of docs/tutorial.md, in order, with the output and the exit code that the page shows.

use std::fs;

use ros_e2e::{Finished, command, root, skipped};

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
    let page = fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let blocks = page.split("```console\n").skip(1).map(|it| it.split_once("```").unwrap().0);
    let console = String::from_iter(blocks);
    let steps = Vec::from_iter(console.split("$ ros-mock ").skip(1));
    assert_eq!(steps.len(), 8);
    for step in steps {
        let (line, rest) = step.split_once('\n').unwrap();
        let (shown, code) = rest.split_once("$ echo $?\n").unwrap_or((rest, "0"));
        let mut mock = command("ros-mock");
        let finished = Finished::run(mock.args(shlex::split(line).unwrap()).current_dir(&folder));
        if finished.code == Some(3) && finished.stderr.contains("bubblewrap") {
            return skipped("there is no sandbox");
        }
        let Finished { stdout, stderr, .. } = finished.exits(code.trim().parse().unwrap());
        // Progress comes before the result, and a summary after it.
        let outputs = [format!("{stderr}{stdout}"), format!("{stdout}{stderr}")];
        assert!(outputs.iter().any(|it| matches(shown, it)), "{line} printed:\n{}", outputs[0]);
    }
}

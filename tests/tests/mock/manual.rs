//! Each command of a page of the manual, in order, with the output and the exit code that the page shows.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ros_e2e::{Finished, command, root, skipped};

const EXIT_CODE: &str = "exit code: ";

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
    for name in ["tutorial.md", "tutorial.zh-CN.md"] {
        let folder = tempfile::tempdir().unwrap();
        for file in fs::read_dir(root().join("examples/adopt")).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
        }
        follow(name, folder.path(), 9);
        let page = fs::read_to_string(root().join("docs").join(name)).unwrap();
        let (cases, _) = page.split_once("```yaml\n").unwrap().1.split_once("```").unwrap();
        assert!(fs::read_to_string(folder.path().join("web.test.yml")).unwrap().contains(cases));
    }
}

/// So whatever runs a block of the English page has run that of the Chinese one.
#[test]
fn the_chinese_pages_have_the_blocks_and_the_figures_of_the_english_ones() {
    let essence = |path: String| {
        let page = fs::read_to_string(root().join(path)).unwrap();
        let code = page.split("```").skip(1).step_by(2).flat_map(str::lines);
        let code = code.map(|line| line.split(" # ").next().unwrap().trim_end().to_owned());
        let words = page.split(|it: char| !it.is_ascii_digit());
        let figures = BTreeSet::from_iter(words.filter(|it| it.len() > 1).map(str::to_owned));
        (Vec::from_iter(code), figures)
    };
    for name in ["README", "docs/tutorial", "docs/troubleshooting"] {
        assert_eq!(essence(format!("{name}.zh-CN.md")), essence(format!("{name}.md")));
    }
}

#[test]
fn the_first_examples_of_other_pages_are_true() {
    for (page, commands) in [
        ("adopting.md", 1),
        ("fix.md", 1),
        ("projects.md", 1),
        ("security.md", 2),
        ("templates.md", 2),
        ("testing.md", 2),
        ("troubleshooting.md", 1),
        ("troubleshooting.zh-CN.md", 1),
        ("verdicts.md", 2),
    ] {
        follow(page, root(), commands);
    }
}

fn follow(page: &str, folder: &Path, commands: usize) {
    let page = fs::read_to_string(root().join("docs").join(page)).unwrap();
    let blocks = page.split("```console\n").skip(1).map(|it| it.split_once("```").unwrap().0);
    // An `echo $?` belongs to the command before it.
    let console = format!("\n{}", String::from_iter(blocks)).replace("$ echo $?\n", EXIT_CODE);
    let steps = Vec::from_iter(console.trim_end().split("\n$ ").skip(1));
    assert_eq!(steps.len(), commands);
    for step in steps {
        let (line, rest) = step.split_once('\n').unwrap();
        let (shown, code) = rest.split_once(EXIT_CODE).unwrap_or((rest, "0"));
        let mut words = shlex::split(line).unwrap();
        let first = words.iter().position(|it| !it.contains('=')).unwrap();
        let (arguments, mut program) = (words.split_off(first + 1), command(&words[first]));
        program.envs(words.iter().filter_map(|it| it.split_once('=')));
        program.args(arguments).current_dir(folder);
        // Both streams go to one file, in the order in which a terminal shows them.
        let log = tempfile::NamedTempFile::new().unwrap();
        program
            .stdout(log.as_file().try_clone().unwrap())
            .stderr(log.as_file().try_clone().unwrap());
        let (status, output) = (program.status().unwrap(), fs::read_to_string(&log).unwrap());
        if status.code() == Some(3) && output.contains("bubblewrap") {
            return skipped("there is no sandbox");
        }
        assert!(matches(shown.trim_end(), output.trim_end()), "{line} printed:\n{output}");
        assert_eq!(status.code(), code.trim().parse().ok(), "{line}");
    }
}

#[test]
fn the_page_on_guards_shows_the_guard_that_is_written() {
    let diff = Finished::run(
        command("ros-mock").current_dir(root()).args(["fix", "examples/adopt/web.yml"]),
    );
    let added = diff.stdout.lines().skip(2).filter_map(|line| line.strip_prefix('+'));
    let text = String::from_iter(added.map(|line| format!("{}\n", line.get(8..).unwrap_or(line))));
    let guard = text.split_inclusive("# End of the guard.\n").next().unwrap();
    let page = fs::read_to_string(root().join("docs/fix.md")).unwrap();
    assert!(page.contains(&format!("```bash\n{guard}```")), "{guard}");
}

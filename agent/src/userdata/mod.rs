//! Turns user data into steps, and repairs what cloud-init would not. No I/O.

use anyhow::{Context, Result, bail, ensure};
use ros_signal::{suspects, text};
use ros_supervise::{Script, first_line};
use ros_userdata::{
    CloudConfig, Error, FileToWrite, Form, Gunzip, MAX_DEPTH, MAX_PARTS, decode_base64,
};

/// Keys of a cloud-config that ask for no work.
const REMARKS: [&str; 4] = ["final_message", "merge_how", "merge_type", "output"];

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) steps: Vec<PlanItem>,
    /// What was repaired, or may not be what the user meant.
    pub(crate) warnings: Vec<String>,
    /// The secrets that its scripts and files spell out.
    suspected: Vec<String>,
    gunzip: Gunzip,
}

#[derive(Debug, PartialEq)]
pub(crate) struct PlanItem {
    /// Its name in messages, such as `runcmd`.
    pub(crate) label: String,
    stage: Stage,
    pub(crate) action: Action,
}

/// cloud-init's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Boothook,
    Bootcmd,
    Files,
    DeferredFiles,
    Scripts,
    Runcmd,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Run(Vec<u8>),
    /// The script that we have made of a cloud-config's entries, and those entries as they were written.
    RunEntries {
        script: Vec<u8>,
        entries: String,
    },
    Write(FileToWrite),
}

/// The secrets that the scripts and the files in `data` spell out.
pub(crate) fn suspected(data: &[u8]) -> Vec<String> {
    plan(data).map(|plan| plan.suspected).unwrap_or_default()
}

/// The steps in `data`.
pub(crate) fn plan(data: &[u8]) -> Result<Plan> {
    let mut plan = Plan::default();
    plan.add(data, "", "", 0)?;
    ensure!(plan.steps.len() <= MAX_PARTS, Error::TooManyParts);
    ensure!(!plan.steps.is_empty(), "it holds nothing to run");
    plan.steps.sort_by_key(|step| step.stage);
    Ok(plan)
}

impl Plan {
    /// The one step of a RunCommand.
    pub(crate) fn of_script(script: Script) -> Self {
        let mut plan = Self::default();
        plan.add_script(script, "", Stage::Scripts);
        plan
    }

    fn add_script(&mut self, script: Script, label: &str, stage: Stage) {
        self.warnings.extend(script.warnings.into_iter().map(String::from));
        self.push(label, stage, Action::Run(script.text));
    }

    fn push(&mut self, label: &str, stage: Stage, action: Action) {
        self.suspected.extend(suspects::in_text(&match &action {
            Action::Run(text) => String::from_utf8_lossy(text),
            Action::RunEntries { entries, .. } => entries.into(),
            Action::Write(file) => String::from_utf8_lossy(&file.content),
        }));
        self.steps.push(PlanItem { label: label.to_owned(), stage, action });
    }

    /// `subtype` is given for a MIME part that declares one.
    fn add(&mut self, data: &[u8], label: &str, subtype: &str, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH, Error::TooDeep);
        let content = text::without_bom(data).trim_ascii_start();
        let line = || first_line(data);
        let form = match Form::of_part(content, subtype) {
            // An editor's YAML document marker. No script starts so.
            Form::Unknown if content.starts_with(b"---") => Form::CloudConfig,
            Form::Unknown if ros_userdata::opens_with_header(content, "content-type") => {
                Form::Multipart
            }
            form => form,
        };
        match form {
            Form::Empty => ensure!(!label.is_empty(), "it is empty"),
            Form::Unsupported => {
                bail!("only cloud-init can run this kind; the first line is {}", line())
            }
            Form::Windows => bail!("it is meant for Windows; the first line is {}", line()),
            Form::Gzip => {
                let data = self.gunzip.unpack(content)?;
                self.add(&data, label, subtype, depth + 1)?;
            }
            Form::Multipart => {
                for part in ros_userdata::parts(content)? {
                    let label = text::one_line(&part.name, 60);
                    ensure!(!part.is_broken, "{label}: its MIME boundary or encoding is broken");
                    self.add(&part.data, &label, &part.subtype, depth + 1).context(label)?;
                }
            }
            Form::CloudConfig => self.add_cloud_config(&CloudConfig::parse(content)?)?,
            Form::Boothook => {
                let script = Script::repair(ros_userdata::boothook_script(content));
                self.add_script(script, label, Stage::Boothook);
            }
            Form::Script | Form::Unknown => match encoded(content) {
                Some(decoded) => {
                    self.add(&decoded, label, subtype, depth + 1)?;
                }
                None => {
                    check_script(data, content, form)?;
                    self.add_script(Script::repair(data), label, Stage::Scripts);
                }
            },
        }
        Ok(())
    }

    fn add_cloud_config(&mut self, config: &CloudConfig) -> Result<()> {
        let mut others = Vec::new();
        for section in &config.sections {
            let key = section.key.as_str();
            match key {
                "write_files" => {
                    (1..).zip(section.files(&mut self.gunzip)?).try_for_each(|(number, file)| {
                        self.add_file(file).context(format!("{key} entry {number}"))
                    })?
                }
                "bootcmd" | "runcmd" => {
                    let stage = if key == "bootcmd" { Stage::Bootcmd } else { Stage::Runcmd };
                    let lines = section.shell_lines()?;
                    if !lines.is_empty() {
                        let script = format!("#!/bin/sh\n{}\n", checked(key, &lines)?).into();
                        self.push(
                            key,
                            stage,
                            Action::RunEntries { script, entries: lines.join("\n") },
                        );
                    }
                }
                _ if REMARKS.contains(&key) || section.flattened().is_empty() => {}
                _ if key.starts_with("package_")
                    && section.flattened().eq_ignore_ascii_case("false\n") => {}
                _ => others.push(key),
            }
        }
        // cloud-init never sees a job, so nobody would do this work.
        ensure!(
            others.is_empty(),
            "the agent carries out only bootcmd, write_files and runcmd, and not: {}. Write that work \
             as commands, or give the cloud-config to cloud-init and use watch-cloud-init",
            text::one_line(&others.join(", "), 200)
        );
        Ok(())
    }

    fn add_file(&mut self, file: FileToWrite) -> Result<()> {
        if let Some(key) = &file.unknown_key {
            bail!("the key {:?} is not supported", text::one_line(key, 40));
        }
        if file.is_mode_decimal {
            self.warnings.push(format!(
                "permissions: {0} is decimal, as in cloud-init, and gives mode 0{0:o}; \
                 write an octal mode in quotes",
                file.mode
            ));
        }
        let stage = if file.is_deferred { Stage::DeferredFiles } else { Stage::Files };
        self.push("write_files", stage, Action::Write(file));
        Ok(())
    }
}

/// Refuses what would run as a script, but was not meant as one. `content` is `data` from its first mark.
fn check_script(data: &[u8], content: &[u8], form: Form) -> Result<()> {
    ros_supervise::check_line_ends(content).map_err(anyhow::Error::msg)?;
    if content.starts_with(b"#!") {
        return Ok(());
    }
    ensure!(
        !has_misplaced_mark(content),
        "#cloud-config must be the first line, with no blank in it, but that is {}",
        first_line(data)
    );
    ensure!(
        form == Form::Script || !starts_with_a_key(content),
        "it looks like a cloud-config, but lacks the first line #cloud-config"
    );
    // These are how a gzip header and `#!/` look in base64.
    ensure!(!content.starts_with(b"H4sI") && !content.starts_with(b"IyEv"), "its base64 is broken");
    ensure!(!data.contains(&0), "it is not text; if it is UTF-16, save it as UTF-8");
    Ok(())
}

/// One shell for all entries, so that `cd` and variables carry over, which stops at the first
/// command that fails. Each entry has an `eval` of its own, because `set -e` alone misses `a && b`.
fn checked(key: &str, lines: &[String]) -> Result<String> {
    let (mut gather, mut run) = (String::from(include_str!("entries.sh")), String::new());
    for (n, line) in (1..).zip(lines) {
        let last = if n == lines.len() { " last" } else { "" };
        gather += &format!("ros_agent_add {n} {}{last}\n", shlex::try_quote(line)?);
        run += &format!(
            "ros_agent_at=${{ros_agent_at_{n}-}}; eval \"${{ros_agent_text_{n}-}}\"; ros_agent_check $?\n"
        );
    }
    Ok(format!("{gather}trap 'ros_agent_report $? {key}' EXIT\nset -e\n{run}"))
}

/// Whether one of the opening comments was meant as `#cloud-config`.
fn has_misplaced_mark(content: &[u8]) -> bool {
    let lines = content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut comments =
        lines.filter(|line| !line.is_empty()).map_while(|line| line.strip_prefix(b"#"));
    comments.any(|comment| comment.trim_ascii().eq_ignore_ascii_case(b"cloud-config"))
}

/// Whether the first line that is no comment starts as `runcmd:` does, which no command would.
fn starts_with_a_key(content: &[u8]) -> bool {
    let mut lines = content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
    let is_of_a_key = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let (key, rest) = first.split_at(first.iter().take_while(is_of_a_key).count());
    !key.is_empty() && matches!(rest, [b':'] | [b':', b' ' | b'\t', ..])
}

/// What `data` encodes, if it is base64 of gzip or of text. A script such as `true` is valid
/// base64 too, but of neither.
fn encoded(data: &[u8]) -> Option<Vec<u8>> {
    let is_text = |bytes: &[u8]| {
        let printable = |text: &str| text.chars().all(|c| !c.is_control() || c.is_whitespace());
        bytes.len() > 3 && str::from_utf8(bytes).is_ok_and(printable)
    };
    decode_base64(data)
        .filter(|bytes| Form::of(bytes) == Form::Gzip || bytes.starts_with(b"#") || is_text(bytes))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::prelude::{BASE64_STANDARD, Engine};
    use proptest::prelude::*;

    use super::*;

    fn gzip(data: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(data).unwrap();
        encoder.finish().unwrap()
    }

    fn multipart(data: &[u8]) -> Vec<u8> {
        let head = "Content-Type: multipart/mixed; boundary=B\nMIME-Version: 1.0\n\n--B\n\
                    Content-Type: text/plain\nContent-Transfer-Encoding: base64\n\n";
        format!("{head}{}\n--B--\n", BASE64_STANDARD.encode(data)).into()
    }

    #[test]
    fn short_commands_that_look_like_base64_stay_commands() {
        for script in ["true", "date\n", "echo done", "exit 1234", "sync\nsync\n", "hostname"] {
            let plan = plan(script.as_bytes()).unwrap();
            assert_eq!(plan.steps[0].action, Action::Run(script.into()));
        }
    }

    #[test]
    fn a_bomb_is_refused_at_the_limit() {
        let bomb = gzip(&[b'#'; 1 << 20]).repeat(1000);
        assert!(plan(&bomb).unwrap_err().to_string().contains("over the limit"));
    }

    proptest! {
        #[test]
        fn wrappings_make_no_difference(body in "[ -~é\n]{0,40}", wraps in prop::collection::vec(0..3, 0..5)) {
            let script = format!("#!/bin/sh\n{body}").into_bytes();
            let data = wraps.iter().fold(script.clone(), |data, wrap| match wrap {
                0 => gzip(&data),
                1 => BASE64_STANDARD.encode(data).into(),
                _ => multipart(&data),
            });
            let actions: Vec<_> = plan(&data).unwrap().steps.into_iter().map(|s| s.action).collect();
            prop_assert_eq!(actions, [Action::Run(script)]);
        }

        #[test]
        fn damage_gives_an_error_or_a_few_steps(at: prop::sample::Index, junk: Vec<u8>) {
            let config = b"#cloud-config\nruncmd: [a, [b, c]]\nwrite_files:\n- {path: /x, content: y}\n";
            for mut data in [config.to_vec(), multipart(config), gzip(config)] {
                let at = at.index(data.len());
                data.splice(at..=at, junk.iter().copied().take(3));
                prop_assert!(plan(&data).map_or(true, |plan| plan.steps.len() <= 2));
            }
        }
    }
}

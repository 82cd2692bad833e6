//! Turns user data, however it is wrapped, into steps. No I/O.

mod cloud_config;
mod mime;
mod yaml;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ros_signal::text;
use ros_supervise::{Script, first_line};

/// The most bytes of user data: as given, and all told once it is unwrapped.
pub(crate) const MAX_SIZE: usize = 16 * 1024 * 1024;
/// The most wrappings around one script, and the most steps in one job.
const MAX_DEPTH: usize = 8;
const MAX_STEPS: usize = 1000;

/// What cloud-init knows by its first line, and we do not run.
const UNSUPPORTED: [&str; 6] = [
    "#include",
    "#cloud-config-archive",
    "#cloud-config-jsonp",
    "#part-handler",
    "#upstart-job",
    "## template:",
];
const WINDOWS: [&str; 5] = ["[powershell]", "[bat]", "<powershell>", "<script>", "#ps1"];
/// How the warning about the keys that we do not apply starts.
const OMITTED: &str = "left to cloud-init, not applied";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Plan {
    pub(crate) steps: Vec<Step>,
    /// What was mended, or left to cloud-init.
    pub(crate) warnings: Vec<String>,
}

impl Plan {
    /// The warnings that belong in the signal too, since part of the user data is not carried out.
    pub(crate) fn omissions(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().filter(|warning| warning.starts_with(OMITTED))
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Step {
    /// Its name in messages, such as `runcmd`.
    pub(crate) label: String,
    stage: Stage,
    pub(crate) action: Action,
}

impl Step {
    /// Whether its script is one that we have made of a cloud-config's entries.
    pub(crate) fn is_generated(&self) -> bool {
        matches!(self.stage, Stage::Bootcmd | Stage::Runcmd)
    }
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
    Write(FileToWrite),
    /// cloud-init would recognise it, and then fail to start it.
    Unstartable(String),
}

#[derive(Debug, PartialEq)]
pub(crate) struct FileToWrite {
    pub(crate) path: PathBuf,
    pub(crate) content: Vec<u8>,
    pub(crate) mode: u32,
    /// `user` or `user:group`.
    pub(crate) owner: Option<String>,
    pub(crate) append: bool,
}

/// The steps in `data`. With `emulate`, only what cloud-init would run, and nothing is mended.
pub(crate) fn plan(data: &[u8], emulate: bool) -> Result<Plan> {
    let mut planner = Planner { plan: Plan::default(), emulate, allowance: MAX_SIZE };
    planner.add(data, "", "", 0)?;
    let mut plan = planner.plan;
    ensure!(plan.steps.len() <= MAX_STEPS, "it has more than {MAX_STEPS} parts and files");
    if emulate {
        // cloud-init keeps scripts in one folder, with runcmd's, and runs them by name.
        let key = |step: &Step| (step.stage >= Stage::Scripts).then(|| step.label.clone());
        plan.steps.sort_by_cached_key(|step| (step.stage.min(Stage::Scripts), key(step)));
    } else {
        plan.steps.sort_by_key(|step| step.stage);
    }
    Ok(plan)
}

/// The one step of a RunCommand.
pub(crate) fn plan_command(script: &[u8], emulate: bool) -> Plan {
    let mut planner = Planner { plan: Plan::default(), emulate, allowance: 0 };
    if emulate {
        planner.push("", Stage::Scripts, Action::Run(script.to_vec()));
    } else {
        planner.add_script(script, "", Stage::Scripts);
    }
    planner.plan
}

struct Planner {
    plan: Plan,
    emulate: bool,
    /// How many more bytes may come out of gzip.
    allowance: usize,
}

impl Planner {
    /// `kind` is the MIME subtype, if the data is a part that declares one.
    fn add(&mut self, data: &[u8], label: &str, kind: &str, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH, "it is wrapped more than {MAX_DEPTH} times");
        if is_gzip(data) {
            let data = self.gunzip(data)?;
            return self.add(&data, label, kind, depth + 1);
        }
        let content = if self.emulate { data } else { text::without_bom(data) }.trim_ascii_start();
        let starts = |prefix: &str| {
            content.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix.as_bytes()))
        };
        let line = || first_line(data);
        let other_kind = ["x-include", "jinja", "part-handler", "cloud-config-", "upstart"];
        if content.is_empty() {
            ensure!(!label.is_empty() || self.emulate, "it is empty");
        } else if UNSUPPORTED.into_iter().any(starts)
            || other_kind.iter().any(|k| kind.starts_with(k))
        {
            bail!("only cloud-init can run this kind; the first line is {}", line());
        } else if WINDOWS.into_iter().any(starts) {
            bail!("it is meant for Windows; the first line is {}", line());
        } else if starts("#cloud-config") || kind == "cloud-config" {
            cloud_config::add(self, content)?;
        } else if starts("---") && !self.emulate {
            // An editor's YAML document marker. No script starts so.
            cloud_config::add(self, content)?;
        } else if starts("#cloud-boothook") {
            let script = content.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
            self.add_script(script, label, Stage::Boothook);
        } else if kind == "cloud-boothook" {
            self.add_script(data, label, Stage::Boothook);
        } else if mime::is_message(content, self.emulate) {
            mime::add(self, content, depth)?;
        } else if !self.emulate
            && let Err(cause) = ros_supervise::check_line_ends(content)
        {
            bail!(cause);
        } else if starts("#!") {
            self.add_script(data, label, Stage::Scripts);
        } else if self.emulate && !kind.starts_with("x-shellscript") {
            bail!("cloud-init skips it, as it starts with no #! or other known mark: {}", line());
        } else if !self.emulate && has_misplaced_mark(content) {
            bail!(
                "#cloud-config must be the first line, with no blank in it, but that is {}",
                line()
            );
        } else if !self.emulate && !kind.starts_with("x-shellscript") && starts_with_a_key(content)
        {
            bail!("it looks like a cloud-config, but lacks the first line #cloud-config");
        } else if let Some(decoded) = encoded(content).filter(|_| !self.emulate) {
            self.add(&decoded, label, kind, depth + 1)?;
        } else {
            // These are how a gzip header and `#!/` look in base64.
            ensure!(!starts("H4sI") && !starts("IyEv") || self.emulate, "its base64 is broken");
            ensure!(!data.contains(&0), "it is not text; if it is UTF-16, save it as UTF-8");
            self.add_script(data, label, Stage::Scripts);
        }
        Ok(())
    }

    fn add_script(&mut self, data: &[u8], label: &str, stage: Stage) {
        let action = if !self.emulate {
            let script = Script::mend(data);
            self.plan.warnings.extend(script.warnings.into_iter().map(String::from));
            Action::Run(script.text)
        } else if data.starts_with(b"#!") {
            // With a proper first line, CRLF is all that gets mended, as in cloud-init.
            Action::Run(Script::mend(data).text)
        } else {
            let line = first_line(data);
            Action::Unstartable(format!(
                "Exec format error: #! must come first, but it starts {line}"
            ))
        };
        self.push(label, stage, action);
    }

    fn push(&mut self, label: &str, stage: Stage, action: Action) {
        self.plan.steps.push(Step { label: label.to_owned(), stage, action });
    }

    fn gunzip(&mut self, data: &[u8]) -> Result<Vec<u8>> {
        let mut plain = Vec::new();
        let mut decoder = flate2::read::MultiGzDecoder::new(data).take(self.allowance as u64 + 1);
        decoder.read_to_end(&mut plain).context("its gzip is broken")?;
        let left = self.allowance.checked_sub(plain.len());
        self.allowance =
            left.with_context(|| format!("it unpacks to over the limit of {MAX_SIZE} bytes"))?;
        Ok(plain)
    }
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

fn is_gzip(data: &[u8]) -> bool {
    data.starts_with(&[0x1f, 0x8b])
}

fn decode_base64(data: &[u8]) -> Option<Vec<u8>> {
    let compact: Vec<u8> =
        data.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD.decode(compact).ok()
}

/// What `data` encodes, if it is base64 of gzip or of text. A script such as `true` is valid
/// base64 too, but of neither.
fn encoded(data: &[u8]) -> Option<Vec<u8>> {
    let is_text = |bytes: &[u8]| {
        let printable = |text: &str| text.chars().all(|c| !c.is_control() || c.is_whitespace());
        bytes.len() > 3 && str::from_utf8(bytes).is_ok_and(printable)
    };
    decode_base64(data).filter(|bytes| is_gzip(bytes) || bytes.starts_with(b"#") || is_text(bytes))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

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
            let plan = plan(script.as_bytes(), false).unwrap();
            assert_eq!(plan.steps[0].action, Action::Run(script.into()));
        }
    }

    #[test]
    fn a_bomb_is_refused_at_the_limit() {
        let bomb = gzip(&[b'#'; 1 << 20]).repeat(1000);
        assert!(plan(&bomb, false).unwrap_err().to_string().contains("over the limit"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn wrappings_make_no_difference(body in "[ -~é\n]{0,40}", wraps in prop::collection::vec(0..3, 0..5)) {
            let script = format!("#!/bin/sh\n{body}").into_bytes();
            let data = wraps.iter().fold(script.clone(), |data, wrap| match wrap {
                0 => gzip(&data),
                1 => BASE64_STANDARD.encode(data).into(),
                _ => multipart(&data),
            });
            let actions: Vec<_> = plan(&data, false).unwrap().steps.into_iter().map(|s| s.action).collect();
            prop_assert_eq!(actions, [Action::Run(script)]);
        }

        #[test]
        fn damage_gives_an_error_or_a_few_steps(at: prop::sample::Index, junk: Vec<u8>, emulate: bool) {
            let config = b"#cloud-config\nruncmd: [a, [b, c]]\nwrite_files:\n- {path: /x, content: y}\n";
            for mut data in [config.to_vec(), multipart(config), gzip(config)] {
                let at = at.index(data.len());
                data.splice(at..=at, junk.iter().copied().take(3));
                prop_assert!(plan(&data, emulate).map_or(true, |plan| plan.steps.len() <= 2));
            }
        }
    }
}

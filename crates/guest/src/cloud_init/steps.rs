//! What cloud-init would run of some user data, and in which order. No I/O.

use anyhow::{Context, Result, bail, ensure};
use ros_signal::text;
use ros_supervise::first_line;
use ros_userdata::{CloudConfig, Error, FileToWrite, Form, Gunzip, MAX_DEPTH, MAX_PARTS, MAX_SIZE};

pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    /// What is left out.
    pub(super) warnings: Vec<String>,
    gunzip: Gunzip,
}

pub(super) struct Step {
    pub(super) name: String,
    stage: Stage,
    pub(super) action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Boothook,
    Bootcmd,
    Files,
    DeferredFiles,
    /// These lie in one folder, with runcmd's, and run in the order of their names.
    Scripts,
}

pub(super) enum Action {
    Run(Vec<u8>),
    Write(FileToWrite),
}

pub(super) fn plan(data: &[u8]) -> Result<Plan> {
    let mut plan =
        Plan { steps: Vec::new(), warnings: Vec::new(), gunzip: Gunzip::up_to(MAX_SIZE) };
    plan.add(data, "part-001", "", 0)?;
    ensure!(plan.steps.len() <= MAX_PARTS, Error::TooManyParts);
    plan.steps
        .sort_by_cached_key(|it| (it.stage, (it.stage == Stage::Scripts).then(|| it.name.clone())));
    Ok(plan)
}

impl Plan {
    fn add(&mut self, data: &[u8], name: &str, subtype: &str, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH, Error::TooDeep);
        let line = || first_line(data);
        match Form::of_part(data, subtype) {
            Form::Empty => {}
            Form::Gzip => {
                let data = self.gunzip.unpack(data)?;
                self.add(&data, name, subtype, depth + 1)?;
            }
            Form::Multipart => self.add_parts(data, depth)?,
            Form::Script => self.push(name, Stage::Scripts, Action::Run(data.into())),
            Form::Boothook => {
                let script = ros_userdata::boothook_script(data);
                self.push(name, Stage::Boothook, Action::Run(script.into()));
            }
            Form::CloudConfig => self.add_cloud_config(&CloudConfig::parse(data)?)?,
            Form::Windows => bail!("it is meant for Windows; the first line is {}", line()),
            Form::Unsupported => {
                bail!("only cloud-init can run this kind; the first line is {}", line())
            }
            Form::Unknown => {
                bail!(
                    "cloud-init skips it, as it starts with no #! or other known mark: {}",
                    line()
                )
            }
        }
        Ok(())
    }

    /// A part that cannot be used is a mere warning, unless nothing is left to run.
    fn add_parts(&mut self, data: &[u8], depth: usize) -> Result<()> {
        let mut first_fault = None;
        for part in ros_userdata::parts(data)? {
            let name = text::one_line(&part.name, 60);
            if let Err(error) = self.add(&part.data, &name, &part.subtype, depth + 1).context(name)
            {
                self.warnings.push(format!("{error:#}"));
                first_fault.get_or_insert(error);
            }
        }
        first_fault.filter(|_| self.steps.is_empty()).map_or(Ok(()), Err)
    }

    fn add_cloud_config(&mut self, config: &CloudConfig) -> Result<()> {
        let mut others = Vec::new();
        for section in &config.sections {
            let key = section.key.as_str();
            // A later list replaces an earlier one.
            self.steps.retain(|step| step.name != key);
            match key {
                "write_files" => {
                    for file in section.files(&mut self.gunzip)? {
                        let stage =
                            if file.is_deferred { Stage::DeferredFiles } else { Stage::Files };
                        self.push(key, stage, Action::Write(file));
                    }
                }
                "bootcmd" | "runcmd" => {
                    let stage = if key == "bootcmd" { Stage::Bootcmd } else { Stage::Scripts };
                    let script = format!("#!/bin/sh\n{}\n", section.shell_lines()?.join("\n"));
                    self.push(key, stage, Action::Run(script.into()));
                }
                _ => others.push(key),
            }
        }
        if !others.is_empty() {
            let keys = text::one_line(&others.join(", "), 300);
            self.warnings.push(format!("not simulated: {keys}"));
        }
        Ok(())
    }

    fn push(&mut self, name: &str, stage: Stage, action: Action) {
        self.steps.push(Step { name: name.to_owned(), stage, action });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cloud_init_would_skip_is_refused_with_its_first_line() {
        for text in ["echo hi", "\u{feff}#!/bin/sh", "IyEvYmluL3NoCg==", "[powershell]", "#include"]
        {
            let why = plan(text.as_bytes()).err().unwrap().to_string();
            assert!(why.ends_with(&format!("{text:?}")), "{why}");
        }
    }

    #[test]
    fn steps_come_in_cloud_inits_order_and_a_later_list_wins() {
        let part = |name: &str, text: &str| {
            format!("--B\nContent-Disposition: attachment; filename={name}\n\n{text}\n")
        };
        let parts = [
            part("z", "#!/bin/sh"),
            part("c", "#cloud-config\nruncmd: [first]\nwrite_files: [{path: /a}]"),
            part("junk", "echo"),
            part("a", "#!/bin/sh"),
            part("d", "#cloud-config\nruncmd: [second]\nbootcmd: [b]"),
        ];
        let head = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n";
        let plan = plan(format!("{head}{}--B--\n", parts.concat()).as_bytes()).unwrap();
        let names = Vec::from_iter(plan.steps.iter().map(|step| step.name.as_str()));
        assert_eq!(names, ["bootcmd", "write_files", "a", "runcmd", "z"]);
        assert!(matches!(&plan.steps[3].action, Action::Run(text) if text.ends_with(b"second\n")));
        assert_eq!(plan.warnings.len(), 1);
    }
}

//! What cloud-init would run of some user data, and in which order.

use anyhow::{Context, Result, bail, ensure};
use ros_signal::text;
use ros_supervise::first_line;
use ros_userdata::{
    CloudConfig, Error, FileToWrite, Form, Gunzip, MAX_DEPTH, MAX_PARTS, Part, Section,
};

#[derive(Default)]
pub(super) struct Plan {
    pub(super) steps: Vec<PlanItem>,
    /// What is left out.
    pub(super) warnings: Vec<String>,
    /// The keys of its cloud-config that we do not act on.
    pub(super) left_out: Vec<String>,
    /// The names under its key `packages`.
    pub(super) packages: String,
    /// The parts that cloud-init would run, and we cannot.
    pub(super) cannot_run: Vec<String>,
    config: CloudConfig,
    gunzip: Gunzip,
}

pub(super) struct PlanItem {
    pub(super) name: String,
    pub(super) stage: Stage,
    pub(super) action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Boothook,
    Bootcmd,
    Files,
    DeferredFiles,
    PerOnce,
    PerBoot,
    PerInstance,
    /// These lie in one folder, with runcmd's, and run in the order of their names.
    Scripts,
}

impl Stage {
    pub(super) fn is_at_every_boot(self) -> bool {
        matches!(self, Self::Boothook | Self::Bootcmd | Self::PerBoot)
    }
}

/// The scripts of these stages lie in folders, to which write_files can add.
const FOLDERS: [(Stage, &str); 3] = [
    (Stage::PerOnce, "per-once"),
    (Stage::PerBoot, "per-boot"),
    (Stage::PerInstance, "per-instance"),
];

pub(super) enum Action {
    Run(Vec<u8>),
    Write(FileToWrite),
    RunFolder(String),
}

/// Fails where nothing of `data` would run.
pub(super) fn plan(data: &[u8]) -> Result<Plan> {
    let mut plan = Plan::default();
    let whole = Part { name: "part-001".into(), data: data.into(), ..Part::default() };
    plan.add(whole, 0)?;
    for section in std::mem::take(&mut plan.config.sections) {
        // A module that fails costs only its own key.
        if let Err(error) = plan.add_section(&section) {
            plan.warnings.push(format!("{error:#}"));
        }
    }
    ensure!(plan.steps.len() <= MAX_PARTS, Error::TooManyParts);
    for (stage, name) in FOLDERS {
        plan.push(name, stage, Action::RunFolder(format!("/var/lib/cloud/scripts/{name}")));
    }
    plan.steps
        .sort_by_cached_key(|it| (it.stage, (it.stage == Stage::Scripts).then(|| it.name.clone())));
    Ok(plan)
}

impl Plan {
    fn add(&mut self, part: Part, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH, Error::TooDeep);
        let Part { name, subtype, data, .. } = &part;
        let line = || first_line(data);
        if let Some(template) = ros_userdata::jinja_template(data) {
            return match super::jinja::render(template) {
                Ok(text) => {
                    self.add(Part { data: text.into(), subtype: String::new(), ..part }, depth + 1)
                }
                Err(error) => {
                    self.cannot_run.push(format!("this Jinja template ({error})"));
                    Ok(())
                }
            };
        }
        match Form::of_part(data, subtype) {
            Form::Empty => {}
            Form::Gzip => {
                let data = self.gunzip.unpack(data)?;
                self.add(Part { data, ..part }, depth + 1)?;
            }
            Form::Multipart => self.add_parts(ros_userdata::parts(data)?, depth)?,
            Form::Unsupported if ros_userdata::is_an_archive(data, subtype) => {
                self.add_parts(ros_userdata::archive_parts(data)?, depth)?
            }
            Form::Unsupported => self.cannot_run.push(format!("user data that starts {}", line())),
            Form::Script => match FOLDERS.iter().find(|(_, folder)| subtype.ends_with(folder)) {
                Some((stage, _)) => self.push(name, *stage, Action::Run(data.clone())),
                None => self.push(name, Stage::Scripts, Action::Run(data.clone())),
            },
            Form::Boothook => self.push(
                name,
                Stage::Boothook,
                Action::Run(ros_userdata::boothook_script(data).into()),
            ),
            Form::CloudConfig => {
                self.config.merge(CloudConfig::parse(data)?, part.merge_type.as_deref())
            }
            Form::Windows => bail!("it is meant for Windows; the first line is {}", line()),
            Form::Unknown => bail!(
                "cloud-init skips it, as it starts with no #! or other known mark: {}",
                line()
            ),
        }
        Ok(())
    }

    /// A part that cannot be used is a mere warning, unless nothing is left to run.
    fn add_parts(&mut self, parts: Vec<Part>, depth: usize) -> Result<()> {
        let mut first_fault = None;
        for part in parts {
            let name = text::one_line(&part.name, 60);
            if let Err(error) =
                self.add(Part { name: name.clone(), ..part }, depth + 1).context(name)
            {
                self.warnings.push(format!("{error:#}"));
                first_fault.get_or_insert(error);
            }
        }
        let is_empty =
            self.steps.is_empty() && self.config.sections.is_empty() && self.cannot_run.is_empty();
        first_fault.filter(|_| is_empty).map_or(Ok(()), Err)
    }

    fn add_section(&mut self, section: &Section) -> Result<()> {
        match section.key.as_str() {
            key @ "write_files" => {
                let (files, skipped) = section.files_with_paths(&mut self.gunzip)?;
                if skipped > 0 {
                    self.warnings.push(format!("{key} skips {skipped} with no path"));
                }
                for file in files {
                    let file = file?;
                    self.push(
                        key,
                        if file.is_deferred { Stage::DeferredFiles } else { Stage::Files },
                        Action::Write(file),
                    );
                }
            }
            key @ ("bootcmd" | "runcmd") => {
                if let Some(entry) = section.first_that_is_no_text() {
                    bail!(
                        "none of {key} is run, since YAML reads its entry {} as no text; quote it",
                        entry.text
                    );
                }
                let stage = if key == "bootcmd" { Stage::Bootcmd } else { Stage::Scripts };
                let script = format!("#!/bin/sh\n{}\n", section.shell_lines()?.join("\n"));
                self.push(key, stage, Action::Run(script.into()));
            }
            // A signal may depend on these, and on no missing file.
            key @ ("power_state" | "phone_home") => {
                self.cannot_run.push(format!("cloud-config's {key}"))
            }
            key => {
                if key == "packages" {
                    self.packages = section.flattened();
                }
                self.left_out.push(text::one_line(key, 60));
            }
        }
        Ok(())
    }

    fn push(&mut self, name: &str, stage: Stage, action: Action) {
        self.steps.push(PlanItem { name: name.to_owned(), stage, action });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cloud_init_would_skip_is_refused_with_its_first_line() {
        for text in ["echo hi", "\u{feff}#!/bin/sh", "IyEvYmluL3NoCg==", "[powershell]"] {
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
        assert_eq!(
            names,
            ["bootcmd", "write_files", "per-once", "per-boot", "per-instance", "a", "runcmd", "z"]
        );
        assert!(matches!(&plan.steps[6].action, Action::Run(text) if text.ends_with(b"second\n")));
        assert_eq!(plan.warnings.len(), 1);
    }
}

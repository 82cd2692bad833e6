//! A #cloud-config, as cloud-init runs it: `bootcmd`, then `write_files`, then `runcmd`.

use ros_shell::refusals::of_an_owner;
use ros_userdata::{CloudConfig, Command, Error, Gunzip, MAX_SIZE, Scalar};

use super::state::{Flow, State};
use super::units::file_key;
use super::walk::Shell;
use super::{Refused, Traced, Unread};
use crate::marks;
use crate::marks::CURL;

struct Config {
    text: Traced,
    read: CloudConfig,
}

impl Config {
    fn parse(text: &str) -> Result<Self, (usize, Unread)> {
        let text = Traced::script(text, false);
        let at = match CloudConfig::parse(text.text.as_bytes()) {
            Ok(read) => return Ok(Self { text, read }),
            Err(Error::Yaml { at, .. }) => text.text.floor_char_boundary(at),
            Err(_) => 0,
        };
        let start = at - super::line_before(&text.text, at).len();
        let line = text.text[start..].lines().next().unwrap_or_default();
        Err(match line.find(CURL) {
            Some(column) => (text.origin(start + column), Unread::CurlCliInYaml),
            None => (text.origin(start + line.len() - line.trim_start().len()), Unread::NotYaml),
        })
    }

    fn traced(&self, scalar: &Scalar) -> Traced {
        let offsets = scalar.locate_all(&self.text.text);
        let origins = offsets.into_iter().map(|at| self.text.origin(at) as u32).collect();
        Traced { text: scalar.text.clone(), origins }
    }

    /// The one script that the entries under `key` make.
    fn script(&self, key: &str) -> Result<Traced, Error> {
        let mut script = Traced::default();
        for command in self.read.section(key).map_or(Ok(Vec::new()), |it| it.commands())? {
            let line = match &command {
                Command::Shell(line) => self.traced(line),
                Command::Words(words) => {
                    Traced::join(&Vec::from_iter(words.iter().map(|it| quoted(&self.traced(it)))))
                }
            };
            script.push(&line);
            script.push_char('\n', line.origin(0));
        }
        Ok(script)
    }

    fn runcmd(&self) -> Result<Traced, (usize, Unread)> {
        let Err(Error::NotACommand { at, .. }) = self.script("runcmd") else {
            return Ok(self.script("runcmd").unwrap_or_default());
        };
        let loses_signals = marks::handles(&self.apart_from(&["runcmd"])).next().is_none();
        Err((self.text.origin(at), Unread::MapInRuncmd { loses_signals }))
    }

    /// The text of all the keys but these.
    fn apart_from(&self, keys: &[&str]) -> String {
        let others = self.read.sections.iter().filter(|it| !keys.contains(&it.key.as_str()));
        others.map(|section| section.flattened()).collect()
    }
}

fn quoted(word: &Traced) -> Traced {
    let mut quoted = Traced::new("'", word.origin(0));
    for (offset, c) in word.text.char_indices() {
        match c {
            '\'' => quoted.push(&Traced::new(r"'\''", word.origin(offset))),
            _ => quoted.push_char(c, word.origin(offset)),
        }
    }
    quoted.push_char('\'', word.origin(usize::MAX));
    quoted
}

impl Shell {
    pub(super) fn cloud_config(&mut self, text: &str, mut state: State) -> Flow {
        let (runcmd, config) = match Config::parse(text).and_then(|it| Ok((it.runcmd()?, it))) {
            Ok(both) => both,
            Err(unread) => {
                self.behaviour.unread = Some(unread);
                return Flow::default();
            }
        };
        let others = config.apart_from(&["bootcmd", "runcmd"]);
        self.hand_on(&others, &mut state);
        self.behaviour.stores_handle |= others.contains("ROS_HANDLE=");
        self.behaviour.fetches |= super::names_our_program(&others);

        let is_plain = |key: &str| ["bootcmd", "runcmd", "write_files"].contains(&key);
        self.machine.inventory.is_open |= !config.read.sections.iter().all(|it| is_plain(&it.key));

        let bootcmd = config.script("bootcmd").unwrap_or_default();
        let booted = self.child(state.clone(), |shell, state| shell.script(bootcmd, state));
        self.behaviour.repeat_at_each_boot();

        let files =
            config.read.section("write_files").map(|it| it.files(&mut Gunzip::up_to(MAX_SIZE)));
        for file in files.into_iter().flatten().flatten() {
            let path = file.path.to_string_lossy();
            let content = file.plain.as_ref().map(|it| config.traced(it));
            self.machine.write(&(Traced::new(&path, 0), file.append), content.as_ref(), &state);
            let image = self
                .machine
                .surroundings
                .image
                .filter(|_| config.read.section("bootcmd").is_none());
            let owner = file.owner.as_deref().filter(|_| !file.is_deferred);
            if let Some(refusal) = owner.and_then(|it| of_an_owner(it, image)) {
                let mut lines = text.match_indices("owner:").map(|(at, _)| at);
                let at = lines.find(|&at| {
                    text[at..]
                        .lines()
                        .next()
                        .is_some_and(|it| it.contains(owner.unwrap_or_default()))
                });
                self.behaviour.refused.extend(at.map(|at| Refused {
                    at,
                    refusal,
                    is_conditional: false,
                }));
            }
            self.known.files.extend(content.map(|content| (file_key(&path), content)));
        }
        self.script(runcmd, booted.passed.unwrap_or(state))
    }
}

//! A #cloud-config, as cloud-init runs it: `bootcmd`, then `write_files`, then `runcmd`.

use ros_template::inspect::{Kind, Node, Source};

use super::state::{Flow, Shell, State};
use super::{Traced, Unread, base_name};
use crate::marks;
use crate::stand_in::CURL;

struct Config {
    text: Traced,
    root: Node,
}

impl Config {
    /// `None` for one that holds only comments.
    fn parse(text: &str) -> Result<Option<Self>, (usize, Unread)> {
        if text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
            return Ok(None);
        }
        let text = Traced::script(text, false);
        let source = Source::decode(text.text.as_bytes()).map_err(|_| (0, Unread::TooComplex))?;
        let error = match source.parse() {
            Ok(root) => return Ok(Some(Self { text, root })),
            Err(error) => error,
        };
        let number = error.position.map_or(1, |position| position.line);
        let line = source.line(number);
        let start: usize = source.text().split_inclusive('\n').take(number - 1).map(str::len).sum();
        Err(match line.find(CURL) {
            Some(column) => (text.origin(start + column), Unread::CurlCliInYaml),
            None => (text.origin(start + line.len() - line.trim_start().len()), Unread::NotYaml),
        })
    }

    fn entries(&self, key: &str) -> &[Node] {
        self.root.get(key).and_then(Node::as_list).unwrap_or_default()
    }

    fn scalar(&self, node: &Node) -> Traced {
        match &node.kind {
            Kind::Null => Traced::default(),
            Kind::Text(scalar) => Traced {
                text: node.as_str().unwrap_or_default().into(),
                origins: (scalar.locate_all(&self.text.text).into_iter())
                    .map(|at| self.text.origin(at) as u32)
                    .collect(),
            },
            _ => Traced::new(&node.to_json().to_string(), self.text.origin(node.at)),
        }
    }

    /// The one script that the entries under `key` make. A list is a program and its arguments.
    fn script(&self, key: &str) -> Traced {
        let mut script = Traced::default();
        for entry in self.entries(key) {
            script.push(&match entry.as_list() {
                Some(words) => {
                    let words: Vec<_> =
                        words.iter().map(|word| quoted(&self.scalar(word))).collect();
                    Traced::join(&words)
                }
                None => self.scalar(entry),
            });
            script.push_char('\n', self.text.origin(entry.at));
        }
        script
    }

    /// The text of all the keys but these.
    fn apart_from(&self, keys: &[&str]) -> String {
        let others = self.root.entries().filter(|(key, _)| !keys.contains(key));
        others.map(|(_, entry)| entry.value.to_json().to_string()).collect()
    }

    fn check_runcmd(&self) -> Result<(), (usize, Unread)> {
        let Some(map) = self.entries("runcmd").iter().find(|entry| entry.as_map().is_some()) else {
            return Ok(());
        };
        let loses_signals = marks::handles(&self.apart_from(&["runcmd"])).next().is_none();
        Err((self.text.origin(map.at), Unread::MapInRuncmd { loses_signals }))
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
        let checked = |config: Config| config.check_runcmd().map(|()| config);
        let config = match Config::parse(text).and_then(|config| config.map(checked).transpose()) {
            Ok(Some(config)) => config,
            Ok(None) => return Flow::passes(state),
            Err(unread) => {
                self.behaviour.unread = Some(unread);
                return Flow::default();
            }
        };
        let others = config.apart_from(&["bootcmd", "runcmd"]);
        self.hand_on(&others, &mut state);
        self.behaviour.stores_handle |= others.contains("ROS_HANDLE=");
        self.behaviour.fetches |= super::names_our_program(&others);

        let bootcmd = config.script("bootcmd");
        let booted = self.child(state.clone(), |shell, state| shell.script(bootcmd, state));
        self.behaviour.repeat_at_each_boot();

        for file in config.entries("write_files") {
            if let (Some(path), Some(content), None) =
                (file.get("path").and_then(Node::as_str), file.get("content"), file.get("encoding"))
            {
                self.files.insert(base_name(path).into(), config.scalar(content));
            }
        }
        self.script(config.script("runcmd"), booted.passed.unwrap_or(state))
    }
}

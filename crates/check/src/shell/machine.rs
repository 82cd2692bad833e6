//! The host, as far as a script's text shows it.

use std::collections::BTreeMap;
use std::ops::Range;

use ros_shell::images::{Image, STOCK_PROGRAMS};
use ros_shell::programs::{Names, is_an_interpreter};
use ros_shell::refusals::{self, File, Host, Inventory};

use super::state::State;
use super::{Traced, base_name};
use crate::marks::{self, JSON_SAFE, UNKNOWN};

/// The variable that holds the script's folder. No script can name it.
pub(super) const FOLDER: &str = "/folder";
/// They install nothing that [`Inventory`] does not see.
const FOLLOWED: Names = Names(
    "apt apt-get cd chgrp chown curl date dnf docker docker-compose find git groupadd hostname id popd \
     pushd service sysctl systemctl useradd usermod wget yum yum-config-manager zypper",
);
/// Stock programs that may put any file anywhere.
const UNPACKERS: Names = Names("make patch tar unzip xargs");
/// They leave the files that they name as they are.
const READERS: Names = Names("[ cd chmod chown docker docker-compose grep ls systemctl test");

/// What is known of a script's host before it starts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Surroundings {
    pub image: Option<Image>,
    /// The parts of the script that stand for values which we made up, in order.
    pub made_up: Vec<Range<usize>>,
    /// Another script of the stack may tell the package manager never to ask.
    pub may_assume_yes: bool,
}

#[derive(Default)]
pub(super) struct Machine {
    pub surroundings: Surroundings,
    pub inventory: Inventory,
    /// By their paths. `None` for one whose text is not known.
    files: BTreeMap<String, Option<String>>,
    /// Whether some path has ended well, so that what follows may be meant for other hosts.
    pub may_have_left: bool,
}

impl Machine {
    pub(super) fn new(surroundings: Surroundings) -> Self {
        Self { surroundings, ..Self::default() }
    }

    pub(super) fn has_a_file_called(&self, name: &str) -> bool {
        self.files.keys().any(|path| base_name(path) == name)
    }

    /// With a mark in place of each made-up value.
    pub(super) fn plain(&self, traced: &Traced) -> String {
        let (made_up, mut plain) = (&self.surroundings.made_up, String::new());
        for (offset, letter) in traced.text.char_indices() {
            let at = traced.origin(offset);
            match made_up.get(made_up.partition_point(|it| it.end <= at)) {
                Some(range) if range.contains(&at) && plain.ends_with(JSON_SAFE) => {}
                Some(range) if range.contains(&at) => plain.push(JSON_SAFE),
                _ => plain.push(letter),
            }
        }
        // Compute Nest puts a value in place of each of its marks.
        while let Some(start) = plain.find("{{")
            && let Some(length) = plain[start..].find("}}")
        {
            plain.replace_range(start..start + length + 2, JSON_SAFE.encode_utf8(&mut [0; 4]));
        }
        plain
    }

    /// `text` is `None` where it is not known.
    pub(super) fn write(
        &mut self,
        (path, appends): &(Traced, bool),
        text: Option<&Traced>,
        state: &State,
    ) {
        let (path, text) = (whole_path(&self.plain(path), state), text.map(|it| self.plain(it)));
        self.inventory.is_open |= base_name(&path).starts_with([UNKNOWN, JSON_SAFE]);
        let before =
            if *appends { self.files.remove(&path).flatten() } else { Some(String::new()) };
        self.files.insert(path, before.zip(text).map(|(before, text)| before + &text));
    }

    /// Takes in what a program may have done to the host.
    pub(super) fn take_in(&mut self, words: &[&str], state: &State) {
        let (name, arguments) = (base_name(words[0]), &words[1..]);
        self.inventory.note(words);
        let is_plain = STOCK_PROGRAMS.has(name) && !UNPACKERS.has(name) && !is_an_interpreter(name)
            || name == "awk";
        let may_install = |word: &&str| {
            ["bin", "systemd", "init.d"].iter().any(|it| word.contains(it))
                || !marks::is_known(word)
        };
        self.inventory.is_open |= !is_plain && !FOLLOWED.has(name)
            || Names("cp install ln mv").has(name) && arguments.iter().any(may_install);
        for argument in arguments.iter().filter(|it| !READERS.has(name) && !it.starts_with('-')) {
            let path = whole_path(argument, state);
            if argument.contains(['/', '.']) || self.files.contains_key(&path) {
                self.files.insert(path, None);
            }
        }
        // A pattern or a variable may name any of them.
        if Names("perl sed").has(name)
            && arguments.last().is_some_and(|it| it.contains(['*', UNKNOWN, JSON_SAFE]))
            || Names("find xargs").has(name) && arguments.iter().any(|it| Names("perl sed").has(it))
        {
            self.files.values_mut().for_each(|text| *text = None);
        }
    }
}

pub(super) fn whole_path(path: &str, state: &State) -> String {
    let folder = state.get(FOLDER).map_or("~", |it| &it.text);
    let whole = if path.starts_with('/') { path.to_owned() } else { format!("{folder}/{path}") };
    whole.replace("/./", "/").replace("//", "/").trim_end_matches("/.").to_owned()
}

/// The machine at one command.
pub(super) struct Moment<'a> {
    pub machine: &'a Machine,
    pub state: &'a State,
    pub code: &'a [Traced],
    pub is_conditional: bool,
    pub has_input: bool,
}

impl Host for Moment<'_> {
    /// The test above a command may have shown that the host has more than its image.
    fn image(&self) -> Option<Image> {
        self.machine.surroundings.image.map(|it| it.prepared_if(self.is_conditional))
    }

    fn inventory(&self) -> &Inventory {
        &self.machine.inventory
    }

    fn file(&self, path: &str) -> File {
        let path = whole_path(path, self.state);
        let (files, inside) = (&self.machine.files, format!("{path}/"));
        match files.get(&path) {
            Some(Some(text)) => File::Text { text: text.clone(), is_executable: None },
            Some(None) => File::Unread,
            None if files
                .range(inside.clone()..)
                .next()
                .is_some_and(|it| it.0.starts_with(&inside)) =>
            {
                File::Unread
            }
            None => File::Unknown,
        }
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let folder = whole_path(folder, self.state) + "/";
        let inside = self
            .machine
            .files
            .range(folder.clone()..)
            .map_while(|(path, _)| path.strip_prefix(&folder));
        inside.filter(|name| !name.contains('/')).map(str::to_owned).collect()
    }

    fn writes_the_unit(&self, file_name: &str) -> bool {
        self.code
            .iter()
            .any(|it| refusals::units_written_by(&it.text).any(|name| name == file_name))
    }

    fn may_answer_yes(&self) -> bool {
        self.has_input || self.machine.surroundings.may_assume_yes
    }
}

//! Masks a text that may hold a secret whose value we do not know.

use std::collections::HashSet;

use ros_cloud::Record;

use crate::template::Templates;

/// The words of guards, of ROS's reasons and of the system's usual errors.
const VOCABULARY: &str = "a access address after already an and argument bash before but called cannot code command \
    connect connection could create curl delete denied device directory during earlier error exception exists exit exited \
    exitcodenonzero executiontimeout failed failure fatal file for found from had has have host in install invalid is it its \
    job killed last left line lost may must no not of on open operation or out package permission permitted port received \
    refused resolve resource resources run running script sent service signal space start such syntax the then timed timeout \
    to unable unbound unexpected unit unknown update use variable waitconditionfailure waitconditiontimeout warning was with";
/// Lines, exit codes and ports.
const LONGEST_NUMBER: usize = 3;

pub(crate) struct Blind {
    /// In lower case.
    known: HashSet<String>,
    /// Whether any word of prose may stay. A password seldom is one, but it may be.
    keeps_prose: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty())
}

impl Blind {
    /// The words of the templates, and the names of hosts, are no secrets.
    pub(crate) fn new(record: &Record, templates: &Templates, keeps_prose: bool) -> Self {
        let sources = templates.0.iter().map(|it| it.places.template.source().text());
        let hosts = record.hosts.iter().flat_map(|it| [&*it.name, &it.instance_id]);
        let runners =
            record.invocations.iter().flat_map(|it| &it.results).map(|it| &*it.instance_id);
        let resources = record.events().map(|it| &*it.logical_resource_id);
        let texts = sources.chain(hosts).chain(runners).chain(resources).chain([VOCABULARY]);
        Self { known: texts.flat_map(words).map(str::to_lowercase).collect(), keeps_prose }
    }

    /// Each run of characters between blanks stays or goes as a whole, since a password has signs in it.
    pub(crate) fn apply(&self, text: &str) -> String {
        let is_harmless = |word: &str| {
            let is_prose = word.chars().skip(1).all(|it| !it.is_uppercase())
                && word.chars().all(char::is_alphabetic);
            self.known.contains(&word.to_lowercase())
                || word.len() <= LONGEST_NUMBER && word.bytes().all(|it| it.is_ascii_digit())
                || word.starts_with("iZ") && word.ends_with('Z')
                || self.keeps_prose && is_prose
        };
        let piece = |piece: &str| {
            let bare = piece.trim_end_matches(|it: char| it.is_whitespace() || ":;,.".contains(it));
            let stays =
                words(bare).all(is_harmless) && !bare.contains(['@', '#', '%', '^', '&', '!']);
            if stays { piece.to_owned() } else { format!("******{}", &piece[bare.len()..]) }
        };
        text.split_inclusive(char::is_whitespace).map(piece).collect()
    }
}

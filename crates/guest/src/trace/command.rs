//! One command as it ran: its program, and the files and variables that it names.

use std::path::{Path, PathBuf};

use ros_shell::programs::{Names, program_among};
use ros_shell::{Form, Piece, PieceKind, Reader, Word, assigned_name, base_name, set_variables};

use super::record::Record;

/// Stands in a word for a part whose value we do not have.
const UNKNOWN: char = '\u{e000}';

/// Their operands are no files.
const NO_FILES: Names = Names(
    ": echo printf export declare local readonly typeset unset set shift let read eval exit \
    return trap true false sleep date expr seq tr basename dirname for case wait kill umask ulimit shopt hostname \
    break continue alias (( yes printenv",
);
/// Their first operand is no file either.
const SCRIPT_FIRST: Names = Names("sed grep egrep fgrep awk jq chmod chown chgrp");
/// They make what they name.
const MAKERS: Names = Names("mkdir touch tee");
/// They make their last operand.
const COPIERS: Names = Names("cp mv ln install rsync");
/// All else of which we know what it reads: its operands.
const READERS: Names = Names(
    "cat cd pushd ls rm rmdir head tail wc sort uniq cut cmp diff find stat readlink realpath \
    base64 md5sum sha1sum sha256sum source . tar unzip gzip gunzip xz zcat bash sh [ [[ test",
);

#[derive(Debug, Default)]
pub(super) struct Command {
    /// The program and its arguments, expanded, without prefixes such as `sudo`.
    pub words: Vec<String>,
    /// The word that the shell looks up, which may be such a prefix.
    pub called: String,
    pub assigns: Vec<String>,
    /// The variables that it reads, `?` and `1` among them.
    pub reads: Vec<String>,
    /// The files of its `<`, and of its `>` and `>>`.
    pub inputs: Vec<String>,
    outputs: Vec<String>,
    folder: PathBuf,
}

impl Command {
    pub(super) fn of(record: &Record) -> Self {
        let mut command = Self { folder: record.folder.clone().into(), ..Self::default() };
        if let Some(chain) = Reader::new(record.text.as_bytes()).next() {
            command.read(&chain.pipelines[0].commands[0], record);
        }
        let names = command.operands().map(str::to_owned);
        let set = Vec::from_iter(names.take(match command.program() {
            "for" => 1,
            "read" | "mapfile" => usize::MAX,
            _ => 0,
        }));
        command.assigns.extend(set);
        command.reads.extend(record.variables.iter().map(|(name, _)| name.clone()));
        if command.program() == "((" || record.text.contains("$((") {
            command.reads.extend(
                record.text.split(|it: char| !it.is_alphanumeric() && it != '_').map(str::to_owned),
            );
        }
        let is_bare_exit = matches!(record.text.as_str(), "exit" | "return");
        let specials = [("?", "$?"), ("?", "PIPESTATUS"), ("1", "$@"), ("1", "$*")].into_iter();
        let specials = specials
            .filter(|(name, mark)| record.text.contains(mark) || is_bare_exit && *name == "?");
        command.reads.extend(specials.map(|(name, _)| name.to_owned()));
        command
    }

    fn read(&mut self, command: &ros_shell::Command, record: &Record) {
        let sets = |word: &Word| assigned_name(&record.text.as_bytes()[word.span.clone()]);
        let (keyword, words): (_, Vec<&Word>) = match &command.form {
            Form::Simple(words) => {
                self.assigns.extend(words.iter().filter_map(sets).map(str::to_owned));
                (None, words.iter().skip_while(|word| sets(word).is_some()).collect())
            }
            Form::Test(words) => (Some("[["), words.iter().collect()),
            Form::For { name, values, .. } => {
                (Some("for"), [name].into_iter().chain(values).collect())
            }
            Form::Case { word, .. } => (Some("case"), vec![word]),
            Form::Arithmetic(_) => {
                self.assigns.extend(set_variables(record.text.as_bytes()).map(str::to_owned));
                (Some("(("), Vec::new())
            }
            _ => (None, Vec::new()),
        };
        self.words.extend(keyword.map(str::to_owned));
        self.words.extend(words.into_iter().flat_map(|word| expand(word, record)));
        self.drop_words(0);
        for redirection in &command.redirections {
            if redirection.operator == "<" {
                self.inputs.extend(expand(&redirection.target, record));
            } else if redirection.writes_a_file() {
                self.outputs.extend(expand(&redirection.target, record));
            }
        }
    }

    /// Drops its first `count` words, and then any prefix such as `sudo`.
    pub(super) fn drop_words(&mut self, count: usize) {
        self.words.drain(..count);
        self.called = self.words.first().cloned().unwrap_or_default();
        let program = program_among(&Vec::from_iter(self.words.iter().map(String::as_bytes)));
        self.words.drain(..program.unwrap_or(0));
    }

    /// Its name, without a folder. Empty for an assignment.
    pub(super) fn program(&self) -> &str {
        self.words.first().map_or("", |word| base_name(word))
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = &str> {
        self.words.iter().skip(1).map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub(super) fn is_a_test(&self) -> bool {
        Names("[ [[ test case ((").has(self.program())
    }

    /// Whether all that it reads is on its command line.
    pub(super) fn is_plain(&self) -> bool {
        let program = self.program();
        program.is_empty()
            || [NO_FILES, SCRIPT_FIRST, MAKERS, COPIERS, READERS].iter().any(|it| it.has(program))
    }

    /// Whether what it prints goes to a file.
    pub(super) fn is_redirected(&self) -> bool {
        !self.outputs.is_empty()
    }

    /// The files that must exist for it to work.
    pub(super) fn needed(&self) -> Vec<PathBuf> {
        let (program, mut operands) = (self.program(), Vec::from_iter(self.operands()));
        let after = |wanted: fn(&str) -> bool| {
            Vec::from_iter(
                self.words.windows(2).skip(1).filter(|it| wanted(&it[0])).map(|it| it[1].as_str()),
            )
        };
        match program {
            "[" | "[[" | "test" => {
                operands = after(|flag| Names("-e -f -d -s -r -w -x -L -h -b -c -S -p").has(flag))
            }
            "tar" => {
                operands =
                    after(|flag| flag == "-C" || flag.ends_with('f') && !flag.contains(['/', '.']))
            }
            "bash" | "sh" if self.words.iter().any(|it| it == "-c") => operands.clear(),
            "bash" | "sh" | "source" | "." | "unzip" | "find" => operands.truncate(1),
            "head" | "tail" | "cut" | "sort" => {
                operands.retain(|it| it.len() > 2 && it.parse::<i64>().is_err())
            }
            "for" => operands.retain(|it| it.contains('*')),
            _ if NO_FILES.has(program) || MAKERS.has(program) => operands.clear(),
            _ if SCRIPT_FIRST.has(program) => {
                let scripts = after(|flag| Names("-e -F -v -A -B -C -m").has(flag));
                operands.retain(|it| !scripts.contains(it));
                operands.drain(
                    ..operands.len().min(usize::from(!self.words.iter().any(|it| it == "-e"))),
                );
            }
            _ if COPIERS.has(program) => _ = operands.pop(),
            _ if READERS.has(program) => {}
            _ => operands.retain(|it| {
                it.contains(['/', '.'])
                    && !it.contains([' ', '\n', ':', '='])
                    && (it.starts_with(['/', '.']) || self.folder.join(it).exists())
            }),
        }
        let own = self.words.first().map(String::as_str).filter(|it| it.contains('/'));
        let files = own.into_iter().chain(operands).chain(self.inputs.iter().map(String::as_str));
        let folders =
            self.written().into_iter().filter_map(|path| path.parent().map(Path::to_owned));
        self.paths(files).chain(folders).collect()
    }

    pub(super) fn written(&self) -> Vec<PathBuf> {
        let skipped = match self.program() {
            program if MAKERS.has(program) => 0,
            program if COPIERS.has(program) => self.operands().count().saturating_sub(1),
            _ => usize::MAX,
        };
        self.paths(self.operands().skip(skipped).chain(self.outputs.iter().map(String::as_str)))
            .collect()
    }

    fn paths<'a>(&self, words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = PathBuf> {
        let known = words.filter(|word| !word.is_empty() && !word.contains([UNKNOWN, '{']));
        known.map(|word| self.folder.join(word).components().collect())
    }
}

/// The words that bash makes of one.
fn expand(word: &Word, record: &Record) -> Vec<String> {
    let mut words = vec![String::new()];
    add_pieces(&word.pieces, false, record, &mut words);
    let written = &record.text[word.span.clone()];
    if written.starts_with('~') {
        words[0].replace_range(..1, "/root");
    }
    words.retain(|word| !word.is_empty() || written.contains(['"', '\'']));
    words
}

fn add_pieces(pieces: &[Piece], is_quoted: bool, record: &Record, words: &mut Vec<String>) {
    for Piece { kind, span } in pieces {
        let written = record.text.get(span.clone()).unwrap_or_default();
        let value_of = |name: &str| {
            let known = record.variables.iter().find(|(its, _)| its == name)?;
            Some(known.1.as_deref().unwrap_or_default())
        };
        let value = match kind {
            PieceKind::DoubleQuoted(inner) => {
                add_pieces(inner, true, record, words);
                continue;
            }
            PieceKind::Text => Some(written),
            PieceKind::Escape => written.get(1..),
            PieceKind::SingleQuoted => Some(written.trim_matches('\'')),
            PieceKind::Parameter(_) => value_of(written.trim_matches(['$', '{', '}'])),
            _ => None,
        };
        let is_split = !is_quoted && matches!(kind, PieceKind::Parameter(_));
        for letter in value.map_or(vec![UNKNOWN], |it| it.chars().collect()) {
            match words.last_mut().filter(|_| !(is_split && letter.is_whitespace())) {
                Some(word) => word.push(letter),
                None => words.push(String::new()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn command(text: &str) -> Command {
        let line =
            format!("1 0\x1f0\x1f1\x1f\x1f\x1f/srv\x1f{text}\x1fDIR=/opt/a b\x1fRUN=sudo -u x cat");
        Command::of(&Record::parse(&line).unwrap())
    }

    #[test]
    fn a_command_needs_what_it_reads_and_the_folders_of_what_it_writes() {
        for (text, needed) in [
            ("sed -i 's/a/b/' \"${DIR}/x\" 2> /dev/null", vec!["/opt/a b/x", "/dev"]),
            ("$RUN conf", vec!["/srv/conf"]),
            ("cp -r ./a /etc/shop/b", vec!["/srv/a", "/etc/shop"]),
            ("tar -zxf a.tgz -C ~/x", vec!["/srv/a.tgz", "/root/x"]),
            ("[ ! -s /tmp/x -a 1 -eq 2 ]", vec!["/tmp/x"]),
            ("cat > /etc/a/b <<END\x1e/no/file\x1eEND\x1e", vec!["/etc/a"]),
            ("A=1 /opt/run $(cat /x) --flag", vec!["/opt/run"]),
            ("echo /etc/x", vec![]),
        ] {
            assert_eq!(
                command(text).needed(),
                Vec::from_iter(needed.iter().map(PathBuf::from)),
                "{text}"
            );
        }
    }

    proptest! {
        #[test]
        fn any_text_is_read(text in r#"(sudo |sed |cp |-e |\$DIR|<<|[-"'`$\\{}()<>é/ =a1]){0,10}"#) {
            prop_assert!(command(&text).needed().iter().all(|path| path.is_absolute()));
        }
    }
}

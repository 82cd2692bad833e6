//! One command as it ran: its program, and the files and variables that it names.

use std::path::{Path, PathBuf};

use brush_parser::Token;

use super::record::Record;
use super::tokens::{assigned, base_name, is_among, is_in_a_name, tokens};

/// Stands in a word for a part whose value we do not have.
const UNKNOWN: char = '\u{e000}';

/// They run the command that follows their own options.
const PREFIXES: &str = "! sudo nohup env exec time setsid nice timeout stdbuf builtin";
/// Their operands are no files.
const NO_FILES: &str = ": echo printf export declare local readonly typeset unset set shift let read eval exit \
    return trap true false sleep date expr seq tr basename dirname for case wait kill umask ulimit shopt hostname \
    break continue alias (( yes printenv";
/// Their first operand is no file either.
const SCRIPT_FIRST: &str = "sed grep egrep fgrep awk jq chmod chown chgrp";
/// They make what they name.
const MAKERS: &str = "mkdir touch tee";
/// They make their last operand.
const COPIERS: &str = "cp mv ln install rsync";
/// All else of which we know what it reads: its operands.
const READERS: &str = "cat cd pushd ls rm rmdir head tail wc sort uniq cut cmp diff find stat readlink realpath \
    base64 md5sum sha1sum sha256sum source . tar unzip gzip gunzip xz zcat bash sh [ [[ test";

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
        let tokens = tokens(&record.text).unwrap_or_default();
        let is_test = record.text.starts_with("[[") || record.text.starts_with("((");
        let mut redirect = "";
        for (at, token) in tokens.iter().enumerate() {
            let Token::Word(raw, _) = token else {
                redirect = if is_test { "" } else { token.to_str() };
                continue;
            };
            let next = tokens
                .get(at + 1)
                .filter(|it| it.location().start.index == token.location().end.index);
            let is_descriptor =
                raw.len() == 1 && next.is_some_and(|it| it.to_str().starts_with(['<', '>']));
            let is_after_tag = at >= 2
                && tokens[at.saturating_sub(3)..at - 1]
                    .iter()
                    .any(|it| matches!(it.to_str(), "<<" | "<<-"));
            let words = expand(raw, record);
            match std::mem::take(&mut redirect) {
                "<" => command.inputs.extend(words),
                ">" | ">>" | "&>" | "&>>" | ">|" => command.outputs.extend(words),
                "<<" | "<<-" | "<<<" | ">&" | "<&" => {}
                _ if is_descriptor || is_after_tag => {}
                _ if command.words.is_empty() && assigned(raw).is_some() => {}
                _ => command.words.extend(words),
            }
            command.assigns.extend(assigned(raw).map(str::to_owned));
        }
        let mut words = command.words.iter().filter(|word| !is_among(word, "! time"));
        command.called = words.next().filter(|_| !is_test).cloned().unwrap_or_default();
        command.drop_prefixes();
        if record.text.starts_with("((") {
            command.words.insert(0, "((".into());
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
            command.reads.extend(record.text.split(|it| !is_in_a_name(it)).map(str::to_owned));
        }
        let is_bare_exit = matches!(record.text.as_str(), "exit" | "return");
        let specials = [("?", "$?"), ("?", "PIPESTATUS"), ("1", "$@"), ("1", "$*")].into_iter();
        let specials = specials
            .filter(|(name, mark)| record.text.contains(mark) || is_bare_exit && *name == "?");
        command.reads.extend(specials.map(|(name, _)| name.to_owned()));
        command
    }

    fn drop_prefixes(&mut self) {
        while self.words.len() > 1 && is_among(self.program(), PREFIXES) {
            let is_its_own = |pair: &[String]| {
                pair[1].starts_with(|it: char| it == '-' || it.is_ascii_digit())
                    || assigned(&pair[1]).is_some()
                    || is_among(&pair[0], "-u -g -s -k")
            };
            let own = self.words.windows(2).take_while(|pair| is_its_own(pair)).count();
            self.words.drain(..=own);
        }
    }

    /// Its name, without a folder. Empty for an assignment.
    pub(super) fn program(&self) -> &str {
        self.words.first().map_or("", |word| base_name(word))
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = &str> {
        self.words.iter().skip(1).map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub(super) fn is_a_test(&self) -> bool {
        is_among(self.program(), "[ [[ test case ((")
    }

    /// Whether all that it reads is on its command line.
    pub(super) fn is_plain(&self) -> bool {
        let program = self.program();
        program.is_empty()
            || [NO_FILES, SCRIPT_FIRST, MAKERS, COPIERS, READERS]
                .iter()
                .any(|it| is_among(program, it))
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
                operands = after(|flag| is_among(flag, "-e -f -d -s -r -w -x -L -h -b -c -S -p"))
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
            _ if is_among(program, NO_FILES) || is_among(program, MAKERS) => operands.clear(),
            _ if is_among(program, SCRIPT_FIRST) => {
                let scripts = after(|flag| is_among(flag, "-e -F -v -A -B -C -m"));
                operands.retain(|it| !scripts.contains(it));
                operands.drain(
                    ..operands.len().min(usize::from(!self.words.iter().any(|it| it == "-e"))),
                );
            }
            _ if is_among(program, COPIERS) => _ = operands.pop(),
            _ if is_among(program, READERS) => {}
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
            program if is_among(program, MAKERS) => 0,
            program if is_among(program, COPIERS) => self.operands().count().saturating_sub(1),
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
fn expand(raw: &str, record: &Record) -> Vec<String> {
    let raw = raw.strip_prefix('~').map_or(raw.to_owned(), |rest| format!("/root{rest}"));
    let (mut words, mut word, mut rest, mut quote) =
        (Vec::new(), String::new(), raw.as_str(), None);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match (letter, quote) {
            _ if quote == Some(letter) => quote = None,
            ('"' | '\'', None) => quote = Some(letter),
            (_, Some('\'')) => word.push(letter),
            ('\\', _) => {
                word.extend(rest.chars().next());
                rest = &rest[rest.ceil_char_boundary(1)..];
            }
            ('$' | '`', _) => {
                let (name, after) = match rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
                    Some(braced) => braced,
                    None => rest.split_at(rest.find(|it| !is_in_a_name(it)).unwrap_or(rest.len())),
                };
                let known = record.variables.iter().find(|(its, _)| its == name && letter == '$');
                let Some((_, value)) = known else {
                    word.push(UNKNOWN);
                    break;
                };
                for letter in value.iter().flat_map(|it| it.chars()) {
                    match letter.is_whitespace() && quote.is_none() {
                        true => words.push(std::mem::take(&mut word)),
                        false => word.push(letter),
                    }
                }
                rest = after;
            }
            _ => word.push(letter),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty() || raw.contains(['"', '\'']));
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn command(text: &str) -> Command {
        let line =
            format!("1 0\x1f0\x1f1\x1f\x1f/srv\x1f{text}\x1fDIR=/opt/a b\x1fRUN=sudo -u x cat");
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
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_is_read(text in r#"(sudo |sed |cp |-e |\$DIR|<<|[-"'`$\\{}()<>é/ =a1]){0,10}"#) {
            prop_assert!(command(&text).needed().iter().all(|path| path.is_absolute()));
        }
    }
}

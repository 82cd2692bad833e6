//! What prelude.bash says before each command.

/// Between the fields of a record.
pub(super) const FIELD: char = '\x1f';
/// Stands for a line break, which would end the record.
pub(super) const LINE_BREAK: char = '\x1e';

/// A line of a script.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Place {
    /// Empty for a script that is no file.
    pub file: String,
    pub line: usize,
}

#[derive(Debug)]
pub(super) struct Record {
    /// The process of the bash, whose subshells share it.
    pub shell: u32,
    /// How many subshells deep it is.
    pub level: usize,
    /// Of what ended last.
    pub status: u8,
    /// Of each command of the pipeline that ended last.
    pub statuses: Vec<u8>,
    /// The command's own place, and then that of each call above it.
    pub places: Vec<Place>,
    /// The functions that are under way, from the innermost.
    pub functions: Vec<String>,
    pub folder: String,
    /// As it is written.
    pub text: String,
    /// The variables that it names. `None` for one that is not set.
    pub variables: Vec<(String, Option<String>)>,
}

impl Record {
    /// That of the shell's script, if it has one.
    pub(super) fn file(&self) -> Option<std::path::PathBuf> {
        let place = self.places.last().filter(|it| !it.file.is_empty())?;
        Some(std::path::Path::new(&self.folder).join(&place.file))
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        let line = line.replace(LINE_BREAK, "\n");
        let mut fields = line.split(FIELD);
        let mut numbers = || -> Option<Vec<usize>> {
            // A script's IFS chooses what stands between them.
            let words = fields.next()?.split(|it: char| !it.is_ascii_digit());
            Some(words.filter_map(|word| word.parse().ok()).collect())
        };
        let (ids, statuses, lines) = (numbers()?, numbers()?, numbers()?);
        let [shell, level] = ids[..] else { return None };
        let (&status, statuses) = statuses.split_first()?;
        let functions = fields.next()?.split([' ', '\t', '\n']).map(str::to_owned).collect();
        let (files, folder, text) = (fields.next()?, fields.next()?.to_owned(), fields.next()?);
        let file = |name: &str| match name {
            "" | "main" | "bash" | "environment" => String::new(),
            _ => name.to_owned(),
        };
        // The first file is the prelude, and the last line is none.
        let files = files.split('\t').skip(1).chain(std::iter::repeat(""));
        let places = lines.into_iter().filter(|&line| line > 0).zip(files);
        let variable = |field: &str| match field.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
            None => (field.to_owned(), None),
        };
        Some(Self {
            shell: shell as u32,
            level,
            status: status as u8,
            statuses: statuses.iter().map(|&status| status as u8).collect(),
            places: places.map(|(line, name)| Place { file: file(name), line }).collect(),
            functions,
            folder,
            text: text.to_owned(),
            variables: fields.map(variable).collect(),
        })
    }
}

//! A script as a row of words, and the blocks that decide which of them run.

use std::ops::{Range, RangeInclusive};

use ros_shell::{
    Chain, Command, Form, HereDocument, Joint, Lines, List, Script, Span, assigned_name, base_name,
};

#[derive(Default)]
pub(super) struct Blocks {
    pub words: Vec<Word>,
    /// Inner blocks come before those that hold them.
    pub all: Vec<Block>,
}

/// A word as it is written, or the body of a here-document.
#[derive(Default)]
pub(super) struct Word {
    pub text: String,
    pub line: usize,
    /// The variable that it sets.
    pub assigns: Option<String>,
    /// The name of the file that it is written into.
    pub written_to: Option<String>,
    /// It is an `exit` that may give 0.
    pub exits_well: bool,
    /// It is a `"$@"` that is run as a command, or holds one.
    pub runs_the_arguments: bool,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    /// `if`, `case`, or commands that are joined by `&&` or `||`.
    Choice,
    /// With what follows its `done <`.
    Loop(Option<String>),
    Function(String),
}

pub(super) struct Block {
    pub kind: Kind,
    pub words: Range<usize>,
    pub lines: RangeInclusive<usize>,
    /// The lines that decide which of the rest runs.
    pub conditions: Vec<RangeInclusive<usize>>,
}

impl Blocks {
    pub(super) fn of(text: &str) -> Self {
        let Script { list, notes } = Script::read(text.as_bytes());
        let (lines, documents) = (Lines::of(text.as_bytes()), notes.here_documents);
        let mut builder = Builder { text, lines, documents, blocks: Self::default(), last_line: 0 };
        builder.list(&list);
        builder.blocks
    }
}

struct Builder<'a> {
    text: &'a str,
    lines: Lines,
    documents: Vec<HereDocument>,
    blocks: Blocks,
    /// Of the commands and the here-documents so far.
    last_line: usize,
}

impl<'a> Builder<'a> {
    fn text(&self, span: &Span) -> &'a str {
        self.text.get(span.clone()).unwrap_or_default()
    }

    fn line(&self, at: usize) -> usize {
        self.lines.line(at) as usize
    }

    fn word(&mut self, span: &Span) -> &mut Word {
        let (text, line) = (self.text(span), self.line(span.start));
        let assigns = assigned_name(text.as_bytes()).map(str::to_owned);
        self.last_line = self.last_line.max(self.line(span.end));
        let index = self.blocks.words.len();
        self.blocks.words.push(Word { text: text.into(), line, assigns, ..Word::default() });
        &mut self.blocks.words[index]
    }

    fn list(&mut self, list: &List) {
        list.chains.iter().for_each(|chain| self.chain(chain));
    }

    fn condition(&mut self, list: &List) -> RangeInclusive<usize> {
        self.list(list);
        self.line(list.span.start)..=self.last_line
    }

    fn chain(&mut self, chain: &Chain) {
        let first_word = self.blocks.words.len();
        let first_line = self.line(chain.pipelines[0].commands[0].span.start);
        let mut decided_by = 0;
        for pipeline in &chain.pipelines {
            decided_by = self.last_line;
            let start = self.blocks.words.len();
            pipeline.commands.iter().for_each(|command| self.command(command, pipeline.joint));
            let file = pipeline.commands.last().and_then(|last| self.written_by(last));
            self.blocks.words[start..].iter_mut().filter(|_| file.is_some()).for_each(|word| {
                word.written_to.clone_from(&file);
            });
        }
        if chain.pipelines.len() > 1 {
            self.add(Kind::Choice, first_word, first_line, vec![first_line..=decided_by]);
        }
    }

    /// The name of the file into which `command` copies text.
    fn written_by(&self, command: &Command) -> Option<String> {
        let mut names = command.words().iter().map(|word| self.text(&word.span));
        let file = match names.find(|it| ["cat", "echo", "printf", "tee"].contains(it))? {
            "tee" => command.words().last()?,
            _ => &command.redirections.iter().find(|it| it.writes_a_file())?.target,
        };
        let path = self.text(&file.span).trim_matches(['"', '\'']);
        (!path.starts_with("/dev/")).then(|| base_name(path).to_owned())
    }

    fn command(&mut self, command: &Command, joint: Option<Joint>) {
        let (first_word, first_line) = (self.blocks.words.len(), self.line(command.span.start));
        let input = command.redirections.iter().find(|it| matches!(it.operator, "<" | "<<<"));
        let a_loop = Kind::Loop(input.map(|it| self.text(&it.target.span).to_owned()));
        let mut conditions = Vec::new();
        let kind = match &command.form {
            Form::Simple(words) | Form::Test(words) => {
                let texts = Vec::from_iter(words.iter().map(|word| self.text(&word.span)));
                let exits_well =
                    texts == ["exit", "0"] || texts == ["exit"] && joint != Some(Joint::Or);
                for (index, word) in words.iter().enumerate() {
                    let word = self.word(&word.span);
                    word.exits_well = exits_well;
                    word.runs_the_arguments =
                        index == 0 && word.text == r#""$@""# || word.text.contains(r#"$("$@""#);
                }
                None
            }
            Form::Arithmetic(sum) => {
                self.word(&sum.span);
                None
            }
            Form::Group(list) | Form::Subshell(list) => {
                self.list(list);
                None
            }
            Form::If { arms, otherwise } => {
                for (condition, body) in arms {
                    conditions.push(self.condition(condition));
                    self.list(body);
                }
                otherwise.iter().for_each(|body| self.list(body));
                Some(Kind::Choice)
            }
            Form::Case { word, arms } => {
                self.word(&word.span);
                conditions.push(first_line..=self.last_line);
                arms.iter().for_each(|arm| self.list(&arm.body));
                Some(Kind::Choice)
            }
            Form::While { condition, body, .. } => {
                conditions.push(self.condition(condition));
                self.list(body);
                Some(a_loop)
            }
            Form::For { name, values, body } => {
                self.word(&name.span).assigns = Some(self.text(&name.span).into());
                values.iter().for_each(|value| _ = self.word(&value.span));
                conditions.push(first_line..=self.last_line);
                self.list(body);
                Some(a_loop)
            }
            Form::ArithmeticFor { head, body } => {
                let counter = ros_shell::set_variables(self.text(&head.span).as_bytes()).next();
                self.word(&head.span).assigns = counter.map(str::to_owned);
                conditions.push(first_line..=self.last_line);
                self.list(body);
                Some(a_loop)
            }
            Form::Function { name, body, .. } => {
                self.command(body, None);
                Some(Kind::Function(self.text(&name.span).into()))
            }
        };
        for redirection in &command.redirections {
            let body = redirection.here_document.map(|index| self.documents[index].body.clone());
            self.word(body.as_ref().unwrap_or(&redirection.target.span));
        }
        self.last_line = self.last_line.max(self.line(command.span.end));
        if let Some(kind) = kind {
            self.add(kind, first_word, first_line, conditions);
        }
    }

    fn add(
        &mut self,
        kind: Kind,
        first_word: usize,
        first_line: usize,
        conditions: Vec<RangeInclusive<usize>>,
    ) {
        let (words, lines) = (first_word..self.blocks.words.len(), first_line..=self.last_line);
        self.blocks.all.push(Block { kind, words, lines, conditions });
    }
}

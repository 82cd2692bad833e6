//! The structure of a script. It holds no text, only places in the text that was read.

/// A range of bytes.
pub type Span = std::ops::Range<usize>;

/// Commands that run one after another.
#[derive(Debug, Clone, Default)]
pub struct List {
    pub chains: Vec<Chain>,
    /// It ends where the word or the bracket that closes it starts.
    pub span: Span,
}

/// Pipelines that are joined by `&&` and `||`. It has at least one.
#[derive(Debug, Clone)]
pub struct Chain {
    pub pipelines: Vec<Pipeline>,
    pub in_background: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Joint {
    And,
    Or,
}

/// It has at least one command.
#[derive(Debug, Clone)]
pub struct Pipeline {
    /// What joins it to the pipeline before it.
    pub joint: Option<Joint>,
    pub is_negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug, Clone)]
pub struct Command {
    pub form: Form,
    pub redirections: Vec<Redirection>,
    /// It includes the redirections.
    pub span: Span,
    /// Where the next operator or line end is. After a backslash that is on a later line.
    pub next: usize,
}

#[derive(Debug, Clone)]
pub enum Form {
    /// Assignments, a program and its arguments. After a syntax error there may be no word at all.
    Simple(Vec<Word>),
    /// `[[ ... ]]`
    Test(Vec<Word>),
    /// `(( ... ))`, with its brackets.
    Arithmetic(Word),
    /// `{ ...; }`
    Group(List),
    Subshell(List),
    If {
        /// Each condition, and what it leads to.
        arms: Vec<(List, List)>,
        otherwise: Option<List>,
    },
    While {
        is_until: bool,
        condition: List,
        body: List,
    },
    /// `for` and `select`.
    For {
        name: Word,
        values: Vec<Word>,
        body: List,
    },
    /// `for (( ... ))`
    ArithmeticFor {
        head: Word,
        body: List,
    },
    Case {
        word: Word,
        arms: Vec<CaseArm>,
    },
    Function {
        name: Word,
        /// It starts with `function`, which only bash knows.
        has_keyword: bool,
        body: Box<Command>,
    },
}

#[derive(Debug, Clone)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: List,
    /// It ends in `;&` or `;;&`.
    pub falls_through: bool,
}

#[derive(Debug, Clone)]
pub struct Redirection {
    /// The `2` of `2>`. It is empty where none is written.
    pub descriptor: Span,
    pub operator: &'static str,
    pub target: Word,
    /// An index of [`Notes::here_documents`](crate::Notes::here_documents).
    pub here_document: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Word {
    pub span: Span,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone)]
pub struct Piece {
    pub kind: PieceKind,
    /// It includes the quotes or the brackets.
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum PieceKind {
    Text,
    /// A backslash, and the character that it protects.
    Escape,
    SingleQuoted,
    /// `$'...'`
    DollarQuoted,
    DoubleQuoted(Vec<Piece>),
    /// `$name`, `$?` or `${...}`.
    Parameter(Vec<Piece>),
    /// `$((...))` or `$[...]`.
    Arithmetic(Vec<Piece>),
    /// The brackets of an array, a subscript or a pattern.
    Brackets(Vec<Piece>),
    /// `$(...)`, or backquotes.
    Substitution(List),
    /// `<(...)` or `>(...)`.
    Process(List),
}

impl Command {
    /// Whether there is nothing in it, as after `!` alone or at a syntax error.
    pub fn is_empty(&self) -> bool {
        self.span.is_empty()
    }

    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Command)) {
        visit(self);
        if let Form::Function { body, .. } = &self.form {
            return body.walk(visit);
        }
        let (words, lists) = self.parts();
        let targets = self.redirections.iter().map(|it| &it.target);
        words.iter().chain(targets).flat_map(|it| &it.pieces).for_each(|it| it.walk(visit));
        lists.into_iter().for_each(|it| it.walk(visit));
    }

    /// The words that it expands and the lists that it holds. A function has only its body.
    pub(crate) fn parts(&self) -> (&[Word], Vec<&List>) {
        match &self.form {
            Form::Simple(words) | Form::Test(words) => (words, Vec::new()),
            Form::Arithmetic(word) => (std::slice::from_ref(word), Vec::new()),
            Form::Group(body) | Form::Subshell(body) | Form::ArithmeticFor { body, .. } => {
                (&[], vec![body])
            }
            Form::If { arms, otherwise } => {
                (&[], arms.iter().flat_map(|(test, body)| [test, body]).chain(otherwise).collect())
            }
            Form::While { condition, body, .. } => (&[], vec![condition, body]),
            Form::For { values, body, .. } => (values, vec![body]),
            Form::Case { word, arms } => {
                (std::slice::from_ref(word), arms.iter().map(|it| &it.body).collect())
            }
            Form::Function { .. } => (&[], Vec::new()),
        }
    }

    /// The words of a simple command, and none of any other.
    pub fn words(&self) -> &[Word] {
        if let Form::Simple(words) = &self.form { words } else { &[] }
    }
}

impl List {
    /// Calls `visit` for each command at any depth, before those inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Command)) {
        self.chains.iter().flat_map(Chain::commands).for_each(|it| it.walk(visit));
    }
}

impl Piece {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Command)) {
        match &self.kind {
            PieceKind::Substitution(list) | PieceKind::Process(list) => list.walk(visit),
            PieceKind::DoubleQuoted(inside)
            | PieceKind::Parameter(inside)
            | PieceKind::Arithmetic(inside)
            | PieceKind::Brackets(inside) => inside.iter().for_each(|it| it.walk(visit)),
            _ => {}
        }
    }
}

impl Chain {
    pub fn commands(&self) -> impl DoubleEndedIterator<Item = &Command> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.commands)
    }
}

impl Redirection {
    /// Whether it opens a file for writing.
    pub fn writes_a_file(&self) -> bool {
        matches!(self.operator, ">" | ">>" | ">|" | "&>" | "&>>")
    }
}

//! Lists, pipelines and commands.

use super::{Opener, Reader};
use crate::names::is_in_a_name;
use crate::tree::{CaseArm, Chain, Command, Form, Joint, List, Pipeline, Redirection, Word};

const KEYWORDS: [&str; 9] =
    ["if", "while", "until", "for", "select", "case", "{", "[[", "function"];
/// Each comes before those that it starts with.
const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];

impl Reader<'_> {
    /// Reads commands up to a word or a bracket that closes something.
    pub(super) fn list(&mut self) -> List {
        let start = self.at;
        let chains = std::iter::from_fn(|| self.chain()).collect();
        List { chains, span: start..self.at }
    }

    /// The next chain, with what ends it. There is none where a list ends.
    pub(super) fn chain(&mut self) -> Option<Chain> {
        self.blank_lines();
        if self.sees_a_closer() {
            return None;
        }
        let start = self.at;
        let is_a_coprocess = self.coprocess();
        let pipelines = self.deeper(Self::pipelines);
        let is_closed = self.sees("\n") || self.sees_a_closer();
        let in_background = self.take("&");
        if !is_closed && !in_background && !self.take(";") {
            match self.needs {
                Some((opener, wanted)) => self.lacks(opener, wanted),
                None => self.fail_at_a_token(),
            }
        }
        if self.at == start {
            self.skip(1);
        }
        (!pipelines.is_empty())
            .then_some(Chain { pipelines, in_background: in_background || is_a_coprocess })
    }

    /// Takes `coproc`, and the name that it may have before a block.
    fn coprocess(&mut self) -> bool {
        if !self.take_word("coproc") {
            return false;
        }
        self.blanks();
        let name = self.rest().iter().take_while(|&&byte| is_in_a_name(byte)).count();
        if matches!(self.rest()[name..], [b' ', b'{' | b'(', ..]) {
            self.skip(name + 1);
        }
        // Bash takes any word for that name.
        self.is_in_doubt = true;
        true
    }

    fn pipelines(&mut self) -> Vec<Pipeline> {
        let mut pipelines = vec![self.pipeline(None)];
        while let Some(link) = self.link(["&&", "||"]) {
            pipelines.push(self.pipeline(Some(if link == "&&" { Joint::And } else { Joint::Or })));
        }
        pipelines
    }

    /// Takes one of `links`, and the line ends after it.
    fn link(&mut self, links: [&'static str; 2]) -> Option<&'static str> {
        let (at, link) = (self.at, self.token().filter(|token| links.contains(token))?);
        self.skip(link.len());
        self.blank_lines();
        if self.peek().is_none() {
            self.fail(at, format!("no command follows `{link}`"));
        }
        Some(link)
    }

    fn pipeline(&mut self, joint: Option<Joint>) -> Pipeline {
        let (start, mut is_negated) = (self.at, false);
        loop {
            if self.take_word("!") {
                is_negated = !is_negated;
            } else if !(self.take_word("time") || self.at > start && self.take_word("-p")) {
                break;
            }
            self.blanks();
        }
        let may_be_empty = self.at > start && matches!(self.peek(), None | Some(b'\n' | b';'));
        let mut commands = vec![self.command(may_be_empty)];
        while self.link(["|", "|&"]).is_some() {
            commands.push(self.command(false));
        }
        Pipeline { joint, is_negated, commands }
    }

    fn command(&mut self, may_be_empty: bool) -> Command {
        let (start, mut redirections) = (self.at, Vec::new());
        let form = match self.compound() {
            Some(form) => form,
            None if self.sees_a_closer() => Form::Simple(Vec::new()),
            None => self.simple(&mut redirections),
        };
        if self.at == start && !may_be_empty {
            self.fail_at_a_token();
        }
        while let Some(redirection) = self.redirection() {
            redirections.push(redirection);
        }
        Command { form, redirections, span: start..self.end_of_word.max(start), next: self.at }
    }

    fn simple(&mut self, redirections: &mut Vec<Redirection>) -> Form {
        // We read that keyword only at the start of a chain.
        self.is_in_doubt |= self.sees_word("coproc");
        let mut words = Vec::new();
        loop {
            if let Some(redirection) = self.redirection() {
                redirections.push(redirection);
            } else if let Some(word) = self.word() {
                // Bash reads `name[` on to its `]`, whatever lies between.
                let text = &self.text[word.span.clone()];
                let after_a_name = text.iter().skip(1).find(|&&byte| !is_in_a_name(byte));
                self.is_in_doubt |=
                    after_a_name == Some(&b'[') && text[0] != b'[' && !text.contains(&b']');
                words.push(word);
            } else if words.len() == 1 && redirections.is_empty() && self.empty_brackets() {
                return self.function(words.remove(0), false);
            } else {
                return Form::Simple(words);
            }
        }
    }

    /// Takes the `()` after a function's name.
    fn empty_brackets(&mut self) -> bool {
        let inside = self.rest().strip_prefix(b"(").unwrap_or(b"no");
        let blanks = inside.iter().take_while(|byte| b" \t".contains(byte)).count();
        let is_there = inside[blanks..].starts_with(b")");
        if is_there {
            self.skip(blanks + "()".len());
        }
        is_there
    }

    fn function(&mut self, name: Word, has_keyword: bool) -> Form {
        self.blank_lines();
        if !self.sees("(") && !KEYWORDS.iter().any(|it| self.sees_word(it)) {
            self.fail(self.at, "a function's body must start with `{` and a blank".into());
        }
        match self.deeper(|reader| Some(reader.command(false))) {
            Some(body) => Form::Function { name, has_keyword, body: Box::new(body) },
            None => Form::Simple(vec![name]),
        }
    }

    fn compound(&mut self) -> Option<Form> {
        let at = self.at;
        if let Some(sum) = self.arithmetic() {
            return Some(Form::Arithmetic(sum));
        }
        let text = KEYWORDS.into_iter().find(|keyword| self.take_word(keyword));
        let opener = Opener { text: text.or_else(|| self.take("(").then_some("("))?, at };
        Some(match opener.text {
            "(" => Form::Subshell(self.block(opener, &[")"]).0),
            "{" => Form::Group(self.block(opener, &["}"]).0),
            "[[" => self.test(opener),
            "if" => self.conditional(opener),
            "case" => self.case(opener),
            "for" | "select" => self.for_loop(opener),
            "while" | "until" => Form::While {
                is_until: opener.text == "until",
                condition: self.block(opener, &["do"]).0,
                body: self.block(opener, &["done"]).0,
            },
            _function => {
                let name = self.needed_word(opener);
                self.blanks();
                self.empty_brackets();
                self.function(name, true)
            }
        })
    }

    /// Commands, and the one of `closers` that follows them.
    fn block(&mut self, opener: Opener, closers: &[&'static str]) -> (List, Option<&'static str>) {
        let list = self.list_before(opener, closers[0]);
        let closer = self.token().filter(|token| closers.contains(token));
        match closer {
            Some(closer) if list.chains.is_empty() => {
                self.fail(self.at, format!("no command comes before `{closer}`"));
            }
            Some(_) => {}
            None => self.lacks(opener, closers[0]),
        }
        (list, closer.filter(|closer| self.take(closer)))
    }

    fn list_before(&mut self, opener: Opener, wanted: &'static str) -> List {
        let outer = self.needs.replace((opener, wanted));
        let list = self.list();
        self.needs = outer;
        list
    }

    fn needed_word(&mut self, opener: Opener) -> Word {
        self.blanks();
        self.word().unwrap_or_else(|| {
            self.lacks(opener, "word");
            Word { span: self.at..self.at, pieces: Vec::new() }
        })
    }

    fn conditional(&mut self, opener: Opener) -> Form {
        let mut arms = Vec::new();
        loop {
            let (condition, _) = self.block(opener, &["then"]);
            let (body, closer) = self.block(opener, &["fi", "elif", "else"]);
            arms.push((condition, body));
            if closer != Some("elif") {
                let otherwise = (closer == Some("else")).then(|| self.block(opener, &["fi"]).0);
                return Form::If { arms, otherwise };
            }
        }
    }

    fn for_loop(&mut self, opener: Opener) -> Form {
        self.blanks();
        if let Some(head) = self.arithmetic() {
            return Form::ArithmeticFor { head, body: self.loop_body(opener) };
        }
        // Where these brackets do not close, bash stops reading but reports no error.
        self.is_in_doubt |= self.sees("((");
        let (name, mut values) = (self.needed_word(opener), Vec::new());
        self.blank_lines();
        if self.take_word("in") {
            self.blanks();
            while let Some(value) = self.word() {
                values.push(value);
                self.blanks();
            }
        }
        Form::For { name, values, body: self.loop_body(opener) }
    }

    fn loop_body(&mut self, opener: Opener) -> List {
        self.blanks();
        self.take(";");
        self.blank_lines();
        let brace = Opener { text: "{", at: self.at };
        if self.take_word("{") {
            return self.block(brace, &["}"]).0;
        }
        if !self.take_word("do") {
            self.lacks(opener, "do");
        }
        self.block(opener, &["done"]).0
    }

    fn case(&mut self, opener: Opener) -> Form {
        let (word, mut arms) = (self.needed_word(opener), Vec::new());
        self.blank_lines();
        if !self.take_word("in") {
            self.lacks(opener, "in");
        }
        loop {
            self.blank_lines();
            if self.take_word("esac") {
                break;
            }
            let Some(arm) = self.case_arm(opener) else {
                self.lacks(opener, "esac");
                break;
            };
            arms.push(arm);
        }
        Form::Case { word, arms }
    }

    fn case_arm(&mut self, opener: Opener) -> Option<CaseArm> {
        self.take("(");
        let mut patterns = Vec::new();
        while patterns.is_empty() || self.take("|") {
            self.blanks();
            patterns.push(self.word()?);
            self.blanks();
        }
        self.take(")").then_some(())?;
        let body = self.list_before(opener, "esac");
        let end = [";;&", ";;", ";&"].into_iter().find(|end| self.take(end));
        if end.is_none() && !self.sees_word("esac") {
            self.lacks(opener, "esac");
        }
        Some(CaseArm { patterns, body, falls_through: end.is_some_and(|it| it != ";;") })
    }

    /// Passes blanks, and then a redirection if there is one.
    fn redirection(&mut self) -> Option<Redirection> {
        self.blanks();
        let rest = self.rest();
        let length = match rest {
            [b'{', name @ ..] => {
                let end = name.iter().take_while(|&&byte| is_in_a_name(byte)).count();
                if name.get(end) == Some(&b'}') { end + "{}".len() } else { 0 }
            }
            _ => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        };
        let operator =
            REDIRECTIONS.into_iter().find(|it| rest[length..].starts_with(it.as_bytes()))?;
        let is_a_word = length > 0 && operator.starts_with('&');
        if is_a_word || matches!(rest[length..], [b'<' | b'>', b'(', ..]) {
            return None;
        }
        let descriptor = self.at..self.at + length;
        self.skip(length);
        self.take(operator);
        self.blanks();
        let Some(target) = self.word() else {
            self.fail(descriptor.end, format!("no word follows `{operator}`"));
            return None;
        };
        let here_document = matches!(operator, "<<" | "<<-")
            .then(|| self.expect_here_document(descriptor.end, &target, operator == "<<-"));
        Some(Redirection { descriptor, operator, target, here_document })
    }
}

//! Lists, pipelines and compound commands.

mod words;

use std::ops::Range;

use super::scanner::Scanner;
use super::{Kind, Outline, Read, Site, Stage};

/// What lies deeper than this ends the outline.
const DEEPEST: u32 = 100;
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

pub(super) fn parse(script: &[u8]) -> Outline {
    let mut parser = Parser {
        input: Scanner::new(script),
        sites: Vec::new(),
        depth: 0,
        pipelines: 0,
        host: None,
        slack: 0,
        latest: Vec::new(),
        was_a_pipeline: false,
        first_subshell: None,
        last_pipelines: 0,
        blocks: Vec::new(),
    };
    while parser.input.peek().is_some() {
        parser.list();
        parser.input.skip(1);
    }
    let Scanner { text, bodies, open_here_document, .. } = parser.input;
    let Parser { sites, slack, blocks, .. } = parser;
    Outline { sites, blocks, here_documents: bodies, open_here_document, length: text.len(), slack }
}

struct Parser<'a> {
    input: Scanner<'a>,
    sites: Vec<Site>,
    depth: u32,
    pipelines: usize,
    host: Option<usize>,
    /// The lines that substitutions have taken so far.
    slack: u32,
    /// The commands whose statuses `$?` and `PIPESTATUS` would give here.
    latest: Vec<usize>,
    /// The latest pipeline had several elements.
    was_a_pipeline: bool,
    /// The last line of the first `( ... )` in the latest command at the top level.
    first_subshell: Option<u32>,
    /// How many lists have ended in such a one.
    last_pipelines: usize,
    blocks: Vec<Range<usize>>,
}

impl<'a> Parser<'a> {
    fn deeper(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= DEEPEST {
            return self.input.skip_to_the_end();
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    fn since(&self, start: usize) -> Range<usize> {
        start..self.sites.len()
    }

    fn mark(&mut self, range: Range<usize>, mark: impl FnMut(&mut Site)) {
        self.sites[range].iter_mut().for_each(mark);
    }

    /// Reads commands up to a word or a bracket that closes something.
    fn list(&mut self) -> Range<usize> {
        let start = self.sites.len();
        loop {
            self.input.blank_lines();
            let input = &self.input;
            let is_closed = [")", ";;", ";&"].iter().any(|closer| input.sees(closer))
                || CLOSERS.iter().any(|closer| input.sees_word(closer));
            if is_closed || input.peek().is_none() {
                self.last_pipelines += usize::from(self.was_a_pipeline && !input.sees(")"));
                return self.since(start);
            }
            let (at, first) = (input.at, self.sites.len());
            let (is_exit, is_exec) = (input.sees_word("exit"), input.sees_word("exec"));
            if self.input.take(";") {
                continue;
            }
            let (chain, launched) = self.chain();
            // After a subshell that it has not waited for at once, bash 5.2 counts on from that one's line.
            if let Some(line) = self.first_subshell.take_if(|_| self.depth == 0) {
                self.slack += self.input.line - line;
            }
            // With no program, `exec` only redirects.
            let is_the_end =
                is_exit || is_exec && self.sites.get(first).is_some_and(|it| it.program != "exec");
            if self.input.take("&") {
                self.put_in_background(chain);
                launched.into_iter().for_each(|at| self.sites[at].is_launched = true);
            } else if is_the_end
                && self.depth == 0
                && launched == [first]
                && !self.input.expects_a_body()
            {
                self.input.text = &self.input.text[..self.input.at];
            } else if self.input.at == at {
                self.input.skip(1);
            }
        }
    }

    fn put_in_background(&mut self, range: Range<usize>) {
        self.mark(range, |site| (site.in_background, site.is_launched) = (true, false));
    }

    /// Pipelines joined by `&&` and `||`. If there is only one, it also gives its simple commands.
    fn chain(&mut self) -> (Range<usize>, Vec<usize>) {
        let start = self.sites.len();
        loop {
            let pipeline = self.pipeline();
            if !(self.input.take("&&") || self.input.take("||")) {
                let simple = if pipeline.start == start { self.latest.clone() } else { Vec::new() };
                return (self.since(start), simple);
            }
            self.input.blank_lines();
            // `|| true` waves the whole pipeline through. Any other test sees only how it ends.
            let is_waved = self.input.sees_word("true") || self.input.sees_word(":");
            let latest = self.latest.clone();
            for at in pipeline {
                let site = &mut self.sites[at];
                let is_early =
                    latest.contains(&at) && site.stages.iter().any(|it| it.index + 1 < it.of);
                site.is_behind_a_test = is_early && !is_waved;
                site.is_tested |= !site.is_behind_a_test;
            }
        }
    }

    fn pipeline(&mut self) -> Range<usize> {
        let (start, mut is_negated) = (self.sites.len(), false);
        loop {
            if self.input.take_word("!") {
                is_negated = true;
            } else if !(self.input.take("time -p ") || self.input.take_word("time")) {
                break;
            }
            self.input.blanks();
        }
        let (mut elements, mut simple, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let (first, at, last_pipelines) =
                (self.sites.len(), self.input.at, self.last_pipelines);
            // The condition of a `while` runs after its body's last pipeline.
            let is_a_block = ["{", "case", "for", "if"].iter().any(|it| self.input.sees_word(it));
            self.deeper(|parser| simple.extend(parser.command()));
            if is_a_block && self.last_pipelines > last_pipelines {
                blocks.push(at..self.input.end_of_word);
            }
            elements.push(self.since(first));
            self.input.blanks();
            if self.input.sees("||") || !(self.input.take("|&") || self.input.take("|")) {
                break;
            }
            self.input.blank_lines();
        }
        self.was_a_pipeline = elements.len() > 1;
        if let of @ 2.. = elements.len() {
            self.blocks.extend(blocks);
            let pipeline = self.pipelines;
            self.pipelines += 1;
            for (index, element) in elements.into_iter().enumerate() {
                self.mark(element, |site| {
                    site.stages.push(Stage { pipeline, index, of, host: None })
                });
            }
            simple.iter().for_each(|&at| self.sites[at].is_element = true);
        }
        if is_negated {
            self.mark(self.since(start), |site| (site.is_tested, site.is_negated) = (true, true));
        }
        self.latest = simple;
        self.since(start)
    }

    /// Returns its site if it is a simple command.
    fn command(&mut self) -> Option<usize> {
        let keywords = ["if", "while", "until", "for", "select", "case", "{", "[[", "function"];
        match keywords.into_iter().find(|keyword| self.input.take_word(keyword)) {
            Some("if") => self.conditional(),
            Some(keyword @ ("while" | "until")) => {
                self.input.blanks();
                let ends_a_loop = keyword == "while" && !self.input.sees_word("!");
                let condition = self.condition();
                self.mark(condition, |site| site.ends_a_loop |= ends_a_loop);
                self.body();
            }
            Some(keyword @ ("for" | "select")) => {
                self.input.blanks();
                if !self.arithmetic_command() {
                    self.head(keyword, "do");
                }
                self.input.take(";");
                self.body();
            }
            Some("case") => self.case(),
            Some("{") => {
                self.list();
                self.input.take("}");
            }
            Some("[[") => self.double_brackets(),
            Some(_function) => {
                self.input.blanks();
                self.word();
                self.function_body();
            }
            None if self.arithmetic_command() => {}
            None if self.input.take("(") => {
                self.subshell(None);
                if self
                    .input
                    .rest()
                    .trim_ascii_start()
                    .first()
                    .is_some_and(|it| b"|&<>0123456789".contains(it))
                {
                    self.first_subshell.get_or_insert(self.input.line);
                }
            }
            None => return self.simple_command(),
        }
        let start = self.sites.len();
        while self.redirection() {}
        self.mark(self.since(start), |site| site.is_tested = true);
        None
    }

    fn condition(&mut self) -> Range<usize> {
        let condition = self.list();
        self.mark(condition.clone(), |site| site.is_tested = true);
        condition
    }

    fn conditional(&mut self) {
        loop {
            self.condition();
            self.input.take_word("then");
            self.list();
            if !self.input.take_word("elif") {
                break;
            }
        }
        if self.input.take_word("else") {
            self.list();
        }
        self.input.take_word("fi");
    }

    fn body(&mut self) {
        self.input.blank_lines();
        if self.input.take_word("do") || self.input.take_word("{") {
            self.list();
            let _ = self.input.take_word("done") || self.input.take_word("}");
        }
    }

    /// Reads what a subshell runs, up to and with its closing bracket.
    fn subshell(&mut self, host: Option<usize>) {
        let inside = self.list();
        let (closing, stage) =
            (self.input.line, Stage { pipeline: self.pipelines, index: 0, of: 1, host });
        self.pipelines += 1;
        self.mark(inside, |site| {
            site.reach = site.reach.max(closing);
            site.stages.push(stage);
        });
        self.input.take(")");
    }

    fn substitution(&mut self) {
        self.deeper(|parser| parser.subshell(parser.host));
    }

    /// The words after `keyword`, up to `end` or the end of the line.
    fn head(&mut self, keyword: &str, end: &str) {
        self.site(|parser| {
            parser.input.blanks();
            while !parser.input.sees_word(end) && !parser.word().is_empty() {
                parser.input.blanks();
            }
            vec![keyword.as_bytes()]
        });
    }

    fn case(&mut self) {
        self.head("case", "in");
        self.input.blank_lines();
        self.input.take_word("in");
        loop {
            self.input.blank_lines();
            if self.input.take_word("esac") {
                return;
            }
            self.input.take("(");
            while !self.word().is_empty() || self.input.take("|") || self.input.take(" ") {}
            self.input.blanks();
            if !self.input.take(")") {
                return;
            }
            self.list();
            let _ = [";;&", ";;", ";&"].iter().any(|end| self.input.take(end));
        }
    }

    fn double_brackets(&mut self) {
        self.site(|parser| {
            while parser.input.peek().is_some() && !parser.input.take_word("]]") {
                if parser.word().is_empty() {
                    parser.input.skip(1);
                }
            }
            vec![b"[["]
        });
    }

    fn arithmetic_command(&mut self) -> bool {
        let is_there = self.sees_arithmetic();
        if is_there {
            self.site(|parser| {
                parser.bracketed(b'(', b')');
                vec![b"(("]
            });
        }
        is_there
    }

    fn function_body(&mut self) {
        self.input.blanks();
        let after_bracket = self.input.rest().strip_prefix(b"(");
        if after_bracket.is_some_and(|rest| rest.trim_ascii_start().starts_with(b")")) {
            self.input.skip(self.input.distance_to(b')', false) + 1);
        }
        self.input.blank_lines();
        self.deeper(|parser| _ = parser.command());
    }

    fn simple_command(&mut self) -> Option<usize> {
        let start = self.input.at;
        let at = self.site(|parser| {
            let mut words = Vec::new();
            loop {
                while parser.redirection() {}
                match parser.word() {
                    [] => return words,
                    word => words.push(word),
                }
            }
        });
        let is_empty = self.input.at == start;
        if !is_empty && !self.input.sees("(") {
            return Some(at);
        }
        self.sites.truncate(at);
        self.latest.clear();
        if !is_empty {
            self.function_body();
        }
        None
    }

    /// Adds the command whose words `read` gives.
    fn site<'w>(&mut self, read: impl FnOnce(&mut Self) -> Vec<&'w [u8]>) -> usize {
        let (at, start, before) =
            (self.sites.len(), self.input.at, std::mem::take(&mut self.latest));
        self.sites.push(Site { line: self.input.line, host: self.host, ..Site::default() });
        let outer = self.host.replace(at);
        let words = read(self);
        self.host = outer;

        let inner_sites = (self.sites.len() - at - 1) as u32;
        if inner_sites > 0 {
            self.slack += self.input.line - self.sites[at].line;
        }
        let site = &mut self.sites[at];
        (site.slack, site.span) = (self.slack, start..self.input.at);
        site.name(&words);
        (site.last_line, site.reach) = (self.input.line, self.input.line);
        // Bash prints a substitution afresh, with lines of its own, and counts those.
        let (kind, reach) = (site.kind, 2 * site.last_line - site.line + 3 * inner_sites);
        let slack = site.slack;
        let only_prints = matches!(site.program.as_str(), "echo" | "printf");
        self.mark(self.since(at + 1), |inner| {
            (inner.reach, inner.slack) = (inner.reach.max(reach), slack);
            inner.is_tested |= kind != Kind::Assignment && !inner.in_background;
        });

        let text = &self.input.text[start..self.input.at];
        let mentions = |word: &[u8]| text.windows(word.len()).any(|window| window == word);
        let read = match () {
            () if only_prints => Read::None,
            () if mentions(b"PIPESTATUS") => Read::All,
            () if mentions(b"$?") || mentions(b"${?}") => Read::Last,
            () => Read::None,
        };
        before.into_iter().for_each(|earlier| self.sites[earlier].read = read);
        at
    }
}

//! Lists, pipelines and compound commands.

use super::tokens::{Kind, Token};
use super::{Reader, Step, Stop, never_closed};

/// What ends a list, where a command could start.
const CLOSERS: [&str; 13] =
    ["", ")", "}", ";;", ";&", ";;&", "then", "elif", "else", "fi", "do", "done", "esac"];

impl Reader<'_> {
    pub(super) fn script(&mut self) -> Step {
        self.list()?;
        let token = self.next()?;
        if token.kind == Kind::End { Ok(()) } else { Err(unexpected(token)) }
    }

    /// Gives whether it held a command.
    pub(super) fn list(&mut self) -> Step<bool> {
        let mut has_command = false;
        loop {
            while self.take("\n")? {
                if self.depth == 0 {
                    self.line_start = self.at;
                }
            }
            if CLOSERS.contains(&self.peek()?.text) {
                return Ok(has_command);
            }
            self.deeper(Self::chain)?;
            has_command = true;
            if !(self.take(";")? || self.take("&")? || self.peek()?.kind == Kind::Newline) {
                return Ok(true);
            }
        }
    }

    /// Commands with `&&`, `||` or pipes between them.
    fn chain(&mut self) -> Step {
        loop {
            let mut is_prefixed = false;
            while self.take("!")? || self.take("time")? || (is_prefixed && self.take("-p")?) {
                is_prefixed = true;
            }
            if !(is_prefixed && ["", "\n", ";"].contains(&self.peek()?.text)) {
                self.command()?;
            }
            let link = self.peek()?;
            if !["&&", "||", "|", "|&"].contains(&link.text) {
                return Ok(());
            }
            self.next()?;
            self.skip_newlines()?;
            if self.peek()?.kind == Kind::End {
                return Err(Stop::Fault(link.at, format!("no command follows `{}`", link.text)));
            }
        }
    }

    fn command(&mut self) -> Step {
        let first = self.next()?;
        match first.text {
            "if" => self.branches(first)?,
            "while" | "until" => {
                self.block(first, &["do"])?;
                self.block(first, &["done"])?;
            }
            "for" | "select" => self.for_loop(first)?,
            "case" => self.case(first)?,
            "{" => _ = self.block(first, &["}"])?,
            "(" if self.arithmetic(first)? => {}
            "(" => _ = self.block(first, &[")"])?,
            "[[" => self.test(first)?,
            "function" => {
                self.expect_word(first)?;
                return self.function();
            }
            "coproc" => return Err(Stop::Unsure),
            text if first.kind == Kind::Operator || CLOSERS.contains(&text) || text == "\n" => {
                return Err(unexpected(first));
            }
            _ => return self.simple(first),
        }
        while self.peek()?.kind == Kind::Redirect {
            let operator = self.next()?;
            self.redirect(operator)?;
        }
        // It may be the `{name}` of `{name}>file`.
        let next = self.peek()?.text;
        if next.starts_with('{') && next.ends_with('}') { Err(Stop::Unsure) } else { Ok(()) }
    }

    fn simple(&mut self, first: Token) -> Step {
        match first.kind {
            Kind::Redirect => self.redirect(first)?,
            _ if self.peek()?.text == "(" => return self.function(),
            _ => {}
        }
        while matches!(self.peek()?.kind, Kind::Word | Kind::Redirect) {
            let token = self.next()?;
            if token.kind == Kind::Redirect {
                self.redirect(token)?;
            }
        }
        Ok(())
    }

    fn redirect(&mut self, operator: Token) -> Step {
        match self.target(operator)?.kind {
            Kind::Word => Ok(()),
            _ => Err(Stop::Fault(operator.at, format!("no word follows `{}`", operator.text))),
        }
    }

    /// What follows a function's name.
    fn function(&mut self) -> Step {
        let open = self.peek()?;
        if self.take("(")? && !self.take(")")? {
            // After `function NAME`, a subshell may be the body.
            let is_body = self.text[..open.at].split_whitespace().nth_back(1) == Some("function");
            return Err(if is_body { Stop::Unsure } else { unexpected(open) });
        }
        self.skip_newlines()?;
        let body = self.peek()?;
        match body.text {
            "{" | "(" | "[[" | "if" | "while" | "until" | "for" | "select" | "case" => {
                self.deeper(Self::command)
            }
            _ => Err(Stop::Fault(
                body.at,
                "a function's body must start with `{` and a blank".into(),
            )),
        }
    }

    /// Commands, and then one of `closers`, which it gives.
    fn block(&mut self, opener: Token, closers: &[&'static str]) -> Step<&'static str> {
        let has_command = self.list()?;
        let token = self.next()?;
        match closers.iter().find(|closer| **closer == token.text) {
            Some(closer) if has_command => Ok(closer),
            Some(closer) => {
                Err(Stop::Fault(token.at, format!("no command comes before `{closer}`")))
            }
            None => Err(lacks(opener, closers[0], token)),
        }
    }

    fn expect_word(&mut self, opener: Token) -> Step {
        let token = self.next()?;
        if token.kind == Kind::Word { Ok(()) } else { Err(lacks(opener, "word", token)) }
    }

    fn branches(&mut self, opener: Token) -> Step {
        loop {
            self.block(opener, &["then"])?;
            match self.block(opener, &["fi", "elif", "else"])? {
                "elif" => {}
                "else" => return self.block(opener, &["fi"]).map(drop),
                _ => return Ok(()),
            }
        }
    }

    /// Passes the rest of `((...))`, if the bracket that was just taken starts one.
    fn arithmetic(&mut self, open: Token) -> Step<bool> {
        if self.byte(0) != Some(b'(') {
            return Ok(false);
        }
        self.brackets(b'(', b')').map_err(|_| Stop::Unsure)?;
        let is_closed = self.byte(0) == Some(b')');
        self.at = if is_closed { self.at + 1 } else { open.at + 1 };
        Ok(is_closed)
    }

    fn for_loop(&mut self, opener: Token) -> Step {
        let name = self.next()?;
        if name.text == "(" && self.byte(0) == Some(b'(') {
            // Where these do not close, bash stops reading but reports no fault.
            if !self.arithmetic(name)? {
                return Err(Stop::Unsure);
            }
        } else if name.kind != Kind::Word {
            return Err(unexpected(name));
        }
        self.skip_newlines()?;
        if self.take("in")? {
            while self.peek()?.kind == Kind::Word {
                self.next()?;
            }
        }
        self.take(";")?;
        self.skip_newlines()?;
        let token = self.next()?;
        match token.text {
            "do" => self.block(opener, &["done"]).map(drop),
            "{" => self.block(token, &["}"]).map(drop),
            _ => Err(lacks(opener, "do", token)),
        }
    }

    fn case(&mut self, opener: Token) -> Step {
        self.expect_word(opener)?;
        self.skip_newlines()?;
        if !self.take("in")? {
            return Err(lacks(opener, "in", self.next()?));
        }
        loop {
            self.skip_newlines()?;
            if self.take("esac")? {
                return Ok(());
            }
            self.take("(")?;
            while self.peek()?.kind == Kind::Word {
                self.next()?;
                if !self.take("|")? {
                    break;
                }
            }
            if !self.take(")")? {
                return Err(lacks(opener, "esac", self.next()?));
            }
            self.list()?;
            let token = self.next()?;
            match token.text {
                ";;" | ";&" | ";;&" => {}
                "esac" => return Ok(()),
                _ => return Err(lacks(opener, "esac", token)),
            }
        }
    }

    /// `[[ ... ]]`, whose inside has a grammar of its own that is not judged.
    fn test(&mut self, opener: Token) -> Step {
        loop {
            let token = self.next()?;
            match token.text {
                "]]" => return Ok(()),
                "" => return Err(never_closed(opener.at, "`[[`")),
                "then" | "do" => return Err(lacks(opener, "]]", token)),
                "=~" if self.rest().iter().take_while(|&&it| it != b'\n').any(|&it| it == b'#') => {
                    return Err(Stop::Unsure);
                }
                _ => {}
            }
        }
    }
}

/// A word is not quoted, since a parameter's value may be in it.
fn unexpected(token: Token) -> Stop {
    let what = match token.kind {
        Kind::Word if !CLOSERS.contains(&token.text) => "this word".into(),
        Kind::Newline | Kind::End => "the end of the line".into(),
        _ => format!("`{}`", token.text),
    };
    Stop::Fault(token.at, format!("{what} cannot stand here"))
}

/// `found` stands where `opener` needs `wanted`.
fn lacks(opener: Token, wanted: &str, found: Token) -> Stop {
    match found.kind {
        Kind::End => Stop::Fault(opener.at, format!("this `{}` has no `{wanted}`", opener.text)),
        _ => match unexpected(found) {
            Stop::Fault(at, why) => {
                Stop::Fault(at, format!("{why}: `{}` still needs its `{wanted}`", opener.text))
            }
            unsure => unsure,
        },
    }
}

//! The nesting of a script's keywords. The parser proper can take exponential time, so this reads tokens.

use std::ops::Range;

use brush_parser::Token;

use super::tokens::is_among;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Kind {
    If,
    Loop,
    Case,
    /// Commands joined by `&&` or `||`.
    List,
    Function(String),
    Group,
}

/// Its ranges are of tokens.
#[derive(Debug)]
pub(super) struct Block {
    pub kind: Kind,
    pub whole: Range<usize>,
    /// The parts that decide which of the rest runs.
    pub conditions: Vec<Range<usize>>,
}

struct Open {
    block: Block,
    condition_start: Option<usize>,
    list_start: usize,
    /// The latest `&&` or `||` of the list that is being read.
    joint: Option<usize>,
}

impl Open {
    fn new(kind: Kind, at: usize) -> Self {
        let condition_start = matches!(kind, Kind::If | Kind::Loop | Kind::Case).then_some(at);
        let block = Block { kind, whole: at..at, conditions: Vec::new() };
        Self { block, condition_start, list_start: at + 1, joint: None }
    }

    fn end_list(&mut self, at: usize) -> Option<Block> {
        let start = std::mem::replace(&mut self.list_start, at + 1);
        let conditions = Vec::from_iter(Some(start..self.joint.take()?));
        Some(Block { kind: Kind::List, whole: start..at, conditions })
    }
}

/// Inner blocks come before those that hold them.
pub(super) fn blocks(tokens: &[Token]) -> Vec<Block> {
    let word = |at: usize| tokens.get(at).map_or("", Token::to_str);
    let (mut done, mut starts_command, mut function) = (Vec::new(), true, None);
    let mut open = vec![Open { list_start: 0, ..Open::new(Kind::Group, 0) }];
    for (at, token) in tokens.iter().enumerate() {
        let (text, is_operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        let (depth, before) = (open.len(), word(at.wrapping_sub(1)));
        let top = &mut open[depth - 1];
        let is_pattern = top.block.kind == Kind::Case && word(at + 1) == ")" && text != "esac";
        match text {
            "&&" | "||" => top.joint = Some(at),
            "\n" if ["&&", "||", "|"].contains(&before) => {}
            "\n" | ";" | "&" | ";;" => done.extend(top.end_list(at)),
            "(" if word(at + 1) == ")" => function = Some(before.to_owned()),
            ")" if before == "(" => {}
            ")" if top.block.kind == Kind::Case => top.list_start = at + 1,
            "in" if top.block.kind == Kind::Case => {
                top.block.conditions.extend(top.condition_start.take().map(|start| start..at));
            }
            "{" if word(at.wrapping_sub(2)) == "function" => {
                open.push(Open::new(Kind::Function(before.into()), at))
            }
            _ if is_pattern || !is_operator && !starts_command => {}
            "if" => open.push(Open::new(Kind::If, at)),
            "for" | "while" | "until" => open.push(Open::new(Kind::Loop, at)),
            "case" => open.push(Open::new(Kind::Case, at)),
            "{" | "(" => {
                open.push(Open::new(function.take().map_or(Kind::Group, Kind::Function), at))
            }
            "elif" => top.condition_start = Some(at),
            "then" | "do" | "else" => {
                top.block.conditions.extend(top.condition_start.take().map(|start| start..at));
                top.list_start = at + 1;
            }
            "fi" | "done" | "esac" | "}" | ")" if depth > 1 => {
                done.extend(top.end_list(at));
                done.extend(
                    open.pop().map(|it| Block { whole: it.block.whole.start..at + 1, ..it.block }),
                );
            }
            _ => {}
        }
        let is_redirect = is_operator && text.contains(['<', '>']);
        starts_command = is_operator && !is_redirect
            || starts_command
                && is_among(text, "if then elif else while until do { } fi done ! time");
    }
    done
}

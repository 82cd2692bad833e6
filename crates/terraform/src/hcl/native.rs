//! Reads HCL's own syntax, from hcl-edit's tree.

use hcl_edit::expr::{Expression, ObjectKey, TraversalOperator, UnaryOperator};
use hcl_edit::structure::Structure;
use hcl_edit::template::{Directive, Element, Strip};
use hcl_edit::{Span, parser};
use ros_model::Text;

use super::ast::{Accessor, Attribute, Block, Body, Comprehension, Expr, Form, Loop};
use super::file::File;
use super::literal::{self, Escapes, IN_A_DOCUMENT, IN_QUOTES, Token};
use super::problem::{Problem, Result, wrong};

pub(crate) fn body(file: &File) -> Result<Body> {
    let reader = Reader { file, escapes: None };
    Ok(reader.body(&reader.parsed(parser::parse_body)?))
}

pub(crate) fn expression(file: &File) -> Result<Expr> {
    let reader = Reader { file, escapes: None };
    Ok(reader.expr(&reader.parsed(parser::parse_expr)?, 0))
}

/// A file that is a template from its start to its end.
pub(crate) fn template(file: &File) -> Result<Expr> {
    Reader { file, escapes: None }.whole_template()
}

/// The same, for a string of JSON.
pub(super) fn template_in_json(file: &File) -> Result<Expr> {
    Reader { file, escapes: Some(IN_QUOTES) }.whole_template()
}

struct Reader<'a> {
    file: &'a File,
    /// Those of every literal, where the file itself stands between quotes.
    escapes: Option<Escapes>,
}

impl Reader<'_> {
    fn parsed<T>(&self, parse: fn(&str) -> Result<T, parser::Error>) -> Result<T> {
        parse(&self.file.text).map_err(|error| self.refusal(0, &error))
    }

    /// `error` is in the text from `start` on.
    fn refusal(&self, start: usize, error: &parser::Error) -> Problem {
        let (text, at) = (&self.file.text, start + error.location().offset());
        // For a mistake inside a here-document, hcl-edit may only say that the document has no end.
        let inside = text.get(at..).and_then(|it| parser::parse_template(it).err());
        if let Some(inner) =
            inside.filter(|_| start == 0 && at > 0 && error.message().contains("heredoc"))
        {
            return self.refusal(at, &inner);
        }
        let line = text
            .lines()
            .nth(text.bytes().take(at).filter(|&it| it == b'\n').count())
            .unwrap_or_default();
        let hint = match line.rfind("${").max(line.rfind("%{")).map(|open| &line[open..=open]) {
            Some(mark) => {
                format!(". If the {mark}{{ here is the script's own, write {mark}{mark}{{")
            }
            None => String::new(),
        };
        wrong(format!("not valid HCL: {}{hint}", error.message().replace('\n', "; ")))
            .at(self.file.at(at))
    }

    fn whole_template(&self) -> Result<Expr> {
        let at = self.file.at(0);
        let text = &self.file.text;
        let tokens = match text.contains("${") || text.contains("%{") {
            true => self.tokens(self.parsed(parser::parse_template)?.iter(), false),
            false => literal::read(self.file, 0..text.len(), false),
        };
        Ok(Expr { at, form: self.template(tokens, IN_A_DOCUMENT, false) })
    }

    fn start(&self, part: &impl Span, otherwise: usize) -> usize {
        part.span().map_or(otherwise, |span| span.start)
    }

    fn body(&self, parsed: &hcl_edit::structure::Body) -> Body {
        let mut body = Body::default();
        for structure in parsed {
            match structure {
                Structure::Attribute(it) => {
                    let start = self.start(&it.key, 0);
                    let (name, value) = (it.key.as_str().to_owned(), self.expr(&it.value, start));
                    body.attributes.push(Attribute { name, at: self.file.at(start), value });
                }
                Structure::Block(it) => body.blocks.push(Block {
                    kind: it.ident.as_str().into(),
                    labels: it.labels.iter().map(|label| label.as_str().to_owned()).collect(),
                    at: self.file.at(self.start(&it.ident, 0)),
                    end: it.span().map(|span| {
                        self.file.at(self.file.text[..span.end].rfind('}').unwrap_or(0))
                    }),
                    body: self.body(&it.body),
                    may_be_a_map: false,
                }),
            }
        }
        body
    }

    /// `near` stands for its offset in the file if hcl-edit has kept none.
    fn expr(&self, parsed: &Expression, near: usize) -> Expr {
        let start = self.start(parsed, near);
        let (at, inner) = (self.file.at(start), |it: &Expression| self.expr(it, start));
        let form = match parsed {
            Expression::Null(_) => Form::Null,
            Expression::Bool(it) => Form::Bool(**it),
            Expression::Number(it) => Form::Number(it.as_f64().unwrap_or_default()),
            Expression::String(it) => match parsed.span().filter(|span| self.is_in_quotes(span)) {
                Some(span) => {
                    let tokens = literal::read(self.file, span.start + 1..span.end - 1, true);
                    self.template(tokens, IN_QUOTES, false)
                }
                None => Expr::text(Text::computed(it.as_str(), at), at).form,
            },
            Expression::StringTemplate(it) => {
                self.template(self.tokens(it.iter(), true), IN_QUOTES, false)
            }
            Expression::HeredocTemplate(it) => {
                let head = self.file.text[..self.start(&it.template, start)].trim_end();
                let is_indented = head.trim_end_matches(it.delimiter.as_str()).ends_with('-');
                self.template(self.tokens(it.template.iter(), false), IN_A_DOCUMENT, is_indented)
            }
            Expression::Array(items) => Form::Tuple(items.iter().map(inner).collect()),
            Expression::Object(entries) => {
                Form::Object(Vec::from_iter(entries.iter().map(|(key, value)| {
                    let key = match key {
                        ObjectKey::Ident(name) => Expr::text(Text::computed(name.as_str(), at), at),
                        ObjectKey::Expression(key) => inner(key),
                    };
                    (key, inner(value.expr()))
                })))
            }
            Expression::Parenthesis(it) => return inner(it.inner()),
            Expression::Variable(name) => Form::Name(name.as_str().into()),
            Expression::Conditional(it) => {
                Form::If(Box::new([&it.cond_expr, &it.true_expr, &it.false_expr].map(inner)))
            }
            Expression::FuncCall(it) => {
                let words = it.name.namespace.iter().chain([&it.name.name]).map(|it| it.as_str());
                Form::Call {
                    name: Vec::from_iter(words).join("::"),
                    arguments: it.args.iter().map(inner).collect(),
                    expands_last: it.args.expand_final(),
                }
            }
            Expression::Traversal(it) => {
                let steps = it.operators.iter().map(|operator| match &**operator {
                    TraversalOperator::AttrSplat(_) => Accessor::AttributeSplat,
                    TraversalOperator::FullSplat(_) => Accessor::Splat,
                    TraversalOperator::GetAttr(name) => Accessor::Attribute(name.as_str().into()),
                    TraversalOperator::Index(index) => Accessor::Index(inner(index)),
                    TraversalOperator::LegacyIndex(index) => Accessor::Nth(**index as usize),
                });
                Form::Path(Box::new(inner(&it.expr)), steps.collect())
            }
            Expression::UnaryOp(it) => match *it.operator {
                UnaryOperator::Neg => Form::Negate(Box::new(inner(&it.expr))),
                UnaryOperator::Not => Form::Not(Box::new(inner(&it.expr))),
            },
            Expression::BinaryOp(it) => {
                Form::Binary(*it.operator, Box::new([&it.lhs_expr, &it.rhs_expr].map(inner)))
            }
            Expression::ForExpr(it) => Form::For(Box::new(Comprehension {
                head: Loop {
                    key: it.intro.key_var.as_ref().map(|it| it.as_str().into()),
                    value: it.intro.value_var.as_str().into(),
                    collection: inner(&it.intro.collection_expr),
                },
                key: it.key_expr.as_ref().map(inner),
                value: inner(&it.value_expr),
                condition: it.cond.as_ref().map(|it| inner(&it.expr)),
                groups: it.grouping,
            })),
        };
        Expr { at, form }
    }

    fn is_in_quotes(&self, span: &std::ops::Range<usize>) -> bool {
        let text = self.file.text.get(span.clone()).unwrap_or_default();
        text.len() > 1 && text.starts_with('"') && text.ends_with('"')
    }

    fn template(&self, tokens: Vec<Token>, escapes: Escapes, is_indented: bool) -> Form {
        Form::Template(literal::assemble(tokens, self.escapes.unwrap_or(escapes), is_indented))
    }

    fn tokens<'e>(
        &self,
        elements: impl Iterator<Item = &'e Element>,
        is_quoted: bool,
    ) -> Vec<Token> {
        let mut tokens = Vec::new();
        let marked = |token, strip: Strip| {
            let (before, after) = (strip.strip_start(), strip.strip_end());
            [before.then_some(Token::TrimBefore), Some(token), after.then_some(Token::TrimAfter)]
                .into_iter()
                .flatten()
        };
        for element in elements {
            let start = self.start(element, 0);
            match element {
                Element::Literal(it) => tokens.extend(literal::read(
                    self.file,
                    it.span().unwrap_or_default(),
                    is_quoted,
                )),
                Element::Interpolation(it) => {
                    tokens.extend(marked(Token::Value(self.expr(&it.expr, start)), it.strip))
                }
                Element::Directive(directive) => match &**directive {
                    Directive::If(it) => {
                        tokens.extend(marked(
                            Token::If(self.expr(&it.if_expr.cond_expr, start)),
                            it.if_expr.strip,
                        ));
                        tokens.extend(self.tokens(it.if_expr.template.iter(), is_quoted));
                        if let Some(other) = &it.else_expr {
                            tokens.extend(marked(Token::Else, other.strip));
                            tokens.extend(self.tokens(other.template.iter(), is_quoted));
                        }
                        tokens.extend(marked(Token::End, it.endif_expr.strip));
                    }
                    Directive::For(it) => {
                        let head = Loop {
                            key: it.for_expr.key_var.as_ref().map(|it| it.as_str().into()),
                            value: it.for_expr.value_var.as_str().into(),
                            collection: self.expr(&it.for_expr.collection_expr, start),
                        };
                        tokens.extend(marked(Token::For(head), it.for_expr.strip));
                        tokens.extend(self.tokens(it.for_expr.template.iter(), is_quoted));
                        tokens.extend(marked(Token::End, it.endfor_expr.strip));
                    }
                },
            }
        }
        tokens
    }
}

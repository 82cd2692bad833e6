//! Parsed HCL, the same for both of its syntaxes. Each `at` is an offset in the source.

use std::sync::Arc;

use ros_model::Text;

pub(crate) use hcl_edit::expr::BinaryOperator as Operator;

#[derive(Debug, Clone, Default)]
pub(crate) struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
pub(crate) struct Attribute {
    pub name: String,
    pub at: usize,
    pub value: Expr,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Block {
    pub kind: String,
    pub labels: Vec<String>,
    pub at: usize,
    /// That of its closing brace, in HCL's own syntax.
    pub end: Option<usize>,
    pub body: Body,
    /// It is an object in JSON, where only a provider could tell a block from a map.
    pub may_be_a_map: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Expr {
    pub at: usize,
    pub form: Form,
}

#[derive(Debug, Clone)]
pub(crate) enum Form {
    Null,
    Bool(bool),
    Number(f64),
    Template(Vec<Part>),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Name(String),
    /// A declaration by its whole name, for dialects whose names are not paths.
    Declared(String),
    Path(Box<Expr>, Vec<Accessor>),
    Call {
        name: String,
        arguments: Vec<Expr>,
        expands_last: bool,
    },
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    For(Box<Comprehension>),
}

#[derive(Debug, Clone)]
pub(crate) enum Accessor {
    Attribute(String),
    Index(Expr),
    /// `.0`
    Nth(usize),
    /// `[*]`, which applies all the steps after it to each item.
    Splat,
    /// `.*`, which stops at the first `[`.
    AttributeSplat,
}

#[derive(Debug, Clone)]
pub(crate) enum Part {
    Literal(Arc<Text>),
    Value(Expr),
    If(Expr, Vec<Part>, Vec<Part>),
    For(Loop, Vec<Part>),
}

#[derive(Debug, Clone)]
pub(crate) struct Loop {
    pub key: Option<String>,
    pub value: String,
    pub collection: Expr,
}

#[derive(Debug, Clone)]
pub(crate) struct Comprehension {
    pub head: Loop,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub groups: bool,
}

impl Body {
    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|it| it.name == name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|it| &it.value)
    }

    /// The text of an attribute, if it is a string with nothing put in.
    pub(crate) fn literal(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_literal()
    }

    pub(crate) fn blocks<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |it| it.kind == kind)
    }

    /// The attribute at a path such as `timeouts.create`, through the first block of each kind.
    pub(crate) fn find(&self, path: &str) -> Option<&Attribute> {
        match path.split_once('.') {
            Some((kind, rest)) => self.blocks(kind).next()?.body.find(rest),
            None => self.attribute(path),
        }
    }

    /// Calls `visit` on every expression in it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.attributes.iter().for_each(|it| it.value.walk(visit));
        self.blocks.iter().for_each(|it| it.body.walk(visit));
    }
}

impl Loop {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.key.as_deref().into_iter().chain([&*self.value])
    }
}

impl Expr {
    pub(crate) fn text(text: Text, at: usize) -> Self {
        Self { at, form: Form::Template(vec![Part::Literal(Arc::new(text))]) }
    }

    /// Its text, if it is a string with nothing put in.
    pub(crate) fn as_literal(&self) -> Option<&str> {
        match &self.form {
            Form::Template(parts) => match &parts[..] {
                [] => Some(""),
                [Part::Literal(text)] => Some(text.as_str()),
                _ => None,
            },
            _ => None,
        }
    }

    /// The words that it starts with, such as `var` and `name` for `var.name[0]`.
    pub(crate) fn words(&self) -> Vec<&str> {
        match &self.form {
            Form::Name(name) | Form::Declared(name) => vec![name],
            Form::Path(root, steps) if matches!(root.form, Form::Name(_)) => {
                let rest = steps.iter().map_while(|step| match step {
                    Accessor::Attribute(name) => Some(name.as_str()),
                    Accessor::Index(index) => index.as_literal(),
                    _ => None,
                });
                root.words().into_iter().chain(rest).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on itself and on every expression in it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.children(&mut Vec::new(), &mut |child, _| child.walk(visit));
    }

    /// Calls `visit` on each expression that starts with a name which neither a loop nor `bound` gives.
    pub(crate) fn references<'a>(
        &'a self,
        bound: &mut Vec<&'a str>,
        visit: &mut impl FnMut(&'a Expr),
    ) {
        let is_declared = matches!(self.form, Form::Declared(_));
        if self.words().first().is_some_and(|first| is_declared || !bound.contains(first)) {
            visit(self);
        }
        self.children(bound, &mut |child, bound| child.references(bound, visit));
    }

    /// Each child, with the names that loops give it added to `bound`. The name that a path starts with is none.
    fn children<'a>(&'a self, bound: &mut Vec<&'a str>, visit: &mut Visit<'a, '_>) {
        match &self.form {
            Form::Null | Form::Bool(_) | Form::Number(_) | Form::Name(_) | Form::Declared(_) => {}
            Form::Template(parts) => parts_children(parts, bound, visit),
            Form::Tuple(items) | Form::Call { arguments: items, .. } => {
                items.iter().for_each(|it| visit(it, bound));
            }
            Form::Object(entries) => {
                entries.iter().flat_map(|(a, b)| [a, b]).for_each(|it| visit(it, bound))
            }
            Form::Path(root, steps) => {
                if !matches!(root.form, Form::Name(_)) {
                    visit(root, bound);
                }
                for step in steps {
                    if let Accessor::Index(index) = step {
                        visit(index, bound);
                    }
                }
            }
            Form::Not(inner) | Form::Negate(inner) => visit(inner, bound),
            Form::Binary(_, both) => both.iter().for_each(|it| visit(it, bound)),
            Form::If(all) => all.iter().for_each(|it| visit(it, bound)),
            Form::For(it) => {
                visit(&it.head.collection, bound);
                let outer = bound.len();
                bound.extend(it.head.names());
                it.key
                    .iter()
                    .chain(&it.condition)
                    .chain([&it.value])
                    .for_each(|it| visit(it, bound));
                bound.truncate(outer);
            }
        }
    }
}

type Visit<'a, 'f> = dyn FnMut(&'a Expr, &mut Vec<&'a str>) + 'f;

fn parts_children<'a>(parts: &'a [Part], bound: &mut Vec<&'a str>, visit: &mut Visit<'a, '_>) {
    for part in parts {
        match part {
            Part::Literal(_) => {}
            Part::Value(value) => visit(value, bound),
            Part::If(condition, yes, no) => {
                visit(condition, bound);
                [yes, no].into_iter().for_each(|arm| parts_children(arm, bound, visit));
            }
            Part::For(head, body) => {
                visit(&head.collection, bound);
                let outer = bound.len();
                bound.extend(head.names());
                parts_children(body, bound, visit);
                bound.truncate(outer);
            }
        }
    }
}

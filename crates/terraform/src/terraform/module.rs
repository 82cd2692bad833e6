//! What the files of one folder declare.

use indexmap::IndexMap;
use ros_model::spelling::suggestion;

use super::variable::Variable;
use crate::hcl::ast::{Attribute, Block, Body, Expr, Form};
use crate::hcl::eval::Budget;
use crate::hcl::problem::{Result, wrong};

/// What Terraform itself reads in a resource, and no provider.
pub(super) const META: [&str; 8] = [
    "count",
    "for_each",
    "depends_on",
    "provider",
    "providers",
    "lifecycle",
    "provisioner",
    "connection",
];

#[derive(Default)]
pub(crate) struct Module {
    /// Empty for the root.
    pub folder: String,
    pub variables: IndexMap<String, Variable>,
    pub locals: IndexMap<String, Attribute>,
    /// By the name that expressions have for each: `TYPE.NAME`, `data.TYPE.NAME` or `module.NAME`.
    pub declarations: IndexMap<String, Declaration>,
    pub outputs: IndexMap<String, Body>,
    /// Its `terraform` and `provider` blocks.
    pub settings: Vec<Block>,
}

pub(crate) struct Declaration {
    pub mode: Mode,
    pub r#type: String,
    pub block: Block,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Resource,
    Data,
    Module,
}

/// What a name stands for, by its index in its module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Named {
    Variable(usize),
    Local(usize),
    Declaration(usize),
    Output(usize),
}

impl Module {
    pub(super) fn add(&mut self, file: Body, budget: &Budget) -> Result<()> {
        if let Some(stray) = file.attributes.first() {
            return Err(wrong(format!("{} stands outside any block", stray.name)).at(stray.at));
        }
        for block in file.blocks {
            let at = block.at;
            let twice = |name: &str| Err(wrong(format!("{name} is declared twice")).at(at));
            let labels = block.labels.clone();
            let (mode, r#type, name) = match (block.kind.as_str(), &labels[..]) {
                ("resource", [r#type, name]) => {
                    (Mode::Resource, r#type.as_str(), format!("{type}.{name}"))
                }
                (kind @ ("data" | "ephemeral"), [r#type, name]) => {
                    (Mode::Data, r#type.as_str(), format!("{kind}.{type}.{name}"))
                }
                ("module", [name]) => (Mode::Module, "module", format!("module.{name}")),
                ("variable", [name]) => {
                    match self.variables.insert(name.clone(), Variable::read(&block, budget)?) {
                        Some(_) => return twice(&format!("the variable {name}")),
                        None => continue,
                    }
                }
                ("output", [name]) if block.body.get("value").is_none() => {
                    return Err(wrong(format!("the output {name} has no value")).at(at));
                }
                ("output", [name]) => match self.outputs.insert(name.clone(), block.body) {
                    Some(_) => return twice(&format!("the output {name}")),
                    None => continue,
                },
                ("locals", []) => {
                    for local in block.body.attributes {
                        let at = local.at;
                        if let Some(first) = self.locals.insert(local.name.clone(), local) {
                            return Err(wrong(format!(
                                "the local {} is declared twice",
                                first.name
                            ))
                            .at(at));
                        }
                    }
                    continue;
                }
                ("terraform", []) | ("provider", [_]) => {
                    self.settings.push(block);
                    continue;
                }
                // These change no new stack.
                ("moved" | "removed" | "import" | "check", _) => continue,
                (kind, _) => return Err(unknown_block(kind).at(at)),
            };
            if name.contains(['/', '[']) || name.contains(char::is_whitespace) {
                return Err(wrong("a name may hold only letters, digits, `_` and `-`").at(at));
            }
            if self
                .declarations
                .insert(name.clone(), Declaration { mode, r#type: r#type.into(), block })
                .is_some()
            {
                return twice(&name);
            }
        }
        Ok(())
    }

    /// What the first of `words` name, and how many of them do. `None` for a name that Terraform itself gives.
    pub(super) fn resolve(&self, words: &[&str]) -> Result<Option<(Named, usize)>> {
        let missing = |what: &str, name: &str, known: &mut dyn Iterator<Item = &String>| {
            wrong(format!(
                "{what}{name} is not declared{}",
                suggestion(name, known.map(String::as_str))
            ))
        };
        let length = match *words {
            ["var", name, ..] => {
                let found =
                    self.variables.get_index_of(name).map(|it| Some((Named::Variable(it), 2)));
                return found
                    .ok_or_else(|| missing("the variable ", name, &mut self.variables.keys()));
            }
            ["local", name, ..] => {
                let found = self.locals.get_index_of(name).map(|it| Some((Named::Local(it), 2)));
                return found.ok_or_else(|| missing("the local ", name, &mut self.locals.keys()));
            }
            ["count" | "each" | "path" | "terraform" | "tofu", _, ..] => return Ok(None),
            ["data" | "ephemeral", _, _, ..] => 3,
            _ => words.len().min(2),
        };
        let name = words[..length].join(".");
        match self.declarations.get_index_of(&name) {
            Some(index) => Ok(Some((Named::Declaration(index), length))),
            None if length == 1 && self.declarations.keys().all(|it| it.contains('.')) => {
                Err(wrong(format!(
                    "{name} is not declared; if the shell is to read it, write $${{{name}}}"
                )))
            }
            None => Err(missing("", &name, &mut self.declarations.keys())),
        }
    }
}

fn unknown_block(kind: &str) -> crate::hcl::problem::Problem {
    let labels = [
        ("resource", 2),
        ("data", 2),
        ("module", 1),
        ("variable", 1),
        ("output", 1),
        ("provider", 1),
        ("locals", 0),
        ("terraform", 0),
    ];
    wrong(match labels.iter().find(|it| it.0 == kind) {
        Some((_, count)) => {
            format!("a {kind} block needs {}", ros_model::text::count(*count, "label"))
        }
        None => format!("{kind} is no kind of block{}", suggestion(kind, labels.map(|it| it.0))),
    })
}

impl Declaration {
    pub(super) fn body(&self) -> &Body {
        &self.block.body
    }

    /// Whether it has one that runs when the resource is created.
    pub(super) fn has_a_provisioner(&self) -> bool {
        let is_for_destroy = |it: &Expr| {
            it.as_literal() == Some("destroy")
                || matches!(&it.form, Form::Name(it) if it == "destroy")
        };
        self.body().blocks("provisioner").any(|it| !it.body.get("when").is_some_and(is_for_destroy))
    }
}

/// The kind of block that `block` stands for, which is its label if it is dynamic.
pub(super) fn kind_of(block: &Block) -> &str {
    block.labels.first().filter(|_| block.kind == "dynamic").unwrap_or(&block.kind)
}

/// The name that a dynamic block has for each item.
pub(super) fn iterator_of(block: &Block) -> &str {
    block.body.get("iterator").and_then(|it| it.words().first().copied()).unwrap_or(kind_of(block))
}

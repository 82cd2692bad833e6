//! Reads a blueprint of Huawei's AOS into the declarations of a configuration, which then evaluates it.
//!
//! We have only its documentation to go by.

use std::sync::Arc;

use ros_model::{Error, ErrorKind, Source, Text};
use ros_yaml::{Entry, Kind, Node};

use crate::hcl::ast::{Accessor, Attribute, Block, Body, Expr, Form, Operator};
use crate::hcl::file::File;
use crate::hcl::problem::{Result, wrong};
use crate::hcl::types::Type;
use crate::hcl::value::Value;
use crate::terraform::module::{Declaration, Mode, Module};
use crate::terraform::{Configuration, Service, Variable};

pub(crate) const VERSION_KEY: &str = "tosca_definitions_version";
/// How both of its versions end.
pub(crate) const VERSION: &str = "cloud_tosca_version_1_0";

const SUPPLIED: [&str; 5] = ["Region", "StackName", "ProjectId", "DomainId", "UserId"];

pub(crate) fn read(source: Source) -> Result<Configuration, Error> {
    let root = source.tree(ros_yaml::standard_tags)?;
    if root.get("node_templates").and_then(Node::as_map).is_none() {
        return Err(source.error(
            ErrorKind::InvalidSchema,
            root.at,
            "a blueprint needs a map of node_templates",
        ));
    }
    let module = Reader { source: &source }.module(&root).map_err(|it| it.into_error(&source))?;
    Ok(Configuration::of_module(Arc::new(source), module, Service::Aos))
}

struct Reader<'a> {
    source: &'a Source,
}

impl Reader<'_> {
    fn module(&self, root: &Node) -> Result<Module> {
        let (mut module, section) =
            (Module::default(), |name| root.get(name).into_iter().flat_map(Node::entries));
        for (name, entry) in section("inputs") {
            module.variables.insert(name.into(), self.input(name, entry)?);
        }
        let mut read = Vec::new();
        root.walk(&mut |it| {
            read.extend(it.get("get_input").and_then(|it| it.items().first()?.as_str()))
        });
        let supplied = SUPPLIED
            .map(|it| format!("HuaweiCloud.{it}"))
            .into_iter()
            .filter(|it| read.contains(&it.as_str()));
        module.variables.extend(supplied.map(|name| (name, Variable::default())));
        for (section_name, prefix) in [("mappings", "mapping"), ("conditions", "condition")] {
            for (name, entry) in section(section_name) {
                let local = self.attribute(&format!("{prefix} {name}"), entry)?;
                module.locals.insert(local.name.clone(), local);
            }
        }
        for (name, entry) in section("node_templates") {
            module.declarations.insert(name.into(), self.node(name, entry)?);
        }
        for (name, Entry { value, at, .. }) in section("outputs") {
            value
                .entry("value")
                .ok_or_else(|| wrong(format!("the output {name} has no value")).at(*at))?;
            module.outputs.insert(name.into(), self.body(Some(value))?);
        }
        Ok(module)
    }

    fn input(&self, name: &str, Entry { at, value: input, .. }: &Entry) -> Result<Variable> {
        let r#type = match input.get("type").and_then(Node::as_str) {
            Some("integer" | "float") => Type::Number,
            Some("boolean") => Type::Bool,
            _ => Type::Any,
        };
        let (own, mut validations) = (|| named("var", name, *at), Vec::new());
        for (rule, entry) in
            input.get("constraints").iter().flat_map(|it| it.items()).flat_map(Node::entries)
        {
            let (bound, at) = (self.expr(&entry.value, "")?, entry.at);
            let length = || call("length", vec![own()], at);
            let condition = match rule {
                "valid_values" => call("contains", vec![bound, own()], at),
                "regex" => call("can", vec![call("regex", vec![bound, own()], at)], at),
                "equal" => binary(Operator::Eq, own(), bound),
                "greater_than" => binary(Operator::Greater, own(), bound),
                "greater_or_equal" => binary(Operator::GreaterEq, own(), bound),
                "less_than" => binary(Operator::Less, own(), bound),
                "less_or_equal" => binary(Operator::LessEq, own(), bound),
                "min_length" => binary(Operator::GreaterEq, length(), bound),
                "max_length" => binary(Operator::LessEq, length(), bound),
                "in_range" => {
                    let end = |nth| path(bound.clone(), vec![Accessor::Nth(nth)]);
                    binary(
                        Operator::And,
                        binary(Operator::GreaterEq, own(), end(0)),
                        binary(Operator::LessEq, own(), end(1)),
                    )
                }
                _ => continue,
            };
            validations.push((condition, rule.to_owned()));
        }
        let default =
            input.get("default").map(|it| Value::from_json(&it.to_json(), it.at)).transpose()?;
        let is_secret = input.get("invisible").is_some_and(|it| it.to_json() == true)
            || input.get("type").and_then(Node::as_str) == Some("password");
        Ok(Variable { at: *at, r#type, default, is_secret, validations, ..Variable::default() })
    }

    fn node(&self, name: &str, Entry { at, value: node, .. }: &Entry) -> Result<Declaration> {
        let r#type = node.get("type").and_then(Node::as_str).filter(|_| !name.contains('/'));
        let r#type = r#type.ok_or_else(|| {
            wrong(format!("the node {name} needs a type, and a name with no /")).at(*at)
        })?;
        let block =
            |kind: &str, body| Block { kind: kind.into(), at: *at, body, ..Block::default() };
        let mut body = self.body(node.get("properties"))?;
        let roles =
            node.get("requirements").into_iter().flat_map(Node::items).flat_map(Node::entries);
        let required = roles
            .map(|(_, it)| declared(it.value.get("node").unwrap_or(&it.value)))
            .collect::<Result<_>>()?;
        body.attributes.push(Attribute {
            name: "depends_on".into(),
            at: *at,
            value: Expr { at: *at, form: Form::Tuple(required) },
        });
        if let Some(holds) = node.get("condition") {
            let enabled =
                Attribute { name: "enabled".into(), at: holds.at, value: self.condition(holds)? };
            body.blocks
                .push(block("lifecycle", Body { attributes: vec![enabled], blocks: Vec::new() }));
        }
        Ok(Declaration {
            mode: Mode::Resource,
            r#type: r#type.into(),
            block: block("resource", body),
        })
    }

    fn body(&self, map: Option<&Node>) -> Result<Body> {
        let attributes = map
            .into_iter()
            .flat_map(Node::entries)
            .map(|(name, entry)| self.attribute(name, entry));
        Ok(Body { attributes: attributes.collect::<Result<_>>()?, blocks: Vec::new() })
    }

    fn attribute(&self, name: &str, entry: &Entry) -> Result<Attribute> {
        Ok(Attribute { name: name.into(), at: entry.at, value: self.expr(&entry.value, name)? })
    }

    /// The name of a condition, or a function.
    fn condition(&self, node: &Node) -> Result<Expr> {
        node.as_str().map_or_else(
            || self.expr(node, ""),
            |name| Ok(named("local", &format!("condition {name}"), node.at)),
        )
    }

    /// `key` is that of the property that it is the value of.
    fn expr(&self, node: &Node, key: &str) -> Result<Expr> {
        let form = match &node.kind {
            Kind::Null => Form::Null,
            Kind::Bool(it) => Form::Bool(*it),
            Kind::Number(it) => Form::Number(it.as_f64().unwrap_or_default()),
            Kind::Text(_) => {
                return Ok(Expr::text(
                    File::of_scalar(node, self.source).expect("it is text").literal(&[]),
                    node.at,
                ));
            }
            Kind::List(items) => {
                Form::Tuple(items.iter().map(|it| self.expr(it, key)).collect::<Result<_>>()?)
            }
            Kind::Map(map) => {
                let only = map.first().filter(|_| map.len() == 1);
                if let Some(function) =
                    only.map(|(name, it)| self.function(name, it, key)).transpose()?.flatten()
                {
                    return Ok(function);
                }
                let entry = |(name, it): (&str, &Entry)| {
                    Ok((text(name, it.at), self.expr(&it.value, name)?))
                };
                Form::Object(node.entries().map(entry).collect::<Result<_>>()?)
            }
        };
        Ok(Expr { at: node.at, form })
    }

    /// `None` if `name` is no function.
    fn function(
        &self,
        name: &str,
        Entry { at, value, .. }: &Entry,
        key: &str,
    ) -> Result<Option<Expr>> {
        let (at, expr) = (*at, |it: &Node| self.expr(it, key));
        let refuse = || wrong(format!("{name} does not take these arguments")).at(at);
        let steps = |keys: &[Node]| {
            keys.iter().map(|it| expr(it).map(Accessor::Index)).collect::<Result<Vec<_>>>()
        };
        let each = |operator, all: &[Node]| {
            let all = all.iter().map(|it| self.condition(it)).collect::<Result<Vec<_>>>()?;
            all.into_iter().reduce(|a, b| binary(operator, a, b)).ok_or_else(refuse)
        };
        Ok(Some(match (name, value.items()) {
            ("get_input", [input]) => named("var", input.as_str().ok_or_else(refuse)?, at),
            ("get_attribute", [node, keys @ ..]) if !keys.is_empty() => {
                path(declared(node)?, steps(keys)?)
            }
            ("get_reference", [node]) => {
                let attribute =
                    if key.to_lowercase().ends_with("name") { "refName" } else { "refID" };
                path(declared(node)?, vec![Accessor::Attribute(attribute.into())])
            }
            ("get_in_map", [map, keys @ ..]) => path(
                named("local", &format!("mapping {}", map.as_str().ok_or_else(refuse)?), at),
                steps(keys)?,
            ),
            ("split", [separator, whole]) => {
                call("split", vec![expr(separator)?, expr(whole)?], at)
            }
            ("select", [nth, list]) => path(expr(list)?, steps(std::slice::from_ref(nth))?),
            ("get_list_length", _) => call("length", vec![expr(value)?], at),
            ("base64_encode", [plain]) => call("base64encode", vec![expr(plain)?], at),
            ("concat", _) => call("join", vec![text("", at), expr(value)?], at),
            ("replace", [whole, names]) if names.as_map().is_some_and(|it| it.len() <= 100) => {
                names.entries().try_fold(expr(whole)?, |whole, (name, it)| {
                    Ok(call(
                        "replace",
                        vec![whole, text(&format!("${{{name}}}"), at), expr(&it.value)?],
                        at,
                    ))
                })?
            }
            ("cond_eq", [a, b]) => binary(
                Operator::Eq,
                call("tostring", vec![expr(a)?], at),
                call("tostring", vec![expr(b)?], at),
            ),
            ("cond_not", [inner]) => Expr { at, form: Form::Not(Box::new(self.condition(inner)?)) },
            ("cond_and", all) if all.len() <= 100 => each(Operator::And, all)?,
            ("cond_or", all) if all.len() <= 100 => each(Operator::Or, all)?,
            ("cond_if", [holds, yes, no]) => Expr {
                at,
                form: Form::If(Box::new([self.condition(holds)?, expr(yes)?, expr(no)?])),
            },
            _ if name.starts_with("get_")
                || name.starts_with("cond_")
                || ["split", "select", "base64_encode", "replace"].contains(&name) =>
            {
                return Err(refuse());
            }
            _ => return Ok(None),
        }))
    }
}

fn text(text: &str, at: usize) -> Expr {
    Expr::text(Text::computed(text, at), at)
}

fn named(root: &str, name: &str, at: usize) -> Expr {
    path(Expr { at, form: Form::Name(root.into()) }, vec![Accessor::Attribute(name.into())])
}

fn declared(node: &Node) -> Result<Expr> {
    let name = node.as_str().ok_or_else(|| wrong("the name of a node is needed").at(node.at))?;
    Ok(Expr { at: node.at, form: Form::Declared(name.into()) })
}

fn path(root: Expr, steps: Vec<Accessor>) -> Expr {
    Expr { at: root.at, form: Form::Path(Box::new(root), steps) }
}

fn call(name: &str, arguments: Vec<Expr>, at: usize) -> Expr {
    Expr { at, form: Form::Call { name: name.into(), arguments, expands_last: false } }
}

fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
    Expr { at: left.at, form: Form::Binary(operator, Box::new([left, right])) }
}

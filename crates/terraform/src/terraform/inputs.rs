//! Gives each variable of the root module a value: the one given, the default, or one made up.

use itertools::Itertools;
use ros_model::spelling::suggestion;
use ros_model::{Binding, Error, ErrorKind, Inputs, Origin, Plausible};
use serde_json::{Value as Json, json};

use super::configuration::{Configuration, Service};
use super::variable::{Variable, constant};
use crate::hcl::ast::Form;
use crate::hcl::eval::Budget;
use crate::hcl::file::File;
use crate::hcl::native;
use crate::hcl::problem::{Class, Result, wrong};
use crate::hcl::types::Type;
use crate::hcl::value::Value;

/// The value of each variable, in their order.
pub(super) fn bind(
    configuration: &Configuration,
    inputs: &Inputs,
) -> Result<Vec<(Binding, Value)>, Error> {
    let (variables, source) = (&configuration.modules[0].variables, &configuration.source);
    let described = configuration.envelope().map_or(Ok(Vec::new()), |it| it.bindings(inputs))?;
    let is_unknown = |name: &&String| {
        !variables.contains_key(*name) && described.iter().all(|it| it.name != **name)
    };
    if let Some(name) = inputs.parameters.keys().find(is_unknown) {
        let hint = suggestion(name, variables.keys().map(String::as_str));
        return Err(Error::new(
            ErrorKind::UnknownUserParameter,
            format!("the template has no variable {name}{hint}"),
        ));
    }
    let binder = Binder { configuration, inputs, described, budget: Budget::default() };
    let bind = |(index, (name, variable)): (usize, (&String, &Variable))| {
        let refuse = |problem: crate::hcl::problem::Problem| {
            problem.of(&format!("the variable {name}")).at(variable.at).into_error(source)
        };
        let missing = || {
            source.error(
                ErrorKind::UserParameterMissing,
                variable.at,
                format!("the variable {name} has no value"),
            )
        };
        let (mut value, origin) =
            binder.choose(index, name, variable).map_err(refuse)?.ok_or_else(missing)?;
        let no_echo =
            variable.is_secret || binder.described.iter().any(|it| it.name == *name && it.no_echo);
        let json = value.to_json().map_err(refuse)?;
        if no_echo {
            // What counts as written in the template may be quoted in a finding.
            value = Value::from_json(&json, variable.at)
                .and_then(|it| variable.r#type.convert(&it))
                .map_err(refuse)?;
        }
        Ok((Binding { name: name.clone(), value: json, no_echo, origin }, value))
    };
    variables.iter().enumerate().map(bind).collect()
}

struct Binder<'a> {
    configuration: &'a Configuration,
    inputs: &'a Inputs,
    /// The values of the Parameters that a ROS template has for the variables.
    described: Vec<Binding>,
    budget: Budget,
}

impl Binder<'_> {
    fn choose(
        &self,
        index: usize,
        name: &str,
        variable: &Variable,
    ) -> Result<Option<(Value, Origin)>> {
        let accept = |value: Value| variable.accept(name, &value, &self.budget);
        let given = |json: &Json| accept(self.typed(json, variable)?);
        let described = self.described.iter().find(|it| it.name == name && !it.value.is_null());
        let in_a_file = self.configuration.values.iter().rfind(|it| it.name == name);
        let chosen =
            match (described, self.inputs.parameters.get(name), in_a_file, self.supplied(name)) {
                (Some(it), ..) if it.origin == Origin::Invented => {
                    given(&it.value).ok().map(|value| (value, it.origin))
                }
                (Some(it), ..) => Some((given(&it.value)?, it.origin)),
                (_, Some(json), ..) => Some((given(json)?, Origin::Given)),
                (.., Some(it), _) => Some((
                    constant(&it.value, &self.budget)
                        .and_then(accept)
                        .map_err(|problem| problem.at(it.at))?,
                    Origin::Given,
                )),
                (.., Some(text)) => Some((Value::text(text, variable.at), Origin::Default)),
                _ => None,
            };
        if chosen.is_some() {
            return Ok(chosen);
        }
        // In a console, an empty default that cannot be used is a field to fill in.
        let is_blank = matches!(&variable.default, Some(Value::Text(it)) if it.as_str().is_empty());
        match variable.default.clone().map(accept) {
            Some(Ok(_))
                if is_blank
                    && self.inputs.invent
                    && variable.is_secret
                    && variable.refuses_null => {}
            Some(Err(problem))
                if is_blank && self.inputs.invent && problem.class == Class::Wrong => {}
            Some(default) => return Ok(Some((default?, Origin::Default))),
            None if !self.inputs.invent => return Ok(None),
            None => {}
        }
        Ok(Some((self.invent(index, name, variable)?, Origin::Invented)))
    }

    /// As with `terraform -var`, text for a list, a map or an object is an expression.
    fn typed(&self, json: &Json, variable: &Variable) -> Result<Value> {
        let Some(text) = json.as_str().filter(|_| !variable.r#type.is_primitive()) else {
            return Value::from_json(json, variable.at);
        };
        let parsed = native::expression(&File::computed(text, variable.at))
            .and_then(|it| constant(&it, &self.budget));
        parsed.map_err(|_| wrong(r#"it takes an expression, such as ["a", "b"] or {a = 1}"#))
    }

    /// What the service itself gives a variable of this name.
    fn supplied(&self, name: &str) -> Option<String> {
        let prefix = match self.configuration.service {
            Service::Ros(_) => "ALIYUN__",
            Service::Aos => "HuaweiCloud.",
            _ => return None,
        };
        Some(match name.strip_prefix(prefix)? {
            "Region" => self.inputs.region().into(),
            "StackName" => self.inputs.stack_name.clone(),
            "StackId" => self.inputs.stack_id.clone(),
            "AccountId" | "TenantId" => ros_model::account_id(self.inputs.seed),
            other => Plausible { seed: self.inputs.seed, region: "", owner: name, kind: "" }
                .scalar(other),
        })
    }

    /// The likeliest value that its validation takes. If it takes none that we can find, the likeliest of all.
    fn invent(&self, index: usize, name: &str, variable: &Variable) -> Result<Value> {
        let (mut written, mut patterns) = (Vec::new(), Vec::new());
        for (condition, _) in &variable.validations {
            condition.walk(&mut |expr| match &expr.form {
                Form::Call { name, arguments, .. } if name.starts_with("regex") => {
                    patterns.extend(arguments.first().and_then(|it| it.as_literal()));
                }
                Form::Number(it) => written.extend([*it, it + 1.0].map(Json::from)),
                _ => written.extend(expr.as_literal().map(Json::from)),
            });
        }
        // ROS reads a description that is JSON as the variable's entry in Parameters.
        let described = serde_json::from_str(&variable.description)
            .ok()
            .filter(Json::is_object)
            .unwrap_or(json!({}));
        let made = |pattern: Option<&str>, length: usize| {
            let mut declaration = described.clone();
            declaration["NoEcho"] = variable.is_secret.into();
            for (key, value) in [
                ("AllowedPattern", pattern.map(Json::from)),
                ("MinLength", (length > 0).then(|| length.into())),
            ] {
                value.into_iter().for_each(|value| declaration[key] = value);
            }
            self.example(index, name, &variable.r#type, declaration)
        };
        let likeliest = made(None, 0);
        written.retain(|it| !patterns.iter().any(|pattern| it == pattern));
        let tried = patterns.iter().take(3).map(|it| Some(*it)).chain([None]);
        let fitted =
            tried.cartesian_product([0, 16, 32]).map(|(pattern, length)| made(pattern, length));
        let in_a_list = written.iter().map(|it| json!([it]));
        for candidate in
            [likeliest.clone()].into_iter().chain(written.clone()).chain(in_a_list).chain(fitted)
        {
            match variable.accept(name, &Value::from_json(&candidate, variable.at)?, &self.budget) {
                Err(problem) if problem.class != Class::TooLarge => {}
                accepted => return accepted,
            }
        }
        variable.r#type.convert(&Value::from_json(&likeliest, variable.at)?)
    }

    /// A value of some type that suits `name`. `declaration` is that of a parameter of ROS.
    fn example(&self, index: usize, name: &str, r#type: &Type, mut declaration: Json) -> Json {
        let inner = |name: &str, r#type: &Type| self.example(index, name, r#type, json!({}));
        declaration["Type"] = match r#type {
            Type::Bool => return true.into(),
            Type::List(_, item) => return json!([inner(name.trim_end_matches('s'), item)]),
            Type::Map(item) => return json!({"key": inner(name, item)}),
            Type::Tuple(items) => return items.iter().map(|it| inner(name, it)).collect(),
            Type::Object(all) => {
                return all
                    .iter()
                    .filter(|it| it.2.is_none())
                    .map(|(name, it, _)| (name, inner(name, it)))
                    .collect();
            }
            Type::Number => "Number".into(),
            Type::String | Type::Any => "String".into(),
        };
        let pascal = |name: &str| {
            String::from_iter(name.split(['_', '-']).map(|word| {
                let (first, rest) = word.split_at(word.ceil_char_boundary(1).min(word.len()));
                first.to_uppercase() + rest
            }))
        };
        // The earlier zones and subnets are listed too, so that this one differs from them.
        let earlier = self.configuration.modules[0]
            .variables
            .keys()
            .take(index)
            .filter(|it| it.contains("zone") || it.contains("cidr"));
        let earlier = Vec::from_iter(earlier.take(50).map(|it| format!("{it} ")));
        let (own, plain) = (pascal(name), json!({"Type": "String"}));
        let all = Vec::from_iter(
            earlier
                .iter()
                .map(|it| (it.as_str(), plain.clone()))
                .chain([(own.as_str(), declaration)]),
        );
        (self.configuration.invent)(&all, self.inputs).unwrap_or_else(|| "1".into())
    }
}

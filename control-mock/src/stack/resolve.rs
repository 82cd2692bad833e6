//! Ref and Fn::GetAtt of a stack's resources, and its outputs.

use std::cell::{Cell, RefCell};

use ros_template::spec::Spec;
use ros_template::{Error, Resolver};
use serde_json::{Map, Value};

use super::resource::path;
use super::{Resource, Stack, State};
use crate::ids;

/// A value rests on a command that is still running.
pub(super) struct NotYet;

pub(super) struct Evaluated {
    pub outcome: Result<(Map<String, Value>, Spec), Error>,
    pub borrowed: Vec<String>,
    /// Whether it read any made-up attribute.
    pub guessed: bool,
}

/// What one evaluation has come across.
#[derive(Default)]
struct Findings {
    not_yet: Cell<bool>,
    guessed: Cell<bool>,
    borrowed: RefCell<Vec<String>>,
}

struct Scope<'a> {
    stack: &'a Stack,
    path: &'a str,
    findings: &'a Findings,
}

impl Stack {
    /// The value of one of the top template's outputs.
    pub(crate) fn output(&self, name: &str) -> Result<Value, Error> {
        self.plan().output(name, &Scope { stack: self, path: "", findings: &Findings::default() })
    }

    /// The attributes that are really simulated, by name.
    pub(crate) fn attributes(&self, resource: &Resource) -> Map<String, Value> {
        match &resource.state {
            State::Handle(handle) => self.handle_attributes(handle),
            State::Wait(wait) => self.wait_attributes(wait),
            State::Servers(servers) => self.server_attributes(resource, servers),
            State::Invocation(invocation) => self.invocation_attributes(resource, invocation),
            State::Definition => {
                let kind = resource.r#type.rsplit("::").next().unwrap_or_default();
                let suffixes = if kind == "ScalingRule" { &["Id", "Ari"][..] } else { &["Id"] };
                let id = |suffix| (format!("{kind}{suffix}"), resource.physical_id.as_str().into());
                suffixes.iter().map(id).collect()
            }
            State::Placeholder | State::Nested => Map::new(),
        }
    }

    pub(super) fn evaluate(&self, resource: &Resource) -> Result<Evaluated, NotYet> {
        let findings = Findings::default();
        let scope = Scope { stack: self, path: &resource.scope, findings: &findings };
        let plan = &self.plans[&resource.scope];
        let outcome = plan
            .properties(&resource.name, &scope)
            .and_then(|properties| Ok((properties, plan.spec(&resource.name, &scope)?)));
        if findings.not_yet.get() {
            return Err(NotYet);
        }
        Ok(Evaluated {
            outcome,
            borrowed: findings.borrowed.take(),
            guessed: findings.guessed.get(),
        })
    }

    /// The typed properties of a resource that exists.
    pub(super) fn spec(&self, resource: &Resource) -> Option<Spec> {
        let scope = Scope { stack: self, path: &resource.scope, findings: &Findings::default() };
        self.plans.get(&resource.scope)?.spec(&resource.name, &scope).ok()
    }

    /// The Command, scaling group, configuration or rule whose physical id is `id`.
    pub(super) fn definition(&self, id: &str) -> Option<(&str, Spec)> {
        let mut definitions =
            self.resources.iter().filter(|(_, it)| matches!(it.state, State::Definition));
        let (path, resource) = definitions.find(|(_, resource)| resource.physical_id == id)?;
        Some((path, self.spec(resource)?))
    }

    pub(super) fn outputs_ready(&self, scope: &str) -> bool {
        let (plan, findings) = (&self.plans[scope], Findings::default());
        for output in plan.outputs() {
            // An output that cannot be evaluated does not fail a stack; its reader sees the error.
            let _ =
                plan.output(&output.name, &Scope { stack: self, path: scope, findings: &findings });
        }
        !findings.not_yet.get()
    }

    pub(super) fn physical_id(&self, resource: &Resource, state: &State) -> String {
        let path = path(&resource.scope, &resource.name);
        match state {
            State::Handle(_) | State::Wait(_) => String::new(),
            State::Servers(servers) if !servers.hosts.is_empty() => servers.hosts[0].clone(),
            State::Invocation(_) => self.invoke_id(&path),
            State::Nested => ids::derived_uuid(&[&self.identity.id, &path]),
            _ => match self.plans[&resource.scope].placeholder(&resource.name, None) {
                Value::String(id) => id,
                other => other.to_string(),
            },
        }
    }
}

impl Scope<'_> {
    fn made_up(&self, resource: &str, attribute: Option<&str>) -> Value {
        self.stack.plans[self.path].placeholder(resource, attribute)
    }

    fn borrow(&self, source: String) {
        let mut borrowed = self.findings.borrowed.borrow_mut();
        if !borrowed.contains(&source) {
            borrowed.push(source);
        }
    }
}

impl Resolver for Scope<'_> {
    fn reference(&self, name: &str) -> Value {
        let path = path(self.path, name);
        match self.stack.resources.get(&path) {
            Some(Resource { state: State::Handle(_) | State::Wait(_), .. }) => path.into(),
            None | Some(Resource { state: State::Placeholder, .. }) => self.made_up(name, None),
            Some(resource) => resource.physical_id.as_str().into(),
        }
    }

    fn attribute(&self, name: &str, attribute: &str) -> Result<Value, String> {
        let path = path(self.path, name);
        let resource = self.stack.resources.get(&path).filter(|it| it.status.is_some());
        let resource = resource.ok_or_else(|| format!("{path} has not been created"))?;
        match &resource.state {
            State::Nested => {
                let output = attribute.strip_prefix("Outputs.").unwrap_or(attribute);
                let plan = self.stack.plans.get(&path).ok_or_else(|| format!("{path} is gone"))?;
                let inside = Scope { path: &path, ..*self };
                return plan.output(output, &inside).map_err(|error| error.to_string());
            }
            State::Invocation(invocation)
                if attribute.starts_with("Invoke") && attribute != "InvokeId" =>
            {
                if !self.stack.all_ended(&invocation.scripts) {
                    self.findings.not_yet.set(true);
                }
                if let Some(why) = &invocation.not_run {
                    self.findings.guessed.set(true);
                    self.borrow(format!("the result of {path}, which {why}"));
                }
            }
            State::Placeholder if is_opaque(&resource.r#type) => {
                self.borrow(format!("{attribute} of {path} ({})", resource.r#type));
            }
            _ => {}
        }
        Ok(self.stack.attributes(resource).remove(attribute).unwrap_or_else(|| {
            self.findings.guessed.set(true);
            self.made_up(name, Some(attribute))
        }))
    }
}

/// Types that run someone's code, so that no made-up attribute can stand for what they give.
fn is_opaque(r#type: &str) -> bool {
    let prefixes = ["MODULE::", "Custom::", "ALIYUN::OOS::", "DATASOURCE::OOS::"];
    prefixes.iter().any(|prefix| r#type.starts_with(prefix))
        || ["ALIYUN::ROS::Stack", "ALIYUN::ROS::CustomResource"].contains(&r#type)
}

//! What a stack is made from, and the checks that ROS makes before it starts one.

use std::cell::Cell;
use std::collections::BTreeMap;

use ros_template::{Error, Inputs, Plan, Resolver, Template};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CONDITION_TYPE, HANDLE_TYPE};
use crate::wait::{HandleUrl, Signer};

/// What a stack is given when it is created, and keeps.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub id: String,
    pub name: String,
    pub region: String,
    pub tags: Vec<(String, String)>,
    pub client_token: Option<String>,
    pub deletion_protection: bool,
    /// It only carries a wait that was made without a template, and the ROS API does not show it.
    pub is_bare_wait: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    pub template: String,
    pub parameters: BTreeMap<String, Value>,
    /// Make up values for parameters that have none.
    pub invent: bool,
    pub seed: u64,
}

impl Identity {
    /// A region's id goes into CurlCli, and so into shells.
    pub(crate) fn is_region(text: &str) -> bool {
        (1..=64).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    }
}

impl Source {
    /// The names in [`Source::single_wait`].
    pub(crate) const HANDLE: &str = "WaitConditionHandle";
    pub(crate) const CONDITION: &str = "WaitCondition";

    /// A template with one condition, and a group of `hosts` if that is not 0.
    pub(crate) fn single_wait(count: u32, timeout_seconds: u64, hosts: u32) -> Self {
        let mut resources = json!({
            Self::HANDLE: {"Type": HANDLE_TYPE},
            Self::CONDITION: {
                "Type": CONDITION_TYPE,
                "Properties": {"Handle": {"Ref": Self::HANDLE}, "Count": count, "Timeout": timeout_seconds},
            },
        });
        if hosts > 0 {
            resources["Hosts"] = json!({"Type": "ALIYUN::ECS::InstanceGroup", "DependsOn": Self::HANDLE, "Properties": {"MaxAmount": hosts}});
        }
        let template =
            json!({"ROSTemplateFormatVersion": "2015-09-01", "Resources": resources}).to_string();
        Self { template, parameters: BTreeMap::new(), invent: false, seed: 0 }
    }

    pub(crate) fn inputs(&self, identity: &Identity) -> Inputs {
        Inputs {
            parameters: self.parameters.clone(),
            invent: self.invent,
            seed: self.seed,
            stack_name: identity.name.clone(),
            stack_id: identity.id.clone(),
            region: identity.region.clone(),
        }
    }

    pub(super) fn plan(&self, identity: &Identity) -> Result<Plan, Error> {
        Template::parse(self.template.as_bytes())?.plan(&self.inputs(identity))
    }

    /// The plan, if every property that can be known before anything runs is valid.
    pub(crate) fn validate(&self, identity: &Identity) -> Result<Plan, Error> {
        let plan = self.plan(identity)?;
        let url = Signer::new("http://127.0.0.1", "").issue(&identity.name, &identity.id, "", 0);
        for resource in plan.resources() {
            let early = Early { plan: &plan, url: &url, identity, guessed: Cell::new(false) };
            match plan.spec(&resource.name, &early) {
                Err(error) if !early.guessed.get() => return Err(error),
                _ => {}
            }
        }
        Ok(plan)
    }
}

/// Answers for resources that do not exist yet, and notes whether it had to guess.
struct Early<'a> {
    plan: &'a Plan,
    url: &'a HandleUrl,
    identity: &'a Identity,
    guessed: Cell<bool>,
}

impl Early<'_> {
    fn is_handle(&self, name: &str) -> bool {
        self.plan.resources().iter().any(|it| it.name == name && it.r#type == HANDLE_TYPE)
    }
}

impl Resolver for Early<'_> {
    fn reference(&self, resource: &str) -> Value {
        // Any Ref is some string, so a property that is invalid with this one is invalid with all.
        self.plan.placeholder(resource, None)
    }

    fn attribute(&self, resource: &str, attribute: &str) -> Result<Value, String> {
        let known = self.url.attribute(attribute, &self.identity.region);
        Ok(known.filter(|_| self.is_handle(resource)).unwrap_or_else(|| {
            self.guessed.set(true);
            self.plan.placeholder(resource, Some(attribute))
        }))
    }
}

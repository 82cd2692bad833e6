//! The templates that a stack's words are held against.

use std::collections::BTreeMap;

use ros_check::survey::ScriptFacts;
use ros_check::{Finding, Options};
use ros_cloud::Record;
use ros_model::{Binding, Error, Inputs};
use ros_signal::Mask;
use ros_signal::suspects::{in_text, is_secret_name};
use ros_verdict::{Blame, Origin, Place, Places};
use serde_json::Value;

use crate::script::Script;

/// A shorter value would be found in any text by chance.
pub(crate) const SHORTEST_SECRET: usize = 4;

pub struct Template {
    pub(crate) places: Places,
    options: Options,
    pub(crate) parameters: Vec<Binding>,
    /// The names of those whose real values we have.
    known: Vec<String>,
    /// Each resource's name and place.
    resources: Vec<ros_model::Resource>,
    pub(crate) mask: Mask,
}

/// The user's own comes first, if there is one. Then come those of the stack, and of the stacks inside it.
#[derive(Default)]
pub struct Templates(pub(crate) Vec<Template>);

impl Template {
    /// Values that the template does not take are left out, since it may not be the one that was shipped.
    pub fn new(bytes: &[u8], given: &Inputs, origin: Option<Origin>) -> Result<Self, Error> {
        let open = |inputs: Inputs| {
            let options = Options {
                inputs: Inputs { invent: true, ..inputs },
                preinstalled: true,
                vary: true,
            };
            let places = Places::new(bytes, &options, origin.clone())?;
            let bound = places.template.bind_leniently(&options.inputs)?;
            let (parameters, resources) = (bound.parameters().to_vec(), bound.resources().to_vec());
            let mut template = Self {
                places,
                options,
                parameters,
                resources,
                known: Vec::new(),
                mask: Mask::default(),
            };
            let written = template.places.scripts.iter().flat_map(|it| in_text(it.text.as_str()));
            template.mask = Mask::default().with(template.secret_values()).suspecting(written);
            Ok::<_, Error>(template)
        };
        let bare = open(Inputs { parameters: BTreeMap::new(), ..given.clone() })?;
        let mut inputs = given.clone();
        inputs
            .parameters
            .retain(|name, value| bare.places.template.has_parameter(name) && value != "******");
        let known = Vec::from_iter(inputs.parameters.keys().cloned());
        // An empty default would leave no trace in a script of where the real value goes.
        for it in bare.parameters.iter().filter(|it| {
            is_secret(it) && it.value.as_str().is_some_and(|it| it.len() < SHORTEST_SECRET)
        }) {
            inputs
                .parameters
                .entry(it.name.clone())
                .or_insert(format!("Made-up-{}1", it.name).into());
        }
        let template =
            if inputs.parameters.is_empty() { bare } else { open(inputs).unwrap_or(bare) };
        Ok(Self { known, ..template })
    }

    /// Those of its parameters that are secrets, made up or not.
    pub(crate) fn secret_values(&self) -> impl Iterator<Item = &str> {
        self.secrets().map(|(value, _)| value)
    }

    /// The same, each with whether it is the stack's real one.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = (&str, bool)> {
        let secrets = self.parameters.iter().filter(|it| is_secret(it));
        let all =
            secrets.filter_map(|it| Some((it.value.as_str()?, self.known.contains(&it.name))));
        all.filter(|(value, _)| value.len() >= SHORTEST_SECRET)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        let scripts = self.places.scripts.iter().flat_map(|it| {
            it.waits.iter().map(|wait| &wait.name).chain(&it.starters).chain([&it.resource])
        });
        let top = name.split('/').next().unwrap_or_default();
        self.places.template.resource_names().iter().any(|it| is_named(it, top))
            || scripts.into_iter().any(|it| is_named(it, name))
    }

    /// Those that `name` runs or, if it is a wait, that hold its handle. With no name, all of them.
    pub(crate) fn scripts_of(&self, name: &str) -> impl Iterator<Item = &ScriptFacts> {
        self.places.scripts.iter().filter(move |it| {
            let mut names = it
                .starters
                .iter()
                .chain([&it.resource])
                .chain(it.waits.iter().map(|wait| &wait.name));
            name.is_empty() || names.any(|own| is_named(own, name))
        })
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        ros_check::check(&*self.places.template, &self.options).unwrap_or_default()
    }

    pub(crate) fn place_of(&self, name: &str) -> Option<Place> {
        let resource = self.resources.iter().find(|it| is_named(&it.name, name))?;
        Some(self.masked(self.places.at(resource.position)))
    }

    /// Where the script starts that builds an image under this name.
    pub(crate) fn place_of_a_build(&self, name: &str) -> Option<Place> {
        let mut builds = self.places.template.images().iter().flat_map(|it| &it.script);
        builds.find(|it| it.name == name)?;
        Some(self.masked(self.places.in_script(self.scripts_of(name).next()?, 0)))
    }

    pub(crate) fn masked(&self, place: Place) -> Place {
        place.masked(|text| self.mask.apply(text))
    }

    /// For the step at `offset`.
    pub(crate) fn blame(&self, script: &Script, offset: usize) -> Blame {
        Blame {
            resource: script.facts.starters.first().unwrap_or(&script.facts.resource).clone(),
            command: Some(self.mask.apply_to_log(script.command_at(offset))),
            place: Some(self.masked(self.places.in_script(script.facts, offset))),
            ..Blame::default()
        }
    }

    /// The lines of a test case that give it the conditions which the stack had.
    pub(crate) fn settings(&self, script: &ScriptFacts) -> Vec<String> {
        let choices = self.places.template.choices();
        let is_given = |it: &&Binding| it.origin == ros_model::Origin::Given && !is_secret(it);
        let decisive = self
            .parameters
            .iter()
            .filter(is_given)
            .filter(|it| choices.iter().any(|(name, _)| *name == it.name));
        let values = Value::from_iter(decisive.map(|it| (it.name.clone(), it.value.clone())));
        let parameters =
            values.as_object().filter(|it| !it.is_empty()).map(|_| format!("parameters: {values}"));
        let needs_ours = script.guard.as_ref().map_or(script.is_supervised, |it| !it.is_shell);
        parameters.into_iter().chain(needs_ours.then(|| "preinstalled: true".into())).collect()
    }
}

impl Templates {
    /// `own` is the user's file.
    pub fn of(
        record: &Record,
        own: Option<(&[u8], Origin)>,
        given: &BTreeMap<String, Value>,
    ) -> Result<Self, Error> {
        let inputs = |stack: Option<&ros_cloud::Stack>| {
            let stack = stack.cloned().unwrap_or_default();
            let known = stack.parameters.into_iter().map(|(name, value)| (name, value.into()));
            let parameters = known.chain(given.clone()).collect();
            Inputs {
                parameters,
                stack_name: stack.stack_name,
                stack_id: stack.stack_id,
                region: stack.region_id,
                ..Inputs::default()
            }
        };
        let own = own
            .map(|(bytes, origin)| {
                Template::new(bytes, &inputs(record.stacks.first()), Some(origin))
            })
            .transpose()?;
        let stored = record.stacks.iter().filter_map(|it| {
            Template::new(it.template_body.as_ref()?.as_bytes(), &inputs(Some(it)), None).ok()
        });
        Ok(Self(own.into_iter().chain(stored).collect()))
    }
}

pub(crate) fn is_secret(parameter: &Binding) -> bool {
    parameter.no_echo || is_secret_name(&parameter.name)
}

/// A stack inside another may be named by the end of its path, and a copy by any number.
pub(crate) fn is_named(path: &str, name: &str) -> bool {
    let parts = |text| str::rsplit(text, '/').map(|it: &str| it.split('[').next());
    !name.is_empty() && parts(path).zip(parts(name)).all(|(a, b)| a == b)
}

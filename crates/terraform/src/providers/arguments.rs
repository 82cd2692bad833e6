//! Typed access to what one resource is given. A key may be a path, such as `timeouts.create`.

use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;
use ros_model::Text;

use crate::hcl::functions::time;
use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::{Entries, Value};
use crate::made_up::Owner;

pub(crate) trait Arguments {
    /// Shows `convert` a value, and gives what it refuses a name and a place.
    fn convert(&self, key: &str, convert: &mut dyn FnMut(&Value) -> Result<()>) -> Result<()>;
    /// The resource that its type's link names, if that is in the configuration.
    fn link(&self) -> Option<&dyn Arguments>;
    /// For making up a value of it.
    fn owner(&self) -> Arc<Owner>;
    /// That of its provider.
    fn region(&self) -> String;
    fn render(&self, template: &Text, names: &Entries) -> Result<Value>;
}

impl dyn Arguments + '_ {
    /// `None` for null.
    pub(super) fn read<T>(
        &self,
        key: &str,
        read: impl Fn(&Value) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.convert(key, &mut |value| {
            found = (!value.is_null()).then(|| read(value)).transpose()?;
            Ok(())
        })?;
        Ok(found)
    }

    pub(crate) fn get(&self, key: &str) -> Result<Value> {
        Ok(self.read(key, |it| Ok(it.clone()))?.unwrap_or_default())
    }

    /// Empty text counts as none.
    pub(crate) fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.read(key, Value::to_string)?.filter(|it| !it.is_empty()))
    }

    /// For what no verdict rests on, such as a name: one that cannot be had counts as none.
    pub(super) fn hint(&self, key: &str) -> Option<String> {
        self.text(key).ok().flatten()
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.read(key, Value::to_bool)
    }

    pub(super) fn number(&self, key: &str, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        let refuse = || wrong(format!("it must be from {} to {}", range.start(), range.end()));
        self.read(key, |it| {
            u32::try_from(it.to_integer()?).ok().filter(|it| range.contains(it)).ok_or_else(refuse)
        })
    }

    pub(super) fn seconds(&self, key: &str) -> Result<Option<u32>> {
        self.read(key, |it| Ok(time::seconds(&it.to_string()?)?.ceil() as u32))
    }

    /// The value that goes with the word given. The first is the default.
    pub(super) fn choice<T: Copy>(&self, key: &str, options: &[(&str, T)]) -> Result<T> {
        let refuse =
            || wrong(format!("it must be one of {}", options.iter().map(|it| it.0).join(", ")));
        let chosen = self.read(key, |value| {
            let word = value.to_string()?;
            options.iter().find(|it| it.0 == word).ok_or_else(refuse)
        });
        Ok(chosen?.unwrap_or(&options[0]).1)
    }

    pub(super) fn require(&self, keys: &[&str]) -> Result<()> {
        keys.iter().try_for_each(|key| {
            self.read(key, |_| Ok(()))?.ok_or_else(|| wrong(format!("{key} is required")))
        })
    }
}

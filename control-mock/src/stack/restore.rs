//! Takes up a stored stack in a new process.

use super::{Event, Record, Stack, State, What};
use crate::time::Millis;
use crate::wait::Signer;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RestoreError {
    #[error("its record is damaged: it refers to a {0} that it does not hold")]
    Dangling(&'static str),
    #[error(transparent)]
    Template(#[from] ros_template::Error),
}

impl Stack {
    /// The hosts that it ran are gone, so an operation that was using them fails.
    pub(crate) fn restore(
        record: Record,
        events: Vec<Event>,
        signer: Signer,
        now: Millis,
    ) -> Result<Self, RestoreError> {
        let mut stack = Self::around(record, signer);
        stack.events = events;
        // The engine indexes freely, trusting its own record. This one has been out of its hands.
        if let Some(what) = stack.dangling() {
            return Err(RestoreError::Dangling(what));
        }
        stack.replan()?;
        if stack.in_progress()
            && stack
                .resources
                .values()
                .any(|it| it.step != super::Step::Dropped && !stack.plans.contains_key(&it.scope))
        {
            return Err(RestoreError::Dangling("nested stack"));
        }
        stack.replay_signals();
        if stack.lose_hosts(now) && stack.in_progress() {
            stack.fail("its simulated hosts died when ros-mock stopped".into(), now);
        }
        stack.advance(now);
        Ok(stack)
    }

    fn replay_signals(&mut self) {
        for Event { resource, what, .. } in &self.events {
            match what {
                What::Signal { signal, .. } => {
                    self.signals.entry(resource.clone()).or_default().store(signal.clone());
                }
                What::Forgot { keep, .. } => {
                    self.signals.entry(resource.clone()).or_default().retain(*keep);
                }
                What::Refused { .. } => self.refusals += 1,
                _ => {}
            }
        }
    }

    fn dangling(&self) -> Option<&'static str> {
        let mut hosts: Vec<_> = self.scripts.iter().map(|script| &script.host).collect();
        let mut scripts: Vec<_> = self.hosts.values().flat_map(|host| &host.scripts).collect();
        hosts.extend(self.hosts.values().map(|host| &host.id));
        for resources in
            [&self.resources].into_iter().chain(self.before_update.as_ref().map(|(_, it)| it))
        {
            for resource in resources.values() {
                if !resource.depends_on.iter().all(|path| resources.contains_key(path)) {
                    return Some("resource");
                }
                match &resource.state {
                    State::Servers(servers) => hosts.extend(&servers.hosts),
                    State::Invocation(invocation) => scripts.extend(&invocation.scripts),
                    _ => {}
                }
            }
        }
        for event in &self.events {
            if let What::Signal { sender: Some(sender), .. } = &event.what {
                scripts.extend(&sender.script);
            }
        }
        let host = hosts.iter().any(|id| !self.hosts.contains_key(*id)).then_some("host");
        host.or(scripts.iter().any(|index| **index >= self.scripts.len()).then_some("script"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Value, json};

    use super::*;
    use crate::stack::{Identity, Options, Source};

    fn signer() -> Signer {
        Signer::new("http://127.0.0.1", "key")
    }

    /// A stack whose two hosts are running their user data.
    fn stored() -> Value {
        let options = Options { user_data: Some("#!/bin/sh".into()), ..Options::default() };
        let stack =
            Stack::create(Identity::default(), Source::single_wait(2, 60, 2), options, signer(), 0)
                .unwrap();
        json!([stack.record, stack.events])
    }

    fn restore(stored: Value) -> Option<Stack> {
        let (record, events) = serde_json::from_value(stored).ok()?;
        Stack::restore(record, events, signer(), 1).ok()
    }

    fn leaves(value: &mut Value) -> Vec<&mut Value> {
        match value {
            Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
            Value::Object(map) => map.values_mut().flat_map(leaves).collect(),
            leaf => vec![leaf],
        }
    }

    #[test]
    fn a_reference_to_nothing_is_refused() {
        assert!(restore(stored()).is_some());
        let mut damaged = stored();
        damaged[0]["scripts"] = json!([]);
        assert!(restore(damaged).is_none());
    }

    proptest! {
        #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_damaged_record_is_refused_or_comes_to_an_end(at: prop::sample::Index, number in prop_oneof![0..4u64, Just(u64::MAX)], text in "[A-Za-z]{0,3}|Hosts|Pending|Nested|Cold") {
            let mut stored = stored();
            let mut leaves = leaves(&mut stored);
            let leaf = leaves.swap_remove(at.index(leaves.len()));
            *leaf = if leaf.is_string() { text.into() } else { number.into() };
            if let Some(mut stack) = restore(stored) {
                stack.delete(2);
                prop_assert!(stack.resources.is_empty() && stack.next_deadline().is_none());
            }
        }
    }
}

//! How many hosts a scaling group launches, and from which configuration.

use crate::Spec;
use crate::spec::{ScalingConfiguration, ScalingGroup, ScalingGroupEnable};

/// What enabling a group comes to. `Key` is whatever the caller knows resources by.
pub struct Launch<'a, Key> {
    pub group: Option<(Key, &'a ScalingGroup)>,
    /// The one that is named, or else the group's first.
    pub configuration: Option<(Key, &'a ScalingConfiguration)>,
    /// The group's size after the rules, less the hosts that are added by hand.
    pub hosts: u32,
}

/// `definitions` are the stack's resources, each with the id by which others refer to it.
pub fn launch<'a, Key: Clone>(
    enable: &ScalingGroupEnable,
    definitions: &[(Key, &str, &'a Spec)],
) -> Launch<'a, Key> {
    let with_id = |id: &str| definitions.iter().find(|it| it.1 == id);
    let named = enable.configuration_id.as_deref().and_then(with_id);
    let configuration =
        named.into_iter().chain(definitions).find_map(|(key, _, spec)| match spec {
            Spec::ScalingConfiguration(it) if it.group_id == enable.group_id => {
                Some((key.clone(), it))
            }
            _ => None,
        });
    let Some((key, _, Spec::ScalingGroup(group))) = with_id(&enable.group_id) else {
        return Launch { group: None, configuration, hosts: 0 };
    };
    let mut size = i64::from(group.size);
    for id in &enable.rule_aris {
        if let Some((.., Spec::ScalingRule(rule))) = with_id(id) {
            let wanted = match rule.adjustment_type.as_str() {
                "TotalCapacity" => rule.adjustment_value,
                "PercentChangeInCapacity" => {
                    size + size.saturating_mul(rule.adjustment_value) / 100
                }
                _ => size.saturating_add(rule.adjustment_value),
            };
            size = wanted.clamp(0, group.max_size.into());
        }
    }
    let hosts = u32::try_from(size - enable.instance_ids.len() as i64).unwrap_or(0);
    Launch { group: Some((key.clone(), group)), configuration, hosts }
}

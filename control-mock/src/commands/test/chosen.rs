//! `--case` of `up` and `rehearse`.

use std::path::Path;

use anyhow::{Context, Result};

use super::test_file;
use crate::commands::trial::Request;

/// The settings of the case that `chosen` names. What the `flags` ask for is added, and wins.
pub(in crate::commands) fn with_a_case(
    flags: Request,
    chosen: &str,
    rehearses: bool,
) -> Result<Request> {
    // A path may hold colons, and so may a name.
    let mut splits =
        chosen.match_indices(':').map(|(at, _)| (&chosen[..at], Some(&chosen[at + 1..])));
    let (path, name) = splits.find(|(path, _)| Path::new(path).is_file()).unwrap_or((chosen, None));
    let base = Request {
        template: flags.template.clone(),
        template_name: flags.template_name.clone(),
        ..Request::default()
    };
    let cases = test_file::cases(Path::new(path), &base)?;
    let names = Vec::from_iter(cases.iter().map(|it| format!("{:?}", it.name))).join(", ");
    let case = cases.into_iter().find(|it| name.is_none_or(|name| it.name == name));
    let case = case.with_context(|| {
        format!("{path} has no case {:?}; it has {names}", name.unwrap_or_default())
    })?;

    let (own, mut all) = (case.request, flags);
    all.parameters = own.parameters.into_iter().chain(all.parameters).collect();
    all.template_name = own.template_name;
    all.region = all.region.or(own.region);
    all.timeout_minutes = all.timeout_minutes.or(own.timeout_minutes);
    all.seed = if all.seed == 0 { own.seed } else { all.seed };
    all.updates.splice(..0, own.updates);
    all.faults.splice(..0, own.faults);
    all.compute_nest.extend(own.compute_nest);
    all.accepted_steps = own.accepted_steps;
    // A case's `strict` is the flag of `rehearse` if it rehearses, and that of `up` if not.
    all.simulation.strict |= own.simulation.strict && case.rehearses == rehearses;
    let (hosts, own) = (&mut all.simulation.hosts, own.simulation.hosts);
    hosts.preinstalled |= own.preinstalled;
    hosts.overrides.splice(..0, own.overrides);
    hosts.downloads.splice(..0, own.downloads);
    hosts.files.splice(..0, own.files);
    Ok(all)
}

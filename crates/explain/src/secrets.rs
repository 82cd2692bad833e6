//! Takes the secrets out of a record.
//!
//! ROS hides a NoEcho value, but ECS gives each script with the value in it, and the script may have
//! printed it. So the script is laid beside its template, which shows where the secrets stand.

use ros_cloud::Record;
use ros_signal::Mask;
use ros_signal::suspects::{in_text, is_secret_name};
use ros_verdict::alignment::align;

use crate::blind::Blind;
use crate::template::{SHORTEST_SECRET, Template, Templates, is_secret};

const STARS: &str = "******";
/// Stars would spoil a template: in YAML they start an alias.
const IN_A_TEMPLATE: &str = "Masked-0000";
/// How much of the end of an output is kept.
const MAX_OUTPUT: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// Someone who holds the key, or the files.
    Owner,
    Stranger,
}

pub fn mask(record: &mut Record, templates: &Templates, reader: Reader) {
    let (mut secrets, mut suspects) = (Vec::new(), Vec::new());
    let stacks = &record.stacks;
    let hides_some = stacks.iter().any(|it| it.parameters.values().any(|it| it == STARS))
        || reader == Reader::Stranger && stacks.first().is_none_or(|it| it.status.is_empty());
    let (mut found, mut is_foreign) = (Vec::new(), false);
    for (name, value) in record.stacks.iter_mut().flat_map(|it| &mut it.parameters) {
        let is_named_so = value != STARS && is_secret_name(name);
        secrets.extend(is_named_so.then(|| value.clone()).into_iter().chain(in_text(value)));
        if is_named_so || !in_text(value).is_empty() {
            *value = STARS.into();
        }
    }
    let commands = record.invocations.iter_mut().map(|it| &mut it.script);
    for script in commands.chain(record.hosts.iter_mut().map(|it| &mut it.user_data)) {
        suspects.extend(script.iter().flat_map(|it| in_text(it)));
        let actual = script.take();
        *script =
            actual.as_ref().and_then(|it| without_values(templates, it, &mut secrets, &mut found));
        is_foreign |= script.is_none() && actual.is_some_and(|it| !it.is_empty());
    }
    let is_unknown = |template: &Template| {
        let is_used =
            |value| template.places.scripts.iter().any(|it| it.text.as_str().contains(value));
        template.secrets().any(|(value, is_real)| {
            !is_real && is_used(value) && !found.iter().any(|it| it == value)
        })
    };
    let is_blind = !record.is_masked
        && (templates.0.first().map_or(hides_some, is_unknown) || is_foreign && hides_some);
    let blind = is_blind.then(|| Blind::new(record, templates, reader == Reader::Owner));
    secrets.extend(
        templates.0.iter().flat_map(Template::secrets).filter(|it| it.1).map(|it| it.0.to_owned()),
    );
    let written = Vec::from_iter(templates.0.iter().flat_map(written_secrets));
    secrets.extend(written.iter().cloned());
    secrets.retain(|it| it.len() >= SHORTEST_SECRET && it != STARS);
    let cases =
        Vec::from_iter(secrets.iter().flat_map(|it| [it.to_uppercase(), it.to_lowercase()]));
    let mask = Mask::default().with(&secrets).suspecting(suspects.iter().chain(&cases));
    let in_code = |text: String| Mask::default().with(&written).replace(text, IN_A_TEMPLATE, None);

    let clean = |text: &mut String| {
        *text = mask.apply_to_log(text);
        text.drain(..text.floor_char_boundary(text.len().saturating_sub(MAX_OUTPUT)));
        blind.iter().for_each(|it| *text = it.apply(text));
    };
    for result in record.invocations.iter_mut().flat_map(|it| &mut it.results) {
        clean(&mut result.output);
        result.error_info = mask.apply_to_log(&result.error_info);
    }
    record.hosts.iter_mut().flat_map(|it| &mut it.console).for_each(clean);
    for stack in &mut record.stacks {
        for reason in stack
            .events
            .iter_mut()
            .map(|it| &mut it.status_reason)
            .chain([&mut stack.status_reason])
        {
            // Only a FAILURE has words of a script's.
            if reason.contains("WaitConditionFailure") {
                clean(reason)
            } else {
                *reason = mask.apply_to_log(reason)
            }
        }
        stack.parameters.values_mut().for_each(|it| *it = mask.apply(it));
    }
    if reader == Reader::Stranger {
        let commands = record.invocations.iter_mut().map(|it| &mut it.script);
        let scripts = commands.chain(record.hosts.iter_mut().map(|it| &mut it.user_data));
        scripts.for_each(|it| *it = it.take().map(in_code));
        // In a template that we cannot read, we cannot find the secrets either.
        let is_readable =
            |it: &String| Template::new(it.as_bytes(), &Default::default(), None).is_ok();
        record.stacks.iter_mut().for_each(|it| {
            it.template_body = it.template_body.take().filter(is_readable).map(in_code)
        });
    }
    if is_foreign && !templates.0.is_empty() {
        record.gaps.push("A script that ran on the stack's hosts does not fit the template, so its lines may be wrong.".into());
    }
    if is_blind {
        record.gaps.push("The value of a secret parameter is not known, so each word that could be it is masked. Give it with -p to see more.".into());
    }
    record.is_masked = true;
}

/// `actual` with stars for each value that was put in. `None` if it comes from none of the templates.
/// `found` gets the template's own values of the secrets that it has shown.
fn without_values(
    templates: &Templates,
    actual: &str,
    secrets: &mut Vec<String>,
    found: &mut Vec<String>,
) -> Option<String> {
    let scripts = templates
        .0
        .iter()
        .flat_map(|template| template.places.scripts.iter().map(move |it| (template, it)));
    let (template, script, stretches) = scripts
        .into_iter()
        .find_map(|(template, it)| Some((template, it, align(&it.text, actual)?)))?;
    let mut text = String::new();
    for stretch in stretches {
        let (written, value) = (&script.text.as_str()[stretch.written], &actual[stretch.actual]);
        if stretch.is_literal {
            text += value;
            continue;
        }
        // A function may have encoded the secret, or joined it with other values.
        let is_public = template
            .parameters
            .iter()
            .any(|it| !is_secret(it) && it.value.as_str().is_some_and(|it| it == written));
        let held = Vec::from_iter(template.secret_values().filter(|it| written.contains(it)));
        let holds_one = !held.is_empty();
        found.extend(held.into_iter().map(str::to_owned));
        let is_an_address = value.parse::<std::net::IpAddr>().is_ok() || value.contains("://");
        if holds_one || script.reads_a_secret && !is_public && !is_an_address && written != value {
            secrets.push(value.to_owned());
        }
        text += STARS;
        text.extend(value.matches('\n'));
    }
    Some(text)
}

/// Those that the template itself spells out. A plain word would be masked in its code too.
fn written_secrets(template: &Template) -> Vec<String> {
    let (text, names) =
        (template.places.template.source().text(), template.places.template.parameter_names());
    let is_a_value = |it: &String| {
        it.contains(|it: char| it.is_ascii_digit())
            && !it.contains(['{', '[', '$', ' '])
            && !it.starts_with('!')
            && !names.contains(it)
    };
    let defaults = template.secret_values().filter(|it| text.contains(it)).map(str::to_owned);
    in_text(text).into_iter().filter(is_a_value).chain(defaults).collect()
}

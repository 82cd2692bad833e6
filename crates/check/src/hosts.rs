//! What is known of the hosts on which a script runs.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use ros_model::{Kind, OwnImage, Text};
use ros_shell::images::{Image, expects_more_than_a_system};

use crate::resources::Resources;
use crate::shell::Surroundings;

/// The keys under which a dialect names an image.
const IMAGE_KEYS: [&str; 4] = ["ImageId", "image_id", "image_name", "imageId"];

pub(crate) struct Placed<'a> {
    pub text: &'a Text,
    pub is_user_data: bool,
    /// Whether the text holds a value that we made up.
    pub is_guessed: bool,
    /// The resources that make its hosts. `None` if some host comes from elsewhere.
    pub makers: Option<BTreeSet<usize>>,
}

/// For each of `scripts`.
pub(crate) fn surroundings(resources: &Resources, scripts: &[Placed]) -> Vec<Surroundings> {
    let kinds = (0..resources.specs.len()).map(|it| (resources.kind(it), resources.type_name(it)));
    let is_prepared = Kind::may_prepare_hosts(kinds);
    let mut scripts_on = vec![0; resources.specs.len()];
    scripts.iter().flat_map(|it| &it.makers).flatten().for_each(|&maker| scripts_on[maker] += 1);
    let may_run_anywhere = scripts.iter().any(|it| it.makers.is_none());
    let image_of = |index: usize| (scripts_on[index] > 0).then(|| image(resources, index))?;
    let images = Vec::from_iter((0..scripts_on.len()).map(image_of));
    let says_yes = |it: &Placed| {
        ["assumeyes=", "Assume-Yes", "expand_aliases"]
            .iter()
            .any(|word| it.text.as_str().contains(word))
    };
    let may_assume_yes = scripts.iter().any(says_yes);
    let of = |script: &Placed| {
        let makers = || script.makers.iter().flatten().copied();
        let image = makers().map(|it| images[it]).all_equal_value().ok().flatten();
        // User data comes first. A command may find what any other script has left.
        let has_neighbours =
            !script.is_user_data && (may_run_anywhere || makers().any(|it| scripts_on[it] > 1));
        Surroundings {
            image: image.map(|it| {
                it.prepared_if(
                    is_prepared
                        || has_neighbours
                        || expects_more_than_a_system(script.text.as_str()),
                )
            }),
            made_up: if script.is_guessed { computed_parts(script.text) } else { Vec::new() },
            may_assume_yes,
        }
    };
    scripts.iter().map(of).collect()
}

fn image(resources: &Resources, maker: usize) -> Option<Image> {
    let properties =
        resources.plan.evaluate(resources.name(maker), &resources.stand_in).ok()?.properties;
    let id = resources.plan.types().machine(resources.type_name(maker), &properties).image?;
    let image = match OwnImage::named(resources.plan.images(), &id) {
        Some(own) => Image::named(own.base.as_ref()?)?.prepared_if(true),
        None => Image::named(&id)?,
    };
    Some(image).filter(|_| !IMAGE_KEYS.iter().any(|key| resources.is_guessed(maker, key)))
}

fn computed_parts(text: &Text) -> Vec<Range<usize>> {
    let bytes = (0..text.as_str().len()).filter(|&at| !text.is_literal(at)).map(|at| at..at + 1);
    bytes.coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) }).collect()
}

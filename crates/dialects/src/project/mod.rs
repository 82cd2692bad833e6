//! A Compute Nest project: a config.yaml that names templates, and builds the images that they use.
//!
//! A bundle of that file and one template is the text of a stack, like any other template's.

mod config;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ros_model::bundle::{self, Packed};
use ros_model::{Document, Error, ErrorKind, Source};
use ros_template::inspect::{Node, parse};
use ros_template::{Shipped, Template};
use serde_json::Value;

pub use self::config::{Config, Listed, Problem, Written};

/// The template's number in config.yaml follows.
const ORIGIN: &str = "project ";

/// Each file is a name and a text. `number` is the template's place in [`Config::templates`].
pub fn pack(number: usize, files: [(String, String); 2]) -> String {
    let files = files.map(|(name, text)| (name, Some(text)));
    bundle::pack(&format!("{ORIGIN}{number}"), files.iter().map(|(name, text)| (name, text)))
}

/// Whether a server of this template may have the image `id`.
pub fn may_use_image(template: &[u8], presets: &BTreeMap<String, Value>, id: &str) -> bool {
    let Ok(root) = Source::decode(template).and_then(|it| parse(&it)) else { return true };
    let (mut is_named, mut is_computed, mut is_written) = (false, false, false);
    root.walk(&mut |node| {
        let image = node.get("ImageId").filter(|it| it.get("Type").is_none());
        is_named |= image.and_then(Node::as_str) == Some(id) || node.get("TemplateURL").is_some();
        is_computed |= image.is_some_and(|it| it.as_str().is_none());
        is_written |= node.as_str() == Some(id);
        // A Terraform file, or a nested template, may be one long text.
        is_named |= node.as_str().is_some_and(|it| {
            it.contains(id)
                && it.contains('\n')
                && ["image_id", "ImageId"].iter().any(|key| it.contains(key))
        });
    });
    let is_preset = presets.values().any(|it| it == id || it[0] == id);
    is_named || is_computed && (is_written || is_preset)
}

/// `None` if `bytes` are no bundle of a project.
pub(crate) fn open(
    bytes: &[u8],
    transform: fn(&Template) -> Result<Arc<dyn Document>, Error>,
) -> Option<Result<Template, Error>> {
    let number: usize = bundle::origin(bytes)?.strip_prefix(ORIGIN)?.parse().ok()?;
    let read = || {
        let source = Arc::new(Source::decode_within(bytes, bundle::MAX_BYTES)?);
        let mut parts = bundle::files(source.text()).filter_map(place_of);
        let damaged = || Error::new(ErrorKind::InvalidSchema, "it is a damaged bundle");
        let (config, template) = parts.next().zip(parts.next()).ok_or_else(damaged)?;
        let Config { images, templates, .. } = Config::read_part(&source, config)?;
        let presets = templates.into_iter().nth(number).ok_or_else(damaged)?.presets;
        Template::parse_part(source.clone(), template, transform, Shipped { images, presets })
    };
    Some(read())
}

/// Without its byte order mark.
fn place_of(file: Packed) -> Option<Range<usize>> {
    let (start, text) = file.content?;
    Some(start + text.len() - text.trim_start_matches('\u{feff}').len()..start + text.len())
}

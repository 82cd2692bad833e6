pub use ros_model::Severity;
use ros_model::{Correction, Position, Remark, Source};
use ros_template::Template;
use ros_template::inspect::Node;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// The resource to edit; or else the output, condition or section.
    pub resource: String,
    pub position: Position,
    /// What is wrong.
    pub message: String,
    /// What will happen.
    pub effect: String,
    /// How to fix it.
    pub help: String,
    /// Whether it proves that the stack which was checked fails or hangs. Another error may lie on a
    /// path that is not taken, or rest on our table of names.
    pub is_proof: bool,
    /// An edit that can do no harm, for `fix`.
    pub correction: Option<Correction>,
}

/// Where one rule puts what it finds.
pub(crate) struct Findings<'a> {
    pub(crate) rule: &'static str,
    /// Of those that are given no other.
    pub(crate) severity: Severity,
    /// Whether the errors that are added from now on are proofs.
    pub(crate) are_proofs: bool,
    /// The one whose Metadata may allow the rule.
    pub(crate) envelope: Option<&'a Template>,
    pub(crate) found: &'a mut Vec<Finding>,
}

/// The texts of a finding: what is wrong, what will happen, and how to fix it.
pub(crate) type Texts<'a> = [&'a str; 3];

/// The resource that a finding is about, and its position.
pub(crate) type Location<'a> = (&'a str, Position);

impl Findings<'_> {
    pub(crate) fn add(&mut self, location: Location, texts: Texts) {
        self.add_as(self.severity, location, texts);
    }

    pub(crate) fn add_as(
        &mut self,
        severity: Severity,
        (resource, position): Location,
        texts: Texts,
    ) {
        if !self.envelope.is_some_and(|it| is_allowed(it, resource, self.rule)) {
            let [message, effect, help] = texts.map(str::to_owned);
            let (rule, resource) = (self.rule, declared_name(resource).to_owned());
            let is_proof = self.are_proofs && severity == Severity::Error;
            self.found.push(Finding {
                rule,
                severity,
                resource,
                position,
                message,
                effect,
                help,
                is_proof,
                correction: None,
            });
        }
    }

    pub(crate) fn add_remark(&mut self, source: &Source, remark: &Remark) {
        let (before, texts) = (self.found.len(), remark.texts.each_ref().map(String::as_str));
        self.add_as(remark.severity, (&remark.resource, source.position(remark.at)), texts);
        self.found[before..].iter_mut().for_each(|it| it.correction.clone_from(&remark.correction));
    }

    /// Gives an edit to the finding that was just added at `position`, if that is an error.
    pub(crate) fn add_correction(&mut self, position: Position, old: &str, new: &str) {
        let is_it = |it: &&mut Finding| {
            (it.rule, it.position, it.severity) == (self.rule, position, Severity::Error)
        };
        if let Some(finding) = self.found.last_mut().filter(is_it) {
            finding.correction = Some(Correction { from: None, old: old.into(), new: new.into() });
        }
    }
}

/// `A` for the copy `A[0]`.
pub(crate) fn declared_name(resource: &str) -> &str {
    resource.rsplit_once('[').filter(|_| resource.ends_with(']')).map_or(resource, |(name, _)| name)
}

/// Whether the Metadata of the template or of the resource has `ros-mock: {allow: [rule]}`.
pub(crate) fn is_allowed(template: &Template, resource: &str, rule: &str) -> bool {
    [Some(template.root()), template.declared("Resources", declared_name(resource))]
        .into_iter()
        .filter_map(|node| node?.get("Metadata")?.get("ros-mock")?.get("allow"))
        .flat_map(Node::items)
        .any(|name| name.as_str() == Some(rule))
}

//! An image that a template's author makes, and ships with it.

use crate::traced::Text;

/// Where an image's script finds the author's repository, and starts. This is assumed.
pub const REPOSITORY_FOLDER: &str = "/root/code";

#[derive(Debug, Clone)]
pub struct OwnImage {
    /// What the template calls it. That may look like the id of a public image.
    pub id: String,
    /// The id of the image that it starts from, if that is known.
    pub base: Option<String>,
    /// `None` if it is built elsewhere.
    pub script: Option<ImageScript>,
}

#[derive(Debug, Clone)]
pub struct ImageScript {
    /// It stands where a script of the template has its resource.
    pub name: String,
    /// As a command's.
    pub r#type: String,
    pub text: Text,
    /// In seconds.
    pub timeout: u32,
    pub has_the_repository: bool,
}

impl OwnImage {
    pub fn named<'a>(all: &'a [Self], id: &str) -> Option<&'a Self> {
        all.iter().find(|it| it.id == id)
    }

    pub fn has_the_repository(&self) -> bool {
        self.script.as_ref().is_some_and(|it| it.has_the_repository)
    }
}

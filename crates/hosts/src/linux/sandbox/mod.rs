//! Hosts as bubblewrap sandboxes.

mod boot;
mod bwrap;
mod commands;
mod filling;
mod image;
mod layer;
mod machine;
mod named;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures_util::future::BoxFuture;
use ros_link::link::ToGuest;
use tokio::sync::OnceCell;
use tokio::sync::mpsc::UnboundedReceiver;

use self::image::{HOW_TO_GET_ONE, Image};
use self::machine::NotStarted;
use crate::interface::{Hosts, Owner};
use crate::rehearsal::Rehearsal;
use crate::settings::Settings;

/// An image is prepared when the first host needs it, so a stack with no scripts needs no sandbox.
pub(super) struct Sandboxes {
    settings: Settings,
    images: Arc<Images>,
}

#[derive(Default)]
struct Images {
    with_overlays: OnceCell<Result<Image, String>>,
    /// For use once the other has failed to start. A trial before every run would add a fifth to its time.
    without_overlays: OnceCell<Result<Image, String>>,
}

impl Sandboxes {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings, images: Arc::default() }
    }

    /// `no_overlays` is why they cannot be had.
    async fn image(&self, no_overlays: Option<String>) -> Result<&Image> {
        let Images { with_overlays, without_overlays } = &*self.images;
        let cell = if no_overlays.is_some() { without_overlays } else { with_overlays };
        let prepare = || async {
            let settings = self.settings.clone();
            let prepared =
                tokio::task::spawn_blocking(move || Image::prepare(&settings, no_overlays)).await;
            prepared.map_err(anyhow::Error::from).flatten().map_err(|error| format!("{error:#}"))
        };
        cell.get_or_init(prepare).await.as_ref().map_err(|why| anyhow!("{why}"))
    }

    fn images(&self) -> impl Iterator<Item = &Image> {
        [&self.images.with_overlays, &self.images.without_overlays]
            .into_iter()
            .flat_map(OnceCell::get)
            .flatten()
    }
}

impl Hosts for Sandboxes {
    fn run(
        &self,
        owner: Arc<dyn Owner>,
        mut commands: UnboundedReceiver<ToGuest>,
    ) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // Another run may have found that out.
            let limited = self.images.without_overlays.get();
            let mut no_overlays = limited.map(|_| String::new());
            loop {
                let image = self.image(no_overlays).await?;
                let outcome = machine::run(image, &self.settings, &owner, &mut commands).await;
                let Err(error) = outcome else { return Ok(()) };
                let NotStarted(why) = error.downcast()?;
                if image.limitation.is_some() {
                    return Err(anyhow!("there is no sandbox: {why}. {HOW_TO_GET_ONE}"));
                }
                no_overlays = Some(why);
            }
        })
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn with_rehearsal(&self, rehearsal: Rehearsal) -> Arc<dyn Hosts> {
        let settings = Settings { rehearsal: Some(rehearsal), ..self.settings.clone() };
        Arc::new(Self { settings, images: self.images.clone() })
    }

    fn limitation(&self) -> Option<String> {
        self.images().filter(|it| it.has_started()).find_map(|it| it.limitation.clone())
    }

    fn clean_up(&self) {
        // The last of those that share them removes them as it is dropped.
        if Arc::strong_count(&self.images) == 1 {
            self.images().for_each(Image::remove);
        }
    }
}

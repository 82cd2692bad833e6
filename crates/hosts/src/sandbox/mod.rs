//! Hosts as bubblewrap sandboxes.

mod boot;
mod bwrap;
mod image;
mod layer;
mod machine;
mod named;
mod workspace;

use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures_util::future::BoxFuture;
use ros_guest::layout::BIN;
use ros_guest::link::ToGuest;
use tokio::sync::OnceCell;
use tokio::sync::mpsc::UnboundedReceiver;

use self::image::{HOW_TO_GET_ONE, Image};
use crate::interface::{Hosts, Owner};
use crate::settings::Settings;

/// The image is prepared when the first host needs it, so a stack with no scripts needs no sandbox.
pub struct Sandboxes {
    settings: Settings,
    image: OnceCell<Result<Image, String>>,
}

impl Sandboxes {
    pub fn new(settings: Settings) -> Self {
        Self { settings, image: OnceCell::new() }
    }

    async fn image(&self) -> Result<&Image> {
        let prepare = || async {
            let settings = self.settings.clone();
            let prepared = tokio::task::spawn_blocking(move || working_image(&settings)).await;
            prepared.map_err(anyhow::Error::from).flatten().map_err(|error| format!("{error:#}"))
        };
        self.image.get_or_init(prepare).await.as_ref().map_err(|why| anyhow!("{why}"))
    }
}

impl Hosts for Sandboxes {
    fn run(
        &self,
        owner: Arc<dyn Owner>,
        commands: UnboundedReceiver<ToGuest>,
    ) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { machine::run(self.image().await?, &self.settings, owner, commands).await })
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn limitation(&self) -> Option<String> {
        self.image.get()?.as_ref().ok()?.limitation.clone()
    }

    fn clean_up(&self) {
        if let Some(Ok(image)) = self.image.get() {
            image.workspace.remove();
        }
    }
}

fn working_image(settings: &Settings) -> Result<Image> {
    let mut image = Image::prepare(settings)?;
    if let Err(why) = try_out(&image, "with-overlays") {
        image.give_up_overlays(&why)?;
        try_out(&image, "without-overlays")
            .map_err(|why| anyhow!("there is no sandbox: {why}. {HOW_TO_GET_ONE}"))?;
    }
    Ok(image)
}

/// Starts a sandbox that runs nothing of a template's, and gives its complaint if it fails.
fn try_out(image: &Image, name: &str) -> Result<(), String> {
    let run = || {
        let disk = bwrap::Disk::create(image, name)?;
        image.workspace.hand_over(disk.path())?;
        let mut command = bwrap::command(image, &disk, "probe")?;
        command.args([&format!("{BIN}/ros-mock"), "--version"]).stdin(Stdio::null()).output()
    };
    match run() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ")),
        Err(error) => Err(format!("{}: {error}", image.bwrap.display())),
    }
}

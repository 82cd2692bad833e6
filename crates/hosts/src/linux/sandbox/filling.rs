//! A layer that is being filled on another core. The first sandbox starts meanwhile.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::linux::workspace::Workspace;

#[derive(Clone)]
pub(super) struct Filling(Shared<BoxFuture<'static, Result<(), Arc<io::Error>>>>);

impl Filling {
    /// `fill` gives all that the layer holds, each folder before what is in it.
    pub(super) fn start(
        workspace: &Arc<Workspace>,
        fill: impl FnOnce() -> io::Result<Vec<PathBuf>> + Send + 'static,
    ) -> Self {
        // The task shares the workspace, so that its removal comes last even if nobody waits for the task.
        let workspace = workspace.clone();
        let task = tokio::task::spawn_blocking(move || {
            fill()?.iter().rev().try_for_each(|path| workspace.hand_over_one(path))
        });
        Self(async { task.await? }.map(|it| it.map_err(Arc::new)).boxed().shared())
    }

    pub(super) fn has_ended(&self) -> bool {
        self.0.peek().is_some()
    }

    pub(super) async fn end(&self) -> Result<(), Arc<io::Error>> {
        self.0.clone().await
    }
}

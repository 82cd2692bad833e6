//! Running out of descriptors or memory, which says nothing about the job that met it.

use std::io;
use std::time::Duration;

use anyhow::Result;
use rustix::io::Errno;

const PAUSE: Duration = Duration::from_secs(1);

pub(super) fn is_shortage(error: &anyhow::Error) -> bool {
    let mut codes =
        error.chain().filter_map(|cause| Errno::from_io_error(cause.downcast_ref::<io::Error>()?));
    codes.any(|code| matches!(code, Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

/// Does `work` again for as long as it fails for a shortage.
pub(super) async fn outwait<T>(mut work: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    loop {
        match work().await {
            Err(error) if is_shortage(&error) => tracing::warn!("{error:#}; trying again"),
            outcome => return outcome,
        }
        ros_clock::sleep(PAUSE).await;
    }
}

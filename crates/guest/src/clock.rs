//! The host's side of the simulated clock; the `ros-clock` crate describes the protocol.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;

use super::activity::Activity;
use super::link::IdleReport;
use ros_model::time::{Millis, SECOND, millis};

/// Pauses below this are taken for a polling loop's. What is left of a command's default Timeout is not.
const SHORT_SLEEP: Millis = 59 * SECOND;

pub(super) struct Clock {
    origin: Instant,
    skipped: watch::Sender<Millis>,
    pauses: Mutex<HashMap<u64, Pause>>,
}

#[derive(Clone, Copy)]
struct Pause {
    ends: Millis,
    length: Millis,
}

impl Clock {
    pub(super) fn new(skipped: Millis) -> Self {
        Self {
            origin: Instant::now(),
            skipped: watch::Sender::new(skipped),
            pauses: Mutex::default(),
        }
    }

    pub(super) fn set_skipped(&self, skipped: Millis) {
        self.skipped.send_replace(skipped);
    }

    /// `None` if a pause has ended and its sleeper is yet to be told.
    pub(super) fn idle_report(&self) -> Option<IdleReport> {
        let (now, pauses) = (self.now(), self.pauses.lock());
        let first = |short_sleep: bool| {
            let alike = pauses.values().filter(|pause| (pause.length < SHORT_SLEEP) == short_sleep);
            alike.map(|pause| pause.ends.saturating_sub(now)).min()
        };
        let report = IdleReport {
            short_sleep: first(true),
            long_sleep: first(false),
            ..IdleReport::default()
        };
        (report.short_sleep != Some(0) && report.long_sleep != Some(0)).then_some(report)
    }

    pub(super) async fn serve(self: Arc<Self>, listener: UnixListener, activity: Arc<Activity>) {
        for id in 0.. {
            let Ok((stream, _)) = listener.accept().await else { continue };
            let (clock, activity) = (self.clone(), activity.clone());
            tokio::spawn(async move {
                // An error means that the sleeper has gone, and nobody is left to tell.
                let _ = clock.answer(id, stream, &activity).await;
                clock.pauses.lock().remove(&id);
                activity.may_be_idle.notify_one();
            });
        }
    }

    async fn answer(&self, id: u64, stream: UnixStream, activity: &Activity) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut line = String::new();
        (&mut stream).take(64).read_line(&mut line).await?;
        // Capped at some centuries, so that sums of times cannot overflow.
        let length = line.trim().parse::<u128>().map_err(io::Error::other)?.min(1 << 43) as Millis;
        let ends = self.now() + length;
        self.pauses.lock().insert(id, Pause { ends, length });
        activity.may_be_idle.notify_one();

        let mut skipped = self.skipped.subscribe();
        while let Some(left @ 1..) = ends.checked_sub(self.now()) {
            tokio::select! {
                () = tokio::time::sleep(Duration::from_millis(left)) => {}
                _ = skipped.changed() => {}
                _ = stream.read_u8() => return Ok(()),
            }
        }
        let answer = format!("{}\n", *skipped.borrow());
        stream.write_all(answer.as_bytes()).await
    }

    fn now(&self) -> Millis {
        millis(self.origin.elapsed()) + *self.skipped.borrow()
    }
}

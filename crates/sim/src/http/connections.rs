//! The open connections of one listener. At their limit one is closed for each that comes, so that
//! no client can keep a signal out by holding them all.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::{AbortHandle, Id, JoinSet};

use crate::budget::MAX_CONNECTIONS;

/// For this long a client that is silent may only be slow to start.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, (AbortHandle, Arc<Activity>)>,
}

/// Whether a request of one connection is being handled, and since when that is so or not so.
pub(super) struct Activity(Mutex<(bool, Instant)>);

impl Activity {
    pub(super) fn set(&self, is_being_handled: bool) {
        *self.0.lock() = (is_being_handled, Instant::now());
    }
}

impl Connections {
    pub(super) async fn add<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        serve: impl FnOnce(Arc<Activity>) -> F,
    ) {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.open.remove(&ended.map_or_else(|it| it.id(), |(id, ())| id));
        }
        if self.open.len() >= *MAX_CONNECTIONS {
            self.close_one().await;
        }
        let activity = Arc::new(Activity(Mutex::new((false, Instant::now()))));
        let task = self.tasks.spawn(serve(activity.clone()));
        self.open.insert(task.id(), (task, activity));
    }

    /// Returns once all have ended.
    pub(super) async fn ended(&mut self) {
        while self.tasks.join_next().await.is_some() {}
    }

    /// The one that has been silent for longest or, if none is, the oldest request.
    async fn close_one(&mut self) {
        let now = Instant::now();
        let worth = |(_, activity): &&(AbortHandle, Arc<Activity>)| {
            let (is_being_handled, since) = *activity.0.lock();
            (is_being_handled || now.duration_since(since) < GRACE, since)
        };
        self.open.values().min_by_key(worth).inspect(|(task, _)| task.abort());
        if let Some(ended) = self.tasks.join_next_with_id().await {
            self.open.remove(&ended.map_or_else(|it| it.id(), |(id, ())| id));
        }
    }
}

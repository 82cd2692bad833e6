//! User data from the ECS metadata service, for images without cloud-init.
//!
//! It runs once for each instance id: not again after a reboot, but anew on a server made from an
//! image of this one.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use ros_signal::http::{Client, Method, Route};
use ros_signal::{DestinationArgs, Handle, Mask, retry, text};
use ros_usage::agent::check_name;

use super::Daemon;
use crate::config::{Metadata, join};
use crate::store::{self, JobSpec, Recipient};
use crate::{outbox, userdata, wakeup};

const TRY_LIMIT: Duration = Duration::from_secs(5);
const TOKEN: &str = "X-aliyun-ecs-metadata-token";
const TOKEN_LIFE: (&str, &str) = ("X-aliyun-ecs-metadata-token-ttl-seconds", "300");

pub(super) async fn fetch_once(daemon: Rc<Daemon>, settings: Metadata) {
    if let Err(error) = fetch(&daemon, &settings).await {
        tracing::error!("no user data from the metadata service: {error:#}");
    }
}

async fn fetch(daemon: &Daemon, settings: &Metadata) -> Result<()> {
    let id = get(settings, "meta-data/instance-id").await?.context("it gives no instance id")?;
    let name = format!("user-data-{}", text::clean(&id).trim());
    check_name(&name).ok().context("the instance id is not one")?;
    // The history forgets names in the end, and this file does not.
    let marker = daemon.store.root().join("last-user-data");
    if std::fs::read(&marker).is_ok_and(|done| done == name.as_bytes()) {
        return Ok(());
    }
    let Some(data) = get(settings, "user-data").await?.filter(|data| !data.is_empty()) else {
        tracing::info!("this instance has no user data");
        return Ok(());
    };

    let mut spec = JobSpec::of_user_data(&data, userdata::suspected(&data));
    spec.options.timeout = settings.timeout;
    if let Some(handle) = &settings.handle {
        let to = DestinationArgs::default().resolve(Handle::load(handle)?, outbox::RETRY_FOR)?;
        spec.recipient = Recipient::Handle(to);
    }
    daemon.store.add(&name, &spec)?;
    wakeup::send(&daemon.store.wakeup_fifo());
    Ok(store::replace(&marker, name.as_bytes())?)
}

/// `None` if the service has nothing at `path`.
async fn get(settings: &Metadata, path: &str) -> Result<Option<Vec<u8>>> {
    let (url, token_url) = (join(&settings.url, path)?, join(&settings.url, "api/token")?);
    let client = Client::new(&url, &Route::direct(), TRY_LIMIT, Mask::default())?;
    let attempt = async |limit| {
        let ask = client.request(Method::PUT, &token_url).header(TOKEN_LIFE.0, TOKEN_LIFE.1);
        let mut request = client.request(Method::GET, &url);
        match client.send(ask, limit).await {
            Ok(token) => request = request.header(TOKEN, token.body.trim_ascii()),
            // A service that knows no tokens needs none.
            Err(failure) if matches!(failure.status(), Some(400..=405 | 501)) => {}
            Err(failure) => return Err(failure),
        }
        client.fetch(request, limit, ros_userdata::MAX_SIZE).await
    };
    match retry(outbox::RETRY_FOR, TRY_LIMIT, &attempt).await {
        Err(error) if error.last().status() == Some(404) => Ok(None),
        other => Ok(Some(other?)),
    }
}

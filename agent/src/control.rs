//! The agent's end of the protocol in ros-protocol.

use std::time::Duration;

use anyhow::{Context, Result};
use ros_protocol::{
    OUTPUT_PATH, POLL_HOLD, RESULTS_PATH, TASKS_PATH, TaskOutput, TaskResult, Tasks,
};
use ros_signal::http::{Client, Method, Route};
use ros_signal::{Mask, retry};

use crate::config::{Control, join};

const TRY_LIMIT: Duration = Duration::from_secs(15);
const MAX_ANSWER: usize = 16 * 1024 * 1024;

pub(crate) struct ControlPlane {
    pub(crate) settings: Control,
    client: Client,
}

impl ControlPlane {
    pub(crate) fn new(settings: &Control) -> Result<Self> {
        let route = Route::trusting(settings.cacert.as_deref())?;
        let mask = Mask::default().with([&settings.token]);
        let client = Client::new(&join(&settings.url, "")?, &route, TRY_LIMIT, mask)?;
        Ok(Self { settings: settings.clone(), client })
    }

    /// One long poll.
    pub(crate) async fn tasks(&self, after: u64) -> Result<Tasks> {
        let url = join(&self.settings.url, &format!("{TASKS_PATH}?after={after}"))?;
        let request = self.client.request(Method::GET, &url).bearer_auth(&self.settings.token);
        let answer = self.client.fetch(request, POLL_HOLD + TRY_LIMIT, MAX_ANSWER).await?;
        serde_json::from_slice(&answer).context("the answer is not a list of tasks")
    }

    /// One try.
    pub(crate) async fn show(&self, output: &TaskOutput) -> Result<()> {
        let url = join(&self.settings.url, OUTPUT_PATH)?;
        let request = self.client.request(Method::POST, &url).bearer_auth(&self.settings.token);
        let request =
            request.header("Content-Type", "application/json").body(serde_json::to_string(output)?);
        self.client.fetch(request, TRY_LIMIT, MAX_ANSWER).await?;
        Ok(())
    }

    /// Posts `result`, trying for up to `period`.
    pub(crate) async fn report(&self, result: &TaskResult, period: Duration) -> Result<()> {
        let url = join(&self.settings.url, RESULTS_PATH)?;
        let body = serde_json::to_string(result)?;
        retry(period, TRY_LIMIT, |limit| {
            let request = self.client.request(Method::POST, &url).bearer_auth(&self.settings.token);
            let request = request.header("Content-Type", "application/json").body(body.clone());
            self.client.send(request, limit)
        })
        .await?;
        Ok(())
    }
}

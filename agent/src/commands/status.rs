//! `status`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use ros_clock::duration;
use serde::Serialize;

use crate::store::{self, Delivery, Job, Phase, Store};

/// One job, as `--json` prints it. Times are in milliseconds since 1970.
#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Row {
    name: String,
    status: String,
    exit_code: Option<u8>,
    reason: String,
    /// `None` until the job has ended.
    delivery: Option<&'static str>,
    delivery_error: Option<String>,
    runs: u32,
    submit_time: Option<u64>,
    start_time: Option<u64>,
    finished_time: Option<u64>,
}

pub(crate) fn status(store: &Store, only: Option<String>, json: bool) -> Result<()> {
    let mut rows: Vec<Row> =
        store.names()?.iter().filter_map(|name| row(&store.job(name))).collect();
    for (name, folder) in store.damaged()? {
        rows.push(damaged(name, format!("set aside in {}", folder.display())));
    }
    if let Some(name) = only {
        rows.retain(|row| row.name == name);
        if rows.is_empty() {
            store.find(&name)?;
        }
    }
    rows.sort_by(|a, b| (a.submit_time, &a.name).cmp(&(b.submit_time, &b.name)));
    let text = if json { serde_json::to_string_pretty(&rows)? } else { table(&rows) };
    Ok(super::ignore_closed_pipe(writeln!(std::io::stdout(), "{text}"))?)
}

/// `None` if the job has left the history since it was listed.
fn row(job: &Job) -> Option<Row> {
    let state = match job.state() {
        Ok(state) => state,
        Err(error) => {
            return job.folder.exists().then(|| damaged(job.name.clone(), format!("{error:#}")));
        }
    };
    let mut row = Row {
        name: job.name.clone(),
        runs: state.runs,
        submit_time: Some(state.submitted),
        start_time: state.started,
        ..Row::default()
    };
    row.status = match state.phase {
        Phase::Queued => "Queued".into(),
        Phase::Running { .. } => "Running".into(),
        Phase::Rebooting { .. } => "Rebooting".into(),
        Phase::Finished(outcome) => {
            (row.exit_code, row.reason) = (outcome.exit_code, outcome.reason);
            row.finished_time = Some(outcome.finished);
            row.delivery = Some(match outcome.delivery {
                Delivery::Signals(_) | Delivery::Result(_) => "Pending",
                Delivery::NotNeeded => "NotNeeded",
                Delivery::Delivered => "Delivered",
                Delivery::GivenUp { cause, .. } => {
                    row.delivery_error = Some(cause);
                    "GivenUp"
                }
            });
            format!("{:?}", outcome.status)
        }
    };
    Some(row)
}

fn damaged(name: String, reason: String) -> Row {
    Row { name, status: "Damaged".into(), reason, ..Row::default() }
}

fn table(rows: &[Row]) -> String {
    let width = rows.iter().map(|row| row.name.len()).fold("JOB".len(), usize::max);
    let line = |[name, status, delivery, age, reason]: [&str; 5]| {
        format!("{name:width$}  {status:9}  {delivery:9}  {age:>7}  {reason}").trim_end().to_owned()
    };
    let mut lines = vec![line(["JOB", "STATUS", "DELIVERY", "AGE", "DETAIL"])];
    for row in rows {
        let age =
            row.submit_time.map(|then| Duration::from_millis(store::now().saturating_sub(then)));
        let age = age.map_or("-".into(), duration::show);
        let error = row.delivery_error.as_ref().map(|error| format!("; {error}"));
        let detail = format!("{}{}", row.reason, error.unwrap_or_default());
        lines.push(line([&row.name, &row.status, row.delivery.unwrap_or("-"), &age, &detail]));
    }
    lines.join("\n")
}

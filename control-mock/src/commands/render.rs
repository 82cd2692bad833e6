//! `ros-mock render`.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Result, bail};
use ros_protocol::{InvocationStatus, TaskResult};
use ros_signal::{Signal, Status};

use ros_engine::{Input, Options, Phase, ScriptView, Stack};
use ros_model::HostEvent;
use ros_model::text::printable;
use ros_report::Terminal;

use super::inputs::{self, StackInput};

/// Stand-in signals sent to one condition. A larger Count leaves what follows it unrendered.
const MAX_STAND_INS: usize = 10_000;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: StackInput,

    /// Only this resource's scripts. Where that is one script, stdout holds it and nothing else
    resource: Option<String>,

    /// The same seed gives the same ids and invented values, here and in `up`
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let (file, identity, source) = args.input.load(args.seed)?;
    let stack = Stack::create(identity, source, Options::default(), inputs::dry_environment(), 0);
    let mut stack = stack.map_err(|error| file.located(&error))?;
    Terminal::default().show_invented(&stack.view());
    while stack.view().in_progress() && pretend_success(&mut stack) {}

    let stack = stack.view();
    if stack.status().phase != Phase::Complete {
        anstream::eprintln!(
            "warning: not every resource could be reached: {}",
            printable(&stack.reason())
        );
    }
    let is_named =
        |script: &ScriptView| args.resource.as_ref().is_none_or(|it| script.resource.lies_in(it));
    let scripts = Vec::from_iter(stack.scripts().filter(is_named));
    if let (Some(name), []) = (&args.resource, &scripts[..]) {
        let mut known: Vec<_> = stack.scripts().map(|script| &**script.resource).collect();
        known.dedup();
        bail!("{name:?} gives no host a script. These do: {}", known.join(", "));
    }

    let alone =
        args.resource.is_some() && scripts.iter().all(|script| script.text() == scripts[0].text());
    let mut text = String::new();
    for script in scripts.iter().take(if alone { 1 } else { usize::MAX }) {
        let body = script.text();
        let heading = printable(&format!(
            "==> {} on {} ({}) <==",
            script.resource, script.host, script.label
        ));
        text += &if alone {
            body
        } else {
            format!("{heading}\n{}\n\n", body.strip_suffix('\n').unwrap_or(&body))
        };
    }
    super::print(&if std::io::stdout().is_terminal() { printable(&text) } else { text })?;
    Ok(ExitCode::SUCCESS)
}

/// Ends each open script well and satisfies each waiting condition. Says whether there were any.
fn pretend_success(stack: &mut Stack) -> bool {
    let view = stack.view();
    let (before, mut inputs) = (view.events().len(), Vec::new());
    for (host, job) in stack.open_jobs() {
        let result = TaskResult {
            invoke_id: job.to_string(),
            invocation_status: InvocationStatus::Success,
            exit_code: Some(0),
            output: String::new(),
            dropped: 0,
            error_code: String::new(),
            error_info: String::new(),
            start_time: 0,
            finished_time: 0,
        };
        inputs.push(Input::Host(host, HostEvent::Ended(result)));
    }
    // One condition at a time, since two may share a handle.
    if let Some(wait) = view.waits().find(|wait| wait.is_waiting && wait.received < MAX_STAND_INS) {
        inputs.extend((wait.received..MAX_STAND_INS.min(wait.count as usize)).map(|number| {
            let data = format!("<data of signal {} to {}>", number + 1, wait.path).into();
            let signal = Signal { status: Status::Success, id: None, reason: None, data };
            Input::Signal(ros_engine::Arrival::new(wait.handle.clone(), signal, None))
        }));
    }
    // What is rejected shows in the stack's not completing.
    inputs.into_iter().for_each(|input| _ = stack.apply(input, 0));
    stack.view().events().len() > before
}

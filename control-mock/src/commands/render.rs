//! `ros-mock render`.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Result, bail};
use ros_protocol::{InvocationStatus, TaskResult};
use ros_signal::{Signal, Status};

use super::inputs::{StackInput, located};
use super::session::SANDBOX_PORT;
use crate::report::{Mask, Terminal};
use crate::stack::{Options, Phase, Stack, Step, lies_in};
use crate::text::printable;
use crate::wait::Signer;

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
    let (identity, source) = args.input.load(args.seed)?;
    // With no key and at time 0, so that the handle is the same dummy on every run.
    let signer = Signer::new(&format!("http://127.0.0.1:{SANDBOX_PORT}"), "");
    let stack = Stack::create(identity, source, Options::default(), signer, 0);
    let mut stack = stack.map_err(|error| located(&args.input.template, &error))?;
    Terminal::default().show_invented(&stack);
    while stack.in_progress() && pretend_success(&mut stack) {}

    let mask = Mask::of(&stack);
    if stack.status.phase != Phase::Complete {
        anstream::eprintln!(
            "warning: not every resource could be reached: {}",
            printable(&mask.log(&stack.reason))
        );
    }
    let names = |path: &str| args.resource.as_ref().is_none_or(|name| lies_in(path, name));
    let scripts: Vec<_> = stack.scripts.iter().filter(|script| names(&script.resource)).collect();
    if let (Some(name), []) = (&args.resource, &scripts[..]) {
        let mut known: Vec<_> =
            stack.scripts.iter().map(|script| script.resource.as_str()).collect();
        known.dedup();
        bail!("{name:?} gives no host a script. These do: {}", known.join(", "));
    }

    let alone =
        args.resource.is_some() && scripts.iter().all(|script| script.text() == scripts[0].text());
    let mut text = String::new();
    for script in scripts.iter().take(if alone { 1 } else { usize::MAX }) {
        let body = mask.result(&script.text());
        let heading = printable(&format!(
            "==> {} on {} ({}) <==",
            script.resource,
            script.host,
            script.label()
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
    let (now, before) = (stack.created, stack.events().len());
    let open: Vec<_> = stack
        .scripts
        .iter()
        .filter(|it| it.is_open())
        .map(|it| (it.host.clone(), it.job.clone()))
        .collect();
    for (host, invoke_id) in open {
        let result = TaskResult {
            invoke_id,
            invocation_status: InvocationStatus::Success,
            exit_code: Some(0),
            output: String::new(),
            dropped: 0,
            error_code: String::new(),
            error_info: String::new(),
            start_time: now,
            finished_time: now,
        };
        stack.task_ended(&host, result, now);
    }

    let waiting = stack.waits().filter(|(path, _)| stack.resources[*path].step == Step::Working);
    let waiting: Vec<_> = waiting
        .map(|(path, wait)| (path.clone(), wait.handle.clone(), wait.condition.count))
        .collect();
    for (path, handle, count) in waiting {
        for number in stack.signals(&handle).counted()..MAX_STAND_INS.min(count as usize) {
            let data = format!("<data of signal {} to {path}>", number + 1).into();
            let _ = stack.signal(
                &handle,
                Signal { status: Status::Success, id: None, reason: None, data },
                None,
                now,
            );
        }
    }
    stack.events().len() > before
}

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::{Script, ScriptRun};
use crate::shell::{Form, Site};
use crate::stack::{Stack, Wait, seconds};

pub(super) const RULE: Rule = Rule {
    name: "timeout-order",
    severity: Severity::Warning,
    summary: "One timeout cuts short what another allows",
    test: Test::Stack(check),
};

/// A wait this many times its command's Timeout is no longer a margin.
const MARGIN: u32 = 10;

fn check(stack: &Stack, findings: &mut Findings) {
    for wait in &stack.waits {
        for (script, site) in stack.sites(wait).filter(|(_, site)| !site.wrapped) {
            for run in &script.runs {
                check_run(stack, wait, script, site, run, findings);
            }
        }
    }
    for script in &stack.scripts {
        let timeout = script.runs.iter().filter_map(|run| run.timeout).min();
        for site in &script.behaviour.runs_without_handle {
            if let Some((message, help)) = killed_first(site, timeout) {
                let effect = "if it hangs, Cloud Assistant kills it, and its output names no step";
                findings.add(stack.locate(script, site.at), [&message, effect, &help]);
            }
        }
    }
}

/// The message and the help, if `site` is a `ros-notify run` that its command's `timeout` ends.
fn killed_first(site: &Site, timeout: Option<u32>) -> Option<(String, String)> {
    let (Form::Run(own), Some(timeout)) = (&site.form, timeout) else { return None };
    let left = timeout.saturating_sub(site.slept);
    if own.is_some_and(|own| own < left) {
        return None;
    }
    let mut message = format!(
        "`ros-notify run` has no --timeout below the command's Timeout of {}",
        seconds(timeout)
    );
    if site.slept > 0 {
        message += &format!(", less the {} of sleep before it", seconds(site.slept));
    }
    let help = match left - left.div_ceil(10) {
        0 => "raise the command's Timeout".into(),
        advised => format!("add --timeout {advised}, or raise the command's Timeout"),
    };
    Some((message, help))
}

fn check_run(
    stack: &Stack,
    wait: &Wait,
    script: &Script,
    site: &Site,
    run: &ScriptRun,
    findings: &mut Findings,
) {
    let (name, limit) = (&script.name, wait.spec.timeout);
    // A wait that follows a synchronous command starts its clock when the script has ended.
    let is_sync = stack.invocation(run.starter).is_some_and(|it| it.sync);
    let is_running = !(is_sync && stack.follows(wait.index, run.starter));
    let timer =
        if stack.property(run.starter, "Timeout").is_some() { run.starter } else { script.owner };
    let at_command = stack.locate_property(timer, "Timeout");
    let at_wait = stack.locate_property(wait.index, "Timeout");
    let killed = match is_sync {
        true => "Cloud Assistant kills the script without warning, and the stack fails with no cause given".into(),
        false => format!("Cloud Assistant kills the script without warning: {}", wait.hangs()),
    };
    let early = format!(
        "{} times out, and the stack rolls back, while the script is still at work",
        wait.name
    );
    let is_wrapped = script.behaviour.wraps_itself || matches!(site.form, Form::Submit);

    if let Some((message, help)) = killed_first(site, run.timeout) {
        let effect = format!("if it hangs, {killed}");
        return findings.add(stack.locate(script, site.at), [&message, &effect, &help]);
    }
    match (&site.form, run.timeout) {
        (Form::Run(Some(own)), _) if is_running && *own >= limit => {
            let message = format!(
                "the --timeout of `ros-notify run` is not below the {} of {}",
                seconds(limit),
                wait.name
            );
            let effect = format!("if the script hangs, {}, with no cause given", wait.hangs());
            findings.add(
                stack.locate(script, site.at),
                [&message, &effect, "lower --timeout, or raise the wait's Timeout"],
            );
        }
        (_, Some(timeout)) if site.may_succeed && site.slept >= timeout => {
            let message = format!(
                "{name} sleeps {} before it signals, but its Timeout is {}",
                seconds(site.slept),
                seconds(timeout)
            );
            findings.add(at_command, [&message, &killed, "raise the command's Timeout"]);
        }
        _ if is_running && site.may_succeed && site.slept >= limit => {
            let message = format!(
                "{name} sleeps {} before it signals, but {} waits {}",
                seconds(site.slept),
                wait.name,
                seconds(limit)
            );
            findings.add(at_wait, [&message, &early, "raise the wait's Timeout"]);
        }
        (Form::Run(_), _) => {}
        _ if is_wrapped => {}
        (_, Some(timeout)) if is_running && limit < timeout => {
            let message = format!(
                "{} waits {}, but {name} may run for {}",
                wait.name,
                seconds(limit),
                seconds(timeout)
            );
            let help = format!("raise the wait's Timeout above {timeout}, or lower the command's");
            findings.add(at_wait, [&message, &format!("in a slow run {early}"), &help]);
        }
        (_, Some(timeout)) if limit / MARGIN >= timeout => {
            let message = format!(
                "{name} is killed after {}, though {} waits {}",
                seconds(timeout),
                wait.name,
                seconds(limit)
            );
            let help = "set the command's Timeout, 60 by default, a little below the wait's";
            findings.add(at_command, [&message, &format!("in a slow run {killed}"), help]);
        }
        _ => {}
    }
}

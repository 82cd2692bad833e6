use ros_template::Plan;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::marks::{CURL, Mark};
use crate::script::Script;
use crate::shell::{Given, Start, is_comment, line_before};
use crate::stack::{Stack, Wait};

pub(super) const RULE: Rule = Rule {
    name: "placeholder",
    severity: Severity::Error,
    summary: "`ros-notify` is neither replaced nor given a handle, or Fn::Replace rewrites the program's name",
    test: Test::Ros(check),
};

const NAME: &str = "ros-notify";

fn check(stack: &Stack, _: &Plan, findings: &mut Findings) {
    let unsignalled = stack.waits.iter().find(|wait| stack.most_signals(wait, |_| true) == 0);
    let is_stored = stack.scripts.iter().any(|script| script.behaviour.stores_handle);
    for script in &stack.scripts {
        let text = script.text.as_str();
        let call = script.behaviour.calls.iter().find(|call| match call.handle {
            Given::Yes => false,
            Given::Unexported => true,
            Given::No => !is_stored,
        });
        // The word may also be written into a file, or stand in a script that we do not read.
        let word = text.match_indices(NAME).map(|(at, _)| at).find(|&at| !is_comment(text, at));
        let has_handle =
            Mark::Handle.find(text).next().is_some() || !script.behaviour.calls.is_empty();
        let stray =
            word.filter(|_| unsignalled.is_some() && !has_handle && !text.contains("/ros-notify"));
        if let Some(at) = call.map(|call| call.at).or(stray) {
            let help = match call.map(|call| call.handle) {
                _ if script.start == Start::Windows => {
                    "put `$env:ROS_HANDLE = \"${Handle.CurlCli}\"` before it under Fn::Sub. A Sync command may use `run --no-handle`"
                }
                Some(Given::Unexported) => {
                    "ROS_HANDLE is set but not exported: put `export` before it"
                }
                _ => {
                    "put `export ROS_HANDLE=\"${Handle.CurlCli}\"` before it under Fn::Sub, or have Fn::Replace put the CurlCli in its place"
                }
            };
            let effect =
                unsignalled.map_or("the command fails and sends nothing".into(), Wait::hangs);
            let message = "`ros-notify` is neither replaced nor given a handle";
            findings.add(stack.locate(script, at), [message, &effect, help]);
        }
        if let Some(at) = rewritten(stack, script) {
            let message =
                "Fn::Replace turns the name of the program ros-notify into a curl command";
            let effect =
                "the line no longer fetches or runs the program, so its signal is lost or false";
            let help = "give Fn::Replace another key, and pass the handle as `export ROS_HANDLE=\"<that key>\"`";
            findings.add(stack.locate(script, at), [message, effect, help]);
        }
    }
}

/// The first place where a CurlCli stands for `ros-notify` though the program was meant.
fn rewritten(stack: &Stack, script: &Script) -> Option<usize> {
    let (text, source) = (script.text.as_str(), stack.plan.source());
    text.match_indices(CURL).map(|(at, _)| at).filter(|&at| !is_comment(text, at)).take(100).find(
        |&at| {
            let Some((mark, handle)) = Mark::Handle.find(&text[at..]).next() else { return false };
            let after = text[at + mark + Mark::Handle.of(handle).len()..]
                .lines()
                .next()
                .unwrap_or_default();
            let before = line_before(text, at).trim_start();
            // /usr/bin/ros-notify becomes /usr/bin/curl, which works.
            let in_path = before.ends_with('/') && !["/usr/bin/", "/bin/"].contains(&before);
            let in_name = after.starts_with(['-', '.', '_']);
            let is_operand =
                ["-o", "-O", "+x"].contains(&before.split_whitespace().last().unwrap_or_default());
            let next = after.split_whitespace().next().unwrap_or_default();
            let has_verb = ["run", "send", "curl", "--handle", "--id", "--no-id", "--retry-for"]
                .contains(&next);
            (in_path || in_name || is_operand || has_verb)
                && source.text()[script.text.locate(source, at)..].starts_with(NAME)
        },
    )
}

//! The system's own error messages. They are the only evidence of what a program lacked where the
//! host could not follow it. They can put a failure in doubt, and never make one certain.

use ros_model::Lack;
use ros_model::text::last_lines;

/// What programs say when they cannot reach the internet.
const NO_WAY_OUT: [&str; 8] = [
    "Network is unreachable",
    "Name or service not known",
    "Temporary failure in name resolution",
    "Temporary failure resolving",
    "Could not resolve",
    "unable to resolve host address",
    "EAI_AGAIN",
    "UnknownHostException",
];

/// What the system's own error messages, among a program's last words, say that it lacked. A
/// message that stands in the `script` is the script's own, and says nothing about the host.
pub(crate) fn lack_in(output: &str, script: &str) -> Option<Lack> {
    const IMAGE: [&str; 11] = [
        "No such file or directory",
        "command not found",
        ": not found",
        "No module named",
        "Cannot find module",
        "Can't locate",
        "Unable to access",
        "Permission denied",
        "Operation not permitted",
        "Read-only file system",
        // CentOS 7's python is Python 2, and ours is not.
        "Missing parentheses in call to 'print'",
    ];
    last_lines(output, 3).into_iter().rev().find_map(|line| {
        let is_the_systems = !script.contains(line.trim());
        let has = |signs: &[&str]| is_the_systems && signs.iter().any(|it| line.contains(it));
        let image = || Lack::Image(format!("what is behind \"{}\"", line.trim()));
        let is_network = has(&NO_WAY_OUT) || has(&["Connection refused"]);
        // Many programs say this of what they need, and many scripts of their own data.
        let is_of_the_image = has(&IMAGE) || has(&["not found"]) && !script.contains("not found");
        is_network.then_some(Lack::Network).or_else(|| is_of_the_image.then(image))
    })
}

/// The first line in which a program says that it cannot reach the internet.
pub(crate) fn way_out_in(output: &str) -> Option<Lack> {
    let line = output.lines().find(|line| NO_WAY_OUT.iter().any(|sign| line.contains(sign)))?;
    Some(Lack::WayOut(format!("said \"{}\"", line.trim())))
}

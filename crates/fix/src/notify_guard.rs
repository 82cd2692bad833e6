//! The guard that starts the script again under `ros-notify run`.

use std::collections::BTreeMap;

use minijinja::context;

use crate::form::{REGION, fill};
use crate::guard_spec::{GuardSpec, Signals};
use crate::options::{Fetch, Means};

pub(crate) const PROGRAM: &str = "ros-notify";
/// By its whole path, since a script may set a PATH that lacks this folder.
pub(crate) const FETCHED: &str = "/usr/local/bin/ros-notify";

/// Why `means` will not do for this script, if so.
pub(crate) fn obstacle(spec: &GuardSpec, means: &Means) -> Option<&'static str> {
    let wait = spec.wait.as_ref();
    Some(match means {
        _ if wait.is_some_and(|it| it.can_spare_a_host) => "its wait can spare a host",
        _ if wait.is_some() && spec.signals != Signals::BeforeItsEnd => {
            "ros-notify would take a late or missing signal for a failure"
        }
        _ if wait.is_some_and(|it| it.signal_commands.iter().any(|it| !it.is_plain)) => {
            "it signals from a trap, or through another program"
        }
        _ if wait.is_some_and(|it| it.signals > 1) => {
            "ros-notify does not count a script's signals"
        }
        _ if !spec.is_a_file => "it is no file of its own, and so cannot be started again",
        _ if spec.starts_itself => "it starts itself again",
        Means::Fetch(_) if !spec.is_root => "only root can install ros-notify",
        _ => return None,
    })
}

/// What stands before a CurlCli, so that ros-notify sends it. With the id that ROS would have given
/// it, a signal can be sent again after a lost answer.
pub(crate) fn prefix(program: &str, has_the_only_signal: bool) -> String {
    format!("{program} {}", if has_the_only_signal { "--id 1 " } else { "" })
}

pub(crate) fn program(means: &Means) -> &'static str {
    if matches!(means, Means::Fetch(_)) { FETCHED } else { PROGRAM }
}

/// `has_region` says whether the guard lies in a Fn::Sub, which knows the region.
pub(crate) fn code(spec: &GuardSpec, means: &Means, has_region: bool) -> String {
    let (url, sums) = match means {
        Means::Fetch(Fetch { url, checksums }) => (url.as_str(), checksums.clone()),
        _ => ("", BTreeMap::new()),
    };
    // Where sh is bash, it is named by its path, by which ros-notify knows it.
    let shell = if spec.shell.is_bash { "bash" } else { r#""${BASH:-sh}""# };
    let region = if has_region { REGION } else { "${ros_region}" };
    let values = context! {
        handle => spec.wait.is_some(),
        program => program(means),
        options => options(spec),
        shell => format!("{shell} {}", spec.shell.flags).trim_end(),
        metadata => url.contains("{region}") && !has_region,
        url => url.replace("{arch}", "${ros_arch}").replace("{region}", region),
        sums,
    };
    fill("notify", &values)
}

/// The URL and the checksums of a `guard` of any version that fetches. `region` is the one that its
/// template has put in the URL, if it has.
pub(crate) fn fetch_of(guard: &str, region: Option<&str>) -> Option<Fetch> {
    let url = guard.split_once("url=\"")?.1.split('"').next()?;
    let url = url.replace("${ros_", "{").replace("${", "{");
    let checksum = |line: &str| {
        let (arch, rest) = line.trim().split_once(") ").filter(|(arch, _)| *arch != "*")?;
        Some((arch.to_owned(), rest.split_once("sum=")?.1.split(' ').next()?.to_owned()))
    };
    let url = region.map_or(url.clone(), |region| url.replace(region, "{region}"));
    Some(Fetch { url, checksums: guard.lines().filter_map(checksum).collect() })
}

fn options(spec: &GuardSpec) -> String {
    let seconds = spec.deadline.seconds;
    let mut line = match &spec.wait {
        Some(_) => format!("--signal-within {seconds}"),
        // The stack may read its output, so a success must add no line.
        None => "--no-handle --only-failure".to_owned(),
    };
    if spec.is_sync {
        line += &format!(" --timeout {}", spec.last_deadline.unwrap_or(seconds));
    }
    if spec.is_strict {
        line.push_str(" --strict");
    }
    // To mask a value, the guard would have to quote it, and no quoting is safe for every value.
    if spec.reads_a_secret {
        line.push_str(" --no-output");
    }
    line
}

//! `ros-mock explain`.

mod text;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ros_cloud::{Client, Login, Record};
use ros_explain::{Conclusion, Reader, Templates};
use ros_report::CauseSummary;
use serde_json::{Value, json};

use super::NO_VERDICT;
use super::disk;
use super::inputs::{self, Parameters};
use super::page::Page;
use super::template_file::{self, TemplateFile};

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  it found a cause, or the stack is healthy
  2  bad usage, or a call was refused and no cause was found without it
  3  it cannot tell, or the reason does not fit the template";

const MAX_FILE: usize = 64 << 20;
const MAX_REASON: usize = 256 << 10;

#[derive(Debug, clap::Args)]
#[command(
    group = clap::ArgGroup::new("source").required(true),
    mut_arg("given", |it| it.help("Give a parameter the value that the stack had"))
)]
pub(crate) struct Args {
    /// The template or the project that was shipped. Without it, the lines are those of the template that ROS has kept
    template: Option<PathBuf>,

    #[command(flatten)]
    choice: inputs::Choice,

    /// The stack's reason, or a part of it. The end of a command's output may follow
    #[arg(
        long,
        value_name = "TEXT",
        group = "source",
        requires = "template",
        allow_hyphen_values = true
    )]
    reason: Option<String>,

    /// Read this stack from ROS and ECS, with calls that change nothing
    #[arg(long, value_name = "ID_OR_NAME", group = "source")]
    stack: Option<String>,

    /// Read a bundle of --save, or what the aliyun CLI has printed
    #[arg(long, value_name = "FILE", group = "source", num_args = 1..)]
    from: Vec<PathBuf>,

    /// The stack's region [default: ALIBABA_CLOUD_REGION_ID, or that of the profile]
    #[arg(long, value_name = "ID", value_parser = inputs::region, conflicts_with_all = ["reason", "from"])]
    region: Option<String>,

    /// Use this profile of the aliyun CLI [default: ALIBABA_CLOUD_ACCESS_KEY_ID, or the current one]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["reason", "from"])]
    profile: Option<String>,

    /// Send every call here, and not to Alibaba Cloud
    #[arg(long, value_name = "URL", conflicts_with_all = ["reason", "from"])]
    endpoint: Option<String>,

    /// Write what was read as a masked bundle, for the template's vendor
    #[arg(long, value_name = "FILE", conflicts_with = "reason")]
    save: Option<PathBuf>,

    #[command(flatten)]
    parameters: Parameters,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// Write the result as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let (page, given) = (Page::claim(args.report.as_deref())?, args.parameters.load()?);
    let name = args.choice.template_name.as_deref();
    let file = args.template.as_deref().map(|it| TemplateFile::choose(it, name)).transpose()?;
    file.iter().for_each(|it| it.note_the_choice(name));
    if let Some(template) = file.as_ref().map(TemplateFile::open).transpose()?
        && let Some(unknown) = given.keys().find(|it| !template.has_parameter(it))
    {
        bail!("the template has no parameter {unknown}");
    }
    // Before any call, so that a slip costs no template.
    if let Some(path) = &args.save {
        disk::check_overwrite("--save", path, "a bundle", |it| it.contains("RosMockBundle"))?;
    }
    let mut record = gather(&args).await?;
    let own = file.as_ref().map(|it| (&it.bytes[..], template_file::origin(&it.path)));
    let templates = Templates::of(&record, own, &given).map_err(|error| match &file {
        Some(file) => file.located(&error),
        None => error.into(),
    })?;
    if let Some(path) = &args.save {
        let mut copy = record.clone();
        ros_explain::mask(&mut copy, &templates, Reader::Stranger);
        save(path, &copy.to_bundle())
            .with_context(|| format!("cannot write {}", path.display()))?;
        anstream::eprintln!(
            "Saved {}. It is masked, and is plain JSON: read it before you send it.",
            path.display()
        );
    }
    ros_explain::mask(&mut record, &templates, Reader::Owner);

    let account = match &args.reason {
        Some(reason) => {
            ensure!(!reason.trim().is_empty(), "--reason is empty");
            ensure!(reason.len() <= MAX_REASON, "--reason is over the limit of {MAX_REASON} bytes");
            ros_explain::of_reason(&templates, &as_it_was(reason))
        }
        None => ros_explain::of_stack(&templates, &record),
    };
    let named = args
        .template
        .iter()
        .map(|it| format!("template: {}\n", Value::from(it.display().to_string())));
    let named = named.chain(name.map(|it| format!("template_name: {}\n", Value::from(it))));
    let case = account.case.as_ref().map(|it| String::from_iter(named) + "cases:\n" + it);
    let stack = record.stacks.first().filter(|it| !it.status.is_empty());
    let title = stack.map(|it| format!("{} is {}", it.stack_name, it.status));
    if let Some(page) = page {
        let reason = stack.map_or("", |it| &it.status_reason);
        page.write(&ros_report::account_page(
            title.as_deref().unwrap_or("What went wrong"),
            reason,
            &account.causes,
            &account.notes,
            case.as_deref(),
        ))?;
    }
    super::print(&if args.json {
        super::json(&json!({
            "StackId": stack.map(|it| &it.stack_id),
            "Status": stack.map(|it| &it.status),
            "StatusReason": stack.map(|it| &it.status_reason),
            "Causes": Vec::from_iter(account.causes.iter().map(CauseSummary::of)),
            "LineIsAGuess": account.is_a_guess,
            "Notes": account.notes,
            "TestCase": case,
        }))?
    } else {
        text::render(title.as_deref(), &account, case.as_deref(), console::colors_enabled())
    })?;
    Ok(match account.conclusion {
        Conclusion::Found | Conclusion::Healthy => 0,
        Conclusion::Unknown if args.stack.is_some() && !record.refusals.is_empty() => 2,
        Conclusion::Unknown => NO_VERDICT,
    }
    .into())
}

async fn gather(args: &Args) -> Result<Record> {
    let Some(stack) = &args.stack else {
        let mut record = Record::default();
        for path in &args.from {
            let bytes = disk::read_within(path, MAX_FILE)?;
            ensure!(
                bytes.len() <= MAX_FILE,
                "{} is over the limit of {MAX_FILE} bytes",
                path.display()
            );
            record.take_file(&bytes).with_context(|| path.display().to_string())?;
        }
        return Ok(record);
    };
    // It tells of each pause for a call that is throttled.
    tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).init();
    let mut login = Login::find(args.profile.as_deref())?;
    login.region = args.region.clone().or(login.region);
    ros_cloud::read(&Client::new(login, args.endpoint.as_deref()).await?, stack.trim()).await
}

/// A reason is often copied out of JSON with its escapes, or out of a page with its kinds of space.
fn as_it_was(reason: &str) -> String {
    let bare = reason.trim().trim_end_matches(',').trim_matches('"');
    let unescaped =
        serde_json::from_str(&format!("\"{bare}\"")).unwrap_or_else(|_| bare.to_owned());
    ros_model::text::printable(&unescaped).replace('\u{a0}', " ")
}

fn save(path: &Path, bundle: &Value) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)?
        .write_all(format!("{bundle:#}\n").as_bytes())
}

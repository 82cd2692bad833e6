//! Log lines on standard error: `program: warning: text`, or with a priority for journald.

use std::ffi::OsString;
use std::fmt;

use ros_signal::{Handle, Mask};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Starts logging. `quiet` leaves out all but warnings and errors.
pub fn init(program: &'static str, quiet: bool) {
    tracing_subscriber::fmt()
        .with_max_level(if quiet { Level::WARN } else { Level::INFO })
        .with_writer(crate::system::log_writer)
        // A closed stderr must not cost the signal.
        .log_internal_errors(false)
        .event_format(Line { program, journal: crate::system::stderr_is_the_journal() })
        .init();
}

/// Prints clap's help or complaint, with any handle among `arguments` masked, and exits.
pub fn exit_with_usage(error: &clap::Error, arguments: &[OsString]) -> ! {
    if !error.use_stderr() {
        error.exit();
    }
    // clap repeats the word that it could not place, which may be the handle.
    let mask = |message: String, word: &OsString| match Handle::parse(&word.to_string_lossy()) {
        Ok(handle) => handle.mask().apply(&message),
        Err(_) => message,
    };
    eprint!("{}", Mask::default().apply_to_log(&arguments.iter().fold(error.to_string(), mask)));
    if arguments.windows(2).any(|pair| pair[0] == "--handle" && pair[1] == "curl") {
        eprintln!("\nA whole curl command needs quotes: --handle \"${{Handle.CurlCli}}\"");
    }
    std::process::exit(2)
}

struct Line {
    program: &'static str,
    journal: bool,
}

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let (priority, label) = match *event.metadata().level() {
            Level::ERROR => (3, "error: "),
            Level::WARN => (4, "warning: "),
            _ => (6, ""),
        };
        if self.journal {
            write!(writer, "<{priority}>")?;
        } else {
            write!(writer, "{}: {label}", self.program)?;
        }
        for span in context.event_scope().into_iter().flat_map(|scope| scope.from_root()) {
            let extensions = span.extensions();
            if let Some(fields) = extensions.get::<tracing_subscriber::fmt::FormattedFields<N>>() {
                write!(writer, "{} {fields}: ", span.name())?;
            }
        }
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}

//! The ways in which a command that holds a handle sends nothing.

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct BrokenSignal {
    pub at: usize,
    pub handle: usize,
    pub mistake: Mistake,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Mistake {
    /// `"CURLCLI"`.
    OneWord,
    /// `c='CURLCLI'`, where the assignment ends inside the first header.
    SingleQuoted,
    /// `trap 'CURLCLI' ERR`, likewise.
    SingleQuotedCode,
    /// `c="CURLCLI"; $c`, where the quotes and the URL's backslashes reach curl as they are.
    Unevaluated,
    /// The line before has run on into it.
    ArgumentOf(&'static str),
    /// PowerShellCurlCli, in a shell script.
    PowerShell,
    /// CurlCli, in PowerShell or a batch file.
    Windows,
    /// `$env:ROS_HANDLE = "POWERSHELLCURLCLI"`, where the string ends before the URL.
    WindowsQuotes,
    /// `ros-notify.exe POWERSHELLCURLCLI`.
    PowerShellArguments,
    /// `CURLCLI-d`, where the next word has become a part of the signature.
    NoBlank,
    /// `curl URL`, where each `&` ends a command.
    UnquotedUrl,
}

impl Mistake {
    pub(crate) fn is_on_windows(self) -> bool {
        matches!(self, Self::Windows | Self::WindowsQuotes | Self::PowerShellArguments)
    }

    /// Why nothing is sent, and how to fix it.
    pub(crate) fn explain(self) -> (String, &'static str) {
        match self {
        Self::OneWord => (
            "in quotes, the whole CurlCli is taken as the name of a program".into(),
            "remove the quotes, or run it with `eval`",
        ),
        Self::SingleQuoted => (
            "the CurlCli has single quotes of its own, which end those around it".into(),
            "keep it in double quotes, and run it with `eval`",
        ),
        Self::SingleQuotedCode => (
            "the CurlCli has single quotes of its own, which end those around this code".into(),
            "put the CurlCli in a function or a here-document",
        ),
        Self::Windows => (
            "this is CurlCli, whose quotes and `\\&` only a Unix shell understands".into(),
            "to run it, use PowerShellCurlCli or WindowsCurlCli; for ros-notify, put it in double quotes",
        ),
        Self::WindowsQuotes => (
            "the handle's command has quotes of its own, which end those around it".into(),
            "put CurlCli in double quotes, and PowerShellCurlCli or WindowsCurlCli in single ones",
        ),
        Self::PowerShellArguments => (
            "PowerShell cannot pass the headers of a PowerShellCurlCli to a program".into(),
            "set $env:ROS_HANDLE to it, in single quotes, and call `ros-notify send`",
        ),
        Self::NoBlank => (
            "what follows the CurlCli runs into its URL, and spoils the signature".into(),
            "put a blank or a line break after it",
        ),
        Self::UnquotedUrl => (
            "the shell cuts the handle's URL at each `&`".into(),
            "put the URL in double quotes",
        ),
        Self::Unevaluated => (
            "run from a variable, the CurlCli keeps its quotes and backslashes, which spoil the URL".into(),
            "run it with `eval`, or put it in a function",
        ),
        Self::ArgumentOf(program) => (
            format!("the CurlCli is not run, but is passed to {program} as arguments"),
            "end the command before it: remove the backslash, or add the line break",
        ),
        Self::PowerShell => (
            "this is PowerShellCurlCli, whose flags mean something else to curl".into(),
            "use CurlCli in a shell script",
        ),
    }
    }
}

//! Man pages and shell completions, made from a command line's definition.
//!
//! Each program calls this from a test, which `scripts/package` runs with `ROS_MANUAL_DIR` set. So
//! the generators stay out of the programs, two of which have a size to keep to.

use std::path::PathBuf;
use std::{env, fs, io};

use clap_complete::Shell;

/// Writes `<ROS_MANUAL_DIR>/<program>/`, laid out as /usr/share is, and returns the man pages' names.
/// Without that variable it writes to a folder that it then removes.
pub fn write(mut command: clap::Command) -> io::Result<Vec<String>> {
    let (scratch, name) = (tempfile::tempdir()?, command.get_name().to_owned());
    let top = env::var_os("ROS_MANUAL_DIR")
        .map_or_else(|| scratch.path().to_owned(), PathBuf::from)
        .join(&name);
    let folder = |path| fs::create_dir_all(top.join(path)).map(|()| top.join(path));

    let pages = folder("man/man1")?;
    clap_mangen::generate_to(command.clone(), &pages)?;
    for (shell, path, file) in [
        (Shell::Bash, "bash-completion/completions", name.clone()),
        (Shell::Zsh, "zsh/site-functions", format!("_{name}")),
        (Shell::Fish, "fish/vendor_completions.d", format!("{name}.fish")),
    ] {
        let mut file = fs::File::create(folder(path)?.join(file))?;
        clap_complete::generate(shell, &mut command, &name, &mut file);
    }
    fs::read_dir(pages)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect()
}

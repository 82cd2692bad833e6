//! This host, as the rules of `ros_shell::refusals` see it.

use std::fs;
use std::io::{BufRead, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ros_shell::images::{Image, STOCK_PROGRAMS};
use ros_shell::refusals::{self, Fault, File, Host, Inventory, Refusal};

use super::{append, catalog};
use crate::layout::{IMAGE, INSTALLS, LATE_DISKS, OWN_UNITS, PREPARED, stub_file};

/// The commands that have changed its inventory, one on each line. It lies on the host's disk, so
/// it outlasts a reboot.
const HISTORY: &str = "/var/lib/simulated-history";
/// In the history, it stands for something of which we do not know what it has installed.
const ANYTHING: &str = "?";
/// Scripts link to the plugin here, so that it has its old name too.
const PLUGINS: &str = "/usr/libexec/docker/cli-plugins";
/// A larger file is no unit and no compose file.
const MAX_FILE: u64 = 1 << 20;

pub(crate) struct Machine {
    image: Option<Image>,
    inventory: Inventory,
}

impl Machine {
    pub(crate) fn load() -> Self {
        let image = fs::read_to_string(IMAGE).ok().and_then(|id| Image::named(&id));
        let image = image.map(|it| it.prepared_if(Path::new(PREPARED).exists()));
        let mut inventory =
            Inventory { means_to_install: Path::new(INSTALLS).exists(), ..Inventory::default() };
        for line in fs::read_to_string(HISTORY).unwrap_or_default().lines() {
            apply(&mut inventory, &Vec::from_iter(line.split('\t')));
        }
        Self { image, inventory }
    }

    /// What the real program would have against `words`.
    pub(super) fn refusal(&self, words: &[&str]) -> Option<Refusal> {
        let names_a_disk = words.iter().skip(1).any(|it| it.starts_with("/dev/"));
        let missing = refusals::missing_program(words[0], self).filter(|it| it.may_be_in_the_image);
        // An image that has such a program may have any file too.
        let image = self.image.map(|it| it.prepared_if(missing.is_some()));
        let own = refusals::of(words, &Self { image, inventory: self.inventory.clone() });
        let refusal = own.or_else(|| late_disk(words).filter(|_| names_a_disk)).or(missing)?;
        // The stack goes on as it would on such an image, and the doubt is noted.
        let goes_on = refusal.may_be_in_the_image && !refusal.may_be_meant;
        Some(Refusal { code: if goes_on { 0 } else { refusal.code }, ..refusal })
    }

    /// Takes in a command that is about to succeed, and puts in place what it would install.
    pub(crate) fn take_in(&mut self, words: &[&str]) {
        let before = self.inventory.clone();
        apply(&mut self.inventory, words);
        if self.inventory == before {
            return;
        }
        // A script may have removed any of these folders, and the host then goes without.
        let _ = append(HISTORY, &words.join("\t").replace('\n', " "));
        self.inventory
            .known()
            .flat_map(|it| it.folders.iter())
            .for_each(|it| _ = fs::create_dir_all(it));
        let Some(image) = self.image else { return };
        let is_installed = |name: &str| {
            self.inventory.programs().any(|it| it == name) || self.inventory.packages.contains(name)
        };
        // A command that fetches a program by its name puts it where the script wants it.
        let is_fetched =
            |name: &str| words[1..].iter().any(|it| it.ends_with(&format!("bin/{name}")));
        let may_be_there =
            |name: &str| self.inventory.is_open && !image.is_foreign(name) && !is_fetched(name);
        if self.inventory.packages.iter().any(|it| it.starts_with("docker-c")) {
            let _ = fs::create_dir_all(PLUGINS).and_then(|()| {
                write_stub(&Path::new(PLUGINS).join("docker-compose"), "docker-compose")
            });
        }
        let stubs =
            catalog::all().map(|(name, _)| name).filter(|it| may_be_there(it) || is_installed(it));
        let all = stubs.chain(STOCK_PROGRAMS.iter().filter(|it| is_installed(it)));
        all.filter(|name| image.lacks(name)).for_each(install);
    }

    /// Takes in something of which we do not know what it installs.
    pub(crate) fn take_in_anything(&mut self) {
        self.take_in(&[ANYTHING]);
    }

    /// Whether a server would give the same answer, if it were asked whether it has `program`.
    pub(crate) fn is_sure_of(&self, program: &str) -> bool {
        let is_installed =
            self.inventory.programs().any(|it| it == program) && catalog::kind(program).is_some();
        let is_its_manager = self.image.is_some_and(|it| it.package_manager() == program);
        let is_absent = || !Path::new("/usr/bin").join(program).exists();
        is_installed
            || is_its_manager
            || refusals::missing_program(program, self).is_some() && is_absent()
    }
}

fn apply(inventory: &mut Inventory, words: &[&str]) {
    inventory.is_open |= words == [ANYTHING];
    inventory.note(words);
}

/// Its stub leads to the real program, if it is no stub of ours.
fn install(name: &str) {
    // Before bubblewrap 0.11, only the second can be written.
    let places = ["/usr/bin", "/usr/local/bin"].map(|folder| Path::new(folder).join(name));
    if places.iter().all(|it| it.symlink_metadata().is_err()) {
        let _ = write_stub(&places[0], name).or_else(|_| write_stub(&places[1], name));
    }
}

pub(crate) fn write_stub(path: &Path, name: &str) -> std::io::Result<()> {
    fs::write(path, stub_file(name))?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// For a command that looks for a disk, which the stack attaches only after the script has reported.
pub(crate) fn late_disk(words: &[&str]) -> Option<Refusal> {
    let is_a_list = words.first().is_some_and(|it| it.ends_with("lsblk"));
    let may_name_one = is_a_list || words.iter().any(|it| it.starts_with("/dev/vd"));
    let disks = may_name_one.then(|| fs::read_to_string(LATE_DISKS).ok())??;
    let is_named = |disk: &&str| words.iter().any(|it| it.starts_with(&format!("/dev/{disk}")));
    let disk = disks.lines().find(|it| is_a_list || is_named(it))?;
    let texts = [
        &format!("/dev/{disk}: No such file or directory"),
        &format!("/dev/{disk} is attached only after this script has reported"),
        "make the attachment come first",
    ];
    Some(Refusal { may_be_a_question: true, ..Refusal::new(Fault::Command, 1, texts) })
}

impl Host for Machine {
    fn image(&self) -> Option<Image> {
        self.image
    }

    fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    fn file(&self, path: &str) -> File {
        let Ok(metadata) = fs::metadata(path) else {
            return std::path::absolute(path)
                .map_or(File::Unknown, |it| File::Absent(it.display().to_string()));
        };
        // An empty one may be a download.
        let is_fit = metadata.is_file() && (1..=MAX_FILE).contains(&metadata.len());
        let is_executable = Some(metadata.permissions().mode() & 0o111 != 0);
        let text = is_fit.then(|| fs::read_to_string(path).ok()).flatten();
        text.map_or(File::Unread, |text| File::Text { text, is_executable })
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        // An image has many more programs, some of them nearly alike.
        let is_the_images = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].contains(&folder);
        let entries =
            fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| !is_the_images);
        entries.filter_map(|it| it.file_name().into_string().ok()).collect()
    }

    fn writes_the_unit(&self, file_name: &str) -> bool {
        fs::read_to_string(OWN_UNITS).is_ok_and(|all| all.lines().any(|it| it == file_name))
    }

    fn may_answer_yes(&self) -> bool {
        let mut line = String::new();
        let _ = std::io::stdin().lock().take(100).read_line(&mut line);
        // To apt, an empty line means yes.
        line.starts_with(['y', 'Y', '\n'])
    }
}

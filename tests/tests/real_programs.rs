//! What the stubs and the checker say of a command is what the real program does with it.
//! Nothing here has a network, and nothing is installed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ros_e2e::{Finished, root, skipped};
use ros_shell::dialects::{Effect, Shell, lacking};
use ros_shell::images::Image;
use ros_shell::refusals::{self, File, Host, Inventory};
use tempfile::TempDir;

/// A plain server whose only files are those of a scratch folder, which is also where its units lie.
struct Scratch {
    folder: TempDir,
    inventory: Inventory,
}

impl Scratch {
    fn new() -> Self {
        Self { folder: tempfile::tempdir_in("/tmp").unwrap(), inventory: Inventory::default() }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path.strip_prefix("/etc/systemd/system/").unwrap_or(path))
    }

    /// In `text`, `HERE` stands for the folder.
    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text.replace("HERE", self.folder.path().to_str().unwrap()))
            .unwrap();
    }

    fn run(&self, line: &str) -> Finished {
        let mut shell = Command::new("unshare");
        shell.args(["--map-root-user", "--net", "bash", "-c", line]).env("LC_ALL", "C");
        Finished::run(shell.current_dir(&self.folder).stdin(std::process::Stdio::null()))
    }

    fn is_refused(&self, line: &str) -> bool {
        refusals::of(&Vec::from_iter(line.split(' ')), self).is_some()
    }
}

impl Host for Scratch {
    fn image(&self) -> Option<Image> {
        Image::named("debian_12")
    }

    fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    fn file(&self, path: &str) -> File {
        let path = self.path(path);
        let Ok(metadata) = path.metadata() else { return File::Absent(path.display().to_string()) };
        let is_executable = Some(metadata.permissions().mode() & 0o111 != 0);
        fs::read_to_string(path).map_or(File::Unread, |text| File::Text { text, is_executable })
    }

    fn names_in(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn writes_the_unit(&self, _: &str) -> bool {
        false
    }

    fn may_answer_yes(&self) -> bool {
        false
    }
}

/// Whether `program` is missing, in which case it says that the test is skipped.
fn lacks(program: &str) -> bool {
    let lacks = Finished::run(Command::new("sh").args(["-c", "command -v \"$0\"", program])).code
        != Some(0);
    if lacks {
        skipped(&format!("there is no {program}, which scripts/test installs"));
    }
    lacks
}

#[test]
fn apt_asks_and_refuses_when_we_say_so() {
    if lacks("apt-get") {
        return;
    }
    let host = Scratch::new();
    let package = |name, more| {
        format!(
            "Package: {name}\nVersion: 1\nArchitecture: all\nFilename: ./{name}.deb\nSize: 1\n{more}\n"
        )
    };
    host.write("repository/Packages", &(package("shop", "Depends: cart\n") + &package("cart", "")));
    host.write("etc/apt/sources.list", "deb [trusted=yes] file:HERE/repository ./\n");
    host.write("apt.conf", "Dir \"HERE\"; Dir::State::status \"HERE/status\"; Dir::Bin::dpkg \"/bin/false\"; APT::Sandbox::User \"root\"; Debug::NoLocking \"1\";");
    for empty in
        ["status", "var/lib/apt/lists/partial/.keep", "var/cache/apt/archives/partial/.keep"]
    {
        host.write(empty, "");
    }
    let apt = |line: &str| host.run(&format!("APT_CONFIG=apt.conf {line} 2>&1"));
    apt("apt-get update").exits(0);
    for line in [
        "apt-get update",
        "apt-get install shop",
        "apt install shop",
        "apt-get -q install shop",
        "apt-get install --no-install-recommends shop",
        "apt-get install -y shop",
        "apt-get -qy install shop",
        "apt-get install shop --yes",
        "apt-get --assume-yes install shop",
        "apt-get -qq install shop",
        "apt-get -o APT::Get::Assume-Yes=true install shop",
        "apt-get -s install shop",
        "apt-get isntall -y shop",
        "apt-get remove shop",
    ] {
        let said = apt(line).stdout;
        assert_eq!(
            host.is_refused(line),
            said.contains("Abort.") || said.contains("Invalid operation"),
            "{line}: {said}"
        );
    }
}

#[test]
fn dnf_asks_and_refuses_when_we_say_so() {
    if ["dnf", "rpmbuild", "createrepo_c"].into_iter().any(lacks) {
        return;
    }
    let host = Scratch::new();
    host.write("shop.spec", "Name: shop\nVersion: 1\nRelease: 1\nSummary: -\nLicense: MIT\nBuildArch: noarch\n%description\n-\n%files\n");
    host.run(r#"HOME=$PWD rpmbuild -bb shop.spec && createrepo_c rpmbuild/RPMS"#).exits(0);
    let options = "--installroot=$PWD/root --releasever=1 --noplugins --nogpgcheck --setopt=tsflags=test --repofrompath=own,$PWD/rpmbuild/RPMS";
    for line in [
        "dnf install shop",
        "dnf -q install shop",
        "dnf install -y shop",
        "dnf -qy install shop",
        "dnf --assumeyes install shop",
        "dnf --setopt=assumeyes=1 install shop",
        "dnf isntall -y shop",
        "dnf remove shop",
        "dnf makecache",
    ] {
        let said = host.run(&format!("HOME=$PWD {line} {options} 2>&1")).stdout;
        assert_eq!(
            host.is_refused(line),
            said.contains("Operation aborted") || said.contains("No such command"),
            "{line}: {said}"
        );
    }
}

#[test]
fn systemd_finds_the_same_units_broken() {
    if lacks("systemd-analyze") {
        return;
    }
    let host = Scratch::new();
    host.write("plain", "#!/bin/sh\n");
    host.write("run", "#!/bin/sh\n");
    fs::set_permissions(host.path("run"), fs::Permissions::from_mode(0o755)).unwrap();
    for unit in [
        "[Service]\nExecStart=HERE/run --port 80",
        "[Service]\nExecStart=HERE/run \\\n  --port 80",
        "[Service]\nType=oneshot\nExecStart=-HERE/run",
        "[Service]\nExecStart=sleep 1",
        "[Service]\nExecStart=HERE/gone",
        "[Service]\nExecStart=HERE/plain",
        "[Service]\nExecStart=./run",
        "[Service]\nExecstart=HERE/run",
        "[Service]\nExecStop=HERE/run",
        "[Service]\nRemainAfterExit=yes\nExecStop=HERE/run",
        "[service]\nExecStart=HERE/run",
        "[Unit]\nExecStart=HERE/run",
    ] {
        host.write("shop.service", &format!("{unit}\n"));
        let real = host.run("systemd-analyze --man=no verify ./shop.service 2>&1");
        assert_eq!(
            host.is_refused("systemctl start shop"),
            real.code != Some(0),
            "{unit}: {}",
            real.stdout
        );
    }
}

#[test]
fn compose_refuses_the_same_files() {
    let compose = root().join("target/tools/compose/bin/docker-compose").display().to_string();
    if lacks(&compose) {
        return;
    }
    let host = Scratch::new();
    let web = |more: &str| format!("services:\n  web:\n    image: nginx\n{more}");
    for file in [
        web(""),
        web(
            "    ports: ['80:80']\n    restart: always\n    environment: [A=1]\n    volumes: ['./a:/a']\n",
        ),
        web("    volumes: ['data:/a']\nvolumes: {data: }\nx-own: 1\n"),
        web("    depends_on: {db: {condition: service_started}}\n  db: {image: mysql}\n"),
        web("    networks: [default]\n    shm_size: 1g\n"),
        web("   ports: ['80:80']\n"),
        web("    ports: 80:80\n"),
        web("    prots: ['80:80']\n"),
        web("    enviroment: {A: b}\n"),
        web("    environment:\n      - A: 1\n"),
        web("    volumes: ['data:/a']\n"),
        web("    depends_on: [db]\n"),
        web("    networks: [back]\n"),
        web("    env_file: gone.env\n"),
        web("db:\n  image: mysql\n"),
        web("\tports: []\n"),
        "service:\n  web: {image: nginx}\n".into(),
        "services:\n  web:\n  image: nginx\n".into(),
        "services:\n  web: {restart: always}\n".into(),
    ] {
        host.write("compose.yaml", &file);
        let real = host.run(&format!("HOME=$PWD {compose} config --quiet 2>&1"));
        assert_eq!(
            host.is_refused("docker compose up -d"),
            real.code != Some(0),
            "{file}: {}",
            real.stdout
        );
    }
}

/// Checks what `dialects` says of each line under `program` against this machine's bash.
fn compare(program: &Path, shell: Shell, lines: &[&str]) {
    for line in lines {
        let text = format!("{line}\necho \"status $?\"\n");
        let run = |program: &Path| {
            Finished::run(
                Command::new(program).args(["-c", &text]).stdin(std::process::Stdio::null()),
            )
            .stdout
        };
        let (theirs, ours) = (run(program), run(Path::new("bash")));
        let gravest = lacking(&text, shell, false).iter().map(|it| it.effect).max();
        assert_eq!(gravest.is_some(), theirs != ours, "{line}: {theirs:?} and {ours:?}");
        assert_eq!(
            gravest >= Some(Effect::Exits),
            !theirs.contains("status"),
            "{line}: {theirs:?}"
        );
    }
}

#[test]
fn dash_lacks_what_we_say() {
    let lines = [
        "a=b; echo ${a:-c} ${a%b} ${#a} $((1 + 1))",
        ". /dev/null",
        "f() { local a=1; }; f",
        "[ a = a ]",
        "printf '{a,b}'",
        "source /dev/null",
        "[[ a ]]",
        "[ a == a ]",
        "a=(1 2)",
        "a=1; a+=2",
        "function f { :; }",
        "cat <<<a",
        "cat <(echo a)",
        "a=abc; echo ${a/b/c}",
        "a=abc; echo ${a:1:1}",
        "a=abc; echo ${a^^}",
        "echo {1..3}",
        "echo -e a",
        "let a=1",
        "declare a",
        "for ((a = 0; a < 1; a++)); do :; done",
        "trap : ERR",
        "pushd /",
        "echo ${EUID:-none}",
    ];
    compare(Path::new("dash"), Shell::Dash, &lines);
}

#[test]
fn an_old_bash_lacks_what_we_say() {
    let bash = std::env::var_os("ROS_TEST_BASH")
        .map_or(root().join("target/tools/bash-4.4/bin/bash"), Into::into);
    if lacks(bash.to_str().unwrap()) {
        return;
    }
    let version = Finished::run(
        Command::new(&bash).args(["-c", "echo -n $((BASH_VERSINFO * 100 + BASH_VERSINFO[1]))"]),
    )
    .stdout;
    let lines = [
        "declare -A a; a[b]=c; echo ${a[b]^^}",
        "a=1; declare -n b=a",
        "true & wait -n",
        "true & wait -p a",
        "a=b; echo ${a@Q}",
        "a=b; echo ${a@U}",
        "echo ${EPOCHSECONDS:+set}",
        "shopt -s inherit_errexit",
        "mapfile -d , a",
    ];
    compare(&bash, Shell::Bash { version: version.parse().unwrap(), is_sh: false }, &lines);
}

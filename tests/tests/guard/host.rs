//! Guards a script, and runs it in namespaces of its own, where it may mount, kill and write to /var/log.

use std::collections::BTreeMap;
use std::fs;

use ros_e2e::{Finished, command};
use serde_json::{Value, json};

use crate::loopback::*;

/// A script of a stack that has one wait. In it, `CLI` is the CurlCli.
#[derive(Clone, Copy)]
pub(crate) struct Stack<'a> {
    pub text: &'a str,
    pub is_sync: bool,
    pub hosts: usize,
    pub count: usize,
}

impl<'a> Stack<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        Self { text, is_sync: false, hosts: 1, count: 1 }
    }

    /// As a host would get it after `fix` with these flags, or with none, unguarded. An error has
    /// what `fix` said.
    pub(crate) fn script(self, server: &Server, flags: Option<&[&str]>) -> Result<String, String> {
        let cli = json!({"Fn::GetAtt": ["Handle", "CurlCli"]});
        let content =
            json!({"Fn::Replace": [{"NOTIFY": cli}, self.text.replace("CLI ", "NOTIFY ")]});
        let hosts = Vec::from_iter((0..self.hosts).map(|number| format!("i-{number}")));
        let run = json!({"Type": "RunShellScript", "InstanceIds": hosts, "Timeout": 900, "Sync": self.is_sync, "CommandContent": content});
        let wait = json!({"Handle": {"Ref": "Handle"}, "Timeout": 600, "Count": self.count});
        let template = json!({
            "ROSTemplateFormatVersion": "2015-09-01",
            "Resources": {
                "Handle": {"Type": "ALIYUN::ROS::WaitConditionHandle"},
                "Ready": {"Type": "ALIYUN::ROS::WaitCondition", "Properties": wait},
                "Setup": {"Type": "ALIYUN::ECS::RunCommand", "Properties": run},
            },
        });
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("s.json"), template.to_string()).unwrap();
        let mock =
            |words: &[&str]| Finished::run(command("ros-mock").current_dir(&folder).args(words));
        let fixed = flags.map(|flags| mock(&[&["fix", "--write", "s.json"], flags].concat()));
        if let Some(refused) = fixed.filter(|it| it.code != Some(0)) {
            return Err(refused.exits(1).stderr);
        }
        let shown = mock(&["render", "s.json"]).exits(0).stdout;
        let first = shown.split("==> ").nth(1).and_then(|it| it.split_once("<==\n"));
        Ok(first.map_or(&*shown, |it| it.1).replace("http://127.0.0.1:61110", &server.base()))
    }

    /// Runs it from a file. `None` where no namespaces can be made.
    pub(crate) fn run(self, server: &Server, flags: &[&str]) -> Option<Run> {
        run(&self.script(server, Some(flags)).unwrap(), FROM_A_FILE)
    }
}

/// `text` with a comment that leaves room for the short guard alone.
pub(crate) fn near_the_limit(text: &str) -> String {
    let (first, rest) = text.split_once('\n').unwrap();
    format!("{first}\n#{}\n{rest}", "x".repeat(9_000))
}

pub(crate) const FROM_A_FILE: &str = "./setup";

#[derive(Debug, PartialEq)]
pub(crate) struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// Those that it has left in its folder.
    pub files: BTreeMap<String, String>,
    /// The guard's folder and its files, each with its mode and its text.
    pub log: String,
}

/// `start` starts the file `setup`, which holds `text`. The run ends when nothing of it is left.
pub(crate) fn run(text: &str, start: &str) -> Option<Run> {
    let folder = tempfile::tempdir().unwrap();
    let work = folder.path().join("work");
    fs::create_dir(&work).unwrap();
    script(folder.path(), "work/setup", text);
    let line = format!(
        r#"for it in /var/log /dev/shm /usr/local/bin; do mount -t tmpfs none $it; done
        mount --bind . /mnt; cd /mnt/work; set +e
        (exec setsid env --default-signal {start} >../stdout 2>../stderr); echo $? >../code
        for try in $(seq 1200); do set -- /proc/[0-9]*; [ $# = 1 ] && break; sleep 0.05; done
        find /var/log -mindepth 2 -printf '%f %m ' -type f -exec cat {{}} \; >../log"#
    );
    Finished::run(shell_with_mounts(&[], &line)?.current_dir(&folder));
    let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    let files = walkdir::WalkDir::new(&work).into_iter().flatten();
    let files = files.filter(|it| it.path().is_file() && it.file_name() != "setup");
    let files = files.map(|it| (it.file_name().display().to_string(), read(it.into_path())));
    let [code, stdout, stderr, log] =
        ["code", "stdout", "stderr", "log"].map(|it| read(folder.path().join(it)));
    Some(Run { code: code.trim().parse().unwrap(), stdout, stderr, files: files.collect(), log })
}

/// A signal with no status is a SUCCESS.
pub(crate) fn statuses(server: &Server) -> Vec<String> {
    let status = |body: Value| body["status"].as_str().unwrap_or("SUCCESS").to_owned();
    let bodies = server
        .requests()
        .into_iter()
        .map(|it| serde_json::from_slice(&it.body).unwrap_or_default());
    bodies.map(status).collect()
}

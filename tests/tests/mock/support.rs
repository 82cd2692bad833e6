//! Templates to run, and a server to talk to.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use ros_e2e::{Finished, command, skipped};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A template in a scratch folder. In its scripts, `NOTIFY` stands for the CurlCli of `Handle`.
pub(crate) struct Template {
    pub folder: TempDir,
    pub body: Value,
}

impl Template {
    /// `Handle`, and `Ready`, which waits on it.
    pub(crate) fn waiting(count: impl Into<Value>, timeout: u32) -> Self {
        let body = json!({
            "ROSTemplateFormatVersion": "2015-09-01",
            "Resources": {
                "Handle": {"Type": "ALIYUN::ROS::WaitConditionHandle"},
                "Ready": {
                    "Type": "ALIYUN::ROS::WaitCondition",
                    "Properties": {"Handle": {"Ref": "Handle"}, "Count": count.into(), "Timeout": timeout},
                },
            },
        });
        Self { folder: tempfile::tempdir().unwrap(), body }
    }

    /// One host, `Web`, whose user data is this bash script.
    pub(crate) fn running(script: &str) -> Self {
        Self::waiting(1, 600).group(1, script)
    }

    /// Adds the group `Web`, whose hosts are called web-0, web-1 and so on.
    pub(crate) fn group(self, amount: impl Into<Value>, script: &str) -> Self {
        let user_data = notifying(&format!("#!/bin/bash\n{script}\n"));
        self.with(
            "Web",
            "ECS::InstanceGroup",
            json!({"MaxAmount": amount.into(), "HostName": "web-[0,1]", "UserData": user_data}),
        )
    }

    /// Adds a RunCommand on the existing instance `i-old`. `extra` is merged into its properties.
    pub(crate) fn command(self, name: &str, script: &str, extra: Value) -> Self {
        let mut properties = json!({"Type": "RunShellScript", "InstanceIds": ["i-old"], "CommandContent": notifying(script)});
        properties.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        self.with(name, "ECS::RunCommand", properties)
    }

    pub(crate) fn with(self, name: &str, r#type: &str, properties: Value) -> Self {
        self.set(
            &format!("Resources.{name}"),
            json!({"Type": format!("ALIYUN::{type}"), "Properties": properties}),
        )
    }

    /// Sets the value at a dotted path.
    pub(crate) fn set(mut self, path: &str, value: Value) -> Self {
        *path.split('.').fold(&mut self.body, |node, key| &mut node[key]) = value;
        self
    }

    /// `ros-mock SUBCOMMAND stack.json`, in the scratch folder.
    pub(crate) fn mock(&self, subcommand: &str) -> Command {
        std::fs::write(self.folder.path().join("stack.json"), format!("{:#}", self.body)).unwrap();
        let mut mock = command("ros-mock");
        mock.current_dir(self.folder.path()).args([subcommand, "stack.json"]);
        mock
    }

    pub(crate) fn up(&self, arguments: &[&str]) -> Finished {
        Finished::run(self.mock("up").arg("--json").args(arguments))
    }

    /// The template after `fix --write`, which must guard all of it.
    #[track_caller]
    pub(crate) fn fixed(mut self, arguments: &[&str]) -> Self {
        Finished::run(self.mock("fix").arg("--write").args(arguments)).exits(0);
        let text = std::fs::read(self.folder.path().join("stack.json")).unwrap();
        self.body = serde_json::from_slice(&text).unwrap();
        self
    }

    /// What the one script printed, in a stack that completes.
    #[track_caller]
    pub(crate) fn output(&self, arguments: &[&str]) -> String {
        first_output(&self.up(arguments).exits(0))
    }
}

pub(crate) fn first_output(run: &Finished) -> String {
    text(&run.json()["Scripts"][0]["Output"]).to_owned()
}

/// Those of a run's warnings that are not about this machine's bubblewrap.
pub(crate) fn warnings(run: &Finished) -> Vec<String> {
    let all: Vec<String> = serde_json::from_value(run.json()["Warnings"].take()).unwrap();
    all.into_iter().filter(|warning| !warning.starts_with("overlays are not")).collect()
}

/// Whether the hosts' /usr is read-only here, in which case it says that the test is skipped.
pub(crate) fn lacks_overlays() -> bool {
    let lacks = !Finished::run(Command::new("bwrap").arg("--help")).stdout.contains("--overlay");
    if lacks {
        skipped("bubblewrap has no overlays before version 0.11");
    }
    lacks
}

/// `script`, with `NOTIFY` replaced by a quiet CurlCli.
pub(crate) fn notifying(script: &str) -> Value {
    let cli = json!({"Fn::Sub": "${Handle.CurlCli} -so /dev/null"});
    json!({"Fn::Replace": [{"NOTIFY": cli}, script]})
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub(crate) fn assert_holds(value: &Value, part: &str) {
    let whole = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    assert!(whole.contains(part), "{part:?} is not in {whole}");
}

/// Whether any process on this machine has `marker` in its command line.
pub(crate) fn is_running(marker: &str) -> bool {
    let holds = |path: &Path| {
        std::fs::read(path.join("cmdline"))
            .is_ok_and(|line| String::from_utf8_lossy(&line).contains(marker))
    };
    std::fs::read_dir("/proc").unwrap().flatten().any(|entry| holds(&entry.path()))
}

/// A child that is killed when the test ends, however it ends.
pub(crate) struct Running(pub Child);

impl Running {
    pub(crate) fn signal(&mut self, name: &str) -> Option<i32> {
        Finished::run(Command::new("kill").args([name, &self.0.id().to_string()])).exits(0);
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `ros-mock serve`.
pub(crate) struct Server {
    pub process: Running,
    pub url: String,
}

impl Server {
    pub(crate) fn start(arguments: &[&str]) -> Self {
        Self::from_command(command("ros-mock").arg("serve").args(arguments))
    }

    pub(crate) fn from_command(serve: &mut Command) -> Self {
        let mut child = serve.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // Through `eprintln!`, so that the harness shows the server's log only when a test fails.
        let log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        std::thread::spawn(move || log.for_each(|line| eprintln!("{line}")));
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        assert!(url.starts_with("http://127."), "the server did not start: {url:?}");
        Self { process: Running(child), url: url.trim().to_owned() }
    }

    /// Makes a wait, and returns its handle's URL.
    pub(crate) fn wait(&self, name: &str, count: u32, timeout: u32) -> String {
        let (status, reply) = post(
            &format!("{}/waits/{name}", self.url),
            &json!({"Count": count, "Timeout": timeout}).to_string(),
        );
        assert_eq!(status, 200, "{reply}");
        text(&reply["Handle"]["URL"]).to_owned()
    }

    pub(crate) fn get(&self, path: &str) -> (u16, Value) {
        self.request("GET", path, &[])
    }

    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
    ) -> (u16, Value) {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        reply(client().run(request.body(()).unwrap()).unwrap()).unwrap()
    }

    /// Calls the ROS API in the older style.
    pub(crate) fn call(&self, action: &str, parameters: &[(&str, &str)]) -> (u16, Value) {
        let common = [("Action", action), ("Version", "2019-09-10"), ("RegionId", "cn-beijing")];
        reply(client().post(&self.url).send_form(common.iter().chain(parameters).copied()).unwrap())
            .unwrap()
    }

    /// Creates a stack, and returns its id.
    pub(crate) fn create(&self, name: &str, template: &Template) -> String {
        let (status, reply) = self.call(
            "CreateStack",
            &[("StackName", name), ("TemplateBody", &template.body.to_string())],
        );
        assert_eq!(status, 200, "{reply}");
        text(&reply["StackId"]).to_owned()
    }

    pub(crate) fn stack(&self, id: &str) -> Value {
        self.call("GetStack", &[("StackId", id)]).1
    }
}

pub(crate) fn client() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

pub(crate) fn post(url: &str, body: &str) -> (u16, Value) {
    reply(client().post(url).send(body).unwrap()).unwrap()
}

/// The status and the body, which is a string if it is not JSON.
pub(crate) fn reply(
    mut response: ureq::http::Response<ureq::Body>,
) -> Result<(u16, Value), ureq::Error> {
    let body = response.body_mut().read_to_string()?;
    Ok((response.status().as_u16(), serde_json::from_str(&body).unwrap_or(body.into())))
}

/// A file for `serve --state`.
pub(crate) struct State {
    folder: tempfile::TempDir,
    pub path: String,
}

impl State {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("state.db").to_str().unwrap().to_owned(), folder }
    }

    /// For an address of its own, so that no other test can take its port while it is down.
    pub(crate) fn arguments(&self) -> [String; 3] {
        let [.., high, low] = std::fs::metadata(self.folder.path()).unwrap().ino().to_be_bytes();
        [
            "serve".into(),
            format!("--state={}", self.path),
            format!("--listen=127.1.{high}.{}:0", low.clamp(1, 254)),
        ]
    }

    pub(crate) fn serve(&self) -> Server {
        Server::from_command(command("ros-mock").args(self.arguments()))
    }
}

"""`explain --stack` against `serve`, with Alibaba's SDKs as the oracle. test_explain.py runs these."""

import base64
import json
import subprocess
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from alibabacloud_ecs20140526 import models as ecs_models
from alibabacloud_ecs20140526.client import Client as Ecs
from alibabacloud_ros20190910 import models as ros_models
from alibabacloud_tea_openapi.models import Config
from alibabacloud_tea_openapi.utils import Utils
from conftest import BIN, ROOT
from sdk import REGION, Ros

ID, SECRET, TOKEN = "made-up-id", "made-up-Secret-4711", "made-up-Token-0815"
KEY = {"ALIBABA_CLOUD_ACCESS_KEY_ID": ID, "ALIBABA_CLOUD_ACCESS_KEY_SECRET": SECRET}

COMMAND = """ROSTemplateFormatVersion: '2015-09-01'
Parameters:
  Password: {Type: String, NoEcho: true, Default: Tulip-4711}
Resources:
  Web:
    Type: ALIYUN::ECS::InstanceGroup
    Properties: {MaxAmount: 3, ImageId: my-image, InstanceType: ecs.g7.large, HostName: 'web-[1,1]'}
  Install:
    Type: ALIYUN::ECS::RunCommand
    Properties:
      InstanceIds: !GetAtt Web.InstanceIds
      Type: RunShellScript
      Sync: true
      CommandContent: !Sub |
        #!/bin/bash -e
        [ $HOSTNAME = web-2 ] || echo '${Password}' >/etc/shop.conf
        cat /etc/shop.conf
        cat /etc/hostname
"""
USER_DATA = """ROSTemplateFormatVersion: '2015-09-01'
Resources:
  Handle: {Type: ALIYUN::ROS::WaitConditionHandle}
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties: {Handle: !Ref Handle, Count: 2, Timeout: 600}
  Web:
    Type: ALIYUN::ECS::InstanceGroup
    Properties:
      MaxAmount: 2
      ImageId: my-image
      InstanceType: ecs.g7.large
      HostName: web-[1,1]
      UserData: !Sub |
        #!/bin/bash -e
        [ $HOSTNAME = web-2 ] || touch /etc/shop.conf
        cat /etc/shop.conf
        ${Handle.CurlCli} -so /dev/null -d "{\\"id\\": \\"$HOSTNAME\\"}"
"""
SCALING = """ROSTemplateFormatVersion: '2015-09-01'
Resources:
  Handle: {Type: ALIYUN::ROS::WaitConditionHandle}
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties: {Handle: !Ref Handle, Count: 2, Timeout: 600}
  Group: {Type: ALIYUN::ESS::ScalingGroup, Properties: {MinSize: 2, MaxSize: 2}}
  Configuration:
    Type: ALIYUN::ESS::ScalingConfiguration
    Properties:
      ScalingGroupId: !Ref Group
      ImageId: my-image
      UserData: !Sub |
        #!/bin/bash -e
        grep -q 192.168.0.11 /etc/hosts || touch /etc/shop.conf
        cat /etc/shop.conf
        ${Handle.CurlCli} -so /dev/null -d "{\\"id\\": \\"$HOSTNAME\\"}"
  Enable:
    Type: ALIYUN::ESS::ScalingGroupEnable
    Properties: {ScalingGroupId: !Ref Group, ScalingConfigurationId: !Ref Configuration}
"""


@pytest.fixture(autouse=True)
def has_no_way_out():
    assert subprocess.check_output(["ip", "route"]) == b"", "run test_explain.py, which isolates these"


class Cloud:
    """A front for `serve` that notes each call, and lets a test answer in its place."""

    def __init__(self, url, folder):
        self.inner, self.folder, self.calls, self.answer = url, folder, [], lambda call: None
        self.ros, cloud = Ros(url), self

        class Front(BaseHTTPRequestHandler):
            def do_POST(self):
                query = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
                headers = {name.lower(): value for name, value in self.headers.items()}
                call = SimpleNamespace(
                    action=headers["x-acs-action"], query=query, headers=headers, method="POST", pathname="/"
                )
                cloud.calls.append(call)
                status, call.reply = cloud.answer(call) or cloud.forward(self.path, headers)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(call.reply).encode())

            def log_message(self, *_):
                pass

        self.front = ThreadingHTTPServer(("127.0.0.1", 0), Front)
        threading.Thread(target=self.front.serve_forever, args=[0.01], daemon=True).start()

    def forward(self, path, headers):
        try:
            with urllib.request.urlopen(urllib.request.Request(self.inner + path, b"", headers)) as reply:
                return 200, json.load(reply)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)

    def create(self, template, is_guarded=False, settles=True, **fields):
        file = self.folder / "stack.yml"
        file.write_text(template)
        if is_guarded:
            subprocess.run([BIN / "ros-mock", "fix", "--write", file], check=True, capture_output=True)
        stack = self.ros("CreateStack", StackName="shop", TemplateBody=file.read_text(), **fields)["StackId"]
        if settles:
            self.ros.settled(stack)
        return stack

    def line(self, part="cat /etc/shop.conf"):
        lines = (self.folder / "stack.yml").read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if part in line)

    def run(self, *arguments, env=KEY):
        command = [BIN / "ros-mock", "explain", "--json", *arguments]
        run = subprocess.run(
            command,
            cwd=self.folder,
            env={"HOME": self.folder, **env},
            capture_output=True,
            text=True,
            check=False,
        )
        assert not [it for it in [ID, SECRET, TOKEN, "Tulip"] if it in run.stdout + run.stderr]
        return run

    def ask(self, *arguments, env=KEY):
        return self.run(
            "--endpoint",
            f"http://127.0.0.1:{self.front.server_port}",
            "--region",
            REGION,
            *arguments,
            env=env,
        )


@pytest.fixture
def cloud(serve, tmp_path):
    cloud = Cloud(serve(), tmp_path)
    yield cloud
    cloud.front.shutdown()
    cloud.front.server_close()


def causes(run, *keys):
    assert run.returncode == 0, run.stdout + run.stderr
    return [[cause[key] for key in keys] for cause in json.loads(run.stdout)["Causes"]]


def is_signed(call, secret):
    digest = call.headers["x-acs-content-sha256"]
    signed = {
        name: value for name, value in call.headers.items() if name == "host" or name.startswith("x-acs-")
    }
    request = SimpleNamespace(**{**vars(call), "headers": signed})
    key = call.headers["authorization"].split("Credential=")[1].split(",")[0]
    return call.headers["authorization"] == Utils.get_authorization(
        request, "ACS3-HMAC-SHA256", digest, key, secret
    )


@pytest.mark.parametrize("is_guarded", [False, True])
@pytest.mark.parametrize("keeps", [False, True])
def test_a_command_leads_to_its_line_rolled_back_or_not(cloud, is_guarded, keeps):
    stack = cloud.create(COMMAND, is_guarded, DisableRollback=keeps)
    error = "cat: /etc/shop.conf: No such file or directory"
    own = cloud.ask("stack.yml", "--stack", stack, "--save", "bundle.json")
    assert causes(own, "Resource", "File", "Line", "Error") == [["Install", "stack.yml", cloud.line(), error]]
    assert causes(own, "Host")[0][0].startswith("web-2" if keeps else "i-")
    assert causes(cloud.ask("--stack", "shop"), "File", "Line") == [[None, cloud.line()]]
    assert "Tulip" not in (cloud.folder / "bundle.json").read_text()
    assert cloud.run("stack.yml", "--from", "bundle.json").stdout == own.stdout
    assert causes(cloud.run("--from", "bundle.json"), "Line") == [[cloud.line()]]


@pytest.mark.parametrize(("template", "host"), [(USER_DATA, "web-2"), (SCALING, "i-")])
def test_a_stack_that_still_waits_is_explained_by_the_console_of_its_silent_host(cloud, template, host):
    stack = cloud.create(template, settles=False)
    for _ in range(600):
        run = cloud.ask("stack.yml", "--stack", stack)
        if run.returncode == 0:
            break
        time.sleep(0.1)
    [[name, line]] = causes(run, "Host", "Line")
    assert name.startswith(host) and line == cloud.line()


@pytest.mark.parametrize("template", [COMMAND, USER_DATA])
def test_a_failure_in_a_nested_stack_has_the_line_of_the_outer_file(cloud, template):
    inner = "".join(f"        {line}\n" for line in template.splitlines())
    child = "  Child:\n    Type: ALIYUN::ROS::Stack\n    Properties:\n      TemplateBody:\n"
    stack = cloud.create(f"ROSTemplateFormatVersion: '2015-09-01'\nResources:\n{child}{inner}", True)
    assert causes(cloud.ask("stack.yml", "--stack", stack), "Line") == [[cloud.line()]]


def test_a_healthy_stack_has_no_cause(cloud):
    stack = cloud.create(COMMAND.replace("web-2", "web-9"))
    assert causes(cloud.ask("--stack", stack)) == []
    assert cloud.ask("--stack", "absent").returncode == 2


def test_each_request_and_reply_is_as_the_sdks_have_it_and_the_policy_allows_it(cloud):
    env = {**KEY, "ALIBABA_CLOUD_SECURITY_TOKEN": TOKEN}
    cloud.create(USER_DATA, True, DisableRollback=True)
    cloud.answer = lambda call: (
        (403, {"Code": "Forbidden"}) if len(cloud.calls) < 5 and call.action == "ListStackEvents" else None
    )
    cloud.ask("--stack", "shop", env=env)
    cloud.ask(
        "--stack",
        cloud.ros.settled(cloud.ros("CreateStack", StackName="other", TemplateBody=COMMAND)["StackId"])[
            "StackId"
        ],
        env=env,
    )

    manual = (ROOT / "docs/troubleshooting.md").read_text()
    policy = json.loads(manual.split("```json")[1].split("```")[0])["Statement"][0]["Action"]
    services = {"2019-09-10": ("ros", ros_models), "2014-05-26": ("ecs", ecs_models)}
    made = set()
    for call in cloud.calls:
        service, models = services[call.headers["x-acs-version"]]
        made.add(f"{service}:{call.action}")
        assert is_signed(call, SECRET) and call.headers["x-acs-security-token"] == TOKEN
        fields = {name.split(".")[0]: [value] if "." in name else value for name, value in call.query.items()}
        known = getattr(models, f"{call.action}Request")().from_map(fields).to_map()
        # That call takes its region from the endpoint alone.
        assert set(fields) - set(known) <= {"RegionId"}, call.action
        if service == "ecs" and "Code" not in call.reply:
            assert getattr(models, f"{call.action}ResponseBody")().from_map(call.reply).to_map() == call.reply
    assert made == set(policy)


def test_the_ecs_sdk_pages_through_results_and_explain_reads_what_it_saved(serve, cloud):
    cloud.ros = Ros(url := serve("--access-key", f"{ID}:{SECRET}"), key=ID, secret=SECRET)
    stack = cloud.create(COMMAND)
    ecs = Ecs(
        Config(
            access_key_id=ID, access_key_secret=SECRET, endpoint=url.removeprefix("http://"), protocol="http"
        )
    )
    pages, token = [], None
    while token != "":
        request = ecs_models.DescribeInvocationResultsRequest(
            region_id=REGION, max_results=2, next_token=token
        )
        pages.append(ecs.describe_invocation_results(request).body)
        token = pages[-1].invocation.next_token
    results = [it for page in pages for it in page.invocation.invocation_results.invocation_result]
    assert [it.exit_code for it in results] == [0, 1, 0] and len(pages) == 2
    assert b"No such file" in base64.b64decode(results[1].output)

    replies = [cloud.ros("ListStackEvents", StackId=stack, PageSize=50), *(it.to_map() for it in pages)]
    (cloud.folder / "calls.json").write_text(
        "".join(json.dumps(it, indent="\t", sort_keys=True) for it in replies)
    )
    assert causes(cloud.run("stack.yml", "--from", "calls.json"), "Line") == [[cloud.line()]]

    direct = ["--endpoint", url, "--stack", stack]
    assert causes(cloud.run(*direct), "Line") == [[cloud.line()]]
    refused = cloud.run(*direct, env={**KEY, "ALIBABA_CLOUD_ACCESS_KEY_SECRET": "wrong"})
    assert refused.returncode == 2 and "SignatureDoesNotMatch" in refused.stderr


def test_it_pages_retries_and_goes_on_without_a_call_that_is_refused(cloud):
    many = "".join(
        f"  Net{it}: {{Type: ALIYUN::ECS::VPC, Properties: {{CidrBlock: 10.0.0.0/8}}}}\n" for it in range(60)
    )
    stack = cloud.create(COMMAND + many)

    def answer(call):
        tries = sum(it.action == call.action for it in cloud.calls)
        if call.action == "DescribeInvocationResults":
            if tries < 4:
                return [(400, {"Code": "Throttling.User"}), (429, {}), (503, {})][tries - 1]
            # The smallest pages, so that the failed host is on the second.
            return cloud.forward("/?" + urllib.parse.urlencode({**call.query, "MaxResults": 1}), call.headers)
        return (
            (403, {"Code": "Forbidden.RAM", "Message": f"not for {ID}"}) if call.action in refused else None
        )

    cloud.answer = answer
    for refused in [["GetTemplate"], ["GetStack"], ["DescribeInvocations"]]:
        run = cloud.ask("stack.yml", "--stack", stack)
        assert (
            causes(run, "Line") == [[cloud.line()]]
            and f"{refused[0]} was refused: Forbidden.RAM" in run.stdout
        )
    assert any(call.query.get("PageNumber") == "3" for call in cloud.calls)

    cloud.answer = lambda call: (
        (403, {"Code": "Forbidden.RAM"}) if call.action.startswith("Describe") else None
    )
    assert cloud.ask("stack.yml", "--stack", stack).returncode == 2


def test_the_key_comes_from_the_variables_or_a_profile_and_never_from_a_metadata_service(cloud):
    stack = cloud.create(COMMAND)
    own = {"access_key_id": ID, "access_key_secret": "of-the-profile"}
    profiles = [
        {"name": "plain", "mode": "AK", **own},
        {
            "name": "role",
            "mode": "ChainableRamRoleArn",
            "source_profile": "plain",
            "ram_role_arn": "acs:ram::1:role/a",
        },
        {
            "name": "tool",
            "mode": "External",
            "process_command": f"/bin/echo '{json.dumps({'mode': 'AK', **own})}'",
        },
        {"name": "server", "mode": "EcsRamRole"},
    ]
    (cloud.folder / ".aliyun").mkdir()
    (cloud.folder / ".aliyun/config.json").write_text(json.dumps({"current": "plain", "profiles": profiles}))
    granted = {
        "Credentials": {"AccessKeyId": "STS.a", "AccessKeySecret": "of-the-role", "SecurityToken": TOKEN}
    }
    cloud.answer = lambda call: (200, granted) if call.action == "AssumeRole" else None
    for flags, env, secret in [
        ([], KEY, SECRET),
        ([], {}, "of-the-profile"),
        (["--profile", "tool"], KEY, "of-the-profile"),
        ([], {"ALIBABA_CLOUD_PROFILE": "role"}, "of-the-role"),
    ]:
        assert cloud.ask("--stack", stack, *flags, env=env).returncode == 0
        assert is_signed(cloud.calls[-1], secret)
    cloud.calls.clear()
    refused = cloud.ask("--stack", stack, "--profile", "server")
    assert refused.returncode == 2 and "EcsRamRole" in refused.stderr and not cloud.calls

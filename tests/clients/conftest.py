"""A real `ros-mock serve` for each test, and the templates that the tests share."""

import json
import os
import subprocess
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("ROS_BIN", ROOT / "target/debug"))

# All traffic here is for loopback.
for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[variable]


class Servers:
    """Call it to start one. It gives the URL."""

    def __init__(self):
        self.running = []

    def __call__(self, *arguments):
        command = [BIN / "ros-mock", "serve", *arguments]
        self.running.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return self.running[-1].stdout.readline().strip()

    def stop(self):
        while self.running:
            server = self.running.pop()
            server.terminate()
            server.communicate()
            assert server.returncode == 0


@pytest.fixture
def serve():
    servers = Servers()
    yield servers
    servers.stop()


def post(url, body):
    with urllib.request.urlopen(url, json.dumps(body).encode()) as reply:
        return json.load(reply)


def waiting(script=None):
    """A template whose condition waits for `Count`. With a script, that many hosts run it."""
    resources = {
        "Handle": {"Type": "ALIYUN::ROS::WaitConditionHandle"},
        "Ready": {
            "Type": "ALIYUN::ROS::WaitCondition",
            "Properties": {"Handle": {"Ref": "Handle"}, "Count": {"Ref": "Count"}, "Timeout": 600},
        },
    }
    if script:
        resources["Web"] = {
            "Type": "ALIYUN::ECS::InstanceGroup",
            "Properties": {"MaxAmount": {"Ref": "Count"}, "UserData": {"Fn::Sub": script}},
        }
    names = ["Data", "LastData", "LastErrorData", "JoinedLastErrorData"]
    return {
        "ROSTemplateFormatVersion": "2015-09-01",
        "Description": "a wait + 等待 ~*",
        "Parameters": {
            "Count": {"Type": "Number", "Default": 1},
            "Password": {"Type": "String", "Default": "Hunter2Hunter2", "NoEcho": True},
        },
        "Resources": resources,
        "Outputs": {name: {"Value": {"Fn::GetAtt": ["Ready", name]}} for name in names},
    }


def pytest_runtest_logreport(report):
    """Tells scripts/test of each test that is skipped, and why."""
    if report.skipped and (path := os.environ.get("ROS_SKIPS")):
        with open(path, "a") as skips:
            print(f"SKIPPED {report.nodeid}: {report.longrepr[2]}", file=skips)

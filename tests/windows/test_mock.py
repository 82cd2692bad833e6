"""ros-mock.exe: all that needs no sandbox."""

import json
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def template(tmp_path):
    """As Notepad saves it."""
    path = tmp_path / "web.yml"
    path.write_bytes((EXAMPLES / "adopt/web.yml").read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def test_check_fix_and_render(wine, template):
    found = wine("ros-mock.exe", "check", "--deny-warnings", "web.yml")
    assert (found.code, b"silent-path" in found.stdout) == (1, True)
    assert wine("ros-mock.exe", "fix", "--write", "web.yml").code == 0
    fixed = template.read_bytes()
    assert fixed.startswith(b"\xef\xbb\xbf")
    assert fixed.count(b"\n") == fixed.count(b"\r\n")
    assert wine("ros-mock.exe", "check", "--deny-warnings", "web.yml").code == 0
    script = wine("ros-mock.exe", "render", "web.yml").stdout
    assert b"yum install -y nginx\n" in script
    assert b"FAILURE" in script


def test_paths_for_other_programs_have_slashes(wine, template):
    whole = "Z:" + str(template).replace("/", "\\")
    log = json.loads(wine("ros-mock.exe", "check", "--format", "sarif", whole).stdout)
    place = log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == f"file:///Z:{template}"
    found = wine("ros-mock.exe", "check", "--format", "github", f"..\\{template.parent.name}")
    assert f" file=../{template.parent.name}/web.yml,".encode() in found.stdout


def test_a_star_names_files(wine, template, tmp_path):
    (tmp_path / "a [1]").mkdir()
    for name in ["one.yml", "two.YML", "three.yaml"]:
        shutil.copy(template, tmp_path / "a [1]" / name)
    assert "2 templates checked" in wine("ros-mock.exe", "check", "a [1]\\*.yml").stderr
    assert wine("ros-mock.exe", "check", "*.json").code == 2


def test_a_terraform_folder(wine, tmp_path):
    shutil.copytree(EXAMPLES / "wait-for-user-data/alicloud", tmp_path / "a/b")
    assert b"#!/bin/bash" in wine("ros-mock.exe", "render", "a\\b").stdout


@pytest.mark.parametrize("command", ["up", "boot", "rehearse", "test"])
def test_what_needs_a_sandbox_says_what_to_use(wine, template, command):
    finished = wine("ros-mock.exe", command, template.name)
    assert (finished.code, "WSL" in finished.stderr) == (3, True)


def test_wait_gives_the_reason(wine):
    script = ["ros-notify.exe", "run", "--", "actor.exe", "print", "disk full", "exit", "2"]
    finished = wine("ros-mock.exe", "wait", "--json", "--timeout", "60s", "--", *script)
    assert finished.code == 1
    assert "disk full" in json.loads(finished.stdout)["StatusReason"]


def test_serve_keeps_a_stack_across_a_kill(wine, tmp_path):
    def start():
        command = ["wine", "ros-mock.exe", "serve", "--state", "state.db"]
        server = subprocess.Popen(
            command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )
        return server, server.stdout.readline().strip()

    def call(action, **parameters):
        body = urllib.parse.urlencode({"Action": action, "RegionId": "cn-hangzhou", **parameters}).encode()
        with urllib.request.urlopen(url, body, timeout=30) as reply:
            return json.load(reply)

    body = {
        "ROSTemplateFormatVersion": "2015-09-01",
        "Resources": {"Handle": {"Type": "ALIYUN::ROS::WaitConditionHandle"}},
    }
    server, url = start()
    try:
        stack = call("CreateStack", StackName="a", TemplateBody=json.dumps(body))["StackId"]
        server.kill()
        server.wait()
        server, url = start()
        assert call("GetStack", StackId=stack)["Status"] == "CREATE_COMPLETE"
    finally:
        server.kill()
        server.wait()

"""The GitHub Action's script, against a release that is served on loopback."""

import functools
import hashlib
import http.server
import os
import platform
import shutil
import subprocess
import threading
import zipfile
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
WHEEL = f"ros_mock-0.1.0-py3-none-manylinux2014_{platform.machine()}.whl"


def checksum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def release(tmp_path):
    """The folder of its files, and their URL."""
    folder = tmp_path / "release"
    folder.mkdir()
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        for name in ["ros-mock", "ros-notify", "ros-agent"]:
            wheel.write(Path(os.environ["ROS_BIN"]) / name, f"ros_mock-0.1.0.data/scripts/{name}")
    (folder / "SHA256SUMS").write_text(f"{checksum(folder / WHEEL)}  {WHEEL}\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run_action(folder, **inputs):
    """With the defaults and the variables of action.yml, as a runner would."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    values = {name: it.get("default", "") for name, it in action["inputs"].items()} | inputs
    step = action["runs"]["steps"][0]
    given = {key: values[it.split("inputs.")[1].split()[0]] for key, it in step["env"].items()}
    runner = {"RUNNER_TEMP": folder / ".temp", "GITHUB_PATH": folder / ".path"}
    env = {"PATH": os.environ["PATH"], "GITHUB_ACTION_PATH": ROOT} | runner | given
    return subprocess.run(
        ["bash", "-ec", step["run"]], cwd=folder, env=env, capture_output=True, text=True, check=False
    )


def test_it_annotates_what_is_wrong_and_passes_once_that_is_fixed(release, tmp_path):
    folder = shutil.copytree(ROOT / "examples/adopt", tmp_path / "user/my templates").parent
    inputs = {"release": release[1], "sha256": checksum(release[0] / "SHA256SUMS")}
    inputs["paths"] = "my templates\n"
    failed = run_action(folder, **inputs)
    assert failed.returncode == 1, failed.stderr
    for start in [
        "::warning file=my templates/web.yml,line=",
        "::error file=my templates/web.yml,line=21,title=guard::",
        "::error file=my templates/web.test.yml,title=a failed install is named::",
    ]:
        assert f"\n{start}" in f"\n{failed.stdout}"
    assert 'failures="2"' in (folder / "ros-mock.xml").read_text()

    mock = Path((folder / ".path").read_text().strip()) / "ros-mock"
    subprocess.run([mock, "fix", "--strict", "--write", folder], check=True)
    passed = run_action(folder, **inputs)
    assert (passed.returncode, "::" in passed.stdout) == (0, False), passed.stdout


def test_it_runs_nothing_whose_checksum_is_wrong(release, tmp_path):
    pinned = checksum(release[0] / "SHA256SUMS")
    with (release[0] / WHEEL).open("ab") as wheel:
        wheel.write(b"x")
    for sha256, cause in [("", "is missing"), ("0" * 64, "SHA256SUMS has"), (pinned, "whl has")]:
        refused = run_action(tmp_path, release=release[1], sha256=sha256)
        assert refused.returncode != 0
        assert cause in refused.stdout + refused.stderr
        assert not (tmp_path / ".temp").exists()

"""The Terraform module and its example, under OpenTofu."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BIN, ROOT

TOFU = Path(os.environ.get("ROS_TOFU", ROOT / "target/tools/tofu"))

pytestmark = pytest.mark.skipif(not (TOFU / "bin/tofu").exists(), reason="OpenTofu is not installed")


@pytest.fixture
def tofu(serve, tmp_path):
    for folder in ["terraform", "examples/terraform"]:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    # conda-forge files the provider under Terraform's registry, and OpenTofu looks under its own.
    provider = next(TOFU.glob("**/hashicorp/http"))
    shutil.copytree(provider, tmp_path / "plugins/registry.opentofu.org/hashicorp/http")
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", "TF_VAR_server": serve()}

    def run(*arguments):
        command = [TOFU / "bin/tofu", *arguments, "-no-color"]
        folder = tmp_path / "examples/terraform"
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )

    started = run("init", f"-plugin-dir={tmp_path / 'plugins'}")
    assert started.returncode == 0, started.stderr
    return run


def test_apply_blocks_until_every_host_has_signalled(tofu, tmp_path):
    variables = ["-var=hosts=3", f"-var=script=sleep 2; echo done >> {tmp_path / 'log'}"]
    applied = tofu("apply", "-auto-approve", *variables)
    assert applied.returncode == 0, applied.stderr
    assert "signals = 3" in applied.stdout
    assert (tmp_path / "log").read_text() == "done\n" * 3
    assert tofu("plan", "-detailed-exitcode", *variables).returncode == 0


def test_apply_fails_with_the_scripts_own_words(tofu):
    applied = tofu("apply", "-auto-approve", "-var=script=echo the-disk-is-missing; exit 3")
    assert applied.returncode == 1
    assert "WaitConditionFailure" in applied.stderr
    assert "the-disk-is-missing" in applied.stderr

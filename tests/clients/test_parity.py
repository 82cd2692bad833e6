"""scripts/parity, against the mock: each assumption must be what the mock really does."""

import os
import re
import subprocess
import sys

from conftest import ROOT
from sdk import Ros

KEY = {"ALIBABA_CLOUD_ACCESS_KEY_ID": "id", "ALIBABA_CLOUD_ACCESS_KEY_SECRET": "Tulip-Harbour"}


def parity(*arguments):
    command = [
        sys.executable,
        "-B",
        ROOT / "scripts/parity",
        *arguments,
        "--region=cn-beijing",
        "--seconds=1",
        "--jobs=12",
    ]
    return subprocess.run(command, env=os.environ | KEY, capture_output=True, text=True, check=False)


def test_each_row_is_tried_or_excused_and_the_mock_agrees(serve):
    url = serve("--access-key", "id:Tulip-Harbour")
    ros = Ros(url, secret="Tulip-Harbour")
    ros.create("not-its-own")
    run = parity(url)
    assert run.returncode == 0, run.stdout + run.stderr
    assumed = (ROOT / "docs/assumptions.md").read_text().split("## Assumed")[1]
    assumed = re.sub(r"(?s)### Hosts and commands.*?###", "", assumed)
    rows = set(re.findall(r"(?m)^\| (.+?) \|", assumed)) - {"Case"}
    assert rows == set(
        re.findall(r"(?m)^agreed +(.+)", run.stdout) + re.findall(r"(?m)^not tried +(.+): ", run.stdout)
    )
    assert [it["StackName"] for it in ros("ListStacks")["Stacks"]] == ["not-its-own"]


def test_a_difference_is_shown_with_no_secret(serve):
    # With no key, the server takes any signature.
    run = parity(serve())
    assert run.returncode == 1
    assert re.findall(r"DIFFERED +(.+)\n +(.+)", run.stdout) == [
        ("A call with a wrong signature", 'we assume "SignatureDoesNotMatch", and saw null')
    ]
    assert not re.search("Tulip|signature=|http:", run.stdout + run.stderr)


def test_it_has_no_endpoint_of_its_own():
    run = parity()
    assert (run.returncode, "required: endpoint" in run.stderr) == (2, True)

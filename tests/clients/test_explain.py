"""Runs explain_checks.py in a network namespace that has only loopback, so no call can reach a cloud."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_explain_reads_a_stack():
    is_root = os.getuid() == 0
    unshare = ["unshare", "--net"] if is_root else ["unshare", "--net", "--map-current-user", "--keep-caps"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this user cannot make namespaces with unshare")
    # bubblewrap refuses to start with capabilities that it has not asked for.
    start = 'ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    checks = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("explain_checks.py"),
    ]
    subprocess.run([*unshare, "sh", "-c", start, "sh", *checks], check=True)

"""The Windows programs under Wine. scripts/test-windows builds them and sets the variables."""

import json
import os
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

# All traffic here is for loopback.
for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[variable]


@dataclass
class Finished:
    code: int
    stdout: bytes
    stderr: str


@pytest.fixture
def wine(tmp_path):
    """Runs a program in the test's folder. Its output goes to files, since Wine's own processes may hold a pipe open."""
    # A terminal makes Wine give it a console, without which PowerShell runs nothing there.
    terminal, console = os.openpty()

    def run(*words, **variables):
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process = subprocess.run(
                ["wine", *words],
                cwd=tmp_path,
                env=os.environ | variables,
                stdin=console,
                stdout=stdout,
                stderr=stderr,
                timeout=120,
                check=False,
            )
            stdout.seek(0)
            stderr.seek(0)
            return Finished(process.returncode, stdout.read(), stderr.read().decode("gbk", "replace"))

    yield run
    os.close(console)
    os.close(terminal)


@pytest.fixture
def signals(monkeypatch):
    """Each body that reaches ROS_HANDLE, so that a second signal shows whatever its id."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv(
        "ROS_HANDLE", f"http://127.0.0.1:{server.server_port}/handle?signature=Zq8wLm3xVt7Rk2pB"
    )
    yield bodies
    server.shutdown()
    server.server_close()

"""What stands outside a server: a proxy that adds a path, and a machine with the real agent."""

import contextlib
import json
import subprocess
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conftest import BIN

PREFIX = "/tools/ros"


def call(url, method):
    """With the key id:secret."""
    request = urllib.request.Request(url, method=method, headers={"Authorization": "Basic aWQ6c2VjcmV0"})
    with urllib.request.urlopen(request) as reply:
        return reply.read()


@contextlib.contextmanager
def behind_a_prefix(url):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(PREFIX):
                return self.send_error(404)
            request = urllib.request.Request(url + self.path.removeprefix(PREFIX), headers=dict(self.headers))
            try:
                reply = urllib.request.urlopen(request)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            except OSError:
                return self.send_error(502)
            with reply:
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                return self.wfile.write(reply.read())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}/"
        finally:
            proxy.shutdown()


@contextlib.contextmanager
def enrolled(url, name, folder):
    """This machine plays it, so give it only harmless commands."""
    (folder / "agent.toml").write_text(json.loads(call(f"{url}/hosts/{name}", "POST"))["Config"])
    command = [
        BIN / "ros-agent",
        "--state-dir",
        folder / "agent",
        "daemon",
        "--config",
        folder / "agent.toml",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as agent:
        try:
            yield
        finally:
            agent.terminate()

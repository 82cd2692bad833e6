"""The server's page and the report, in headless Chromium."""

import json
import shutil
import subprocess
import urllib.error

import pytest
from conftest import BIN, post, waiting
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
HOSTILE = "</pre><img src=x onerror=alert(1)><script>alert(2)</script>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        # Only loopback resolves, so the browser can reach nothing else.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[offline])
        yield browser.new_page()
        browser.close()


def test_the_page_follows_a_wait_without_a_reload(serve, page):
    url = serve()
    page.goto(url)
    handle = post(f"{url}/waits/web", {"Count": 2})["Handle"]["URL"]
    post(handle, {})
    expect(page.get_by_role("row")).to_contain_text("1 of 2 received")

    page.get_by_role("link", name="web").click()
    with pytest.raises(urllib.error.HTTPError):
        post(handle, {"status": "MAYBE"})
    expect(page.get_by_role("row").filter(has_text="signal refused")).to_contain_text("MAYBE")
    post(handle, {"status": "FAILURE", "reason": HOSTILE})
    expect(page.locator("h1 .badge")).to_have_text("CREATE_FAILED")
    expect(page.locator(".reason")).to_contain_text(HOSTILE)
    expect(page.locator(".timeline .mark")).to_have_count(3)
    expect(page.locator("main img, main script")).to_have_count(0)
    assert handle.rpartition("=")[2] not in page.content()


def test_the_report_stands_alone_and_script_text_stays_text(page, tmp_path):
    (tmp_path / "stack.json").write_text(json.dumps(waiting(f"#!/bin/sh\necho '{HOSTILE}'; exit 1")))
    command = [BIN / "ros-mock", "up", "stack.json", "-p", "Count=2", "--report", "report.html"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 1

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("details")).to_have_count(2)
    page.locator("summary").first.click()
    expect(page.locator("details[open] pre").first).to_have_text(HOSTILE)
    expect(page.locator("img, script")).to_have_count(0)
    assert len(requests) == 1

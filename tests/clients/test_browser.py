"""The server's pages and the report, in headless Chromium and Firefox."""

import json
import re
import shutil
import socket
import subprocess
import urllib.error
from pathlib import Path

import pytest
import yaml
from conftest import BIN, post, waiting
from outside import behind_a_prefix, call, enrolled
from playwright.sync_api import expect, sync_playwright
from sdk import Ros

HOSTILE = "</pre><img src=x onerror=alert(1)><script>alert(2)</script>"
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 740}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request, playwright):
    if not (program := shutil.which(request.param)):
        is_debian = "ID=debian" in Path("/etc/os-release").read_text().splitlines()
        pytest.skip(
            f"{request.param} is not installed"
            if is_debian
            else f"this is not Debian, so it has no {request.param}"
        )
    # Each is kept to loopback: the first resolves nothing else, and the second has a proxy that is not there.
    if request.param == "chromium":
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[offline])
    else:
        offline = {
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": 1,
            "network.proxy.failover_direct": False,
            "network.dns.disabled": True,
        }
        browser = playwright.firefox.launch(
            channel="moz-firefox", executable_path=program, firefox_user_prefs=offline
        )
    yield browser
    browser.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport=LAPTOP, ignore_https_errors=True)
    yield context.new_page()
    context.close()


def group(script, **condition):
    """Its hosts are called web-1, web-2 and so on."""
    template = waiting(f"#!/bin/bash\n{script}")
    template["Resources"]["Web"]["Properties"]["HostName"] = "web-[1,1]"
    template["Resources"]["Ready"]["Properties"].update(condition)
    return template


def refreshes(page, count=2):
    """Waits until the page has been patched that often."""
    for _ in range(count + 1):
        with page.expect_response(re.compile("open="), timeout=60_000):
            pass


def is_on_the_first_screen(locator, page):
    box = locator.bounding_box()
    return 0 <= box["y"] and box["y"] + box["height"] <= page.viewport_size["height"]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_the_page_follows_a_wait_without_a_reload(serve, page):
    url = serve()
    page.goto(url)
    handle = post(f"{url}/waits/web", {"Count": 2})["Handle"]["URL"]
    post(handle, {})
    expect(page.get_by_role("row").last).to_contain_text(re.compile(r"1 of 2 received, \d+:\d\d left"))
    expect(page.get_by_role("columnheader", name="Status")).to_be_visible()

    page.get_by_role("link", name="web").click()
    assert (
        page.locator(".bar.left").bounding_box()["width"] > page.locator(".bar.clock").bounding_box()["width"]
    )
    with pytest.raises(urllib.error.HTTPError):
        post(handle, {"status": "MAYBE"})
    expect(page.get_by_role("row").filter(has_text="signal refused")).to_contain_text("MAYBE")
    post(handle, {"status": "FAILURE", "reason": HOSTILE})
    expect(page.locator("h1 .badge")).to_have_text("CREATE_FAILED")
    expect(page.locator(".reason")).to_contain_text(HOSTILE)
    assert [page.locator(f".timeline .mark{kind}").count() for kind in ["", ".bad", ".uncounted"]] == [
        3,
        1,
        1,
    ]
    expect(page.locator("main img, main script")).to_have_count(0)
    assert handle.rpartition("=")[2] not in page.content()


def test_after_a_rollback_the_first_screen_names_the_host_that_failed(serve, page):
    # web-24 leaves web-1 time to signal first.
    script = """echo "configuring $(hostname)"
case $(hostname) in
web-1) ${Handle.CurlCli} -so /dev/null -d '{"data": "ready"}' ;;
web-24) sleep 5; ROS_HANDLE="${Handle.CurlCli}" ros-notify run -- bash -ec 'cat /etc/site/missing.conf' ;;
*) sleep 500 ;;
esac"""
    url = serve()
    page.goto(f"{url}/stacks/{Ros(url).create('web', group(script), count=30)}")
    expect(page.locator("h1 .badge")).to_have_text("CREATE_ROLLBACK_COMPLETE")
    cause = page.locator(".cause")
    expect(cause).to_have_text(
        re.compile("^Web on web-24: .*cat /etc/site/missing.conf.*No such file", re.DOTALL)
    )
    expect(page.locator("#waiting")).to_contain_text("Ready: 1 of 30 received")
    expect(page.locator("#signals")).to_contain_text("ready")
    expect(page.locator("summary.lane:has(.bar.bad)")).to_have_text(re.compile("^web-24 "))
    expect(page.locator("summary.lane", has_text="cut short")).to_have_count(28)
    for size in [PHONE, LAPTOP]:
        page.set_viewport_size(size)
        page.reload()
        assert (
            fits(page)
            and is_on_the_first_screen(cause, page)
            and is_on_the_first_screen(page.locator("#waiting h2"), page)
        )

    cause.get_by_role("link").first.focus()
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.textContent").startswith("web-24 ")
    expect(page.locator("details[open]").get_by_role("region", name="Output")).to_be_in_viewport()


def test_output_is_live_and_an_update_disturbs_no_reader(serve, page):
    script = 'for i in $(seq 900); do echo "line $i"; ((i < 100)) || sleep 0.3; done # ${Handle.CurlCli}'
    url = serve()
    ros = Ros(url)
    stack = ros.create("web", group(script), count=2)
    page.goto(f"{url}/stacks/{stack}")
    expect(page.locator("#waiting")).to_contain_text(
        re.compile(r"left.*No signal yet from\s*web-1 line \d+\s*web-2 line")
    )

    row = page.locator("summary", has_text="web-2")
    row.hover()
    page.mouse.down()
    refreshes(page)
    page.mouse.up()
    output = page.locator("details[open]").get_by_role("region", name="Output")
    expect(output).to_contain_text("line 100")

    output.focus()
    output.evaluate("box => box.scrollTop = -500")
    output.evaluate(
        "box => getSelection().setBaseAndExtent(box.firstChild.firstChild, 7, box.firstChild.firstChild, 13)"
    )
    place = "box => [Math.round(box.firstChild.getBoundingClientRect().top), `${getSelection()}`, document.activeElement === box]"
    before, length = output.evaluate(place), len(output.text_content())
    refreshes(page, 3)
    assert len(output.text_content()) > length
    # This changes all that lies above.
    post(ros.attributes(stack, "Handle")["URL"], {"status": "FAILURE", "data": "a\nb\nc\nd"})
    expect(page.locator("h1 .badge")).to_have_text("CREATE_ROLLBACK_COMPLETE")
    after = output.evaluate(place)
    assert abs(after[0] - before[0]) <= 2 and after[1:] == before[1:] == ["line 2", True]


def test_a_link_stays_under_a_resting_pointer(serve, page):
    script = "[ $(hostname) = web-1 ] || sleep 500\nsleep 4\n${Handle.CurlCli}"
    url = serve()
    page.goto(f"{url}/stacks/{Ros(url).create('web', group(script), count=7)}")
    link = page.locator("#waiting").get_by_role("link", name="web-4")
    link.hover()
    before = link.bounding_box()
    expect(page.locator("#waiting h2").first).to_contain_text("1 of 7 received")
    after = link.bounding_box()
    assert abs(after["x"] - before["x"]) + abs(after["y"] - before["y"]) <= 2


def test_a_page_says_when_it_is_not_current(serve, page):
    url = serve()
    handle = post(f"{url}/waits/web", {})["Handle"]["URL"]
    page.goto(f"{url}/stacks/{re.search('stackid=([^&]+)', handle)[1]}")
    notice = page.get_by_role("status")
    page.locator("h1").evaluate("title => getSelection().selectAllChildren(title)")
    post(handle, {})
    expect(notice).to_contain_text("The status is CREATE_COMPLETE")
    assert "CREATE_IN_PROGRESS" in page.evaluate("`${getSelection()}`")
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator("h1 .badge")).to_have_text("CREATE_COMPLETE")
    expect(notice).to_have_text("")

    serve.stop()
    expect(notice).to_contain_text("The server cannot be reached")
    serve("--listen", url.removeprefix("http://"))
    expect(notice).to_contain_text("no longer has this stack")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("No such stack")


def test_the_pages_work_behind_a_tls_proxy(serve, page, tmp_path):
    if not shutil.which("socat"):
        pytest.skip("socat is not installed")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    public = f"https://127.0.0.1:{port}"
    inner = serve("--access-key", "id:secret", "--advertise", public).removeprefix("http://")
    listen = f"OPENSSL-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork,verify=0,key={key},cert={certificate}"
    curl = [
        "curl",
        "-fsS",
        "--noproxy",
        "*",
        "--cacert",
        certificate,
        "--retry",
        "30",
        "--retry-connrefused",
        "-X",
        "POST",
    ]
    with subprocess.Popen(["socat", listen, f"TCP:{inner}"], stderr=subprocess.DEVNULL) as proxy:
        try:
            made = json.loads(subprocess.check_output([*curl, "-u", "id:secret", f"{public}/waits/web"]))
            page.goto(public.replace("//", "//id:secret@"))
            page.get_by_role("link", name="web").click()
            expect(page.locator("h1 .badge")).to_have_text("CREATE_IN_PROGRESS")
            assert made["Handle"]["URL"].startswith(public)
            subprocess.run([*curl, made["Handle"]["URL"]], check=True, capture_output=True)
            expect(page.locator("h1 .badge")).to_have_text("CREATE_COMPLETE")
        finally:
            proxy.terminate()


def test_long_names_reasons_and_data_stay_readable(serve, page):
    url = serve()
    handle = post(f"{url}/waits/{'n' * 200}", {"Count": 200})["Handle"]["URL"]
    for number in range(100):
        post(handle, {"id": f"host-{number}", "data": f"first of {number}\n{'x' * 200}\nlast of {number}"})
    post(handle, {"status": "FAILURE", "data": "unpacking\n" * 300 + "E: no space left"})
    for size in [LAPTOP, PHONE]:
        page.set_viewport_size(size)
        page.goto(url)
        reason = page.get_by_text("E: no space left")
        assert fits(page) and reason.bounding_box()["width"] > 300
        page.get_by_role("link", name="nnn").click()
        expect(page.locator("#signals pre").last).to_have_js_property(
            "textContent", f"first of 99\n{'x' * 200}\nlast of 99"
        )
        assert fits(page) and page.locator(".reason pre").evaluate("text => text.scrollTop") == 0
        assert page.locator(".reason pre").bounding_box()["y"] >= page.locator(".reason").bounding_box()["y"]
        assert page.locator(".events td:last-child").last.bounding_box()["width"] > 300


def test_the_report_stands_alone_and_script_text_stays_text(page, tmp_path):
    (tmp_path / "stack.json").write_text(json.dumps(waiting(f"#!/bin/sh\necho '{HOSTILE}'; exit 1")))
    command = [BIN / "ros-mock", "up", "stack.json", "-p", "Count=2", "--report", "report.html"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 1

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".timeline details")).to_have_count(2)
    page.locator(".cause").get_by_role("link").first.click()
    expect(page.locator("details[open] pre").first).to_have_text(HOSTILE)
    expect(page.locator("img, script")).to_have_count(0)
    assert [url for url in requests if "report.html" not in url] == []
    labels = page.locator(".axis span").all_text_contents()
    assert len(set(labels)) == len(labels) > 1


def command(script, amount):
    """A Sync command on web-1, web-2 and so on."""
    web = {"MaxAmount": amount, "HostName": "web-[1,1]"}
    run = {"InstanceIds": {"Fn::GetAtt": ["Web", "InstanceIds"]}, "Type": "RunShellScript", "Sync": True}
    resources = {
        "Web": {"Type": "ALIYUN::ECS::InstanceGroup", "Properties": web},
        "Run": {
            "Type": "ALIYUN::ECS::RunCommand",
            "Properties": {**run, "CommandContent": f"#!/bin/bash\n{script}\n"},
        },
    }
    return {"ROSTemplateFormatVersion": "2015-09-01", "Resources": resources}


def as_yaml(template):
    """With each line of a script on a line of its own."""

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(
        str,
        lambda it, text: it.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None),
    )
    return yaml.dump(template, Dumper=Dumper, sort_keys=False, width=1000)


def report(page, folder, template, subcommand="up", *flags):
    (folder / "stack.yml").write_text(as_yaml(template))
    subprocess.run(
        [BIN / "ros-mock", subcommand, "stack.yml", "--report", "report.html", *flags],
        cwd=folder,
        capture_output=True,
        check=False,
    )
    page.goto((folder / "report.html").as_uri())


def test_the_only_cause_is_the_step_that_failed_the_stack_and_it_leads_to_its_line(serve, page):
    script = (
        "rm /tmp/old\n"
        + "true\n" * 40
        + "[ $HOSTNAME != web-5 ] || grep -qs port /etc/app.conf || exit 1\necho $RANDOM"
    )
    text, url = as_yaml(command(script, 5)), serve()
    line = next(number for number, it in enumerate(text.splitlines(), 1) if "grep" in it)
    page.goto(f"{url}/stacks/{Ros(url)('CreateStack', StackName='web', TemplateBody=text)['StackId']}")
    expect(page.locator("h1 .badge")).to_have_text("CREATE_ROLLBACK_COMPLETE")
    cause = page.locator(".cause")
    expect(cause).to_have_text(re.compile(rf"^Run on web-5: .*line {line} of the template: .*grep -qs"))
    assert "failed:" not in cause.text_content()
    cause.get_by_role("link", name=f"line {line}").click()
    expect(page.locator("mark")).to_have_text(re.compile(rf"^ *{line} .*grep -qs"))
    expect(page.locator("mark")).to_be_in_viewport()


def test_a_refused_signal_and_a_host_that_exited_show_while_the_stack_waits(serve, page):
    url = serve()
    page.goto(url)
    Ros(url).create("web", group("""${Handle.CurlCli} -so /dev/null -d '{"status": "OK"}'; exit 1"""))
    expect(page.locator("#Stacks")).to_contain_text("Web on web-1 exited 1, and its signal was refused")
    page.get_by_role("link", name="web").click()
    expect(page.locator(".cause")).to_contain_text(re.compile("was refused: 400 .*OK"))
    assert "no signal" not in page.locator("main").text_content().lower()


def test_a_green_report_says_what_was_not_run_and_puts_the_doubtful_host_first(page, tmp_path):
    template = group("[ $HOSTNAME != web-9 ] || rm /tmp/old\n${Handle.CurlCli} -so /dev/null")
    template["Resources"]["Tool"] = {"Type": "ALIYUN::OOS::Execution", "Properties": {"TemplateName": "a"}}
    report(page, tmp_path, template, "up", "-p", "Count=9")
    expect(page.locator("#worth")).to_have_text(re.compile(r"Not run: Tool.*Shell commands: \d+ ran"))
    expect(page.locator(".finding").first).to_have_text(re.compile("^Web on web-9:.*rm /tmp/old"))
    expect(page.locator(".finding").first).to_have_class(re.compile("suspect"))
    expect(page.locator("summary.lane").first).to_contain_text("web-9")


def test_a_rehearsal_says_what_to_do_on_a_phone_too_or_why_there_was_none(page, tmp_path):
    page.set_viewport_size(PHONE)
    report(page, tmp_path, command("mkdir -p /opt/a/rather/long/folder\nsync", 1), "rehearse")
    row = page.get_by_role("row").filter(has_text="mkdir")
    expect(row).to_contain_text(
        re.compile(r"unnoticed.*silent.*\|\| exit 1.*ros-mock fix --write", re.DOTALL)
    )
    assert fits(page) and all(it.bounding_box()["width"] > 300 for it in row.locator("td").all()[1:])
    report(page, tmp_path, command("/opt/vendor/install", 1), "rehearse")
    expect(page.locator("main")).to_contain_text(re.compile("NOT REHEARSED.*/opt/vendor/install", re.DOTALL))


def test_a_hosts_link_puts_its_row_at_the_top_before_its_output_has_come(serve, page):
    url = serve()
    page.goto(
        f"{url}/stacks/{Ros(url).create('web', group('sleep 2; seq 200; sleep 500 # ${Handle.CurlCli}'), count=4)}"
    )
    expect(page.locator("#waiting")).to_contain_text(re.compile(r"web-2\s*200"))
    page.locator("#waiting").get_by_role("link", name="web-2").click()
    expect(page.locator("details[open]").get_by_role("region", name="Output")).to_contain_text("200")
    refreshes(page, 1)
    assert abs(page.locator("details[open]").bounding_box()["y"]) <= 2


def test_the_list_shows_a_new_stack_and_what_lies_below_many(serve, page):
    url = serve()
    ros = Ros(url)
    for number in range(60):
        ros.create(f"old-{number}")
    post(f"{url}/waits/web", {})
    page.goto(url)
    assert page.get_by_role("link", name="web").bounding_box()["y"] < LAPTOP["height"]
    link = page.get_by_role("link", name="old-59")
    link.hover()
    before = link.bounding_box()
    ros.create("new")
    expect(page.get_by_role("link", name="new")).to_be_in_viewport()
    assert link.bounding_box() == before


def test_a_page_follows_an_agent_through_a_prefix_a_restart_and_a_new_key(serve, page, tmp_path):
    arguments = ["--state", tmp_path / "state.db", "--access-key"]
    url = serve(*arguments, "id:secret")
    with behind_a_prefix(url) as public, enrolled(url, "i-real", tmp_path):
        template = command("echo started; sleep 3; cat /absent", 1)
        template["Resources"]["Run"]["Properties"]["InstanceIds"] = ["i-real"]
        ros = Ros(url)
        ros("CreateStack", StackName="web", TemplateBody=as_yaml(template))
        page.goto(public.replace("//", "//id:secret@"))
        page.get_by_role("link", name="web").click()
        expect(page.locator("#waiting")).to_contain_text("started")
        serve.stop()
        serve(*arguments, "id:secret")
        expect(page.locator(".cause")).to_contain_text(
            re.compile("Run on i-real.*started.*/absent", re.DOTALL)
        )

        call(f"{url}/hosts/i-real", "DELETE")
        serve.stop()
        serve(*arguments, "id:secret")
        again = ros("CreateStack", StackName="again", TemplateBody=as_yaml(template))["StackId"]
        assert "no longer enrolled" in ros.settled(again)["StatusReason"]
        serve.stop()
        serve(*arguments, "id:another")
        expect(page.get_by_role("status")).to_contain_text("The key was refused")

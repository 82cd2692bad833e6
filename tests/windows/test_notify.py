"""ros-notify.exe: each ending gives exactly one signal."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

RUN = ["ros-notify.exe", "run"]
CHINESE = {"LC_ALL": "zh_CN.UTF-8"}
needs_powershell = pytest.mark.skipif(
    not os.environ.get("ROS_POWERSHELL"), reason="no PowerShell is installed"
)


def only(signals, status):
    assert [it["status"] for it in signals] == [status]
    assert signals[0]["id"]
    return signals[0]


def appears(path):
    deadline = time.monotonic() + 20
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    return path.exists()


@pytest.mark.parametrize(
    ("name", "text", "code", "cause"),
    [
        ("a.bat", "@echo done", 0, None),
        ("a b.BAT", "@echo disk full\r\n@exit /b 3", 3, "disk full"),
        ("a.cmd", "@actor.exe exit 7", 7, "exit code 7"),
        ("a.bat", "", 126, "it is empty"),
        ("a.ps1", "\ufeff\r\n", 126, "it is empty"),
        ("a.exe", "not a program", 126, "a.exe"),
        pytest.param("a.ps1", "Write-Output done", 0, None, marks=needs_powershell),
        pytest.param("a's b.ps1", "$a = 1\r\nthrow 'no disk'", 1, "line 2: no disk", marks=needs_powershell),
        pytest.param("a.ps1", "actor.exe exit 9", 9, "exit code 9", marks=needs_powershell),
        pytest.param("a.ps1", "actor.exe exit 7\r\nbreak", 7, "exit code 7", marks=needs_powershell),
        pytest.param("a.ps1", "break\r\nexit 1", 0, None, marks=needs_powershell),
        pytest.param("a.ps1", "Get-Item none.txt", 0, None, marks=needs_powershell),
        pytest.param("a.ps1", "actor.exe exit 3010\r\nexit 0", 0, None, marks=needs_powershell),
        pytest.param("a.ps1", "$host.SetShouldExit(5)", 5, "exit code 5", marks=needs_powershell),
        pytest.param("a.ps1", "exit 4", 4, "exit code 4", marks=needs_powershell),
        pytest.param("a.ps1", "\ufeff\r\n\r\nif (", 1, "line 3", marks=needs_powershell),
    ],
)
def test_a_script_that_ends(wine, signals, tmp_path, name, text, code, cause):
    (tmp_path / name).write_bytes(text.encode())
    assert wine(*RUN, "--", name).code == code
    signal = only(signals, "FAILURE" if cause else "SUCCESS")
    assert not cause or cause in signal["reason"]


@pytest.mark.parametrize("name", ["none.exe", "none.bat", "none.ps1"])
def test_a_missing_file(wine, signals, name):
    assert wine(*RUN, "--", name).code == 127
    assert name in only(signals, "FAILURE")["reason"]


@pytest.mark.parametrize(("code", "shown"), [("256", "256"), ("0xC0000005", "0xC0000005")])
def test_an_exit_code_beyond_a_byte(wine, signals, code, shown):
    wine(*RUN, "--", "actor.exe", "exit", code)
    assert shown in only(signals, "FAILURE")["reason"]


@needs_powershell
@pytest.mark.parametrize(("ending", "code"), [("", 0), ("exit 3", 3), ("throw 'no disk'", 1)])
def test_a_table_and_what_follows_it_are_not_lost(wine, signals, tmp_path, ending, code):
    (tmp_path / "a.ps1").write_text(f"[pscustomobject]@{{Drive='cell'}}\n'after'\n{ending}")
    finished = wine(*RUN, "--", "a.ps1")
    assert (finished.code, finished.stdout.split()[-2:]) == (code, [b"cell", b"after"])
    only(signals, "FAILURE" if code else "SUCCESS")


@needs_powershell
def test_a_throw_in_another_file_names_that_file(wine, signals, tmp_path):
    (tmp_path / "lib.ps1").write_text("\n\nthrow 'no disk'")
    (tmp_path / "a.ps1").write_text(". ./lib.ps1")
    assert wine(*RUN, "--", "a.ps1").code == 1
    assert "line 3 of lib.ps1: no disk" in only(signals, "FAILURE")["reason"]


def test_with_no_handle_it_says_how_powershell_sets_one(wine):
    finished = wine("ros-notify.exe", "send")
    assert (finished.code, "$env:ROS_HANDLE = " in finished.stderr) == (2, True)


@needs_powershell
def test_strict_stops_powershell_at_its_first_error(wine, signals, tmp_path):
    (tmp_path / "a.ps1").write_text("Get-Item none.txt\nactor.exe touch later")
    assert wine(*RUN, "--strict", "--", "a.ps1").code == 1
    assert "line 1" in only(signals, "FAILURE")["reason"]
    assert not (tmp_path / "later").exists()


@needs_powershell
@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("if ($ErrorActionPreference -eq 'Stop') { exit 9 }; cmd.exe /c 'echo warning 1>&2' 2>&1", 0),
        ("Get-Item none.txt; exit 0", 1),
        ("function f { Write-Error no }; f; exit 0", 1),
        ("No-Such-Command; exit 0", 1),
        ("Get-Item none.txt -ErrorAction SilentlyContinue; exit 0", 0),
        ("$ErrorActionPreference = 'Continue'; Get-Item none.txt; exit 0", 0),
    ],
)
def test_strict_as_it_is_for_windows_powershell(wine, tmp_path, text, code):
    """5.1 throws at `program 2>&1` under the preference Stop. Its branch of the wrapper runs here on 7."""
    wrapper = (Path(__file__).parents[2] / "crates/supervise/src/windows/wrapper.ps1").read_text()
    assert "'7.2'" in wrapper
    lines = [it.strip() for it in wrapper.replace("'7.2'", "'99.0'").replace("@ARGUMENTS@", "").splitlines()]
    line = " ".join(it for it in lines if not it.startswith("#"))
    (tmp_path / "a.ps1").write_text(text)
    variables = {"ROS_NOTIFY_STRICT": "1", "ROS_NOTIFY_SCRIPT": "./a.ps1"}
    assert wine("powershell.exe", "-NoProfile", "-Command", line, **variables).code == code


@needs_powershell
def test_strict_notices_a_continue_that_ends_the_script(wine, signals, tmp_path):
    (tmp_path / "a.ps1").write_text("1..3 | ForEach-Object { continue }\nWrite-Output installed")
    assert wine(*RUN, "--strict", "--", "a.ps1").code == 1
    assert "in no loop" in only(signals, "FAILURE")["reason"]


@needs_powershell
def test_arguments_reach_powershell_as_text(wine, signals, tmp_path):
    (tmp_path / "a.ps1").write_text("param($Name, [switch]$Force)\nif ($Force) { Write-Output $Name }")
    value = "a b; $(exit 5) 'c'"
    assert wine(*RUN, "--", "a.ps1", "-Force:$true", "-Name", value).stdout == f"{value}\r\n".encode()
    only(signals, "SUCCESS")


def test_a_timeout_ends_the_whole_tree(wine, signals, tmp_path):
    orphan = 'actor.exe start "actor.exe touch started await go touch survived"'
    assert wine(*RUN, "--timeout", "3s", "--", "actor.exe", "start", orphan, "sleep", "60").code == 124
    assert "it was running actor.exe" in only(signals, "FAILURE")["reason"]
    assert (tmp_path / "started").exists()
    (tmp_path / "go").touch()
    time.sleep(1)
    assert not (tmp_path / "survived").exists()


def test_a_service_lives_on_and_its_output_arrives(wine, signals, tmp_path):
    service = "actor.exe await go print alive-Hunter2Hunter2 sleep 2 touch survived"
    (tmp_path / "a.bat").write_text(
        f'@ros-notify.exe run --mask Hunter2Hunter2 -- actor.exe start "{service}" >log'
    )
    assert wine("cmd.exe", "/c", "a.bat").code == 0
    only(signals, "SUCCESS")
    (tmp_path / "go").touch()
    assert appears(tmp_path / "survived")
    assert (tmp_path / "log").read_bytes() == b"alive-***\r\n"


@pytest.mark.parametrize(
    ("event", "code", "cause"),
    [("0", 130, "Ctrl-C"), ("1", 131, "Ctrl-Break"), ("2", 129, "clos"), ("6", 143, "shutdown")],
)
def test_a_request_to_stop(wine, signals, event, code, cause):
    line = "ros-notify.exe run --grace 1s -- actor.exe touch started sleep 60"
    assert wine("actor.exe", "event", event, "interrupt", line).code == code
    assert cause in only(signals, "FAILURE")["reason"]


def test_a_script_that_signals_by_itself_gets_no_second_signal(wine, signals, tmp_path):
    (tmp_path / "a.bat").write_text("@ros-notify.exe send --data mine")
    assert wine(*RUN, "--", "a.bat").code == 0
    assert only(signals, "SUCCESS")["data"] == "mine"


@needs_powershell
@pytest.mark.parametrize(("condition", "status"), [("$true", "own"), ("$false", "SUCCESS")])
def test_a_script_with_its_own_request_gets_no_second_success(wine, signals, tmp_path, condition, status):
    body = '{"status": "own"}' if status == "own" else '{"status": "FAILURE"}'
    call = f"Invoke-WebRequest -Uri '{os.environ['ROS_HANDLE']}' -Method Post -Body '{body}'"
    (tmp_path / "a.ps1").write_text(f"if ({condition}) {{ {call} }}")
    assert wine(*RUN, "--", "a.ps1").code == 0
    assert [it["status"] for it in signals] == [status]


def test_a_check_of_readiness_that_never_passes(wine, signals):
    assert (
        wine(*RUN, "--timeout", "3s", "--ready", "actor.exe print refused exit 1", "--", "actor.exe").code
        == 124
    )
    assert "refused" in json.dumps(only(signals, "FAILURE"))


def test_output_in_the_code_page_arrives_readable_and_masked(wine, signals):
    printed = "上传失败 Hunter2Hunter2\r\n".encode("gbk").hex()
    actor = ["actor.exe", "print", "first", "hex", printed, "print", "last", "exit", "1"]
    finished = wine(*RUN, "--send-output", "--mask", "Hunter2Hunter2", "--", *actor, **CHINESE)
    assert only(signals, "FAILURE")["data"].split() == ["first", "上传失败", "***", "last"]
    assert "上传失败 ***".encode("gbk") in finished.stdout


def test_a_secret_in_utf_16_output_is_masked(wine, signals):
    printed = "error Hunter2Hunter2".encode("utf-16-le").hex()
    finished = wine(*RUN, "--mask", "Hunter2Hunter2", "--", "actor.exe", "hex", printed, "exit", "1")
    assert only(signals, "FAILURE")["data"] == "error ***"
    assert b"Hunter" not in finished.stdout.replace(b"\0", b"")


def test_a_failure_has_the_error_and_no_echo_of_a_command(wine, signals, tmp_path):
    lines = ["set DB_PASSWORD=Tulip9Harbour", "echo private", "rem failed", "echo cannot use %DB_PASSWORD%"]
    (tmp_path / "a.bat").write_text("\r\n".join([*lines, "exit /b 1"]))
    assert wine(*RUN, "--", "a.bat").code == 1
    assert only(signals, "FAILURE")["data"] == "cannot use ***"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-8-sig"])
def test_a_data_file_as_windows_saves_it(wine, signals, tmp_path, encoding):
    (tmp_path / "data.txt").write_bytes("安装完成\r\n".encode(encoding))
    assert wine("ros-notify.exe", "send", "--data-file", "data.txt", **CHINESE).code == 0
    assert only(signals, "SUCCESS")["data"] == "安装完成"


def test_a_data_file_that_states_no_encoding_and_is_not_utf_8_is_refused(wine, signals, tmp_path):
    (tmp_path / "data.txt").write_bytes("安装完成".encode("gbk"))
    finished = wine("ros-notify.exe", "send", "--data-file", "data.txt", **CHINESE)
    assert (finished.code, "save it as UTF-8" in finished.stderr, signals) == (2, True, [])


def test_a_secret_that_the_code_page_cannot_hold(wine, signals):
    secret = "한Ab9한x12"
    wine(
        *RUN,
        "--mask",
        secret,
        "--",
        "actor.exe",
        "hex",
        secret.encode("gbk", "replace").hex(),
        "exit",
        "1",
        **CHINESE,
    )
    assert only(signals, "FAILURE")["data"] == "***"


def test_our_own_lines_have_the_encoding_of_the_scripts(wine, signals):
    finished = wine(*RUN, "--", "actor.exe", "hex", "上传失败".encode("gbk").hex(), "exit", "1", **CHINESE)
    assert "it printed: 上传失败" in finished.stderr


def test_the_curl_like_form(wine, signals):
    assert (
        wine(
            "ros-notify.exe", "curl", "-X", "POST", os.environ["ROS_HANDLE"], "-d", '{"status": "SUCCESS"}'
        ).code
        == 0
    )
    assert wine("ros-notify.exe", "-d", "{").code == 2
    assert signals == [{"status": "SUCCESS"}]


@needs_powershell
def test_a_powershell_curl_cli_works_in_the_variable_and_as_arguments_says_so(wine, signals, tmp_path):
    cli = f'curl -Uri "{os.environ.pop("ROS_HANDLE")}" -Method Post -Headers @{{"x-acs-region-id"="r"}}'
    (tmp_path / "a.ps1").write_text(f"ros-notify.exe {cli}\n$env:ROS_HANDLE = '{cli}'\nros-notify.exe send")
    assert "Write $env:ROS_HANDLE" in wine("powershell.exe", "-NoProfile", "-File", "a.ps1").stderr
    only(signals, "SUCCESS")


def test_a_powershell_that_runs_nothing_is_no_success(wine, signals, tmp_path):
    (tmp_path / "a.ps1").write_text("Write-Output installed")
    (tmp_path / "idle.c").write_text("int main(void) { return 0; }")
    subprocess.check_call(["x86_64-w64-mingw32-gcc", "-o", "powershell.exe", "idle.c"], cwd=tmp_path)
    assert wine(*RUN, "--", "a.ps1", WINEPATH=f"{tmp_path};{os.environ['ROS_BIN']}").code == 126
    assert "without running it" in only(signals, "FAILURE")["reason"]


def test_200_signals_through_30_percent_faults(wine, tmp_path):
    (tmp_path / "all.bat").write_text(
        "@for /l %%i in (1,1,200) do @ros-notify.exe send -q --data n%%i\r\n@ros-notify.exe send -q --data end"
    )
    faults = [f"--fault={kind}=0.1" for kind in ["drop", "lose-reply", "error"]]
    # A signal that counted twice would fill the count before the last one came.
    finished = wine(
        "ros-mock.exe",
        "wait",
        "--json",
        "--count",
        "201",
        "--timeout",
        "110s",
        *faults,
        "--",
        "cmd.exe",
        "/c",
        "all.bat",
    )
    data = json.loads(json.loads(finished.stdout)["WaitConditions"]["WaitCondition"]["Data"])
    assert sorted(data.values()) == sorted([f"n{it}" for it in range(1, 201)] + ["end"])


@pytest.mark.parametrize("program", ["ros-notify.exe", "ros-mock.exe"])
def test_it_needs_no_runtime(program):
    headers = subprocess.check_output(
        ["x86_64-w64-mingw32-objdump", "-p", Path(os.environ["ROS_BIN"], program)], text=True
    )
    libraries = set(re.findall(r"dll name: (\S+)", headers.lower()))
    assert "kernel32.dll" in libraries
    assert not [it for it in libraries if it.startswith(("lib", "vcruntime", "msvcp"))]


@needs_powershell
@pytest.mark.parametrize("recipe", ["user data", "command"])
@pytest.mark.parametrize(("step", "status"), [("actor.exe", "SUCCESS"), ("throw 'no disk'", "FAILURE")])
def test_the_recipes_of_the_manual(wine, signals, tmp_path, recipe, step, status):
    page = (Path(__file__).parents[2] / "docs/windows.md").read_text()
    block = page.split(f"<!-- example: {recipe} -->\n")[1].split("```")[1].split("Fn::Sub: |\n")[1]
    lines = [line[4:] for line in block.splitlines() if line.strip() != "[powershell]"]
    text = re.sub("Install-WindowsFeature.*", step, "\n".join(lines))
    text = text.replace(
        "${Handle.CurlCli}",
        "curl -i -X POST -H 'Accept: application/json' '" + os.environ.pop("ROS_HANDLE") + "'",
    )
    text = text.replace("C:\\Tools", ".")
    (tmp_path / "recipe.ps1").write_text(text)
    assert wine("powershell.exe", "-NoProfile", "-File", "recipe.ps1").code == 1, "the program is missing"
    shutil.copy(Path(os.environ["ROS_BIN"], "ros-notify.exe"), tmp_path)
    finished = wine("powershell.exe", "-NoProfile", "-File", "recipe.ps1")
    assert finished.code == (status == "FAILURE")
    if recipe == "user data":
        only(signals, status)
    else:
        assert (b"line 1: no disk" in finished.stdout) == (status == "FAILURE")

"""Compares the template language with Alibaba's validator, from the package iac-code.

The validator is a model of ROS, and not ROS. Each way in which we differ from it on purpose has a
row in docs/templates.md. `ROS_SEEDS` sets the number of calls, and has all the real templates compared.
"""

import contextlib
import json
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import yaml
from conftest import BIN
from iac_code.tools.cloud.aliyun.ros_validation import model, validator
from iac_code.tools.cloud.aliyun.ros_validation.analyzer import ExpressionAnalyzer
from iac_code.tools.cloud.aliyun.ros_validation.types import ValueKnowledge

HEAD = {"ROSTemplateFormatVersion": "2015-09-01"}
SEEDS, BATCH, TEMPLATES = 4000, 200, 50
REFUSED, UNKNOWN = object(), object()

TEXTS = ["a", "b", "a,b", "", "2", "true", "x y\nz\n", "é"]
NUMBERS = [0, 1, 2, -1, 5, 1.5]
JSON_TEXTS = ['{"a": 1, "b": null}', '{"a": "x", "1": [true]}', '["p", "q"]', "", "{"]
# The kinds of each function's arguments. A list stands for a list of that many.
FUNCTIONS = {
    "text": {
        "Join": [["text", "list"]],
        "Replace": [["map", "text"]],
        "Sub": [["pattern", "map"]],
        "Str": ["any"],
        "Base64Encode": ["text"],
        "Base64Decode": ["base64"],
        "Indent": [["text", "number"], ["text", "number", "number"]],
        "GetJsonValue": [["text", "json"], ["text", "map"]],
        "Select": [
            ["number", "list"],
            ["text", "map", "any"],
            ["text", "json"],
            ["text", "map", "any", "text"],
        ],
    },
    "number": {
        "Length": ["text", "list", "map"],
        "Index": [["any", "list"]],
        "Add": [["number", "number"], ["number", "number", "number"]],
        "Max": ["numbers"],
        "Min": ["numbers"],
        "Avg": [["digits", "numbers"]],
        "Calculate": [["formula", "digits", ["number", "number"]]],
    },
    "flag": {"Any": ["list"], "Contains": [["list", "any"]], "EachMemberIn": [["list", "list"]]},
    "list": {
        "Split": [["text", "text"]],
        "ListMerge": [["list", "list"]],
        "Add": [["list", "list"]],
        "Select": [["slice", "list"]],
        "SelectMapList": [["text", ["map", "map"]]],
        "MergeMapToList": [["columns", "columns"]],
    },
    "map": {"MergeMap": [["map", "map"], ["map", "map", "map"]], "Add": [["map", "map"]]},
}
LITERALS = {
    "text": TEXTS,
    "number": NUMBERS,
    "flag": [True, False],
    "json": JSON_TEXTS,
    "digits": [0, 1, 2],
    "base64": ["YQ==", "w6k=", "YWJj\nYWJj", "", "a"],
    "pattern": ["${a}", "x${!a}${ a }", "$a", "plain"],
    "slice": ["0:1", "1:", "::-1", ":-1", "5:9"],
    "formula": ["{0}+{1}", "{0}*{1}-1", "{0}/{1}", "{0}//{1}", "{0}%{1}", "({0}+0.5)*2"],
    "columns": [{"a": [1, 2]}, {"b": ["x"]}, {"a": []}],
}


def value(rng, kind):
    """A value of that kind, or one time in eight of any other."""
    if isinstance(kind, list):
        return [value(rng, inner) for inner in kind]
    if kind == "any" or rng.random() < 1 / 8:
        kind = rng.choice(["text", "number", "flag", "null", "null", "list", "map"])
    plain = [rng.choice(TEXTS), rng.choice(NUMBERS), rng.choice(TEXTS), rng.choice([True, None, "a", 1])]
    match kind:
        case "null":
            return None
        case "list":
            return rng.sample(plain, rng.randrange(4))
        case "numbers":
            return [value(rng, "number") for _ in range(rng.randrange(1, 4))]
        case "map":
            return {key: rng.choice([*plain, {"c": 1}]) for key in rng.sample(["a", "b"], rng.randrange(3))}
    return rng.choice(LITERALS[kind])


def expression(seed):
    """One call. Its arguments are values, so that each difference belongs to one function."""
    rng = random.Random(seed)
    name, shapes = rng.choice([it for group in FUNCTIONS.values() for it in group.items()])
    return {f"Fn::{name}": value(rng, rng.choice(shapes))}


def their_errors(text):
    request = model.RequestValidationContext(action="ValidateTemplate")
    report = validator.validate_ros_template(model.MaterializedTemplateSource(text), request)
    return [it for it in report.diagnostics if it.severity == model.Severity.ERROR]


def their_values(template, monkeypatch):
    """The validator reports only faults, so the values are read as it works them out."""
    values, analyze = {}, ExpressionAnalyzer.analyze

    def record(self, node, path, *arguments, **options):
        result = analyze(self, node, path, *arguments, **options)
        if len(path) == 3:
            values[path[1].value] = result.value if result.knowledge == ValueKnowledge.CONSTANT else UNKNOWN
        return result

    with monkeypatch.context() as patch:
        patch.setattr(ExpressionAnalyzer, "analyze", record)
        errors = their_errors(json.dumps(template))
    return values | {error.path[1].value: REFUSED for error in errors}


def ros_mock(*arguments):
    done = subprocess.run([BIN / "ros-mock", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1, 2, 3) and done.stdout, done.stderr
    return json.loads(done.stdout)


def our_values(template, path):
    """What `check` warns of counts as refused, like what cannot be evaluated."""
    path.write_text(json.dumps(template))
    findings = ros_mock("check", path, "--format", "json")
    refused = {finding["Resource"] for finding in findings if finding["Severity"] == "error"}
    warned = {finding["Resource"] for finding in findings if finding["Rule"] == "validator-refuses"}
    kept = {name: output for name, output in template["Outputs"].items() if name not in refused}
    path.write_text(json.dumps(template | {"Outputs": kept}))
    result = ros_mock("up", path, "--json")
    refused |= {line.split()[2] for line in result["Warnings"] if line.startswith("the output ")}
    return result["Outputs"] | dict.fromkeys(refused | warned, REFUSED)


def is_same(a, b):
    """As Python's `==`, but true is not 1."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(is_same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(is_same(a[key], b[key]) for key in a)
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def is_plain_number(value):
    return type(value) in (int, float)


def difference(name, arguments, ours, theirs):
    """The name of the known difference that explains two results, if one does."""
    both_work = REFUSED not in (ours, theirs)
    match name, arguments:
        case "Base64Encode", _ if both_work and ours + "\n" == theirs:
            return "line break"
        case "Calculate", ["{0}/{1}", _, [int(), int()]] if both_work:
            return "division"
        case "Calculate", [_, digits, [*numbers]] if digits == -1 or not all(map(is_plain_number, numbers)):
            return "odd arguments"
        case (("Max" | "Min"), [*numbers]) if not all(map(is_plain_number, numbers)):
            return "odd arguments"
        case "Select", [float(), list() | str(), *_] | [int(), str(), *_]:
            return "odd arguments"
    return None


def test_generated_calls_have_the_same_results(tmp_path, monkeypatch):
    tally, unexplained = Counter(), []
    for first in range(0, int(os.environ.get("ROS_SEEDS", SEEDS)), BATCH):
        calls = {f"E{seed}": expression(seed) for seed in range(first, first + BATCH)}
        template = HEAD | {"Outputs": {name: {"Value": call} for name, call in calls.items()}}
        ours, theirs = our_values(template, tmp_path / "calls.json"), their_values(template, monkeypatch)
        for name, call in calls.items():
            ((function, arguments),) = call.items()
            if theirs[name] is UNKNOWN:
                tally["not worked out by the validator"] += 1
            elif is_same(ours[name], theirs[name]):
                tally["refused by both" if ours[name] is REFUSED else "same value"] += 1
            elif known := difference(function.removeprefix("Fn::"), arguments, ours[name], theirs[name]):
                tally[known] += 1
            else:
                unexplained.append((call, ours[name], theirs[name]))
    print(dict(tally))
    assert not unexplained
    assert tally["same value"] > tally.total() / 2 and tally["refused by both"] > tally.total() / 10


YES = {"Fn::Equals": [1, 1]}
HANDLES = {"H": {"Type": "ALIYUN::ROS::WaitConditionHandle", "Count": 2}}


def output(value, **sections):
    return {"Outputs": {"It": {"Value": value}}, **sections}


def condition(value):
    return {"Conditions": {"Yes": YES, "It": value}}


@pytest.mark.parametrize(
    ("refused", "taken"),
    [
        (output({"Fn::If": [YES, 1, 2]}), output({"Fn::If": ["Yes", 1, 2]}, Conditions={"Yes": YES})),
        (condition({"Fn::Equals": [{"Fn::Sub": "a"}, 1]}), condition({"Fn::Equals": [{"Fn::Str": 1}, 1]})),
        (condition({"Fn::Contains": [[1], 1]}), condition({"Fn::Not": {"Fn::Contains": [[1], 1]}})),
        (condition({"Fn::And": ["Yes"]}), condition({"Fn::And": ["Yes", YES]})),
        (
            output({"Fn::Sub": "${H.CurlCli}"}, Resources=HANDLES),
            output({"Fn::GetAtt": ["H", "CurlCli"]}, Resources=HANDLES),
        ),
        (output({"Ref": "H[2]"}, Resources=HANDLES), output({"Ref": "H[1]"}, Resources=HANDLES)),
        (
            output({"Fn::Sub": "${L}"}, Locals={"L": {"Value": "a"}}),
            output({"Fn::Sub": ["${l}", {"l": {"Ref": "L"}}]}, Locals={"L": {"Value": "a"}}),
        ),
        (output({"Fn::Sub": [{"Fn::Str": 1}, {}]}), output({"Fn::Sub": ["1", {}]})),
        (
            {"Resources": {"H": HANDLES["H"] | {"DeletionPolicy": "Snapshot"}}},
            {"Resources": {"H": HANDLES["H"] | {"DeletionPolicy": "Retain"}}},
        ),
    ],
)
def test_check_warns_of_what_only_the_validator_refuses(refused, taken, tmp_path):
    path = tmp_path / "stack.json"
    for sections, expected in [(refused, ["validator-refuses"]), (taken, [])]:
        path.write_text(json.dumps(HEAD | sections))
        assert bool(their_errors(path.read_text())) == bool(expected), sections
        assert [finding["Rule"] for finding in ros_mock("check", path, "--format", "json")] == expected


def test_unquoted_scalars_are_read_as_by_pyyaml(tmp_path):
    rng = random.Random(1)
    pieces = [*"0011259._:-+e", "0x", "0b", "E+", "30", "f"]
    scalars = {"".join(rng.choices(pieces, k=rng.randrange(1, 7))) for _ in range(6000)}
    expected = {}
    for scalar in sorted(scalars) + ["1:30", "1.5e3", "1_0.5", "yes", "Off", "y", "~"]:
        # Such as `-`, `1:` and `0x_`, which are no scalars or which PyYAML fails on.
        with contextlib.suppress(yaml.YAMLError, ValueError):
            (read,) = yaml.safe_load(f"- {scalar}")
            if not isinstance(read, list | dict) and read != float("inf"):
                expected[scalar] = read
    items = "".join(f"    - {scalar}\n" for scalar in expected)
    path = tmp_path / "scalars.yml"
    path.write_text(f"ROSTemplateFormatVersion: '2015-09-01'\nOutputs:\n  It:\n    Value:\n{items}")
    ours = dict(zip(expected, ros_mock("up", path, "--json")["Outputs"]["It"], strict=True))
    print(len(expected), "scalars")
    assert ours == pytest.approx(expected) and len(expected) > 2000


# Its rules for the console's forms and for public addresses, which are no part of the language.
ADVICE = ("ROS13", "ROS5103")
# The validator does not work out an attribute, so it cannot see Fn::Add get a list of addresses.
SEEN_ONLY_BY_US = {"open-source-puppet.yml"}
LANGUAGE_RULES = {"invalid-template", "undefined-name", "over-limit", "invalid-property"}


@pytest.mark.skipif("ROS_TEMPLATES" not in os.environ, reason="ROS_TEMPLATES is not set")
def test_real_templates_are_taken_or_refused_alike():
    folder = Path(os.environ["ROS_TEMPLATES"])
    findings = ros_mock("check", folder, "--format", "json")
    faulted = {
        Path(it["File"])
        for it in findings
        if (it["Severity"] == "error" and it["Rule"] in LANGUAGE_RULES)
        or it["Rule"] == "validator-refuses"
        or "is given twice" in it["Message"]
    }
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".yml", ".yaml"))
    texts = {path: path.read_text(errors="replace") for path in paths}
    paths = [it for it in paths if "ROSTemplateFormatVersion" in texts[it] and "Transform" not in texts[it]]
    if "ROS_SEEDS" not in os.environ:
        # The validator takes a quarter of a second for each.
        paths = sorted({*random.Random(1).sample(paths, TEMPLATES), *faulted.intersection(paths)})
    refused = {
        path for path in paths if any(not it.code.startswith(ADVICE) for it in their_errors(texts[path]))
    }
    print(f"{len(paths)} templates: the validator refuses {len(refused)}, and we fault {len(faulted)}")
    assert {path.name for path in refused ^ faulted.intersection(paths)} <= SEEN_ONLY_BY_US

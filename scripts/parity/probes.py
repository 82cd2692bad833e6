"""One probe for each row of docs/assumptions.md that handles and conditions can settle."""

import re
from collections.abc import Callable
from typing import Any

from service import Json, Service, Stack, refusal, send, template

Probe = Callable[[Service], object]

# By the first cell of each row: the probe, and what it gives if the assumption holds.
PROBES: dict[str, tuple[Probe, object]] = {}

NOT_TRIED = {
    "A FAILURE in the moment in which Count is met": "it is about the simulated clock",
    "A nested stack with no TimeoutMins": "it needs another type of resource",
    "ROS::Sleep": "it needs another type of resource",
    "ROS::Assert": "it needs another type of resource",
    "A group that grows; one that shrinks": "it needs servers",
    "A changed RunCommand": "it needs servers",
    "Too many signals or stacks": "it would load the service",
}

COMPLETE, FAILED, WAITING = "CREATE_COMPLETE", "CREATE_FAILED", "CREATE_IN_PROGRESS"
FAILURE = {"status": "FAILURE"}


def probe(row: str, expected: object) -> Callable[[Probe], Probe]:
    def note(function: Probe) -> Probe:
        PROBES[row] = (function, expected)
        return function

    return note


def waiting(
    handle: Json | None = None, names: tuple[str, str] = ("Handle", "Ready"), **condition: Any
) -> Json:
    properties = {"Handle": {"Ref": names[0]}, "Timeout": 1800, **condition}
    return {
        names[0]: {"Type": "ALIYUN::ROS::WaitConditionHandle", "Properties": handle or {}},
        names[1]: {"Type": "ALIYUN::ROS::WaitCondition", "Properties": properties},
    }


def signalled(ros: Service, *bodies: Json, **condition: Any) -> Stack:
    stack = ros.create(waiting(**condition))
    stack.signal(*bodies)
    return stack


def signalled_early(ros: Service, *bodies: Json, pause: int = 0, **condition: Any) -> Stack:
    """Its condition starts only after the signals, so that it sees them all at once. Returns once it has ended."""
    resources = waiting(**condition) | waiting(names=("GateHandle", "Gate"))
    resources["Ready"]["DependsOn"] = "Gate"
    stack = ros.create(resources)
    stack.signal(*bodies)
    ros.pause(pause)
    stack.signal({}, handle="GateHandle")
    stack.ending()
    return stack


def completed(ros: Service, **condition: Any) -> Stack:
    stack = signalled(ros, {}, **condition)
    stack.ending()
    return stack


@probe("An empty body, or no status", [200, 200, COMPLETE])
def empty_body(ros: Service) -> object:
    stack = ros.create(waiting(Count=2))
    return [send(stack.url(), b"")[0], *stack.signal({}), stack.ending()]


@probe("Letter case, blanks around the status, Content-Type", [200, COMPLETE])
def loose_spelling(ros: Service) -> object:
    stack = ros.create(waiting())
    return [
        send(stack.url(), b'{"status": " success "}', content_type="text/plain")[0],
        stack.status(after_a_while=True),
    ]


@probe("Broken JSON, an unknown key or status", [400, 400, 400, WAITING])
def bad_bodies(ros: Service) -> object:
    stack = ros.create(waiting())
    return [
        send(stack.url(), b"{")[0],
        *stack.signal({"colour": 1}, {"status": "MAYBE"}),
        stack.status(after_a_while=True),
    ]


@probe("A body over 1 MiB; a method other than POST", [413, 405])
def large_body(ros: Service) -> object:
    stack = ros.create(waiting(Count=3))
    return [*stack.signal({"data": "x" * 2**20}), send(stack.url(), b"{}", "PUT")[0]]


@probe("A bad signature or an expired URL; a deleted stack", [403, 404])
def bad_url(ros: Service) -> object:
    stack = completed(ros)
    url = stack.url()
    forged = send(
        re.sub(r"(?i)(signature=)(.)", lambda it: it[1] + ("1" if it[2] == "0" else "0"), url), b"{}"
    )
    stack.call("DeleteStack")
    stack.until(lambda: stack.status() == "DELETE_COMPLETE")
    return [forged[0], send(url, b"{}")[0]]


@probe("No id; no reason; no data", ['{"2": null}', True])
def defaults(ros: Service) -> object:
    stack = signalled(ros, {"id": "a"}, FAILURE, Count=2)
    stack.ending()
    return [stack.resource()["ErrorData"], "Signal 2 received" in stack.resource()["StatusReason"]]


@probe("A repeated id", [WAITING, '{"a": 3, "b": 2, "c": 4}'])
def repeated_id(ros: Service) -> object:
    stack = signalled(ros, {"id": "a", "data": 1}, {"id": "b", "data": 2}, {"id": "a", "data": 3}, Count=3)
    status = stack.status(after_a_while=True)
    stack.signal({"id": "c", "data": 4})
    stack.ending()
    return [status, stack.resource()["Data"]]


@probe("A signal after the verdict", [200, 200, COMPLETE, '{"1": null, "2": 7}'])
def late_signal(ros: Service) -> object:
    stack = completed(ros)
    return [*stack.signal({"data": 7}, FAILURE), stack.status(after_a_while=True), stack.resource()["Data"]]


@probe("The handle's `URL` and `Headers`", ["str", "dict"])
def handle_attributes(ros: Service) -> object:
    handle = ros.create(waiting()).resource("Handle")
    return [type(handle.get(name)).__name__ for name in ["URL", "Headers"]]


@probe("Count", [COMPLETE, WAITING, COMPLETE, WAITING, COMPLETE, True])
def count(ros: Service) -> object:
    seen: list[object] = [completed(ros).status()]
    for written in ["2", 2.0]:
        stack = signalled(ros, {}, Count=written)
        seen.append(stack.status(after_a_while=True))
        stack.signal({})
        seen.append(stack.ending())
    return [*seen, refusal(ros.create, waiting(Count=0)) is not None]


@probe("The clock", COMPLETE)
def clock(ros: Service) -> object:
    return signalled_early(ros, {}, pause=ros.seconds + 1, Timeout=ros.seconds).status()


@probe("FAILURE", [FAILED, FAILED])
def failure(ros: Service) -> object:
    return [signalled(ros, FAILURE, Count=5).ending(), signalled_early(ros, {}, FAILURE).status()]


@probe("WARNING", COMPLETE)
def warning(ros: Service) -> object:
    return signalled(ros, {}, {"status": "WARNING"}, Count=2).status(after_a_while=True)


@probe("Data; ErrorData", ['{"b": 1, "a": "x\\ny"}', '{"c": [2]}', "{}"])
def data(ros: Service) -> object:
    bodies: list[Json] = [
        {"id": "b", "data": 1},
        {"id": "c", "data": [2], **FAILURE},
        {"id": "a", "data": "x\ny", "status": "WARNING"},
    ]
    condition = signalled_early(ros, *bodies).resource()
    return [condition["Data"], condition["ErrorData"], completed(ros).resource()["ErrorData"]]


@probe("JoinedErrorData", "one\ntwo")
def joined_error_data(ros: Service) -> object:
    return signalled_early(ros, {"data": "one", **FAILURE}, FAILURE, {"data": "two", **FAILURE}).resource()[
        "JoinedErrorData"
    ]


@probe("The Last attributes before any update", ["{}", "{}", ""])
def last_attributes(ros: Service) -> object:
    condition = completed(ros).resource()
    return [condition.get(name) for name in ["LastData", "LastErrorData", "JoinedLastErrorData"]]


@probe("A timeout's reason", "WaitConditionTimeout: resources.Ready: 1 of 2 received")
def timeout_reason(ros: Service) -> object:
    return signalled_early(ros, {}, Count=2, Timeout=ros.seconds).resource()["StatusReason"]


@probe("A failure's reason", "WaitConditionFailure: resources.Ready: one;two:no disk")
def failure_reason(ros: Service) -> object:
    stack = signalled_early(
        ros, {"reason": "one", "data": "no disk", **FAILURE}, {"reason": "two", **FAILURE}
    )
    return stack.resource()["StatusReason"]


@probe("The stack's reason", ["Resource CREATE failed: <its reason>", "CREATE aborted"])
def stack_reason(ros: Service) -> object:
    stack = ros.create(waiting() | waiting(names=("OtherHandle", "Other")))
    stack.until(lambda: stack.resource("Other")["Status"] == WAITING)
    stack.signal(FAILURE)
    stack.ending()
    reason = stack.call("GetStack")["StatusReason"].replace(stack.resource()["StatusReason"], "<its reason>")
    return [reason, stack.resource("Other")["StatusReason"]]


@probe("ShowProgressEvent", ["1 of 2 received", "2 of 2 received"])
def progress_events(ros: Service) -> object:
    stack = signalled(ros, {}, {}, Count=2, ShowProgressEvent="Enabled")
    stack.ending()
    events = stack.call("ListStackEvents", PageSize=50)["Events"]
    return sorted(it["StatusReason"] for it in events if "received" in it["StatusReason"])


@probe("When signals are deleted", ["UPDATE_COMPLETE", '{"1": "new"}'])
def signals_are_deleted(ros: Service) -> object:
    stack = completed(ros, handle={"Mode": "Increment"})
    stack.update()
    stack.signal({"data": "new"})
    return [stack.ending(), stack.resource()["Data"]]


@probe("When a condition waits again", ["UPDATE_COMPLETE", "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"])
def waits_again(ros: Service) -> object:
    stack = completed(ros)
    stack.update()
    seen = [stack.status(after_a_while=True)]
    stack.update(waiting(Count=2))
    seen.append(stack.status(after_a_while=True))
    stack.signal({})
    return [*seen, stack.ending()]


@probe("A change of Handle, Timeout or ShowProgressEvent", ["ROLLBACK_COMPLETE", "UPDATE_COMPLETE"])
def replacement(ros: Service) -> object:
    stack = completed(ros)
    first = refusal(stack.update, waiting(Timeout=1700)) or stack.ending()
    stack.update(waiting(Timeout=1600), ReplacementOption="Enabled")
    return [first, stack.ending()]


@probe("The handle's URL", True)
def url_stays(ros: Service) -> object:
    stack = completed(ros)
    before = stack.url()
    stack.update()
    stack.ending()
    return stack.url() == before


@probe("An update that changes nothing", "NotSupported")
def no_change(ros: Service) -> object:
    stack = completed(ros)
    return refusal(stack.call, "UpdateStack", TemplateBody=template(stack.resources, 0))


@probe("A rollback", ["ROLLBACK_COMPLETE", "0", "ROLLBACK_COMPLETE"])
def rollback(ros: Service) -> object:
    stack = completed(ros)
    stack.update(waiting(Count=2))
    stack.signal(FAILURE)
    seen = [stack.ending(), stack.call("GetStack")["Outputs"][0]["OutputValue"]]
    stack.update(waiting(Count=3))
    return [*seen, stack.status(after_a_while=True)]


@probe("An update with no TimeoutInMinutes, Tags or RamRoleName; one with Tags", [45, ["a"], ["b"]])
def settings_stay(ros: Service) -> object:
    stack = ros.create(waiting(), TimeoutInMinutes=45, Tags=[{"Key": "a", "Value": "1"}])
    stack.signal({})
    seen: list[object] = []
    for tags in [None, [{"Key": "b", "Value": "2"}]]:
        stack.ending()
        stack.update(Tags=tags)
        seen.append([it["Key"] for it in stack.call("GetStack")["Tags"] if not it["Key"].startswith("acs:")])
    return [stack.call("GetStack")["TimeoutInMinutes"], *seen]


@probe("A signal that is not valid; one that is too large", ["InvalidSignal", "RequestTooLarge"])
def signal_codes(ros: Service) -> object:
    url = ros.create(waiting(Count=3)).url()
    return [send(url, body)[1] for body in [b"{", b" " * 2**20 + b"{}"]]


@probe("An id that is not an integer, under a handle's Count", True)
def signal_id_code(ros: Service) -> object:
    stack = signalled(ros, {"id": "a"})
    stack.ending()
    code = refusal(stack.update, waiting(handle={"Count": 1}))
    stack.ending()
    return "InvalidSignalId" in (code or stack.call("GetStack")["StatusReason"])


@probe("Deleting a protected stack", "DeletionProtectionEnabled")
def protection_code(ros: Service) -> object:
    stack = ros.create(waiting(), DeletionProtection="Enabled")
    stack.signal({})
    stack.ending()
    return refusal(stack.call, "DeleteStack")


@probe("A call with a wrong signature", "SignatureDoesNotMatch")
def signature_code(ros: Service) -> object:
    return refusal(ros.call, "ListStacks", secret="not-the-secret")

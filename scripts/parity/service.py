"""Stacks of handles and conditions on some ROS endpoint, through Alibaba's SDK."""

import itertools
import json
import secrets
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from typing import Any

from alibabacloud_ros20190910 import models  # type: ignore[import-untyped]
from alibabacloud_ros20190910.client import Client  # type: ignore[import-untyped]
from alibabacloud_tea_openapi.models import Config  # type: ignore[import-untyped]
from Tea.exceptions import TeaException, UnretryableException  # type: ignore[import-untyped]

Json = dict[str, Any]

# How long a stack may take to do what it should do at once.
PATIENCE = 120


class Refused(Exception):
    """The service's own answer to a call. It has only the code, since a message can quote the request."""


class Service:
    def __init__(self, endpoint: str, region: str, key: tuple[str, str], seconds: int) -> None:
        self.endpoint, self.region, self.key, self.seconds = endpoint, region, key, seconds
        self.prefix = f"ros-parity-{secrets.token_hex(4)}-"
        self.numbers = itertools.count(1)
        self.is_stopping = threading.Event()

    def call(self, action: str, secret: str | None = None, **fields: Any) -> Json:
        protocol, _, host = self.endpoint.rpartition("://")
        config = Config(
            access_key_id=self.key[0],
            access_key_secret=secret or self.key[1],
            endpoint=host.rstrip("/"),
            protocol=protocol or "https",
            read_timeout=PATIENCE * 1000,
        )
        request = getattr(models, f"{action}Request")().from_map({"RegionId": self.region, **fields})
        method = "".join(f"_{c.lower()}" if c.isupper() else c for c in action)[1:]
        try:
            reply: Json = getattr(Client(config), method)(request).body.to_map()
        except UnretryableException:
            raise ConnectionError(f"{action} got no answer") from None
        except TeaException as error:
            raise Refused(error.code) from None
        return reply

    def pause(self, seconds: float) -> None:
        if self.is_stopping.wait(seconds):
            raise InterruptedError("the run was stopped")

    def create(self, resources: Json, **fields: Any) -> "Stack":
        """Returns once its handles exist and it waits, or once it has ended."""
        self.pause(0)
        name = f"{self.prefix}{next(self.numbers)}"
        reply = self.call(
            "CreateStack", StackName=name, TemplateBody=template(resources, 0), DisableRollback=True, **fields
        )
        stack = Stack(self, reply["StackId"], resources)
        stack.until(lambda: stack.has_ended() or stack.is_waiting())
        return stack

    def delete_all(self) -> list[str]:
        """Goes by name, to find a stack whose id never reached us. Gives the names of those that are left."""
        end = time.monotonic() + PATIENCE
        while left := self.call("ListStacks", StackName=[f"{self.prefix}*"], PageSize=50)["Stacks"]:
            left = [it for it in left if it["StackName"].startswith(self.prefix)]
            if not left or time.monotonic() > end:
                break
            for stack in (it for it in left if it["Status"] != "DELETE_IN_PROGRESS"):
                refusal(
                    self.call,
                    "SetDeletionProtection",
                    StackId=stack["StackId"],
                    DeletionProtection="Disabled",
                )
                refusal(self.call, "DeleteStack", StackId=stack["StackId"])
            time.sleep(1)
        return [it["StackName"] for it in left]


class Stack:
    def __init__(self, service: Service, stack_id: str, resources: Json) -> None:
        self.service, self.id, self.resources, self.round = service, stack_id, resources, 0

    def call(self, action: str, **fields: Any) -> Json:
        return self.service.call(action, StackId=self.id, **fields)

    def until(self, holds: Callable[[], object]) -> None:
        end = time.monotonic() + PATIENCE + self.service.seconds
        while not holds():
            if time.monotonic() > end:
                raise TimeoutError(f"the stack stayed in {self.call('GetStack')['Status']}")
            self.service.pause(self.service.seconds / 20)

    def has_ended(self) -> bool:
        return not self.call("GetStack")["Status"].endswith("IN_PROGRESS")

    def is_waiting(self) -> bool:
        rows = self.call("ListStackResources")["Resources"]
        statuses = {
            kind: [it["Status"] for it in rows if it["ResourceType"].endswith(kind)]
            for kind in ["Handle", "Condition"]
        }
        are_handles_ready = all(it in ["CREATE_COMPLETE", "UPDATE_COMPLETE"] for it in statuses["Handle"])
        return are_handles_ready and any(it.endswith("IN_PROGRESS") for it in statuses["Condition"])

    def ending(self) -> str:
        self.until(self.has_ended)
        return self.status()

    def status(self, after_a_while: bool = False) -> str:
        """A service may need a while to notice a signal, so that one did not count shows only then."""
        self.service.pause(self.service.seconds if after_a_while else 0)
        return str(self.call("GetStack")["Status"])

    def resource(self, name: str = "Ready") -> Json:
        reply = self.call("GetStackResource", LogicalResourceId=name, ShowResourceAttributes=True)
        return reply | {
            it["ResourceAttributeKey"]: it.get("ResourceAttributeValue")
            for it in reply.get("ResourceAttributes", [])
        }

    def url(self, handle: str = "Handle") -> str:
        return str(self.resource(handle)["URL"])

    def signal(self, *bodies: Json, handle: str = "Handle") -> list[int]:
        url = self.url(handle)
        return [send(url, json.dumps(body).encode())[0] for body in bodies]

    def update(self, resources: Json | None = None, **fields: Any) -> None:
        """Changes an output at least. Returns once the stack waits again, or has ended."""
        self.resources, self.round = resources or self.resources, self.round + 1
        self.call("UpdateStack", TemplateBody=template(self.resources, self.round), **fields)
        self.until(lambda: self.has_ended() or self.is_waiting())


def template(resources: Json, round_number: int) -> str:
    outputs = {"Round": {"Value": str(round_number)}}
    return json.dumps({"ROSTemplateFormatVersion": "2015-09-01", "Resources": resources, "Outputs": outputs})


def send(
    url: str, body: bytes, method: str = "POST", content_type: str = "application/json"
) -> tuple[int, str]:
    """Gives the HTTP status, and the code of any error."""
    request = urllib.request.Request(url, body, {"Content-Type": content_type}, method=method)
    try:
        with urllib.request.urlopen(request, timeout=PATIENCE) as reply:
            return reply.status, ""
    except urllib.error.HTTPError as error:
        try:
            return error.code, str(json.load(error)["Code"])
        except (ValueError, KeyError, TypeError):
            return error.code, ""
    except OSError:
        raise ConnectionError("the handle's URL cannot be reached from here") from None


def refusal(call: Callable[..., object], *arguments: Any, **fields: Any) -> str | None:
    """The code with which a call is refused, if it is."""
    try:
        call(*arguments, **fields)
    except Refused as error:
        return str(error)
    return None

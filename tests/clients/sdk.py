"""Alibaba's own SDK, made short to call."""

import json
import time

import pytest
from alibabacloud_ros20190910 import models
from alibabacloud_ros20190910.client import Client
from alibabacloud_tea_openapi.models import Config, OpenApiRequest, Params
from alibabacloud_tea_util.models import RuntimeOptions
from conftest import waiting

REGION = "cn-beijing"


class Ros:
    """Calls an action with its wire names, through the SDK's own request and response models."""

    def __init__(self, url, style=None, key="id", secret="secret"):
        config = Config(
            access_key_id=key,
            access_key_secret=secret,
            endpoint=url.removeprefix("http://"),
            protocol="http",
            signature_algorithm=style,
        )
        self.client = Client(config)

    def __call__(self, action, **fields):
        request = getattr(models, f"{action}Request")().from_map({"RegionId": REGION, **fields})
        method = "".join(f"_{c.lower()}" if c.isupper() else c for c in action)[1:]
        return getattr(self.client, method)(request).body.to_map()

    def send(self, action, query=None, form=None):
        """With exactly these parameters, as a client does that has no request models."""
        call = Params(
            action=action,
            version="2019-09-10",
            protocol="HTTP",
            pathname="/",
            method="POST",
            auth_type="AK",
            style="RPC",
            req_body_type="formData",
            body_type="json",
        )
        request = OpenApiRequest(query={"RegionId": REGION, **(query or {})}, body=form)
        return self.client.call_api(call, request, RuntimeOptions())["body"]

    def create(self, name, template=None, count=1, **fields):
        body = json.dumps(template or waiting(), ensure_ascii=False)
        parameters = [{"ParameterKey": "Count", "ParameterValue": str(count)}]
        reply = self("CreateStack", StackName=name, TemplateBody=body, Parameters=parameters, **fields)
        return reply["StackId"]

    def update(self, stack, count, **fields):
        parameters = [{"ParameterKey": "Count", "ParameterValue": str(count)}]
        self("UpdateStack", StackId=stack, Parameters=parameters, **fields)

    def signal(self, stack, unique, status="SUCCESS", resource="Ready"):
        self("SignalResource", StackId=stack, LogicalResourceId=resource, Status=status, UniqueId=unique)

    def settled(self, stack):
        for _ in range(2400):
            reply = self("GetStack", StackId=stack)
            if not reply["Status"].endswith("IN_PROGRESS"):
                return reply
            time.sleep(0.05)
        raise AssertionError("the stack never settled")

    def attributes(self, stack, name):
        reply = self("GetStackResource", StackId=stack, LogicalResourceId=name, ShowResourceAttributes=True)
        return {a["ResourceAttributeKey"]: a["ResourceAttributeValue"] for a in reply["ResourceAttributes"]}

    def refusal(self, action, **fields):
        with pytest.raises(Exception, match="code: 4") as caught:
            self(action, **fields)
        return caught.value.code


def outputs(stack):
    return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}

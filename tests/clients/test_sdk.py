"""The ROS API, driven by Alibaba's own SDK."""

import json
import time

import pytest
from conftest import post, waiting
from sdk import Ros, outputs


@pytest.fixture(params=[None, "v2"], ids=["acs3", "hmac-sha1"])
def ros(request, serve):
    return Ros(serve("--access-key", "id:secret"), request.param)


def test_a_group_is_created_grows_shrinks_and_is_deleted(ros):
    template = waiting("#!/bin/sh\n${Handle.CurlCli}")
    template["Resources"]["Handle"]["Properties"] = {"Count": {"Ref": "Count"}}
    stack = ros.create("web", template, count=2, Tags=[{"Key": "team", "Value": "a"}])
    reply = ros.settled(stack)
    assert (reply["Status"], reply["Description"]) == ("CREATE_COMPLETE", template["Description"])
    assert (reply["TimeoutInMinutes"], reply["Tags"]) == (60, [{"Key": "team", "Value": "a"}])
    assert {"ParameterKey": "Password", "ParameterValue": "******"} in reply["Parameters"]
    time.strptime(reply["CreateTime"], "%Y-%m-%dT%H:%M:%S")
    first = ros.attributes(stack, "Web")["InstanceIds"]

    for before, count in [(2, 5), (5, 2)]:
        ros.update(stack, count)
        reply = ros.settled(stack)
        sizes = [len(json.loads(outputs(reply)[name])) for name in ["LastData", "Data"]]
        assert (reply["Status"], sizes) == ("UPDATE_COMPLETE", [before, count])
    assert ros.attributes(stack, "Web")["InstanceIds"] == first
    assert json.loads(ros("GetTemplate", StackId=stack)["TemplateBody"]) == template

    ros("DeleteStack", StackId=stack)
    assert ros("GetStack", StackId=stack)["Status"] == "DELETE_COMPLETE"
    assert ros("ListStacks")["TotalCount"] == 0


def test_signal_resource_names_the_handle_or_the_condition(ros):
    stack = ros.create("web", count=2)
    ros.signal(stack, "a", resource="Handle")
    ros.signal(stack, "a")
    statuses = {
        r["LogicalResourceId"]: r["Status"] for r in ros("ListStackResources", StackId=stack)["Resources"]
    }
    assert statuses == {"Handle": "CREATE_COMPLETE", "Ready": "CREATE_IN_PROGRESS"}
    assert ros.refusal("UpdateStack", StackId=stack) == "ActionInProgress"
    ros.signal(stack, "b", "WARNING")
    assert outputs(ros.settled(stack))["Data"] == '{"a": null, "b": null}'


def test_a_failed_create_rolls_back_unless_told_not_to(ros):
    for disable, status in [(False, "CREATE_ROLLBACK_COMPLETE"), (True, "CREATE_FAILED")]:
        stack = ros.create(status, DisableRollback=disable)
        ros.signal(stack, "a", "FAILURE")
        reply = ros.settled(stack)
        assert reply["Status"] == status
        assert reply["StatusReason"].startswith("Resource CREATE failed: WaitConditionFailure")


def test_a_failed_update_rolls_back_and_its_errors_become_the_last_ones(ros):
    template = waiting()
    template["Resources"]["Handle"]["Properties"] = {"Mode": "Increment"}
    stack = ros.create("web", template)
    ros.signal(stack, "a")
    ros.update(stack, 2)
    post(ros.attributes(stack, "Handle")["URL"], {"status": "FAILURE", "data": "no disk"})
    reply = ros.settled(stack)
    assert reply["Status"] == "ROLLBACK_COMPLETE"
    assert {"ParameterKey": "Count", "ParameterValue": "1"} in reply["Parameters"]

    ros.update(stack, 1, TimeoutInMinutes=30)
    ros.signal(stack, "b")
    last = outputs(ros.settled(stack))
    assert (last["LastErrorData"], last["JoinedLastErrorData"]) == ('{"1": "no disk"}', "no disk")


def test_a_client_token_makes_a_retry_harmless(ros):
    stack = ros.create("web", ClientToken="once")
    assert ros.create("web", ClientToken="once") == stack
    ros.signal(stack, "a")
    for _ in range(2):
        ros.update(stack, 2, ClientToken="twice")
    started = ros("ListStackEvents", StackId=stack, Status=["UPDATE_IN_PROGRESS"], LogicalResourceId=["web"])
    assert started["TotalCount"] == 1


def test_lists_are_paged_filtered_and_newest_first(ros):
    stacks = [ros.create(f"web-{number}") for number in range(12)]
    page = ros("ListStacks", PageNumber=2)
    assert ([s["StackName"] for s in page["Stacks"]], page["TotalCount"]) == (["web-1", "web-0"], 12)
    assert ros("ListStacks", StackName=["web-1*"], PageSize=50)["TotalCount"] == 3
    assert ros("ListStacks", RegionId="cn-shanghai")["TotalCount"] == 0

    ros.signal(stacks[0], "a")
    assert ros("ListStacks", Status=["CREATE_COMPLETE"])["Stacks"][0]["StackId"] == stacks[0]
    events = ros("ListStackEvents", StackId=stacks[0], PageSize=2)["Events"]
    assert [(e["ResourceType"], e["LogicalResourceId"], e["Status"]) for e in events] == [
        ("ALIYUN::ROS::Stack", "web-0", "CREATE_COMPLETE"),
        ("ALIYUN::ROS::WaitCondition", "Ready", "CREATE_COMPLETE"),
    ]


def test_validate_template(ros):
    reply = ros("ValidateTemplate", TemplateBody=json.dumps(waiting()))
    assert [(p["ParameterKey"], p["NoEcho"]) for p in reply["Parameters"]] == [
        ("Count", "false"),
        ("Password", "true"),
    ]
    assert "ALIYUN::ROS::WaitCondition" in reply["ResourceTypes"]["Resources"]
    assert ros.refusal("ValidateTemplate", TemplateBody="Resources: [") == "InvalidTemplate"


def test_errors_have_the_real_codes(ros):
    stack, good = ros.create("web"), json.dumps(waiting())
    unknown = [{"ParameterKey": "Nope", "ParameterValue": "1"}]
    for code, fields in [
        ("StackExists", {"StackName": "web"}),
        ("InvalidParameter", {"StackName": "a b"}),
        ("InvalidParameter", {"TimeoutInMinutes": 5}),
        ("MissingParameter", {"TemplateBody": None}),
        ("MultipleParameter", {"TemplateURL": "oss://bucket/key"}),
        ("UnknownUserParameter", {"Parameters": unknown}),
        ("UserParameterMissing", {"TemplateBody": good.replace(', "Default": 1', "")}),
        ("InvalidTemplateReference", {"TemplateBody": good.replace('"Ref": "Handle"', '"Ref": "Nope"')}),
    ]:
        assert ros.refusal("CreateStack", **{"StackName": "new", "TemplateBody": good, **fields}) == code
    assert ros.refusal("GetStack", StackId="nope") == "StackNotFound"
    assert ros.refusal("GetStackResource", StackId=stack, LogicalResourceId="Nope") == "ResourceNotFound"
    assert ros.refusal("ListStacks", PageSize=51) == "InvalidParameter"
    assert ros.refusal("ListChangeSets", StackId=stack) == "NotSupported"


def test_a_large_template_may_come_in_the_query(ros):
    """As version 3.2 of the SDK sends it."""
    template = {**waiting(), "Description": "{ }" * 100_000}
    for _ in range(2):
        reply = ros.send("ValidateTemplate", query={"TemplateBody": json.dumps(template)})
        assert reply["Description"] == template["Description"]


@pytest.mark.parametrize("style", [None, "v2"])
def test_keys_are_checked_only_when_one_is_set(serve, style):
    assert Ros(serve(), style, "any", "thing")("ListStacks")["TotalCount"] == 0
    url = serve("--access-key", "id:secret")
    assert Ros(url, style, secret="guess").refusal("ListStacks") == "SignatureDoesNotMatch"
    assert Ros(url, style, key="other").refusal("ListStacks") == "InvalidAccessKeyId.NotFound"


def test_only_a_stack_that_has_hosts_gets_a_loopback_handle(serve):
    ros = Ros(serve("--access-key", "id:secret", "--advertise", "https://ros.invalid"))
    commented = "# like an ALIYUN::ECS::Instance\n" + json.dumps(waiting())
    with_hosts = json.dumps(waiting("#!/bin/sh"))
    for name, body, start in [("a", commented, "https://ros.invalid"), ("b", with_hosts, "http://127.0.0.1")]:
        stack = ros("CreateStack", StackName=name, TemplateBody=body)["StackId"]
        assert ros.attributes(stack, "Handle")["URL"].startswith(start)


def test_a_parameter_that_is_not_honoured_is_refused_and_changes_nothing(ros):
    stack, good = ros.create("web"), json.dumps(waiting())
    for fields in [
        {"NotificationURLs": ["https://hook.invalid"]},
        {"CreateOption": "AbandonStackOnCreationComplete"},
        {"Parallelism": 2},
        {"TemplateVersion": "v1"},
        {"StackPolicyURL": "oss://bucket/key"},
    ]:
        with pytest.raises(Exception, match=f"NotSupported.*{next(iter(fields))}"):
            ros("CreateStack", StackName="new", TemplateBody=good, **fields)
    for fields in [{"RetainAllResources": True}, {"RetainResources": ["Ready"]}]:
        assert ros.refusal("DeleteStack", StackId=stack, **fields) == "NotSupported"
    with pytest.raises(Exception, match="NotSupported.*DisableRolback"):
        ros.send("CreateStack", form={"StackName": "new", "TemplateBody": good, "DisableRolback": "true"})
    assert [it["StackName"] for it in ros("ListStacks")["Stacks"]] == ["web"]


def test_protection_can_be_lifted_and_a_policy_is_never_ignored(ros):
    allow = {"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}
    policy = {"Statement": [allow, {**allow, "Effect": "Deny", "Resource": "LogicalResourceId/Ready"}]}
    stack = ros.create("web", DeletionProtection="Enabled", StackPolicyBody=json.dumps(policy))
    ros.signal(stack, "a")
    assert ros("GetStackPolicy", StackId=stack)["StackPolicyBody"] == policy
    assert ros.refusal("UpdateStack", StackId=stack, TimeoutInMinutes=30) == "NotSupported"
    ros.update(stack, 2, StackPolicyDuringUpdateBody=json.dumps({"Statement": [allow]}))
    assert ros.refusal("DeleteStack", StackId=stack) == "DeletionProtectionEnabled"
    ros("SetDeletionProtection", StackId=stack, DeletionProtection="Disabled")
    ros("DeleteStack", StackId=stack)


def test_a_nested_stack_can_be_listed_read_and_signalled(ros):
    inner = {"Type": "ALIYUN::ROS::Stack", "Properties": {"TemplateBody": waiting()}}
    template = {**waiting(), "Resources": {"Inner": inner}, "Outputs": {}}
    outer = ros.create("web", template)
    assert ros("ListStacks")["TotalCount"] == 1
    [listed] = ros("ListStacks", ParentStackId=outer)["Stacks"]
    nested = ros("GetStackResource", StackId=outer, LogicalResourceId="Inner")["PhysicalResourceId"]
    assert (listed["StackId"], listed["Status"]) == (nested, "CREATE_IN_PROGRESS")
    ros.signal(nested, "a")
    reply = ros.settled(nested)
    assert (reply["ParentStackId"], outputs(reply)["Data"]) == (outer, '{"a": null}')
    assert [it["LogicalResourceId"] for it in ros("ListStackResources", StackId=nested)["Resources"]] == [
        "Handle",
        "Ready",
    ]
    chosen = ros(
        "GetStackResource", StackId=nested, LogicalResourceId="Ready", ResourceAttributes=["ErrorData"]
    )
    assert chosen["ResourceAttributes"] == [
        {"ResourceAttributeKey": "ErrorData", "ResourceAttributeValue": "{}"}
    ]
    assert ros.refusal("DeleteStack", StackId=nested) == "NotSupported"


def test_a_preview_creates_nothing(ros):
    preview = ros("PreviewStack", StackName="web", TemplateBody=json.dumps(waiting()))["Stack"]
    assert [(it["LogicalResourceId"], it["RequiredBy"]) for it in preview["Resources"]] == [
        ("Handle", ["Ready"]),
        ("Ready", []),
    ]
    assert {"ParameterKey": "Password", "ParameterValue": "******"} in preview["Parameters"]
    assert ros("ListStacks")["TotalCount"] == 0

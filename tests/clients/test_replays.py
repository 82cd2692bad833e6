"""The calls that Terraform's alicloud_ros_stack and ROS CDK make, as read in their source. Neither is run here."""

import json

import pytest
from conftest import waiting
from sdk import Ros

TEMPLATE = waiting("#!/bin/sh\n${Handle.CurlCli}")


def count(number):
    return {"Parameters.1.ParameterKey": "Count", "Parameters.1.ParameterValue": str(number)}


def test_terraform_creates_reads_updates_and_deletes(serve):
    ros = Ros(serve("--access-key", "id:secret"), "v2")

    def call(action, **form):
        return ros.send(action, form=form)

    settings = {
        "DeletionProtection": "Disabled",
        "DisableRollback": "true",
        "RamRoleName": "deployer",
        "TimeoutInMinutes": "45",
    }
    stack = call(
        "CreateStack",
        StackName="web",
        TemplateBody=json.dumps(TEMPLATE),
        ClientToken="a",
        **count(1),
        **settings,
    )["StackId"]
    tagged = {"ResourceType": "stack", "ResourceId.1": stack}

    def read():
        ros.settled(stack)
        reply = call("GetStack", StackId=stack, ClientToken="b")
        tags = {it["TagKey"]: it["TagValue"] for it in call("ListTagResources", **tagged)["TagResources"]}
        assert "StackPolicyBody" not in call("GetStackPolicy", StackId=stack)
        # Anything else would show in each plan as a change.
        assert {key: json.dumps(reply[key]).strip('"') for key in settings} == settings
        return reply["Status"], reply["Parameters"][0]["ParameterValue"], tags

    call(
        "TagResources",
        **tagged,
        **{"Tag.1.Key": "team", "Tag.1.Value": "a", "Tag.2.Key": "old", "Tag.2.Value": "b"},
    )
    assert read() == ("CREATE_COMPLETE", "1", {"team": "a", "old": "b"})

    call("UntagResources", **tagged, **{"TagKey.1": "old"})
    call("TagResources", **tagged, **{"Tag.1.Key": "team", "Tag.1.Value": "c"})
    call("UpdateStack", StackId=stack, TemplateBody=json.dumps(TEMPLATE), ClientToken="c", **count(2))
    assert read() == ("UPDATE_COMPLETE", "2", {"team": "c"})

    call("DeleteStack", StackId=stack, RamRoleName="deployer", RetainAllResources="false")
    assert call("GetStack", StackId=stack)["Status"] == "DELETE_COMPLETE"


def test_cdk_deploys_twice_changes_and_destroys(serve):
    ros = Ros(serve("--access-key", "id:secret"), "v2")
    content = {
        "StackName": "web",
        "TimeoutInMinutes": "20",
        "TemplateBody": json.dumps(TEMPLATE),
        "Tags.1.Key": "team",
        "Tags.1.Value": "a",
        **count(1),
    }
    content["StackId"] = stack = ros.send("CreateStack", content)["StackId"]
    assert ros.settled(stack)["Status"] == "CREATE_COMPLETE"

    with pytest.raises(Exception, match="NotSupported.*Update the completely same stack"):
        ros.send("UpdateStack", {**content, "TemplateBody": json.dumps(TEMPLATE, indent=2)})
    assert ros.settled(stack)["Status"] == "CREATE_COMPLETE"
    for change in [{"Tags.1.Value": "b"}, count(2)]:
        ros.send("UpdateStack", content := content | change)
        reply = ros.settled(stack)
        assert (reply["Status"], reply["Tags"]) == ("UPDATE_COMPLETE", [{"Key": "team", "Value": "b"}])

    assert json.loads(ros.send("GetTemplate", {"StackId": stack})["TemplateBody"]) == TEMPLATE
    assert ros.send("ListStackEvents", {"StackId": stack, "PageSize": "10", "PageNumber": "1"})["Events"]
    assert len(ros.send("ListStackResources", {"StackId": stack})["Resources"]) == 3
    ros.send("DeleteStack", {"StackId": stack})
    # It deploys a stack that someone else has deleted with the very same parameters.
    with pytest.raises(Exception, match="StackNotFound"):
        ros.send("UpdateStack", content)
    assert ros.send("CreateStack", content)["StackId"] != stack

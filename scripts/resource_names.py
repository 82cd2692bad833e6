#!/usr/bin/env python3
"""Writes the table of ROS's resource types, properties and attributes that `ros-mock check` reads.

The names come from two of Alibaba Cloud's packages, both under Apache-2.0: ROS CDK, which is generated
from ROS's own schemas, and iac-code, which also knows the types that CDK lacks. pip fetches them, and
they are read as archives. To renew the table, raise the versions and run this.
"""

import io
import json
import re
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TABLE = ROOT / "crates/template/src/schema/names.tsv"
PACKAGES = ROOT / "target/resource-names"

IAC_CODE = "0.16.0"
CDK = "1.15.0"
# ROS CDK has a package for each service.
SERVICES = """
acm acs actiontrail adb adblake agentrun alb aligreen amqp apig apigateway appflow arms asm bailian
bastionhost bpstudio bss cas cddc cdn cdt cen clickhouse cloudfw cloudphone cloudsiem cloudsso
cloudstoragegateway cms cms2 computenest config cr cs dashvector datahub datalakeformation dataworks dbs
dcdn ddos ddospro devops dfs directmail dlf dms dns drds dts eais ebs ecd eci ecs edas edsuser eflo ehpc
elasticsearch elasticsearchserverless emr ens esa ess eventbridge fc fc3 flink fnf foas ga gpdb
graphdatabase green gwlb hbase hbr hdr hologram ice imm iot kafka kms lindorm marketplace maxcompute
memcache milvus mns mobi mongodb mps mse nas nlb nls oos oss ots pai paidatasetacc paidlc paidswapi
paifeaturestore paiplugin polardb polardbx privatelink pvtz ram rds redis resourcemanager rocketmq
rocketmq5 ros sae sag schedulerx searchengine selectdb serverlessdev servicecatalog slb sls swas
threatdetection tsdb vod vpc vs waf waf3
"""
# ROS goes on taking names that its schemas no longer list, and Alibaba's own templates use them. So the
# services that templates use most are also read as they were in an early release.
OLD_CDK = "1.0.9"
OLD_SERVICES = "cdn cs ecs ess mongodb nas oss polardb ram rds redis sae slb sls vpc"

# The attributes of these are the outputs of the template or the function behind them.
OPEN_TYPES = {"ALIYUN::ROS::Stack", "ALIYUN::ROS::CustomResource", "ALIYUN::ROS::Module"}
# No package lists these, but ROS's documentation, its validator or Alibaba's own templates use them.
UNLISTED_PROPERTIES = {
    "ALIYUN::ECS::Instance": "InternetMaxBandwidthIn MinAmount",
    "ALIYUN::ECS::InstanceGroup": "InternetMaxBandwidthIn MinAmount SystemDisk_Category SystemDisk_Size",
    "ALIYUN::ECS::InstanceGroupClone": "MinAmount",
    "ALIYUN::ECS::Route": "RouteId",
    "ALIYUN::ECS::RunCommand": "CommandContentOnDeletion Timed",
    "ALIYUN::ESS::ScalingGroup": "VpcId",
    "ALIYUN::RDS::DBInstance": "VPCId",
    "ALIYUN::SAE::Namespace": "VpcId",
}

# Whether each key of a map is required.
Keys = dict[str, bool]


@dataclass
class Type:
    # By the path to the map: "" for Properties itself, ".Tags" for each item of Tags.
    maps: dict[str, Keys] = field(default_factory=dict)
    attributes: set[str] = field(default_factory=set)
    has_all_attributes: bool = False


def read_packaged(name: str, version: str, ending: str) -> bytes:
    """The one file of a package whose path ends so. Early releases have no wheel."""
    wheel = PACKAGES / f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
    if wheel.exists():
        with zipfile.ZipFile(wheel) as archive:
            (path,) = (path for path in archive.namelist() if path.endswith(ending))
            return archive.read(path)
    (content,) = read_tar((PACKAGES / f"{name}-{version}.tar.gz").read_bytes(), ending)
    return content


def read_tar(tar: bytes, ending: str) -> Iterator[bytes]:
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        for member in archive:
            if member.name.endswith(ending) and (file := archive.extractfile(member)):
                yield file.read()


def download() -> None:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(PACKAGES)]
    subprocess.run([*pip, f"iac-code=={IAC_CODE}"], check=True)
    for services, version in [(SERVICES, CDK), (OLD_SERVICES, OLD_CDK)]:
        subprocess.run([*pip, *(f"ros-cdk-{it}=={version}" for it in services.split())], check=True)


def generated_modules(service: str, version: str) -> Iterator[str]:
    """The JavaScript in which a CDK package spells each name as a template does."""
    javascript = read_packaged(f"ros-cdk-{service}", version, ".jsii.tgz")
    return (module.decode() for module in read_tar(javascript, ".generated.js"))


def read_maps(functions: dict[str, str], writer: str, path: str, maps: dict[str, Keys]) -> None:
    """Reads the function that writes one map of a template, and those that it calls."""
    body = functions[writer]
    validator = re.findall(r"(\w+Validator)\(properties\)", body)[0]
    required = re.findall(r"'(\w+)', ros\.requiredValidator", functions[validator])
    maps[path] = {}
    for key, call, name in re.findall(r"^ +'?([\w.-]+)'?: (.*)\(properties\.(\w+)\),$", body, re.MULTILINE):
        maps[path][key] = name in required
        inner = re.search(r"ros\w+PropertyToRosTemplate", call)
        # Under hashMapper the keys are the user's own.
        if inner and "hashMapper" not in call:
            read_maps(functions, inner[0], f"{path}.{key}", maps)


def read_cdk(services: str, version: str) -> dict[str, Type]:
    types = {}
    for code in (module for service in services.split() for module in generated_modules(service, version)):
        functions = dict(re.findall(r"^function (\w+)\((.*?)^}", code, re.MULTILINE | re.DOTALL))
        classes = dict(re.findall(r"^class (\w+) (.*?)^}", code, re.MULTILINE | re.DOTALL))
        for name, type_name in re.findall(r'^(\w+)\.ROS_RESOURCE_TYPE_NAME = "(.+)";', code, re.MULTILINE):
            attributes = set(re.findall(r"this\.getAtt\('(.+?)'\)", classes[name]))
            types[type_name] = Type({}, attributes, has_all_attributes=True)
            writer = re.findall(r"return (ros\w+PropsToRosTemplate)\(", classes[name])[0]
            read_maps(functions, writer, "", types[type_name].maps)
    return types


def read_iac_code(path: str) -> Any:
    return json.loads(read_packaged("iac-code", IAC_CODE, path))


def add_older_keys(maps: dict[str, Keys], path: str, properties: list[Any]) -> None:
    """Only what both sources require is required."""
    keys = maps.setdefault(path, {})
    for it in (it for it in properties if it.get("ROS") and "." not in it["ROS"]):
        name = it["ROS"]
        keys[name] = keys.get(name, False) and bool(it.get("Required"))
        if f"{path}.{name}" in maps and isinstance(it.get("Properties"), list):
            add_older_keys(maps, f"{path}.{name}", it["Properties"])


def read_all() -> dict[str, Type]:
    types = read_cdk(SERVICES, CDK)
    for name, old in read_cdk(OLD_SERVICES, OLD_CDK).items():
        known = types.setdefault(name, Type({"": {}}))
        known.attributes |= old.attributes
        for path in old.maps.keys() & known.maps.keys():
            known.maps[path] = dict.fromkeys(old.maps[path], False) | known.maps[path]
    for it in read_iac_code("pipeline/engine/architecture_metas/config.json"):
        if name := it["ResourceType"].get("ROS"):
            add_older_keys(types.setdefault(name, Type()).maps, "", it.get("Properties") or [])
    specs = read_iac_code("tools/cloud/aliyun/ros_validation/data/ros_resource_value_specs.json")
    for it in specs["resources"]:
        known = types.setdefault(it["resource_type"], Type())
        known.attributes.update(it["attributes"])
        known.has_all_attributes |= it["attributes_complete"]
    for name, unlisted in UNLISTED_PROPERTIES.items():
        types[name].maps[""].update(dict.fromkeys(unlisted.split(), False))
    return types


def cell(keys: Keys) -> str:
    return " ".join(name + "!" * is_required for name, is_required in sorted(keys.items()))


def lines(types: dict[str, Type]) -> Iterator[str]:
    yield f"# Written by scripts/resource_names.py from Alibaba Cloud's ROS CDK {CDK} and {OLD_CDK}"
    yield f"# and its iac-code {IAC_CODE}, all under Apache-2.0."
    yield "# Columns: type, properties, attributes. ! is required, and * is any name."
    yield "# A line that starts with a dot has the keys of a map inside the type above it."
    for name, it in sorted(types.items()):
        is_open = name in OPEN_TYPES or not it.has_all_attributes or "*" in it.attributes
        attributes = "*" if is_open else " ".join(sorted(it.attributes))
        yield f"{name}\t{cell(it.maps['']) if '' in it.maps else '*'}\t{attributes}".rstrip("\t")
        yield from (f"{path}\t{cell(keys)}" for path, keys in sorted(it.maps.items()) if path and keys)


if __name__ == "__main__":
    download()
    all_types = read_all()
    TABLE.write_text("".join(f"{line}\n" for line in lines(all_types)))
    print(f"{TABLE.relative_to(ROOT)}: {len(all_types)} types in {TABLE.stat().st_size} bytes")

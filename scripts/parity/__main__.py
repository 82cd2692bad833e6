"""Tries the assumptions of docs/assumptions.md against a ROS endpoint, and says which hold.

It creates about 45 stacks of wait condition handles and conditions, which cost nothing, and deletes them.
The key comes from ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET.

Exit codes: 0 all agreed; 1 one differed; 2 bad usage, or stacks are left; 3 one could not be tried.
"""

import argparse
import json
import os
import re
import signal
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from probes import NOT_TRIED, PROBES
from service import Refused, Service

KEY = ("ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_SECRET")


def without_secrets(text: str, service: Service) -> str:
    """So that the result can be shared. A handle's URL is a secret too."""
    for secret in service.key:
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "******", text)
    return re.sub(r"https?://[^\s\"]+", "<a URL>", text)


def try_row(service: Service, row: str) -> tuple[str, str]:
    """Gives the result, and any details."""
    probe, expected = PROBES[row]
    try:
        seen = probe(service)
    except (Refused, TimeoutError, KeyError, IndexError) as error:
        seen = f"{type(error).__name__}: {error}"
        if re.search("Throttling|Quota|Forbidden|NoPermission", seen):
            return "no result", seen
    except OSError as error:
        return "no result", str(error)
    return (
        ("agreed", "")
        if seen == expected
        else ("DIFFERED", f"we assume {json.dumps(expected)}, and saw {json.dumps(seen)}")
    )


def try_all(service: Service, jobs: int) -> Counter[str]:
    results: Counter[str] = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for row, (result, details) in zip(
                PROBES, pool.map(lambda row: try_row(service, row), PROBES), strict=True
            ):
                print(
                    f"{result:10} {row}" + (details and f"\n{'':10}   {without_secrets(details, service)}"),
                    flush=True,
                )
                results[result] += 1
        finally:
            service.is_stopping.set()
    for row, why in NOT_TRIED.items():
        print(f"{'not tried':10} {row}: {why}")
    print(f"{results['agreed']} agreed, {results['DIFFERED']} differed, {results['no result']} had no result")
    return results


def clean_up(service: Service) -> bool:
    try:
        left = ", ".join(service.delete_all())
    except (Refused, OSError) as error:
        left = f"any called {service.prefix}* ({error})"
    if left:
        print(f"error: delete these stacks yourself: {left}", file=sys.stderr)
    return not left


def main() -> int:
    parser = argparse.ArgumentParser(
        "parity", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("endpoint", help="a host name, or a URL such as http://127.0.0.1:8110")
    parser.add_argument("--region", default="cn-hangzhou")
    parser.add_argument(
        "--seconds", type=int, default=20, help="how long the service may take to notice a signal"
    )
    parser.add_argument("--jobs", type=int, default=4, help="how many rows are tried at once")
    arguments = parser.parse_args()
    key = (os.environ.get(KEY[0], ""), os.environ.get(KEY[1], ""))
    if not all(key):
        parser.error(f"set {KEY[0]} and {KEY[1]}")
    # Given no host, the SDK would choose one by the region.
    if not arguments.endpoint.rpartition("://")[2].strip("/ ") or min(arguments.seconds, arguments.jobs) < 1:
        parser.error("the endpoint may not be empty, and --seconds and --jobs are at least 1")
    service = Service(arguments.endpoint, arguments.region, key, arguments.seconds)
    try:
        service.call("ListStacks", PageSize=1)
    except (Refused, OSError) as error:
        parser.error(f"the endpoint cannot be used: {error}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = try_all(service, arguments.jobs)
        code = 1 if results["DIFFERED"] else 3 if results["no result"] else 0
    except KeyboardInterrupt:
        code = 130
    finally:
        is_clean = clean_up(service)
    return code if is_clean else 2


if __name__ == "__main__":
    sys.exit(main())

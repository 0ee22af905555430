"""Measure a stack on the emulator: cold starts, zips, a dropped file's way, and AWS requests.

The idle hour is three minutes of the real schedule, times twenty.
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any
from zipfile import ZipFile

import boto3

from cold_start import seconds_to_answer
from process import BenchError, output

STACK = "bench"
STAGES = ["export", "archive", "trust", "publish"]
FUNCTIONS = ["schedule", *STAGES]
START_TARGET_SECONDS = 0.150
STARTS = 15
DROPS = 10
ROWS = 100
IDLE_MINUTES = 3
PATIENCE_SECONDS = 120

Line = dict[str, Any]


class Stack:
    def __init__(self, sluss: Path, folder: Path) -> None:
        self.command: list[str | Path] = [sluss, "-C", folder, "--stack", STACK]
        self.sluss("deploy", "--yes")
        described = boto3.client("cloudformation").describe_stacks(StackName=STACK)["Stacks"][0]
        self.outputs = {each["OutputKey"]: each["OutputValue"] for each in described["Outputs"]}

    def sluss(self, *words: str) -> str:
        return output(f"sluss {words[0]}", [*self.command, *words])

    def rows(self) -> int:
        return sum(table["rows"] for table in json.loads(self.sluss("tables", "--format", "json")))

    def environment(self, function: str, scratch: Path) -> dict[str, str]:
        name = f"{STACK}-{function}"
        configuration = boto3.client("lambda").get_function_configuration(FunctionName=name)
        return {
            **{key: value for key, value in os.environ.items() if key.startswith("AWS_")},
            **configuration["Environment"]["Variables"],
            "TMPDIR": str(scratch),
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(configuration["MemorySize"]),
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
        }

    def invocations(self, functions: list[str], since: float) -> list[Line]:
        """The line of metrics that ends each invocation."""
        pages = boto3.client("logs").get_paginator("filter_log_events")
        lines = [
            json.loads(event["message"])
            for function in functions
            for page in pages.paginate(logGroupName=f"/aws/lambda/{STACK}-{function}")
            for event in page["events"]
            if '"_aws"' in event["message"]
        ]
        return [line for line in lines if line["_aws"]["Timestamp"] >= since * 1000]


def print_starts(stack: Stack, zips: Path, scratch: Path) -> None:
    print("\n| function | zip MB | unpacked MB | start to first response, ms | range | target |")
    print("|---|---|---|---|---|---|")
    for function in FUNCTIONS:
        packed, unpacked = zips / function / "bootstrap.zip", scratch / function
        with ZipFile(packed) as archive:
            archive.extractall(unpacked)
            size = sum(entry.file_size for entry in archive.infolist())
        (unpacked / "bootstrap").chmod(0o755)
        environment = stack.environment(function, scratch)
        times = [seconds_to_answer(unpacked, environment) for _ in range(STARTS)]
        verdict = "met" if median(times) < START_TARGET_SECONDS else "MISSED"
        print(
            f"| {function} | {packed.stat().st_size / 1e6:.1f} | {size / 1e6:.0f} "
            f"| {median(times) * 1000:.0f} | {min(times) * 1000:.0f}-{max(times) * 1000:.0f} "
            f"| {START_TARGET_SECONDS * 1000:.0f} ms {verdict} |"
        )


def drop(stack: Stack, number: int) -> float:
    """Seconds until the file's rows are in their table. Files are numbered from 1."""
    ids = range((number - 1) * ROWS, number * ROWS)
    body = "id,name\n" + "".join(f"{id},name {id}\n" for id in ids)
    s3, landing = boto3.client("s3"), stack.outputs["LandingBucket"]
    start = time.perf_counter()
    s3.put_object(Bucket=landing, Key=f"shop/orders/{number}.csv", Body=body)
    while stack.rows() < number * ROWS:
        if time.perf_counter() - start > PATIENCE_SECONDS:
            raise BenchError(f"file {number} did not arrive:\n{stack.sluss('trace')}")
        time.sleep(0.05)
    seconds = time.perf_counter() - start
    # Hints that come too late to find work are part of a delivery's cost.
    time.sleep(3)
    return seconds


def measure_drops(stack: Stack) -> Counter[str]:
    first = drop(stack, 1)
    since = time.time()
    times = [drop(stack, number) for number in range(2, DROPS + 2)]
    sql = "select count(*) as rows, count(distinct id) as ids from shop.orders"
    rows = (DROPS + 1) * ROWS
    if json.loads(stack.sluss("query", "--format", "json", sql)) != [{"rows": rows, "ids": rows}]:
        raise BenchError("the table does not have each dropped row once")
    print(
        f"\nDrop to queryable, {ROWS} rows: {first:.1f} s for the first file, then "
        f"{median(times):.1f} s ({min(times):.1f}-{max(times):.1f}, {DROPS} files)",
        flush=True,
    )
    return totals(stack.invocations(STAGES, since))


def measure_idling(stack: Stack) -> Counter[str]:
    print(f"The timing is done. Counting for {IDLE_MINUTES} idle minutes.", file=sys.stderr)
    since = time.time()
    time.sleep(IDLE_MINUTES * 60)
    return totals(stack.invocations(FUNCTIONS, since))


def totals(lines: list[Line]) -> Counter[str]:
    counts = Counter({"invocations": len(lines)})
    for line in lines:
        counts["function ms"] += line["Duration"]
        counts.update(line["requests"])
    return counts


def print_requests(drops: Counter[str], idle: Counter[str]) -> None:
    print("\n| | a delivery | an idle hour |\n|---|---|---|")
    for name in sorted(drops | idle):
        print(f"| {name} | {drops[name] / DROPS:g} | {idle[name] * 60 / IDLE_MINUTES:g} |")


def main() -> None:
    # Without an emulator, this would deploy to whatever account the machine has.
    if "SLUSS_TEST_AWS" not in os.environ:
        raise BenchError("there is no emulator: use scripts/bench --only stack")
    target = Path(os.environ["CARGO_TARGET_DIR"])
    zips = Path(os.environ.get("SLUSS_FUNCTIONS", target / "lambda"))
    with tempfile.TemporaryDirectory(dir=target, prefix="bench.") as folder:
        stack = Stack(target / "debug" / "sluss", Path(folder))
        print_starts(stack, zips, Path(folder))
        print_requests(measure_drops(stack), measure_idling(stack))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")

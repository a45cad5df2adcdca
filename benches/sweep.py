#!/usr/bin/env python3
"""Times every command on a small input, a usual one, and one ten times as large.

    benches/sweep.py [--batc PATH] [--python] [--only TEXT ...]

Times are processor time, the least of a few runs. The command line's include starting the process.
With --python, the installed package makes the same calls, and gets its tables as arrays.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobs import JOBS, Call, Job

ROOT = Path(__file__).resolve().parents[1]
SMALL = 10
# A job that takes this many times as long on ten times the input is marked.
STEEP = 14


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{1e3 * self.seconds:,.1f} ms, {self.megabytes:.0f} MB"


def command_line(batc: Path, call: Call) -> list[str]:
    words = [str(batc), *call.command.split(), *call.files]
    for name, given in call.options.items():
        for value in given if isinstance(given, list) else [given]:
            words.append(f"--{name}" if value is True else f"--{name}={value}")
    return words


def measure(words: list[str], stdin: str | None = None) -> tuple[Cost, bytes]:
    """What a process costs, and the start of what it prints."""
    with tempfile.TemporaryFile() as output, open(stdin or os.devnull) as given:
        process = subprocess.Popen(words, stdin=given, stdout=output, stderr=subprocess.PIPE)
        assert process.stderr
        complaints = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{' '.join(words)[:300]} failed:\n{complaints}")
        output.seek(0)
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024), output.read(100)


def through_python(call: Call) -> Cost:
    request = json.dumps([call.command, call.files, call.options])
    cost, printed = measure([sys.executable, "-W", "ignore", __file__, "--call", request])
    return Cost(float(printed), cost.megabytes)


def time_call(command: str, files: list[str], options: dict[str, Any]) -> float:
    """Runs in a process of its own, so that its memory is its own."""
    import pandas

    import batc

    if "row" in options and options["plan"].endswith(".csv"):
        options["plan"] = pandas.read_csv(options["plan"])
    if command.startswith("learn"):
        tables = [pandas.read_csv(path) for path in files]
        start = time.process_time()
        getattr(batc, command.replace(" ", "_"))(*tables)
    else:
        start = time.process_time()
        getattr(batc.load(*files), command)(**options)
    return time.process_time() - start


def sweep(job: Job, batc: Path, with_python: bool, repeats: int) -> None:
    rows: dict[str, list[Cost]] = {"command": []}
    for size in (SMALL, job.usual, 10 * job.usual):
        call = job.make(size)
        words = command_line(batc, call)
        costs = [measure(words, call.stdin)[0] for _ in range(repeats)]
        rows["command"].append(min(costs, key=lambda it: it.seconds))
        if with_python and call.is_in_python:
            costs = [through_python(call) for _ in range(repeats)]
            rows.setdefault("Python", []).append(min(costs, key=lambda it: it.seconds))
    for route, costs in rows.items():
        growth = costs[2].seconds / costs[1].seconds
        mark = "**" if growth > STEEP else ""
        cells = [job.name, f"{job.usual:,}", route, *map(str, costs), f"{mark}{growth:.1f}x{mark}"]
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batc", type=Path, default=ROOT / "target/release/batc")
    parser.add_argument("--python", action="store_true", help="time the package too")
    parser.add_argument("--only", nargs="+", default=[""], help="jobs whose names hold these")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        return print(time_call(*json.loads(options.call)))
    batc = options.batc.resolve()
    print(f"| Job | Usual n | Through | n = {SMALL} | Usual | Ten times | Growth |")
    print("|---|---:|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for job in JOBS:
            if any(text in job.name for text in options.only):
                sweep(job, batc, options.python, options.repeats)


if __name__ == "__main__":
    main()

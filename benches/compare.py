#!/usr/bin/env python3
"""Time batc beside hand-vectorised Numba, and print the table in Markdown.

Warm times leave out start-up, reading and compiling. Whole times are those of the process: batc
compiles each time, and Numba loads its code from a cache. Each time is the best of several runs.
"""

import argparse
import hashlib
import json
import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import geometric_mean
from typing import Any

from workloads import HELD_OUT, WORKLOADS, Workload

BENCHES = Path(__file__).resolve().parent
ROOT = BENCHES.parent
PEERS = BENCHES / "peers"
# Both answers are random, and the standard error is itself an estimate.
AGREEMENT_IN_STANDARD_ERRORS = 8


@dataclass(frozen=True)
class Timing:
    value: float
    std_error: float
    warm: float
    whole: float


@dataclass(frozen=True)
class Row:
    workload: Workload
    ours: Timing
    theirs: Timing

    @property
    def warm_ratio(self) -> float:
        return self.theirs.warm / self.ours.warm

    @property
    def whole_ratio(self) -> float:
        return self.theirs.whole / self.ours.whole

    @property
    def agrees(self) -> bool:
        gap = abs(self.ours.value - self.theirs.value)
        return gap <= AGREEMENT_IN_STANDARD_ERRORS * self.ours.std_error


def processor_time_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


CLOCKS = {"wall": time.perf_counter, "cpu": processor_time_of_children}


def digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(it.read_bytes() for it in sorted(files))).hexdigest()[:12]


def install_peers(scratch: Path) -> Path:
    """Return a Python that has the peers' packages."""
    requirements = PEERS / "vectorised" / "requirements.txt"
    venv = scratch / f"venv-{digest([requirements])}"
    python, ready = venv / "bin" / "python", venv / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        ready.touch()
    return python


def build_batc() -> Path:
    subprocess.run(["cargo", "build", "--release", "-q", "-p", "batc"], cwd=ROOT, check=True)
    return ROOT / "target" / "release" / "batc"


@dataclass(frozen=True)
class Race:
    batc: Path
    python: Path
    scratch: Path
    threads: int
    repeats: int
    clock: str

    def timed(self, *command: object, **environment: str) -> tuple[dict[str, Any], float]:
        words, now = [str(word) for word in command], CLOCKS[self.clock]
        start = now()
        output = subprocess.check_output(words, env=os.environ | environment)
        return json.loads(output), now() - start

    def run(self, workload: Workload) -> Row:
        plan = self.scratch / f"{workload.name}.plan"
        plan.write_text("".join(workload.plan(workload.steps, Random(1))))
        return Row(workload, self.time_batc(workload, plan), self.time_peer(workload, plan))

    def sizes(self, workload: Workload) -> list[object]:
        return ["--samples", workload.samples, "--threads", self.threads]

    def time_batc(self, workload: Workload, plan: Path) -> Timing:
        theory = BENCHES / "theories" / f"{workload.theory}.bat"
        query = ["query", theory, "--plan", plan, *workload.question, "--method", workload.method]
        command = [self.batc, *query, *self.sizes(workload), "--json"]
        runs = [self.timed(*command) for _ in range(self.repeats)]
        result = runs[0][0]["results"][0]
        whole = min(seconds for _, seconds in runs)
        warm = min(output["seconds"]["run"] for output, _ in runs)
        return Timing(result["value"], result["std_error"], min(warm, whole), whole)

    def time_peer(self, workload: Workload, plan: Path) -> Timing:
        name, sources = workload.plan.__name__, PEERS / "vectorised"
        # Numba notices a change in a function's own file alone, so each version has its own cache.
        cache = self.scratch / f"numba-{digest(list(sources.glob('*.py')))}" / workload.name
        command = [self.python, "-m", "vectorised", name, plan, *self.sizes(workload)]
        environment = {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(PEERS)}
        output, _ = self.timed(
            *command, "--clock", self.clock, "--repeats", self.repeats, **environment
        )
        whole = min(self.timed(*command, **environment)[1] for _ in range(self.repeats // 3 + 1))
        return Timing(output["value"], 0.0, output["seconds"], whole)


def print_cells(*cells: object) -> None:
    print("|", " | ".join(str(it) for it in cells), "|", flush=True)


def print_header() -> None:
    times = ["batc, ms", "Numba, ms", "Warm", "batc whole, ms", "Numba whole, ms", "Whole"]
    print_cells("Workload", "Character", "Steps", "Samples", *times)
    print_cells("---", "---", *["---:"] * (2 + len(times)))


def print_row(row: Row) -> None:
    workload, ours, theirs = row.workload, row.ours, row.theirs
    warm = f"{1e3 * ours.warm:.1f}", f"{1e3 * theirs.warm:.1f}", f"{row.warm_ratio:.2f}x"
    whole = f"{1e3 * ours.whole:.0f}", f"{1e3 * theirs.whole:.0f}", f"{row.whole_ratio:.1f}x"
    sizes = f"{workload.steps:,}", f"{workload.samples:,}"
    print_cells(workload.name, workload.character, *sizes, *warm, *whole)


def print_means(rows: list[Row]) -> None:
    warm = geometric_mean(it.warm_ratio for it in rows)
    whole = geometric_mean(it.whole_ratio for it in rows)
    print_cells("**Geometric mean**", *[""] * 5, f"**{warm:.2f}x**", "", "", f"**{whole:.1f}x**")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [it.name for it in WORKLOADS]
    parser.add_argument("--only", action="extend", nargs="+", choices=names, metavar="NAME")
    parser.add_argument("--held-out", action="store_true", help="time the untuned workloads")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the best of")
    parser.add_argument(
        "--clock",
        choices=CLOCKS,
        default="wall",
        help="cpu suits one thread on a busy machine, but may count compiling against batc",
    )
    parser.add_argument("--batc", type=Path, help="time this binary instead of building one")
    parser.add_argument(
        "--scratch",
        type=Path,
        default=ROOT / "target" / "compare",
        help="where the peers' packages, their compiled code and the plans are kept",
    )
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.repeats) < 1:
        parser.error("--threads and --repeats must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    scratch = arguments.scratch.resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    batc = arguments.batc or build_batc()
    race = Race(
        batc, install_peers(scratch), scratch, arguments.threads, arguments.repeats, arguments.clock
    )
    listed = HELD_OUT if arguments.held_out else WORKLOADS
    chosen = [it for it in listed if not arguments.only or it.name in arguments.only]
    rows, faults = [], []
    print_header()
    for workload in chosen:
        try:
            row = race.run(workload)
        except subprocess.CalledProcessError as error:
            faults.append(f"{workload.name}: {error}")
            continue
        print_row(row)
        rows.append(row)
        if not row.agrees:
            ours = f"{row.ours.value} with a standard error of {row.ours.std_error}"
            faults.append(f"{workload.name}: batc says {ours}, and the peer {row.theirs.value}")
    if faults:
        print(*faults, sep="\n", file=sys.stderr)
        return 1
    print_means(rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Run one model on one plan, and print its answer and its best warm time as JSON."""

import argparse
import importlib
import json
import os
import string
import time
import timeit
from pathlib import Path

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("plan", type=Path)
    parser.add_argument("--samples", type=int, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=0, help="warm calls to time")
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    arguments = parser.parse_args()

    # These are read on import.
    os.environ["NUMBA_NUM_THREADS"] = str(arguments.threads)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["VECTORISED_BLOCK"] = str(min(256, arguments.samples))
    import numpy as np

    from .driver import solver

    model = importlib.import_module(f"vectorised.{arguments.model}")
    numbers = arguments.plan.read_text().translate(
        str.maketrans("", "", f"(){string.ascii_letters}")
    )
    plan = np.fromstring(numbers, sep=" ").reshape(-1, model.ARGUMENTS)
    solve = solver(model, arguments.samples, arguments.threads)
    value = solve(plan)
    times = timeit.repeat(
        lambda: solve(plan), timer=CLOCKS[arguments.clock], number=1, repeat=arguments.repeats
    )
    print(json.dumps({"value": value, "seconds": min(times, default=None)}))


main()

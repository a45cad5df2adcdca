"""Times `batc fit` against statsmodels on a local-level series of 100,000 rows.

    python benches/peers/fitting.py target/release/batc

batc is timed as a whole process, from the CSV. The peer is timed warm, from an array. Both start
from the same values, and must reach the same maximum.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from statsmodels.tsa.statespace.structural import UnobservedComponents

ROWS = 100_000
TRUE_Q, TRUE_R = 2.0, 5.0
THEORY = """
(define q 1)
(define r 1)
(define-fluents level)
(define-ss-exprs level (tick) (draw GAUSSIAN level q))
(define-l-exprs (gauge z) (GAUSSIAN z level r))
"""


def fit_batc(batc: Path, series: NDArray[np.float64]) -> tuple[float, list[float]]:
    """The best of five times, and the variances r and q."""
    with tempfile.TemporaryDirectory() as folder:
        theory, table = Path(folder) / "level.bat", Path(folder) / "level.csv"
        theory.write_text(THEORY)
        np.savetxt(table, series, fmt="%.4f", header="z", comments="")
        command = [str(batc), "fit", str(theory), "--plan", str(table), "--json"]
        command += ["--row", "(gauge z) (tick)", "--vary", "r", "--vary", "q"]
        times = []
        for _ in range(5):
            started = time.perf_counter()
            output = subprocess.check_output(command)
            times.append(time.perf_counter() - started)
    return min(times), list(json.loads(output)["parameters"].values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batc", type=Path)
    random = np.random.default_rng(0)
    level = random.normal(0, TRUE_Q**0.5, ROWS).cumsum()
    series = (level + random.normal(0, TRUE_R**0.5, ROWS)).round(4)
    own_seconds, own_values = fit_batc(parser.parse_args().batc, series)

    UnobservedComponents(series[:100], "llevel").fit(disp=False)
    model = UnobservedComponents(series, "llevel")
    started = time.perf_counter()
    peer = model.fit(start_params=[1.0, 1.0], disp=False)
    peer_seconds = time.perf_counter() - started

    shortfall = peer.llf - model.loglike(np.array(own_values))
    print(f"batc         {own_seconds:7.3f} s  r, q = {own_values}")
    print(f"statsmodels  {peer_seconds:7.3f} s  r, q = {peer.params.tolist()}")
    print(f"batc is {peer_seconds / own_seconds:.0f} times as fast")
    if shortfall > 1e-4:
        raise SystemExit(f"batc's maximum is lower by {shortfall}")


if __name__ == "__main__":
    main()

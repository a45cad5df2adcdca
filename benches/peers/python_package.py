"""Times the Python package against the command line, statsmodels and filterpy, on one tracker.

    pip install . filterpy pandas statsmodels
    python benches/peers/python_package.py

Each time is the best of several, and the peers must agree with batc on the last position.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas
from filterpy.kalman import KalmanFilter
from numpy.typing import NDArray
from statsmodels.tsa.statespace import kalman_filter

import batc

Array = NDArray[np.float64]

THEORY = """
(define dt 0.1)
(define-fluents px py vx vy)
(define-ini-p-expr
  (* (GAUSSIAN px 0 100) (GAUSSIAN py 0 100) (GAUSSIAN vx 0 1) (GAUSSIAN vy 0 1)))
(define-ss-exprs px (thrust ax ay ux uy) (+ px (* dt vx) (* 1/2 dt dt ux)))
(define-ss-exprs py (thrust ax ay ux uy) (+ py (* dt vy) (* 1/2 dt dt uy)))
(define-ss-exprs vx (thrust ax ay ux uy) (+ vx (* dt ux)))
(define-ss-exprs vy (thrust ax ay ux uy) (+ vy (* dt uy)))
(define-l-exprs
  (thrust ax ay ux uy) (* (GAUSSIAN ux ax .04) (GAUSSIAN uy ay .04))
  (gps zx zy)          (* (GAUSSIAN zx px 1) (GAUSSIAN zy py 1)))
(define-alts (thrust ax ay ux uy) (lambda (a b) (thrust ax ay a b)))
"""
COLUMNS = ["ax", "ay", "zx", "zy"]
ROW = "(thrust ax ay) (gps zx zy)"
MOTION = np.kron([[1.0, 0.1], [0.0, 1.0]], np.eye(2))
CONTROL = np.kron([[0.005], [0.1]], np.eye(2))
NOISE = 0.04 * CONTROL @ CONTROL.T
PRIOR = np.diag([100.0, 100.0, 1.0, 1.0])
ONLINE_STEPS = 5000


def best(work: Callable[[], float], expected: float, repeats: int) -> float:
    found = []
    seconds = min(timeit.repeat(lambda: found.append(work()), number=1, repeat=repeats))
    if not np.allclose(found, expected, atol=1e-4):
        raise SystemExit(f"found {found[0]}, but batc's query gives {expected}")
    return seconds


def with_statsmodels(log: Array, memory: int) -> float:
    # It observes before it moves, so the first thrust goes into the prior.
    pushes = log[:, :2] @ CONTROL.T
    model = kalman_filter.KalmanFilter(k_endog=2, k_states=4, k_posdef=2)
    model.bind(np.ascontiguousarray(log[:, 2:]))
    model["design"], model["obs_cov"], model["transition"] = np.eye(2, 4), np.eye(2), MOTION
    model["selection"], model["state_cov"] = CONTROL, 0.04 * np.eye(2)
    model["state_intercept"] = np.roll(pushes, -1, axis=0).T
    model.initialize_known(pushes[0], MOTION @ PRIOR @ MOTION.T + NOISE)
    model.set_conserve_memory(memory)
    return float(model.filter().filtered_state[0, -1])


def with_filterpy(log: Array) -> float:
    model = KalmanFilter(dim_x=4, dim_z=2, dim_u=2)
    model.F, model.B, model.Q, model.P = MOTION, CONTROL, NOISE, PRIOR.copy()
    model.H, model.R = np.eye(2, 4), np.eye(2)
    for thrust, reading in zip(log[:, :2, None], log[:, 2:, None], strict=True):
        model.predict(thrust)
        model.update(reading)
    return float(model.x[0, 0])


def with_belief(theory: batc.Theory, rows: list[list[float]], asks: bool) -> float:
    belief = theory.belief()
    for ax, ay, zx, zy in rows:
        belief.do("thrust", ax, ay)
        belief.do("gps", zx, zy)
        if asks:
            _ = belief.expect("px").value
    return belief.expect("px").value


def with_command(folder: Path) -> float:
    words = ["track", "tracker.bat", "--plan", "log.csv", "--row", ROW, "--expect", "px"]
    with (folder / "track.csv").open("w+b") as output:
        subprocess.run(
            [sys.executable, "-m", "batc", *words], cwd=folder, stdout=output, check=True
        )
        output.seek(-200, os.SEEK_END)
        return float(output.read().splitlines()[-1].split(b",")[1])


def race_tables(theory: batc.Theory, log: Array, repeats: int) -> None:
    frame = pandas.DataFrame(log, columns=COLUMNS)
    expected = theory.query(plan=frame, row=ROW, expect="px").value
    # Its leanest setting that still keeps each row's mean and variance, as `track` does.
    lean = (
        kalman_filter.MEMORY_CONSERVE
        & ~kalman_filter.MEMORY_NO_FILTERED
        & ~kalman_filter.MEMORY_NO_LIKELIHOOD
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tracker.bat").write_text(THEORY)
        frame.to_csv(folder / "log.csv", index=False, float_format="%.3f")
        rivals: dict[str, Callable[[], float]] = {
            "Theory.track": lambda: theory.track(frame, row=ROW, expect="px")["px"][-1],
            "batc track": lambda: with_command(folder),
            "statsmodels": lambda: with_statsmodels(log, kalman_filter.MEMORY_STORE_ALL),
            "statsmodels, lean": lambda: with_statsmodels(log, lean),
        }
        seconds = {label: best(work, expected, repeats) for label, work in rivals.items()}
    print(f"{len(log)} rows")
    for label, time in seconds.items():
        print(f"  {label:22}{time:8.3f} s {time / seconds['Theory.track']:7.1f} x")


def race_steps(theory: batc.Theory, log: Array, repeats: int) -> None:
    table = dict(zip(COLUMNS, log.T, strict=True))
    expected, rows = theory.query(plan=table, row=ROW, expect="px").value, log.tolist()
    seconds = {
        "filterpy": best(lambda: with_filterpy(log), expected, repeats),
        "do, do": best(lambda: with_belief(theory, rows, False), expected, 10 * repeats),
        "do, do, expect": best(lambda: with_belief(theory, rows, True), expected, 10 * repeats),
    }
    print("one step, of a thrust and a reading")
    for label, time in seconds.items():
        print(f"  {label:22}{1e6 * time / len(log):8.2f} us{seconds['filterpy'] / time:7.1f} x")


def watch_memory(count: int) -> None:
    print("resident memory, as theories are loaded, queried and dropped")
    for loaded in range(1, count + 1):
        batc.parse(THEORY).query(expect="px", after="(thrust 1 1) (gps 0 0)")
        if loaded in (count // 10, count):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            print(f"  after {loaded:<16}{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:8.1f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--theories", type=int, default=10**4)
    options = parser.parse_args()
    log = np.random.default_rng(0).normal(size=(options.rows, 4)).round(3)
    watch_memory(options.theories)
    race_tables(batc.parse(THEORY), log, options.repeats)
    race_steps(batc.parse(THEORY), log[:ONLINE_STEPS], options.repeats)


if __name__ == "__main__":
    main()

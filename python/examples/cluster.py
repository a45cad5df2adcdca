"""One query's samples and a sweep of plans, spread over a Dask cluster.

Run it as `python python/examples/cluster.py [SCHEDULER_ADDRESS]`. Without an address it starts a
cluster on this machine. Each worker needs batc installed, and none needs the theory's file.
"""

import sys
from collections.abc import Sequence
from typing import Any

from distributed import Client, LocalCluster

import batc

THEORY = """
(define-fluent h (draw UNIFORM 2 12))
(define-ss-exprs h (drive step) (max 0 (- h (* step (draw NORMAL 1 0.2)))))
(define-l-exprs (sonar z) (STUDENT-T z 4 h 0.5))
"""
HISTORY = "(sonar 8.1) (drive 2) (sonar 5.7) (drive 2) (sonar 4.2)"
DOCKED = "(< 0.5 h 1.5)"


def submit_runs(client: Client, theory: batc.Theory, runs: int, samples: int) -> list[Any]:
    """A future for each seed. A worker is one process among many, so it takes one thread."""
    options = {"expect": "h", "after": HISTORY, "samples": samples, "threads": 1}
    return [client.submit(theory.query, seed=seed, **options) for seed in range(runs)]


def sweep(client: Client, theory: batc.Theory, plans: Sequence[str]) -> list[batc.Answer]:
    """An answer for each plan. They share a seed, so they are compared under the same noise."""
    options = {"bel": DOCKED, "samples": 50_000, "threads": 1}
    futures = [client.submit(theory.query, after=[HISTORY, plan], **options) for plan in plans]
    return list(client.gather(futures))


def main(client: Client) -> None:
    robot = batc.parse(THEORY)
    print(batc.merge(client.gather(submit_runs(client, robot, runs=64, samples=100_000))))

    plans = [f"(drive {tenths / 10})" for tenths in range(10, 50)]
    scores = dict(zip(plans, sweep(client, robot, plans), strict=True))
    best = max(plans, key=lambda plan: scores[plan].value)
    print("the best plan is", best, scores[best])


def local_cluster() -> LocalCluster:
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        with Client(sys.argv[1]) as remote:
            main(remote)
    else:
        with local_cluster() as cluster, Client(cluster) as local:
            main(local)

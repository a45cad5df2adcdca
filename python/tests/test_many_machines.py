import multiprocessing
import os
import pickle
import signal
import time

import pytest
from distributed import Client, wait

import batc
import cluster

QUERY = {"expect": "h", "after": "(sonar 5) (nfwd -2) (sonar 7)", "method": "sample"}


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def test_a_theory_travels_without_its_file(tmp_path):
    path = tmp_path / "start.bat"
    path.write_text("(define start 1) (define-fluent x start)")
    data = pickle.dumps(batc.load(path, set={"start": 3}))
    path.unlink()
    assert pickle.loads(data).query(expect="x").value == 3


@pytest.mark.parametrize("method", ["auto", "sample"])
def test_a_belief_goes_on_as_it_would_have(tank, method):
    belief = tank.belief(method=method, samples=2000)
    for _ in range(5):
        belief.follow("(pump 4) (dip 25)")
        belief.expect("level")
    restored = pickled(belief)
    for each in (belief, restored):
        each.do("pump", 2)
        each.do("dip", 26)
    assert restored.expect("level") == belief.expect("level")


def test_results_and_errors_pickle(robot):
    for result in [
        robot.query(**QUERY, samples=100),
        robot.query(expect="h", program="(nfwd 1)", samples=100),
        batc.load("fixtures/laundry.bat").suggest(),
    ]:
        assert pickled(result) == result
    track = robot.track(**QUERY)
    assert (pickled(track)["h"], pickled(track).plot) == (track["h"], track.plot)
    assert type(pickled(batc.NoAnswer("why"))) is batc.NoAnswer


def test_another_format_is_refused(robot):
    for value in [robot, robot.belief(), robot.query(expect="h")]:
        restore, (version, *contents) = value.__reduce__()
        with pytest.raises(batc.InputError, match="format"):
            restore(version + 1, *contents)


def test_merging_approaches_the_closed_form(tank):
    options = {"expect": "level", "after": "(dip 30)", "method": "sample", "samples": 4096}
    runs = [tank.query(**options, seed=seed) for seed in range(16)]
    merged = batc.merge(runs)
    assert abs(merged.value - (20 + 10 * 100 / 109)) < 3 * merged.std_error < 2 * runs[0].std_error
    assert (merged.samples, merged.seeds) == (16 * 4096, tuple(range(16)))
    assert batc.merge(reversed(runs)) == merged
    halves = [batc.merge(runs[:8]), batc.merge(runs[8:])]
    assert batc.merge(halves).value == pytest.approx(merged.value, rel=1e-12)
    with pytest.raises(batc.InputError, match="merged before"):
        batc.merge([merged, runs[5]])


def test_merging_pools_a_programs_reward():
    theory = batc.parse(
        "(define-fluent x 0) (define-ss-exprs x (toss) (draw NORMAL 3 1)) (define-reward x)"
    )
    runs = [theory.query(program="(toss)", samples=1000, seed=seed) for seed in range(4)]
    mean = sum(run.expected_reward for run in runs) / 4
    assert batc.merge(runs).expected_reward == pytest.approx(mean)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 0}, "the seed 0"),
        ({"expect": "(* 2 h)"}, "different queries"),
        ({"after": "(sonar 5) (nfwd -2) (sonar 8)"}, "different theories or histories"),
    ],
)
def test_merging_refuses(robot, change, message):
    runs = [robot.query(**QUERY), robot.query(**{**QUERY, "seed": 1, **change})]
    with pytest.raises(batc.InputError, match=message):
        batc.merge(runs)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_use_a_theory_that_had_threads(robot):
    options = {**QUERY, "samples": 500_000, "threads": 2}
    expected = robot.query(**options)
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(robot.query(**options)), daemon=True)
    child.start()
    assert answers.get(timeout=60) == expected


def test_a_cluster_that_loses_a_worker_gives_the_same_answer():
    theory, runs, samples = batc.parse(cluster.THEORY), 24, 200_000
    options = {"after": cluster.HISTORY}
    alone = [theory.query(expect="h", samples=samples, seed=it, **options) for it in range(runs)]
    with cluster.local_cluster() as workers, Client(workers) as client:
        processes = client.run(os.getpid)
        futures = cluster.submit_runs(client, theory, runs, samples)
        wait(futures, return_when="FIRST_COMPLETED")
        # It holds a result and has more to do, so both must be made up for.
        victim = next(held[0] for held in client.who_has(futures).values() if held)
        os.kill(processes[victim], signal.SIGKILL)
        while victim in client.scheduler_info()["workers"]:
            time.sleep(0.05)
        assert batc.merge(client.gather(futures)) == batc.merge(alone)

        plans = ["(drive 2)", "(drive 3)", "(drive 4)"]
        histories = [[cluster.HISTORY, plan] for plan in plans]
        scores = [theory.query(bel=cluster.DOCKED, after=it, samples=50_000) for it in histories]
        assert cluster.sweep(client, theory, plans) == scores

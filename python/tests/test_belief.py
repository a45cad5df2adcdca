import copy
import math
import random

import numpy as np
import pytest

import batc
import control_loop


def test_an_exact_belief_is_the_kalman_filter(tank):
    belief, noise = tank.belief(), random.Random(0)
    mean, variance, log_evidence = 20.0, 100.0, 0.0
    for step in range(300):
        belief.do("pump", 4)
        mean, variance = 0.9 * mean + 4, 0.81 * variance + 1
        depth = noise.gauss(40, 3)
        belief.do("dip", [depth, np.float64(depth), None, math.nan][step % 4])
        if step % 4 < 2:
            spread, surprise = variance + 9, depth - mean
            log_evidence -= (math.log(2 * math.pi * spread) + surprise**2 / spread) / 2
            mean, variance = mean + variance / spread * surprise, variance * 9 / spread
        level = belief.expect("level")
        assert level.exact
        assert (level.value, level.sd) == pytest.approx((mean, math.sqrt(variance)))
    assert belief.log_evidence == pytest.approx(log_evidence)
    assert repr(belief) == "<Belief after 600 actions, exact>"


def test_a_belief_follows_track(robot):
    belief = robot.belief(samples=4096, seed=4)
    belief.do("nfwd", 1.0)
    belief.do("sonar", 4.2)
    track = robot.track(after="(nfwd 1) (sonar 4.2)", bel="(< h 3)", samples=4096, seed=4)
    assert belief.bel("(< h 3)").value == track["(< h 3)"][0]


@pytest.mark.parametrize(
    "options", [{}, {"method": "sample"}, {"method": "sample", "samples": 300_000}]
)
def test_a_failed_action_leaves_no_trace(options):
    theory = batc.parse(
        """(define-fluents x n) (define-init x (draw NORMAL 0 1) n 0)
           (define-ss-exprs n (see z v) (+ n 1))
           (define-poss-exprs (see z v) (< z 100))
           (define-l-exprs (see z v) (GAUSSIAN z x v))"""
    )
    failed, spared = theory.belief(**options), theory.belief(**options)
    for _ in range(4):
        failed.do("see", 1, 2)
        spared.do("see", 1, 2)
        for arguments, kind in [
            (("see", 200, 1), batc.NoAnswer),
            (("see", 1, -1), batc.InputError),
            (("see", math.inf, 1), batc.InputError),
            (("sea", 1, 1), batc.InputError),
            (("see", [1], 1), TypeError),
        ]:
            with pytest.raises(kind):
                failed.do(*arguments)
        with pytest.raises(batc.NoAnswer):
            failed.follow("(see 1 1) (see 200 1)")
        with pytest.raises(batc.InputError):
            failed.expect("(sqrt (- n 10))")
    assert (failed.expect("x"), failed.expect("n").value) == (spared.expect("x"), 4)
    assert (failed.log_evidence, failed.actions) == (spared.log_evidence, 4)


@pytest.mark.parametrize("fork", [batc.Belief.copy, copy.copy, copy.deepcopy])
def test_a_copy_goes_its_own_way(tank, fork):
    belief = tank.belief()
    other = fork(belief)
    other.do("pump", 10)
    assert (belief.expect("level").value, other.expect("level").value) == pytest.approx((20, 28))


def test_arguments_and_draws_of_every_sort():
    theory = batc.parse(
        """(define-type side left right) (define-fluents x lit way)
           (define-init x (draw NORMAL 5 2) lit #f way left)
           (define-actions (turn side))
           (define-ss-exprs lit (switch on) (and on (not lit)))
           (define-ss-exprs way (turn s) s)"""
    )
    belief = theory.belief()
    belief.do("switch", np.False_)
    belief.do("switch", True)
    belief.do("turn", "right")
    draws = belief.draw(10_000)
    assert (draws["x"].mean(), draws["x"].std()) == pytest.approx((5, 2), abs=0.1)
    assert draws["lit"].dtype == bool and draws["lit"].all()
    assert set(draws["way"]) == {"right"}


def test_an_agent_reads_until_it_is_sure():
    agent = batc.load("fixtures/programs/tiger.bat").agent("(escape)")
    for reading in [2, None, 1, 2, 2]:
        assert agent.decide() == "(listen)"
        agent.report(reading)
    assert agent.decide() == "(open-first)"
    agent.report()
    assert agent.decide() is None


def test_the_example_docks():
    robot = control_loop.Robot(9.0, random.Random(1))
    control_loop.dock(robot, batc.parse(control_loop.THEORY).belief(samples=4096))
    assert robot.distance == pytest.approx(control_loop.GOAL, abs=0.3)

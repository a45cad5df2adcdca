"""Ctrl-C, the GIL and memory."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import batc

ENDLESS = {"after": "(nfwd 1) (sonar 5) " * 50, "method": "sample", "expect": "h"}


@pytest.mark.parametrize(
    "call",
    [
        lambda robot: robot.query(**ENDLESS, samples=2**31),
        lambda robot: robot.track(**{**ENDLESS, "after": ["(nfwd 0)"] * 10**6}, samples=10**6),
        lambda robot: robot.simulate(after="(nfwd 0)", repeat=2**40),
        lambda robot: robot.query(program="(repeat 1000 (nfwd 0))", expect="h", samples=2**40),
    ],
)
def test_ctrl_c_stops_a_call_and_frees_the_theory(robot, call):
    # The timer is a Python thread, so it fires only if the call has released the GIL.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call(robot)
    assert robot.query(expect="h").value == pytest.approx(7)


def test_ctrl_c_leaves_a_belief_as_it_was(robot):
    belief = robot.belief(samples=10**6, method="sample")
    before = belief.expect("h")
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        belief.follow("(nfwd 0) " * 10**6)
    assert belief.expect("h") == before


def test_ctrl_c_stops_the_command():
    words = ["track", "fixtures/robot.bat", "--expect", "h"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "batc", *words], **pipes) as process:
        process.stdin.write(b"(fwd 1)\n")
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"step")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT


def test_a_repeated_query_compiles_nothing(robot):
    robot.query(expect="h", after="(nfwd 1) (sonar 5)", method="sample", samples=1000)
    size = robot.code_bytes
    robot.query(expect="h", after="(nfwd 2) (sonar 6)", method="sample", samples=1000, seed=1)
    assert robot.code_bytes == size > 0


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_dropped_theories_leave_nothing_behind():
    def resident_after(count):
        for _ in range(count):
            theory = batc.load("fixtures/tank.bat")
            theory.query(expect="level", after="(pump 1) (dip 20)")
            theory.belief().do("pump", 1)
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    warm = resident_after(200)
    # One leaked page of code for each theory would be 4 MB.
    assert resident_after(1000) - warm < 2e6

"""Steps a second of a fixed policy on a ring of 50 machines: batc, NumPy and pyRDDLGym.

The policy reboots the first machine that is down. Each runs on one thread, and is timed in CPU
seconds; batc's time includes starting and compiling. Needs numpy, pyRDDLGym and rddlrepository.

python benches/peers/sample_ring.py target/release/batc
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import decision_models as models
import numpy as np

MACHINES = 50
STEPS = 40


def report(name: str, episodes: int, seconds: float, reward: float) -> None:
    print(f"{name:10} {episodes * STEPS / seconds:12.0f} steps a second, reward {reward:.2f}")


def with_batc(batc: str, folder: Path, episodes: int) -> None:
    theory = folder / "ring.bat"
    theory.write_text(models.ring_theory(MACHINES))
    command = [batc, "query", str(theory), "--program", f"(repeat {STEPS} (repair-first))"]
    command += ["--method", "sample", "--samples", str(episodes), "--threads", "1", "--json"]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    report("batc", episodes, usage.ru_utime + usage.ru_stime, json.loads(output)["expected_reward"])


def numpy_block(random: np.random.Generator, episodes: int) -> float:
    """The total reward. Comparisons of single-precision noise beat looking the chances up."""
    running = np.ones((episodes, MACHINES), dtype=bool)
    noise = np.empty(running.shape, dtype=np.float32)
    rows, total = np.arange(episodes), 0.0
    for _ in range(STEPS):
        first = running.argmin(axis=1)
        reboots = ~running[rows, first]
        total += np.count_nonzero(running) - 0.75 * np.count_nonzero(reboots)
        random.random(out=noise, dtype=np.float32)
        helped = np.roll(running, 1, axis=1) & (noise < 0.95)
        running = (noise < 0.05) | (running & ((noise < 0.7) | helped))
        running[rows, first] |= reboots
    return float(total + np.count_nonzero(running))


def with_numpy(episodes: int) -> None:
    block = 2048  # The quickest size: its arrays stay in the cache.
    random, started = np.random.Generator(np.random.SFC64(1)), time.process_time()
    total = sum(numpy_block(random, block) for _ in range(episodes // block))
    report("NumPy", episodes, time.process_time() - started, total / episodes)


def with_rddl(folder: Path, episodes: int) -> None:
    """RDDL leaves out the last state's reward, so that is added."""
    import pyRDDLGym  # type: ignore[import-not-found, import-untyped, unused-ignore]
    import rddlrepository  # type: ignore[import-not-found, import-untyped, unused-ignore]

    names = [f"c{i}" for i in range(MACHINES)]
    links = " ".join(f"CONNECTED({names[i - 1]},{name});" for i, name in enumerate(names))
    instance = folder / "ring.rddl"
    instance.write_text(f"""
non-fluents ring {{ domain = sysadmin_mdp; objects {{ computer : {{{",".join(names)}}}; }};
  non-fluents {{ REBOOT-PROB = 0.05; {links} }}; }}
instance ring50 {{ domain = sysadmin_mdp; non-fluents = ring;
  init-state {{ {" ".join(f"running({name});" for name in names)} }};
  max-nondef-actions = 1; horizon = {STEPS}; discount = 1.0; }}
""")
    domain = next(Path(rddlrepository.__path__[0]).glob("**/IPPC2011/SysAdmin/MDP/domain.rddl"))
    simulator = pyRDDLGym.make(str(domain), str(instance), vectorized=True).sampler
    total, started = 0.0, time.process_time()
    for _ in range(episodes):
        state, _ = simulator.reset()
        for _ in range(STEPS):
            reboot = np.zeros(MACHINES, dtype=bool)
            first = state["running"].argmin()
            reboot[first] = not state["running"][first]
            state, reward, _ = simulator.step({"reboot": reboot})
            total += reward
        total += state["running"].sum()
    report("pyRDDLGym", episodes, time.process_time() - started, total / episodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batc")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with_batc(args.batc, Path(folder), 1 << 18)
        with_numpy(1 << 18)
        with_rddl(Path(folder), 200)


if __name__ == "__main__":
    main()

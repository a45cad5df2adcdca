"""Measure `batc learn actions` against scikit-learn's decision trees, and on AMLGym's domains.

    python benches/peers/learning.py scaling [--trees N]
    python benches/peers/learning.py amlgym DOMAIN_FOLDER ...

Times are processor seconds, the best of a few runs. batc's include reading the file;
scikit-learn is handed the table in memory.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SWITCHES, LAMPS, ACTIONS, STEPS = 26, 4, 20, 20
FLUENTS = SWITCHES + LAMPS

States = NDArray[np.bool_]
Form = Any
Atoms = set[tuple[str, str, str, tuple[int, ...]]]


def timed(command: list[str], runs: int) -> tuple[float, str]:
    """The least processor time that a command takes, and what it prints."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    best, output = float("inf"), ""
    for _ in range(runs):
        start = spent()
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        best = min(best, spent() - start)
    return best, output


def wire(states: States) -> None:
    """Each lamp is lit when both of its switches are on."""
    for lamp in range(LAMPS):
        states[:, SWITCHES + lamp] = states[:, 2 * lamp] & states[:, 2 * lamp + 1]


def step(before: States, actions: NDArray[np.int64], luck: np.random.Generator) -> States:
    """Each action flips two switches, under conditions. Every tenth one sometimes fails."""
    world, after = np.random.default_rng(0), before.copy()
    for action in range(ACTIONS):
        works = luck.random(len(before)) < (0.8 if action % 10 == 0 else 1)
        for switch in world.choice(SWITCHES, 2, replace=False):
            tested = world.choice(SWITCHES, world.integers(4), replace=False)
            holds = (before[:, tested] == (world.random(len(tested)) < 0.5)).all(axis=1)
            after[:, switch] ^= (actions == action) & holds & works
    wire(after)
    return after


def simulate(transitions: int) -> tuple[States, NDArray[np.int64]]:
    """States by episode, step and fluent, and the actions between them."""
    luck, episodes = np.random.default_rng(1), transitions // STEPS
    states = [luck.random((episodes, FLUENTS)) < 0.5]
    wire(states[0])
    actions = luck.integers(ACTIONS, size=(episodes, STEPS))
    for column in actions.T:
        states.append(step(states[-1], column, luck))
    return np.stack(states, axis=1), actions


def write_table(path: Path, states: States, actions: NDArray[np.int64]) -> None:
    cells = np.full((*states.shape[:2], 2 * FLUENTS), ord(","), dtype=np.uint8)
    cells[:, :, 1::2] = states + ord("0")
    with path.open("wb") as table:
        table.write(b"episode,action" + b"".join(b",f%d" % i for i in range(FLUENTS)) + b"\n")
        for episode, (rows, done) in enumerate(zip(cells, actions, strict=True)):
            names = [b"", *(b"(a%d)" % action for action in done)]
            for name, row in zip(names, rows, strict=True):
                table.write(b"%d,%s%s\n" % (episode, name, row.tobytes()))


def fit_trees(states: States, actions: NDArray[np.int64], trees: int) -> float:
    from sklearn.tree import DecisionTreeClassifier

    before, after = states[:, :-1].reshape(-1, FLUENTS), states[:, 1:].reshape(-1, FLUENTS)
    done = actions.reshape(-1, 1) == np.arange(ACTIONS)
    features = np.hstack([before, done]).astype(np.float32)
    start = time.process_time()
    for fluent in range(trees):
        DecisionTreeClassifier(random_state=0).fit(features, after[:, fluent])
    return time.process_time() - start


def scaling(batc: str, trees: int) -> None:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for transitions in (10**5, 10**6):
            states, actions = simulate(transitions)
            path = Path(folder) / "traces.csv"
            write_table(path, states, actions)
            best, theory = timed([batc, "learn", "actions", str(path)], runs=3)
            seconds.append(best)
            rules = theory.count("define-rule")
            print(f"batc, {transitions} transitions: {best:.2f} s, {rules} of {2 * LAMPS} rules")
    print(f"ratio: {seconds[1] / seconds[0]:.1f}")
    print(f"scikit-learn, {trees} of {FLUENTS} trees: {fit_trees(states, actions, trees):.1f} s")


def read_forms(text: str) -> list[Form]:
    stack: list[list[Form]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", text)):
        if token == "(":
            stack.append([])
        else:
            done = stack.pop() if token == ")" else token
            stack[-1].append(done)
    return stack[0]


def conjuncts(form: Form) -> list[Form]:
    return list(form[1:]) if form[0] == "and" else [form]


def lift(action: str, role: str, atom: Form, parameters: list[str]) -> Atoms:
    name, *terms = [atom] if isinstance(atom, str) else atom
    return {(action, role, name, tuple(map(parameters.index, terms)))}


def pddl_atoms(text: str) -> Atoms:
    atoms: Atoms = set()
    for _, action, *fields in (form for form in read_forms(text)[0] if form[0] == ":action"):
        parts = dict(zip(fields[::2], fields[1::2], strict=True))
        parameters = [word for word in parts[":parameters"] if word.startswith("?")]
        for atom in conjuncts(parts[":precondition"]):
            atoms |= lift(action, "needs", atom, parameters)
        for effect in conjuncts(parts[":effect"]):
            role, atom = ("#f", effect[1]) if effect[0] == "not" else ("#t", effect)
            atoms |= lift(action, role, atom, parameters)
    return atoms


def theory_atoms(text: str) -> Atoms:
    atoms: Atoms = set()
    for head, *items in read_forms(text):
        if head == "define-poss-exprs":
            for (action, *parameters), test in zip(items[::2], items[1::2], strict=True):
                for atom in conjuncts(test):
                    atoms |= lift(action, "needs", atom, parameters)
        elif head == "define-ss-exprs":
            for (action, *parameters), value in zip(items[1::2], items[2::2], strict=True):
                atoms |= lift(action, str(value), items[0], parameters)
    return atoms


def amlgym(batc: str, domains: list[Path]) -> None:
    importing, _ = timed([sys.executable, "-c", "import numpy"], runs=10)
    print(f"importing NumPy: {1000 * importing:.0f} ms")
    for domain in domains:
        traces = sorted(map(str, domain.glob("*_traj")))
        best, theory = timed([batc, "learn", "actions", *traces], runs=10)
        truth, found = pddl_atoms((domain / "domain.pddl").read_text()), theory_atoms(theory)
        right = len(truth & found)
        print(
            f"{domain.name}: {1000 * best:.0f} ms, preconditions and effects with "
            f"precision {right}/{len(found)} and recall {right}/{len(truth)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batc", default="target/release/batc")
    measures = parser.add_subparsers(dest="measure", required=True)
    measures.add_parser("scaling").add_argument("--trees", type=int, default=FLUENTS)
    measures.add_parser("amlgym").add_argument("domains", type=Path, nargs="+")
    options = parser.parse_args()
    if options.measure == "scaling":
        scaling(options.batc, options.trees)
    else:
        amlgym(options.batc, options.domains)


if __name__ == "__main__":
    main()

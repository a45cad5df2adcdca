"""The jobs of sweep.py. Each writes its input, of a given size, in the current folder."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
TANK, ROBOT = str(FIXTURES / "tank.bat"), str(FIXTURES / "robot.bat")
TANK_ROW = "(pump litres) (dip depth)"


@dataclass
class Call:
    command: str
    files: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    stdin: str | None = None

    @property
    def is_in_python(self) -> bool:
        return self.stdin is None and not {"json", "output"} & self.options.keys()


@dataclass
class Job:
    name: str
    usual: int
    make: Callable[[int], Call]


def write(name: str, lines: Iterable[str], encoding: str = "utf-8") -> str:
    """A line at a time, since a child's peak memory starts from its parent's."""
    with open(name, "w", encoding=encoding) as file:
        file.writelines(f"{line}\n" for line in lines)
    return name


def depths(count: int) -> Iterator[float]:
    luck, level = random.Random(0), 20.0
    for _ in range(count):
        level = luck.gauss(0.9 * level + 4, 1)
        yield round(luck.gauss(level, 3), 3)


def log(count: int, site: Callable[[int], int] = lambda _: 0, gaps: int = 0) -> dict[str, Any]:
    """The tank's table. One reading in `gaps` is missing."""
    luck = random.Random(1)

    def rows() -> Iterator[str]:
        yield "site,litres,depth"
        for row, depth in enumerate(depths(count)):
            yield f"s{site(row)},4,{'' if gaps and not luck.randrange(gaps) else depth}"

    return {"plan": write("log.csv", rows()), "row": TANK_ROW}


def runs(count: int) -> dict[str, Any]:
    return {**log(count, lambda row: row // 100), "by": "site"}


def interleaved(count: int) -> dict[str, Any]:
    return {**log(count, lambda row: row % (1 + count // 100)), "by": "site"}


def spreadsheet(count: int) -> dict[str, Any]:
    rows = (f'"4";"{depth}"\r'.replace(".", ",") for depth in depths(count))
    lines = (line for part in (["litres;depth\r"], rows) for line in part)
    return {"plan": write("log.txt", lines, "utf-16"), "row": TANK_ROW}


def tank_plan(count: int) -> dict[str, Any]:
    return {"plan": write("plan", (f"(pump 4) (dip {depth})" for depth in depths(count)))}


def robot_plan(count: int) -> dict[str, Any]:
    lines = (f"(nfwd {math.sin(it):.3f}) (sonar {7 + math.cos(it):.3f})" for it in range(count))
    return {"plan": write("plan", lines)}


def tank(command: str, history: Callable[[int], dict[str, Any]], **options: Any) -> Any:
    asked = {"expect": "level"} if command in ("query", "track") else {}
    return lambda size: Call(command, [TANK], {**history(size), **asked, **options})


def robot(command: str, **options: Any) -> Any:
    return lambda size: Call(command, [ROBOT], {**robot_plan(size), **options})


def wide(count: int, change: str, action: str = "tick") -> list[str]:
    """A theory of `count` fluents. In the texts, {i} numbers a fluent and {j} the one before."""

    def lines() -> Iterator[str]:
        yield "(define-l-exprs (see z) (GAUSSIAN z x0 1))"
        for i in range(count):
            yield f"(define-fluent x{i} (draw GAUSSIAN 0 1))"
            form = f"(define-ss-exprs x{i} ({action}) (draw GAUSSIAN {change} 0.1))"
            yield form.format(i=i, j=(i - 1) % count)

    return [write("wide.bat", lines())]


def wide_query(command: str, change: str, **options: Any) -> Any:
    history = {"after": "(tick) (see 1)\n" * 20, "expect": "x0"}
    return lambda size: Call(command, wide(size, change), {**history, **options})


def many_actions(size: int) -> Call:
    plan = write("plan", (f"(act{it}) (see 1)" for it in range(size)))
    return Call("track", wide(size, "(* 0.9 x{i})", "act{i}"), {"plan": plan, "expect": "x0"})


def many_questions(size: int) -> Call:
    tests = [f"(< level {20 + it / 50})" for it in range(size)]
    return Call("track", [TANK], {**log(1000), "bel": tests})


def many_plans(size: int) -> Call:
    plans = write("plans", (f"(nfwd {it / size}) (nfwd 1)" for it in range(size)))
    options = {"after": "(sonar 5)", "plans": plans, "expect": "h", "samples": 10_000}
    return Call("query", [ROBOT], options)


def many_prompts(size: int) -> Call:
    lines = (f"(define a{it} {it}) (eval-bel (< level a{it}) ((pump 4)))" for it in range(size))
    return Call("repl", [TANK], stdin=write("prompts", lines))


def simulation(**options: Any) -> Any:
    return lambda size: Call(
        "simulate", [TANK], {"after": "(pump 4) (dip _)", "repeat": size, **options}
    )


def trace(count: int) -> str:
    """Two switches and a lamp, and whether each action mattered."""

    def rows() -> Iterator[str]:
        luck, on = random.Random(0), [False, False]
        yield "episode,action,a,b,lamp,relevant"
        yield "1,,0,0,0,"
        for _ in range(count):
            switch = luck.randrange(2)
            on[switch] = not on[switch]
            yield f"1,(flip{switch}),{on[0]:d},{on[1]:d},{all(on):d},{switch == 0}"

    return write("trace.csv", rows())


def suggestion(size: int) -> Call:
    rows = (f"{it // 50},{'(rest)' if it % 50 else ''}" for it in range(size))
    demos = write("demos.csv", (line for part in (["episode,action"], rows) for line in part))
    return Call("suggest", [str(FIXTURES / "laundry.bat")], {"after": "(rest)", "demos": demos})


def program(command: str, name: str, sized: str, **options: Any) -> Any:
    theory = str(FIXTURES / "programs" / f"{name}.bat")
    return lambda size: Call(command, [theory], {**options, sized: size})


APART, LINKED = "(* 0.9 x{i})", "(+ (* 0.5 x{i}) (* 0.4 x{j}))"
BENT = "(+ (* 0.5 x{i}) (sin x{j}))"
FEW = {"samples": 1024}
VARY = {"vary": ["leak", "dip-sd"]}

JOBS = [
    Job("compile, n fluents", 200, lambda size: Call("compile", wide(size, BENT))),
    Job("compile -o, n lines", 100, robot("compile", bel="(< h 7)", output="bel.o")),
    Job("track, n fluents, sampled", 200, wide_query("track", BENT, **FEW)),
    Job("track, n fluents, one Gaussian", 30, wide_query("track", LINKED)),
    Job("query, n lines, exact", 100_000, tank("query", tank_plan)),
    Job("query, n lines, sampled", 10_000, robot("query", expect="h", **FEW)),
    Job("query, n rows", 100_000, tank("query", log)),
    Job("query, n rows from a spreadsheet", 100_000, tank("query", spreadsheet)),
    Job("query, n rows in series of 100", 100_000, tank("query", runs)),
    Job("query, n plans", 100, many_plans),
    Job("track, n fluents apart", 200, wide_query("track", APART)),
    Job("track, n kinds of action", 100, many_actions),
    Job("track, n questions", 100, many_questions),
    Job("track, n lines", 100_000, tank("track", tank_plan)),
    Job("track, n rows", 100_000, tank("track", log)),
    Job("track, n rows with gaps", 100_000, tank("track", lambda size: log(size, gaps=10))),
    Job("track, n rows as JSON", 100_000, tank("track", log, json=True)),
    Job("track, n rows and a plot", 100_000, tank("track", log, plot="track.svg")),
    Job("track, n rows in series of 100", 100_000, tank("track", runs)),
    Job("track, n rows in interleaved series", 100_000, tank("track", interleaved)),
    Job("track, n lines, sampled", 10_000, robot("track", expect="h", **FEW)),
    Job("track --smooth, n rows", 100_000, tank("track", log, smooth=True)),
    Job("track --smooth, n lines, sampled", 1000, robot("track", expect="h", smooth=True, **FEW)),
    Job("fit, n rows", 100_000, tank("fit", log, **VARY)),
    Job("fit, n rows in series of 100", 100_000, tank("fit", runs, **VARY)),
    Job("simulate, n lines", 100_000, simulation()),
    Job("simulate, n rows and a trace", 100_000, simulation(csv=True, trace="states.csv")),
    Job("regress, n lines", 10_000, robot("regress", bel="(< h 7)")),
    Job("progress, n rows, exact", 100_000, tank("progress", log)),
    Job("progress, n lines", 1000, robot("progress")),
    Job("learn actions, n rows", 100_000, lambda size: Call("learn actions", [trace(size)])),
    Job("learn values, n rows", 100_000, lambda size: Call("learn values", [trace(size)])),
    Job("suggest, n rows", 100_000, suggestion),
    Job("solve, n steps", 1000, program("solve", "grid", "horizon", program="(wander)")),
    Job("run, n episodes", 10_000, program("run", "tiger", "simulate", program="(escape)")),
    Job("repl, n definitions and questions", 100, many_prompts),
]

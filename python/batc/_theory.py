"""A theory, with a method for each command."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from batc import _native
from batc import _options as read
from batc._answers import Answer, Projection, digest, digest_input
from batc._learning import read_traces
from batc._native import FORMAT, Agent, Belief, InputError, NoAnswer
from batc._options import (
    MOST_ACTIONS,
    MOST_SAMPLES,
    Bounds,
    Data,
    FilePath,
    HistoryOptions,
    Query,
    QueryOptions,
    RunOptions,
    SamplingOptions,
    Texts,
    TheoryOptions,
    check_names,
    whole,
    with_plan,
)
from batc._results import (
    Case,
    Fit,
    LiftedSolution,
    Seconds,
    Simulated,
    Solution,
    Suggestion,
    Suggestions,
    Track,
    figure,
    restore,
    warn,
)

MOST_NAMES_SHOWN = 8
MOST_MIB = 32_768


def load(*paths: FilePath, set: Mapping[str, float] | None = None) -> "Theory":
    """Read the files of one theory. `set` overrides numbers that it defines."""
    return Theory([_native.read_source(path) for path in paths], set or {})


def parse(*texts: str, set: Mapping[str, float] | None = None) -> "Theory":
    """Read a theory from its text. `set` overrides numbers that it defines."""
    return Theory([("<theory>", text) for text in texts], set or {})


class Theory:
    """A checked theory, and the machine code made for it so far. `load` and `parse` make one.

    Its methods share these keywords:

    - The history: `after`, a text or a list of lines; or `plan`, a path or a table, with `row`,
      the actions that each row of a table stands for.
    - The questions: `bel` and `expect`, each an expression or a list of them.
    - The effort: `samples` or `tolerance`, `method`, `independent`, `seed` and `threads`.
    - `set`, a dict that overrides `define`d numbers for one call.
    """

    def __init__(self, sources: Sequence[tuple[str, str]], values: Mapping[str, float]) -> None:
        if not sources:
            raise TypeError("a theory needs at least one file or text")
        self._sources = list(sources)
        self._values = {name: float(value) for name, value in sorted(values.items())}
        for name, value in self._values.items():
            if not math.isfinite(value):
                raise InputError(f"`{name}` must be set to a finite number, not {value}")
        self._native = _native.Theory(self._sources, self._values)
        self._digest = digest([text for _, text in self._sources], self._values)
        self._warned: dict[str, None] = {}

    def __str__(self) -> str:
        """The text of its files."""
        return "\n".join(text for _, text in self._sources)

    def __repr__(self) -> str:
        parts = [f"fluents {listed(self.fluents)}", f"actions {listed(self.actions)}"]
        parts += [f"{name} = {value:g}" for name, value in self._values.items()]
        files = "".join(f" {name}" for name, _ in self._sources if not name.startswith("<"))
        return f"<Theory{files}: {'; '.join(parts)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (FORMAT, Theory, {"sources": self._sources, "values": self._values})

    @property
    def fluents(self) -> list[str]:
        """The names of its fluents, as declared."""
        return self._native.fluents()

    @property
    def actions(self) -> list[str]:
        """The names of its actions, in order of first mention."""
        return self._native.actions()

    @property
    def code_bytes(self) -> int:
        """The size of the machine code made for its queries so far."""
        return self._native.code_bytes()

    def set(self, values: Mapping[str, float]) -> "Theory":
        """The same theory with other values for `define`d numbers, such as a fit's parameters."""
        return Theory(self._sources, {**self._values, **values})

    def compile(self, **options: Unpack[TheoryOptions]) -> dict[str, Any]:
        """Check and compile every action, and report as `batc compile --json` does."""
        report: dict[str, Any] = json.loads(self._under(options, TheoryOptions)._native.compile())
        return report

    @overload
    def query(
        self, *, plot: bool | FilePath = False, **options: Unpack[QueryOptions]
    ) -> Answer: ...
    @overload
    def query(
        self, *, by: str, plot: bool | FilePath = False, **options: Unpack[QueryOptions]
    ) -> list[Answer]: ...
    @overload
    def query(
        self, *, plans: FilePath | Iterable[str], **options: Unpack[QueryOptions]
    ) -> list[Answer | NoAnswer | InputError]: ...
    @overload
    def query(
        self,
        *,
        program: str,
        horizon: int | None = None,
        discount: float = 1,
        **options: Unpack[QueryOptions],
    ) -> Projection: ...
    def query(
        self,
        *,
        by: str | None = None,
        plot: bool | FilePath = False,
        plans: FilePath | Iterable[str] | None = None,
        program: str | None = None,
        horizon: int | None = None,
        discount: float = 1,
        **options: Unpack[QueryOptions],
    ) -> Any:
        """What is believed after a history.

        - `by` names a column that splits a table into series, and gives a list of answers.
        - `plot` is True or a path, and draws the belief about each `expect`.
        - `plans` are candidates to follow the history, all under the same noise. The list has an
          answer for each, or for one that has none, the exception that says why.
        - `program` runs after the history, under `horizon` and `discount`.
        """
        theory, query = self._under(options, QueryOptions), read.read_query(options, by)
        if (plans is not None) + (program is not None) + (by is not None or bool(plot)) > 1:
            raise InputError("plans= and program= go with neither each other, by= nor plot=")
        if program is not None:
            return theory._project(query, program, read.read_outlook(horizon, discount), None)
        if horizon is not None or discount != 1:
            raise InputError("horizon= and discount= need program=")
        if plans is not None:
            return theory._score(query, read.read_plans(plans))
        answers = theory._answer(query, plot)
        return answers[0] if by is None else answers

    def belief(self, **options: Unpack[SamplingOptions]) -> Belief:
        """The initial belief, to keep up to date in a control loop."""
        return self._under(options, SamplingOptions)._native.belief(read.read_sampling(options))

    def track(
        self,
        table: Data | None = None,
        /,
        *,
        by: str | None = None,
        every: int = 1,
        smooth: bool = False,
        plot: bool | FilePath = False,
        **options: Unpack[QueryOptions],
    ) -> Track:
        """The answers after each row of a table or line of a plan, or after every `every`th.

        With `smooth`, each is given the whole log. `plot` is a path for the result's figure.
        """
        theory = self._under(options, QueryOptions)
        query = read.read_query(with_plan(options, table), by)
        if query.history.input is None:
            raise InputError("there is nothing to track: give a table, plan= or after=")
        if plot and not query.questions:
            raise InputError("plot= needs a bel= or an expect= to draw")
        tracked = theory._native.track(query, whole("every", every, 1, MOST_ACTIONS), smooth)
        theory._warn(tracked["warnings"])
        track = Track(tracked["columns"], figure(tracked["svg"], plot) if query.questions else None)
        track["step"] = track["step"].astype("int64")
        return track

    def fit(
        self,
        table: Data | None = None,
        /,
        *,
        vary: Texts | Mapping[str, Bounds],
        by: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Fit:
        """Tune `define`d numbers to maximise a history's evidence.

        `vary` names them, or maps each to None or to `(low, high)`, where either may be None.
        """
        theory = self._under(options, RunOptions)
        query = read.read_query(with_plan(options, table), by)
        fields = json.loads(theory._native.fit(query, read.read_varied(vary)))
        fit = Fit(**{**fields, "seconds": Seconds(**fields["seconds"])})
        warn(fit.warnings)
        return fit

    def simulate(
        self,
        *,
        repeat: int = 1,
        csv: bool = False,
        trace: bool | FilePath = False,
        **options: Unpack[RunOptions],
    ) -> Simulated:
        """Run a plan `repeat` times in a drawn world, and fill in every `_` reading.

        `csv` writes it as a table. `trace` is True or a path, and keeps the states too.
        """
        theory, query = self._under(options, RunOptions), read.read_query(options)
        repeat = whole("repeat", repeat, 1, MOST_SAMPLES)
        plan, states = theory._native.simulate(query, repeat, csv, bool(trace))
        if states is not None and not isinstance(trace, bool):
            Path(trace).write_text(states, encoding="utf-8", newline="")
        theory._warn()
        return Simulated(plan, states)

    def regress(
        self,
        *,
        bel: str | None = None,
        formula: str | None = None,
        **options: Unpack[HistoryOptions],
    ) -> str:
        """A belief or a formula after the history, in terms of the initial state."""
        theory = self._under(options, HistoryOptions)
        goals = [goal for goal in (bel, formula) if goal is not None]
        if len(goals) != 1:
            raise InputError("give one of bel= and formula=")
        return theory._native.regress(read.read_history(options), goals[0], bel is not None)

    def progress(self, **options: Unpack[HistoryOptions]) -> "Theory":
        """The theory that holds after the history. Its `str` is a file for any command."""
        text = self._under(options, HistoryOptions)._native.progress(read.read_history(options))
        return Theory([("<progressed>", text)], {})

    @overload
    def solve(
        self,
        *,
        program: str | None = None,
        horizon: int | None = None,
        discount: float = 1,
        budget: int | None = None,
        lifted: Literal[False] = False,
        **options: Unpack[HistoryOptions],
    ) -> Solution: ...
    @overload
    def solve(
        self,
        *,
        lifted: Literal[True],
        horizon: int | None = None,
        discount: float = 1,
        **options: Unpack[TheoryOptions],
    ) -> LiftedSolution: ...
    def solve(
        self,
        *,
        program: str | None = None,
        horizon: int | None = None,
        discount: float = 1,
        budget: int | None = None,
        lifted: bool = False,
        **options: Any,
    ) -> Solution | LiftedSolution:
        """The best policy for `program`, or for any action for ever.

        `budget` is the memory for the states, in MiB. `lifted` solves for any number of objects.
        """
        theory, history = self._under(options, HistoryOptions), read.read_history(options)
        outlook = read.read_outlook(horizon, discount)
        if lifted:
            solved = theory._native.solve_lifted(history, program, outlook)
        else:
            budget = None if budget is None else whole("budget", budget, 1, MOST_MIB)
            solved = theory._native.solve(history, program, outlook, budget)
        theory._warn(solved["warnings"])
        fields = json.loads(solved["json"])
        if lifted:
            return LiftedSolution(**{**fields, "cases": [Case(**it) for it in fields["cases"]]})
        for name in fields.keys() & {"value_range", "success_range"}:
            fields[name] = fields[name]["low"], fields[name]["high"]
        return Solution(**fields, policy=solved["policy"])

    def run(
        self,
        *,
        program: str,
        simulate: int,
        horizon: int | None = None,
        discount: float = 1,
        **options: Unpack[QueryOptions],
    ) -> Projection:
        """Run a program on belief in `simulate` drawn worlds, and ask about their true ends."""
        theory, query = self._under(options, QueryOptions), read.read_query(options)
        episodes = whole("simulate", simulate, 1, MOST_SAMPLES)
        return theory._project(query, program, read.read_outlook(horizon, discount), episodes)

    def agent(self, program: str, **options: Unpack[RunOptions]) -> Agent:
        """A program that acts on belief in the caller's world, as `batc run` does."""
        return self._under(options, RunOptions)._native.agent(read.read_query(options), program)

    def suggest(
        self,
        *,
        demos: Data | list[Data] | None = None,
        memory: int = 1,
        **options: Unpack[RunOptions],
    ) -> Suggestions:
        """Rank the next actions by their expected gain in reward, less their cost.

        `demos` favour what follows the history's last `memory` actions there.
        """
        theory, query = self._under(options, RunOptions), read.read_query(options)
        traces = read_traces([] if demos is None else demos if isinstance(demos, list) else [demos])
        memory = whole("memory", memory, 0, MOST_ACTIONS)
        fields = json.loads(theory._native.suggest(query, traces, memory))
        warn(fields.get("warnings", []))
        return Suggestions(**{**fields, "actions": [Suggestion(**it) for it in fields["actions"]]})

    def _under(self, options: Mapping[str, Any], allowed: type) -> "Theory":
        """The theory that a call with these options is about."""
        check_names(options, allowed)
        return self.set(options["set"]) if options.get("set") else self

    def _answer(self, query: Query, plot: bool | FilePath) -> list[Answer]:
        if not plot:
            series, drawn = self._native.query(query), None
        elif all(question.is_test for question in query.questions):
            raise InputError("plot= needs an expect= to draw")
        else:
            series, svg = self._native.portray(query)
            drawn = figure(svg, plot)
        self._warn(warning for fields in series for warning in fields["warnings"])
        subject = self._subject(query, series)
        return [Answer._of(fields, subject, plot=drawn) for fields in series]

    def _score(self, query: Query, plans: read.Input) -> list[Any]:
        scores = self._native.query_plans(query, plans)
        answered = [fields for fields in scores if isinstance(fields, dict)]
        self._warn(answered[0]["warnings"] if answered else [])
        subject = digest(self._subject(query, answered), digest_input(plans))
        return [
            Answer._of(score, f"{subject}:{number}") if isinstance(score, dict) else score
            for number, score in enumerate(scores)
        ]

    def _project(
        self, query: Query, program: str, outlook: read.Outlook, episodes: int | None
    ) -> Projection:
        fields = self._native.query_program(query, program, outlook, episodes)
        self._warn(fields["warnings"])
        subject = digest(self._subject(query, [fields]), program, outlook, episodes is None)
        return Projection._of(fields, subject)

    def _subject(self, query: Query, answers: list[dict[str, Any]]) -> str:
        """Exact answers need no digest of the history: merging them compares their values."""
        if not any(fields["samples"] for fields in answers):
            return self._digest
        history = query.history
        return digest(self._digest, digest_input(history.input), history.row, history.by)

    def _warn(self, messages: Iterable[str] = ()) -> None:
        """Pass on a call's warnings, and any about the theory that have not been given."""
        fresh = dict.fromkeys(it for it in self._native.warnings() if it not in self._warned)
        self._warned |= fresh
        warn([*fresh, *dict.fromkeys(messages)])


def listed(names: list[str]) -> str:
    shown = ", ".join(names[:MOST_NAMES_SHOWN]) or "none"
    hidden = len(names) - MOST_NAMES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown

"""Keyword arguments: their names and ranges, and the plain records that the extension reads."""

import math
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

from batc._native import InputError

if TYPE_CHECKING:
    from batc._tables import Table

MOST_SAMPLES = 2**48
MOST_THREADS = 1024
MOST_ACTIONS = 10**15


class Frame(Protocol):
    """A pandas or Polars frame."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, name: Any, /) -> Any: ...


FilePath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = FilePath | Mapping[str, Any] | Frame
Texts: TypeAlias = str | Iterable[str]


class TheoryOptions(TypedDict, total=False):
    set: Mapping[str, float] | None


class HistoryOptions(TheoryOptions, total=False):
    after: Texts | None
    plan: Data | None
    row: Texts | None


class SamplingOptions(TheoryOptions, total=False):
    samples: float | None
    tolerance: float | None
    method: Literal["auto", "sample"]
    independent: bool
    seed: int
    threads: int | None


class RunOptions(HistoryOptions, SamplingOptions, total=False):
    pass


class QueryOptions(RunOptions, total=False):
    bel: Texts | None
    expect: Texts | None


@dataclass(frozen=True)
class Text:
    """A file's contents, and what messages call it."""

    name: str
    text: str


Input: TypeAlias = "Text | Table | Path"


@dataclass(frozen=True)
class History:
    input: "Input | None"
    row: str | None
    by: str | None


@dataclass(frozen=True)
class Sampling:
    samples: int | None
    tolerance: float | None
    may_fold: bool
    independent: bool
    seed: int
    threads: int | None


@dataclass(frozen=True)
class Question:
    is_test: bool
    text: str


@dataclass(frozen=True)
class Query:
    history: History
    questions: list[Question]
    sampling: Sampling


@dataclass(frozen=True)
class Outlook:
    horizon: int | None
    discount: float


def check_names(options: Mapping[str, object], allowed: Any) -> None:
    """Refuse what Python would refuse if `allowed`'s keys were written out as parameters."""
    for name in options:
        if name not in allowed.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {name!r}")


def whole(name: str, value: Any, low: int, high: int) -> int:
    """It takes 1e6 as well as 1000000."""
    is_number = isinstance(value, numbers.Real)
    if is_number and low <= value <= high and int(value) == value:
        return int(value)
    raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def texts(name: str, value: Texts | None) -> list[str]:
    if value is None:
        return []
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [text(name, item) for item in items]


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name}= takes text, not {type(value).__name__}")
    return value


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def read_input(data: Any, mentions: str | None = None) -> Input:
    """A path or a table. Of a table, only the columns named in `mentions` are needed."""
    if is_path(data):
        return Path(data)
    # NumPy takes longer to import than most commands take to run.
    from batc._tables import read_table

    return read_table(data, mentions)


def with_plan(options: Mapping[str, Any], table: Data | None) -> Mapping[str, Any]:
    if table is None:
        return options
    if options.get("plan") is not None:
        raise InputError("give the table first or as plan=, but not both")
    return {**options, "plan": table}


def read_history(options: Mapping[str, Any], by: str | None = None) -> History:
    after, plan, row = options.get("after"), options.get("plan"), options.get("row")
    row = None if row is None else " ".join(texts("row", row))
    by = None if by is None else text("by", by)
    if after is not None and (plan is not None or row is not None):
        raise InputError("give the history as after=, or as plan= with any row=, but not both")
    if after is not None:
        return History(Text("--after", "\n".join(texts("after", after))), None, by)
    if plan is not None:
        return History(read_input(plan, f"{row} {by}"), row, by)
    return History(None, row, by)


def read_sampling(options: Mapping[str, Any]) -> Sampling:
    samples, tolerance = options.get("samples"), options.get("tolerance")
    method, threads = options.get("method", "auto"), options.get("threads")
    if samples is not None and tolerance is not None:
        raise InputError("give samples= or tolerance=, but not both")
    if tolerance is not None and not 0 < tolerance < math.inf:
        raise InputError(f"tolerance must be a number above 0, not {tolerance!r}")
    if method not in ("auto", "sample"):
        raise InputError(f"method must be 'auto' or 'sample', not {method!r}")
    return Sampling(
        samples=None if samples is None else whole("samples", samples, 1, MOST_SAMPLES),
        tolerance=tolerance,
        may_fold=method == "auto",
        independent=bool(options.get("independent")),
        seed=whole("seed", options.get("seed", 0), 0, 2**64 - 1),
        threads=None if threads is None else whole("threads", threads, 1, MOST_THREADS),
    )


def read_query(options: Mapping[str, Any], by: str | None = None) -> Query:
    """The questions keep the order of the keywords, as they keep that of the options."""
    questions = [
        Question(name == "bel", asked)
        for name, value in options.items()
        if name in ("bel", "expect")
        for asked in texts(name, value)
    ]
    return Query(read_history(options, by), questions, read_sampling(options))


def read_outlook(horizon: int | None, discount: float) -> Outlook:
    if horizon is not None:
        horizon = whole("horizon", horizon, 0, MOST_ACTIONS)
    return Outlook(horizon, float(discount))


def read_plans(plans: FilePath | Iterable[str]) -> Input:
    if isinstance(plans, str | os.PathLike):
        return Path(plans)
    lines = [plan.strip() for plan in texts("plans", plans)]
    for number, line in enumerate(lines, start=1):
        if len(line.splitlines()) > 1 or line.startswith((";", "#|")):
            raise InputError(f"candidate {number} must be one line of actions")
    return Text("--plans", "\n".join(line or "()" for line in lines))


Bounds: TypeAlias = tuple[float | None, float | None] | None


def read_varied(vary: Texts | Mapping[str, Bounds]) -> list[tuple[str, float, float]]:
    """Each name, with its least and greatest value."""
    bounds = vary if isinstance(vary, Mapping) else dict.fromkeys(texts("vary", vary))
    varied = []
    for name, pair in bounds.items():
        if isinstance(pair, numbers.Real):
            raise TypeError(f"vary= maps `{name}` to None or (low, high); set= gives its start")
        low, high = (None, None) if pair is None else pair
        varied.append((name, -math.inf if low is None else low, math.inf if high is None else high))
    return varied

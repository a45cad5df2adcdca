"""Tables in memory. A flat weight, read with unit noise, has the readings' running mean."""

import numpy as np
import pandas
import polars
import pytest

import batc

SCALE = "(define-fluents weight) (define-l-exprs (weigh z) (GAUSSIAN z weight 1))"
GRAMS = [9, None, 11, 13]


def means(table, row="(weigh grams)", **options):
    return batc.parse(SCALE).track(table, row=row, expect="weight", **options)["weight"]


@pytest.mark.parametrize(
    "table",
    [
        {"grams": GRAMS},
        {"grams": np.array(GRAMS, dtype=float)},
        {"grams": np.array(GRAMS, dtype=np.float32)},
        {"grams": np.array(GRAMS, dtype=">f8")},
        {"grams": np.array(GRAMS[::-1], dtype=float)[::-1]},
        {"grams": np.rec.fromarrays([[0] * 4, GRAMS], formats="i1,f8")["f1"]},
        {"grams": np.ma.masked_equal([9, -1, 11, 13], -1)},
        {"grams": np.frombuffer(b"\0" + np.array(GRAMS, dtype=float).tobytes(), offset=1)},
        {"grams": [9, pandas.NA, 11, 13]},
        np.rec.fromarrays([GRAMS], dtype=[("grams", ">f4")]),
        {" Grams ": ["9", "NA", "11", "13"]},
        {"grams": GRAMS, "unused": [object(), 1j, [], np.inf]},
        pandas.DataFrame({"grams": GRAMS}, index=[3, 2, 1, 0]),
        pandas.DataFrame({"grams": GRAMS}, dtype="Int64"),
        pandas.DataFrame({"grams": GRAMS}, dtype="Float32"),
        pandas.DataFrame({"grams": GRAMS}, dtype="Sparse[float]"),
        pandas.DataFrame({"grams": ["9", None, "11", "13"]}, dtype="string"),
        pandas.DataFrame({"grams": [9, pandas.NA, 11, 13]}),
        pandas.DataFrame({"grams": GRAMS}, dtype="category"),
        polars.DataFrame({"grams": GRAMS, "note": list("abcd")}),
    ],
)
def test_every_form_of_a_column(table):
    assert means(table) == pytest.approx([9, 9, 10, 11])


@pytest.mark.parametrize("frame", [dict, pandas.DataFrame, polars.DataFrame])
def test_truth_values_and_symbols(frame):
    theory = batc.parse(
        "(define-type side left right) (define-fluent n 0) (define-actions (go side))"
        "(define-ss-exprs n (go s) (+ n (if (= s left) 1 10)))"
    )
    table = frame({"way": ["left", "right", "right"], "moved": [True, False, True]})
    assert theory.track(table, row="(when moved (go way))", expect="n")["n"].tolist() == [1, 1, 11]


def test_any_byte_but_zero_is_true():
    table = {"grams": [1, 5, 9], "kept": np.array([2, 0, 255], dtype=np.uint8).view(bool)}
    assert means(table, "(when kept (weigh grams))") == pytest.approx([1, 1, 5])


@pytest.mark.parametrize("names", [("a", "b"), (1, 2), (2**60, 2**60 + 1)])
def test_series_are_kept_apart(names):
    table = {"site": np.array(names * 2), "grams": [1, 10, 3, 30]}
    options = {"plan": table, "row": "(weigh grams)", "by": "site", "expect": "weight"}
    track = batc.parse(SCALE).track(**options)
    assert track["series"].tolist() == [str(name) for name in names * 2]
    assert track["step"].tolist() == [1, 1, 2, 2]
    assert track["weight"] == pytest.approx([1, 10, 2, 20])
    answers = batc.parse(SCALE).query(**options)
    assert [answer.value for answer in answers] == pytest.approx([2, 20])


def test_a_long_table():
    grams = np.random.default_rng(0).normal(5, 1, 20_000)
    assert means({"grams": grams}) == pytest.approx(grams.cumsum() / np.arange(1, 20_001))


def test_an_empty_table():
    assert len(means({"grams": []})) == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"gram": [1], "site": ["a"]}, "site"),
        ({"grams": [1, 2], "site": ["a"]}, "has 1 cells"),
        ({"grams": [1, np.inf]}, "row 2, column `grams`"),
        ({"grams": [[1, 2]]}, "2 dimensions"),
        ({"grams": [[1, 2], [3]]}, "not a sequence"),
        ({"grams": np.array([5], dtype="m8[ns]")}, "row 1"),
        ({"grams": [1j]}, "complex"),
        ({"grams": 5}, "not a sequence"),
        ({"grams": ["1", "heavy"]}, "row 2"),
        ({}, "no columns"),
    ],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(batc.InputError, match=message):
        means(table)

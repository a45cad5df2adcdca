"""Each call gives what its command gives."""

import io
import json
import pickle
from pathlib import Path
from xml.etree import ElementTree

import pandas
import pytest

import batc

ROBOT = "fixtures/robot.bat"
TANK = {"plan": "fixtures/tank.csv", "row": "(pump litres) (dip depth)"}
MOVES = "(sonar 5) (nfwd -2) (nfwd 1) (sonar 6)"


def assert_has(result, printed):
    """Every JSON key but the timing is an attribute, with the same value."""
    if isinstance(printed, list):
        for part, printed_part in zip(result, printed, strict=True):
            assert_has(part, printed_part)
    elif isinstance(printed, dict) and not isinstance(result, dict):
        for key in printed.keys() - {"seconds"}:
            assert_has(getattr(result, key), printed[key])
    else:
        assert result == printed


@pytest.mark.parametrize(
    ("method", "path", "options"),
    [
        ("query", ROBOT, {"bel": "(<= h 7)", "after": "(sonar 5) (nfwd -2)", "seed": 1}),
        ("query", ROBOT, {"expect": "h", "bel": ["(< h 3)", "(< h 9)"], "after": MOVES}),
        ("query", ROBOT, {"expect": "h", "after": MOVES, "samples": 1e4, "independent": True}),
        ("query", ROBOT, {"expect": "h", "method": "sample", "tolerance": 0.01, "threads": 2}),
        ("query", ROBOT, {"expect": "h", "program": "(while (> h 3) (nfwd 1))", "horizon": 5}),
        ("query", "fixtures/tank.bat", {"expect": "level", **TANK}),
        ("fit", "fixtures/tank.bat", {"vary": ["leak", "dip-sd"], **TANK}),
        ("solve", "fixtures/programs/grid.bat", {"program": "(wander)", "discount": 0.9}),
        ("solve", "fixtures/lifted/paint.bat", {"lifted": True, "horizon": 2}),
        ("suggest", "fixtures/laundry.bat", {"after": "(look 7)"}),
        ("compile", ROBOT, {}),
        (
            "run",
            "fixtures/programs/tiger.bat",
            {"program": "(escape)", "simulate": 200, "bel": "eaten", "seed": 3},
        ),
    ],
)
def test_a_method_gives_the_json(command, method, path, options):
    result = getattr(batc.load(path), method)(**options)
    assert_has(result, command.json(method, path, **options))


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("regress", {"bel": "(<= h 7)", "after": MOVES}),
        ("regress", {"formula": "h", "after": "(fwd 1) (fwd 2)"}),
        ("progress", {"after": "(fwd 4)"}),
        ("simulate", {"after": "(nfwd 1) (sonar _)", "repeat": 3, "seed": 2}),
        ("simulate", {"after": "(nfwd 1) (sonar _)", "repeat": 3, "csv": True}),
    ],
)
def test_a_method_gives_the_text(command, robot, method, options):
    text = str(getattr(robot, method)(**options))
    assert text.strip() == command.text(method, ROBOT, **options).strip()


@pytest.mark.filterwarnings("ignore::batc.BatcWarning")
@pytest.mark.parametrize(("subject", "name"), [("actions", "circuit"), ("values", "folding")])
def test_learning_from_a_path_or_a_frame(command, subject, name):
    learn, path = getattr(batc, f"learn_{subject}"), f"fixtures/traces/{name}.csv"
    assert_has(learn(path), command.json("learn", subject, path))
    assert str(learn(pandas.read_csv(path))) == command.text("learn", subject, path)


@pytest.mark.filterwarnings("ignore::batc.BatcWarning")
def test_a_simulation_can_be_learned_from():
    lamp = batc.parse("(define-fluent lit #f) (define-ss-exprs lit (flick) (not lit))")
    learned = batc.learn_actions(lamp.simulate(after="(flick)", repeat=20, trace=True))
    assert learned.parse("(define-init lit #t)").query(bel="lit", after="(flick)").value == 0


@pytest.mark.parametrize("extra", [{}, {"smooth": True}, {"every": 7}])
def test_track_gives_the_csv(command, tank, extra):
    options = {"expect": "level", "bel": "(> level 30)", **TANK, **extra}
    printed = io.StringIO(command.text("track", "fixtures/tank.bat", **options))
    pandas.testing.assert_frame_equal(
        pandas.DataFrame(tank.track(**options)), pandas.read_csv(printed), check_dtype=False
    )


def test_a_sampled_track_has_the_same_seed(command, robot):
    options = {"expect": "h", "after": MOVES.replace(") (", ")\n("), "seed": 5, "samples": 2000}
    lines = command.text("track", ROBOT, **options, json=True).splitlines()
    values = [json.loads(line)["results"][0]["value"] for line in lines]
    assert robot.track(**options)["h"].tolist() == values


def test_set_overrides_a_number_for_one_call():
    theory = batc.parse("(define start 1) (define-fluent x start)")
    assert theory.query(expect="x", set={"start": 5}).value == 5
    assert theory.query(expect="x").value == 1


def test_fit_keeps_to_bounds(tank):
    fit = tank.fit(**TANK, vary={"leak": (0.5, None)}, set={"leak": 0.7})
    assert fit.parameters == {"leak": pytest.approx(0.5)}
    assert fit.std_errors == {"leak": None}


def test_each_candidate_keeps_its_place():
    theory = batc.parse(
        "(define-fluent x 1) (define-ss-exprs x (take n) (- x n))"
        "(define-poss-exprs (take n) (<= n x))"
    )
    some, empty, impossible = theory.query(expect="x", plans=["(take .25)", "", "(take 2)"])
    assert (some.value, empty.value) == (0.75, 1)
    assert isinstance(impossible, batc.NoAnswer)


def test_a_range_has_no_single_value():
    theory = batc.parse(
        "(define-fluents x) (define-ini-p-expr (one-of (UNIFORM x 0 2) (UNIFORM x 0 4)))"
    )
    answer = theory.query(bel="(< x 1)")
    assert (answer.low, answer.high) == pytest.approx((0.25, 0.5))
    with pytest.raises(batc.NoAnswer, match="low"):
        _ = answer.value


def test_a_program_has_ranges_over_the_priors(command, tmp_path):
    path = tmp_path / "tool.bat"
    path.write_text(
        "(define-fluents ok n) (define-init n 0) (define-reward n)"
        "(define-ini-p-expr (one-of (BINARY ok .2) (BINARY ok .7)))"
        "(define-poss-exprs (use) ok) (define-ss-exprs n (use) (+ n 1))"
    )
    options = {"program": "(use) (use)", "expect": "n"}
    answer, printed = batc.load(path).query(**options), command.json("query", path, **options)
    # A tool that works earns 1 and then 2, and one that does not is stuck at once.
    for key, ends in [("stuck", (0.3, 0.8)), ("expected_reward", (0.6, 2.1))]:
        assert getattr(answer, f"{key}_range") == pytest.approx(ends)
        assert getattr(answer, f"{key}_range") == tuple(printed[f"{key}_range"].values())
        with pytest.raises(batc.NoAnswer, match=f"{key}_range"):
            getattr(answer, key)
    assert pickle.loads(pickle.dumps(answer)).stuck_range == answer.stuck_range


def test_plots_are_the_commands_and_show_inline(command, robot, tank, tmp_path):
    for theory, method, path, options in [
        (robot, "query", ROBOT, {"expect": "h", "after": "(fwd 4)"}),
        (tank, "track", "fixtures/tank.bat", {"expect": "level", **TANK}),
    ]:
        command.text(method, path, **options, plot=tmp_path / "printed.svg")
        shown = getattr(theory, method)(**options, plot=tmp_path / "saved.svg")._repr_svg_()
        assert ElementTree.fromstring(shown).tag.endswith("svg")
        assert shown == (tmp_path / "saved.svg").read_text()
        assert shown == (tmp_path / "printed.svg").read_text()
    assert robot.query(expect="h")._repr_svg_() is None


@pytest.mark.parametrize(
    ("path", "options", "kind", "status"),
    [
        ("absent.bat", {}, batc.InputError, 1),
        (ROBOT, {"after": "(sonra 5)"}, batc.InputError, 1),
        (ROBOT, {"bel": "(< g 1)"}, batc.InputError, 1),
        ("fixtures/programs/tiger.bat", {"after": "(listen 3)"}, batc.NoAnswer, 3),
    ],
)
def test_errors_have_the_commands_message(command, path, options, kind, status):
    with pytest.raises(kind) as raised:
        batc.load(path).query(**options)
    done = command.run("query", path, **options)
    assert (done.returncode, done.stderr) == (status, f"error: {raised.value}\n")


@pytest.mark.parametrize(
    "options",
    [
        {"samples": 0},
        {"samples": 1.5},
        {"samples": float("nan")},
        {"tolerance": -1},
        {"samples": 10, "tolerance": 0.1},
        {"seed": -1},
        {"threads": 0},
        {"method": "exact"},
        {"after": "(fwd 1)", "plan": "fixtures/tank.plan"},
        {"row": "(fwd x)"},
        {"horizon": 3},
        {"plot": True},
        {"plans": ["(fwd 1)\n(fwd 2)"]},
        {"program": "(fwd 1)", "discount": 2},
        {"set": {"absent": 1}},
    ],
)
def test_bad_options_are_refused(robot, options):
    with pytest.raises(batc.InputError):
        robot.query(bel="(< h 3)", **options)


def test_a_misspelt_keyword_is_refused(robot):
    with pytest.raises(TypeError, match="sample"):
        robot.query(bel="(< h 3)", sample=100)


@pytest.mark.parametrize("name", ["bel", "after", "row", "by"])
def test_a_number_for_a_text_is_named(robot, name):
    with pytest.raises(TypeError, match=f"{name}= takes text, not int"):
        robot.query(**{name: 3})


def test_a_theorys_warning_comes_once_and_points_at_the_caller():
    theory = batc.parse("(define spare 1) (define-fluent x 0)")
    with pytest.warns(batc.BatcWarning, match="spare") as caught:
        theory.query(expect="x")
        theory.query(expect="x")
    assert [Path(warning.filename).name for warning in caught] == [Path(__file__).name]


@pytest.mark.parametrize("shell", ["bash", "elvish", "fish", "powershell", "zsh"])
def test_completions_know_the_options(command, shell):
    assert "tolerance" in command.text("completions", shell)

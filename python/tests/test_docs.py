import doctest

import batc


def test_the_manual_runs_as_shown():
    outcome = doctest.testfile(
        "docs/python.md", module_relative=False, optionflags=doctest.ELLIPSIS
    )
    assert outcome.attempted > 0 == outcome.failed


def test_the_packages_docstring_runs_as_shown():
    outcome = doctest.testmod(batc)
    assert outcome.attempted > 0 == outcome.failed

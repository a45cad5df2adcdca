import json
import subprocess
import sys
from pathlib import Path

import pytest

import batc

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def robot():
    return batc.load("fixtures/robot.bat")


@pytest.fixture
def tank():
    return batc.load("fixtures/tank.bat")


class Command:
    """The `batc` command that came with the package."""

    def run(self, *words, **options):
        flags = []
        for name, values in options.items():
            for value in values if isinstance(values, list) else [values]:
                flags += [f"--{name}"] if value is True else [f"--{name}={value}"]
        program = Path(sys.executable).with_name("batc")
        return subprocess.run([program, *words, *flags], capture_output=True, text=True)

    def text(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *words, **options):
        return json.loads(self.text(*words, **options, json=True))


@pytest.fixture
def command():
    return Command()

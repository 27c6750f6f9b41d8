"""What make would run, in a copy of the files that it reads."""

import os
import shutil
import subprocess

import pytest

from tests.deploy.checkout import ROOT, require


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml", ".python-version"):
        shutil.copy2(ROOT / name, tmp_path)
    return lambda *arguments: subprocess.run(
        [require("make"), *arguments],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def echoing_venv(tmp_path):
    """Programs that print their arguments, one to a line."""
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("pip", "python", "tastemap"):
        (tmp_path / ".venv/bin" / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
        (tmp_path / ".venv/bin" / name).chmod(0o755)


def test_without_a_recent_python_make_says_so_and_creates_nothing(make, tmp_path):
    done = make("demo", "PYTHON=false")
    assert done.returncode
    assert "Python 3.14 or newer" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_the_demo_installs_no_extras_and_only_when_something_changed(make, echoing_venv, tmp_path):
    assert make("demo").stdout.endswith("--editable\n.\n-m\ntastemap.models.precompile\ndemo\n")
    assert make("demo").stdout == "demo\n"
    os.utime(tmp_path / ".venv/has-runtime", (0, 0))
    assert "--editable" in make("demo").stdout


def test_the_demo_is_given_its_data_and_port(make, echoing_venv):
    make("install")
    done = make("demo", "MOVIELENS=Ann's data/ml-100k", "PORT=8123")
    assert done.stdout.splitlines() == [
        "demo",
        "--movielens",
        "Ann's data/ml-100k",
        "--port",
        "8123",
    ]

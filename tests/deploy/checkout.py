"""The project's own files, and the outside programs that deploying them takes."""

import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELEASE = "e2c062c"


def require(program):
    if not (path := shutil.which(program) or shutil.which(program, path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unpack_release(folder):
    """The first release's package, for PYTHONPATH. Raises if git's history does not have it."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "service"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / "service"

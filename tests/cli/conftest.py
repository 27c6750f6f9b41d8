import os

import pytest
from typer.testing import CliRunner

from tastemap.cli.main import app


@pytest.fixture
def run(database_url, monkeypatch, tmp_path):
    """A command, in this process and in a scratch folder. Gives what it printed."""
    for name in [name for name in os.environ if name.startswith("TASTEMAP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TASTEMAP_DATABASE_URL", database_url)
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, typed=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke

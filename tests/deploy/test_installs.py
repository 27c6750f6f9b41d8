"""Each way of installing gives a whole Tastemap. pip fetches the build backend and nothing else."""

import re
import shutil
import signal
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

import httpx
import orjson
import pytest
import sqlalchemy

from tastemap.store import schema
from tastemap.store.database import Database
from tests.deploy.checkout import ROOT, require, run
from tests.support.processes import environment, eventually, running

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def copy_project(folder, wanted=lambda name: True):
    """The files that git has or would take."""
    listed = run(require("git"), "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file() and wanted(Path(name)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)


def wheel(folder):
    """Built from only what the Dockerfile copies and .dockerignore lets through."""
    lines = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.M)
    copied = set(" ".join(lines).split())
    let_through = set(re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.M))
    copy_project(folder, lambda name: name.parts[0] in copied & let_through)
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder / "dist", folder)
    [built] = (folder / "dist").glob("*.whl")
    return built


def git_url(folder):
    copy_project(folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Everything")
    return f"git+{folder.as_uri()}"


def install(requirement, folder):
    """Into a new environment that borrows this one's dependencies. Gives its `tastemap`."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    run(*PIP, "--python", python, "install", "--no-deps", requirement)
    # Python does not read the .pth files of a folder added this way, so the checkout stays out.
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    imported = run(python, "-c", "import tastemap; print(tastemap.__file__)", cwd=folder)
    assert Path(imported.strip()).is_relative_to(packages)
    return folder / "bin/tastemap"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_demo_anywhere_and_leaves_the_users_data_alone(source, tmp_path):
    require("curl")
    command = install(source(tmp_path / "source"), tmp_path / "environment")
    shutil.rmtree(tmp_path / "source")
    for folder in (elsewhere := tmp_path / "elsewhere", temporary := tmp_path / "temporary"):
        folder.mkdir()
    (elsewhere / "tastemap.db").write_text("the user's own")
    env = environment(f"sqlite:///{elsewhere}/configured.db") | {"TMPDIR": str(temporary)}
    if source is git_url:  # the other common case: no database configured, and a key
        env |= {"TASTEMAP_DATABASE_URL": "", "TASTEMAP_API_KEY": "secret"}

    with running([command, "demo", "--port", 0], env, elsewhere) as demo:
        eventually(lambda: "curl " in demo.output() or demo.poll() is not None, seconds=300)
        assert demo.poll() is None, demo.output()
        curl_line = re.search(r"curl .*", demo.output())[0]
        similar = orjson.loads(run("sh", "-c", curl_line, env=env))
        assert similar["source"] == "model"
        assert len({item["title"] for item in similar["items"]}) == 10

        address = re.search(r"http://127\.0\.0\.1:\d+", curl_line)[0]
        with httpx.Client(base_url=address, timeout=120, follow_redirects=True) as client:
            for page in ("/docs", "/"):
                html = client.get(page).raise_for_status().text
                assets = re.findall(r'(?:src|href)="(static/[^"]+)"', html)
                assert assets, page
                for asset in assets:
                    assert client.get(asset).raise_for_status().content
        demo.send_signal(signal.SIGINT)
        demo.wait(120)
        assert "Traceback" not in demo.output()

    assert {file.name: file.read_text() for file in elsewhere.iterdir()} == {
        "tastemap.db": "the user's own"
    }
    assert list(temporary.iterdir()) == []


def test_alembic_upgrades_an_empty_database_from_the_checkout(database_url):
    run(sys.executable, "-m", "alembic", "upgrade", "head", cwd=ROOT, env=environment(database_url))
    with closing(Database(database_url)) as database, database.read() as connection:
        assert set(sqlalchemy.inspect(connection).get_table_names()) > set(schema.metadata.tables)
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    assert revision == schema.REVISION

"""No container runs here: the file is resolved by Compose, and its commands run as processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest
from psycopg import sql

from tastemap.config import Config
from tests.deploy.checkout import ROOT, require, run
from tests.support.postgres import Postgres, free_port
from tests.support.processes import eventually, running, wait_until_ready
from tests.support.tastes import group_of, planted_items, planted_ratings

SECRETS = {"TASTEMAP_API_KEY": "secret", "POSTGRES_PASSWORD": "p@ss/w:rd #1 %41?$HOME"}


@pytest.fixture
def compose(tmp_path):
    """`docker-compose config`, with .env.example filled in with the values given."""

    def resolve(values):
        text = (ROOT / ".env.example").read_text()
        for name, value in values.items():
            text = text.replace(f"\n{name}=\n", f"\n{name}='{value}'\n")
        (tmp_path / ".env").write_text(text)
        command = [require("docker-compose"), "--env-file", tmp_path / ".env", "config"]
        return subprocess.run(
            [*command, "--format", "json"],
            cwd=ROOT,
            env={"HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )

    return resolve


@pytest.fixture
def services(compose):
    done = compose(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_compose_refuses_to_start_without_a_secret(compose, name):
    done = compose(SECRETS | {name: ""})
    assert done.returncode
    assert name in done.stderr


def test_only_the_api_is_published_and_only_on_loopback(services):
    published = {
        name: [port["host_ip"] for port in service["ports"]]
        for name, service in services.items()
        if "ports" in service
    }
    assert published == {"api": ["127.0.0.1"]}


def test_services_start_in_order_on_a_database_that_outlives_them(services):
    def waits_for(name):
        return {other: how["condition"] for other, how in services[name]["depends_on"].items()}

    assert waits_for("migrate") == {"postgres": "service_healthy"}
    assert waits_for("api") == {"migrate": "service_completed_successfully"}
    assert waits_for("scheduler") == waits_for("api")
    assert [volume["type"] for volume in services["postgres"]["volumes"]] == ["volume"]


def test_every_setting_reaches_the_api(services):
    settings = {f"TASTEMAP_{name.upper()}" for name in Config.model_fields}
    assert settings <= services["api"]["environment"].keys()


def test_the_image_does_not_run_as_root():
    last_stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert int(re.findall(r"^USER (\d+)$", last_stage, re.MULTILINE)[-1]) > 0


def set_up_as_the_image_does(server, settings):
    password = sql.Literal(settings["POSTGRES_PASSWORD"])
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {settings['POSTGRES_DB']}")
        role = sql.Identifier(settings["POSTGRES_USER"])
        connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(role, password))
    server.stop()
    (server.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
    server.start()
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(server.url("postgres"), password="wrong")


def test_the_services_commands_do_the_main_job(services, postgres_installed, tmp_path):
    port = free_port()
    with Postgres(fsync="off") as postgres, ExitStack() as stack:
        set_up_as_the_image_does(postgres, services["postgres"]["environment"])

        def local(text):
            text = text.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port))
            return text.replace("@postgres/", f"@127.0.0.1:{postgres.port}/")

        def start(name):
            env = {key: local(value) for key, value in services[name]["environment"].items()}
            env |= {key: value for key, value in os.environ.items() if key.startswith("OPENBLAS")}
            command = map(local, services[name]["command"])
            return stack.enter_context(running(command, env | {"PATH": path}, tmp_path))

        def check_health(name):
            kind, *command = services[name]["healthcheck"]["test"]
            assert kind == "CMD"
            run(*map(local, command), env={"PATH": path, "PGPORT": str(postgres.port)})

        path = f"{Path(sys.executable).parent}:{postgres.binaries}"
        check_health("postgres")
        migration = start("migrate")
        assert migration.wait(120) == 0, migration.output()
        api, _ = start("api"), start("scheduler")
        client = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120))
        wait_until_ready(client, api)
        check_health("api")

        assert client.post("/v1/items", json=planted_items()).status_code == 401
        client.headers["authorization"] = f"Bearer {SECRETS['TASTEMAP_API_KEY']}"
        client.post("/v1/items", json=planted_items()).raise_for_status()
        client.post("/v1/ratings", json=planted_ratings()).raise_for_status()
        eventually(lambda: client.get("/v1/models/active").is_success, seconds=300)
        similar = client.get("/v1/items/horror-00/similar").json()
        assert similar["source"] == "model"
        assert [group_of(item["item_id"]) for item in similar["items"]] == [0] * 10
    assert list(tmp_path.glob("*.db")) == []

"""Databases that hold the planted tastes and model 1, with no server on them yet."""

import pytest

from tests.support.postgres import Postgres
from tests.support.site import open_site
from tests.support.tastes import plant


@pytest.fixture(autouse=True)
def one_blas_thread(monkeypatch):
    """For the processes that tests start: on a busy machine, more would only spin."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


def planted_in(database_url):
    with open_site(database_url) as site:
        plant(site)
    return database_url


@pytest.fixture
def either_url(database_url):
    return planted_in(database_url)


@pytest.fixture
def sqlite_url(tmp_path):
    return planted_in(f"sqlite:///{tmp_path}/tastemap.db")


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    yield planted_in(url)
    postgres.drop_database(url)


@pytest.fixture
def own_postgres(postgres_installed):
    """A server that the test may stop, with the planted database at `.planted_url`."""
    with Postgres() as server:
        server.planted_url = planted_in(server.new_database())
        yield server

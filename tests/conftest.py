"""Whatever asks for a database runs twice: on SQLite and on a throwaway PostgreSQL."""

import os
from contextlib import contextmanager

import pytest
from hypothesis import settings

from tastemap.store.database import open_database
from tests.support.postgres import NOT_INSTALLED, Postgres, find_binaries
from tests.support.shop import open_shop
from tests.support.site import open_site
from tests.support.tastes import plant

DATABASES = ["sqlite", "postgresql"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    """Never the developer's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def postgres_installed():
    if not find_binaries():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NOT_INSTALLED)


@pytest.fixture(scope="session")
def postgres(postgres_installed):
    with Postgres(fsync="off") as server:
        yield server


@contextmanager
def empty_database(request, tmp_path_factory):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('sqlite')}/tastemap.db"
    else:
        server = request.getfixturevalue("postgres")
        url = server.new_database()
        yield url
        server.drop_database(url)


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path_factory):
    with empty_database(request, tmp_path_factory) as url:
        yield url


@pytest.fixture
def database(database_url):
    opened = open_database(database_url)
    yield opened
    opened.close()


@pytest.fixture
def site(database_url):
    """Empty."""
    with open_site(database_url) as opened:
        yield opened


@pytest.fixture
def keyed(database_url):
    """Empty, and behind keys. The read key may see the attribute `shelf`."""
    keys = {"api_key": "secret", "read_key": "public", "public_attributes": ("shelf",)}
    with open_site(database_url, **keys) as opened:
        yield opened


@pytest.fixture
def planted(site):
    """With the planted tastes and a model."""
    plant(site)
    return site


@pytest.fixture(scope="session", params=DATABASES)
def unchanging(request, tmp_path_factory):
    """Like `planted`, but shared and behind keys: for tests that write nothing."""
    with (
        empty_database(request, tmp_path_factory) as url,
        open_site(url, api_key="secret", read_key="public") as opened,
    ):
        plant(opened)
        yield opened


@pytest.fixture(scope="session", params=DATABASES)
def shop(request, tmp_path_factory):
    """The simulated shop, shared and behind keys: for tests that write only about new people."""
    keys = {"api_key": "secret", "read_key": "public", "public_attributes": ("price",)}
    with empty_database(request, tmp_path_factory) as url, open_site(url, **keys) as opened:
        open_shop(opened)
        yield opened

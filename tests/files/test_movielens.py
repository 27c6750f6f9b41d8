import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tastemap.errors import InputError, UnavailableError
from tastemap.files.movielens import open_movielens
from tests.files.reading import changes_of, rows_of
from tests.shared_data import shared_data

LAYOUTS = {
    "tabs": {
        "u.data": "7\t1\t4\t1711377000\n",
        "u.item": "1|Été, L' (1990)|01-Jan-1991||link|0|1|0|0|0|1" + "|0" * 13 + "\n",
        "u1.base": "not read",
    },
    "colons": {
        "ratings.dat": "7::1::4::1711377000\n",
        "movies.dat": "1::Été, L' (1990)::Action|Comedy\n",
    },
    "commas": {
        "ratings.csv": "userId,movieId,rating,timestamp\n7,1,4.0,1711377000\n",
        "movies.csv": 'movieId,title,genres\n1,"Été, L\' (1990)",Action|Comedy\n',
    },
}


def archive(layout):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as packed:
        for name, text in LAYOUTS[layout].items():
            packed.writestr(f"ml/{name}", text.encode("utf-8" if layout == "commas" else "latin-1"))
    return content.getvalue()


def assert_is_the_tiny_set(data):
    assert rows_of(data.ratings) == [("7", "1", 4, "2024-03-25T14:30:00")]
    assert changes_of(data.items) == [
        {"item_id": "1", "title": "Été, L' (1990)", "year": 1990, "genres": ["Action", "Comedy"]}
    ]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `server.body`, less the last `server.withheld` bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.body)))
            self.end_headers()
            self.wfile.write(server.body[: len(server.body) - server.withheld])

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(paths=[], status=200, body=archive("tabs"), withheld=0)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("path", ["ml.zip", "ml", "."])
def test_every_layout_is_read_from_a_zip_or_a_folder(tmp_path, layout, path):
    (tmp_path / "ml.zip").write_bytes(archive(layout))
    with zipfile.ZipFile(tmp_path / "ml.zip") as packed:
        packed.extractall(tmp_path)
    with open_movielens(str(tmp_path / path)) as data:
        assert_is_the_tiny_set(data)


@pytest.mark.parametrize(
    ("name", "ratings", "films"),
    [
        ("ml-100k", 100_000, 1682),
        ("ml-1m-excerpt", 80_496, 3883),
        ("ml-latest-small", 100_004, 9125),
    ],
)
def test_the_published_sets_are_read_whole(name, ratings, films):
    with open_movielens(str(shared_data(name))) as data:
        changes = changes_of(data.items)
        assert (len(data.ratings), len(changes)) == (ratings, films)
    assert (changes[0]["title"], changes[0]["year"]) == ("Toy Story (1995)", 1995)
    assert {"Animation", "Comedy"} < set(changes[0]["genres"])


def test_a_set_is_downloaded_once_with_progress(server):
    shares = []
    for _ in range(2):
        with open_movielens("100k", lambda _, share: shares.append(share), server.url) as data:
            assert_is_the_tiny_set(data)
    assert server.paths == ["/ml-100k.zip"]
    assert shares[-1] == 1


@pytest.mark.parametrize("fault", [{"status": 404}, {"withheld": 9}, {"body": b"<h1>Log in"}])
def test_a_failed_download_leaves_nothing_in_the_cache(server, tmp_path, fault):
    vars(server).update(fault)
    with (
        pytest.raises(UnavailableError, match="pass the path of the zip"),
        open_movielens("small", base_url=server.url),
    ):
        pass
    assert list((tmp_path / "tastemap").iterdir()) == []


@pytest.mark.parametrize("setting", [("SSL_CERT_FILE", "no-such.pem"), ("SSL_CERT_FILE", __file__)])
def test_a_download_that_cannot_start_says_how_to_pass_a_zip(server, monkeypatch, setting):
    monkeypatch.setenv(*setting)
    with (
        pytest.raises(UnavailableError, match=r"tastemap import movielens ml-100k\.zip"),
        open_movielens("100k", base_url=server.url),
    ):
        pass


@pytest.mark.parametrize(("name", "message"), [("2m", "one of 100k"), (".", "u.data with u.item")])
def test_anything_else_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message), open_movielens(str(tmp_path / name)):
        pass

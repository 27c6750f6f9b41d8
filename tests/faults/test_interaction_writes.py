"""Interactions, undo and copy land whole or not at all, whatever dies meanwhile."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.faults.load import query
from tests.faults.servers import serving
from tests.faults.stalls import spinning, stalling, wait_for_long_write
from tests.support.processes import COMMAND, environment, eventually, running, tastemap

TABLES = ("interactions", "histories", "anonymous", "users", "items", "imports")
ORDER = [
    {"user_id": "held", "item_id": f"horror-0{n}", "type": "purchase", "order_id": "1"}
    for n in range(3)
]


def sizes(url):
    return {table: query(url, f"SELECT count(*) FROM {table}")[0][0] for table in TABLES}


def orders_file(folder):
    lines = (f"{n // 3},{n // 3 % 50 or ''},new-{n % 40}\n" for n in range(900))
    (path := folder / "orders.csv").write_text("order,customer,sku\n" + "".join(lines))
    return path


def kill_at(url, event, arguments, folder, source_url=None):
    """Runs a command until `event` happens in the database at `url`."""
    env = environment(source_url or url) | {"TMPDIR": str(folder)}
    on_sqlite = url.startswith("sqlite")
    hold = spinning if on_sqlite else stalling
    with hold(url, event) as stall, running([*COMMAND, *arguments], env) as process:
        wait_for_long_write(url) if on_sqlite else stall.wait()
        process.kill()


def test_a_killed_import_or_undo_changes_nothing_and_can_be_run_again(either_url, tmp_path):
    command, empty = ["import", "interactions", orders_file(tmp_path)], sizes(either_url)
    kill_at(either_url, "INSERT ON histories", command, tmp_path)
    assert sizes(either_url) == empty
    tastemap(either_url, *command)
    assert (whole := sizes(either_url))["interactions"] == 900
    kill_at(either_url, "UPDATE ON imports", ["import", "undo"], tmp_path)
    assert sizes(either_url) == whole
    tastemap(either_url, "import", "undo")
    assert sizes(either_url) == empty | {"items": whole["items"], "imports": 1}


def test_a_killed_copy_leaves_the_target_empty_and_can_be_run_again(sqlite_url, postgres, tmp_path):
    tastemap(target := postgres.new_database(), "migrate")
    kill_at(target, "INSERT ON user_vectors", ["copy", target], tmp_path, sqlite_url)
    assert not any(sizes(target).values())
    tastemap(sqlite_url, "copy", target)
    assert sizes(target) == sizes(sqlite_url)


def test_a_batch_cut_off_by_a_killed_server_is_stored_once_on_retry(postgres_url):
    with serving(postgres_url, "--no-scheduler") as server, ThreadPoolExecutor() as threads:
        with stalling(postgres_url, "INSERT ON histories") as stall:
            write = threads.submit(server.post, "/v1/interactions", json=ORDER)
            stall.process().kill()
        assert isinstance(write.exception(), httpx.TransportError)
    assert sizes(postgres_url)["interactions"] == 0
    with serving(postgres_url, "--no-scheduler") as server:
        assert [server.send_json("/v1/interactions", ORDER)["added"] for _ in range(2)] == [3, 0]


def test_a_restart_of_the_database_keeps_what_was_acknowledged_and_no_half(own_postgres):
    url, later = own_postgres.planted_url, [row | {"order_id": "2"} for row in ORDER]
    with serving(url, "--no-scheduler") as server, ThreadPoolExecutor() as threads:
        server.send_json("/v1/interactions", ORDER)
        listed = server.ids("/v1/users/held/recommendations")
        with stalling(url, "INSERT ON histories") as stall:
            write = threads.submit(server.post, "/v1/interactions", json=later)
            stall.wait()
            own_postgres.stop()
        assert write.result().status_code == 503
        own_postgres.start()
        eventually(lambda: server.get("/readyz").is_success)
        assert server.read("/v1/users/held/interactions")["total"] == 3
        assert server.ids("/v1/users/held/recommendations") == listed
        assert server.send_json("/v1/interactions", ORDER + later)["added"] == 3

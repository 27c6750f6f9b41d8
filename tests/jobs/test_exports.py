import tracemalloc
from datetime import UTC, datetime

from tastemap.config import Config
from tastemap.engine.posted import posted_ratings
from tastemap.jobs.list_exports import export_recommendations
from tastemap.jobs.training import train
from tastemap.progress import no_progress
from tastemap.ranking.lists import ListQuery
from tastemap.store.database import open_database
from tastemap.store.rating_writes import write_ratings
from tests.support.tastes import planted_ratings

USERS, ITEMS = 135_000, 1_000


def test_lists_for_135_000_users_need_no_table_of_users_by_items(tmp_path):
    database, now = open_database(f"sqlite:///{tmp_path}/t.db"), datetime.now(UTC)
    write_ratings(database, posted_ratings(planted_ratings(100), now))
    train(database, Config.model_construct(), {})
    rows = [{"user_id": f"x{n}", "item_id": str(n % ITEMS)} for n in range(USERS - 100)]
    write_ratings(database, posted_ratings(rows, now))

    tracemalloc.start()
    written = export_recommendations(
        database, tmp_path / "lists.parquet", ListQuery(2), no_progress
    )
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert written == 2 * USERS
    assert peak_bytes < USERS * ITEMS * 4 / 10

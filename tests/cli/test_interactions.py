"""Files of interactions, from the command to the lists."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.cli.test_imports import write
from tests.shared_data import shared_data

INPUTS = Path(__file__).parents[1] / "inputs"
HEADER = "order,customer,sku,quantity,date\n"
JANUARY = "1,ann,mug,2,2024-01-05\n1,ann,mug,2,2024-01-05\n2,,pot,1,2024-01-06\n"
FEBRUARY = "3,ann,mug,-1,2024-02-01\n4,bob,pot,1,2024-02-02\n"
MARCH = "5,ann,mug,2,2024-03-01\n"


def exported(run):
    run("export", "interactions", "--output", "out.csv")
    with Path("out.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_second_import_or_an_overlapping_export_adds_nothing_twice(run):
    early = write("early.csv", HEADER + JANUARY + FEBRUARY)
    assert "5 interactions: 5 new" in run("import", "interactions", early)
    assert "5 interactions: 0 new" in run("import", "interactions", early)
    late = write("late.csv", HEADER + MARCH + FEBRUARY)
    assert "3 interactions: 1 new" in run("import", "interactions", late)
    assert "8 interactions: 0 new" in run("import", "interactions", early, late)
    assert sorted(
        (row["order_id"], row["type"], float(row["quantity"])) for row in exported(run)
    ) == [
        *[("1", "purchase", 2)] * 2,
        ("2", "purchase", 1),
        ("3", "return", 1),
        ("4", "purchase", 1),
        ("5", "purchase", 2),
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_an_export_imports_as_what_is_stored_already(run, site, suffix):
    run("import", "interactions", write("orders.csv", HEADER + JANUARY + FEBRUARY))
    site.act("=cy", "view", "mug", "pot")
    site.act("ann", "purchase", "pot", order_id="9", value=4.5)
    site.act(None, "cart", "pot", visitor_id="v1", event_id="e1")
    run("export", "interactions", "--output", f"all.{suffix}")
    assert "9 interactions: 0 new" in run("import", "interactions", f"all.{suffix}")


def test_an_old_file_does_not_bring_back_someone_erased(run, site):
    orders = write("orders.csv", HEADER + JANUARY + FEBRUARY)
    run("import", "interactions", orders)
    site.delete("/v1/users/ann")
    assert "Left out 3" in run("import", "interactions", orders)
    assert {row["user_id"] for row in exported(run)} == {"", "bob"}
    later = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
    run("import", "interactions", write("new.csv", f"{HEADER}6,ann,pot,1,{later}\n"))
    assert site.ids("/v1/users/ann/interactions") == ["pot"]


def test_the_most_disliked_item_is_not_popular(run, site):
    run("import", "interactions", INPUTS / "like-dislike.csv")
    site.read("/readyz")
    assert site.ids("/v1/popular") == ["10", "11"]


def test_a_real_shops_export_goes_in_once_and_comes_out_again(run):
    path = shared_data("online-retail") / "online-retail.csv.gz"
    run("import", "interactions", path)
    rows = exported(run)
    own = [row for row in rows if (row["user_id"], row["item_id"]) == ("17450", "22470")]
    signs = {"purchase": 1, "return": -1}
    assert sum(signs[row["type"]] * float(row["quantity"]) for row in own) == 4272
    assert sum(not row["user_id"] for row in rows) > len(rows) / 5
    assert ": 0 new, with 0 new users and 0 new items" in run("import", "interactions", path)
    run("import", "undo")
    assert exported(run) == []

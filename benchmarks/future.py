"""What comes next, by plain `import` and `train`: each user's last item, and a shop's orders."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy.sparse import csr_array

from benchmarks.data import imported, scratch
from benchmarks.harness import data_set, evaluated, heading, report, timed

LENGTH = 10
TARGETS = {  # floor and aim for HR, and the same for NDCG
    "beauty-next": ((0.105, 0.118), (0.065, 0.073)),
    "beauty-next, strict": ((0.092, 0.102), (0.057, 0.062)),
    "ml-100k": ((0.220, 0.255), (0.112, 0.135)),
    "yelp-next": ((0.052, 0.057), (0.027, 0.030)),
}
SHOP_CUT = datetime.fromisoformat("2011-11-10")
SHOP_TASKS = {  # `evaluate`'s names for the list and its baseline, and NDCG's floor and aim
    "new items": ("model", "recent", 0.135, 0.155),
    "any items": ("next_basket", "most_bought", 0.375, 0.400),
    "together": ("together", "same_order", 0.198, 0.220),
}


def main() -> None:
    for task in TARGETS:
        next_item(task)
    shop()


def in_order(name: str) -> pa.Table:
    """By user and time, with ties in the order of the file. Values are dropped."""
    folder, columns = data_set(name), ["user_id", "item_id", "timestamp"]
    if name == "ml-100k":
        names = csv.ReadOptions(column_names=["user_id", "item_id", "rating", "timestamp"])
        rows = csv.read_csv(folder / "u.data", names, csv.ParseOptions(delimiter="\t"))
    else:
        rows = pa.concat_tables(csv.read_csv(folder / f"{n}.csv.gz") for n in ("train", "test"))
    return rows.select(columns).sort_by([("user_id", "ascending"), ("timestamp", "ascending")])


def next_item(task: str) -> None:
    """If strict, the last item but one is left out of the fit too, and only known live."""
    heading(f"The next item on {task}")
    name, _, strict = task.partition(", ")
    rows = in_order(name)
    users = rows["user_id"].to_numpy()
    from_end = np.searchsorted(users, users, "right") - np.arange(len(users))
    fitted, wanted = from_end > (2 if strict else 1), rows.filter(from_end == 1)
    with scratch() as folder:
        with imported("ratings", written(folder, rows.filter(fitted))) as (url, _):
            timed(url, "train")
            if strict:
                timed(url, "import", "ratings", written(folder, rows.filter(from_end == 2)))
            timed(url, "export", "recommendations", "--limit", LENGTH, "-o", folder / "lists.csv")
        found = csv.read_csv(folder / "lists.csv").join(
            wanted, ["user_id", "item_id"], join_type="inner"
        )
    ours = hit_rate_and_ndcg(found["rank"].to_numpy(), len(wanted))
    simple = hit_rate_and_ndcg(ranks_by_last_item(rows, from_end, fitted), len(wanted))
    for metric, own, baseline, (floor, aim) in zip(
        ("HR", "NDCG"), ours, simple, TARGETS[task], strict=True
    ):
        report(f"{metric}@10, what most often followed their last item", baseline)
        report(f"{metric}@10, Tastemap", own, at_least=floor, aim=aim)


def ranks_by_last_item(rows: pa.Table, from_end: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Of each user's wanted item. Popularity breaks ties, and their earlier items are left out."""
    users, items = rows["user_id"].to_numpy(), rows["item_id"].to_numpy()
    later, size = np.flatnonzero(fitted[1:] & (users[1:] == users[:-1])) + 1, items.max() + 1
    follows = csr_array((np.ones(len(later)), (items[later - 1], items[later])), (size, size))
    popularity = np.bincount(items[fitted], minlength=size) / len(items)
    ranks = []
    for row in np.flatnonzero(from_end == 1):
        scores = follows[items[row - 1]].toarray() + popularity
        scores[items[users.searchsorted(users[row]) : row]] = -1
        ranks.append(np.count_nonzero(scores >= scores[items[row]]))
    return np.array(ranks)


def hit_rate_and_ndcg(ranks: np.ndarray, n_users: int) -> tuple[float, float]:
    hits = ranks[ranks <= LENGTH]
    return len(hits) / n_users, float((1 / np.log2(hits + 1)).sum() / n_users)


def shop() -> None:
    heading(f"Online Retail from {SHOP_CUT:%Y-%m-%d} on: NDCG@10")
    text = csv.ConvertOptions(column_types={"InvoiceNo": pa.string(), "CustomerID": pa.string()})
    lines = csv.read_csv(data_set("online-retail") / "online-retail.csv.gz", convert_options=text)
    later = pc.field("InvoiceDate") >= SHOP_CUT
    with (
        scratch() as folder,
        imported("interactions", written(folder, lines.filter(~later))) as (url, _),
    ):
        report("`tastemap train`", timed(url, "train").seconds, "s")
        purchases = lines.filter(later & (pc.field("Quantity") > 0))
        scores = evaluated(url, written(folder, purchases), LENGTH)
    for task, (own, baseline, floor, aim) in SHOP_TASKS.items():
        report(f"{task}, the baseline `{baseline}`", scores[baseline]["ndcg"])
        report(f"{task}, Tastemap", scores[own]["ndcg"], at_least=floor, aim=aim)


def written(folder: Path, rows: pa.Table) -> Path:
    csv.write_csv(rows, path := folder / "rows.csv")
    return path


if __name__ == "__main__":
    main()

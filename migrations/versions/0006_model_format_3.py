"""Model format 3: personal scores come from signals and a network that weighs them."""

from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

PART_BYTES = 2**21
KEPT_SETTINGS = ("recipe", "dimensions", "clusters", "probes", "seed", "scale")
# Format 3's sizes, and the places of the inputs that format 2's three terms become.
N_SIGNALS, N_FACTS, WIDTH = 26, 5, 41
ITEM_WEIGHTS, LOW_RANK, PRIOR_FACT = 0, 22, 2
KNEE = 1e6  # far above any signal, so that none is squashed
TYPICAL_LOGIT = 3  # of a history's best item, so that scores spread as those of a new model do

Arrays = dict[str, np.ndarray]


def upgrade() -> None:
    op.execute("ALTER TABLE models DROP COLUMN settings_ratings")
    connection = op.get_bind()
    models = sa.Table("models", sa.MetaData(), autoload_with=connection)
    arrays = sa.Table("model_arrays", sa.MetaData(), autoload_with=connection)
    stored = sa.select(models.c.model_id, models.c.settings).where(models.c.format == 2)
    for model_id, settings in connection.execute(stored).all():
        if settings["recipe"] == "auto":  # the classic recipe's scores follow from its vectors
            try:
                write(arrays, model_id, as_ranker(read(arrays, model_id)))
            except LookupError, ValueError:  # damaged: it stays as it is, and is refused
                continue
        own = arrays.c.model_id == model_id
        connection.execute(sa.delete(arrays).where(own, arrays.c.name.like("scorer.%")))
        kept = {name: settings[name] for name in KEPT_SETTINGS}
        update = sa.update(models).where(models.c.model_id == model_id)
        connection.execute(update.values(format=3, settings=kept))


def as_ranker(old: Arrays) -> Arrays:
    """The same sum of item weights, a low-rank term and a prior, as a linear network."""
    factors, head, scales = old["factors"], old["head"], old["shortlist_scales"]
    n_items, rated = len(factors), np.flatnonzero(old["counts"])
    if len(head):  # only these items had the term, and its later directions faded
        unfaded = factors[head] * scales[head, None]
        fade = (old["head_factors"].T * unfaded).sum(axis=0) / (
            np.square(unfaded).sum(axis=0) + 1e-30
        )
        factors, scales = (
            factors * np.sqrt(fade.clip(0)),
            scales * np.isin(np.arange(n_items), head),
        )
    strongest = np.argsort(-np.abs(old["weights"]), axis=1)
    targets, weights = (
        np.take_along_axis(old[n], strongest, 1)[None] for n in ("targets", "weights")
    )
    facts = np.zeros((n_items, N_FACTS))
    facts[:, PRIOR_FACT] = old["tie_break"] + (old["prior"] if len(old["prior"]) else 0)
    gain = TYPICAL_LOGIT / (np.abs(weights[0, rated, 0]).mean() or 1)
    linear = np.zeros(WIDTH)
    linear[[ITEM_WEIGHTS, LOW_RANK, N_SIGNALS + PRIOR_FACT]] = gain * KNEE, gain * KNEE, gain

    steps = np.abs(factors).max(axis=1, initial=0) / 127 + 1e-12
    numbers: dict[str, Any] = {
        "signals.weights": weights,
        "signals.scales": np.stack([steps, scales * steps, np.zeros(n_items)], axis=1),
        "signals.gains": np.zeros(factors.shape[1]),
        "signals.facts": facts,
        "signals.lifts": np.ones(n_items),
        "knees": np.full(N_SIGNALS, KNEE),
    }
    for name in ("new", "again"):
        network = {"linear": linear, "inner": np.zeros((WIDTH, 0)), "offset": [-TYPICAL_LOGIT]}
        numbers |= {
            f"{name}.{part}": v for part, v in (network | {"biases": [], "outer": []}).items()
        }
    whole: dict[str, Any] = {
        "signals.targets": targets,
        "signals.popular": rated[np.argsort(-old["popularity"][rated], kind="stable")],
        "signals.most_rows": [10_000],
        "signals.most_links": [2_000_000],
    }
    in_bytes = {
        "signals.vectors": np.rint(factors / steps[:, None]),
        "signals.sequence": np.zeros((n_items, 0)),
    }
    return {
        f"ranker.{name}": np.asarray(values, dtype)
        for arrays, dtype in [(numbers, "f4"), (whole, "i4"), (in_bytes, "i1")]
        for name, values in arrays.items()
    }


def read(table: sa.Table, model_id: int) -> Arrays:
    wanted = table.c.name.like("scorer.%") | table.c.name.in_(["counts", "popularity"])
    query = sa.select(table).where(table.c.model_id == model_id, wanted).order_by(table.c.part)
    parts: dict[str, list[Any]] = {}
    for row in op.get_bind().execute(query):
        parts.setdefault(row.name.removeprefix("scorer."), []).append(row)
    return {
        name: np.frombuffer(b"".join(row.data for row in rows), rows[0].dtype).reshape(
            rows[0].shape
        )
        for name, rows in parts.items()
    }


def write(table: sa.Table, model_id: int, arrays: Arrays) -> None:
    for name, array in arrays.items():
        data = array.tobytes()
        about = {"model_id": model_id, "name": name, "dtype": array.dtype.str, "shape": array.shape}
        for part, start in enumerate(range(0, max(len(data), 1), PART_BYTES)):
            row = about | {"part": part, "data": data[start : start + PART_BYTES]}
            op.get_bind().execute(sa.insert(table), row)

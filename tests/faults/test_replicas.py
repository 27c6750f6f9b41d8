import json
from contextlib import ExitStack
from datetime import datetime

from tests.faults.load import SIMILAR, ids, query, under_load
from tests.faults.servers import served_model, serving
from tests.support.processes import COMMAND, environment, eventually, running


def logged(process, message):
    lines = process.output().splitlines()
    return [json.loads(line) for line in lines if f'"message":"{message}"' in line]


def test_two_replicas_and_two_schedulers_agree_and_fit_once_a_tick(postgres_url):
    every_minute = environment(postgres_url, retrain_cron="* * * * *")
    with (
        serving(postgres_url, "--no-scheduler") as one,
        serving(postgres_url, "--no-scheduler") as other,
    ):
        with under_load(one, postgres_url), ExitStack() as stack:
            schedulers = [
                stack.enter_context(running([*COMMAND, "scheduler"], every_minute)) for _ in "ab"
            ]
            starts = [eventually(lambda s=s: logged(s, "scheduler started")) for s in schedulers]
            shared_tick = max(datetime.fromisoformat(start["next_run_at"]) for [start] in starts)
            fitted = "SELECT model_id FROM trainings WHERE tick >= :tick AND state = 'succeeded'"
            eventually(lambda: query(postgres_url, fitted, tick=shared_tick), seconds=300)

        trainings = query(
            postgres_url, "SELECT tick, state FROM trainings WHERE trigger <> 'command'"
        )
        minutes = [tick.replace(second=0, microsecond=0) for tick, _ in trainings]
        assert len(set(minutes)) == len(minutes)
        [(newest,)] = query(postgres_url, "SELECT max(model_id) FROM models")
        assert newest == 1 + sum(state == "succeeded" for _, state in trainings)

        eventually(lambda: served_model(one) == served_model(other) == newest)
        assert one.get(SIMILAR).json() == other.get(SIMILAR).json()

        hidden = ids(one.get(SIMILAR).json())[0]
        one.patch(f"/v1/items/{hidden}", json={"hidden": True}).raise_for_status()
        other.post("/v1/items", json=[{"item_id": "new", "title": "New"}]).raise_for_status()
        eventually(lambda: hidden not in ids(other.get(SIMILAR).json()))
        eventually(lambda: one.get("/v1/items/new").is_success)
        assert one.get("/v1/items?limit=100").json() == other.get("/v1/items?limit=100").json()

        personal = "/v1/users/u1/recommendations"
        rated = ids(other.get(personal).json())[0]
        one.post("/v1/ratings", json=[{"user_id": "u1", "item_id": rated}]).raise_for_status()
        fresh = other.get(personal).json()
        assert rated not in ids(fresh)
        assert one.get(personal).json() == fresh

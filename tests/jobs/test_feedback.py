"""Learning from clicks, from the logs to the lists, by hand and on schedule."""

import json
import subprocess
import sys
from datetime import UTC, datetime

from tastemap.jobs.feedback import learn_from_clicks
from tastemap.jobs.scheduler import Scheduler
from tests.support.clicks import (
    browse,
    click,
    conversion,
    counts,
    ids,
    roll_up_everything,
    send,
    show,
    start_experiment,
    stored_rows,
)
from tests.support.processes import eventually, tastemap

VISITS = 400


def odd_items_appeal(shown, place):
    return (0.1 + 0.6 * (int(ids(shown)[place][-1]) % 2)) / (place + 1) ** 0.5


def learn(site):
    learn_from_clicks(site.database, datetime.now(UTC))
    return site.read("/v1/reranker")


def test_clicks_teach_an_order_that_earns_more_until_it_does_harm(planted):
    untracked = planted.read("/v1/users/u0/recommendations")
    before = browse(planted, VISITS, odd_items_appeal)
    assert learn(planted)["active"]
    assert show(planted)["reranked"] and ids(show(planted)) != ids(untracked)
    assert ids(show(planted, rerank=False)) == ids(untracked)
    assert planted.read("/v1/users/u0/recommendations") == untracked
    pages = [ids(show(planted, limit=20, offset=offset)) for offset in (0, 20, 40, 60)]
    assert [id_ for page in pages for id_ in page] == ids(show(planted, limit=100))

    planted.train(dimensions=4)  # the reranker outlives its model
    assert browse(planted, VISITS, odd_items_appeal, seed=1) > before * 1.1
    assert learn(planted)["active"]

    experiment = start_experiment(planted, {"rerank": False}, {"rerank": True})
    split = {(s["variant"], s["reranked"]) for s in (show(planted, f"u{n}") for n in range(20))}
    assert split == {("a", False), ("b", True)}
    planted.send_json(f"{experiment}/promote", {"variant": "a"})
    assert not show(planted)["reranked"]


def test_a_reranker_that_the_models_order_beats_is_switched_off(planted):
    browse(planted, VISITS, odd_items_appeal)
    assert learn(planted)["active"]
    roll_up_everything(planted)
    browse(planted, 280, odd_items_appeal, rerank=False)
    # Only the later lists show the reversal, so no new reranker can have learned it.
    browse(planted, 120, lambda shown, place: ids(shown)[place][-1] in "02468", rerank=False)
    status = learn(planted)
    assert status["message"].startswith("Switched off") and not status["active"]
    assert not show(planted)["reranked"]


def test_it_stays_off_with_few_clicks_or_with_nothing_to_learn(planted):
    send(planted, click(show(planted)))
    status = learn(planted)
    assert status["message"].startswith("Nothing was fitted") and not status["active"]
    browse(planted, VISITS, lambda _, place: 0.5 / (place + 1) ** 0.5)
    status = learn(planted)
    assert status["gains"].keys() == {"logistic", "network"} and not status["active"]
    assert learn(planted) == status  # no new event, no new check


def test_a_pattern_that_later_lists_do_not_bear_out_is_not_switched_on(planted):
    browse(planted, 280, odd_items_appeal)
    browse(planted, 120, lambda _, place: 0.4 / (place + 1) ** 0.5, seed=1)
    status = learn(planted)
    assert status["gains"] and not status["active"]


def test_a_tick_learns_and_rolls_up_even_when_no_rating_has_changed(planted):
    def tick(**settings):
        config = planted.config.model_copy(update=settings)
        scheduler = Scheduler(planted.database, config, datetime.now(UTC))
        scheduler.queue_due_fits(scheduler.next_tick)
        scheduler.start_queued_fit()
        return scheduler

    browse(planted, VISITS, odd_items_appeal, diversity=0.2)
    totals = counts(planted)
    for settings, done in [
        ({}, lambda: planted.read("/v1/reranker")["active"]),
        ({"keep_logs_days": 1e-9}, lambda: not stored_rows(planted)["lists"]),
    ]:
        scheduler = tick(**settings)
        eventually(done)
        scheduler.stop_child()
    assert counts(planted) == totals
    assert len(planted.read("/v1/models")["models"]) == 1


def test_the_commands_report_and_roll_up(planted):
    url = planted.config.database_url
    send(planted, conversion(show(planted, placement="\x1b[2Jhome"), value=2.5))
    assert "Rolled up 1 old" in tastemap(url, "learn", keep_logs_days=1e-9).stdout
    printed = json.loads(tastemap(url, "engagement", "--by", "position", "--json").stdout)
    assert printed == planted.read("/v1/engagement", by="position")
    table = tastemap(url, "engagement", "--since", "2020-01-01").stdout
    assert "10.00% (1.79% to 40.42%)" in table and "\x1b" not in table


def test_a_worker_never_loads_scikit_learn():
    check = "import sys, tastemap.api.app; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0

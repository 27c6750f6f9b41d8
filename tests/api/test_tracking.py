"""Lists with a placement, the engagement report, roll-ups and erasure."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tastemap import limits
from tastemap.api.schemas import ItemList
from tastemap.store import engagement
from tests.support.clicks import (
    BREAKDOWNS,
    READ_KEY,
    browse,
    click,
    conversion,
    counts,
    roll_up_everything,
    send,
    show,
    start_experiment,
    stored_rows,
)
from tests.support.site import open_site
from tests.support.tastes import planted_items

LISTS = [
    ("/v1/items/horror-01/similar", None),
    ("/v1/users/u0/recommendations", None),
    ("/v1/users/u0/recommendations?diversity=0.5&explain=true", None),
    ("/v1/users/u0/recommendations?method=neighbours&limit=3", None),
    ("/v1/recommendations", {"ratings": [{"item_id": "horror-01"}]}),
    ("/v1/recommendations", {"user_ids": ["u0", "u1"]}),
    ("/v1/popular", None),
    ("/v1/trending", None),
]


def reports(site):
    return [site.read("/v1/engagement", by=by) for by in BREAKDOWNS]


def test_a_placement_records_any_list_unchanged_and_is_never_cached(planted):
    shown = 0
    for path, body in LISTS:
        method, tracked_path = "POST" if body else "GET", f"{path}{'?&'['?' in path]}placement=p"
        plain = planted.request(method, path, json=body).json()
        tracked = planted.request(method, tracked_path, json=body, headers={"if-none-match": "*"})
        assert tracked.headers["cache-control"] == "no-store" and "etag" not in tracked.headers
        assert ItemList(**tracked.json()).list_id and plain["list_id"] is None
        assert tracked.json()["items"] == plain["items"]
        shown += len(plain["items"])
        assert counts(planted) == {"p": (shown, 0, 0, 0)}


def test_concurrent_lists_are_each_recorded_under_an_id_of_their_own(planted):
    with ThreadPoolExecutor(8) as pool:
        shown = list(pool.map(lambda user: show(planted, f"u{user}"), range(100)))
    assert len({each["list_id"][-32:] for each in shown}) == 100
    assert send(planted, *map(click, shown))["clicks"] == 100
    assert counts(planted) == {"home": (1000, 100, 0, 0)}


def test_a_list_that_cannot_be_recorded_gets_no_id(planted):
    with planted.database.write() as connection:
        connection.exec_driver_sql("ALTER TABLE lists RENAME TO gone")
    assert planted.get("/v1/popular?placement=home").json().get("list_id") is None
    assert planted.get("/v1/popular").is_success


def test_tracking_goes_on_after_the_database_drops_its_connections(postgres):
    with open_site(postgres.new_database()) as site:
        site.rate("someone", {"film": 5})
        show(site)
        with site.database.read() as connection:
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND query ~ '^\\s*INSERT INTO lists'"
            ).one()
        show(site)
        assert counts(site) == {"home": (2, 0, 0, 0)}


def test_the_report_breaks_down_by_placement_model_position_and_day(planted):
    first, second_page = show(planted, limit=2), show(planted, limit=2, offset=2)
    planted.train(dimensions=4)
    other = show(planted, placement="email, é/😀", limit=1)
    send(planted, click(first), conversion(second_page, 1, value=7.5), click(other))

    assert counts(planted) == {"email, é/😀": (1, 1, 0, 0), "home": (4, 2, 1, 7.5)}
    assert counts(planted, "model") == {1: (4, 2, 1, 7.5), 2: (1, 1, 0, 0)}
    assert counts(planted, "variant") == {None: (5, 3, 1, 7.5)}
    positions = {1: (1, 1, 0, 0), 2: (1, 0, 0, 0), 3: (1, 0, 0, 0), 4: (1, 1, 1, 7.5)}
    assert counts(planted, "position", placement="home") == positions
    [day] = counts(planted, "day", placement="email, é/😀")
    assert counts(planted, "day", since=day, until=day).keys() == {day}
    assert counts(planted, since="2999-01-01") == counts(planted, until="2001-01-01") == {}
    [home] = planted.read("/v1/engagement", placement="home")["rows"]
    assert (home["ctr"], home["cvr"]) == (0.5, 0.5)
    assert home["ctr_interval"] == pytest.approx([0.15, 0.85], abs=0.001)


@pytest.mark.parametrize("zone", ["Etc/GMT+12", "Pacific/Kiritimati"])  # never on the same day
def test_days_follow_the_configured_time_zone(tmp_path, zone):
    with open_site(f"sqlite:///{tmp_path}/tastemap.db", timezone=ZoneInfo(zone)) as site:
        site.rate("someone", {"film": 5})
        before = datetime.now(ZoneInfo(zone))
        show(site)
        days = {str(moment.date()) for moment in (before, datetime.now(ZoneInfo(zone)))}
        assert days >= counts(site, "day").keys() != set()


def test_rolling_up_drops_old_lists_and_changes_no_report(planted, monkeypatch):
    monkeypatch.setattr(engagement, "LISTS_PER_ROLL_UP", 30)
    experiment = start_experiment(planted, {}, {"diversity": 0.5})
    for _ in range(2):  # the second time adds to totals that exist
        old = show(planted, offset=5)
        send(planted, conversion(old, value=0.1), conversion(old, 1, value=0.2))
        browse(planted, 80, lambda *_: 0.2)
        before = reports(planted), planted.read(experiment)
        assert engagement.roll_up(planted.database, datetime.now(UTC) - timedelta(1)) == 0
        assert roll_up_everything(planted) == 81
        assert (reports(planted), planted.read(experiment)) == before
    assert stored_rows(planted)["lists"] == stored_rows(planted)["clicks"] == []
    assert planted.post("/v1/events", json=[click(old)]).status_code == 422


def test_events_that_race_a_roll_up_are_counted_or_refused(planted):
    shown = [show(planted, f"u{user}") for user in range(60)]
    with ThreadPoolExecutor(4) as pool:
        posts = [pool.submit(planted.post, "/v1/events", json=[click(each)]) for each in shown]
        posts[10].result()
        roll_up_everything(planted)
    statuses = [post.result().status_code for post in posts]
    assert set(statuses) <= {200, 422}
    assert counts(planted) == {"home": (600, statuses.count(200), 0, 0)}


@pytest.mark.parametrize("kind", ["user", "visitor"])
def test_erasure_removes_a_viewer_with_no_ratings_and_keeps_anonymous_totals(planted, kind):
    experiment = start_experiment(planted, {}, {})
    for _ in range(2):  # once rolled up, once still in the logs
        roll_up_everything(planted)
        shown = planted.read("/v1/popular", placement="home", **{f"{kind}_id": "ann/private"})
        send(planted, conversion(shown, value=3))
    bystander = show(planted)
    before = reports(planted)
    assert "ann/private" not in str(stored_rows(planted))

    assert planted.delete(f"/v1/{kind}s/ann%2Fprivate").status_code == 204
    rows = stored_rows(planted)
    assert [row.list_id for row in rows["lists"]] == [bystander["list_id"]]
    assert rows["clicks"] == rows["viewer_totals"] == []
    assert reports(planted) == before
    assert sum(variant["users"] for variant in planted.read(experiment)["variants"]) == 1


def test_a_visitor_is_not_the_user_with_the_same_id(planted):
    shown = planted.read("/v1/popular", placement="home", visitor_id="u0")
    send(planted, click(shown))
    assert send(planted, conversion(shown, list_id=None, user_id="u0"))["unattributed"] == 1
    planted.delete("/v1/users/u0")
    assert send(planted, conversion(shown, list_id=None, visitor_id="u0"))["conversions"] == 1


def test_what_the_read_key_can_store_is_bounded(database_url, monkeypatch):
    monkeypatch.setattr("tastemap.engagement.tracking.HOUR_SECONDS", 10**12)
    settings = {"api_key": "secret", "read_key": "public", "public_lists_per_hour": 3}
    with open_site(database_url, **settings) as site:
        site.send_json("/v1/items", planted_items())

        def public(query):
            return site.get(f"/v1/popular?{query}", headers=READ_KEY)

        assert all(public(f"placement={name}").json()["list_id"] for name in "ab")
        assert public("placement=a&limit=501").status_code == 403
        show(site, placement="c")
        assert public("placement=c").json()["list_id"]
        past_allowance = public("placement=a").json()
        assert past_allowance["list_id"] is None and len(past_allowance["items"]) == 10
        assert show(site)["list_id"]
        assert len(stored_rows(site)["lists"]) == 5


def test_junk_placements_lock_out_no_real_one_and_do_not_pile_up(keyed, monkeypatch):
    monkeypatch.setattr(limits, "PUBLIC_PLACEMENTS", 2)
    keyed.send_json("/v1/items", planted_items())
    for name in [*(f"junk-{n}" for n in range(250)), "home", "home", "basket"]:
        assert keyed.get(f"/v1/popular?placement={name}", headers=READ_KEY).json()["list_id"]
    show(keyed, placement="email")
    impressions = {"(other)": 2500, "basket": 10, "email": 10, "home": 20}
    assert {name: row[0] for name, row in counts(keyed).items()} == impressions
    assert counts(keyed, placement="junk-7") == {"junk-7": (10, 0, 0, 0)}
    roll_up_everything(keyed)
    assert {name: row[0] for name, row in counts(keyed).items()} == impressions

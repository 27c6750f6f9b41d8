from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from sqlalchemy import insert

from tastemap.store.schema import daily_totals
from tests.dashboard.browser import button, confirm, shown
from tests.support.site import open_site
from tests.support.tastes import plant

LONG_NAME = "checkout_" * 10


def test_engagement_shows_rates_and_each_experiments_interval(visit, fresh):
    plant(fresh)
    page = visit(fresh, "engagement")
    expect(page.locator("main")).to_contain_text("No list was tracked")

    variants = [{"name": "control"}, {"name": "varied", "diversity": 0.3}]
    fresh.send_json("/v1/experiments", {"name": "Variety", "variants": variants})
    events = []
    for user in range(100):
        listed = fresh.read(f"/v1/users/u{user}/recommendations", placement="home")
        for item in listed["items"][: 1 + user % 2 * 2]:
            kind = "click" if len(events) % 4 else "conversion"
            events.append({"list_id": listed["list_id"], "item_id": item["item_id"], "type": kind})
    fresh.send_json("/v1/events", events)
    page.reload()
    page.wait_for_selector(shown("engagement"))
    assert page.locator(".tile strong").all_inner_texts()[:3] == ["1,000", "20.00%", "25.00%"]
    assert page.locator(".chart .point").count() == 2
    report = fresh.read("/v1/experiments/1")
    card = page.locator(".card", has_text="Variety")
    expect(card).to_contain_text(report["verdict"])
    expect(card.locator("tbody tr").last).to_contain_text(
        f"to {report['variants'][1]['lift_interval'][1]:+.1%}"
    )
    expect(card.locator(".range")).to_be_visible()
    page.get_by_role("link", name="7 days").click()
    expect(page.locator(shown("engagement") + " [aria-current]")).to_have_text("7 days")


@pytest.mark.parametrize(
    "zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"]
)  # one is a day off UTC
def test_seven_days_are_seven_and_a_line_breaks_where_a_day_has_no_data(visit, tmp_path, zone):
    with open_site(f"sqlite:///{tmp_path}/t.db", timezone=ZoneInfo(zone)) as site:
        today = datetime.now(UTC).astimezone(ZoneInfo(zone)).date()
        row = {
            "placement": LONG_NAME,
            "model_id": 0,
            "experiment_id": 0,
            "variant": "",
            "position": 1,
        }
        row |= {"impressions": 100, "clicks": 10, "conversions": 0, "value": 0}
        with site.database.write() as connection:
            days = [str(today - timedelta(ago)) for ago in (0, 1, 5, 6, 7)]
            connection.execute(insert(daily_totals), [row | {"day": day} for day in days])
        page = visit(site, "engagement?days=7")
        expect(page.locator(".tile strong").first).to_have_text("400")
        expect(page.get_by_role("img", name="CTR by day").locator("polyline")).to_have_count(2)
        table = page.get_by_role("region", name="By Placement")
        assert table.evaluate("(table) => table.scrollWidth <= table.clientWidth")


def test_an_experiment_is_started_stopped_and_promoted(visit, fresh):
    plant(fresh)
    page = visit(fresh, "engagement")
    page.get_by_text("Start an experiment").click()
    page.get_by_label("Name", exact=True).fill("Variety")
    button(page, "Start").click()
    expect(page.locator(".note.bad")).to_contain_text("must change at least one setting")
    page.get_by_label("Diversity").fill("0.3")
    button(page, "Start").click()
    card = page.locator(".card", has_text="Experiment: Variety")
    expect(card).to_contain_text("No winner yet")

    button(page, "Stop the experiment").click()
    confirm(page, "Stop")
    expect(card).to_contain_text("Ended with no winner")
    button(page, "Promote B").click()
    confirm(page, "Promote")
    expect(card).to_contain_text("B was promoted")
    expect(card.locator("tbody tr").last).to_contain_text("promoted")
    assert fresh.read("/v1/defaults")["diversity"] == 0.3

from datetime import UTC, datetime

from playwright.sync_api import expect

from tastemap.evaluation.tuning_report import judge, save_report
from tastemap.store import trainings
from tests.dashboard.browser import button
from tests.support.shop import open_shop
from tests.support.tastes import plant


def test_scores_and_charts_are_shown_and_a_model_can_be_rolled_back(visit, fresh):
    scores = plant(fresh)["scores"]
    fresh.train()
    sizes = {"dimensions": 8, "clusters": 4, "probes": 1, "memory_mb": 1}
    trial = dict.fromkeys(["ndcg", "co_liking", "exact_found", "similar_ms", "recommend_ms"], 0.5)
    save_report(fresh.database, judge([sizes | trial], None))
    page = visit(fresh, "models")
    oldest = page.get_by_role("region", name="Versions").locator("tbody tr", has_text="Model 1")
    for name in ("ndcg", "popular_ndcg"):
        expect(oldest).to_contain_text(f"{scores[name]:.3f}")
    for name in ("Explained variance by dimension", "Cluster sizes", "Tuning"):
        expect(page.get_by_role("img", name=name).locator("rect, .point").first).to_be_visible()

    oldest.get_by_role("button", name="Roll back").click()
    expect(oldest).to_contain_text("pinned")
    assert fresh.read("/v1/popular")["model_id"] == 1
    button(page, "Release the pin").click()
    expect(oldest).not_to_contain_text("pinned")
    assert not fresh.read("/v1/models/active")["pinned"]


def test_another_persons_pin_appears_and_stays_in_sight_after_many_fits(visit, fresh):
    plant(fresh)
    fresh.train()
    page = visit(fresh, "models")
    fresh.send_json("/v1/models/1/activate", None)
    expect(page.locator(".tile").first).to_contain_text("Model 1")
    for _ in range(5):
        fresh.train(recipe="classic")
    expect(page.locator("main")).to_contain_text("Model 7")
    expect(button(page, "Release the pin")).to_be_in_viewport()
    expect(page.locator("tbody tr").first).to_contain_text("pinned")


def test_with_the_service_down_no_fit_is_shown_as_running(visit, fresh):
    with fresh.database.hold(trainings.FIT_LOCK):
        trainings.start_training(fresh.database, datetime.now(UTC), {})
        page = visit(fresh, "models")
        expect(page.locator("tbody")).to_contain_text("running")
        page.context.set_offline(True)
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator("tbody")).to_contain_text("unknown")
        expect(page.get_by_role("progressbar")).to_have_count(0)
    page.context.set_offline(False)
    expect(page.locator(".note.bad")).to_contain_text("The last fit failed")
    expect(page.locator("#offline")).to_be_hidden()


def test_a_shops_model_stands_beside_the_hard_baselines_with_its_signals(visit, fresh):
    scores = open_shop(fresh)["scores"]
    page = visit(fresh, "models")
    card = page.locator(".card", has_text="Beside the baselines")
    for label, name in [
        ("Recent bestsellers", "recent"),
        ("Their own most bought", "most_bought"),
        ("Same-order counts", "same_order"),
    ]:
        expect(card).to_contain_text(f"{label}{scores[f'{name}_ndcg']:.3f}")
    signals = fresh.read("/dashboard/signals")
    assert signals["again"]["Repeats"] > 0.05 > signals["new"]["Dislikes"]
    expect(page.locator(".card", has_text="leans on")).to_contain_text(
        f"Repeats{signals['again']['Repeats']:.0%}"
    )

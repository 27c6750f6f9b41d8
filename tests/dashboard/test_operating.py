from playwright.sync_api import expect

from tastemap import limits
from tastemap.evaluation.tuning_report import judge, save_report
from tests.dashboard.browser import shown, with_charts
from tests.support.processes import serving
from tests.support.tastes import plant, planted_ratings


def choose(page, text, name="mine.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("File", exact=True).set_input_files(file)


def test_an_empty_install_leads_through_import_and_training_to_the_map(visit, tmp_path):
    rows = (f"{row['user_id']},{row['item_id']}" for row in planted_ratings(users=100))
    with serving(f"sqlite:///{tmp_path}/tastemap.db") as client:
        page = visit(client, "models")
        expect(page.locator(".page-head")).to_contain_text("The next scheduled fit is")
        page.get_by_role("button", name="Train now").click()
        expect(page.locator(".note.bad")).to_contain_text("nothing to learn from")

        page.get_by_role("link", name="Map", exact=True).click()
        page.get_by_role("link", name="Upload a file").click()
        choose(page, "\n".join(["customer,product", *rows]))
        expect(page.locator(".facts")).to_contain_text("'customer'")
        assert client.get("/dashboard/data").json()["ratings"] == 0
        page.get_by_role("button", name="Import 1,200 rows").click()
        expect(page.locator(".tile").first).to_contain_text("1,200")

        page.get_by_role("link", name="Train the first model").click()
        page.get_by_role("button", name="Train now").click()
        expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
        expect(page.locator(".tile").first).to_contain_text("Model 1")

        page.get_by_role("link", name="Map", exact=True).click()
        expect(page.locator(".caption")).to_contain_text("80 items")
        page.get_by_role("link", name="Try it").click()
        page.get_by_role("button", name="Like horror-").first.click()  # no titles, and no stars
        expect(page.locator(".results li").first).to_contain_text("Because you liked horror-")


def test_an_unclear_file_is_settled_with_an_option(visit, fresh):
    page = visit(fresh, "data", refusals=[422])
    choose(page, "user,item,rating,date\nann,1,4,03/04/2024\n")
    expect(page.locator(".note.bad")).to_contain_text("--date-order")
    page.get_by_label("--date-order").select_option("dmy")
    page.get_by_role("button", name="Import 1 row").click()
    expect(page.locator(".note.good")).to_contain_text("Imported 1 rating")
    assert fresh.read("/v1/users/ann/ratings")["items"][0]["rated_at"].startswith("2024-04-03")


def test_orders_are_uploaded_and_shown_for_their_customer(visit, fresh):
    page = visit(fresh, "data")
    page.get_by_label("The file holds").select_option("interactions")
    choose(page, "order,customer,sku,quantity\n1,ann,1,3\n2,,2,1\n3,ann,2,0\n")
    expect(page.locator(".note.plain")).to_contain_text("Skipped 1 row with a quantity of 0")
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.locator(".note.good")).to_contain_text("Imported 2 interactions: 2 new")
    expect(page.locator(".tile", has_text="Interactions")).to_contain_text("2")
    page = visit(fresh, "user?id=ann")
    expect(page.locator(".card", has_text="What they did")).to_contain_text("purchase \u00d7 3")


def test_a_file_over_the_limit_is_refused_before_it_is_sent(visit, fresh, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)
    page = visit(fresh, "data")
    choose(page, "ann,1\n" * 200_000)
    expect(page.locator(".note.bad")).to_contain_text("over the limit of 1 MiB")


def test_models_show_scores_and_charts_and_can_be_rolled_back(visit, fresh):
    scores = plant(fresh)["scores"]
    fresh.train()
    sizes = {"dimensions": 8, "clusters": 4, "probes": 1, "memory_mb": 1}
    trial = dict.fromkeys(["ndcg", "co_liking", "exact_found", "similar_ms", "recommend_ms"], 0.5)
    save_report(fresh.database, judge([sizes | trial], None))
    page = visit(fresh, "models")
    oldest = page.get_by_role("region", name="Versions").locator("tbody tr").last
    for name in ("ndcg", "popular_ndcg"):
        expect(oldest).to_contain_text(f"{scores[name]:.3f}")
    for name in ("Explained variance by dimension", "Cluster sizes", "Tuning"):
        assert page.get_by_role("img", name=name).locator(".point").count()

    oldest.get_by_role("button", name="Roll back").click()
    expect(oldest).to_contain_text("pinned")
    assert fresh.read("/v1/popular")["model_id"] == 1
    page.get_by_role("button", name="Release the pin").click()
    expect(oldest).not_to_contain_text("pinned")
    assert not fresh.read("/v1/models/active")["pinned"]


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
    page.wait_for_selector(with_charts("engagement"))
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

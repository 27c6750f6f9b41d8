"""The examples at `/docs` and in the shop's guide, run as they stand."""

import csv
import os
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tastemap.files.sample_shop import write_sample_shop
from tastemap.jobs.imports import import_data_set, import_sample_shop
from tastemap.progress import no_progress
from tests.deploy.checkout import ROOT, require, run
from tests.support.processes import environment
from tests.support.site import open_site


def example(parameter):
    if "examples" in parameter:
        return parameter["examples"]["example"]["value"]
    return parameter["example"]


@pytest.mark.parametrize("shop", [False, True], ids=["films", "shop"])
def test_the_examples_at_docs_run_from_the_top_down_on_the_demo(tmp_path, shop):
    with open_site(f"sqlite:///{tmp_path}/demo.db") as site:
        if shop:
            import_sample_shop(site.database, site.config, no_progress)
        else:
            import_data_set(site.database, None, no_progress)
        site.train()
        sections = {}
        for path, operations in site.read("/openapi.json")["paths"].items():
            for method, operation in operations.items():
                sections.setdefault(operation["tags"][0], []).append((method, path, operation))
        for method, path, operation in (each for calls in sections.values() for each in calls):
            given = {"path": {}, "query": {}}
            for parameter in filter(lambda each: each["required"], operation.get("parameters", [])):
                given[parameter["in"]][parameter["name"]] = example(parameter)
            content = operation.get("requestBody", {}).get("content", {})
            [body] = content["application/json"]["schema"]["examples"] if content else [None]
            address = path.format(**given["path"])
            answer = site.request(method, address, params=given["query"], json=body)
            assert answer.is_success, (method, path, answer.text)


def test_the_guide_runs_from_an_export_to_a_mailing(tmp_path):
    require("curl")
    write_sample_shop(tmp_path, datetime.now(UTC))
    (tmp_path / "subscribers.txt").write_text("simulated-1\nsimulated-2\nnewcomer\n")
    url, blocks = f"sqlite:///{tmp_path}/shop.db", (ROOT / "docs/shop.md").read_text()
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with open_site(url) as site:
        for block in re.findall(r"```sh\n(.*?)```", blocks, re.DOTALL):
            script = block.replace("localhost:8000", site.base_url.netloc.decode())
            script = re.sub(r"(?m)^tastemap serve.*", "", script).replace("curl", "curl -sS --fail")
            run("bash", "-ec", script, cwd=tmp_path, env=environment(url) | path)
            site.read("/readyz")
        assert site.read("/v1/users/ann/interactions")["total"] == 2
        sold_out = site.ids("/v1/items", **{"attr.in_stock": False})

    first, second = (
        [*csv.DictReader((tmp_path / f"week-{n}.csv").read_text().splitlines())] for n in (1, 2)
    )
    assert [row["user_id"] for row in second[::6]] == ["simulated-1", "simulated-2", "newcomer"]
    assert len({(row["user_id"], row["item_id"]) for row in first + second}) == 2 * 3 * 6
    assert all(row["title"] and float(row["attr.price"]) <= 20 for row in first + second)
    assert sold_out and not {row["item_id"] for row in first + second} & set(sold_out)

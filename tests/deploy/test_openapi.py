"""The OpenAPI document, held against a real server that has data and a model."""

import sys

from tests.deploy.checkout import run
from tests.support.site import open_site
from tests.support.tastes import plant

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]
EXAMPLE_RATINGS = [  # so that the ids in the document's examples are ones that the model knows
    {"user_id": user_id, "item_id": item_id, "rating": 5}
    for user_id in ("simulated-1", "u0", "u4", "u8")
    for item_id in ("1", "horror-00", "horror-01")
]


def test_generated_requests_get_no_500_and_answers_match_their_schemas(site, tmp_path):
    site.send_json("/v1/ratings", EXAMPLE_RATINGS)
    plant(site)
    command = [sys.executable, "-m", "schemathesis.cli", "run", site.base_url.join("/openapi.json")]
    command += ["--checks", ",".join(CHECKS), "--phases", "examples,coverage,fuzzing"]
    command += ["--max-examples", 10, "--generation-deterministic", "--no-shrink"]
    command += ["--suppress-health-check", "all", "--request-timeout", 120]
    # Deletes go last, or the other routes would have only 404 to say about the examples.
    for selection in ("--exclude-method", "--include-method"):
        run(*command, selection, "DELETE", cwd=tmp_path)


def has_example(part, document, seen=()):
    """In the part itself, or in a schema that it refers to."""
    if isinstance(part, list):
        return any(has_example(each, document, seen) for each in part)
    if not isinstance(part, dict):
        return False
    if "example" in part or part.get("examples"):
        return True
    if (name := part.get("$ref", "").rpartition("/")[2]) and name not in seen:
        return has_example(document["components"]["schemas"][name], document, (*seen, name))
    return has_example(list(part.values()), document, seen)


def test_every_route_has_examples_of_what_it_needs_and_what_it_answers(tmp_path):
    with open_site(f"sqlite:///{tmp_path}/tastemap.db") as site:
        document = site.read("/openapi.json")
    parts = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            needed = {p["name"]: p for p in operation.get("parameters", []) if p.get("required")}
            answers = {s: r for s, r in operation["responses"].items() if s < "300" and s != "204"}
            body = {"body": operation["requestBody"]} if "requestBody" in operation else {}
            parts |= {(method, path, name): p for name, p in (needed | body | answers).items()}
    assert len(parts) > len(document["paths"]) > 20
    assert [where for where, part in parts.items() if not has_example(part, document)] == []

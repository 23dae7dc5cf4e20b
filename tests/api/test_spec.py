"""openapi.json is current and true. SOAK_EXAMPLES sets how many requests schemathesis makes up for each route."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema_rs

from tests.api.record_spec import ALIAS, HISTORY, JSON, SPEC
from tests.support.calls import answer
from tests.support.reference import ROOT
from tests.support.servers import start_server

EXAMPLES = os.environ.get("SOAK_EXAMPLES", "4")


def contents(spec):
    holders = dict(spec["components"]["responses"])
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            places = {"request": operation.get("requestBody", {}), **operation["responses"]}
            holders |= {f"{method} {path} {place}": holder for place, holder in places.items()}
    return {f"{name} {kind}": found for name in holders for kind, found in holders[name].get("content", {}).items()}


def test_the_file_is_what_the_service_serves(http):
    assert json.loads(SPEC.read_text()) == answer(http.get("/openapi.json")), "run scripts/openapi"


def test_everything_is_typed_and_has_an_example_that_fits():
    spec = json.loads(SPEC.read_text())
    found = contents(spec)
    assert len(found) > 50
    for name, content in found.items():
        assert content["schema"], name
        if content["schema"].get("format") != "binary":  # Binary files have no example in JSON.
            validator = jsonschema_rs.Draft202012Validator(content["schema"] | {"components": spec["components"]})
            assert [error.message for error in validator.iter_errors(content["example"])] == [], name


def test_every_example_works_against_the_model_of_the_readme(tmp_path):
    paths = json.loads(SPEC.read_text())["paths"]
    order = sorted(paths, key=lambda path: (path != "/train", path != "/aliases/{name}", "outcomes" in path))
    tried = set()
    with start_server(tmp_path / "store") as server, server.client() as http:
        readme = {"target": "late", "target_when": "delivered_at>promised_on", "alias": ALIAS}
        answer(http.post("/train", params=readme, files={"file": (ROOT / "examples" / "orders.csv").read_bytes()}), 201)
        for path in order:
            for method, operation in paths[path].items():
                if example := operation.get("requestBody", {}).get("content", {}).get(JSON, {}).get("example"):
                    names = [each for each in operation.get("parameters", []) if each["in"] == "path"]
                    url = path.format(**{each["name"]: each["schema"]["examples"][0] for each in names})
                    reply = http.request(method, url, json=example)
                    assert reply.is_success, f"{method} {url}: {reply.text}"
                    tried.add(operation["operationId"])
    assert {"predict", "evaluate", "compare", "putAlias", "sendOutcomes"} <= tried


def test_made_up_requests_get_no_500_and_no_reply_outside_the_spec(tmp_path):
    with start_server(tmp_path / "store", "--max-queue", 10_000) as server, server.client() as http:
        answer(http.post("/train", json={"rows": HISTORY, "target": "late", "alias": ALIAS}), 201)
        answer(http.put(f"/aliases/{ALIAS}", json={"model": ALIAS, "row_id": "order_id"}))
        # Most calls go to a real model. Deleting its alias would leave the rest nothing to try.
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\ninclude-path-regex = "^/models/.id./"\nparameters = {{ "path.id" = "{ALIAS}" }}\n'
            f'[[operations]]\ninclude-path-regex = "^/aliases/.name./"\nparameters = {{ "path.name" = "{ALIAS}" }}\n'
            '[[operations]]\ninclude-name = "POST /train"\nparameters = { "query.target" = "late" }\n'
            '[[operations]]\ninclude-name = "DELETE /aliases/{name}"\nparameters = { "path.name" = "a" }\n'
        )
        checks = ["status_code", "content_type", "response_headers", "response_schema"]
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--checks", ",".join(["not_a_server_error", *(f"{check}_conformance" for check in checks)])]
        command += ["--max-examples", EXAMPLES, "--seed", "0", "--request-timeout", "60", "--no-color"]
        command += ["--phases", "examples,coverage,fuzzing" if "SOAK_EXAMPLES" in os.environ else "examples,fuzzing"]
        command += ["--suppress-health-check", "all"]
        env = os.environ | {"SCHEMATHESIS_HOOKS": "tests.api.schemathesis_hooks", "PYTHONPATH": str(SPEC.parent)}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert [event for event in server.events() if event["level"] == "error"] == []
        assert any(
            event.get("path") == f"/models/{ALIAS}/evaluate" and event["status"] == 200 for event in server.events()
        )

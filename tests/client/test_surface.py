"""What importing the client costs, and what a type checker sees."""

import subprocess
import sys
from typing import get_args, get_origin

import pytest

from oddsmith.client import calls, keywords
from oddsmith.schemas import options
from oddsmith.schemas.comparison import CompareOptions
from oddsmith.schemas.ledger import OutcomesOptions
from oddsmith.schemas.service import AliasUpdate


def modules_after(code):
    return set(
        subprocess.check_output([sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True).split()
    )


def test_a_client_that_sends_dicts_loads_no_heavy_library(server):
    code = f"""from oddsmith import AsyncClient, Client
client = Client({server.url!r}, trust_env=False)
client.predict(client.train({{"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]}}, "y"), [{{"x": 1}}])"""
    loaded = modules_after(code)
    assert "httpx" in loaded
    assert not loaded & {"fastapi", "numpy", "pandas", "pyarrow"}


def test_the_service_does_not_load_the_client():
    assert not modules_after("import oddsmith.api.app") & {"httpx", "oddsmith.client"}


@pytest.mark.parametrize(
    ("typed", "schema", "positional"),
    [
        (keywords.TrainKeywords, options.TrainOptions, {"target"}),
        (keywords.PredictKeywords, options.PredictOptions, set()),
        (keywords.EvaluateKeywords, options.EvaluateOptions, set()),
        (keywords.ReadingKeywords, options.ReadingOptions, set()),
        (keywords.DriftKeywords, options.DriftOptions, set()),
        (keywords.CompareKeywords, CompareOptions, {"models"}),
        (keywords.OutcomesKeywords, OutcomesOptions, set()),
        (calls.AliasKeywords, AliasUpdate, {"model"}),
    ],
)
def test_keywords_keep_up_with_the_options(typed, schema, positional):
    assert set(typed.__annotations__) | positional == set(schema.model_fields)
    for name, hint in typed.__annotations__.items():
        declared = schema.model_fields[name].annotation
        assert (name in keywords.LISTS) == ("list[str]" in str(schema.model_fields[name].annotation))
        if get_origin(declared) is get_origin(options.SqlDialect):
            assert get_args(hint) == get_args(declared)


def test_a_type_checker_knows_the_replies_and_the_options(tmp_path):
    (tmp_path / "caller.py").write_text("""
from typing import assert_type
from oddsmith import AsyncClient, Client
from oddsmith.client import Predictions, TrainedModel

async def main() -> None:
    model = assert_type(Client().train("a.csv", "late", exclude=["id"], folds=3), TrainedModel)
    assert_type(await AsyncClient().predict(model, [{"x": 1}], threshold=0.3), Predictions)
    Client().train("a.csv", "late", method="guess")  # type: ignore[arg-type]
    Client().predict(model, "a.csv", treshold=0.3)  # type: ignore[call-arg]
""")
    # Strict mode fails on an ignore that was not needed. The heavy libraries' stubs are beside the point.
    (tmp_path / "mypy.ini").write_text("""[mypy]
strict = True
[mypy-pandas.*,numpy.*,rich.*,click.*]
follow_imports = skip
follow_imports_for_stubs = True
""")
    done = subprocess.run([sys.executable, "-m", "mypy", "caller.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout

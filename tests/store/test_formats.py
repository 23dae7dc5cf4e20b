"""Models stored in each released format still open whole. They were trained on synthetic shipments."""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.servers import start_server

FORMATS = sorted(Path(__file__).with_name("formats").iterdir())


def holds(found, stored):
    """Whether everything stored is still there. A later version may add fields."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: f"format {folder.name}")
def test_stored_models_open_whole_and_predict_as_they_did(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "models", ignore=shutil.ignore_patterns("*.json", "readings", "service"))
    recorded = json.loads((folder / "predictions.json").read_text())
    with start_server(tmp_path) as server, server.client() as http:
        assert {each["id"] for each in http.get("/models").json()["models"]} == recorded["replies"].keys()
        for model, expected in recorded["replies"].items():
            request = {"rows": recorded["rows"], "intervals": True, "explain": 1}
            reply = http.post(f"/models/{model}/predict", json=request).json()
            assert reply["labels"] == expected.pop("labels")
            for field, values in expected.items():
                np.testing.assert_allclose(np.array(reply[field], float), np.array(values, float), atol=1e-12)

            stored = json.loads(pickle.loads((folder / f"{model}.joblib").read_bytes())["document"])
            assert holds(http.get(f"/models/{model}", params={"detail": "full"}).json(), stored["model"])
            assert http.get(f"/models/{model}/report").status_code == 200


@pytest.mark.parametrize("export", sorted(FORMATS[0].glob("readings/*.export.gz")), ids=lambda path: path.name)
def test_an_export_of_format_1_reads_its_training_file_as_it_did(api, export):
    """These files hold the cells that format 2 reads otherwise."""
    name = export.name.removesuffix(".export.gz")
    imported = api.http.post("/models", json=json.loads(gzip.decompress(export.read_bytes())))
    assert imported.status_code == 201, imported.text
    expected = json.loads(export.with_name("probabilities.json").read_text())[name]
    np.testing.assert_allclose(api.probabilities(imported.json(), export.with_name(name)), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: f"format {folder.name}")
def test_stored_aliases_and_jobs_open_whole(folder, tmp_path):
    shutil.copytree(folder / "service" / "store", tmp_path / "store", copy_function=shutil.copyfile)
    with start_server(tmp_path / "store") as server, server.client() as http:
        for path, reply in json.loads((folder / "service" / "replies.json").read_text()).items():
            assert holds(http.get(path).json(), reply)
        assert http.post("/models/late/predict", json={"rows": [{"mìsto": "Plzeò"}]}).json()["threshold"] == 0.3

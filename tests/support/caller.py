import io
from pathlib import Path

import pandas as pd


class Caller:
    """Calls the real service with a data frame, a file or JSON rows."""

    def __init__(self, http):
        self.http = http

    def post(self, path, data, options, headers=None):
        if isinstance(data, list):
            return self.http.post(path, json={"rows": data, **options}, headers=headers)
        if isinstance(data, pd.DataFrame):
            data = data.to_csv(index=False).encode()
        content = data.read_bytes() if isinstance(data, Path) else data
        return self.http.post(path, params=options, files={"file": io.BytesIO(content)}, headers=headers)

    def answer(self, path, data, options):
        reply = self.post(path, data, options)
        assert reply.is_success, reply.text
        return reply.json()

    def train(self, data, target="y", **options):
        return self.answer("/train", data, {"target": target, **options})

    def full(self, model):
        return self.http.get(f"/models/{model['id']}", params={"detail": "full"}).json()

    def predict(self, model, data, **options):
        return self.answer(f"/models/{model['id']}/predict", data, options)

    def probabilities(self, model, data, **options):
        return self.predict(model, data, **options)["probabilities"]

    def evaluate(self, model, data, **options):
        return self.answer(f"/models/{model['id']}/evaluate", data, options)

    def drift(self, model, data, **options):
        return self.answer(f"/models/{model['id']}/drift", data, options)

    def refused(self, code, path, data, **options):
        reply = self.post(path, data, options)
        assert (reply.status_code, reply.json().get("code")) == (422, code), reply.text
        return reply.json()

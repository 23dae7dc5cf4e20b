"""The Python client. Its errors are those of `oddsmith.errors`, and its replies those of `oddsmith.schemas`."""

from oddsmith.client.calls import AsyncClient, Client
from oddsmith.client.replies import AliasPerformance, Predictions, TrainedModel

__all__ = ["AliasPerformance", "AsyncClient", "Client", "Predictions", "TrainedModel"]

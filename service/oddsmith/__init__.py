"""Oddsmith turns a business table into a yes/no predictor."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["AsyncClient", "Client"]

if TYPE_CHECKING:
    from oddsmith.client import AsyncClient, Client
else:

    def __getattr__(name: str) -> object:
        """Loads the client on first use, so that the service's processes do not pay for httpx."""
        if name in __all__:
            return getattr(import_module("oddsmith.client"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

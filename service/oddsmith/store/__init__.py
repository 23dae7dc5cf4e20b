"""Models, aliases and jobs, on a folder or a bucket. Both hold the same files:

models/<id>.joblib    immutable
aliases.json          every alias, so that one conditional write settles any race
history/<alias>/      that alias's events, each immutable
jobs/<id>.json        a job, or the record of an Idempotency-Key

The ledger is a database: see `ledger`.
"""

from collections import defaultdict
from pathlib import Path

from oddsmith.errors import Unavailable
from oddsmith.schemas.service import ModelPage
from oddsmith.store.aliases import Aliases
from oddsmith.store.blobs import Blobs
from oddsmith.store.folder import Folder
from oddsmith.store.jobs import Jobs
from oddsmith.store.ledger import LazyLedger
from oddsmith.store.models import Models


class Store:
    """Every method blocks, and is safe to call from any thread, process or replica."""

    def __init__(self, blobs: Blobs, job_lease_seconds: float, ledger: LazyLedger | None = None) -> None:
        self.blobs = blobs
        self.models = Models(blobs)
        self.aliases = Aliases(blobs, self.models, lambda name: ledger is not None and ledger.has_cases(name))
        self.jobs = Jobs(blobs, self.models, self.aliases, job_lease_seconds)

    def model_page(self, limit: int, cursor: str | None) -> ModelPage:
        """A page of models, each with its aliases."""
        page, names = self.models.page(limit, cursor), defaultdict(list)
        for name, alias in sorted(self.aliases.read().aliases.items()):
            names[alias.model].append(name)
        models = [
            each.model_copy(update={"aliases": names[each.id]}) if each.id in names else each for each in page.models
        ]
        return page.model_copy(update={"models": models})


def open_blobs(location: str, create: bool = False) -> Blobs:
    """`location` is a folder, which only `create` makes, or `s3://bucket/prefix`."""
    if "://" not in location:
        return Folder(Path(location), create)
    if not location.startswith("s3://"):
        raise Unavailable("The store must be a folder or s3://bucket/prefix.")
    try:
        from oddsmith.store.bucket import Bucket
    except ImportError as error:
        raise Unavailable("An S3 store needs the s3 extra: pip install 'oddsmith[s3]'.") from error
    return Bucket(location)

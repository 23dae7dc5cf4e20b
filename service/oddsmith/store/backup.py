"""A copy of a store in use, in which every alias is whole.

No order of copying files gives that: an alias may move, and its old model go, between any two of them.
"""

from oddsmith.errors import Conflict, Unavailable
from oddsmith.store.aliases import KEY, AliasFile
from oddsmith.store.blobs import Blobs
from oddsmith.store.history import DIGITS
from oddsmith.store.models import SUFFIX

ATTEMPTS = 20


def back_up(source: Blobs, target: Blobs) -> int:
    """Copies the models, the aliases and their history as far as that, and says how many models there are."""
    if target.read(KEY) or target.names("models"):
        raise Conflict("The backup's place holds a store already. Name a new one.")
    copied = {name for name in source.names("models") if _copy(f"models/{name}", source, target)}
    for _ in range(ATTEMPTS):
        blob = source.read(KEY)
        if blob is None:
            return len(copied)
        file = AliasFile.parse(blob)
        used = (each for alias in file.aliases.values() for each in (alias.model, alias.previous) if each)
        lacking = {model_id + SUFFIX for model_id in used} - copied
        copied |= {name for name in lacking if _copy(f"models/{name}", source, target)}
        if lacking <= copied or source.read(KEY) == blob:  # If so, what is still lacking was lost before.
            newest = f"{file.last.number if file.last else 0:0{DIGITS}}"
            for name in source.names("history"):
                if name.rpartition("/")[2][:DIGITS] <= newest or file.last is None:
                    _copy(f"history/{name}", source, target)
            target.write(KEY, blob.content, replacing=None)
            return len(copied)
    raise Unavailable("The aliases' models are deleted faster than they can be copied. Try again.")


def _copy(key: str, source: Blobs, target: Blobs) -> bool:
    blob = source.read(key)
    if blob:
        target.write(key, blob.content, replacing=None)
    return blob is not None

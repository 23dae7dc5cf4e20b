"""A copy of a store in use, in which every alias is whole.

No order of copying files gives that: an alias may move, and its old model go, between any two of them. Until its last
write, the copy has a mark in place of aliases.json, which no release takes for a store's aliases.
"""

from oddsmith.errors import Conflict, NotFound, Unavailable
from oddsmith.store.alias_file import KEY, UNFINISHED, AliasFile
from oddsmith.store.blobs import Blob, Blobs
from oddsmith.store.history import DIGITS
from oddsmith.store.models import SUFFIX

ATTEMPTS = 20
TAKEN = "The backup's place holds a store already. Name a new one."


def check_source(source: Blobs) -> None:
    """A bucket answers for a mistyped prefix as it does for an empty store."""
    blob = source.read(KEY)
    AliasFile.parse(blob)
    if blob is None and not source.names("models"):
        raise NotFound("The store has no models and no aliases, so there is nothing to copy. Check --store.")


def back_up(source: Blobs, target: Blobs) -> int:
    """Copies the models, the aliases and their history as far as that, and says how many models there are.

    It completes a copy that was cut off.
    """
    mark = _begin(source, target)
    copied = set(target.names("models"))
    copied |= _copy("models", set(source.names("models")) - copied, source, target)
    for _ in range(ATTEMPTS):
        blob = source.read(KEY)
        file = AliasFile.parse(blob)
        used = (each for alias in file.aliases.values() for each in (alias.model, alias.previous) if each)
        lacking = {model_id + SUFFIX for model_id in used} - copied
        copied |= _copy("models", lacking, source, target)
        if lacking <= copied or source.read(KEY) == blob:  # If so, what is still lacking was lost before.
            newest = f"{file.last.number if file.last else 0:0{DIGITS}}"
            events = set(source.names("history")) - set(target.names("history"))
            due = {name for name in events if name.rpartition("/")[2][:DIGITS] <= newest or file.last is None}
            _copy("history", due, source, target)
            if not target.write(KEY, blob.content if blob else file.model_dump_json().encode(), replacing=mark):
                raise Conflict(TAKEN)
            return len(copied)
    raise Unavailable("The aliases' models are deleted faster than they can be copied. Try again.")


def _begin(source: Blobs, target: Blobs) -> Blob:
    if not target.names("models"):
        target.write(KEY, UNFINISHED, replacing=None)
    mark = target.read(KEY)
    if mark is None or mark.content != UNFINISHED:
        raise Conflict(TAKEN)
    if not set(target.names("history")) <= set(source.names("history")):  # A store never loses an event.
        raise Conflict("The backup's place holds an unfinished copy of another store. Name a new one.")
    return mark


def _copy(folder: str, names: set[str], source: Blobs, target: Blobs) -> set[str]:
    """Gives those that were still there."""
    found = set()
    for name in sorted(names):
        if blob := source.read(f"{folder}/{name}"):
            target.write(f"{folder}/{name}", blob.content, replacing=None)
            found.add(name)
    return found

"""Matching a category's cells in SQL as `level_key` does: whatever their case, outer spaces, Unicode form or type."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from sqlglot import exp

from oddsmith.cells import Column, LevelReader, fold, level_key
from oddsmith.cells.levels import version_key
from oddsmith.cells.number_shapes import seconds_in
from oddsmith.cells.text import BLANKS, SOFT_BLANKS, TRUTHS, is_number_key
from oddsmith.cells.truths import synonyms
from oddsmith.export.sql.dialects import Writer
from oddsmith.features.categorical import level_keys
from oddsmith.schemas.encodings import CategoryEncoding
from oddsmith.schemas.options import ReadingOptions

SPACES = " \t\n\r\u3000"
NO_BREAK_SPACE = "\xa0"
EXACT_DIGITS = 15
"""A double tells whole numbers apart up to this length. Longer ones are matched as text."""
MAX_EXPANSIONS = 8
"""Letters that fold to several, as ß does, each nest a REPLACE, and SQLite's parser takes only so many."""


@dataclass(frozen=True)
class Match:
    """The folded texts and the numbers that mean one code."""

    texts: tuple[str, ...]
    numbers: tuple[float, ...]


class Folding:
    """Beyond ASCII, LOWER depends on the database and its locale, so a category's own letters are folded by name."""

    def __init__(self, spellings: Iterable[str]) -> None:
        foreign = " ".join(spelling for spelling in spellings if not spelling.isascii())
        cases = foreign + foreign.lower() + foreign.upper()
        letters = sorted(set(cases + normalize("NFC", cases) + normalize("NFD", cases)) - {NO_BREAK_SPACE})
        # Between two bars, since `fold` strips spaces.
        folds = {letter: fold(f"|{letter}|")[1:-1] for letter in letters if not letter.isascii()}
        self._simple = {letter: folded for letter, folded in folds.items() if len(folded) == 1 and folded != letter}
        expanding = sorted((letter for letter in folds if len(folds[letter]) != 1), key=lambda c: not c.isalpha())
        self._replaced = {NO_BREAK_SPACE: " "} | {letter: folds[letter] for letter in expanding[:MAX_EXPANSIONS]}
        self._table = str.maketrans(self._simple | self._replaced)

    def of_cell(self, cell: exp.Expr, writer: Writer) -> exp.Expr:
        """The cell as trimmed, folded text, with null as blank."""
        text: exp.Expr = exp.cast(cell, "text")
        for letter, folded in self._replaced.items():
            text = exp.func("REPLACE", text, writer.text(letter), writer.text(folded))
        if self._simple:
            before, after = writer.text("".join(self._simple)), writer.text("".join(self._simple.values()))
            text = writer.fill(writer.recipes.translate, text, before, after)
        trimmed = exp.Trim(this=text, expression=writer.text(SPACES))
        return exp.Coalesce(this=exp.Lower(this=trimmed), expressions=[writer.text("")])

    def of_level(self, spelling: str) -> list[str]:
        """What `of_cell` may give for this level. Not every database can normalise Unicode, or hold a NUL."""
        forms = [fold(spelling), normalize("NFD", fold(spelling)), spelling.translate(self._table).lower().strip()]
        return [] if "\0" in spelling else forms


def matches(encoding: CategoryEncoding, markers: Sequence[str], folding: Folding, writer: Writer) -> list[Match]:
    """A match for each level, then for the pooled levels and for a missing value."""
    keys = level_keys(encoding)
    blanks = [*_blanks(keys.values()), *markers]
    alike = synonyms(set(keys.values()))
    # SQLite has no booleans, and stores them as 1 and 0.
    truths = TRUTHS if writer.dialect == "sqlite" and {"0", "1"}.isdisjoint(keys.values()) and not alike else {}
    keys |= {spelling: level_key(spelling) for spelling in blanks}

    def match(spellings: Sequence[str]) -> Match:
        own = {keys[spelling] for spelling in spellings} if spellings is not blanks else ()
        pairs = [(spelling, keys[spelling]) for spelling in spellings]
        pairs += [(word, word) for word, key in alike.items() if key in own and word not in map(level_key, markers)]
        texts = [text for spelling, key in pairs if not _is_number(key) for text in folding.of_level(spelling)]
        texts += [slot for spelling, _ in pairs for slot in _time_slots(spelling) if slot not in keys]
        numbers = [float(key) for _, key in pairs if _is_number(key)] + [
            truths[key] for _, key in pairs if key in truths
        ]
        return Match(tuple(dict.fromkeys(texts)), tuple(dict.fromkeys(numbers)))

    return [*(match([level]) for level in encoding.levels), match(encoding.pooled_names), match(blanks)]


def _time_slots(spelling: str) -> list[str]:
    """A time of day or a duration as databases and people write it."""
    seconds = seconds_in(spelling)
    if seconds is None or seconds < 0 or seconds % 1:
        return []
    hours, rest = int(seconds // 3600), f":{seconds // 60 % 60:02.0f}:{seconds % 60:02.0f}"
    return [f"{hours:0{width}}{end}" for width in (1, 2) for end in (rest, rest.removesuffix(":00"))]


def _blanks(keys: Iterable[str]) -> list[str]:
    """The texts that predict takes for a missing value among these levels."""
    candidates = sorted(BLANKS | SOFT_BLANKS)
    reader = LevelReader(dict.fromkeys(keys, 0), missing=1, unseen=0, invalid=0)
    missing = reader.read(Column("", list(candidates)), ReadingOptions())
    return [text for text, is_missing in zip(candidates, missing, strict=True) if is_missing]


def _is_number(key: str) -> bool:
    return is_number_key(key) and not version_key(key) and ("." in key or len(key.lstrip("-")) <= EXACT_DIGITS)

"""A quick test that spares the rules a million names or hashes, each of which would have its own shape.

It decides nothing: every text that could be a number, a date or a marker passes, and so do many that are not.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.cells.text import BLANKS, INFINITIES, SOFT_BLANKS, TRUTHS

_SIGNS = "[^a-z0-9]*"
_WEEKDAY = f"{_SIGNS}(?:[a-z]{{3,9}}{_SIGNS})?"
_ORDINAL = "(?:st|nd|rd|th|er)?"
_GAP = f"{_SIGNS}(?:(?:de|of){_SIGNS})?"
_MARKERS = "|".join(re.escape(marker) for marker in sorted({*BLANKS, *SOFT_BLANKS, *TRUTHS, *INFINITIES}))
_MAYBE = "|".join(
    [
        r"[^\x20-\x7e]",
        f"^{_SIGNS}(?:{_MARKERS}){_SIGNS}$",
        f"^{_SIGNS}[a-z]{{0,3}}{_SIGNS}[0-9][^a-z]*(?:e[^a-z]*)?[a-z/]{{0,16}}{_SIGNS}$",
        f"^{_SIGNS}(?:pt?[0-9]|[0-9.]+ ?(?:[hmw]|d(?:ay|[ ,]|[0-9.]+ ?[hms])))",
        f"^{_SIGNS}(?:[a-z]{{1,3}}{_SIGNS}-{_SIGNS}$|-{_SIGNS}[a-z]{{1,3}}{_SIGNS}$)",
        f"^{_SIGNS}[cd]r |[cd]r{_SIGNS}$",
        f"^{_WEEKDAY}(?:[0-9]+[-/.] ?[0-9]+[-/.] ?[0-9]|[0-9]{{8}}[t ])",
        f"^{_WEEKDAY}(?:[0-9]{{1,4}}{_ORDINAL}{_GAP})?[a-z]{{3,10}}{_GAP}[0-9]{{1,4}}{_ORDINAL}(?:[^a-f0-9]|[a-z]+t|$)",
    ]
)


def may_be_values(texts: pa.Array) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, _MAYBE, ignore_case=True).to_numpy(zero_copy_only=False))

"""The spellings of yes and no, which are one value each in a column that has no other."""

from collections.abc import Collection

# In the languages whose months are read, and as their spreadsheets write booleans.
_YES = "1 true t yes y ja oui sí si sì sim wahr vrai verdadero vero verdadeiro waar"
_NO = "0 false f no n nein non não nao nee falsch faux falso onwaar"
TRUTH_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)

_PARTNERS = {"t": {"f", "true", "false"}, "f": {"t", "true", "false"}, "y": {"n", "yes", "no"}, "n": {"y", "yes", "no"}}
_INITIALS = ({"j", "n"}, {"s", "n"}, {"o", "n"}, {"v", "f"}, {"w", "f"})


def are_truths(keys: Collection[str]) -> bool:
    """Whether these level keys all say yes or no. A letter needs its partner: F beside N may be a code."""
    return len(keys) > 0 and all(
        key in TRUTH_WORDS and (key not in _PARTNERS or len(keys) == 1 or not _PARTNERS[key].isdisjoint(keys))
        for key in keys
    )


def synonyms(keys: Collection[str]) -> dict[str, str]:
    """For a column of one yes and one no, or either alone: the level that each spelling means."""
    if len(keys) > 2 or not are_truths(keys) or len(sides := {TRUTH_WORDS[key]: key for key in keys}) < len(keys):
        return {}
    return {word: sides[side] for word, side in TRUTH_WORDS.items() if side in sides}


def affirmative(keys: Collection[str]) -> str | None:
    """Which of two keys says yes, if the other says no."""
    if set(keys) in _INITIALS:
        return max(keys, key=lambda key: key not in TRUTH_WORDS)
    return synonyms(keys).get("true") if len(keys) == 2 else None

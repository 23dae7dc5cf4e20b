"""What a column's name says about it. A name is only ever a hint, which the cells must bear out."""

import re

_WORD = re.compile(r"[Nn][Oo][2x]\b|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\da-zA-Z_]+|#")
_COUNTED = re.compile(r"\((?:#|n|no\.?|number)\)|\[#\]", re.IGNORECASE)

KEYS = frozenset({"id", "ids", "key", "uuid", "guid", "sku", "pk", "fk"})
CODES = frozenset({"#", "code", "no", "nr", "number"})
PHONES = frozenset({"cell", "fax", "mobile", "msisdn", "phone", "tel", "telefon", "telefono", "telephone"})
SERIALS = CODES | {"idx", "index", "nbr", "num", "phone", "ref", "row", "serial", "ticket"}
MEASURES = frozenset(
    {"age", "amount", "average", "avg", "calls", "cost", "count", "days", "hours", "lines", "mass", "max", "mean"}
    | {"median", "min", "months", "of", "per", "price", "rate", "score", "since", "sum", "total", "visits", "years"}
)
"""With one of these, a name such as "days_since_id" or "lines_of_code" is that of a quantity."""
TIMES = frozenset({"at", "birth", "birthday", "born", "data", "day", "dob", "dt", "due", "end", "on", "start", "time"})
_PLANNED = re.compile("promis|due|schedul|estimat|plan|deadline|expect|target|limit|request|budget|commit|^(sla|eta)$")
_HAPPENED = re.compile("^(actual|real|delivered|arrived|shipped|paid|closed|resolved|completed|finished|received)$")
POSTAL = frozenset({"cep", "pincode", "plz", "postal", "postalcode", "postcode", "zip", "zipcode"})
_RUN_TOGETHER = re.compile(
    r"(account|client|cust|customer|emp|employee|invoice|item|loan|member|order|passenger|patient|product|record|row"
    r"|shipment|store|ticket|transaction|user|vendor)(?P<ending>id|key|nbr|no|nr|num|number)"
)


def _words(name: str) -> list[str]:
    """ "customerID", "customer_id" and "CUSTOMERID" all end in "id". The name of a quantity has no words that count."""
    if _COUNTED.search(name):  # a unit, as in "Employees (#)"
        return ["quantity"]
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    if not MEASURES.isdisjoint(words):
        return ["quantity"]
    joined = _RUN_TOGETHER.fullmatch(words[-1])
    return [*words, joined["ending"]] if joined else words


def names_a_quantity(name: str) -> bool:
    return _words(name) == ["quantity"]


def hints_at_a_date(name: str) -> bool:
    """Such as "due_on", "DOB" or "created"."""
    words = [word.lower() for word in _WORD.findall(name)]
    return not TIMES.isdisjoint(words) or any(word.endswith("ed") for word in words)


def hints_at_a_result(name: str) -> int:
    """1 for a name such as "delivered_at", -1 for one such as "promised_on", and 0 for any other."""
    words = [word.lower() for word in _WORD.findall(name)]
    return 1 if any(map(_HAPPENED.match, words)) else -any(map(_PLANNED.match, words))


def names_a_phone(name: str) -> bool:
    return not PHONES.isdisjoint(_words(name))


def names_a_key(name: str) -> bool:
    words = _words(name)
    return words[-1] in KEYS or words[0] == "id"


def names_a_code(name: str) -> bool:
    """Such as "store_code" or "Account No"."""
    words = _words(name)
    return len(words) > 1 and words[-1] in CODES


def may_name_a_serial(name: str) -> bool:
    """Such as "EmployeeNumber", "Order #" or a data frame's index, which has no name."""
    words = _words(name)
    return words[-1] in SERIALS or words in ([""], ["unnamed"])


def names_a_postal_code(name: str) -> bool:
    words = _words(name)
    return words[-1] in POSTAL or ("code" in words and not POSTAL.isdisjoint(words))

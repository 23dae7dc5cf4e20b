"""The currencies and units that may stand beside a number."""

import re

from oddsmith.cells.text import fold

_SIGNS = "$€£¥₹₩₽₺₪₫฿₱₦₴¢"
_CODES = "usd eur gbp jpy chf cad aud nzd cny rmb inr brl mxn sek nok dkk pln czk huf zar sgd hkd aed krw rub"

CURRENCY = rf"(?:US|CA|AU|NZ|HK|MX|[ACRS])?[{_SIGNS}￥]|(?:{_CODES.upper().replace(' ', '|')}|kr\.?|Rs\.?|zł|Kč)"
"""A pattern for what may stand before the digits."""

_SAME = {
    "us$": "$", "usd": "$", "eur": "€", "euro": "€", "gbp": "£", "inr": "₹", "rs": "₹", "brl": "r$", "pct": "%",
    "percent": "%", "kgs": "kg", "kilo": "kg", "kilogram": "kg", "gram": "g", "lbs": "lb", "meter": "m", "metre": "m",
    "mile": "mi", "feet": "ft", "inch": "in", "inches": "in", "liter": "l", "litre": "l", "sec": "s", "second": "s",
    "minute": "min", "hr": "h", "hrs": "h", "hour": "h", "d": "day", "wk": "week", "mo": "month", "yr": "year",
    "yrs": "year", "pc": "pcs", "piece": "pcs", "boxes": "box",
}  # fmt: skip

_MEASURES = """% ‰ ° °c °f mg g kg t lb oz mm cm m km mi ft in yd m2 m3 cm2 cm3 km2 sqft sqm ml cl l gal ms s min h day
    week month year km/h kph mph m/s kwh kw mw hp kb mb gb tb pcs unit item box pt bp kcal"""

CURRENCIES = frozenset([*_SIGNS, *_CODES.split(), "kr", "zł", "kč", "r$", "a$", "c$", "s$"]) | {
    f"{country}$" for country in ("ca", "au", "nz", "hk", "mx")
}
CLOCK = "h:mm"
"""The unit of times of day and durations, which are read as hours."""
KNOWN_UNITS = CURRENCIES | frozenset([*_MEASURES.split(), CLOCK])


def unit_key(text: str) -> str:
    """One spelling for each unit: "Kgs" is "kg", and "days" is "day"."""
    key = fold(text).rstrip(".")
    if len(key) > 3 and key not in _SAME:
        key = key.removesuffix("s")
    return _SAME.get(key, key)


def fits_unlabelled(unit: str, name: str) -> bool:
    """Whether a column whose training cells had no unit may now carry this one.

    A currency sign is mere formatting, which a workbook's cells lack and its CSV export has. Any other unit must be
    the one in the column's name. A percentage never fits, as training may have had 0.12 for 12%.
    """
    named = "h" if unit == CLOCK else unit
    return unit in CURRENCIES or (unit != "%" and named in map(unit_key, re.findall(r"[^\W\d_]+", name)))

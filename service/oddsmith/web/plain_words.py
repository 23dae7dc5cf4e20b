"""The service's messages without the names of options and routes. The page applies the same rules, in words.js."""

import json
import re
from functools import cache
from typing import Any

from oddsmith.web.assets import STATIC

_QUOTED = re.compile(r'"([^"]*)"')
_HELD = "\ue000"


@cache
def _rules() -> Any:
    return json.loads((STATIC / "words.json").read_text(encoding="utf-8"))


def plain(message: str) -> str:
    """What is in quotes is a user's text, and stays as it is."""
    held: list[str] = []

    def hold(found: re.Match[str]) -> str:
        held.append(found[1])
        return f"{_HELD}{len(held) - 1}{_HELD}"

    text = _QUOTED.sub(hold, message.replace(_HELD, ""))
    text = re.sub(r"\brow (\d+)\b", lambda found: f"row {int(found[1]) + 1}", text)  # people count from 1
    for pattern, replacement in _rules()["rewordings"]:
        text = re.sub(pattern, replacement.replace("$", "\\"), text)
    first, *rest = re.split(r"(?<=[.?]) +", text.strip())
    text = " ".join([first, *(each for each in rest if not re.search(_rules()["jargon"], each))])
    return re.sub(rf"{_HELD}(\d+){_HELD}", lambda found: f"“{held[int(found[1])]}”", text)

"""The styles and scripts that the report carries, and the Content-Security-Policy that allows only those."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

_HERE = Path(__file__).parent
STATIC = _HERE / "static"
TEMPLATES = _HERE / "templates"


@cache
def report_style() -> str:
    return _join(STATIC / "theme.css", TEMPLATES / "report.css")


@cache
def report_script() -> str:
    """It reads what is typed by the page's own rules."""
    own = _join(STATIC / "rules" / "entries.js", TEMPLATES / "charts.js", TEMPLATES / "report.js")
    return "\n".join([_join(_HERE / "vendor" / "chart.umd.min.js"), re.sub(r"(?m)^export ", "", own)])


@cache
def report_policy() -> str:
    """The report may run its own script and style, and load nothing."""
    return _policy(script_src=_hash(report_script()), style_src=_hash(report_style()))


@cache
def page_policy() -> str:
    """The page shows the report in a `srcdoc` frame, which inherits this policy, so it allows the report too."""
    return _policy(
        script_src=f"'self' {_hash(report_script())}",
        style_src=f"'self' {_hash(report_style())}",
        img_src="'self' data:",
        connect_src="'self'",
        frame_ancestors="'none'",
    )


def _policy(**allowed: str) -> str:
    directives = {"default_src": "'none'", "base_uri": "'none'", "form_action": "'none'", "img_src": "data:"} | allowed
    return "; ".join(f"{name.replace('_', '-')} {sources}" for name, sources in directives.items())


def _join(*paths: Path) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"

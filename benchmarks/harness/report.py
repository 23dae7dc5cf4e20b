"""Results as Markdown."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_info

from oddsmith.core.threads import cpu_count

ABSENT = "–"


@dataclass(frozen=True)
class Results:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    """What was measured, and how."""

    def markdown(self) -> str:
        widths = [max(3, *map(len, column)) for column in zip(self.headings, *self.rows, strict=True)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
        lines = [
            "| " + " | ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]) + " |"
            for first, *others in (self.headings, rule, *self.rows)
        ]
        return "\n\n".join(filter(None, [f"## {self.title}", self.note, "\n".join(lines)])) + "\n"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def ratio(numerator: float | None, denominator: float | None) -> str:
    return f"{numerator / denominator:.2f}×" if numerator and denominator else ABSENT


def machine() -> str:
    """The CPU, and the BLAS kernel that numpy chose or was told to use."""
    cpu_info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    kernels = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    overrides = [f"{name}={value}" for name, value in os.environ.items() if name.startswith(("OPENBLAS_", "OMP_"))]
    parts = [named[1] if named else platform.machine(), f"{cpu_count()} cores", f"Python {platform.python_version()}"]
    return "; ".join([*parts, *sorted(kernels), *overrides])

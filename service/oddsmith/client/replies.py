"""Replies with what a Python caller wants of them: a readable print, and a DataFrame."""

import html
from typing import TYPE_CHECKING, Any

from pydantic import PrivateAttr

from oddsmith.schemas.ledger import Performance
from oddsmith.schemas.model import Coefficient, Model
from oddsmith.schemas.prediction import Prediction

if TYPE_CHECKING:
    import pandas as pd

HEADINGS = ("term", "estimate", "std. error", "z", "p", "odds ratio", "low", "high")
MAX_PRINTED_TERMS = 60


class TrainedModel(Model):
    """Prints as its coefficient table."""

    def to_frame(self) -> "pd.DataFrame":
        """The coefficients, by term, with each interval as two columns."""
        import pandas as pd

        rows = [coefficient.model_dump() for coefficient in self.coefficients]
        for row in rows:
            for interval in ("ci", "odds_ratio_ci"):
                row[f"{interval}_low"], row[f"{interval}_high"] = row.pop(interval) or (None, None)
        return pd.DataFrame(rows).set_index("term")

    def __str__(self) -> str:
        lines = [f"Model {self.id}: {self.target} = {self.positive}, from {self.row_count:,} rows ({self.fit.method})"]
        if self.validation and self.validation.metrics.roc_auc is not None:
            lines.append(f"ROC AUC on rows held out: {self.validation.metrics.roc_auc:.3f}")
        lines += [f"Threshold: {self.threshold:.4g}", "", *_aligned(self.coefficients[:MAX_PRINTED_TERMS])]
        if (unprinted := len(self.coefficients) - MAX_PRINTED_TERMS) > 0:
            lines.append(f"... and {unprinted:,} more: see to_frame()")
        remarks = [f"Left out: {column.name} ({column.reason})" for column in self.excluded]
        remarks += [f"Notice: {notice.message}" for notice in self.notices]
        return "\n".join([*lines, "", *remarks] if remarks else lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def _aligned(coefficients: list[Coefficient]) -> list[str]:
    rows = [HEADINGS, *map(_printed, coefficients)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([term.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip() for term, *figures in rows
    ]


def _printed(term: Coefficient) -> tuple[str, ...]:
    figures = [
        term.estimate,
        term.std_error,
        term.z,
        term.p_value,
        term.odds_ratio,
        *(term.odds_ratio_ci or (None, None)),
    ]
    return (term.term, *("" if figure is None else f"{figure:.4g}" for figure in figures))


class AliasPerformance(Performance):
    def to_frame(self) -> "pd.DataFrame":
        """A row for each period, by its start: its counts, its confusion matrix and its metrics."""
        import pandas as pd

        plain = {"predicted", "with_outcome", "complete", "flagged_share", "mean_probability", "cost"}
        rows = [
            each.model_dump(include=plain) | dict(each.confusion_matrix or ()) | dict(each.metrics or ())
            for each in self.periods
        ]
        return pd.DataFrame(rows, pd.DatetimeIndex([each.start for each in self.periods], name="start"))


class Predictions(Prediction):
    _index: Any = PrivateAttr(default=None)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each row sent, on the index of the DataFrame that was sent.

        It has the kept columns, `probability`, `label` and `flagged`; with `intervals`, `probability_low` and
        `probability_high`; with `top`, `rank`; with `explain`, `reason_1`, `contribution_1`, `message_1` and so on.
        """
        import pandas as pd

        columns: dict[str, Any] = {
            "probability": pd.Series(self.probabilities, dtype=float),
            "label": self.labels,
            "flagged": pd.Series(self.flagged, dtype="boolean" if None in self.flagged else bool),
        }
        if self.ranks is not None:
            columns["rank"] = pd.Series(self.ranks, dtype="Int64")
        if self.probability_intervals is not None:
            for side, name in enumerate(("probability_low", "probability_high")):
                columns[name] = pd.Series([pair and pair[side] for pair in self.probability_intervals], dtype=float)
        reasons = [row or [] for row in self.reasons or []]
        for rank in range(max(map(len, reasons), default=0)):
            ranked = [row[rank] if rank < len(row) else None for row in reasons]
            columns[f"reason_{rank + 1}"] = [reason and reason.feature for reason in ranked]
            columns[f"contribution_{rank + 1}"] = [reason and reason.contribution for reason in ranked]
            columns[f"message_{rank + 1}"] = [reason and reason.message for reason in ranked]
        kept = {f"kept_{name}" if name in columns else name: cells for name, cells in (self.kept or {}).items()}
        frame = pd.DataFrame(kept | columns)
        return frame if self._index is None else frame.set_axis(self._index)

    def __eq__(self, other: object) -> bool:
        """By the reply alone: comparing two indexes gives an array, not an answer."""
        return isinstance(other, Prediction) and self.__dict__ == other.__dict__

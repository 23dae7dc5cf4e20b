"""A model's notices as a list that can be read: the gravest first, and one for many columns."""

from collections.abc import Sequence

from scipy.special import entr

from oddsmith.messages import quoted
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.notices import Notice, NoticeCode, in_order
from oddsmith.schemas.scoring import Group

MAX_APART = 2
POOR = 1.1
SUMMARIES: dict[NoticeCode, str] = {
    "collinear": "{columns} repeat other columns, wholly or in part, so their effects cannot be read one by one.",
    "levels_pooled": "In {columns}, the rare levels share one effect.",
    "maybe_codes": "{columns} were read as numbers, but may be codes. If they are, name them in categorical.",
    "outlier": "{columns} have values far from the rest. Correct any mistakes, and name any placeholders in missing.",
    "separation": "{columns} have values with only one outcome, so their true effects may be larger than shown.",
    "similar_levels": "{columns} have levels that differ only by a final mark. If they are one, spell them alike.",
    "unreadable_value": "In {columns}, text among the numbers or dates counts as a missing value.",
}


def arranged(notices: Sequence[Notice]) -> list[Notice]:
    result = list(notices)
    for code, summary in SUMMARIES.items():
        alike = [each for each in result if each.code == code and each.column]
        columns = list(dict.fromkeys(name for each in alike for name in each.columns or [each.column or ""]))
        if len(alike) > MAX_APART and len(columns) > 1:
            message, details = summary.format(columns=quoted(columns)), [each.message for each in alike]
            result[result.index(alike[0])] = Notice(code=code, message=message, columns=columns, details=details)
            result = [each for each in result if each.code != code or not each.column]
    return in_order(result)


def with_twin_notices(notices: Sequence[Notice], groups: Sequence[Group]) -> list[Notice]:
    """A notice for each set of twins, in place of those that say less about the same columns."""
    result = list(notices)
    for names in (group.features for group in groups if len(group.features) > 1):
        message = (
            f"{quoted(names)} move together, and their effects offset each other. Their coefficients cannot be read "
            "one by one, so reasons and importance share out their net effect."
        )
        result = [each for each in result if each.code != "collinear" or not set(each.columns or [""]) <= set(names)]
        result.append(Notice(code="collinear", message=message, column=names[-1], columns=names))
    return result


def poor_probability_notices(validation: Evaluation | None) -> list[Notice]:
    loss, rate = (validation.metrics.log_loss, validation.metrics.prevalence) if validation else (None, None)
    if not loss or not rate or rate == 1 or loss < POOR * (constant := float(entr(rate) + entr(1 - rate))):
        return []
    message = (
        f"On rows held out, the probabilities did worse than giving every row the average: a log loss of {loss:.3f}, "
        f"against {constant:.3f}. Do not rely on them. More rows or fewer columns may help."
    )
    return [Notice(code="poor_probabilities", message=message)]

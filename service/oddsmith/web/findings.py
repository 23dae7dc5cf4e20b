"""What to look out for in a model, and what was done to its table, in plain words."""

from oddsmith.evaluation.thresholds import few_flagged_notices
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Exclusion, Model
from oddsmith.schemas.notices import in_order
from oddsmith.tables import name_key
from oddsmith.web.plain_words import plain
from oddsmith.web.verdict import FEW_ROWS, ran_forward
from oddsmith.web.wording import count, percent, quoted

MAX_NAMES = 12

EXCLUSIONS = {
    "identifier": "as an identifier",
    "constant": "for holding one value only",
    "empty": "for being empty",
    "collinear": "for repeating other columns",
    "free_text": "as free text",
    "personal": "for holding e-mail addresses or phone numbers",
    "outcome": "for telling the outcome",
}


def cautions(model: Model, shown: Evaluation) -> list[str]:
    """The service's warnings, the gravest first, and what the figures themselves suggest."""
    notices = [each for each in in_order(model.notices) if each.code != "few_flagged"] + few_flagged_notices(shown)
    few_flagged = (
        f"At this threshold the model catches {percent(shown.metrics.recall)} of the {quoted(model.positive)} "
        "rows. A lower one catches more: see “Where to draw the line”."
    )
    found = [
        few_flagged if notice.code == "few_flagged" else plain(notice.message)
        for notice in notices
        if notice.severity == "warning"
    ]
    matrix = model.training.confusion_matrix
    rarer = min(matrix.true_positives + matrix.false_negatives, matrix.true_negatives + matrix.false_positives)
    if rarer < FEW_ROWS:
        found.append(f"The rarer outcome has only {count(rarer)} of the rows, so every figure here is rough.")
    trained, tested = model.training.metrics.roc_auc, shown.metrics.roc_auc
    if trained is not None and tested is not None and trained - tested > 0.05 and not ran_forward(shown):
        found.append(
            f"The model ranks the rows that it learned from (AUC {trained:.2f}) much better than unseen rows "
            f"({tested:.2f}). Expect the lower figure in use."
        )
    if shown.threshold_rule and not _needs_no_outcomes(model):
        found.append("The threshold was chosen on the rows that it is judged on here, which flatters it a little.")
    return list(dict.fromkeys(found))


def _needs_no_outcomes(model: Model) -> bool:
    """Whether its rule gave the threshold without regard to how any row turned out."""
    fp_cost, fn_cost = model.options.fp_cost or 0, model.options.fn_cost or 1
    return bool(model.options.max_flagged) or model.threshold == fp_cost / (fp_cost + fn_cost)


def preparation(model: Model) -> list[str]:
    """What was done to the table before fitting."""
    left_out: dict[str, list[str]] = {why: [] for why in EXCLUSIONS.values()}
    for column in model.excluded:
        left_out.setdefault(_why_left_out(model, column), []).append(quoted(column.name))
    done = []
    for why, names in left_out.items():
        rest = f" and {count(len(names) - MAX_NAMES)} more" if len(names) > MAX_NAMES else ""
        if names:
            done.append(f"Left out {why}: {', '.join(names[:MAX_NAMES])}{rest}.")
    return done + [plain(notice.message) for notice in model.notices if notice.severity == "info"]


def _why_left_out(model: Model, column: Exclusion) -> str:
    """`requested` also covers what the service leaves out for an alias or a retrain, which nobody asked for."""
    options = model.options
    if column.reason != "requested":
        return EXCLUSIONS[column.reason]
    if options.row_id and name_key(options.row_id) == name_key(column.name):
        return "for identifying a case"
    asked = name_key(column.name) in map(name_key, options.exclude or ())
    if not asked and (options.like or options.ledger):
        return "as in the model before it"
    return "on request, or for identifying a case" if options.alias and not options.row_id else "on request"

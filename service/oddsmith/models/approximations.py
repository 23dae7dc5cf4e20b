"""What is not exact on a cluster, where no result may grow with the number of rows."""

from collections.abc import Sequence

from oddsmith.features.kinds import Learned
from oddsmith.models.schemes import Scheme
from oddsmith.schemas.base import Notice
from oddsmith.schemas.options import EvaluateOptions

SCORES = (
    "On the cluster, scores were counted in steps of under 0.001 in log-odds. So roc_auc, average_precision, log_loss, "
    "brier and lift are approximate, and a rule chooses its threshold among those steps. Confusion matrices are exact."
)
SEGMENTS = "Within each segment, the steps are under 0.016."
QUANTILES = (
    "On the cluster, the quantiles of numbers came from a summary. For a number with many distinct values, the "
    "histogram, the drift baseline and the check for leaks are approximate. Means, spreads and extremes are exact."
)
SPLITS = (
    "On the cluster, each part of the table was split on its own, so the rows held out are not those of one machine."
)
GROUPS = "On the cluster, groups were assigned by a hash of their names, so the splits are only about equal in size."
LATEST = "On the cluster, the time from which rows are held out came from a summary, so their share is approximate."
SAMPLE = "On the cluster, flexible terms are searched for on another sample of a large table than on one machine."


def of_training(features: Sequence[Learned], scheme: Scheme) -> list[Notice]:
    messages = [SCORES]
    if any(feature.number for feature in features):
        messages.append(QUANTILES)
    if scheme.splits:
        messages.append(LATEST if scheme.options.order_by else GROUPS if scheme.options.group else SPLITS)
    if scheme.options.terms == "flexible":
        messages.append(SAMPLE)
    return [Notice(code="approximate", message=message) for message in messages]


def of_evaluation(options: EvaluateOptions) -> list[Notice]:
    return [Notice(code="approximate", message=SCORES if options.by is None else f"{SCORES} {SEGMENTS}")]

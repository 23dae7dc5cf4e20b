"""What is not exact on a cluster, where no result may grow with the number of rows."""

from collections.abc import Sequence

from oddsmith.evaluation.evaluate import APPROXIMATE_SCORES
from oddsmith.features.kinds import FeatureProfile
from oddsmith.schemas.notices import Notice
from oddsmith.training.splits import ValidationPlan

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


def of_training(features: Sequence[FeatureProfile], plan: ValidationPlan) -> list[Notice]:
    messages = [APPROXIMATE_SCORES]
    if any(feature.number for feature in features):
        messages.append(QUANTILES)
    if plan.splits:
        messages.append(LATEST if plan.options.order_by else GROUPS if plan.options.group else SPLITS)
    if plan.options.terms == "flexible":
        messages.append(SAMPLE)
    return [Notice(code="approximate", message=message) for message in messages]

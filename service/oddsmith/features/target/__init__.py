"""What a model predicts: its two labels, and each row's outcome and weight."""

from oddsmith.features.target.comparison import compared_names
from oddsmith.features.target.labelling import Target, left_out_notices, unlabelled_rows
from oddsmith.features.target.labels import as_labels, default_positive, target_levels
from oddsmith.features.target.settling import outcome_columns, settle_target, target_of
from oddsmith.features.target.weights import Weight, read_weights, settle_weight

__all__ = [
    "Target",
    "Weight",
    "as_labels",
    "compared_names",
    "default_positive",
    "left_out_notices",
    "outcome_columns",
    "read_weights",
    "settle_target",
    "settle_weight",
    "target_levels",
    "target_of",
    "unlabelled_rows",
]

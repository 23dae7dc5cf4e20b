"""What to expect for a new customer, where knowing the customer carries the score."""

from collections.abc import Sequence

import numpy as np

from oddsmith.core.metrics import Auc, auc_within
from oddsmith.core.parts import LocalParts
from oddsmith.features.categorical import MANY_LEVELS
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Feature
from oddsmith.schemas.notices import Notice
from oddsmith.training.blocks import EncodedBlock, Fits, score
from oddsmith.training.sampling import RowSample

MIN_IMPORTANCE, MIN_DROP = 0.2, 0.05


def new_level_notices(features: Sequence[Feature], fits: Fits, sample: RowSample) -> list[Notice]:
    """Scores the held-out rows again, as if each had a level that training never saw."""
    many = [each for each in features if (each.level_count or 0) > MANY_LEVELS and each.importance >= MIN_IMPORTANCE]
    if not many or not fits:
        return []
    name, encoder = max(many, key=lambda each: each.importance).name, fits[0][0].encoder
    rows, signal = sample.rows._replace(weights=sample.weights), encoder.code_rows[name, "level"]
    codes = list(rows.signals.codes)
    codes[signal] = np.full_like(codes[signal], encoder.code_sizes[signal] - 1)
    known, new = _auc(rows, fits), _auc(rows._replace(signals=rows.signals._replace(codes=codes)), fits)
    if known is None or new is None or not known.value - new.value > max(MIN_DROP, 2 * new.std_error):
        return []
    message = (
        f"The model leans on knowing each {excerpt(name)}. For one that it has never seen, expect an AUC of "
        f"{new.value:.2f}, against {known.value:.2f} for the others. If most rows will be new ones, name it in group."
    )
    return [Notice(code="new_levels", message=message, column=name)]


def _auc(rows: EncodedBlock, fits: Fits) -> Auc | None:
    return auc_within([score(LocalParts([rows]), [fit], None) for fit in fits])

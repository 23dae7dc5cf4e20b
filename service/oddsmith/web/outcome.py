"""A model's outcome, in the user's words. The page has the same rules, in outcome.js."""

from oddsmith.features.kinds import MISSING
from oddsmith.features.target.labels import EVERY_OTHER, listed
from oddsmith.schemas.base import Label
from oddsmith.schemas.model import Model
from oddsmith.web.wording import label, quoted

NAMED_VALUES = 3


def with_named_outcome(model: Model) -> Model:
    """A model that derives its outcome answers true or false. This copy has the user's words for those."""
    if model.positive is not True:
        return model
    if not _groups_values(model):
        return model.model_copy(update={"positive": model.target, "negative": f"not {model.target}"})
    yes, no = listed(model.options.positive), listed(model.options.negative)
    other = f"not {_either(yes)}" if len(yes) == 1 else "other"
    named = len(no) == 1 and no != [EVERY_OTHER]
    return model.model_copy(update={"positive": _either(yes), "negative": _either(no) if named else other})


def purpose(model: Model) -> str:
    if model.positive is True and not _groups_values(model):
        return f"Predicting {quoted(model.target)}"
    return f"Predicting when {model.target} is {quoted(with_named_outcome(model).positive)}"


def _groups_values(model: Model) -> bool:
    values = listed(model.options.positive)
    return not model.options.target_when and any(label(each).lower() != "true" for each in values)


def _either(values: list[Label]) -> str:
    names = ["blank" if each == MISSING else label(each) for each in values]
    if len(names) > NAMED_VALUES + 1:
        names[NAMED_VALUES:] = [f"{len(names) - NAMED_VALUES} more"]
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

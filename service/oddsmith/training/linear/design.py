"""The linear model's design: a slope for each number and a lookup for each code, with a name for each coefficient."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsmith.cells.text import fold
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.gram import Gram
from oddsmith.features import names
from oddsmith.features.kinds import CodeProfile, FeatureProfile
from oddsmith.training.fitting import FitInput
from oddsmith.training.linear.size import coefficient_count
from oddsmith.training.term_layout import TermLayout


class Name(NamedTuple):
    feature: str | None
    level: str | None

    @property
    def term(self) -> str:
        return "intercept" if self.feature is None else self.feature + ("" if self.level is None else f"[{self.level}]")


def in_fitting_order(features: Sequence[FeatureProfile]) -> list[FeatureProfile]:
    """Where features repeat each other, the earlier is kept: so the simplest first, and a name before an id.

    Columns with the same levels as others come late, as six with "no internet" all echo the one that says so.
    """
    counts = {feature.name: coefficient_count(feature) for feature in features}
    levels = {
        each.name: frozenset(label for profile in each.codes for label in map(fold, profile.labels))
        for each in features
    }
    alike = Counter(levels.values())
    echoes = {each.name: not each.number and alike[levels[each.name]] > 1 for each in features}
    return sorted(
        features, key=lambda each: (counts[each.name], names.names_a_key(each.name), echoes[each.name], each.name)
    )


class LinearDesign:
    def __init__(self, fit_input: FitInput, flat: Collection[str] = ()) -> None:
        """The `flat` numbers get no slope."""
        numbers = [
            each.number for each in fit_input.features if each.number and each.number.scale and each.name not in flat
        ]
        self.code_profiles: list[CodeProfile] = [profile for each in fit_input.features for profile in each.codes]
        self.layout = TermLayout(
            fit_input.encoder,
            [number.slope for number in numbers],
            [number.scale for number in numbers],
            [[profile.axis] for profile in self.code_profiles],
            [profile.counts.sum(axis=0) > 0 for profile in self.code_profiles],
        )
        design = self.layout.design
        self.rows = self.layout.rows(fit_input.blocks, fit_input.stored_rows)
        self.bulk = np.concatenate([[1], [number.bulk for number in numbers], np.ones(design.size - design.dense)])
        self.counts = np.hstack([np.ones((2, design.dense)), *(profile.counts for profile in self.code_profiles)])
        """For each slot, its positives and negatives."""

        self.names = [Name(None, None), *(Name(number.slope.feature, None) for number in numbers)]
        self.names += [Name(profile.axis.feature, label) for profile in self.code_profiles for label in profile.labels]
        self.references = {
            int(start) + profile.reference for start, profile in zip(design.starts, self.code_profiles, strict=False)
        }
        self.presences = {
            int(start)
            for start, profile in zip(design.starts, self.code_profiles, strict=False)
            if profile.axis.part == "number"
        }
        """The slots for "the number is there", which never get a coefficient."""
        self.by_feature: dict[str, list[int]] = {each.name: [] for each in fit_input.features}
        """The coefficients that have rows."""
        for index in np.flatnonzero(self.counts.any(axis=0))[1:].tolist():
            self.by_feature[self.names[index].feature or ""].append(index)

    @cached_property
    def gram(self) -> Gram:
        return Gram.of(self.rows)

    @cached_property
    def sums(self) -> Floats:
        """Xᵀw"""
        return self.gram.sums()

    def coefficients(self, *, every_level: bool, without: Collection[str] = ()) -> Ints:
        """The intercept, then each feature's coefficients in fitting order."""
        fixed = self.presences if every_level else self.references
        owned = (indices for feature, indices in self.by_feature.items() if feature not in without)
        return np.array([0, *(index for indices in owned for index in indices if index not in fixed)])

    def features_of(self, indices: Ints) -> list[str]:
        return list(dict.fromkeys(feature for index in indices.tolist() if (feature := self.names[index].feature)))

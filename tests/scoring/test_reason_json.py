"""Remembered reasons equal fresh ones, and take bounded room."""

import numpy as np

from oddsmith.scoring.reason_json import RememberedHeads


def test_heads_are_right_and_bounded_whatever_was_remembered():
    random, remembered = np.random.default_rng(0), RememberedHeads(room=300)
    for _ in range(500):
        owner, keys = str(random.integers(3)), random.integers(60, size=random.integers(40)).tolist()
        heads = remembered.of(owner, keys, lambda key, owner=owner: owner + "x" * key)
        assert heads == [owner + "x" * key for key in keys]
        assert sum(len(head) for known in remembered._known.values() for head in known.values()) <= 300


def test_a_value_that_recurs_is_worded_once():
    worded, remembered = [], RememberedHeads()
    for keys in (["a", "b", "a"], ["b", "c"], ["c", "a"]):
        remembered.of("feature", keys, lambda key: worded.append(key) or key)
    assert sorted(worded) == ["a", "b", "c"]

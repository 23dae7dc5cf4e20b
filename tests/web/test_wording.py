import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddsmith.web import terms, wording


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (wording.percent, None, "–"),
        (wording.percent, 0, "0%"),
        (wording.percent, 0.0001, "<0.1%"),
        (wording.percent, 0.8824, "88.2%"),
        (wording.percent, 0.99999, ">99.9%"),
        (wording.percent, 1, "100%"),
        (wording.number, -0.0, "0"),
        (wording.number, -26.92371, "−26.92"),
        (wording.number, 1234567.8, "1,234,568"),
        (wording.number, 1.7e300, "1.7e+300"),
        (wording.count, 12000, "12,000"),
        (wording.count, 10.55001, "10.6"),
        (wording.count, 0.004, "0.004"),
        (wording.p_value, 8e-9, "<0.001"),
        (wording.p_value, None, "–"),
        (wording.interval, [0.61, None], "0.61 to no limit"),
        (wording.interval, [None, None], "–"),
        (wording.label, True, "true"),
        (terms.ratio, 0, "1"),
        (terms.ratio, 5000, ">1,000,000"),
        (terms.ratio, -5000, "<0.000001"),
    ],
)
def test_figures_read_as_people_write_them(show, value, text):
    assert show(value) == text


@given(st.lists(st.text("ab ", max_size=40).map("a long beginning that all share ".__add__), unique=True, max_size=8))
def test_shortened_texts_are_short_and_distinct(texts):
    short = wording.shortened(texts, 20)
    assert len(set(short)) == len(texts)
    assert all(len(each) <= 20 + len(" (8)") for each in short)

import csv
import io

import numpy as np
import pyarrow as pa
import pytest

from oddsmith.tables import write_csv


def written(*columns):
    return list(csv.reader(io.StringIO(write_csv(list(columns)).decode(), newline="")))


def containers(texts):
    array = pa.array(texts, pa.string())
    return [texts, np.array(texts, object), pa.chunked_array([array]), pa.chunked_array([array.dictionary_encode()])]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(1)", "\t=1", "\r=1", " =1", "-1+1", "-1e5*A1", '=A("x")'])
def test_a_formula_stays_text(text):
    for cells in containers([text]):
        assert written((text, cells)) == [[f"'{text}"], [f"'{text}"]]
    assert written(("a", [text, 1]))[1] == [f"'{text}"]


@pytest.mark.parametrize("copies", [1, 1000])
def test_other_text_is_unchanged(copies):
    texts = [
        "-5",
        "+1.5e-3",
        "-1,234.50",
        "00123",
        " a ",
        "a,b",
        'say "hi"',
        "two\r\nlines",
        "é",
        "a=b",
        "",
        None,
    ] * copies
    for cells in containers(texts):
        assert written(("a", cells))[1:] == [[text or ""] for text in texts]


def test_a_formula_after_another_separator_is_inside_quotes():
    assert write_csv([("a", ["x;=1"]), ("b", ["x\t=1"])]) == b'a,b\n"x;=1","x\t=1"\n'


def test_doubles_round_trip():
    values = np.random.default_rng(0).standard_cauchy(2000) ** 41
    for cells in (values, values.tolist(), pa.chunked_array([values[:7], values[7:]])):
        assert [float(cell) for (cell,) in written(("p", cells))[1:]] == values.tolist()


def test_other_values():
    columns = [
        ("p", np.array([np.nan, -5.0])),
        ("flag", [True, None]),
        ("mixed", [False, -2.5]),
        ("big", [2**64 - 1, 1]),
    ]
    assert written(*columns)[1:] == [["", "true", "false", str(2**64 - 1)], ["-5", "", "-2.5", "1"]]
    assert write_csv([("a", []), ("b", np.array([]))]) == b"a,b\n"

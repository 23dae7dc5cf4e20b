"""The service's messages, as the page and the report reword them."""

import ast
import re

import pytest

from oddsmith.web.plain_words import plain
from tests.support.reference import ROOT
from tests.web.looks import JARGON

SOURCES = ("cells", "deployment", "evaluation", "features", "scoring", "tables", "training")


def texts_in(node):
    """Each string, with a quoted name for whatever is put into it. Docstrings are passed over."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else '"x"' for part in node.values)
    elif isinstance(node, ast.Constant):
        yield from [node.value] * isinstance(node.value, str)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


@pytest.fixture(scope="module")
def messages():
    paths = [path for folder in SOURCES for path in (ROOT / "service" / "oddsmith" / folder).rglob("*.py")]
    texts = [text for path in paths for text in texts_in(ast.parse(path.read_text(encoding="utf-8")))]
    return [text for text in texts if re.fullmatch(r'[A-Z"].* .* .*[.?]', text)]


def test_no_advice_names_an_option(messages):
    """Advice follows the sentence that says what is wrong, which stays whatever it holds."""
    assert sum(bool(JARGON.search(each)) for each in messages) > 30
    assert [each for each in messages if JARGON.search(plain(f"Something is wrong. {each}"))] == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ('Column "w", row 0: "x" is not a number.', "Column “w”, row 1: “x” is not a number."),
        ('It is odd. "on_error=skip. row 0" is one.', "It is odd. “on_error=skip. row 0” is one."),
        ('"a" is free text. To learn, name it in text.', "“a” is free text. To learn, set it to “Read as words”."),
        ("Lines 7, 8, 9, 10, 11, … were skipped: blank.", "Lines 7, 8, 9 and more were skipped: blank."),
        ("The fit failed. Raise max_iter. Or wait.", "The fit failed. Or wait."),
    ],
)
def test_advice_is_reworded_and_a_users_text_is_not(message, expected):
    assert plain(message) == expected


def test_the_page_rewords_as_the_report_does(page, server, messages):
    page.goto(server.url)
    reword = "async (all) => all.map((await import('./static/rules/words.js')).plain)"
    assert page.evaluate(reword, messages) == list(map(plain, messages))

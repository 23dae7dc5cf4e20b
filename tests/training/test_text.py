"""Columns that are read as words."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from oddsmith.core.solvers.sparse_ridge import SparseRows, fit_ridge, scores
from oddsmith.features.text.phrases import Vocabulary, Words
from tests.cluster.parts import train_apart
from tests.support.reference import reference_file
from tests.support.replies import excluded, features, kinds, log_odds, notices
from tests.support.synthetic import outcomes

SCRIPTS = {
    "latin": ("Damaged", "thanks", " ", [f"w{a}{b}" for a in "abcdefghij" for b in "klmnopqrstuvwxyz"]),
    "hindi": ("टूटा", "धन्यवाद", " ", [a + b + "र" for a in "कखगघचछजझ" for b in "ािीुूेो"]),
    "chinese": ("破损", "谢谢", "", [chr(0x4E00 + n) for n in range(160)]),
    "emoji": ("😡", "👍", "", [f"w{a}{b}, " for a in "abcdefghij" for b in "klmnop"]),
}


def comments(rows=1500, seed=0, script="latin", effect=2.0):
    random, (bad, good, space, filler) = np.random.default_rng(seed), SCRIPTS[script]
    mood, x = random.integers(-1, 2, rows), random.normal(size=rows)
    texts = [space.join([*random.choice(filler, 4), ["", bad, good][each], *random.choice(filler, 4)]) for each in mood]
    return pd.DataFrame({"comment": texts, "x": x, "y": outcomes(random, effect * mood + 0.5 * x * bool(effect))})


def auc(model):
    return model["validation"]["metrics"]["roc_auc"]


def test_the_matrix_and_the_fit_are_scikit_learns():
    table = comments(600)
    words = Words.of(table.comment.tolist())
    vocabulary, _ = Vocabulary.of(words)
    theirs = TfidfVectorizer(binary=True, ngram_range=(1, 2), min_df=5).fit(table.comment)
    assert vocabulary.phrases == theirs.get_feature_names_out().tolist()
    matrix = vocabulary.matrix(words)
    assert matrix.toarray() == approx(theirs.transform(table.comment).toarray(), abs=1e-4)
    rows = SparseRows(matrix, table.y.to_numpy() == 1, np.ones(600))
    expected = LogisticRegression(C=2, tol=1e-8).fit(matrix, table.y).decision_function(matrix)
    assert rows.base + scores(matrix, fit_ridge(rows, 0.5)) == approx(expected, abs=0.02)


@pytest.mark.parametrize(("script", "terms"), [*((script, "linear") for script in SCRIPTS), ("latin", "flexible")])
def test_words_are_learned_and_named(api, script, terms):
    bad, good, *_ = SCRIPTS[script]
    model, fresh = api.train(comments(script=script), text="comment", terms=terms), comments(3000, 1, script)
    reply = api.predict(model, fresh, explain=2)
    assert auc(model) == approx(roc_auc_score(fresh.y, reply["probabilities"]), abs=0.04)
    assert auc(model) > 0.8
    words = features(model)["comment"]["words"]
    assert (words[0]["phrase"][0], words[-1]["phrase"][0]) in {(a, b) for a in bad.lower() for b in good}
    totals = [reply["base_log_odds"] + sum(each["contribution"] for each in row) for row in reply["reasons"]]
    assert totals == approx(log_odds(reply))
    row = int(np.argmax(reply["probabilities"]))
    (reason,) = [each for each in reply["reasons"][row] if each["feature"] == "comment"]
    assert (reason["value"], reason["words"][0].replace(" ", "") in bad.lower()) == (fresh.comment[row], True)
    assert api.probabilities(model, fresh[row : row + 1].to_dict("records")) == [reply["probabilities"][row]]


@pytest.mark.parametrize("terms", ["linear", "flexible"])
@pytest.mark.parametrize("shape", ["varied", "copied", "nearly copied", "stock"])
def test_words_that_mean_nothing_validate_at_chance(api, shape, terms):
    table = comments(effect=0)
    if shape == "copied":
        table = pd.concat([table[:500]] * 3)
    elif shape == "nearly copied":
        table = pd.concat([table[:500].assign(comment=table.comment + f" (line {line})") for line in (1, 2, 3)])
    elif shape == "stock":
        table["comment"] = np.resize(table.comment[:40], len(table))
    assert auc(api.train(table, text="comment", terms=terms)) < 0.56


def test_a_word_score_is_not_learned_by_heart_under_flexible_terms(api):
    table, fresh = comments(500, effect=0), comments(2000, 1, effect=0)
    lines = pd.concat([table] * 5).assign(x=np.random.default_rng(2).normal(size=2500))
    assert log_loss(fresh.y, api.probabilities(api.train(lines, text="comment", terms="flexible"), fresh)) < 0.705


def test_stock_phrases_keep_their_meaning(api):
    table = comments()
    phrases = np.where(table.comment.str.contains("Damaged"), "box was crushed", "left at door")
    assert auc(api.train(table.assign(comment=phrases), text="comment")) > 0.75


@pytest.mark.parametrize("options", [{}, {"order_by": "at", "periods": 4}])
def test_a_test_forward_does_not_know_later_words(api, options):
    random, week = np.random.default_rng(0), np.arange(2400) // 30
    table = comments(2400, effect=0).assign(at=pd.Timestamp("2025-01-01") + pd.to_timedelta(week, "W"))
    table["comment"] += [f" storm{'abcdefghij'[each // 10]}{'abcdefghij'[each % 10]}" for each in week]
    table["y"] = outcomes(random, random.normal(0, 2, 80)[week])
    assert auc(api.train(table, text="comment", **options)) < 0.6


def test_a_group_keeps_its_words_on_one_side(api):
    random, shop = np.random.default_rng(0), np.arange(1500) % 75
    table = comments(effect=0).assign(shop=shop, y=outcomes(random, random.normal(0, 2, 75)[shop]))
    table["comment"] += [f" shop{each}" for each in shop]
    assert auc(api.train(table, text="comment", group="shop")) < 0.6 < auc(api.train(table, text="comment"))


def test_rare_words_and_long_numbers_are_not_stored(api):
    table = comments()
    table.loc[:3, "comment"] += " rumpelstiltskin"
    table.loc[:30, "comment"] += " 4155550123"
    export = api.http.get(f"/models/{api.train(table, text='comment')['id']}/export").text
    assert ("rumpel" in export, "4155550123" in export, "damaged" in export) == (False, False, True)


def test_a_text_model_lives_like_any_other(api):
    table = comments().assign(id=range(1500))
    table.loc[::10, "comment"] = None
    model = api.train(table, text="comment", alias="words", row_id="id")
    path, expected = f"/models/{model['id']}", api.probabilities({"id": "words"}, table)
    imported = api.http.post("/models", json=api.http.get(f"{path}/export").json()).json()
    assert api.probabilities(imported, table) == expected
    refusal = api.http.get(f"{path}/export", params={"format": "sql"}).json()
    assert (refusal["code"], refusal["errors"][0]["column"]) == ("invalid_option", "comment")
    assert "Towards “1”: “damaged”" in api.http.get(f"{path}/report").text
    assert api.refused("invalid_value", f"{path}/predict", [{"comment": ["a"], "x": 1}])

    def drifted(rows):
        rows.loc[::10, "comment"] = None
        return [each["name"] for each in api.drift(model, rows)["features"] if each["drifted"]]

    assert (drifted(comments(seed=2)), drifted(comments(seed=2, script="hindi"))) == ([], ["comment"])
    again = api.answer("/train", comments(seed=3).assign(id=range(1500)), {"like": "words", "alias": "words"})
    assert kinds(again) == {"comment": "text", "x": "numeric"}
    api.answer("/aliases/words/outcomes", table, {})
    from_ledger = api.http.post("/train", params={"like": "words", "ledger": "words"}).json()
    assert api.probabilities(from_ledger, table) == approx(expected, abs=0.05)


def test_free_text_suggests_the_option_and_says_when_it_is_in_vain(api):
    table = comments(300)
    assert excluded(model := api.train(table)) == {"comment": "free_text"}
    assert "name it in text" in notices(model, "text_unused")["comment"]["message"]
    assert "comment" in notices(api.train(table.assign(comment=range(300)), text="comment"), "column_unusable")
    api.refused("invalid_option", "/train", table, target="y", text="comment", categorical="comment")


def test_parts_that_are_apart_learn_the_same_words(api, tmp_path):
    table = comments().rename(columns={"y": "late"})
    table.to_parquet(tmp_path / "comments.parquet", row_group_size=400)
    apart, whole = train_apart(tmp_path, text=["comment"]).model, api.train(table, "late", text="comment")
    assert apart.model_dump()["features"][0]["words"] == features(whole)["comment"]["words"]
    assert all("damaged" in each.phrase or "thanks" in each.phrase for each in apart.features[0].words)


def test_app_reviews(api):
    table = pd.read_csv(reference_file("app_reviews.csv")).sample(8000, random_state=0)
    known, fresh = table[:5000], table[5000:]
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=5).fit(known.reviewText)
    fits = [LogisticRegression(C=c).fit(words.transform(known.reviewText), known.Positive) for c in (3, 10, 30)]
    best = min(log_loss(fresh.Positive, fit.predict_proba(words.transform(fresh.reviewText))) for fit in fits)
    model = api.train(known, "Positive", text="reviewText")
    assert log_loss(fresh.Positive, api.probabilities(model, fresh)) <= best

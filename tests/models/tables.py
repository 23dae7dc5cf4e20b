"""Synthetic tables, and ways to read a reply."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit


def orders(seed=0, rows=600, gaps=False):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "weight": random.gamma(2, 40, rows).round(2),
            "items": random.integers(1, 9, rows),
            "carrier": random.choice(["DHL", "UPS", "Post"], rows, p=[0.5, 0.3, 0.2]),
            "zone": random.choice(list("abcd"), rows, p=[0.4, 0.3, 0.2, 0.1]),
        }
    )
    table["y"] = outcomes(random, true_log_odds(table))
    if gaps:
        table.loc[random.random(rows) < 0.1, "weight"] = np.nan
        table.loc[random.random(rows) < 0.1, "zone"] = None
    return table


def true_log_odds(table):
    carriers = table.carrier.map({"DHL": 0, "UPS": 0.7, "Post": -0.6})
    return -1.5 + 0.015 * table.weight - 0.1 * table["items"] + carriers + 0.5 * (table.zone == "b")


def outcomes(random, log_odds):
    return (random.random(len(log_odds)) < expit(log_odds)).astype(int)


def design_matrix(table, model):
    """The dense matrix that the model's coefficient table describes."""
    columns = {}
    for each in model["coefficients"]:
        feature, level = each["feature"], each["level"]
        if feature is None:
            values = np.ones(len(table))
        elif level is None:
            values = table[feature].fillna(table[feature].mean())
        else:
            values = table[feature].isna() if level == "(missing)" else table[feature].astype(str) == level
        columns[each["term"]] = np.asarray(values, float)
    return pd.DataFrame(columns)


def column(model, field):
    return np.array([each[field] for each in model["coefficients"]])


def by_term(model, field="estimate"):
    return {each["term"]: each[field] for each in model["coefficients"]}


def features(model):
    return {each["name"]: each for each in model["features"]}


def kinds(model):
    return {each["name"]: each["kind"] for each in model["features"]}


def excluded(model):
    return {each["name"]: each["reason"] for each in model["excluded"]}


def notices(reply, code):
    return {each["column"]: each for each in reply["notices"] if each["code"] == code}


def log_odds(reply):
    return logit(np.array(reply["probabilities"]))

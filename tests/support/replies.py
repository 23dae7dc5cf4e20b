"""Ways to read a reply."""

import numpy as np
import pandas as pd
from scipy.special import logit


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
    """By column. One that stands for several notices is under each of their columns."""
    found = [each for each in reply["notices"] if each["code"] == code]
    return {name: each for each in found for name in (each["columns"] if "details" in each else [each["column"]])}


def log_odds(reply):
    return logit(np.array(reply["probabilities"]))

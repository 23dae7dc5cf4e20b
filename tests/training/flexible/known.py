"""Synthetic tables whose true probabilities are known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, rel_entr


class Known(NamedTuple):
    table: pd.DataFrame
    chances: np.ndarray

    def regret(self, probabilities):
        """The expected log loss beyond that of the truth."""
        found = np.array(probabilities)
        return (rel_entr(self.chances, found) + rel_entr(1 - self.chances, 1 - found)).mean()


def known(columns, log_odds, random):
    chances = expit(np.asarray(log_odds, float))
    return Known(pd.DataFrame(columns).assign(y=(random.random(len(chances)) < chances).astype(int)), chances)


def bent_orders(count, seed=0):
    """A jump, a bend, a spike, a line with telling gaps, a pair of categories, and two columns of noise."""
    random = np.random.default_rng(seed)
    columns = {
        "discount": random.integers(0, 40, count),
        "age": random.uniform(20, 80, count).round(2),
        "balance": np.where(random.random(count) < 0.2, 0, random.normal(0, 500, count).round(2)),
        "weight": np.where(random.random(count) < 0.1, np.nan, random.normal(10, 2, count).round(3)),
        "carrier": random.choice(["DHL", "UPS", "Local"], count),
        "route": random.choice(["north", "south", "east", "west"], count),
        "noise": random.normal(size=count).round(4),
        "colour": random.choice(["red", "green", "blue"], count),
    }
    log_odds = 2.0 * (columns["discount"] > 10) + ((columns["age"] - 50) / 20) ** 2 - 3
    log_odds += 1.5 * (columns["balance"] == 0) + np.nan_to_num(0.3 * (columns["weight"] - 10), nan=-1)
    log_odds += 2.0 * ((columns["carrier"] == "Local") & (columns["route"] == "north"))
    return known(columns, log_odds, random)


def normal(count, width, log_odds, seed=0):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(width, count)).round(4)
    return known({f"x{index}": column for index, column in enumerate(numbers)}, log_odds(numbers), random)


def customers(count, visits, seed=0):
    """Each customer's rows share their features and mostly their outcome, of which only `x0` says anything."""
    people = normal(count, 4, lambda x: x[0], seed)
    rows = np.repeat(np.arange(count), visits)
    table = people.table.iloc[rows].assign(customer=[f"c{row}" for row in rows])
    table["visit"] = np.random.default_rng(seed).normal(size=len(rows)).round(3)
    return Known(table, people.chances[rows])


def requests(count, managers=150, seed=0):
    """Each manager asks for five resources, and each such combination has an effect of its own."""
    random = np.random.default_rng(seed)
    manager, choice = random.integers(0, managers, count), random.integers(0, 5, count)
    resource = random.integers(0, managers, (managers, 5))[manager, choice]
    columns = {
        "manager": [f"M{each}" for each in manager],
        "resource": [f"R{each}" for each in resource],
        "site": [f"S{each}" for each in (manager + random.integers(0, 2, count)) % 40],
        "amount": random.normal(size=count).round(3),
    }
    log_odds = random.normal(0, 2, (managers, 5))[manager, choice] + random.normal(size=managers)[manager]
    return known(columns, log_odds + random.normal(size=managers)[resource] + columns["amount"], random)


def corner(count, seed=0):
    """Nearly all positives meet four conditions at once."""
    random = np.random.default_rng(seed)
    weight, distance, age, noise = random.normal(size=(4, count)).round(2)
    mode = random.choice(["sea", "rail", "air"], count)
    inside = (weight > -0.3) & (np.abs(distance) < 1) & (age < 0.5) & (mode != "air")
    columns = {"weight": weight, "distance": distance, "age": age, "noise": noise, "mode": mode}
    return known(columns, np.where(inside, 2.5, -3), random)


def baskets(count, seed=0, *, new=False, intercept=-0.5):
    """Shops and items matter only in their 1,000 usual pairs. With `new`, any shop sells any item."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([seed, 1])
    effects, pairs = fixed.normal(0, 2, (150, 150)), fixed.integers(0, 150, (2, 1000))
    shop, item = random.integers(0, 150, (2, count)) if new else pairs[:, random.integers(0, 1000, count)]
    price = random.normal(size=count).round(2)
    columns = {"shop": [f"S{each}" for each in shop], "item": [f"I{each}" for each in item], "price": price}
    return known(columns, effects[shop, item] + price / 2 + intercept, random)

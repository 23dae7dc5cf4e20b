"""Outcomes that are derived from the raw export, against what pandas makes of it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.reference import reference_file
from tests.support.replies import excluded, kinds, notices
from tests.support.synthetic import outcomes

LATE = {"target": "late", "target_when": "delivered_at>promised_on"}
LEAD = "days from ordered_at to promised_on"


def export(rows=1500, seed=0):
    """Made on the last day of orders, when some are still on their way."""
    random = np.random.default_rng(seed)
    ordered = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.sort(random.integers(0, 120 * 1440, rows)), "min")
    km = random.uniform(10, 900, rows).round()
    delivered = ordered + pd.to_timedelta(random.gamma(6, 0.5 + km / 1200) * 1440 // 1, "min")
    promised = ordered.normalize() + pd.to_timedelta(random.integers(4, 10, rows), "D")
    table = pd.DataFrame({"id": [f"SO-{n}" for n in range(rows)], "ordered_at": ordered, "km": km})
    return table.assign(promised_on=promised, delivered_at=delivered.where(delivered < ordered.max()))


def by_pandas(table):
    known = table.delivered_at.notna() & (table.promised_on <= table.delivered_at.max())
    return table[known].assign(late=lambda rows: rows.delivered_at.dt.normalize() > rows.promised_on)


def positives(evaluation):
    return evaluation["confusion_matrix"]["true_positives"] + evaluation["confusion_matrix"]["false_negatives"]


def test_two_dates_give_the_model_of_the_table_that_pandas_prepares(api):
    table = export()
    model, prepared = api.train(table, **LATE), by_pandas(table).drop(columns="delivered_at")
    expected = api.train(prepared, target="late", days_between="ordered_at:promised_on")
    new = export(50, seed=1).drop(columns="delivered_at")
    assert api.probabilities(model, new) == approx(api.probabilities(expected, new), abs=1e-9)
    assert (model["positive"], model["negative"], excluded(model)["delivered_at"]) == (True, False, "outcome")
    counts = [each["count"] for each in model["notices"] if each["code"] == "rows_dropped"]
    early = table.promised_on > table.delivered_at.max()
    assert counts == [(table.delivered_at.isna() & ~early).sum(), early.sum()]
    for sent in (table, prepared):
        assert api.evaluate(model, sent)["confusion_matrix"] == model["training"]["confusion_matrix"]


@pytest.mark.parametrize(
    ("when", "truth"),
    [
        ("delivered_at >= promised_on", lambda day, due: day >= due),
        ("DELIVERED_AT<promised_on", lambda day, due: day < due),
        ("promised_on<delivered_at", lambda day, due: day > due),
        ("promised_on>=delivered_at", lambda day, due: day <= due),
    ],
)
@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d.%m.%Y 00:00"])
def test_a_date_is_its_whole_day_whichever_way_round(api, when, truth, layout):
    table = export()
    known = by_pandas(table)
    model = api.train(table.assign(promised_on=table.promised_on.dt.strftime(layout)), target="x", target_when=when)
    assert positives(model["training"]) == truth(known.delivered_at.dt.normalize(), known.promised_on).sum()
    assert kinds(model).keys() == {"ordered_at", "km", "promised_on", LEAD}


def test_deadlines_with_a_time_are_instants_even_at_midnight_and_those_without_are_days(api):
    table = by_pandas(export())[:1200].drop(columns="late")
    due, dateless = table.promised_on + pd.to_timedelta(table.index % 4 * 6, "h"), table.index % 9 == 0
    written = due.dt.strftime("%Y-%m-%dT%H:%M+02:00").mask(dateless, due.dt.strftime("%Y-%m-%d"))
    sent = table.assign(promised_on=written, delivered_at=table.delivered_at.dt.strftime("%Y-%m-%dT%H:%MZ"))
    late = np.where(dateless, table.delivered_at.dt.normalize() > due, table.delivered_at > due - pd.Timedelta("2h"))
    assert positives(api.train(sent, **LATE)["training"]) == late.sum()


def test_what_reveals_the_measured_column_goes_and_later_dates_are_questioned(api):
    table, random = export(), np.random.default_rng(1)
    day = table.delivered_at.dt.normalize()
    table = table.assign(
        invoiced=day + pd.to_timedelta(random.integers(1, 4, len(table)), "D"),
        transit=(table.delivered_at - table.ordered_at) / pd.Timedelta("1h"),
        overdue=(day - table.promised_on).dt.days,
        status=np.where(day > table.promised_on, "Late", "Fine"),
        late="stale",
        picked_at=table.ordered_at + pd.to_timedelta(random.integers(5, 900, len(table)), "min"),
        warranty_ends=table.ordered_at + pd.to_timedelta(random.choice([365, 730], len(table)), "D"),
    )
    model = api.train(table, **LATE)
    told = {name for name, reason in excluded(model).items() if reason == "outcome"}
    assert told == {"delivered_at", "invoiced", "transit", "overdue", "status", "late"}
    assert "picked_at" in notices(model, "known_in_time")
    assert not notices(api.train(table, allow="picked_at", exclude="warranty_ends", **LATE), "known_in_time")


def test_a_later_date_is_asked_about_where_the_target_is_a_column_too(api):
    table = by_pandas(export()).drop(columns="delivered_at")
    table["sent"] = table.ordered_at + pd.to_timedelta(np.random.default_rng(0).integers(5, 900, len(table)), "min")
    assert list(notices(api.train(table, target="late"), "known_in_time")) == ["sent"]
    for settled in ({"allow": "sent"}, {"exclude": "sent"}):
        assert not notices(api.train(table, target="late", **settled), "known_in_time")


@pytest.mark.parametrize(("when", "limit"), [("delay>15", 15), ("15 min<delay", 15), ("delay>allowed", "allowed")])
def test_numbers(api, when, limit):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=600), "allowed": random.integers(5, 25, 600)})
    delay = (15 + 6 * table.x + 9 * random.normal(size=600)).round().mask(table.index < 20)
    table = table.assign(delay=[f"{each} min" if each == each else "cancelled" for each in delay], hours=delay / 60)
    model = api.train(table, target="late", target_when=when)
    assert (positives(model["training"]), model["row_count"]) == ((delay > table.get(limit, limit)).sum(), 580)
    assert kinds(model).keys() == {"x", "allowed"}


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("invalid_option", {"target_when": "delivered_at>promised_on or km>5"}),
        ("invalid_option", {"target_when": "delivered_at=promised_on"}),
        ("invalid_option", {"target_when": "delivered_at>km"}),
        ("invalid_option", {"target_when": "delivered_at>15"}),
        ("invalid_option", {"target_when": "id>15"}),
        ("invalid_option", {"target": "delivered_at"}),
        ("invalid_option", {"features": "delivered_at"}),
        ("invalid_option", {"days_between": "ordered_at:delivered_at"}),
        ("invalid_option", {"positive": "false"}),
        ("missing_column", {"target_when": "delivered_at>promised_on+2"}),
        ("missing_column", {"target_when": "delivred>promised_on"}),
        ("target_not_binary", {"target_when": "km>5000"}),
    ],
)
def test_refusals(api, code, options):
    api.refused(code, "/train", export(200), **LATE | options)


def test_the_lead_time_is_not_forced_on_anyone(api):
    assert LEAD not in kinds(first := api.train(export(), exclude=LEAD, **LATE))
    assert LEAD not in kinds(api.answer("/train", export(), {"like": first["id"]}))
    assert list(kinds(api.train(export(), features="km", **LATE))) == ["km"]


def test_an_alias_lives_on_raw_exports(api):
    table = export()
    first = api.train(table, alias="raw", row_id="id", **LATE)
    second = api.answer("/train", export(seed=1), {"like": "raw", "alias": "raw"})
    assert kinds(second) == kinds(first)
    compared = api.answer("/compare", table, {"models": [first["id"], "raw"]})
    assert compared["models"][0]["confusion_matrix"] == first["training"]["confusion_matrix"]
    changed = {"like": "raw", "alias": "raw", "target_when": "delivered_at>=promised_on"}
    assert api.post("/train", table, changed).json()["code"] == "incompatible_model"

    api.predict({"id": "raw"}, table.drop(columns="delivered_at"))
    day_first = table[-40:].assign(delivered_at=table.delivered_at.dt.strftime("%Y-%m-%d %H:%M"))
    assert api.answer("/aliases/raw/outcomes", day_first, {})["matched"] == day_first.delivered_at.count()
    api.answer("/aliases/raw/outcomes", table, {})
    reply = api.http.post("/train", params={"like": "raw", "ledger": "raw"})
    assert reply.status_code == 201, reply.text
    assert positives(reply.json()["training"]) == (table.delivered_at.dt.normalize() > table.promised_on).sum()
    assert positives(api.evaluate(reply.json(), table)) == positives(first["training"])


def test_olist(api):
    file = reference_file("olist_orders.csv")
    model = api.train(file, target="late", target_when="order_delivered_customer_date>order_estimated_delivery_date")
    assert positives(model["training"]) == 691
    assert [each["count"] for each in model["notices"] if each["code"] == "rows_dropped"] == [273, 10]
    assert model["notices"][0]["columns"] == ["order_approved_at", "order_delivered_carrier_date"]
    assert "days from order_purchase_timestamp to order_estimated_delivery_date" in kinds(model)
    new = pd.read_csv(file, nrows=5).drop(columns="order_delivered_customer_date")
    assert len(api.probabilities(model, new)) == 5


def test_scms(api):
    file = reference_file("scms_delivery.csv")
    model = api.train(file, target="late", target_when="Delivered to Client Date>Scheduled Delivery Date")
    assert positives(model["training"]) == 1186
    told = [name for name, reason in excluded(model).items() if reason == "outcome"]
    assert told == ["Delivered to Client Date", "Delivery Recorded Date"]
    assert len(api.probabilities(model, pd.read_csv(file, nrows=5).drop(columns=told))) == 5


def statuses():
    random = np.random.default_rng(0)
    x = random.normal(size=800)
    status = np.where(outcomes(random, x), random.choice(["Late", "Lost"], 800), random.choice(["Early", "Due"], 800))
    return pd.DataFrame({"x": x, "status": np.where(np.arange(800) < 40, "Cancelled", status)})


@pytest.mark.parametrize(
    ("positive", "negative", "others", "labels"),
    [
        (["Late", "lost"], ["Early", "Due"], ["Early", "Due"], (True, False)),
        (["Late"], ["*"], ["Lost", "Early", "Due", "Cancelled"], (True, False)),
        (["late"], ["early"], ["Early"], ("Late", "Early")),
    ],
)
def test_a_status_of_many_values(api, positive, negative, others, labels):
    table = statuses()
    model = api.train(table, "status", positive=positive, negative=negative)
    yes = table.status.isin([each.title() for each in positive])
    prepared = table.assign(status=yes)[yes | table.status.isin(others)]
    assert api.probabilities(model, table) == approx(api.probabilities(api.train(prepared, "status"), table))
    assert (model["positive"], model["negative"]) == labels
    assert sum(each["count"] for each in notices(model, "rows_dropped").values()) == 800 - len(prepared)
    assert api.evaluate(model, table)["confusion_matrix"] == model["training"]["confusion_matrix"]
    assert api.answer("/train", table, {"like": model["id"]})["coefficients"] == model["coefficients"]


@pytest.mark.parametrize("marks", [False, True])
def test_the_refusal_shows_a_call_that_works(api, marks):
    table = statuses()
    table = table.assign(status=table.status.where(table.status == "Late")) if marks else table
    detail = api.refused("target_not_binary", "/train", table, target="status")["detail"]
    assert f'"Late" ({(table.status == "Late").sum()})' in detail
    call = next(word for word in detail.split() if word.startswith("positive=")).rstrip(".,")
    model = api.answer(f"/train?target=status&{call}", table, None)
    assert model["row_count"] == 800
    assert positives(api.evaluate(model, table)) == (table.status == model["options"]["positive"]).sum()


@pytest.mark.parametrize(
    "sides",
    [{"positive": ["Late", "Lots"], "negative": "*"}, {"positive": "Late", "negative": "late"}, {"negative": "Due"}],
)
def test_slips_in_the_sides_are_refused(api, sides):
    api.refused("invalid_option", "/train", statuses(), target="status", **sides)


def test_dataco_without_its_cancelled_orders(api):
    file = reference_file("dataco_sample_latin1.csv")
    model = api.train(
        file,
        "Delivery Status",
        positive="Late delivery",
        negative=["Advance shipping", "Shipping on time"],
        features=["Shipping Mode", "Type"],
    )
    assert model["row_count"] == (pd.read_csv(file, encoding="latin-1")["Delivery Status"] != "Shipping canceled").sum()


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_a_base_rate_gives_the_figures_of_the_population(api, terms):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"x": random.normal(size=60_000), "z": random.choice(list("abc"), 60_000)})
    people["y"] = outcomes(random, 1.3 * people.x + (people.z == "a") - 4.5)
    sample, rate = people.groupby("y").sample(people.y.sum(), random_state=0), people.y.mean()
    model = api.train(sample, base_rate=rate, terms=terms, min_recall=0.6)
    real = api.evaluate(model, people)
    assert np.mean(api.probabilities(model, people[:20_000])) == approx(rate, rel=0.1)
    assert not notices(real, "reweighted")
    for figures in (model["validation"], api.evaluate(model, sample), api.evaluate(model, people[::2], base_rate=rate)):
        assert figures["metrics"]["prevalence"] == approx(rate)
        for name in ("precision", "recall", "log_loss", "accuracy"):
            assert figures["metrics"][name] == approx(real["metrics"][name], rel=0.15)


def test_a_renamed_positive_does_not_pass_for_a_negative_in_silence(api):
    model, renamed = (
        api.train(statuses(), "status", positive=["Late", "Lost"], negative="*"),
        statuses().replace("Lost", "Gone"),
    )
    for reply in (api.evaluate(model, renamed), api.answer("/train", renamed, {"like": model["id"]})):
        assert '"Lost"' in notices(reply, "value_absent")["status"]["message"]
    assert not notices(api.evaluate(model, statuses()), "value_absent")


def test_results_that_are_capped_are_not_dropped(api):
    table = statuses().assign(delay=lambda rows: (15 + 10 * rows.x).round()).drop(columns="status")
    table["delay"] = table.delay.astype(object).mask(table.delay > 30, ">30")
    assert ">30" in api.refused("invalid_value", "/train", table, target_when="delay>15")["detail"]


@pytest.mark.parametrize(
    "part",
    [lambda at: at.day_name(), lambda at: at.day_of_week >= 5, lambda at: at.isocalendar().week, lambda at: at.day],
    ids=["weekday", "weekend", "week", "day"],
)
def test_a_part_of_the_measured_date_reveals_it_and_one_of_another_date_does_not(api, part):
    table = export()
    table = table.assign(a=part(table.delivered_at.dt), b=part(table.ordered_at.dt), c=part(table.promised_on.dt))
    assert {name for name, why in excluded(api.train(table, **LATE)).items() if why == "outcome"} == {
        "a",
        "delivered_at",
    }


def test_a_serial_number_of_the_measured_date_goes_and_bands_of_its_span_are_questioned(api):
    table = export()
    serial, transit = (table.delivered_at - pd.Timestamp("1900-01-01")).dt.days, table.delivered_at - table.ordered_at
    bands = pd.cut(transit.dt.days, [-1, 3, 6, 99], labels=["quick", "usual", "slow"])
    model = api.train(table.assign(serial=serial - 40_000, band=bands, count=np.arange(len(table)) // 7), **LATE)
    assert {name for name, why in excluded(model).items() if why == "outcome"} == {"serial", "delivered_at"}
    assert list(notices(model, "known_in_time")) == ["band"]


def test_a_fee_that_only_late_orders_have_is_noticed(api):
    table = by_pandas(export(4000)).drop(columns="delivered_at")
    fee = np.where(table.late & (np.arange(len(table)) % 5 < 2), table.km % 37 + 1, 0)
    assert "fee" in notices(api.train(table.assign(fee=fee), "late"), "suspected_leak")


def test_whole_days_in_transit_reveal_the_delivery(api):
    table = export().assign(transit=lambda rows: (rows.delivered_at - rows.ordered_at).dt.days // 1)
    assert excluded(api.train(table, **LATE))["transit"] == "outcome"


def test_local_midnights_in_utc_are_questioned_and_a_timezone_settles_them(api):
    table = by_pandas(export()).drop(columns="ordered_at")
    dates = {
        name: table[name].dt.tz_localize("Asia/Tokyo").dt.tz_convert("UTC") for name in ("promised_on", "delivered_at")
    }
    sent = table.assign(**dates).drop(columns="late")
    assert "timezone" in notices(api.train(sent, **LATE), "zone_ignored")["promised_on"]["message"]
    assert positives(api.train(sent, timezone="Asia/Tokyo", **LATE)["training"]) == table.late.sum()


@pytest.mark.parametrize(
    "sides", [{"positive": ["Late", "Lost"], "negative": "*"}, {"positive": "Late", "negative": "Due"}]
)
def test_an_alias_with_sides_is_retrained_and_checked(api, sides):
    name = f"sides-{len(sides['negative'])}"
    api.train(table := statuses(), "status", alias=name, **sides)
    api.answer("/train", table, {"like": name, "alias": name})
    assert api.post("/train", table.assign(x=-table.x), {"like": name, "alias": name}).json()["code"] == "held_back"


def test_an_alias_that_records_keeps_its_positive_class_even_under_force(api):
    table = by_pandas(export()).drop(columns="delivered_at")
    api.train(table, "late", alias="recording", row_id="id")
    turned = api.train(table, "late", positive="false")["id"]
    assert (
        api.http.put("/aliases/recording", json={"model": turned, "force": True}).json()["code"] == "incompatible_model"
    )

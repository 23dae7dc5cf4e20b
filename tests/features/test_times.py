"""Durations, instants and placeholder dates."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from oddsmith.errors import AmbiguousFormat, InvalidOption, InvalidValue
from tests.features.reading import codes, csv_of, fit, kinds, numbers, outcomes, scored
from tests.support.files import as_parquet, as_xlsx

LEAD = {"days_between": ["a:b"], "exclude": ["a", "b"]}
WAITS = [timedelta(minutes=47 * step, seconds=step) for step in range(-10, 110)]
MOMENTS = [datetime(2024, 1, 2, tzinfo=UTC) + timedelta(hours=31 * step, minutes=7 * step) for step in range(240)]
DAYS = [date(2024, 1, 5) + timedelta(3 * step) for step in range(120)]
BERLIN, EAST = ZoneInfo("Europe/Berlin"), timezone(timedelta(hours=-5))


def clock(wait, form):
    seconds = abs(int(wait.total_seconds()))
    parts = {"d": seconds // 86400, "h": seconds // 3600 % 24, "m": seconds // 60 % 60, "s": seconds % 60}
    return "-" * (wait < timedelta(0)) + form.format(H=seconds // 3600, **parts)


@pytest.mark.parametrize("count", [40, 120])
@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda wait: str(pd.Timedelta(wait)),
        *(
            lambda wait, form=form: clock(wait, form)
            for form in (
                "{H}:{m:02}:{s:02}.000",
                "{d}.{h:02}:{m:02}:{s:02}",
                "P{d}DT{h}H{m}M{s}S",
                "{d}d {h}h {m}m {s}s",
            )
        ),
        lambda wait: clock(wait, "{H} hours, {m} minutes, {s} seconds"),
    ],
)
def test_a_duration_is_hours_however_it_is_written(spell, count):
    cells = {"wait": list(map(spell, WAITS[:count]))}
    assert numbers(fit(cells), cells) == [wait.total_seconds() / 3600 for wait in WAITS[:count]]


def test_typed_durations_are_hours():
    hours = [wait.total_seconds() / 3600 for wait in WAITS[10:]]
    model = fit({"wait": list(map(str, WAITS[10:]))})
    assert numbers(model, as_parquet({"wait": WAITS[10:]})) == hours
    assert numbers(model, as_xlsx([["wait"], *([wait] for wait in WAITS[10:])])) == hours
    assert numbers(model, {"wait": ["45m", "2 days", 1.5]}) == [0.75, 48, 1.5]


def test_a_duration_needs_a_column_whose_unit_is_known():
    with pytest.raises(InvalidValue, match="plain numbers"):
        numbers(fit({"wait": list(range(0, 300, 5))}), {"wait": ["PT90S"]})
    assert numbers(fit({"wait": [f"{step} min" for step in range(60)]}), {"wait": ["PT90S"]}) == [1.5]


def test_varied_amounts_of_time_in_several_units_are_durations():
    cells = {"wait": [f"{step} days" if step % 2 else f"{15 * step} min" for step in range(60)]}
    assert numbers(fit(cells), cells)[:4] == [0, 24, 0.5, 72]
    assert numbers(fit(cells), {"wait": ["1h30", "00:00:04,5"]}) == [1.5, 0.00125]


def test_zero_dates_may_be_most_of_a_column():
    model = fit({"returned": ["0000-00-00"] * 100 + DAYS[:15]})
    assert (kinds(model), model.model.features[0].missing) == ({"returned": "date"}, 100)


def test_time_slots_match_by_value():
    model = fit({"slot": ["9:00", "13:30", "17:00"] * 21})
    assert scored(model, {"slot": ["09:00:00", "PT48600S"]}) == scored(model, {"slot": ["9:00", "13:30"]})


def test_a_stopwatchs_short_times_are_minutes_and_seconds():
    cells = {"call": [f"{n}:15" if n < 60 else f"1:{n - 60:02}:15" for n in range(20, 80)]}
    model = fit(cells)
    assert numbers(model, cells) == approx([(n + 0.25) / 60 for n in range(20, 80)])
    assert "reading_chosen" in codes(model)
    with pytest.raises(AmbiguousFormat):
        fit({"call": [*cells["call"], "0:12:00"]})
    times = {"at": [f"{n % 24}:{n:02}" + ":30" * (n % 2) for n in range(60)]}
    assert numbers(fit(times), {"at": ["14:30"]}) == [14.5]


ONE_INSTANT = {
    "at": [
        "2024-03-04T20:00:00-05:00",
        "2024-03-05T01:00:00.000Z",
        "2024-03-05 06:30:00 +0530",
        "2024-03-05 01:00:00 +0000 UTC",
        "Mon, 04 Mar 2024 17:00:00 PST",
        "Tue Mar 05 2024 02:00:00 GMT+0100 (Central European Standard Time)",
    ]
}


@pytest.mark.parametrize(
    ("content", "options", "local"),
    [
        (csv_of({"at": [each.astimezone(EAST) for each in MOMENTS]}), {}, "2024-03-04 20:00"),
        (csv_of({"at": MOMENTS}), {"timezone": "Asia/Tokyo"}, "2024-03-05 10:00"),
        (as_parquet({"at": [each.astimezone(BERLIN) for each in MOMENTS], "y": outcomes(240)}), {}, "2024-03-05 02:00"),
    ],
    ids=["one offset", "option", "parquet"],
)
def test_an_instant_is_moved_to_the_models_clock(content, options, local):
    model = fit(content, **options)
    assert scored(model, ONE_INSTANT) == (scored(model, {"at": [local]})[0] * 6, [])


def test_the_clock_follows_summer_time():
    local = {"at": [str(each.astimezone(BERLIN).replace(tzinfo=None)) for each in MOMENTS]}
    zoned = {"at": list(map(str, MOMENTS))}
    assert scored(fit(zoned, timezone="europe/berlin"), zoned) == scored(fit(local), local)
    assert scored(fit(local), zoned, timezone="Europe/Berlin") == scored(fit(local), local)


def test_without_a_clock_an_offset_is_read_as_written_and_told_unless_training_had_it():
    several = fit({"at": [each.astimezone(BERLIN) for each in MOMENTS]})
    none = fit({"at": [each.replace(tzinfo=None) for each in MOMENTS]})
    for model, offset, notices in [
        (several, "+02", []),
        (several, "Z", ["zone_ignored"]),
        (none, "+02", ["zone_ignored"]),
    ]:
        as_written = scored(model, {"at": ["2024-03-04 20:00"]})[0]
        assert scored(model, {"at": [f"2024-03-04 20:00{offset}"]}) == (as_written, notices)


def test_days_between_measures_between_instants():
    ends = [(each + timedelta(hours=6 * (n % 9))).astimezone([BERLIN, EAST][n % 2]) for n, each in enumerate(MOMENTS)]
    cells = {"a": list(map(str, MOMENTS)), "b": list(map(str, ends))}
    assert numbers(fit(cells, **LEAD), cells) == [n % 9 / 4 for n in range(240)]


def test_an_unknown_zone_is_refused():
    with pytest.raises(InvalidOption, match="IANA"):
        fit({"x": [1, 2, 3, 5] * 9}, timezone="../Berlin")
    with pytest.raises(InvalidOption, match="IANA"):
        scored(fit({"x": [1, 2, 3, 5] * 9}), {"x": [1]}, timezone="Mars/Olympus")


@pytest.mark.parametrize("first", [1925, 1944, 1950])
def test_two_digit_years_give_no_age_below_zero(first):
    born = [date(first + step % (17 if first == 1950 else 60), 3, 15 + step % 9) for step in range(120)]
    cells = {"a": [f"{day:%m/%d/%y}" for day in born], "b": [f"{day:%m/%d/%y}" for day in DAYS]}
    assert numbers(fit(cells, **LEAD), cells) == [(end - start).days for start, end in zip(born, DAYS, strict=True)]


def test_two_digit_years_may_still_be_in_the_future():
    due = [date(2025 + step % 30, 3, 20) for step in range(120)]
    cells = {"a": list(map(str, DAYS)), "b": [f"{day:%d.%m.%y}" for day in due]}
    assert numbers(fit(cells, **LEAD), cells) == [(end - start).days for start, end in zip(DAYS, due, strict=True)]


@pytest.mark.parametrize(
    "placeholder",
    ["9999-12-31", "1753-01-01", "1900-01-01 00:00:00", "0001-01-01", "1970-01-01", "31.12.2099", "2049-12-31",
     "1899-12-30", "0000-00-00", "00.00.0000", "00000000", "99991231"],
)  # fmt: skip
def test_a_placeholder_date_is_a_gap(placeholder):
    ends = [str(day + timedelta(n % 7)) if n % 10 else placeholder for n, day in enumerate(DAYS)]
    cells = {"a": list(map(str, DAYS)), "b": ends}
    model = fit(cells, **LEAD)
    assert numbers(model, cells) == [n % 7 if n % 10 else None for n in range(120)]
    assert "placeholder" in codes(model)
    assert scored(model, {"a": ["2024-05-05"], "b": [placeholder]})[1] == ["placeholder"]


def test_new_years_day_among_its_like_is_a_date():
    born = ["1970-01-01", *(f"{year}-06-15" for year in range(1950, 2000))]
    cells = {"a": born, "b": ["2024-01-01"] * 51}
    assert None not in numbers(fit(cells, **LEAD), cells)


def test_a_placeholder_does_not_wrap_round_in_int96():
    ends = pa.array([datetime(9999, 12, 31), datetime(2024, 1, 9)], pa.timestamp("us"))
    file = as_parquet({"a": DAYS[:2], "b": ends}, use_deprecated_int96_timestamps=True, store_schema=False)
    model = fit({"a": DAYS, "b": [day + timedelta(n % 7) for n, day in enumerate(DAYS)]}, **LEAD)
    assert numbers(model, file) == [None, 1]


@pytest.mark.parametrize("count", [30, 120])
def test_one_zero_leaves_a_compact_date_a_date(count):
    model = fit({"shipped": ["00000000", *(f"{day:%Y%m%d}" for day in DAYS[:count])]})
    assert (kinds(model), model.model.features[0].missing) == ({"shipped": "date"}, 1)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("count", [25, 120])
def test_dates_that_a_spreadsheet_half_swapped_are_put_right(form, count):
    days = DAYS[:count]
    cells = [date(day.year, day.day, day.month) if day.day <= 12 else day.strftime(form) for day in days]
    sheet = as_xlsx([["on", "y"], *zip(cells, outcomes(count), strict=True)])
    model, truth = fit(sheet), {"on": list(map(str, days))}
    assert scored(model, sheet) == (scored(fit(truth), truth)[0], ["reading_chosen"])
    assert "reading_chosen" in codes(model)


def test_firsts_of_months_beside_dates_as_text_are_left_alone():
    cells = [date(2024, month, day) if day == 1 else f"{day}/{month}/2024" for month in range(1, 13) for day in (1, 15)]
    assert "reading_chosen" not in codes(fit(as_xlsx([["on", "y"], *zip(cells, outcomes(24), strict=True)])))


def test_unpadded_times_are_timestamps():
    loose = {"at": [f"{each.year}/{each.month}/{each.day} {each.hour}:{each.minute}:5" for each in MOMENTS]}
    tidy = {"at": [f"{each:%Y-%m-%d %H:%M}:05" for each in MOMENTS]}
    assert scored(fit(loose), loose) == scored(fit(tidy), tidy)


def test_codes_that_pass_for_dates_are_pointed_out():
    cells = [f"{aisle}-0{bay}-0{shelf}" for aisle in range(11, 19) for bay in (1, 2, 3) for shelf in (1, 2)]
    assert "maybe_codes" in codes(fit({"bin": cells}))
    assert "maybe_codes" not in codes(fit({"shipped_on": cells}))
    assert kinds(fit({"bin": cells * 10}, categorical=["bin"])) == {"bin": "categorical"}

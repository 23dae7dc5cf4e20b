"""Old and open workbooks, zip archives, nested objects and code pages."""

import random
from pathlib import Path

import pytest

from oddsmith.errors import TooLarge, UnreadableTable
from oddsmith.schemas.limits import Limits
from tests.support.files import as_csv, as_json_lines, as_ods, as_parquet, as_xlsx, as_zip, read, records
from tests.support.replies import kinds

ROWS = [["carrier", "late"], ["DHL", "yes"], ["UPS", "no"]]


def test_xls():
    table = read(Path(__file__).with_name("orders.xls").read_bytes(), "late")
    assert records(table) == [
        ["DHL", 1.5, "2024-03-04", "PT108000S", True],
        ["Müller", 2, "2024-03-05", "PT5400S", False],
    ]


def test_a_cell_merged_downwards_in_ods_fills_its_rows():
    file = as_ods([["kg", "carrier"], [1, ("DHL", 2)], [2, None], [3, "UPS"]])
    assert records(read(file, "kg")) == [[1, "DHL"], [2, "DHL"], [3, "UPS"]]


@pytest.mark.parametrize("write", [as_csv, as_xlsx, as_ods])
def test_a_zip_of_one_table(write):
    files = {"out/orders.csv": write(ROWS), "README.txt": "Orders", "__MACOSX/out/._orders.csv": "\0"}
    assert records(read(as_zip(files), "late")) == ROWS[1:]


@pytest.mark.parametrize(
    ("files", "message"),
    [({"a.csv": "x", "b.csv": "y"}, '"a.csv", "b.csv"'), ({"a.zip": as_zip({"a.csv": "x"})}, "holds another")],
)
def test_any_other_zip_is_refused(files, message):
    with pytest.raises(UnreadableTable, match=message):
        read(as_zip(files), "x")


def test_a_zip_is_held_to_the_limit_as_unpacked():
    with pytest.raises(TooLarge):
        read(as_zip({"a.csv": "x\n" * 100_000}), "x", limits=Limits(max_file_bytes=10_000))


def test_nested_objects_are_columns_in_every_format(api):
    orders = [{"region": "NS"[n % 2], "size": {"kg": n * 7 % 23}} if n % 10 else None for n in range(90)]
    columns = {"order": orders, "meta": [{"tags": ["a"]}] * 90, "y": [n * 7 % 5 % 2 for n in range(90)]}
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    model = api.train(rows, exclude=["meta"])
    assert kinds(model) == {"order.region": "categorical", "order.size.kg": "numeric"}
    expected = api.predict(model, rows, keep=["order"])
    for file in (as_json_lines(rows).encode(), as_parquet(columns)):
        assert api.train(file, exclude="meta")["coefficients"] == model["coefficients"]
        assert api.predict(model, file, keep="order") == expected
    by_column = api.http.post(f"/models/{model['id']}/predict", json={"columns": columns}).json()
    flat = api.probabilities(model, [{"order": None}, {"order.region": "S", "order.size.kg": 7}])
    assert (by_column["probabilities"], flat) == (expected["probabilities"], expected["probabilities"][:2])


def cities(names, count, seed):
    choose = random.Random(seed)
    rows = [[name, str(choose.randint(1, 999)), choose.choice(["yes", "no"])] for name in names * count]
    return [["city", "amount", "late"], *rows]


@pytest.mark.parametrize("count", [2, 200])
@pytest.mark.parametrize(
    ("charset", "names"),
    [
        ("cp1250", "Plzeň Havířov Budějovice Přerov"),
        ("cp1250", "Łódź Kraków Gdańsk Poznań"),
        ("cp1251", "Москва Казань Пермь"),
        ("cp1253", "Αθήνα Πάτρα Βόλος"),
        ("cp1254", "İstanbul Eskişehir Muğla Diyarbakır"),
        ("cp1255", "חיפה ירושלים אילת"),
        ("cp1256", "القاهرة دبي الرياض"),
        ("cp1257", "Šiauliai Klaipėda Panevėžys"),
        ("gb18030", "北京 上海 广州 深圳"),
        ("cp932", "東京 大阪 さいたま 名古屋"),
        ("cp949", "서울 부산 인천 대구"),
        ("big5", "台北 高雄 新竹 台中"),
    ],
)
def test_code_pages_need_no_declaring(charset, names, count):
    rows = cities(names.split(), count, 0)
    table = read(as_csv(rows).encode(charset), "late")
    assert (records(table), [notice.code for notice in table.notices]) == (rows[1:], ["reading_chosen"])


@pytest.mark.parametrize(("names", "doubtful"), [("Muğla Ankara Bursa", True), ("Köln Nürnberg Berlin", False)])
def test_a_code_page_that_fits_as_well_and_reads_otherwise_earns_a_notice(names, doubtful):
    rows = [f"{name},{7 * n},{n % 2}" for n, name in enumerate(names.split() * 2)]
    table = read("\n".join(["city,weight,late", *rows]).encode("cp1254"), "late")
    assert [notice.code for notice in table.notices] == ["reading_chosen"] * doubtful


WESTERN = [
    "Müller", "São Paulo", "Besançon", "Málaga", "Århus", "Tromsø", "Crème brûlée", "Forlì", "£12", "12 €", "Größe",
    "José", "Genève", "Côte d’Ivoire", "20 °C", "Muñoz", "Ærø", "Perù", "m²", "Þór", "ÉCOLE", "Bjørn", "½ kg", "Nº 5",
    "Hélène",
]  # fmt: skip


@pytest.mark.parametrize(("plain", "copies"), [(1, 1), (10, 1), (1, 100), (2000, 1)])
def test_western_files_with_few_accents_stay_western(plain, copies):
    choose = random.Random(plain + copies)
    for name in WESTERN:
        rows = cities(["Berlin", "Paris"] * plain + [name, *choose.sample(WESTERN, choose.randrange(3))], copies, name)
        assert records(read(as_csv(rows).encode("cp1252"), "late")) == rows[1:]

"""What a source may name, and how its files make one table."""

import os
import socket

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oddsmith.errors import InvalidOption, TooLarge, Unavailable, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables import RequiredColumns
from oddsmith.tables.sources.source import open_source
from tests.cluster.parts import LIMITS, ONE_GROUP, assert_same_fit, source_in, train_whole
from tests.support.servers import start_server
from tests.support.synthetic import dated_orders


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


@pytest.fixture
def allowed(tmp_path):
    """Each file holds its own name."""
    names = ["data/a/1.parquet", "data/a/2.parquet", "data/a/deep/3", "data/b/4.parquet", "data/b[1]/5.parquet"]
    hidden = ["data/a/_temporary/6.parquet", "data/a/.7.parquet", "data/a/8.bak"]
    for name in [*names, *hidden, "data-private/9.parquet", "secret.parquet"]:
        put(tmp_path / name, name=[name.rpartition("/")[2]])
    (tmp_path / "data/a/README.md").write_text("Not a table.")
    return tmp_path / "data"


def files_of(source, allowed):
    names = open_source(str(source), [f"{allowed}/"], RequiredColumns(()), LIMITS).read().column("name").values()
    return "".join(name.strip(".")[0] for name in names)


def refusal(source, allowed):
    with pytest.raises(InvalidOption) as refused:
        files_of(source, allowed)
    return refused.value.detail


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("a/1.parquet", "1"),
        ("a/8.bak", "8"),
        ("a", "123"),
        ("./a//", "123"),
        ("a/*", "123"),
        ("a/*.parquet", "12"),
        ("?/[14].parquet", "14"),
        ("**/*.parquet", "1245"),
        ("b[1]", "5"),
        ("a/_temporary", "6"),
        (".", "12345"),
    ],
)
def test_a_source_is_a_file_a_folder_or_a_pattern(allowed, source, files):
    assert files_of(source, allowed) == files_of(f"{allowed}/{source}", allowed) == files


@pytest.mark.parametrize(
    "form",
    [
        "{root}/{name}",
        "{root}/data/../{name}",
        "../{name}",
        "a/../../{name}",
        "*/../../{name}",
        "%2e%2e/{name}",
        "..%2F{name}",
        "..\\{name}",
        "{root}/data-private/{name}",
        "{root}/data*/{name}",
        "file://{root}/data/{name}",
        "a\0/{name}",
    ],
)
def test_nothing_outside_is_read_or_shown_to_exist(allowed, form):
    for name in ("secret.parquet", "9.parquet", "absent.parquet"):
        assert "is not in a location" in refusal(form.format(root=allowed.parent, name=name), allowed)


def test_other_schemes_are_refused_without_a_connection(allowed):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        for scheme in ("http", "https", "ftp", "hdfs"):
            location = "{}://{}:{}".format(scheme, *mock.getsockname())
            for locations in (allowed, location):
                assert "is not in a location" in refusal(f"{location}/a.parquet", locations)
        mock.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock.accept()


@pytest.mark.parametrize("source", ["b", "b/*", "b/link", "b/link/9.parquet", "**/4.parquet"])
def test_a_link_that_leads_out_is_refused_alike_whatever_is_there(allowed, source):
    details = set()
    for target in ("secret.parquet", "data-private", "absent", "absent/deeper"):
        (link := allowed / "b/link").symlink_to(allowed.parent / target)
        details.add(refusal(source, allowed))
        assert files_of("b/4.parquet", allowed) == "4"
        link.unlink()
    assert len(details) == 1
    assert "'b/link', a link out of" in details.pop()


def test_links_that_stay_inside_are_followed_and_count_once(allowed):
    (allowed / "latest").symlink_to("b")
    (allowed / "a/deep/loop").symlink_to("..")
    (allowed.parent / "mount").symlink_to(allowed)
    os.mkfifo(allowed / "a/pipe.parquet")
    assert files_of("latest", allowed.parent / "mount") == "4"
    assert files_of(".", allowed) == "12345"


@pytest.mark.parametrize("swapped", ["b", "b/4.parquet"])
def test_a_link_made_after_the_listing_is_not_followed(allowed, swapped):
    source = source_in(allowed / "b")
    (allowed / swapped).rename(moved := allowed.parent / "moved")
    (allowed / swapped).symlink_to(moved)
    with pytest.raises(Unavailable, match="changed"):
        source.read()


@pytest.mark.parametrize("source", ["absent", "a/1.parquet/x", "a/*.csv", "x" * 1000, "a/README*"])
def test_a_source_without_files_says_so(allowed, source):
    assert "has no Parquet file" in refusal(source, allowed)


def test_a_damaged_file_is_named(allowed):
    (allowed / "a/2.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(UnreadableTable, match=r"'a/2.parquet': The Parquet file is damaged"):
        files_of("a", allowed)


@pytest.mark.parametrize(
    ("second", "finding"),
    [
        ({"a": [1]}, "\"b\" is in '1.parquet' but not in '2.parquet'"),
        ({"a": [1], "b": [2], "c": [3]}, "\"c\" is in '2.parquet' but not in '1.parquet'"),
        ({"a": [1], "b": ["two"]}, "\"b\" holds numbers in '1.parquet' but text in '2.parquet'"),
    ],
)
def test_files_that_disagree_are_named_unless_the_column_is_not_used(tmp_path, second, finding):
    put(tmp_path / "1.parquet", a=[1], b=[2])
    put(tmp_path / "2.parquet", **second)
    with pytest.raises(UnreadableTable, match=finding):
        source_in(tmp_path)
    assert source_in(tmp_path, RequiredColumns((), only=("a",))).read().column("a").values() == [1, 1]


def test_files_may_differ_in_order_width_and_encoding(tmp_path):
    day = pa.array([1], pa.date32())
    put(tmp_path / "1.parquet", n=pa.array([1], pa.int8()), text=["x"], day=day)
    put(tmp_path / "2.parquet", day=day.cast(pa.timestamp("ns")), TEXT=pa.array(["y"], pa.large_string()), n=[2.5])
    put(tmp_path / "3.parquet", n=[None], text=[None], day=[None])
    put(tmp_path / "4.parquet", other=pa.array([], pa.int8()))
    source = source_in(tmp_path)
    for table in (source.read(), *source.parts(1 << 20)):
        assert table.column("n").values() == [1, 2.5, None]
        assert table.column("text").values() == ["x", "y", None]
        assert table.column("day").values() == ["1970-01-02 00:00:00", "1970-01-02 00:00:00", None]


def test_partition_folders_become_columns(tmp_path):
    pq.write_to_dataset(pa.table({"region": ["a/b", "north", None], "n": [1, 2, 3]}), tmp_path, ["region"])
    table = source_in(tmp_path).read()
    assert dict(zip(table.column("n").values(), table.column("region").values(), strict=True)) == {
        1: "a/b",
        2: "north",
        3: None,
    }


@pytest.mark.parametrize(("part_bytes", "count"), [(ONE_GROUP, 6), (3000 * 7 * 8, 2), (1 << 30, 1)])
def test_parts_cover_every_row_once_and_know_where_they_start(sources, part_bytes, count):
    parts = source_in(sources / "orders").parts(part_bytes)
    ids = [part.column("order_id").values() for part in parts]
    assert [row for each in ids for row in each] == list(range(6000))
    assert [part.first_row for part in parts] == [each[0] for each in ids]
    assert len(parts) == count


@pytest.mark.parametrize("limit", ["max_memory_bytes", "max_file_bytes"])
def test_the_limits_apply_to_all_the_files_together(sources, limit):
    limits = Limits(**{limit: 150_000})
    assert open_source("orders/000.parquet", [str(sources)], RequiredColumns(()), limits).read().row_count == 2000
    with pytest.raises(TooLarge, match=limit):
        open_source("orders", [str(sources)], RequiredColumns(()), limits).read()


def test_a_source_is_not_allowed_by_default(http, sources):
    query = {"target": "late", "source": str(sources / "orders")}
    reply = http.post("/train", params=query, headers={"Prefer": "respond-async"})
    assert (reply.status_code, reply.json()["errors"][0]["option"]) == (422, "source")


def test_a_source_takes_the_place_of_a_body(sources, tmp_path):
    pq.write_table(dated_orders().slice(0, 0), sources / "empty.parquet")
    with start_server(tmp_path, env={"ODDSMITH_SOURCES": str(sources)}) as server, server.client() as http:
        query = {"target": "late", "source": "orders"}
        model = http.post("/train", params=query).json()
        assert_same_fit(model, train_whole(dated_orders()).model.model_dump())
        evaluate = f"/models/{model['id']}/evaluate"
        assert http.post(evaluate, json={"source": "orders"}).json()["metrics"] == model["training"]["metrics"]
        for path in ("/train", evaluate):
            for body in ({"json": {"rows": [{"late": "no"}]}}, {"files": {"file": b"late\nno"}}):
                reply = http.post(path, params=query, **body)
                assert reply.status_code == 422
                assert "both a table and a `source`" in reply.json()["detail"]
            assert http.post(path, params=query | {"source": "empty.parquet"}).status_code == 422
            assert http.post(path, json=query | {"source": "../orders"}).status_code == 422

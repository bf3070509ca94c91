import json

import polars as pl
import pytest

import rulec
from rulec.data.sources import json_lines

SPEC = rulec.parse("input x: real or missing\nif x < 10 -> low\nelse -> high")


@pytest.mark.parametrize("size", [8, 2**20])
def test_each_object_is_written_as_it_was(saved, batch_size, size):
    batch_size(size)
    path = saved(
        '{"x": 1.10, "tags": [1, {"a": null}], "m": 1}\n {"m": "\u2028" }\n{ }\n', "a.jsonl"
    )
    rulec.predict_file(SPEC, path, path)
    assert path.read_text(encoding="utf-8").split("\n") == [
        '{"x": 1.10, "tags": [1, {"a": null}], "m": 1,"outcome":"low","leaf":"R1"}',
        '{"m": "\u2028","outcome":"high","leaf":"R2"}',
        '{"outcome":"high","leaf":"R2"}',
        "",
    ]


def test_nesting_survives_in_parquet_where_one_type_holds_it(saved, tmp_path):
    rows = [
        {"x": 1, "tags": [], "to": {"a": 1, "b": None}, "odd": [1]},
        {"x": 2, "tags": ["a"], "to": {"a": 2, "b": [1.5]}, "odd": ["a"]},
    ]
    rulec.predict_file(SPEC, saved(json.dumps(rows), "a.json"), tmp_path / "b.parquet")
    expected = [row | {"odd": json.dumps(row["odd"])} for row in rows]
    assert pl.read_parquet(tmp_path / "b.parquet")[:, :4].to_dicts() == expected


def test_keys_that_nothing_tests_get_no_column(saved, monkeypatch):
    built, series_of = set(), json_lines.series_of
    monkeypatch.setattr(
        json_lines, "series_of", lambda at, *rest: built.add(at) or series_of(at, *rest)
    )
    path = saved("".join(f'{{"x": {row}, "k{row}": 1}}\n' for row in range(500)), "a.jsonl")
    assert rulec.predict(SPEC, path).tolist() == ["low"] * 10 + ["high"] * 490
    rulec.predict_file(SPEC, path, path)
    assert built == {0}
    assert {len(json.loads(line)) for line in path.read_text().splitlines()} == {4}

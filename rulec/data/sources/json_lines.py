"""JSON Lines, or one array of objects.

Rows need not share their keys, so a column is only built when it is asked for, and a row that is
written as JSON again is the text that it was.
"""

from __future__ import annotations

import json
from collections.abc import Generator, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from rulec.data.options import ReadOptions
from rulec.data.sources import batches
from rulec.data.sources.batches import Batch, OutputFormat, Source, Stored
from rulec.data.sources.text import text_lines
from rulec.data.sources.values import is_respelled, kind_of, series_of
from rulec.support.errors import DataError

Kinds = dict[str, set[type]]  # the types of value that each key has


class _Record(NamedTuple):
    line: int
    values: dict[str, object]
    text: str | None


class _JsonBatch(Batch):
    def __init__(self, records: Sequence[_Record], source: JsonSource) -> None:
        self.lines = np.array([record.line for record in records], np.int64)
        self.records, self._source = records, source

    def column(self, position: int) -> pl.Series:
        key = self._source.header.written[position]
        values = [record.values.get(key) for record in self.records]
        return series_of(position, values, self._source.kinds[key], self._source.options)

    @cached_property
    def frame(self) -> pl.DataFrame:  # type: ignore[override]
        return pl.DataFrame([self.column(at) for at in range(len(self._source.kinds))])


class JsonSource(Source):
    """A first pass finds the keys and their types."""

    row_word = "line"
    is_text = holds_objects = True

    def __init__(self, file: Stored, options: ReadOptions) -> None:
        self.file = file
        self.kinds: Kinds = {}
        for record in self._records():
            for key, value in record.values.items():
                kinds = self.kinds.setdefault(key, set())
                if value is not None:
                    kinds.add(kind_of(value))
        super().__init__(file, list(self.kinds), options)
        stays_json = file.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
        if not stays_json and any(map(is_respelled, self.kinds.values())):
            self.drops = "the types of its nested or mixed values"
        self._with_floats = {at for at, kinds in enumerate(self.kinds.values()) if float in kinds}

    def batches(self) -> Generator[Batch]:
        records = self._records()
        while some := list(islice(records, batches.BATCH_CELLS // 64 + 1)):
            yield _JsonBatch(some, self)

    def _whole(self) -> Batch:
        return _JsonBatch([record._replace(text=None) for record in self._records()], self)

    def as_written(self, batch: Batch, format: OutputFormat) -> pl.DataFrame:
        assert isinstance(batch, _JsonBatch)
        if format == "parquet" and self._nested:
            return batch.frame.with_columns(
                batch.frame[name].str.json_decode(dtype) for name, dtype in self._nested.items()
            )
        if format != "jsonl":
            return batch.frame
        texts = [each.text or json.dumps(each.values, ensure_ascii=False) for each in batch.records]
        return pl.DataFrame(pl.Series(texts, dtype=pl.String))

    @cached_property
    def _nested(self) -> dict[str, pl.DataType]:
        """The type of each column of lists or objects, if one holds all its values unchanged."""
        found = {}
        for at, kinds in enumerate(self.kinds.values()):
            if kinds in ({list}, {dict}):
                texts = pl.concat(
                    batch.column(at).drop_nulls().unique() for batch in self.batches()
                )
                if (dtype := _nested_type(list(map(json.loads, texts.unique())))) is not None:
                    found[str(at)] = dtype
        return found

    def _records(self) -> Iterator[_Record]:
        blocks = self.file.text_blocks()
        if next(self.file.text_blocks(), b"").lstrip().startswith(b"["):
            self.row_word = "row"
            array = self._parse(b"".join(blocks).decode(), 1)
            assert isinstance(array, list)
            yield from (self._record(row, value, None) for row, value in enumerate(array, 1))
            return
        for line, written in enumerate(text_lines(blocks, self.file.name), 1):
            if text := written.strip():
                yield self._record(line, self._parse(text, line), text)

    def _record(self, line: int, value: object, text: str | None) -> _Record:
        if not isinstance(value, dict):
            raise DataError(f"{self.file.name}, {self.row_word} {line} is not a JSON object")
        return _Record(line, value, text)

    def _parse(self, text: str, line: int) -> object:
        try:
            value = json.loads(text)
            if "\\ud" in text or "\\uD" in text:
                json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair is no text
            return value
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise DataError(
                f"{self.file.name}, line {line} is not JSON: {getattr(error, 'msg', error)}; "
                "give an object on each line, or one array of objects"
            ) from error


def _nested_type(values: list[object]) -> pl.DataType | None:
    try:
        typed = pl.Series(values, strict=False)
    except (pl.exceptions.PolarsError, TypeError, OverflowError):
        return None
    # Parquet has no type for an object without keys.
    fits = "Struct({})" not in str(typed.dtype) and typed.dtype.is_nested()
    return typed.dtype if fits and _bare(typed.to_list()) == _bare(values) else None


def _bare(value: object) -> object:
    """Without null keys, which a struct cannot tell from absent ones; and with true unlike 1."""
    if isinstance(value, dict):
        return {key: _bare(each) for key, each in value.items() if each is not None}
    return list(map(_bare, value)) if isinstance(value, list) else (value, value is True)

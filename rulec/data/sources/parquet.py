"""Parquet files."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from rulec.data.options import ReadOptions
from rulec.data.sources import batches
from rulec.data.sources.batches import Batch, Source, Stored
from rulec.support.errors import DataError
from rulec.support.forks import require_polars


class ParquetSource(Source):
    def __init__(self, file: Stored, options: ReadOptions) -> None:
        require_polars("read Parquet")
        self.file = file
        with self._reading():
            self._scan = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
            self._empty = self._scan.clear().collect()
            self._rows = self._scan.select(pl.len()).collect().item()
        super().__init__(file, self._empty.columns, options)

    def batches(self) -> Generator[Batch]:
        done, size = 0, batches.BATCH_CELLS // max(self._empty.width, 1) + 1
        yield Batch(self._empty, np.arange(0))
        with self._reading():
            for frame in self._scan.collect_batches(chunk_size=size):
                lines = done + 1 + np.arange(frame.height)
                done += frame.height
                self.file.share_read = done / max(self._rows, 1)
                yield Batch(frame, lines)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise DataError(f"cannot read {self.file.name} as Parquet: {cause}") from error

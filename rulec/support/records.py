"""A list of records that is also a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from rulec.support.errors import RulecError

Record = TypeVar("Record")


class Records(list[Record]):
    """The columns are the fields of the records, which are named tuples, unless a subclass says."""

    def columns(self) -> dict[str, Sequence[object]]:
        rows: list[Any] = self
        return dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True)) if rows else {}

    def to_pandas(self) -> Any:
        try:
            import pandas  # type: ignore[import-untyped,unused-ignore]
        except ImportError:
            raise RulecError("to_pandas needs pandas; install it, or use to_polars") from None
        return pandas.DataFrame({name: list(cells) for name, cells in self.columns().items()})

    def to_polars(self) -> Any:
        """A column that mixes numbers with labels becomes text."""
        import polars

        columns = {name: _of_one_type(cells) for name, cells in self.columns().items()}
        return polars.DataFrame(columns, strict=False)


def _of_one_type(cells: Sequence[object]) -> list[object]:
    types = {float if type(cell) is int else type(cell) for cell in cells if cell is not None}
    return [cell if len(types) < 2 or cell is None else str(cell) for cell in cells]

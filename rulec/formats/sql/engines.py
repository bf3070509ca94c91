"""What each engine means by the SQL on which engines differ.

A field is None where that is not known. SQL that depends on it is then refused.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

Rounding = Literal["away", "even", "truncate"]


class Engine(NamedTuple):
    title: str = ""
    divides_wholes: Literal["truncate", "float", "decimal"] | None = None
    # To 15 digits or more. SQL Server, MySQL and Snowflake keep as few as four places.
    divides_decimals: bool = False
    null_by_zero: bool = False  # elsewhere it fails, or gives an infinity
    has_decimals: bool = False  # 0.1 is exact, and no float
    extremes_skip_null: bool | None = None  # in GREATEST and LEAST
    casts_decimals: Rounding | None = None  # to an integer
    casts_floats: Rounding | None = None
    rounds_floats: Rounding | None = None  # in ROUND
    singles: tuple[str, ...] | None = None  # the names of single precision
    narrows_literals: bool = False  # a single-precision column rounds what it is compared with
    ignores_case: bool = False  # by default, in text
    sees_aliases: bool = False  # of earlier columns in the same SELECT


_POSTGRES = Engine(
    "PostgreSQL",
    divides_wholes="truncate",
    divides_decimals=True,
    has_decimals=True,
    extremes_skip_null=True,
    casts_decimals="away",
    casts_floats="even",
    rounds_floats="even",
    singles=("REAL", "FLOAT4"),
)
_SPARK = Engine(
    "Spark",
    divides_wholes="float",
    has_decimals=True,
    extremes_skip_null=True,
    casts_decimals="truncate",
    casts_floats="truncate",
    rounds_floats="away",
    singles=("REAL", "FLOAT"),
    sees_aliases=True,
)
_TRINO = Engine(
    "Trino",
    divides_wholes="truncate",
    has_decimals=True,
    extremes_skip_null=False,
    casts_decimals="away",
    singles=("REAL",),
    narrows_literals=True,
)
UNKNOWN = Engine(sees_aliases=True)
ENGINES = {
    "postgres": _POSTGRES,
    "duckdb": _POSTGRES._replace(
        title="DuckDB",
        divides_wholes="float",
        rounds_floats="away",
        singles=("REAL", "FLOAT", "FLOAT4"),
        narrows_literals=True,
        sees_aliases=True,
    ),
    "redshift": Engine(
        "Redshift",
        divides_wholes="truncate",
        has_decimals=True,
        extremes_skip_null=True,
        singles=("REAL", "FLOAT4"),
        sees_aliases=True,
    ),
    "sqlite": Engine(
        "SQLite",
        divides_wholes="truncate",
        null_by_zero=True,
        extremes_skip_null=False,
        casts_floats="truncate",
        rounds_floats="away",
        singles=(),
    ),
    "bigquery": Engine(
        "BigQuery",
        divides_wholes="float",
        extremes_skip_null=False,
        casts_decimals="away",
        casts_floats="away",
        rounds_floats="away",
        singles=(),
    ),
    "snowflake": Engine(
        "Snowflake",
        divides_wholes="decimal",
        has_decimals=True,
        extremes_skip_null=False,
        casts_decimals="away",
        singles=(),
        sees_aliases=True,
    ),
    "tsql": Engine(
        "SQL Server",
        divides_wholes="truncate",
        has_decimals=True,
        extremes_skip_null=True,
        casts_decimals="truncate",
        casts_floats="truncate",
        rounds_floats="away",
        singles=("REAL",),
        narrows_literals=True,
        ignores_case=True,
    ),
    "mysql": Engine(
        "MySQL",
        divides_wholes="decimal",
        null_by_zero=True,
        has_decimals=True,
        extremes_skip_null=False,
        casts_decimals="away",
        singles=("FLOAT", "FLOAT4"),
        ignores_case=True,
    ),
    "oracle": Engine(
        "Oracle",
        divides_wholes="decimal",
        divides_decimals=True,
        has_decimals=True,
        extremes_skip_null=False,
        casts_decimals="away",
        singles=("BINARY_FLOAT",),
        narrows_literals=True,
    ),
    **dict.fromkeys(("spark", "databricks"), _SPARK),
    **dict.fromkeys(("trino", "presto", "athena"), _TRINO),
}

"""Rows at every cut of a spec and beside it, and real engines to run exported SQL on them."""

import math
import os
import random
import re
import sqlite3
from datetime import date, timedelta
from decimal import Decimal

import numpy as np

import rulec
from rulec.scoring.scorer import scorer_of
from rulec.spec.printer import quoted, show_name
from rulec.spec.types import Kind
from tests import oracle
from tests.random_specs import random_text


def sound_specs(seeds, **options):
    for seed in seeds:
        spec = rulec.parse(random_text(seed, sound=True, **options))
        if any(oracle.assumed(spec, row) for row in oracle.all_rows(spec)):
            yield spec


def raw_values(spec, variable, single=False):
    """Values as data holds them, in the type and out of it."""
    type, named = variable.type, oracle.named_values([spec], variable.name)
    if type.kind is Kind.BOOLEAN:
        return [None, False, True]
    if type.is_label:
        return [None, "unnamed", *sorted({*type.labels, *named})]
    if type.kind is Kind.DATE:
        days = named or [date(2020, 1, 1)]
        return [None, *sorted({day + timedelta(step) for day in days for step in (-1, 0, 1)})]
    unit = Decimal(1).scaleb(-type.places)
    centres = set()
    for value in named or [Decimal(0)]:
        centres.add(float(value))
        if type.kind is Kind.FLOAT32:
            near = np.float32(float(value))
            centres |= {
                (float(near) + float(np.nextafter(near, np.float32(way)))) / 2 for way in (-9, 9)
            }
        elif type.kind is not Kind.REAL:
            centres |= {float(value.quantize(unit) + unit * half / 2) for half in range(-3, 4)}
    kind = np.float32 if single else np.float64
    values = {kind(each) for each in centres}
    values |= {np.nextafter(each, kind(way)) for each in values for way in (-np.inf, np.inf)}
    extremes = [1e30] if single else [1e39, -1.7e308]
    return [None, math.nan, math.inf, -math.inf, *extremes, *sorted(map(float, values))]


def boundary_rows(spec, each=4, single=False):
    """Every raw value of every input, beside random values of the others, mostly sound ones."""
    rng = random.Random(0)
    values = {variable.name: raw_values(spec, variable, single) for variable in spec.inputs}
    usual = {}
    for variable in spec.inputs:
        probes = oracle.probes(variable.type, oracle.named_values([spec], variable.name))
        usual[variable.name] = [float(v) if isinstance(v, Decimal) else v for v in probes]
    return [
        {other: rng.choice(choices) for other, choices in usual.items()} | {name: value}
        for name in values
        for value in values[name]
        for _ in range(each if len(values) > 1 else 1)
    ]


def scored(spec, rows, single=False):
    """The scorer's leaf for each row, or None."""
    scorer = scorer_of(spec)
    columns = {}
    for each in spec.inputs:
        column = [row[each.name] for row in rows]
        is_number = each.type.is_number
        columns[each.name] = (
            np.array(column, np.float32 if single else float) if is_number else column
        )
    names = list(spec.leaf_names.values())
    return [
        names[at] if at >= 0 else None
        for at in scorer.place(scorer.read(columns), once=True).leaves
    ]


def sql_type(type, number):
    others = {Kind.BOOLEAN: "BOOLEAN", Kind.DATE: "DATE"}
    return number if type.is_number else others.get(type.kind, "TEXT")


class Engine:
    """`run` gives the values of some expressions for each row, in order."""

    def __init__(self, dialect):
        self.dialect = dialect
        if dialect == "duckdb":
            import duckdb

            self.connection = duckdb.connect(config={"threads": 1})
        elif dialect == "postgres":
            import psycopg

            self.connection = psycopg.connect(os.environ["RULEC_TEST_POSTGRES"], autocommit=True)
            self.connection.execute("SET jit = off")
        else:
            self.connection = sqlite3.connect(":memory:")

    def run(self, spec, rows, *expressions, number="DOUBLE PRECISION"):
        query = f"SELECT {', '.join(expressions)} FROM data ORDER BY position"
        found = self._load(spec, rows, number).execute(query).fetchall()
        return [list(each) for each in zip(*found, strict=True)]

    def query(self, spec, rows, query):
        """The records of a whole query, which must give `position`."""
        cursor = self._load(spec, rows, "DOUBLE PRECISION")
        return cursor.execute(f"SELECT * FROM ({query}) AS scored ORDER BY position").fetchall()

    def _load(self, spec, rows, number):
        quoted = ['"' + each.name.replace('"', '""') + '"' for each in spec.inputs]
        columns = [
            f"{name} {sql_type(each.type, number)}"
            for name, each in zip(quoted, spec.inputs, strict=True)
        ]
        cursor = self.connection if self.dialect == "duckdb" else self.connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS data")
        cursor.execute(f"CREATE TEMP TABLE data ({', '.join(['position INT', *columns])})")
        records = [(at, *(row[each.name] for each in spec.inputs)) for at, row in enumerate(rows)]
        if self.dialect == "sqlite":
            plain = [[str(each) if isinstance(each, date) else each for each in r] for r in records]
            cursor.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(plain[0]))})", plain)
        elif self.dialect == "postgres":
            with cursor.copy("COPY data FROM STDIN") as copy:
                for record in records:
                    copy.write_row(record)
        else:
            import pyarrow as pa

            arrays = {f"c{at}": list(each) for at, each in enumerate(zip(*records, strict=True))}
            cursor.from_arrow(pa.table(arrays)).insert_into("data")
        return cursor


class Spark:
    dialect = "spark"

    def __init__(self, session):
        self.session = session

    def frame(self, spec, rows, number="DOUBLE PRECISION"):
        number = {"DOUBLE PRECISION": "DOUBLE", "REAL": "FLOAT"}.get(number, number)
        schema = ", ".join(
            f"`{each.name.replace('`', '``')}` "
            + sql_type(each.type, number).replace("TEXT", "STRING")
            for each in spec.inputs
        )
        records = [tuple(row[each.name] for each in spec.inputs) for row in rows]
        return self.session.createDataFrame(records, schema)

    def run(self, spec, rows, *expressions, number="DOUBLE PRECISION"):
        self.frame(spec, rows, number).createOrReplaceTempView("data")
        found = self.session.sql(f"SELECT {', '.join(expressions)} FROM data").collect()
        return [list(each) for each in zip(*found, strict=True)]

    def query(self, spec, rows, query):
        self.frame(spec, rows).selectExpr("0 AS position", "*").createOrReplaceTempView("data")
        for setting in re.findall(r"First run: (.*) \*/", query):
            self.session.sql(setting)
        return self.session.sql(query).collect()


def lopsided(depth):
    """x = 0, 1, ... each in a leaf of its own, nested on alternate sides. It gives x mod 2."""
    opening, closing, low, high = [], [], 0, depth
    for level in range(depth):
        indent = " " * level
        if level % 3:
            opening.append(f"{indent}if x < {high - 0.5}:")
            closing.append(f"{indent}else -> {high % 2}")
            high -= 1
        else:
            opening += [
                f"{indent}when x <= {low + 0.5} -> {low % 2}",
                f"{indent}when x > {low + 0.5}:",
            ]
            low += 1
    return rulec.parse("\n".join([*opening, f"{' ' * depth}-> {low % 2}", *reversed(closing)]))


AWKWARD_LABELS = [
    "it's",
    "=1+1",
    'say "x"',
    "back\\slash\\",
    "${env:HOME}",
    "*/ --",
    "é\n%s?",
    "-5",
]
AWKWARD_NAMES = ["R&D <5", 'pipe 2"', "*/ `select`"]


def awkward():
    """Names and labels that each look like code in some target."""
    first, second, third = map(show_name, AWKWARD_NAMES)
    lines = [f"if {first} > 1 and {third} -> none"]
    lines += [f"elif {second} = {each} -> {each}" for each in map(quoted, AWKWARD_LABELS)]
    spec = rulec.parse("\n".join([*lines, "else -> none"]))
    rows = [dict(zip(AWKWARD_NAMES, (0.0, each, True), strict=True)) for each in AWKWARD_LABELS]
    return spec, rows

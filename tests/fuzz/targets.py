"""What is fuzzed. A target returns a summary of what it accepted, or raises."""

import io
import itertools
import random
import re
import zipfile
from collections.abc import Callable
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import rulec
from rulec.data.inference import infer_column
from rulec.data.table import read_table
from rulec.geometry.steps.exact import run
from rulec.geometry.steps.plan import plan_of
from rulec.language.highlight import RulesLexer
from rulec.spec.rendering import render
from rulec.spec.steps import Policy
from tests.fuzz import mutating
from tests.steps.test_scoring import assert_same


class Target(NamedTuple):
    run: Callable
    mutate: Callable


@contextmanager
def never_refused():
    try:
        yield
    except rulec.RulecError as error:
        raise AssertionError(error) from None


def summary(printed):
    """The keywords and signs that a spec uses."""
    words = "real|integer|decimal|date|boolean|category|missing|rounded|let|of|else|or|assume"
    return frozenset(re.findall(rf"\b(?:{words})\b|\w+\(|[*/^{{]|e[-+]?\d(?=\d)", printed))


def spec_text(path):
    text = path.read_bytes().decode(errors="replace")
    assert "".join(word for _, _, word in RulesLexer().get_tokens_unprocessed(text)) == text
    spec = rulec.parse(text)
    with never_refused():
        printed, formatted = render(spec), rulec.format_text(text)
        assert rulec.parse(printed) == spec
        assert rulec.parse(formatted) == spec
        assert rulec.format_text(printed) == printed
        assert rulec.format_text(formatted) == formatted
    report = rulec.check(spec, max_steps=2000)
    assert str(report)
    if isinstance(spec, Policy):
        for row in itertools.islice(rows(spec, random.Random(text)), 3):
            score(spec, row, report.ok)
    return summary(printed) | {each.kind for each in report.findings}


def score(policy, row, is_proved):
    """The exact scorer must bear out the proof, and the compiled scorer must agree with it."""
    done = run(plan_of(policy), row)
    if is_proved and (fault := done.fault) and fault.cause not in ("type", "assume"):
        is_huge = isinstance(fault.value, Fraction) and abs(fault.value) > 1e308
        assert is_huge or fault.why == "is too large"  # which no proof looks for
    with suppress(rulec.RulecError):
        rulec.explain(policy, row, max_steps=2000)
    if row and not done.fault:
        with never_refused():
            found = rulec.predict(policy, {name: [row[name]] for name in row}, steps=True)
        for name, column in found.items():
            if isinstance(value := column.tolist()[0], list):
                value = [float(each) if type(each) is int else each for each in value]
            assert_same(value, done.values[name], policy.variables[name].type)


def rows(spec, rng):
    numbers = [*map(Decimal, ("0", "1", "2", "-1", "0.5", "40", "700", "1e9", "1e18", "1e-300"))]
    usual = {"number": numbers, "boolean": [True, False], "date": [date(2024, 1, 1)]}
    while True:
        row = {}
        for each in spec.inputs:
            ends = [end for end in (each.type.bounds or ())[:2] if end is not None]
            ends = [x for x in ends if not isinstance(x, Decimal) or abs(x) < 2**53]
            values = each.type.labels or ends or usual.get(each.type.family, ["other"])
            row[each.name] = rng.choice([*values, *[None] * each.type.missing])
        yield row


def imported(format, path, options=({},)):
    chosen = random.Random(path.read_bytes()).choice(options)
    spec = rulec.import_file(path, format, **chosen)
    with never_refused():
        printed = render(spec)
        assert rulec.parse(printed) == spec
    return summary(printed)


def data_file(path):
    table, kinds = read_table(path), set()
    for name in table.names:
        with suppress(rulec.RulecError):
            kinds.add(infer_column(table, name).type.kind)
    for name, type in zip(table.names, random.Random(len(table)).sample(TYPES, 2), strict=False):
        with suppress(rulec.RulecError):
            spec = rulec.parse(f"input `{name}`: {type} or missing\n-> 1\n")
            out = path.with_suffix(random.Random(name).choice([".csv", ".jsonl", ".parquet"]))
            rulec.predict_file(spec, path, out, keep_going=True)
    return frozenset([*kinds, len(table.names), path.read_bytes()[:1]])


TYPES = ["real", "integer", "decimal(2)", "date", "boolean", "category", "float32"]


def any_file(rng, data, other):
    """A workbook is changed inside its archive."""
    if data.startswith(b"PK") and rng.random() < 0.9:
        with suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as old:
            parts = {name: old.read(name) for name in old.namelist()}
            name = rng.choice([each for each in parts if re.search("sheet|tring|styl|book", each)])
            parts[name] = mutating.tokens(rng, parts[name], parts[name])
            with zipfile.ZipFile(out := io.BytesIO(), "w") as new:
                for name, part in parts.items():
                    new.writestr(name, part)
            return out.getvalue()
    is_binary = b"\0" in data[:200] or rng.random() < 0.05
    return (mutating.binary if is_binary else mutating.tokens)(rng, data, other)


def booster(rng, data, other):
    return (mutating.binary if b"\0" in data else mutating.objects)(rng, data, other)


def importer(format, mutate, *options):
    return Target(partial(imported, format, options=({}, {}, {}, *options)), mutate)


DIALECTS = [{"dialect": each} for each in ("postgres", "duckdb", "sqlite", "spark")]
TARGETS = {
    "spec": Target(spec_text, mutating.tokens),
    "dmn": importer("dmn", mutating.xml, {"blanks": False}, {"blanks": True}),
    "pmml": importer("pmml", mutating.xml, {"blanks": False}),
    "sql": importer("sql", mutating.tokens, *DIALECTS, {"floats": True}),
    "table": importer("table", any_file, {"hit_policy": "first"}),
    "points": importer("table", any_file),
    "xgboost": importer("xgboost", booster, {"tree": 0}),
    "ubjson": importer("xgboost", booster, {"tree": 0}),
    "lightgbm": importer("lightgbm", mutating.tokens, {"tree": 0}),
    "printed": importer(None, mutating.tokens, {"rounded_cuts": True}),
    "data": Target(data_file, any_file),
}

"""SQL as a spec, faults and all.

One CASE of constants is one tree, and without an ELSE it keeps its gap. Anything more, such as a
sum of CASEs, is a policy with a step for each column that the query computes on the way.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rulec.data.options import split_list
from rulec.data.sources.text import read_text
from rulec.formats.read.declaring import Declarations
from rulec.spec.model import DEFAULT_OUTPUT, Spec
from rulec.spec.types import Type
from rulec.support.errors import FormatError, LimitError, OptionError, import_extra
from rulec.support.prose import listed

sqlglot = import_extra("sqlglot", "sql")

from sqlglot import Dialect, exp  # noqa: E402

from rulec.formats.sql.choosing import choose, is_case, left_out  # noqa: E402
from rulec.formats.sql.columns import Columns  # noqa: E402
from rulec.formats.sql.drafts import Drafts  # noqa: E402
from rulec.formats.sql.engines import ENGINES, UNKNOWN, Engine  # noqa: E402
from rulec.formats.sql.exported import exported_dialect, unguarded  # noqa: E402
from rulec.formats.sql.expressions import parts_of  # noqa: E402
from rulec.formats.sql.inputs import Inputs  # noqa: E402
from rulec.formats.sql.lineage import Lineage, Origin  # noqa: E402
from rulec.formats.sql.parsing import parse  # noqa: E402
from rulec.formats.sql.specs import spec_of  # noqa: E402
from rulec.formats.sql.templates import ADVICE, MARK, plain_sql  # noqa: E402

_QUOTED_NAME = re.compile(r"`|(?<![\w\]])(?<!ARRAY )\[[^\W\d][^\]]*\]", re.I)
_TRANSACT = re.compile(
    r"\bSELECT\s+TOP\b|\bNOLOCK\b|\bISNULL\s*\([^(),]*,|\bdbo\]?\.|^ *GO\s*?$", re.I | re.M
)
_BIGQUERY = re.compile(r"\b(?:FROM|JOIN|TABLE|VIEW)\s+`[\w-]+\.\w+\.\w+`", re.I)


def read_sql(
    path: Path,
    *,
    column: str | Iterable[str] = (),
    dialect: str | None = None,
    types: Iterable[str] = (),
    floats: bool = False,
    encoding: str | None = None,
) -> Spec:
    """Read a bare CASE, or the columns that CASEs go into in a query, view or UPDATE.

    Columns take their types from `types`, from a CREATE TABLE in the file, or from their use.
    """
    text, declarations = read_text(path, encoding), Declarations(types)
    names = split_list(str(column)) if isinstance(column, str | int) else list(map(str, column))
    own = exported_dialect(text)
    if own and re.search(r"\bWITH rulec_1\b", text):
        raise FormatError(
            "this is rulec's export of a spec with steps; keep the .rules file instead"
        )
    grammar, engine = _dialect(dialect or own, text)
    plain = text if own else plain_sql(text)
    try:
        try:
            statements = parse(plain, grammar, engine)
        except FormatError:
            if re.search(rf"{MARK}(?!\.)", plain):
                raise FormatError(f"the query depends on its Jinja; {ADVICE}") from None
            raise
        lineage = Lineage(statements, grammar, engine)
        query = _Query(lineage, engine, declarations, floats, is_export=bool(own))
        return query.read(choose(statements, lineage, names))
    except RecursionError:
        raise LimitError(f"{path} has functions or queries nested too deep") from None


def _dialect(name: str | None, text: str) -> tuple[Dialect, Engine]:
    """Without a name the text may show its grammar, but seldom which engine runs it."""
    if name is None:
        code = re.sub(r"'[^']*'|--.*", "", text)
        if _BIGQUERY.search(code):
            name = "bigquery"
        elif _TRANSACT.search(code) and "`" not in code:
            name = "tsql"
        elif not _QUOTED_NAME.search(code):
            return Dialect(), UNKNOWN
        elif "\\" in text:
            raise FormatError("a backslash means different things in SQL dialects; pass --dialect")
        else:
            return Dialect.get_or_raise("sqlite"), UNKNOWN  # it takes every style of quoted name
    name = str(name).lower().replace("postgresql", "postgres")
    try:
        return Dialect.get_or_raise(name), ENGINES.get(name, UNKNOWN._replace(title=name))
    except ValueError as error:
        raise OptionError(str(error)) from None


class _Query:
    def __init__(
        self,
        lineage: Lineage,
        engine: Engine,
        declarations: Declarations,
        floats: bool,
        is_export: bool,
    ) -> None:
        self._lineage, self._engine, self._declarations = lineage, engine, declarations
        self._floats, self._is_export = floats, is_export

    def read(self, chosen: Sequence[Origin]) -> Spec:
        lineage, notes = self._lineage, list[str]()
        titles = [each.names[-1] or DEFAULT_OUTPUT for each in chosen]
        if len(set(titles)) < len(titles):
            raise FormatError("several columns have one name or none; name them, or pass --column")
        origins = [[x, *lineage.trace(x.expression, x.place)][-1] for x in chosen]
        if any(each.place.is_optional for each in origins):
            notes.append("Rows for which the last outer join finds no result are left out.")
        places = [each.place for each in (*chosen, *origins)]
        if any(each.query and each.query.args.get("where") for each in places):
            notes.append("The query's WHERE is left out; if the rules rely on it, add `assume`.")
        guard, hints = None, dict[str, Type]()
        if self._is_export and len(origins) == 1:
            tree, guard, hints = unguarded(origins[0].expression)
            origins = [origins[0]._replace(expression=tree)]
        follows = len(origins) > 1 or not self._is_plain(origins[0])
        if follows and (others := left_out(chosen, lineage)):
            notes.append(
                f"Left out, since no CASE goes into them row by row: {listed(others, 12)}."
            )
        shared, reserved = set[str](), set[str]()
        # Names are given as columns are met. Where two then clash, it is read again, forewarned.
        while True:
            inputs = Inputs(lineage, self._engine, self._declarations, shared, hints)
            names = [each + "_" * (each in reserved and follows) for each in titles]
            drafts = Drafts(self._engine, inputs, {*reserved, *names}, self._floats)
            outputs = {x.identity: name for x, name in zip(origins[::-1], names[::-1], strict=True)}
            columns = Columns(lineage, drafts, self._declarations, outputs, follows)
            self._draft(columns, drafts, origins, names)
            demand = guard and columns.values(origins[0].place, "").conditions.where(guard)
            clashes = inputs.types.keys() & drafts.steps.keys() - reserved
            if inputs.shared == shared and not (clashes if follows else clashes - {*names}):
                break
            shared, reserved = inputs.shared, reserved | inputs.types.keys()
        self._declarations.require_known(list(inputs.types))
        spec = spec_of(drafts, names, demand, is_export=self._is_export)
        used = {each.name for each in spec.inputs}
        notes += [f"{x} is an input, since {why}." for x, why in columns.stops.items() if x in used]
        return replace(spec, header=(*spec.header, *notes))

    def _is_plain(self, origin: Origin) -> bool:
        """Whether it is one CASE of constants, on columns that no other CASE makes."""
        case = origin.expression
        if case is None or not is_case(case):
            return False
        columns = [each for each in case.find_all(exp.Column) if parts_of(each)]
        is_computing = any(
            isinstance(x.parent, exp.If | exp.Case) and x.arg_key != "this" for x in columns
        )
        return not is_computing and not any(
            self._lineage.has_case(x, origin.place) for x in columns
        )

    def _draft(
        self, columns: Columns, drafts: Drafts, origins: Sequence[Origin], names: Sequence[str]
    ) -> None:
        failures: dict[str, FormatError] = {}
        for origin, name in zip(origins, names, strict=True):
            try:
                drafts.name(name, columns.made(origin))
            except FormatError as error:
                failures[name] = error
        if failures:
            first, rest = next(iter(failures.values())), [x for x in names if x not in failures]
            hint = f". To leave out {listed([*failures])}, pass --column {','.join(rest)}"
            raise FormatError(f"{first}{hint * bool(rest)}")

"""What two specs answer on every kind of row, by the oracle alone."""

import itertools
from dataclasses import replace
from decimal import Decimal

import rulec
from tests import oracle

REFUSED = "refused"


def answer(spec, row):
    leaf = oracle.leaf_of(spec, {each.name: row.get(each.name) for each in spec.inputs})
    return REFUSED if leaf is None else spec.leaves[leaf].values[0]


def disagreements(old, new):
    """For specs with the same inputs."""
    return [row for row in oracle.all_rows(old, new) if answer(old, row) != answer(new, row)]


def raw_rows(old, new):
    """Rows from the union of the two specs' types, with values on and off every grid."""
    axes = {}
    for each in old.inputs:
        types = [oracle.types_of(spec)[each.name] for spec in (old, new)]
        named = oracle.named_values((old, new), each.name)
        if each.type.is_number:
            steps = ["0", "0.004", "0.03", "0.05", "0.1", "0.4", "0.5", "1"]
            values = {
                value + sign * Decimal(step)
                for value in named or [Decimal(0)]
                for step in steps
                for sign in (1, -1)
            }
        else:
            values = {value for type in types for value in oracle.probes(type, named)}
        axes[each.name] = [
            value
            for value in [*sorted(values - {None}), None]
            if any(oracle.in_type(type, oracle.snapped(type, value)) for type in types)
        ]
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def in_change(found, change, row):
    """Whether a raw row meets a change's region, read back from its text."""
    from rulec.language.parser import parse_condition
    from rulec.spec.types import Variable

    if not hasattr(found, "read_back"):
        inputs = tuple(Variable(axis.name, axis.type) for axis in found.axes)
        spec = replace(rulec.parse("-> 1"), inputs=inputs)
        texts = {each.region for each in found.changes if each.cells}
        vars(found)["read_back"] = spec, {text: parse_condition(text, spec) for text in texts}
    spec, conditions = found.read_back
    row = oracle.snap_row(spec, row)
    return oracle.holds(conditions[change.region], row, oracle.types_of(spec))

"""The statement `else takes blanks and new labels`, which widens the type of every input."""

from __future__ import annotations

from dataclasses import replace

from rulec.spec.model import AnySpec, CatchAll, Spec
from rulec.spec.types import Kind, Type, Variable

STATEMENT = "else takes blanks and new labels"


def widened(type: Type) -> Type:
    """A type with room for a blank and, if it is an unordered set, for any other label."""
    return replace(
        type, kind=Kind.CATEGORY if type.kind is Kind.LABELS else type.kind, missing=True
    )


def with_catch_all(spec: AnySpec) -> AnySpec:
    """The spec with the statement. The types of its inputs are taken to be those to write.

    The types of steps are left alone, so build those from inputs that are `widened` already.
    """
    if spec.catch_all:
        return spec
    return replace(
        spec,
        inputs=tuple(replace(each, type=widened(each.type)) for each in spec.inputs),
        catch_all=CatchAll(frozenset(each.name for each in spec.inputs if each.type.missing)),
    )


def written_inputs(spec: Spec) -> tuple[Variable, ...]:
    """The inputs as they are declared. A value outside these types is a blank or a new label."""
    if spec.catch_all is None:
        return spec.inputs
    declared = spec.catch_all.declared_missing
    return tuple(
        replace(each, type=_narrowed(each.type, each.name in declared)) for each in spec.inputs
    )


def _narrowed(type: Type, missing: bool) -> Type:
    kind = Kind.LABELS if type.kind is Kind.CATEGORY and type.labels else type.kind
    return replace(type, kind=kind, missing=missing)

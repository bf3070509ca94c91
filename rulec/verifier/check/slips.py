"""Text that is sound as it stands, but that its author is unlikely to have meant."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from rulec.spec.conditions import And, Compare, Condition, Not, Or, atoms
from rulec.spec.findings import Edit, Fix, Mark
from rulec.spec.model import Decision
from rulec.spec.printer import quoted, show_condition, show_name
from rulec.spec.types import Kind
from rulec.verifier.check.inquiry import Inquiry, span_of

_NUMBER = re.compile(r"[-+−]?(?!0[0-9])[0-9_]*\.?[0-9_]+(?:[eE][-+]?[0-9]+)?")


def report_slips(inquiry: Inquiry, spec: Decision) -> None:
    if not spec.inputs_declared:
        _labels_taken_for_inputs(inquiry, spec)
    if not spec.outputs_declared:
        _inputs_taken_for_labels(inquiry, spec)


def _labels_taken_for_inputs(inquiry: Inquiry, spec: Decision) -> None:
    """`colour = red or blue`, where `blue` is never tested in any other way."""
    if all(each.type.kind is not Kind.BOOLEAN for each in spec.inputs):
        return
    conditions = [node.condition for node in spec.nodes if node.condition]
    found = [pair for each in conditions for pair in _words_after_labels(each)]
    uses = Counter(atom.name for each in conditions for atom in atoms(each))
    uses.subtract(word.name for _, word in found)
    for test, word in found:
        if not uses[word.name]:
            meant = show_condition(Compare(test.name, "=", word.name))
            inquiry.add(
                "slip",
                f"`{word.name}` is read as an input, not as a label of {show_name(test.name)}",
                [Mark(span_of(word))],
                help=(f"write `{meant}`, or `{word.name} = true` if it is an input",),
                fixes=(Fix(f"Write {meant}", (Edit(span_of(word), meant),)),),
            )


def _words_after_labels(condition: Condition) -> Iterator[tuple[Compare, Compare]]:
    if isinstance(condition, Not):
        yield from _words_after_labels(condition.part)
    test = None
    for part in condition.parts if isinstance(condition, And | Or) else ():
        yield from _words_after_labels(part)
        if test and isinstance(part, Compare) and _is_bare(part):
            yield test, part
        elif isinstance(condition, Or):
            last = part.parts[-1] if isinstance(part, And) else part
            is_label = isinstance(last, Compare) and isinstance(last.value, str)
            test = last if isinstance(last, Compare) and is_label and last.operator == "=" else None


def _is_bare(test: Compare) -> bool:
    span = span_of(test)
    return test.value is True and span.end_column - span.column == len(test.name)


def _inputs_taken_for_labels(inquiry: Inquiry, spec: Decision) -> None:
    """`-> income`, where every other outcome is a number."""
    numeric = {each.name for each in spec.inputs if each.type.is_number}
    for position, output in enumerate(spec.outputs):
        if output.type.kind is not Kind.CATEGORY:
            continue
        labels = {leaf.values[position] for leaf in spec.leaves.values()} - {None}
        words = {each for each in labels if not _NUMBER.fullmatch(str(each))}
        if not (words and words < labels and words <= numeric):
            continue
        assert spec.source
        lines = spec.source.text.split("\n")
        for leaf in spec.leaves.values():
            word, span = leaf.values[position], span_of(leaf)
            if word in words and quoted(str(word)) not in lines[span.line - 1][span.column - 1 :]:
                inquiry.add(
                    "slip",
                    f"`{word}` is read as a label, and so are the numbers beside it",
                    [Mark(span, "not the value of the input")],
                    help=(
                        f"for the value, declare the inputs and `output {show_name(output.name)}: "
                        f"real`; for the label, write {quoted(str(word))}",
                    ),
                )

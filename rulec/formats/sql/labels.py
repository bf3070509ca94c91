"""The blanks and doubtful cells of a column of labels, as far as SQL can tell them.

The tree compares text exactly, and a doubtful cell is turned away ahead of it. SQL cannot fold
Unicode, so it knows a label's near misses by a list of the usual ones. A rarer one gets the answer
for its own text, which is one of the scorer's readings too, so the two never disagree.
"""

from __future__ import annotations

from typing import NamedTuple

from rulec.data.convert.columns import label_reader
from rulec.data.convert.labels import respellings
from rulec.data.convert.spelling import BLANK_LABELS
from rulec.data.options import ReadOptions
from rulec.geometry.axes import LabelAxis


class Spellings(NamedTuple):
    blanks: list[str]  # the texts that are missing values
    sure: list[str]  # the labels that are not doubtful
    near: list[str]  # any other text is refused if it is one of these but for padding and case,
    padded: list[str]  # or one of these but for padding


def spellings(axis: LabelAxis, options: ReadOptions, tells_blanks: bool) -> Spellings:
    """`tells_blanks` says that some test parts a blank from a label that the spec does not name."""
    labels = [*map(str, axis.labels)]
    reader = label_reader(axis.type, labels, options)
    words = sorted({"", *(BLANK_LABELS if options.missing is None else options.missing)})
    blanks = [word for word in [*words, " "] if reader.readings(word) == (None,)]
    sure = [label for label in labels if reader.readings(label) == (label,)]
    is_exact = reader.sort == "exact" or (reader.sort == "category" and options.labels == "exact")
    near = set() if is_exact else {each for label in labels for each in respellings(label)}
    padded = {word for word in words if None in reader.readings(f" {word}")}
    if not (tells_blanks or padded.intersection(labels)):
        padded.clear()
    return Spellings(blanks, sure, sorted(near), sorted(padded))

"""The levels of a factor, out of the lists that rpart prints for it.

R joins the levels with bare commas, and may shorten them first: to letters by their place
(`minlength = 1`), or by dropping characters. Only the factor's own levels can settle either.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from string import ascii_letters

from rulec.formats.read.assembling import at, excerpt
from rulec.support.errors import FormatError, OptionError

Sides = Sequence[tuple[str, str]]  # the two lists of each split of one factor
Parted = dict[str, list[str]]  # the levels in each list

_BIN = r"[(\[][^,()\[\]]*,[^,()\[\]]*[)\]](?![^,])"  # as `cut` makes them: (20,30]
_THOUSANDS = re.compile(r"(?<![0-9.])[0-9]{1,3},[0-9]{3}(?![0-9])")
_GIVE = "give its levels in R's order with --categories"


def part_levels(
    factors: Mapping[str, Sides], given: Mapping[str, Sequence[str]], notes: list[str]
) -> dict[str, Parted]:
    for name in sorted(given.keys() - factors.keys()):
        raise OptionError(f"the tree splits no factor named {excerpt(name)}")
    lettered = all(_is_lettered(*pair) for sides in factors.values() for pair in sides)
    is_shortened = lettered and any(len(x) > 1 for each in factors.values() for x in _lists(each))
    parted = {}
    for name, sides in factors.items():
        with at(f"the factor {excerpt(name)}"):
            if name in given:
                parted[name] = _by_levels(sides, given[name], lettered)
            elif is_shortened:
                raise FormatError(
                    f"its levels seem shortened to letters; print with minlength = 0, or {_GIVE}"
                )
            else:
                parted[name] = _by_commas(sides)
                if lettered and _lists(sides)[0].islower():
                    notes.append(f"If the letters of {excerpt(name)} stand for levels, {_GIVE}.")
    return parted


def _lists(sides: Sides) -> list[str]:
    return list(dict.fromkeys(text for pair in sides for text in pair))


def _is_lettered(left: str, right: str) -> bool:
    places = ([ascii_letters.find(letter) for letter in text] for text in (left, right))
    rising = all(each and each[0] >= 0 and each == sorted(set(each)) for each in places)
    return rising and not set(left) & set(right)


def _by_commas(sides: Sides) -> Parted:
    lists = _lists(sides)
    padded = {text.startswith(" ") for text in lists}
    # A comma before a space is part of a level, unless the levels start with spaces.
    level = re.compile(f",({_BIN}|[^,]*)" if True in padded else f",({_BIN}|(?:, |[^,])*)")
    parted = {text: level.findall(f",{text}") for text in lists}
    levels = {each for found in parted.values() for each in found}
    are_codes = all(re.fullmatch(r"[1-9][0-9]{2}|[0-9]{1,2}", each) for each in levels)
    for left, right in sides:
        both = parted[left] + parted[right]
        plain = re.sub(_BIN, "", f"{left},,{right}")
        if (
            len(set(both)) < len(both)
            or (len(padded) > 1 and ", " in plain)
            or (_THOUSANDS.search(plain) and not are_codes)
        ):
            raise FormatError(
                f"the commas in {excerpt(left)} and {excerpt(right)} may be inside its levels or "
                f"between them; {_GIVE}, with quotes around any that holds a comma"
            )
    return parted


def _by_levels(sides: Sides, levels: Sequence[str], lettered: bool) -> Parted:
    known, widest = set(levels), max((level.count(",") for level in levels), default=0) + 1
    whole = {text: _whole(text, known, widest) for text in _lists(sides)}
    if all(whole.values()):
        return whole
    if lettered:
        by_letter = dict(zip(ascii_letters, levels, strict=False))
        if len(levels) > len(ascii_letters) or set("".join(whole)) - by_letter.keys():
            raise FormatError(f"its letters cannot stand for these {len(levels)} levels")
        return {text: [by_letter[letter] for letter in text] for text in whole}
    if widest > 1:
        raise FormatError("these are not its levels as printed; print with minlength = 0")
    meant = _unshortened({each for text in whole for each in text.split(",")}, levels)
    return {text: [meant[each] for each in text.split(",")] for text in whole}


def _whole(text: str, levels: Collection[str], widest: int) -> list[str]:
    """The one way to part a list into these levels, each of up to `widest` pieces; else none."""
    pieces = text.split(",")
    ways, last = [1], [0]  # for each place: the ways to get there, and where one came from
    for stop in range(1, len(pieces) + 1):
        starts = range(max(stop - widest, 0), stop)
        fits = [x for x in starts if ways[x] and ",".join(pieces[x:stop]) in levels]
        ways.append(min(sum(ways[x] for x in fits), 2))
        last.append(fits[0] if fits else 0)
    if ways[-1] > 1:
        raise FormatError(f"{excerpt(text)} parts into its levels in more than one way")
    found, stop = [], len(pieces)
    while stop and ways[-1]:
        found.append(",".join(pieces[last[stop] : stop]))
        stop = last[stop]
    return found[::-1]


def _unshortened(printed: Collection[str], levels: Sequence[str]) -> dict[str, str]:
    """The level behind each short form. R keeps those distinct, so each one rules others out."""
    meant = {level: level for level in levels if level in printed}
    open_ = {
        short: {level for level in levels if _may_shorten(level, short)}
        for short in sorted(printed)
        if short not in meant
    }
    while open_:
        taken = set(meant.values())
        short = min(open_, key=lambda each: len(open_[each] - taken))
        if len(left := open_.pop(short) - taken) != 1:
            count = "several" if left else "none"
            raise FormatError(
                f"{excerpt(short)} fits {count} of the given levels; print with minlength = 0"
            )
        meant[short] = left.pop()
    return meant


def _may_shorten(level: str, short: str) -> bool:
    """R drops characters, but never the first of a word."""

    def holds(longer: str, shorter: Sequence[str]) -> bool:
        left = iter(longer)
        return all(each in left for each in shorter)

    initials = [word[0] for word in level.split()]
    return short[:1] == level.strip()[:1] and holds(level, short) and holds(short, initials)

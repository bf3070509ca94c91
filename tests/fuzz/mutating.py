"""Mutations of tokens and of structure, since a change of bytes seldom gets past a parser.

Each takes a random generator, an input, and another input to borrow from.
"""

import copy
import json
import re
from xml.etree import ElementTree

_NUMBERS = """0 1 -1 2 3 7 0.5 -0.0 1.5 000 1e9 1e39 1e308 1e309 -1e308 1e-400 1e399 1e99999999 255
2147483648 9223372036854775808 99999999999999999999 0.1234567890123456789012345 inf -inf NaN 1_0
1,5 5% ² ٣ 0001-01-01 9999-12-31 2024-02-30"""
_WORDS = r"""null true false missing NA not and or in else if input "" '' `` [] {} () R1 ? * - + /
^ ** ( ) [ ] { } , ; : = != < <= > .. -> # " ' ` \ % é ß İ ∞ − 表 \ud800 \n"""
NUMBERS = [*_NUMBERS.split(), "9" * 399, "9" * 5000]
WORDS = [*_WORDS.split(), "", "\n    ", *" \n\t\r\0\xa0\x0c\x85\u2028\ufeff\udcff"]
NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
PIECES = [NUMBER, NUMBER, r"[^\W\d]\w*", r"\w+", r"[^\w\s]+", r'"[^"\n]*"', r"\([^()]*\)"]
PIECES += [r".*\n", r"[^,;\n]+", r"\w+ \S+ \w+", r"(?s:.)"]


def text(rng, own, other):
    """Put one piece in the place of another of its sort."""
    pattern = rng.choice(PIECES)
    if not (found := [*re.finditer(pattern, own)]):
        return own + rng.choice(WORDS + NUMBERS)
    piece = rng.choice(found)
    old, alike = piece[0], rng.choice(found)[0]
    borrowed = rng.choice(re.findall(pattern, other) or [""])
    odd = rng.choice(NUMBERS if pattern == NUMBER else WORDS + NUMBERS)
    new = rng.choice([alike, alike, borrowed, borrowed, odd, odd, "", old + odd, old + borrowed])
    if rng.random() < 0.01 and len(old) < 40:
        new = rng.choice([old * 1200, "(" * 400 + old + ")" * 400, f"{old} + " * 1200 + old])
    if rng.random() < 0.1 and len(found) * len(new) < 20_000:
        return re.sub(pattern, lambda each: new if each[0] == old else each[0], own)
    return own[: piece.start()] + new + own[piece.end() :]


def tokens(rng, data, other):
    own, other = (each.decode(errors="surrogateescape") for each in (data, other))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        own = text(rng, own, other)
    return own.encode(errors="surrogateescape")[:100_000]


def xml(rng, data, other):
    try:
        root, donor = ElementTree.fromstring(data), ElementTree.fromstring(other)
    except (ElementTree.ParseError, ValueError, LookupError):
        return tokens(rng, data, other)
    for element in [*root.iter(), *donor.iter()]:
        element.tag = element.tag.rpartition("}")[2]
    for _ in range(rng.choice([1, 1, 2, 3])):
        elements = [*root.iter()]
        worded = [each for each in elements if (each.text or "").strip()]
        it = rng.choice(worded if worded and rng.random() < 0.35 else elements)
        pool = [*rng.choice([root, donor]).iter()]
        twin = rng.choice([each for each in pool if each.tag == it.tag] or pool)
        keys, way = [*it.attrib, *twin.attrib], rng.random()
        if it in worded and way < 0.9:
            new = twin.text or ""
            joined = f"({it.text}) {rng.choice([*'+-*/=<', '**', 'and', 'or', 'in'])} ({new})"
            it.text = rng.choice([new, joined, *[text(rng, it.text, new)] * 4])
        elif keys and way < 0.6:
            key = rng.choice(keys)
            alike = rng.choice([each.get(key) for each in pool if key in each.attrib] or [""])
            it.set(key, rng.choice([alike, alike, rng.choice(NUMBERS), text(rng, alike, "")]))
            if way < 0.08:
                del it.attrib[key]
        else:
            at, graft = rng.randint(0, len(it)), rng.choice([*twin] or pool)
            it[at : at + rng.randint(0, 1)] = [copy.deepcopy(graft)] * rng.randint(0, 1)
    return ElementTree.tostring(root)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])


def objects(rng, data, other):
    try:
        root = [json.loads(data)]
    except (ValueError, RecursionError):
        return tokens(rng, data, other)
    for _ in range(rng.choice([1, 1, 2, 3])):
        found = [*places(root)]
        (holder, key), (source, its_key) = rng.choices(found, k=2)
        old, way = holder[key], rng.random()
        if way < 0.1 and holder is not root:
            del holder[key]
        elif way < 0.3:
            holder[key] = copy.deepcopy(source[its_key])
        elif way < 0.8 and isinstance(old, str):
            holder[key] = text(rng, old, "")
        else:
            odd = [None, True, "", [], {}, [old], 0.5, 1e39, 1e999, float("nan"), 2**31, 10**400]
            holder[key] = rng.choice(odd if way > 0.7 else range(-2, 9))
    return json.dumps(root[0]).encode()


def binary(rng, data, other):
    at = rng.randint(0, len(data))
    start = rng.randint(0, len(other))
    new = rng.choice(
        [rng.randbytes(1), bytes([rng.choice(b"\0\1\2\x7f\x80\xff[]{}$#ZNTFiUIlLdDHCS")])] * 3
        + [other[start : start + 8], b"\xff" * 8, b"\x7f\x80\0\0"]
    )
    return data[:at] + new + data[at + rng.choice([len(new)] * 8 + [0, 9, len(data)]) :]

"""Fuzz the parser, printer, formatter and highlighter with atheris. CI does not run this.

mkdir -p /tmp/corpus && cp examples/*.rules /tmp/corpus
python tests/fuzz/fuzz_specs.py /tmp/corpus -max_total_time=300 -max_len=600 -timeout=5
"""

import random
import re
import sys

import atheris

with atheris.instrument_imports(include=["rulec"]):
    import rulec.language.hints.stuck
    from rulec.language.formatter import format_text
    from rulec.language.highlight import RulesLexer
    from rulec.language.parser import parse
    from rulec.spec.printer import fingerprint
    from rulec.spec.rendering import render

VOCABULARY = """
when if elif else input output assume example require monotone learned where as
and or not in is missing true false inf -inf increasing rounded down ordered
real integer decimal(1) date boolean category float32 n sd counts fixed splits
a b x outcome R1 `a` "a" "" `` 0 1 -2.5 000 1e-400 1e308 2024-02-29 ∞
-> : , = != < <= > ( ) [ ] { } # " ` - % &&
"""
WORDS = [*VOCABULARY.split(), "\n", "\n    ", "\n\t", " ", "\r", "\u00a0", "\x0c", "\x1c"]


def mutate(data, max_size, seed):
    """Mostly swap, drop and add whole tokens, which gets further than changing bytes does."""
    rng = random.Random(seed)
    if rng.random() < 0.2:
        return atheris.Mutate(data, max_size)
    tokens = re.findall(r"\w+|->|\s+|.", data.decode(errors="ignore"))
    for _ in range(rng.randint(1, 2)):
        at, source = (rng.randint(0, len(tokens)) for _ in range(2))
        new = rng.choice(
            [[rng.choice(WORDS)], [" ", rng.choice(WORDS), " "], [], tokens[source:][:9]]
        )
        tokens[at : at + rng.choice([0, 1, 1, 3])] = new
    return "".join(tokens).encode()[:max_size]


def one_input(data):
    text = data.decode(errors="replace")
    assert "".join(word for _, _, word in RulesLexer().get_tokens_unprocessed(text)) == text
    try:
        spec = parse(text)
    except rulec.SpecError as error:
        assert error.findings and str(error)
        return
    printed = render(spec)
    assert parse(printed) == spec
    assert fingerprint(parse(printed)) == fingerprint(spec)
    assert format_text(printed) == printed
    formatted = format_text(text)
    assert format_text(formatted) == formatted


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input, custom_mutator=mutate)
    atheris.Fuzz()

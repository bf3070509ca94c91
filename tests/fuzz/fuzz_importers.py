"""Fuzz one importer with atheris: python -m tests.fuzz.fuzz_importers FORMAT CORPUS_FOLDER

Put a few small files of the format in the folder first. An importer may refuse with a
RulecError; whatever it accepts must read back from its own text.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["rulec.formats"]):
    import rulec
    from rulec.formats.importing import FORMATS

    FORMAT = sys.argv.pop(1)
    __import__(f"rulec.formats.{FORMATS[FORMAT].module}")

WORDS = b'0 -1 1.5 1e39 1e308 1e-400 99999999999999999999 inf NaN null true "" [] {} R1'.split()


def mutate(data, most, seed):
    """Swap words and lines as well as bytes, or hardly any XML or JSON would stay well-formed."""
    rng = random.Random(seed)
    if rng.random() < 0.25:
        return atheris.Mutate(data, most)
    pieces = re.split(rng.choice([rb"(-?[\w.]+)", rb"(-?[\w.]+)", rb"(<[^<>]*/>|\n.*)"]), data)
    places = range(1, len(pieces), 2)
    for _ in range(rng.randint(1, 3) if places else 0):
        pieces[rng.choice(places)] = rng.choice(
            [pieces[rng.choice(places)], rng.choice(WORDS), b""]
        )
    return b"".join(pieces)[:most]


def run(data):
    PATH.write_bytes(data)
    try:
        spec = rulec.import_file(PATH, FORMAT)
    except rulec.RulecError:
        return
    assert rulec.parse(str(spec)) == spec


with tempfile.TemporaryDirectory() as folder:
    PATH = Path(folder) / "input"
    atheris.Setup(sys.argv, run, custom_mutator=mutate)
    atheris.Fuzz()

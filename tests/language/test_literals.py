"""A value, as a spec spells it, outside a spec."""

import subprocess
import sys
from decimal import Decimal

import pytest

from rulec.language.parser import parse_value
from rulec.spec.types import Kind, Type


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("1_000.5", Kind.REAL, Decimal("1000.5")),
        ("1_000", Kind.CATEGORY, "1_000"),
        ('"a \\"b"', Kind.CATEGORY, 'a "b'),
        ('"1"', Kind.REAL, None),
        ("a b", Kind.CATEGORY, None),
        ("", Kind.CATEGORY, None),
    ],
)
def test_a_literal_is_read_by_its_type(text, kind, value):
    assert parse_value(text, Type(kind)) == value


def test_explain_takes_a_pasted_witness(tmp_path):
    path = tmp_path / "a.rules"
    path.write_text('if n > 999 and town = "San José" -> found\nelse -> lost\n', "utf-8")
    command = [sys.executable, "-m", "rulec", "explain", path, "n=1_000", 'town="San José"']
    assert subprocess.run(command, capture_output=True, check=True).stdout.startswith(b"found")

"""Sound text that `check` doubts."""

import pytest

import rulec


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("if c = red or blue or green -> 1\nelse -> 2", ["blue", "green"]),
        ("if x > 1 and (c = red or blue) -> 1\nelse -> 2", ["blue"]),
        ("if c = red or member = true -> 1\nelse -> 2", []),
        ("if c = red and member -> 1\nelse -> 2", []),
        ("if c = red or member:\n    if member -> 1\n    else -> 3\nelse -> 2", []),
        ("input c: category\ninput blue: boolean\nif c = red or blue -> 1\nelse -> 2", []),
        ("if income > 5 -> income\nelse -> 0.5", ["income"]),
        ("if income > 5 -> tax = income, band = a\nelse -> tax = -1, band = b", ["income"]),
        ('if income > 5 -> "income"\nelse -> 0', []),
        ("if income > 5 -> income\nelse -> other", []),
        ("output y: category\nif income > 5 -> income\nelse -> 0", []),
    ],
)
def test_a_likely_slip_is_a_warning(text, words):
    report = rulec.check(rulec.parse(text))
    assert report.ok
    assert [each.message.split("`")[1] for each in report.findings if each.kind == "slip"] == words

"""What the tests of imported trees share."""

import rulec


def sound(spec):
    """Assert that an import reads back from its text and has no findings."""
    assert rulec.parse(str(spec)) == spec
    assert [(each.kind, each.message) for each in rulec.check(spec).findings] == []
    return spec


def kinds(spec):
    return {each.kind for each in rulec.check(spec).findings}


def imported(folder, name, text, **options):
    (folder / name).write_text(text, encoding="utf-8")
    spec = rulec.import_file(folder / name, **options)
    assert rulec.parse(str(spec)) == spec
    return spec


def exported_and_read_back(spec, format, folder):
    return imported(folder, f"out.{format}", rulec.export(spec, format))


def answer(spec, **row):
    """One row's outcome, with None for `missing`."""
    (found,) = rulec.predict(spec, {name: [value] for name, value in row.items()}).tolist()
    return None if found != found else found


AWKWARD = """
input `R&D <5`: real or missing
input `pipe 2"`: {"it's", "=1+1", "a \\"b\\" \\\\", " ", "<x>&amp;", "two\\nlines", "é 😀"}
input date: boolean
output `<out>`: {"it's", "=1+1", "]]>"}
if `R&D <5` is missing -> missing
elif `R&D <5` <= 5 and `pipe 2"` in {"it's", "=1+1"} -> "it's"
elif `pipe 2"` in {"a \\"b\\" \\\\", " "} or date -> "=1+1"
elif `pipe 2"` in {"<x>&amp;", "two\\nlines"} -> "]]>"
else -> "it's"
"""


def deep_text(depth):
    """x = 0..depth, answering x mod 2, one block inside the next."""
    lines = ["input x: integer"]
    for level in range(depth):
        lines += [
            f"{' ' * level}when x <= {level} -> {level % 2}",
            f"{' ' * level}when x > {level}:",
        ]
    return "\n".join([*lines, f"{' ' * depth}-> {depth % 2}"])

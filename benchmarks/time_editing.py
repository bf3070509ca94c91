"""`diff` and `simplify` against the time to parse their specs, and how much `simplify` saves."""

from __future__ import annotations

import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import rulec
from benchmarks.harness import RULEC, Row, best_time, run_process
from benchmarks.tables import chain_text, labels_text, partition, table_text, tree_text
from rulec.verifier.simplify.simplifying import count_conditions

PENGUINS = Path(__file__).parent.parent / "examples" / "penguins.csv"


def _one_outcome_changed(text: str) -> str:
    at = text.index("-> ", len(text) // 2)
    return f"{text[:at]}-> 7{text[at + 3 :]}"


def _root_cut_moved(text: str) -> str:
    return re.sub(r"<= ([\d.]+)", lambda cut: f"<= {float(cut[1]) + 0.001:.9f}", text, count=1)


def _policy_on_top(text: str) -> str:
    return "if x0 > 0.95 and x1 > 0.9 and x2 > 0.9 -> 99\nel" + text


def _shuffled(text: str) -> str:
    lines = text.splitlines(keepends=True)
    return "".join(random.Random(1).sample(lines, len(lines)))


def _distinct_outcomes(text: str) -> str:
    numbers = iter(range(len(text)))
    return re.sub(r"-> \d+", lambda _: f"-> {next(numbers)}", text)


def _two_classes(text: str) -> str:
    """Neighbouring leaves often agree, so there is something to merge all over the tree."""
    rng = random.Random(0)
    leaves = ["-> no [counts = {no: 7, yes: 2}]", "-> yes [counts = {no: 1, yes: 5}]"]
    return re.sub(r"-> \d+", lambda _: rng.choice(leaves), text)


def _against_parsing(
    work: str, job: Callable[..., object], texts: list[str], target: float | None = 3
) -> Row:
    """Specs are parsed afresh for each run, as they keep what was computed from them."""
    parsing, working = [], []
    while len(working) < 3 and sum(parsing) + sum(working) < 2:
        start = time.perf_counter()
        specs = [rulec.parse(text) for text in texts]
        parsed = time.perf_counter()
        result = job(*specs)
        parsing.append(parsed - start)
        working.append(time.perf_counter() - parsed)
    note = repr(result).strip("<>").partition(": ")[2]
    return Row(work, min(working), "parsing", min(parsing), at_most=target, note=note)


def _speed(leaves: int) -> Iterator[Row]:
    tree, table = tree_text(leaves), table_text(partition(leaves, 7))
    regression = _distinct_outcomes(tree)
    flat = str(rulec.simplify(rulec.parse(tree), "rules"))
    chain, labels = chain_text(2 * leaves), labels_text(2 * leaves)
    for edit, old, new in [
        ("tree, one outcome changed", tree, _one_outcome_changed(tree)),
        ("tree, root cut moved", tree, _root_cut_moved(tree)),
        ("tree, policy rule on top", tree, _policy_on_top(tree)),
        ("tree against its flat form", tree, flat),
        ("table, shuffled and one outcome changed", table, _shuffled(_one_outcome_changed(table))),
        ("`elif` chain of twice as many, one outcome changed", chain, _one_outcome_changed(chain)),
        ("lookup of twice as many, one outcome changed", labels, _one_outcome_changed(labels)),
    ]:
        yield _against_parsing(f"diff, {leaves:,} leaves: {edit}", rulec.diff, [old, new])
    work = f"diff, {leaves:,} leaves: tree, every outcome changed"
    yield _against_parsing(work, rulec.diff, [tree, regression], target=None)
    for shape, text in [
        ("tree of two classes, with counts", _two_classes(tree)),
        ("tree with one needless split", tree.replace("-> ", "-> 0 # ", 2)),
        ("tree of distinct outcomes", regression),
        ("table", table),
        ("`elif` chain of twice as many", chain),
        ("lookup of twice as many", labels),
    ]:
        yield _against_parsing(f"simplify, {leaves:,} leaves: {shape}", rulec.simplify, [text])
    for form, text in ("rules", tree), ("list", tree), ("tree", table):
        work = f"simplify --as {form}, {leaves:,} leaves"
        yield _against_parsing(
            work, lambda spec, form=form: rulec.simplify(spec, form), [text], None
        )


def _ten_times(leaves: int) -> Iterator[Row]:
    tree = tree_text(leaves)
    work = f"diff, {leaves:,} leaves: tree, one outcome changed"
    yield _against_parsing(work, rulec.diff, [tree, _one_outcome_changed(tree)])
    yield _against_parsing(f"simplify, {leaves:,} leaves: tree", rulec.simplify, [tree])


def _commands(sizes: list[int]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old.rules"), Path(folder, "new.rules")
        for leaves in sizes:
            old.write_text(tree_text(leaves))
            new.write_text(_one_outcome_changed(tree_text(leaves)))
            for command in ["diff", old, new], ["simplify", old]:
                seconds, peak = run_process([RULEC, *command], statuses=(0, 1))
                yield Row(
                    f"`rulec {command[0]}`, {leaves:,} leaves", seconds, note=f"{peak:.0f} MiB"
                )


def _printed_conditions() -> Iterator[Row]:
    """The same depth-5 trees, as scikit-learn prints them and as rulec does."""
    import pandas as pd
    from sklearn import datasets
    from sklearn.tree import DecisionTreeClassifier, export_text

    penguins = pd.read_csv(PENGUINS).dropna()
    tables = {
        name: getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        for name in ("iris", "wine", "breast_cancer", "digits")
    } | {"penguins": (pd.get_dummies(penguins.drop(columns="species")), penguins["species"])}
    for name, (inputs, target) in tables.items():
        model = DecisionTreeClassifier(max_depth=5, random_state=0).fit(inputs, target)
        theirs = len(re.findall(r"<=|>", export_text(model)))
        for blanks in False, True:  # with them, each test also says `or x is missing`
            spec = rulec.from_model(model, blanks=blanks)
            result = rulec.simplify(spec)
            counts = {
                "lines with a condition": sum(bool(node.condition) for node in result.nodes),
                "comparisons": count_conditions(result),
            }
            note = f"export_text {theirs}; aim 50%; " + "; ".join(
                f"{what} {count} ({count / theirs:.0%}){' **missed**' * (2 * count > theirs)}"
                for what, count in counts.items()
            )
            work = f"simplify, conditions printed: {name}{', with routes for blanks' * blanks}"
            yield Row(work, best_time(lambda spec=spec: rulec.simplify(spec)), note=note)


def run(quick: bool) -> Iterator[Row]:
    yield from _printed_conditions()
    yield from _speed(1_000 if quick else 10_000)
    yield from _commands([20] if quick else [20, 10_000])
    if not quick:
        yield from _ten_times(100_000)

"""Imports point one way: between packages, between the folders in one, and between files.

An import counts wherever it stands: in a function, under TYPE_CHECKING, or as a module's name in a
string.
"""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

from tests.conftest import PROJECT

ORDER = ["support", "spec", "language", "geometry", "verifier", "data", "scoring", "learner"]
ORDER += ["formats", "spark", "predicting", "analysis", "pictures", "estimators", "views"]
ORDER += ["__init__", "lsp", "cli", "__main__"]
MODULES = {
    path.relative_to(PROJECT / "rulec").with_suffix("").parts: path
    for path in (PROJECT / "rulec").rglob("*.py")
}


def named_in(node):
    if isinstance(node, ast.ImportFrom):
        assert not node.level, "write imports in full"
        return [f"{node.module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return [node.value] if is_text and tuple(node.value.split(".")[1:]) in MODULES else []


def imports():
    """Pairs of a module and one that it uses, each as its path beneath `rulec`."""
    for module, path in MODULES.items():
        for node in ast.walk(ast.parse(path.read_text())):
            for top, *parts in (name.split(".") for name in named_in(node)):
                if top == "rulec":
                    paths = [tuple(parts), tuple(parts[:-1]), (*parts[:-1], "__init__")]
                    yield module, next(each for each in paths if each in MODULES)


def test_a_package_imports_only_earlier_ones():
    assert {module[0] for module in MODULES} == set(ORDER)
    assert not [pair for pair in imports() if ORDER.index(pair[1][0]) > ORDER.index(pair[0][0])]


def test_the_files_and_folders_in_each_package_make_no_circle():
    uses = defaultdict(set)
    for module, used in imports():
        if module != used:
            level = next(n for n in range(1, 9) if module[:n] != used[:n])
            uses[module[:level]].add(used[:level])
    assert ("data", "convert") in uses["data", "sources"]
    TopologicalSorter(uses).prepare()  # raises CycleError, which names the circle

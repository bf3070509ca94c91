"""A package may import only those before it."""

import ast

from tests.conftest import PROJECT

ORDER = ["support", "spec", "language", "geometry", "verifier", "data", "scoring", "learner", "analysis"]
ORDER += ["formats", "pictures", "estimators", "lsp", "cli"]
# Hooks that an outside caller triggers, each imported only when it does.
HOOKS = {
    "rulec.pictures.html.notebook",  # Jupyter asks a result for its HTML
    "rulec.formats.sql.spark",  # a Spark frame is handed back to Spark
}


def imports(path):
    """Each imported module, and whether it is imported as the file loads."""
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield f"{node.module}.{alias.name}", node in tree.body
        elif isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name, node in tree.body


def test_packages_import_only_earlier_ones():
    wrong = []
    for path in (PROJECT / "rulec").rglob("*.py"):
        package = path.relative_to(PROJECT / "rulec").parts[0].removesuffix(".py")
        for module, at_load in () if package.startswith("__") else imports(path):
            parts = module.split(".")
            if parts[0] != "rulec" or (not at_load and ".".join(parts[:3]) in HOOKS):
                continue
            used = parts[1] if parts[1:] and parts[1] in ORDER else "estimators"  # the public API
            if ORDER.index(used) > ORDER.index(package):
                wrong.append(f"{path.relative_to(PROJECT)} imports {module}")
    assert not wrong

import pytest

from rulec.geometry import search, shrinking, solver, tangles
from rulec.verifier.diff import lists, sides
from rulec.verifier.simplify import dropping


@pytest.fixture
def solver_forced(monkeypatch):
    """Every question with a hole, and every first-match block, goes to the solver."""
    monkeypatch.setattr(search, "PATIENCE", 0)
    monkeypatch.setattr(tangles, "SHORTEST", 0)
    monkeypatch.setattr(tangles, "is_tangled", lambda conditions, search: True)
    monkeypatch.setattr(sides, "LONG", 0)
    monkeypatch.setattr(solver, "_BATCH", 2)
    monkeypatch.setattr(lists, "MOST_PAIRS", 1)
    monkeypatch.setattr(lists, "_FIRST_STRETCH", 1)
    monkeypatch.setattr(dropping, "LONG_BLOCK", 2)
    monkeypatch.setattr(shrinking, "MANY_HOLES", 1)

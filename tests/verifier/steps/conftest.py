import pytest

from rulec.verifier.steps import prover

ALL = prover.SHORTCUTS
CHOICES = {"all": ALL, "none": (), **{f"only {each.__name__}": (each,) for each in ALL}}


@pytest.fixture(params=CHOICES)
def shortcuts(request, monkeypatch):
    """The name of a choice of methods, with which to answer before the solver does."""
    monkeypatch.setattr(prover, "SHORTCUTS", CHOICES[request.param])
    return request.param

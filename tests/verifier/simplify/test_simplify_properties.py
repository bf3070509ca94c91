"""`simplify` against brute force."""

import re

import pytest

import rulec
from rulec.spec.conditions import atoms
from rulec.spec.model import ROOT, Keyword
from rulec.support.errors import NoAnswerError
from rulec.verifier.simplify import drafts, dropping, joining, reshaping, rewriting, simplifying
from tests import oracle
from tests.random_specs import random_text
from tests.verifier.brute_force import REFUSED, answer, disagreements

FORMS = [None, "tree", "rules", "list"]


def kinds(spec):
    return {finding.kind for finding in rulec.check(spec).findings}


def simplified(spec, form):
    result = rulec.simplify(spec, form)
    reread = rulec.parse(str(result))
    assert reread == result
    assert not disagreements(spec, reread)
    return reread


def sound_spec(seed, **options):
    spec = rulec.parse(random_text(seed, sound=True, **options))
    if not any(oracle.assumed(spec, row) for row in oracle.all_rows(spec)):
        return sound_spec(seed + 10**6, **options)
    return spec


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(40))
def test_a_sound_spec_keeps_its_meaning_and_takes_the_form(seed, form):
    spec = sound_spec(seed)
    result = simplified(spec, form)
    assert kinds(result) <= kinds(spec) & {"blank", "sliver"} | ({"sliver"} if form else set())
    keywords = {node.keyword for node in result.nodes}
    if form is None:
        assert len(result.nodes) <= len(spec.nodes)
        assert simplifying.count_conditions(result) <= simplifying.count_conditions(spec)
        assert rulec.simplify(result) is result
    elif form == "tree":
        tests = [node.condition for node in result.nodes if node.condition]
        assert all(len({atom.name for atom in atoms(test)}) == 1 for test in tests)
    else:
        assert list(result.blocks) == [ROOT]
        assert (
            keywords <= {Keyword.WHEN, Keyword.ALWAYS}
            if form == "rules"
            else Keyword.WHEN not in keywords
        )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(15))
def test_long_blocks_keep_their_meaning(seed, form, monkeypatch):
    for module in drafts, dropping, joining, rewriting, simplifying:
        monkeypatch.setattr(module, "LONG_BLOCK", 2)
    simplified(sound_spec(seed, widest=6, depth=2), form)


@pytest.mark.parametrize("seed", range(15))
def test_lists_of_deep_trees_keep_their_meaning(seed, monkeypatch):
    monkeypatch.setattr(reshaping, "_WIDE", 0)
    simplified(sound_spec(seed), "list")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(30))
def test_a_faulty_spec_keeps_its_meaning_or_is_refused(seed, form):
    spec = rulec.parse(random_text(seed, depth=2, widest=2, assume=False))
    try:
        simplified(spec, form)
    except NoAnswerError:
        assert kinds(spec) & {"gap", "overlap"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(40))
def test_statistics_count_the_rows_that_each_leaf_takes(seed, form):
    spec = sound_spec(seed)
    rows = [row for row in oracle.all_rows(spec) if answer(spec, row) != REFUSED]

    def sizes(spec):
        leaves = [oracle.leaf_of(spec, row) for row in rows]
        return [leaves.count(node) for node in spec.leaves]

    counts = iter(sizes(spec))
    counted = rulec.parse(re.sub(r"-> \d", lambda m: f"{m[0]} [n = {next(counts)}]", str(spec)))
    result = rulec.simplify(counted, form)
    for leaf, size in zip(result.leaves.values(), sizes(result), strict=True):
        assert leaf.stats.n == size if leaf.stats else form is not None

"""The properties against enumeration, with every question going to the solver."""

import pytest

from tests.verifier.check import test_against_brute_force as checks
from tests.verifier.diff import test_diff_properties as diffs
from tests.verifier.simplify import test_simplify_properties as simplifications

pytestmark = pytest.mark.usefixtures("solver_forced")


@pytest.mark.parametrize(("shape", "seed"), checks.CASES[::8])
def test_findings(shape, seed):
    checks.test_findings_equal_enumeration(shape, seed)
    checks.test_the_branches_named_for_an_unreachable_one_do_cover_it(shape, seed)
    checks.test_pasting_each_gap_as_a_branch_closes_them_and_breaks_nothing(shape, seed)


@pytest.mark.parametrize("seed", range(25))
def test_witnesses_and_claims(seed):
    checks.test_the_scorer_refuses_the_witness_of_a_gap_or_overlap(seed)
    checks.test_require_equals_enumeration(seed)
    checks.test_example_equals_enumeration(seed)
    checks.test_monotone_equals_enumeration(seed)


@pytest.mark.parametrize("seed", range(50, 70))
def test_diff(seed):
    diffs.test_unrelated_specs(seed, None)
    diffs.test_small_edits(seed, None)
    diffs.test_unlike_types(seed)


@pytest.mark.parametrize("form", [None, "list"])
@pytest.mark.parametrize("seed", range(15))
def test_simplify(seed, form):
    simplifications.test_a_sound_spec_keeps_its_meaning_and_takes_the_form(seed, form)
    simplifications.test_a_faulty_spec_keeps_its_meaning_or_is_refused(seed, form)

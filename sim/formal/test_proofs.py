"""Each proof holds, reaches all its cover statements, and fails when its rule is broken."""

import pytest
from benches.harness.simulator import BUILD, rtl_sources

from . import sby
from .mutations import MUTATIONS, Mutation
from .proofs import LINK, PROOFS

RESULTS = BUILD.with_name("formal")

each_proof = pytest.mark.parametrize("proof", PROOFS, ids=lambda proof: proof.name)
MUTATION_CASES = [
    pytest.param(mutation, id=f"{rule}-{mutation.name}", marks=[pytest.mark.thorough] if n else [])
    for rule, mutations in MUTATIONS.items()
    for n, mutation in enumerate(mutations)
]


@each_proof
def test_proof_holds_for_traces_of_any_length(proof):
    outcome = sby.prove(proof, rtl_sources(), RESULTS / f"{proof.name}-prove")
    assert outcome.status == "PASS", outcome.log


@each_proof
def test_every_cover_statement_is_reached(proof):
    outcome = sby.cover(proof, rtl_sources(), RESULTS / f"{proof.name}-cover")
    assert outcome.status == "PASS", outcome.log
    assert outcome.reached == outcome.statements


@pytest.mark.parametrize("mutation", MUTATION_CASES)
def test_broken_rule_is_caught(mutation, tmp_path):
    sources = mutation.apply(rtl_sources(), tmp_path)
    outcome = sby.refute(mutation.proof, sources, RESULTS / mutation.name, mutation.assertion)
    assert (outcome.status, outcome.failed) == ("FAIL", {mutation.assertion}), outcome.log


def test_every_mutation_still_fits_the_rtl(tmp_path):
    for mutations in MUTATIONS.values():
        for mutation in mutations:
            assert mutation.apply(rtl_sources(), tmp_path) != rtl_sources()


def test_mutation_that_does_not_fit_says_so(tmp_path):
    mutation = Mutation("outdated", LINK, "", "link.sv", "no such text", "")
    with pytest.raises(LookupError, match=r"0 times, not once\. Update outdated"):
        mutation.apply(rtl_sources(), tmp_path)

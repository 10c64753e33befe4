"""The passes that sample and reduce a table, against direct computations."""

import numpy as np
import pytest

import lpdecide as lpd
from lpdecide.models import blocks
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.solvers.sifting import merging
from lpdecide.solvers.sifting.margins import compute_bayes_confusion
from lpdecide.solvers.sifting.reduction import Reduction
from lpdecide.solvers.sifting.sampling import Sample
from lpdecide.solvers.sifting.warm_start import is_farkas_certificate
from tests.problems import make_rng

LOSS = np.array([[0.0, 1.0, 1.03], [1.01, 0.0, 1.07], [0.98, 1.05, 0.0]])
WIDTH = 0.1


@pytest.fixture(autouse=True)
def use_small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 1)


def generate_counts():
    return make_rng("counts").integers(1, 7, (3, 9_001)).astype(float)


@pytest.mark.parametrize("merge", [False, True])
def test_reduction_keeps_close_observations_and_sums_others(merge):
    table = generate_counts()
    costs = LOSS.T @ table
    lowest, second = np.sort(costs, axis=0)[:2]
    is_close = second <= lowest * (1 + WIDTH)
    expected_sums = table[:, ~is_close] @ np.eye(3)[costs.argmin(axis=0)[~is_close]]
    reduction = Reduction.from_table(table, LOSS, WIDTH, merge)
    np.testing.assert_array_equal(reduction.members, np.flatnonzero(is_close))
    np.testing.assert_array_equal(reduction.table[:, :3], expected_sums)
    np.testing.assert_array_equal(reduction.table.sum(axis=1), table.sum(axis=1))


@pytest.mark.parametrize("slot_bits", [1, 16])
def test_reduction_merges_exactly_the_proportional_members(monkeypatch, slot_bits):
    monkeypatch.setattr(merging, "_SLOT_BITS", slot_bits)  # With two slots, most columns collide.
    table = generate_counts()
    reduction = Reduction.from_table(table, LOSS, WIDTH, merge=True)
    members = table[:, reduction.members].astype(int)
    directions = np.unique(members // np.gcd.reduce(members), axis=1)
    assert reduction.working_set.shape == directions.shape
    column_count = reduction.table.shape[1]
    decisions = make_rng("decisions").integers(3, size=column_count)
    expanded = reduction.expand_strategy(CompactStrategy.from_decisions(decisions, 3))
    expected = reduction.table @ np.eye(3)[decisions]
    np.testing.assert_array_equal(table @ expanded.to_alpha(), expected)


def test_compute_bayes_confusion_splits_ties_evenly():
    table = np.array([[0.5, 0.4, 0.1], [0.5, 0.1, 0.4]])
    confusion = compute_bayes_confusion(table, 1 - np.eye(2))
    np.testing.assert_allclose(confusion, [[0.65, 0.35], [0.35, 0.65]], rtol=1e-15)


def test_sample_draws_different_observations_from_identical_blocks():
    tile = make_rng("tile").random((2, 2_048))
    table = np.tile(tile / tile.sum(axis=1, keepdims=True) / 50, 50)
    sample = Sample.from_table(table, 500)
    # 500 independent draws from 2,048 columns give about 440 distinct ones.
    assert len(np.unique(sample.columns[0])) >= 300
    assert sample.multiplicities.sum() == pytest.approx(table.shape[1], rel=0.1)


@pytest.mark.parametrize(("limit", "expected"), [(0.19, True), (0.2, False), (0.21, False)])
def test_is_farkas_certificate_holds_only_below_minimax_error(limit, expected):
    model = lpd.Model([[0.8, 0.2], [0.2, 0.8]])
    program = lpd.NeymanPearson({0: limit, 1: limit}).build_problem(model).program
    assert is_farkas_certificate(program, model.table, np.ones(3)) is expected

"""The warm simplex method and the interior-point phase, against linprog on the same LP."""

import numpy as np
import pytest
from scipy.optimize import linprog
from threadpoolctl import threadpool_limits

import lpdecide as lpd
from lpdecide._common.linear_program import GrowingLP
from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix
from lpdecide.solvers.lp import session
from lpdecide.solvers.lp.interior_point import InteriorPointPath
from lpdecide.solvers.lp.simplex import WarmSimplex
from lpdecide.solvers.lp.simplex_product import SimplexProductLP
from tests.problems import approx_relative, make_rng
from verification.cases import Case, generate_case
from verification.structured import build_poisson_table
from verification.trials import run_trial

SCALE = 1e3


def add_random_groups(lp, rng, group_count):
    """Add groups of one to three columns, with a convexity row for each group of several."""
    for size in rng.integers(1, 4, group_count):
        entries = rng.uniform(-1, 1, (size, lp.row_count)) * ~lp.is_convexity
        capacities = SCALE * 10 ** rng.uniform(-3, 0, size)
        costs = SCALE * rng.uniform(-0.2, 0.1, size)
        lp.add_columns(SparseMatrix.from_dense(entries), costs, np.zeros(size), capacities)
        if size > 1:
            row = np.append(np.zeros(lp.column_count - size), SCALE / capacities)
            lp.add_rows(SparseMatrix.from_dense(row[None]), np.array([SCALE]), is_convexity=True)


def add_random_rows(lp, rng, row_count):
    entries = rng.uniform(-1, 1, (row_count, lp.column_count))
    entries[:, 0] = -1
    lp.add_rows(SparseMatrix.from_dense(entries), SCALE * rng.uniform(-0.1, 0.1, row_count))


def build_minimax_lp(rng):
    """Return an LP whose first column is a free epigraph variable."""
    lp = GrowingLP()
    lp.add_columns(
        SparseMatrix.zeros(1, 0), np.array([SCALE]), np.array([-np.inf]), np.array([np.inf])
    )
    add_random_rows(lp, rng, 8)
    add_random_groups(lp, rng, 15)
    return lp


def assert_optimal(growing, solution, tolerance):
    lp = growing.to_linear_program()
    bounds = np.column_stack([lp.lower, lp.upper])
    expected = linprog(lp.costs, lp.matrix.to_dense(), lp.bounds, bounds=bounds)
    assert lp.costs @ solution.x == pytest.approx(expected.fun, abs=tolerance * SCALE**2)
    assert (lp.matrix @ solution.x <= lp.bounds + tolerance * SCALE).all()


@pytest.mark.parametrize("initial_duals", [None, np.array([5.0])])
def test_session_follows_growing_lp(initial_duals):
    lp, context = GrowingLP(), SolveContext()
    lp.add_rows(SparseMatrix.zeros(1, 0), np.array([4.0]))
    column = SparseMatrix.from_dense(np.ones((1, 1)))
    lp.add_columns(column, np.array([-1.0]), np.zeros(1), np.full(1, np.inf))
    solver = session.HighsSession(lp, initial_duals)
    assert solver.solve(context).x == pytest.approx([4])
    # Maximise x + 3y subject to x + y <= 4 and y <= 1.
    lp.add_columns(column, np.array([-3.0]), np.zeros(1), np.full(1, np.inf))
    lp.add_rows(SparseMatrix.from_dense(np.array([[0.0, 1.0]])), np.array([1.0]))
    solution = solver.solve(context)
    assert solution.x == pytest.approx([3, 1])
    assert solution.duals == pytest.approx([1, 2])


@pytest.mark.parametrize("seed", range(4))
def test_simplex_result_does_not_depend_on_initial_duals(seed):
    rng = make_rng("initial duals", seed)
    lp = build_minimax_lp(rng)
    add_random_rows(lp, rng, 4)
    duals = SCALE * rng.random(lp.row_count) * (rng.random(lp.row_count) < 0.6)
    simplex = WarmSimplex(lp, duals)
    for _ in range(2):
        assert_optimal(lp, simplex.solve(SolveContext(), True, 10_000)[0], 1e-9)
        add_random_groups(lp, rng, 5)
        add_random_rows(lp, rng, 3)


@pytest.mark.parametrize("seed", range(4))
def test_interior_point_path_follows_growing_lp(seed):
    rng = make_rng("central path", seed)
    lp = build_minimax_lp(rng)
    path = InteriorPointPath(lp)
    for _ in range(3):
        assert_optimal(lp, path.reduce_error(0.1, SolveContext()), 1e-2)
        assert_optimal(lp, path.reduce_error(1e-5, SolveContext()), 1e-6)
        add_random_groups(lp, rng, 5)
        add_random_rows(lp, rng, 3)


def test_scatter_equals_schur_complement():
    rng = make_rng("scatter")
    lp = SimplexProductLP(build_minimax_lp(rng))
    weights = 10 ** rng.uniform(-2, 2, len(lp.groups))
    rows = np.array([lp.apply(unit) for unit in np.eye(len(weights))]).T
    convexity = (lp.groups == np.arange(lp.group_count)[:, None]) * weights
    coupling = rows @ convexity.T
    expected = (rows * weights) @ rows.T - (coupling / convexity.sum(axis=1)) @ coupling.T
    np.testing.assert_allclose(lp.compute_scatter(weights), expected, atol=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("group", ["many_classes", "structured", "hypothesis_tests"])
@pytest.mark.parametrize("seed", range(100, 108))
def test_solve_passes_independent_checks_with_early_interior_phase(monkeypatch, group, seed):
    case = generate_case(group, seed)
    for name in (
        "_MIN_INTERIOR_ROWS",
        "_MIN_BINDING_ROWS",
        "_ITERATIONS_PER_ROW",
        "_PHASE_ITERATIONS",
    ):
        monkeypatch.setattr(session, name, 0)
    assert not run_trial(case, seed).failure


@pytest.mark.slow
@pytest.mark.parametrize("seed", [991, 1631])
def test_solve_ends_where_simplex_method_is_degenerate(seed):
    assert not run_trial(generate_case("many_classes", seed), seed).failure


@pytest.mark.slow
def test_evaluation_by_difference_matches_certificate(monkeypatch):
    model = lpd.Model(build_poisson_table(150, 600))
    task = lpd.HypothesisTest(null=list(range(100)), level=1e-6)
    expected = lpd.solve(model, task)
    monkeypatch.setattr("lpdecide.solvers.lp.evaluator._MIN_TABLE_ENTRIES", 0)
    result = lpd.solve(model, task)
    assert result.stats.pass_count < expected.stats.pass_count
    assert result.value == approx_relative(expected.value)
    assert not run_trial(Case(model, task, "Poisson test")).failure


@pytest.mark.slow
def test_interior_phase_gives_same_bits_for_any_blas_thread_count():
    model, strategies = lpd.Model(build_poisson_table(70, 400)), []
    for thread_count in (1, 2):
        with threadpool_limits(thread_count):
            strategies.append(lpd.solve(model, lpd.Wald(0.05)).alpha)
    np.testing.assert_array_equal(*strategies)

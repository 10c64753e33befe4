"""The fast paths, by the operation counts in `result.stats`."""

import pytest

import lpdecide as lpd
from tests.problems import MACHINE, generate_problem
from verification import structured


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "kind", "class_count"),
    [
        ("gaussian_mixtures", "minimax", 5),
        ("dirichlet_noise", "minimax", 5),
        ("dirichlet_noise", "neyman_pearson", 5),
        ("gaussian_mixtures", "wald", 4),
        ("gaussian_mixtures", "custom", 5),
    ],
)
def test_sifting_needs_few_passes_and_small_lps_on_many_observations(family, kind, class_count):
    # These counts need the smoothed dual step, which puts the first working set near the optimum.
    stats = lpd.solve(*generate_problem(family, kind, class_count, 100_000)).stats
    assert 1 <= stats.pass_count <= 11
    assert 1 <= stats.lp_solve_count <= 4
    assert stats.row_count <= 400
    assert stats.column_count <= 2_000


@pytest.mark.slow
def test_sifting_work_does_not_grow_with_observations():
    small, large = (
        lpd.solve(*generate_problem("dirichlet_noise", "minimax", 3, count)).stats
        for count in (50_000, 1_000_000)
    )
    assert large.pass_count <= small.pass_count + 2
    assert large.column_count <= 5 * small.column_count


@pytest.mark.slow
@pytest.mark.parametrize("class_count", [5, 26])
def test_sifting_needs_few_lps_when_most_observations_are_near_a_boundary(class_count):
    problem = generate_problem("gaussian_mixtures", "minimax_ordinal_loss", class_count, 100_000)
    assert 1 <= lpd.solve(*problem).stats.lp_solve_count <= 15


@pytest.mark.slow
def test_constraint_generation_loads_few_rows_of_many_classes():
    table, regret = structured.build_treatment_choice(40, 61)
    stats = lpd.solve(lpd.Model(table), lpd.Minimax(regret)).stats
    assert 1 <= stats.row_count <= len(table) / 5
    assert stats.lp_solve_count <= 20


def test_column_generation_loads_few_columns_of_many_decisions():
    table, loss = structured.build_binomial_estimation(25, 201)
    stats = lpd.solve(lpd.Model(table), lpd.Minimax(loss)).stats
    assert 1 <= stats.column_count <= table.shape[1] * loss.shape[1] / 8
    assert stats.lp_solve_count <= 20


@pytest.mark.parametrize(
    "task", [lpd.Bayes([0.9, 0.1]), lpd.Minimax(), lpd.NeymanPearson({"faulty": 0.15})], ids=repr
)
def test_closed_form_and_threshold_solvers_run_no_lp(task):
    stats = lpd.solve(MACHINE, task).stats
    assert (stats.lp_solve_count, stats.row_count, stats.column_count) == (0, 0, 0)
    assert stats.pass_count >= 1
    assert stats.seconds >= 0


def test_full_lp_solver_reports_column_for_every_observation():
    model, task = generate_problem("dirichlet_noise", "minimax", 3, 500)
    assert lpd.solve(model, task, "highs").stats.column_count >= 500

"""Large penalties, large constants and limits near 1 must not excuse a wrong answer."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import stats

import lpdecide as lpd
from tests.problems import MACHINE, approx_relative
from verification.cases import generate_case
from verification.exact_lp import compute_exact_value
from verification.structured import build_binomial_table, build_two_arm_table
from verification.trials import run_trial

pytestmark = pytest.mark.slow

FLAG_LAST_OBSERVATION = np.eye(2)[[0, 0, 0, 1]]
FLAG_EVERYTHING = np.eye(2)[[1, 1, 1, 1]]


def build_penalty_task(weight):
    return lpd.Custom(lambda c: cp.Problem(cp.Minimize(c[1, 0] + weight * cp.pos(c[0, 1] - 0.05))))


def build_miss_task(build_constraints):
    return lpd.Custom(lambda c: cp.Problem(cp.Minimize(c[1, 0]), build_constraints(c)))


def assert_correct_or_accuracy_error(model, task, expected):
    try:
        result = lpd.solve(model, task)
    except lpd.AccuracyError as error:
        result = error.result
        is_returned = False
    else:
        is_returned = True
    assert (result is not None and result.proved) == is_returned
    if is_returned:
        assert result.value == approx_relative(expected)


@pytest.mark.parametrize("weight", [1e2, 1e6, 1e8, 1e12, 1e15])
def test_check_ignores_inactive_penalty_in_tolerance(weight):
    certificate = lpd.check(MACHINE, build_penalty_task(weight), FLAG_LAST_OBSERVATION)
    assert not certificate.proved
    assert str(certificate).startswith("not proved")
    assert certificate.lower_bound <= 0.3 * (1 + 1e-6)


@pytest.mark.parametrize("weight", [1e4, 1e8, 1e11, 1e14, 1e15])
def test_solve_is_correct_or_raises_under_large_penalty(weight):
    model = lpd.Model(build_binomial_table(7, [0.3, 0.6]))
    # The weight is above the shadow price, so the penalty acts as a constraint.
    expected = compute_exact_value(model, lpd.NeymanPearson({0: 0.05}))
    assert expected == approx_relative(0.5167916)
    assert_correct_or_accuracy_error(model, build_penalty_task(weight), expected)


@pytest.mark.parametrize("trial_count", [5, 17, 29, 100])
@pytest.mark.parametrize(
    "build_constraints",
    [lambda c: [c[0, 0] == 1], lambda c: [c[0, 0] >= 1], lambda c: [3 - 3 * c[0, 0] <= 0]],
    ids=["equality", "inequality", "scaled"],
)
def test_solve_treats_accuracy_of_one_as_error_of_zero(build_constraints, trial_count):
    model = lpd.Model(build_binomial_table(trial_count, [0.1, 0.9]))
    assert lpd.solve(model, build_miss_task(build_constraints)).value == approx_relative(1)


def test_check_measures_limit_near_one_by_its_complement():
    model = lpd.Model([[1 - 9e-7, 9e-7], [0.1, 0.9]])
    task = build_miss_task(lambda c: [c[0, 0] >= 1 - 1e-9])
    assert not lpd.check(model, task, np.eye(2)).proved
    assert lpd.solve(model, task).value == approx_relative(0.999)


@pytest.mark.parametrize("constant", [1e3, 1e6, 1e9])
def test_check_does_not_measure_violation_by_constant(constant):
    def build_constraints(confusion):
        total = cp.Variable()
        return [total == constant + confusion[0, 1], total <= constant + 0.05]

    task = build_miss_task(build_constraints)
    assert not lpd.check(MACHINE, task, FLAG_EVERYTHING).proved
    assert_correct_or_accuracy_error(MACHINE, task, 1 - 14 * ((constant + 0.05) - constant))


def test_check_rejects_small_violation_that_changes_value():
    # A relative violation of 5e-7 lowers the value from 4.5e-7 to 0.
    model = lpd.Model([[0.4999, 0.0001, 0.5], [0.9, 0.1, 0]])
    task = lpd.NeymanPearson({0: 0.5 * (1 - 5e-7)})
    certificate = lpd.check(model, task, np.eye(2)[[1, 1, 0]])
    assert certificate.relative_violation < 1e-6
    assert certificate.gap < 0
    assert not certificate.proved


@pytest.mark.parametrize("is_equality", [False, True])
@pytest.mark.parametrize("exponent", [10, 20, 27, 30, 33, 36])
def test_solve_is_correct_or_raises_on_nearly_parallel_rows(exponent, is_equality):
    # Together the rows say C[1, 1] <= 1 / 2, with duals of about 2 ** exponent.
    model, epsilon = lpd.Model(np.array([[5, 2, 1, 0], [1, 1, 4, 2]]) / 8), 2.0**-exponent

    def build_constraints(confusion):
        excess = confusion[0, 1] + epsilon * confusion[1, 1] - (0.25 + epsilon / 2)
        return [confusion[0, 1] == 0.25, excess == 0 if is_equality else excess <= 0]

    assert_correct_or_accuracy_error(model, build_miss_task(build_constraints), 0.5)


def compute_tocher_power(trial_count, level, first_mean, second_mean):
    """Return the power of the randomised Fisher test, the best similar test (Tocher, 1950)."""
    first, second = np.indices((trial_count + 1, trial_count + 1))
    conditional = stats.hypergeom(2 * trial_count, first + second, trial_count)
    rejections = ((level - conditional.sf(second)) / conditional.pmf(second)).clip(0, 1)
    return build_two_arm_table(trial_count, [first_mean], [second_mean])[0] @ rejections.ravel()


@pytest.mark.parametrize("trial_count", [3, 8, 15])
def test_solve_is_correct_or_raises_on_ill_conditioned_similar_test(trial_count):
    null = np.linspace(0.01, 0.99, 99)
    model = lpd.Model(build_two_arm_table(trial_count, [*null, 0.3], [*null, 0.6]))
    task = lpd.Custom(lambda c: cp.Problem(cp.Maximize(c[-1, 1]), [c[:-1, 1] == 0.05]), 2)
    assert_correct_or_accuracy_error(model, task, compute_tocher_power(trial_count, 0.05, 0.3, 0.6))


@pytest.mark.parametrize("solver", ["auto", "highs"])
@pytest.mark.parametrize("seed", [3222, 4922])
def test_solve_hides_no_violation_behind_zero_duals(seed, solver):
    # Each Wald limit is 1e-12 below the minimax error. That violation would allow a value of 0.
    case = generate_case("few_classes", seed)
    result = lpd.solve(case.model, case.task, solver)
    assert result.certificate.relative_violation < 1e-13
    assert result.value == approx_relative(compute_exact_value(case.model, case.task), 0.1)


@pytest.mark.parametrize("excess", [1e-12, 1e-10])
def test_solve_rejects_limits_that_are_barely_infeasible(excess):
    # Class 0 and class 1 share the first observation, so their errors sum to at least 0.5.
    model = lpd.Model([[0.5, 0.5, 0, 0], [0.5, 0, 0.5, 0], [0, 0, 0, 1]])
    with pytest.raises(lpd.InfeasibleError):
        lpd.solve(model, lpd.NeymanPearson({0: 0.25, 1: 0.25 * (1 - excess)}))


@pytest.mark.parametrize("observation_count", [20_000, 50_000, 300_000])
@pytest.mark.parametrize("limit", [0.05, 0.1, 0.3, 0.45])
@pytest.mark.parametrize("solver", ["sifting", "threshold"])
def test_solve_meets_limit_on_long_runs_of_equal_entries(observation_count, limit, solver):
    # Each half of the table has one likelihood ratio, so the error falls 1.4 times as fast.
    halves = np.random.default_rng(0).permutation(observation_count) % 2
    model = lpd.Model.from_counts(np.array([[5, 5], [3, 7]])[:, halves])
    result = lpd.solve(model, lpd.NeymanPearson({0: limit}), solver)
    assert result.value == approx_relative(1 - 1.4 * limit, 1e-9)


@pytest.mark.parametrize(
    ("group", "seed"), [("few_classes", 1923), ("custom", 4037), ("custom", 21794)]
)
def test_refinement_resolves_value_at_level_of_rounding(group, seed):
    assert not run_trial(generate_case(group, seed), seed).failure

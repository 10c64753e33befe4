import csv
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from lpdecide import (
    AccuracyError,
    InfeasibleError,
    Model,
    NeymanPearson,
    Sequential,
    solve,
)
from lpdecide.solvers.sequential import masses
from tests.problems import solve_or_none
from tests.shared_data import get_shared_file
from tests.solvers.sequential.problems import build_bernoulli_model, generate_small_problem
from verification.sequential import evaluate_two_stage_design, solve_tree_lp

MODEL = build_bernoulli_model(0.2, 0.5, 0.35)
LIMITS = {0: 0.05, 1: 0.1}


def compute_tree_value(model, task):
    stages = task.stages or range(1, task.horizon + 1)
    return solve_tree_lp(model.table, task.limits, stages, task.prior)


@pytest.mark.slow
@pytest.mark.parametrize("row_index", range(8))
def test_solve_matches_published_kiefer_weiss_table(row_index):
    with get_shared_file("kiefer_weiss.csv").open() as file:
        row = {name: float(text) for name, text in list(csv.DictReader(file))[row_index].items()}
    model = build_bernoulli_model(row["theta_0"], row["theta_1"], row["theta_worst"])
    result = solve(model, Sequential({0: row["error_0"], 1: row["error_1"]}, row["horizon"]))
    assert result.value == pytest.approx(row["max_expected_sample_size"], rel=1e-8)
    assert result.least_favourable_prior == pytest.approx([0, 0, 1])
    assert result.stats.pass_count <= 40


@pytest.mark.parametrize("lead", [2, 4])
def test_solve_matches_gamblers_ruin_formula_of_symmetric_sprt(lead):
    # The test that stops at a given lead has no overshoot, and is optimal by Wald and Wolfowitz.
    error = 1 / (1 + 4**lead)
    expected = lead * (1 - 2 * error) / (0.8 - 0.2)
    task = Sequential({0: error, 1: error}, horizon=120, prior=[0.3, 0.7])
    result = solve(build_bernoulli_model(0.2, 0.8), task)
    assert result.expected_sample_sizes == pytest.approx([expected] * 2, rel=1e-7)


def test_solve_is_no_worse_than_simons_two_stage_design():
    size, simon_value = evaluate_two_stage_design(0.2, 13, 3, 43, 12)
    assert (size <= 0.05, simon_value) == (True, pytest.approx(20.58, abs=0.005))
    task = Sequential({0: 0.05, 1: 0.2}, 43, prior=[1, 0], stages=[13, 43])
    result = solve(build_bernoulli_model(0.2, 0.4), task)
    assert simon_value - 0.1 < result.value <= simon_value
    assert result.errors == pytest.approx([0.05, 0.2])
    assert np.flatnonzero(result.sample_size_distribution[0]).tolist() == [13, 43]


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 80))]
)
def test_solve_matches_lp_over_all_sequences(seed):
    model, task = generate_small_problem(seed)
    expected = compute_tree_value(model, task)
    for solver in ["auto", ["linprog", "highs"][seed % 2]]:
        if expected is None:
            with pytest.raises(InfeasibleError):
                solve(model, task, solver)
        else:
            assert solve(model, task, solver).value == pytest.approx(expected, rel=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["linprog", "highs", "cvxpy", "cvxpy:SCIPY"])
def test_general_solvers_match_column_generation_on_three_hypotheses_and_symbols(solver):
    model = Model([[0.6, 0.3, 0.1], [0.1, 0.6, 0.3], [0.3, 0.1, 0.6], [0.3, 0.4, 0.3]])
    task = Sequential({0: 0.05, 1: 0.1, 2: 0.08}, horizon=14)
    result = solve(model, task, solver)
    assert (result.solver, result.value) == (solver, pytest.approx(solve(model, task).value))


@pytest.mark.slow
@pytest.mark.parametrize(
    "table", [MODEL.table[:2], [[0.7, 0.2, 0.1], [0.2, 0.6, 0.2], [0, 0.5, 0.5]]]
)
def test_one_stage_is_feasible_exactly_when_neyman_pearson_is(table):
    model, limits = Model(table), dict(enumerate([0.05, 0.1, 0.15][: len(table)]))
    outcomes = []
    for size in range(1, 26, 2):
        value = solve_or_none(model, Sequential(limits, size, stages=[size]))
        outcomes.append(value is not None)
        assert outcomes[-1] == (
            solve_or_none(model.repeat(size), NeymanPearson(limits)) is not None
        )
        assert value is None or value == pytest.approx(size)
    assert set(outcomes) == {False, True}


def test_solve_raises_infeasible_error_with_nearest_limits():
    # The best test of three fair trials is the majority vote, with errors of 0.104.
    model = build_bernoulli_model(0.2, 0.8, 0.5, classes=["low", "high", "middle"])
    with pytest.raises(InfeasibleError, match=r"at most 3 observations.*0\.104") as raised:
        solve(model, Sequential({"low": 0.05, "high": 0.05}, horizon=3))
    assert raised.value.nearest == pytest.approx({"low": 0.104, "high": 0.104})
    # It can stop once two trials agree, which in the middle class has probability 1/2.
    value = solve(model, Sequential(raised.value.nearest, horizon=3)).value
    assert value == pytest.approx(2.5, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [30, 60, 150])
def test_nearest_limits_can_be_solved_and_are_tight(horizon):
    with pytest.raises(InfeasibleError) as raised:
        solve(MODEL, Sequential({0: 1e-9, 1: 1e-6}, horizon))
    nearest = raised.value.nearest
    assert solve(MODEL, Sequential(nearest, horizon)).proved
    assert (
        solve_or_none(MODEL, Sequential({k: 0.99999 * nearest[k] for k in nearest}, horizon))
        is None
    )


@pytest.mark.slow
def test_solve_explains_ill_conditioning_at_boundary_of_feasibility():
    # These are the errors of the best fixed-sample test, so rounding decides the optimum.
    limits = {0: stats.binom.sf(45, 150, 0.2), 1: stats.binom.cdf(45, 150, 0.4)}
    with pytest.raises(AccuracyError, match="within rounding of the smallest errors"):
        solve(build_bernoulli_model(0.2, 0.4, 0.3), Sequential(limits, 150))


@pytest.mark.parametrize("limit", [1e-9, 1e-30])
@pytest.mark.slow
def test_solve_satisfies_tiny_limits_in_relative_terms(limit):
    result = solve(build_bernoulli_model(0.1, 0.8, 0.45), Sequential({0: limit, 1: 0.01}, 200))
    assert result.errors[:2] == pytest.approx([limit, 0.01], rel=1e-8, abs=0)


def test_solve_never_errs_under_limit_of_zero():
    # Only a failure rules out class 1, so the test waits for one for 3 trials: 0.5^3 = 0.125.
    result = solve(build_bernoulli_model(0.5, 1.0), Sequential({0: 0.125, 1: 0}, 10, prior=[0, 1]))
    assert result.value == pytest.approx(3)
    assert result.errors.tolist() == [pytest.approx(0.125), 0]


@pytest.mark.slow
def test_limit_of_zero_applies_where_probabilities_underflow():
    with pytest.raises(InfeasibleError):
        solve(build_bernoulli_model(0.001, 0.999), Sequential({0: 0, 1: 0.5}, 400))


@pytest.mark.slow
@pytest.mark.parametrize("limit", [0.3, 1e-3])
def test_strategy_decides_by_likelihood_where_probabilities_underflow(limit):
    task = Sequential({0: limit, 1: limit}, 1200, stages=[1200])
    strategy = solve(build_bernoulli_model(0.4, 0.5), task).strategy
    assert [strategy.decide([symbol] * 1200) for symbol in (0, 1)] == [0, 1]


def test_solve_returns_admissible_test_when_limits_are_slack():
    result = solve(build_bernoulli_model(0.2, 0.8), Sequential({0: 0.4, 1: 0.4}, 9, stages=[3, 9]))
    assert (result.value, *result.errors) == pytest.approx([3, 0.104, 0.104])


@pytest.mark.slow
def test_solve_is_invariant_to_order_of_classes_and_to_splitting_of_symbols():
    expected = solve(MODEL, Sequential(LIMITS, 25)).value
    table = MODEL.table[::-1][:, [1, 0, 1]] * [0.3, 1, 0.7]
    result = solve(Model(table, classes=[2, 1, 0]), Sequential(LIMITS, 25))
    assert (result.value, result.decisions) == (pytest.approx(expected), (1, 0))


@pytest.mark.slow
def test_minimax_value_equals_mean_at_least_favourable_prior():
    model = build_bernoulli_model(*np.linspace(0, 1, 41))
    result = solve(model, Sequential({8: 0.05, 20: 0.1}, 40))
    task = Sequential({8: 0.05, 20: 0.1}, 40, prior=result.least_favourable_prior)
    assert solve(model, task).value == pytest.approx(result.value)


@pytest.mark.slow
def test_solve_renormalises_rows_that_sum_to_1_only_within_tolerance():
    result = solve(Model(MODEL.table * (1 - 9e-7)), Sequential(LIMITS, 40))
    assert result.sample_size_distribution.sum(axis=1) == pytest.approx(1, abs=1e-12)


@pytest.mark.slow
def test_shadow_prices_match_finite_differences():
    result = solve(MODEL, Sequential(LIMITS, 30))
    relaxed = solve(MODEL, Sequential({0: 0.05 + 1e-5, 1: 0.1}, 30))
    assert (result.value - relaxed.value) / 1e-5 == pytest.approx(result.shadow_prices[0], rel=1e-2)


@pytest.mark.parametrize("stages", [None, [8, 16, 30]])
@pytest.mark.slow
def test_simulation_matches_reported_errors_and_sample_sizes(stages):
    result = solve(MODEL, Sequential(LIMITS, 30, stages=stages))
    rng, run_count = np.random.default_rng(0), 10_000
    for k, rate in enumerate(MODEL.table[:, 1]):
        sequences = rng.binomial(1, rate, (run_count, 30))
        answers, sizes = result.strategy.decide_sequences(sequences, rng)
        counts = [np.sum(answers == 1), *np.bincount(sizes, minlength=31)]
        probabilities = [result.confusion[k, 1], *result.sample_size_distribution[k]]
        low, high = stats.binom.interval(1 - 1e-5, run_count, probabilities)
        assert ((low <= counts) & (counts <= high)).all()
        assert sizes.mean() == pytest.approx(result.expected_sample_sizes[k], rel=0.02)


@pytest.mark.slow
def test_solve_is_unchanged_by_chunk_size_and_cache(monkeypatch):
    task = Sequential(LIMITS, 25, prior=[0.2, 0.3, 0.5])
    expected = solve(MODEL, task).value
    monkeypatch.setattr("lpdecide.models.state_flow._CHUNK_TRANSITION_COUNT", 74)
    monkeypatch.setattr("lpdecide.models.state_flow._MIN_CHUNK_SIZE", 1)
    monkeypatch.setattr(masses, "_MAX_CACHE_BYTES", 6000)
    assert solve(MODEL, task).value == pytest.approx(expected, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [None, [0.5, 0.5, 0]])
def test_generous_horizon_takes_few_passes_over_all_states(prior):
    result = solve(MODEL, Sequential(LIMITS, 1500, prior))
    assert result.stats.pass_count <= 3
    assert result.value == pytest.approx(
        solve(MODEL, Sequential(LIMITS, 140, prior), "highs").value
    )


@pytest.mark.slow
def test_peak_memory_is_a_small_multiple_of_state_count():
    solve(MODEL, Sequential(LIMITS, 30))
    tracemalloc.start()
    solve(build_bernoulli_model(0.45, 0.55, 0.5), Sequential({0: 0.01, 1: 0.01}, 1000))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 80 * 1001 * 1002 / 2


@pytest.mark.parametrize("solver", ["auto", "linprog"])
@pytest.mark.slow
def test_solve_raises_accuracy_error_at_time_limit(solver):
    with pytest.raises(AccuracyError, match="time_limit"):
        solve(MODEL, Sequential(LIMITS, 100), solver, time_limit=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "threshold"}, "column-generation"),
        ({"solver": "simplex"}, "unknown solver"),
        ({"deterministic": True}, "deterministic"),
    ],
)
def test_solve_rejects_options_that_do_not_apply(options, message):
    with pytest.raises(ValueError, match=message):
        solve(MODEL, Sequential(LIMITS, 30), **options)


def test_result_prints_errors_and_sample_sizes():
    model = build_bernoulli_model(0.2, 0.8, 0.5, classes=["low", "high", "middle"])
    lines = str(solve(model, Sequential({"low": 0.104, "high": 0.104}, horizon=3))).splitlines()
    assert lines[1].startswith("Proved optimal")
    rows = [line.split()[:3] for line in lines[3:6]]
    assert rows == [["low", "0.104", "2.32"], ["high", "0.104", "2.32"], ["middle", "-", "2.5"]]


@pytest.mark.slow
def test_result_of_family_prints_hypotheses_and_slowest_classes():
    model = Model.from_family(stats.bernoulli, {"p": np.arange(101) / 100})
    result = solve(model, Sequential({0.1: 0.05, 0.6: 0.05}, horizon=20))
    shown = [line.split()[0] for line in str(result).splitlines()[3:-2]]
    assert {"0.1", "0.6", str(result.expected_sample_sizes.argmax() / 100)} <= set(shown)
    assert len(shown) < 30


def test_highs_raises_accuracy_error_on_a_limit_that_it_cannot_load():
    model, task = Model([[0.9, 0.1], [0.1, 0.9]]), Sequential({0: 1e-20, 1: 0.2}, 40)
    with pytest.raises(AccuracyError):
        solve(model, task, solver="highs")
